//! The `[sandbox]` table.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use serde::Deserialize;

use crate::HostPattern;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub kind: Kind,
    /// Hosts that a Worker may reach.
    pub network: Vec<HostPattern>,
    /// More folders to show read-only: absolute, or starting with `~`.
    pub read: Vec<PathBuf>,
    /// Processes and threads in one sandbox; 0 for no limit.
    pub processes: u32,
    /// The memory of each process, and the size of `/tmp`; 0 for no limit.
    pub memory_mib: u32,
    /// What a container or a pod is made from.
    pub image: Option<String>,
    /// A superagent that is installed on the far side, to start there instead of sending this one.
    pub server: Option<String>,
    /// Podman or Docker, by name or path.
    pub engine: Option<PathBuf>,
    pub machines: BTreeMap<String, Machine>,
    /// Where pods run.
    pub namespace: String,
    /// What the cluster sets aside for each pod.
    pub request_millicpus: u32,
    pub request_mib: u32,
    /// A program that is to run inside, and its arguments. Its files are shown.
    #[serde(skip)]
    pub command: Vec<String>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            kind: Kind::default(),
            network: Vec::new(),
            read: Vec::new(),
            processes: 4096,
            memory_mib: 8192,
            image: None,
            server: None,
            engine: None,
            machines: BTreeMap::new(),
            namespace: "superagent-sandboxes".into(),
            request_millicpus: 1000,
            request_mib: 2048,
            command: Vec::new(),
        }
    }
}

/// One of `[sandbox.machines]`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    /// As `ssh` takes it: `user@host`, or a name from `ssh_config`.
    pub host: String,
    pub port: Option<NonZeroU16>,
    /// Tickets at once.
    #[serde(default = "Machine::usual_slots")]
    pub slots: NonZeroU32,
    #[serde(default)]
    pub labels: Vec<String>,
    pub identity_file: Option<PathBuf>,
    /// Without one, the machine must be in `known_hosts`.
    pub host_key: Option<HostKey>,
    /// That machine's folders to show read-only, and its devices.
    #[serde(default)]
    pub read: Vec<PathBuf>,
    /// Whether commands run in bubblewrap there.
    #[serde(default = "yes")]
    pub confined: bool,
}

impl Machine {
    /// Whether a repository that asks for `label` may get it.
    pub fn fits(&self, label: Option<&str>) -> bool {
        label.is_none_or(|label| self.labels.iter().any(|has| has == label))
    }

    pub fn usual_slots() -> NonZeroU32 {
        NonZeroU32::MIN.saturating_add(1)
    }
}

fn yes() -> bool {
    true
}

/// A key's type and its Base64, from a line of a `.pub` file, of `known_hosts` or of `ssh-keyscan`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostKey(String);

impl TryFrom<String> for HostKey {
    type Error = &'static str;

    fn try_from(line: String) -> Result<Self, Self::Error> {
        let words: Vec<_> = line.split_whitespace().collect();
        let key = words.windows(2).find(|pair| pair[1].starts_with("AAAA"));
        key.map(|key| Self(key.join(" "))).ok_or(
            "not a public key; copy the line in the machine's /etc/ssh/ssh_host_ed25519_key.pub",
        )
    }
}

impl fmt::Display for HostKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub enum Kind {
    #[default]
    Bubblewrap,
    Container,
    Ssh,
    Kubernetes,
    None,
}

impl Kind {
    const ALL: [Self; 5] =
        [Self::Bubblewrap, Self::Container, Self::Ssh, Self::Kubernetes, Self::None];

    /// See [`Site::is_remote`](crate::Site::is_remote).
    pub fn is_remote(self) -> bool {
        !matches!(self, Self::Bubblewrap | Self::None)
    }
}

impl TryFrom<String> for Kind {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Self::ALL.into_iter().find(|kind| kind.to_string() == name).ok_or(
            "unknown sandbox kind; use \"bubblewrap\", \"container\", \"ssh\" or \"kubernetes\", \
             or \"none\" to run commands unconfined",
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Container => "container",
            Self::Ssh => "ssh",
            Self::Kubernetes => "kubernetes",
            Self::None => "none",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_settings_name_the_cause() {
        for (text, expected) in [
            ("kind = 'bublewrap'", "use \"bubblewrap\""),
            ("network = ['https://example.com']", "not a host pattern"),
            ("machines.a = {}", "missing field `host`"),
            ("machines.a = {host = 'a', slots = 0}", "nonzero"),
            ("machines.a = {host = 'a', host_key = 'SHA256:abc'}", "not a public key"),
            ("netwrok = []", "unknown field"),
        ] {
            let error = toml::from_str::<SandboxSettings>(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
        assert_eq!(toml::from_str::<SandboxSettings>("").unwrap(), SandboxSettings::default());
    }
}
