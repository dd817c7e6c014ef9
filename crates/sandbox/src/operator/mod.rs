//! What a sandbox takes over from the account that runs superagent: toolchains, mirrors, certificates.

mod commands;
mod mirrors;
mod toolchains;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hyper_util::client::proxy::matcher::Matcher;

pub use self::mirrors::Tool;
use crate::network::{HostPattern, Target, Upstream};
use crate::protocol::Env;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The operator's environment variables, from which all else is found. Not `Debug`: they hold secrets.
#[derive(Clone)]
pub struct Operator {
    variables: BTreeMap<String, String>,
}

/// The operator's set-up without its credentials.
#[derive(Default)]
pub(crate) struct Kit {
    pub path: Vec<PathBuf>,
    pub env: Env,
    /// Variables whose values are paths below the private home.
    pub home_env: Vec<(&'static str, &'static str)>,
    /// Files and folders to show read-only.
    pub show: Vec<PathBuf>,
    /// Places that hold credentials, kept out even when a folder above them is shown.
    pub cover: Vec<PathBuf>,
    /// Settings files for the private home.
    pub files: Vec<(PathBuf, String)>,
    pub mirrors: Vec<Target>,
}

impl Operator {
    pub fn current() -> Self {
        Self::new(
            std::env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())),
        )
    }

    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { variables: variables.into_iter().filter(|(_, value)| !value.is_empty()).collect() }
    }

    /// Whether a variable says where programs, mirrors, certificates or proxies are.
    pub fn is_set_up_by(name: &str) -> bool {
        const FOLDERS: [&str; 5] =
            ["PATH", "CARGO_HOME", "XDG_CONFIG_HOME", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE"];
        const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
        FOLDERS.contains(&name)
            || PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
            || toolchains::is_toolchain_variable(name)
            || mirrors::is_mirror_variable(name)
    }

    /// Looks at the disk each time, so that a newly installed toolchain needs no restart.
    pub(crate) fn kit(&self, command: &[String]) -> Kit {
        let mut kit = Kit { path: self.path(), ..Kit::default() };
        toolchains::add(self, &mut kit);
        commands::add(command, &self.home(), &mut kit);
        Tool::ALL.into_iter().for_each(|tool| mirrors::add(self, tool, &mut kit));
        // A variable or a PATH entry that names the home, or a folder above it, must not lay it open.
        let home = self.home().canonicalize().unwrap_or_else(|_| self.home());
        kit.show.retain(|path| {
            path.is_absolute() && path.canonicalize().is_ok_and(|real| !home.starts_with(real))
        });
        kit
    }

    /// The hosts that these tools are set to download from, as entries of `sandbox.network`.
    pub fn package_hosts(&self, tools: &[Tool]) -> BTreeSet<String> {
        let mirrors = self.mirrors(tools);
        let entries = mirrors.iter().map(Target::to_string);
        entries.filter(|entry| entry.parse::<HostPattern>().is_ok()).collect()
    }

    pub(crate) fn mirrors(&self, tools: &[Tool]) -> Vec<Target> {
        let mut kit = Kit::default();
        tools.iter().for_each(|&tool| mirrors::add(self, tool, &mut kit));
        kit.mirrors
    }

    pub(crate) fn path(&self) -> Vec<PathBuf> {
        let folders = std::env::split_paths(self.get("PATH").unwrap_or(DEFAULT_PATH));
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    /// A program on `PATH`.
    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        self.path().into_iter().map(|folder| folder.join(program)).find(|path| path.is_file())
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.variables.clone().into_iter()
    }

    pub(crate) fn proxies(&self) -> Upstream {
        let either_case = |name: &str| {
            self.get(name).or(self.get(&name.to_uppercase())).unwrap_or_default().to_owned()
        };
        let proxies =
            Matcher::builder().http(either_case("http_proxy")).https(either_case("https_proxy"));
        let proxies = proxies.all(either_case("all_proxy")).no(either_case("no_proxy"));
        proxies
            .build_strict()
            .map_err(|error| format!("the operator's proxy variables are wrong: {error}"))
    }

    /// Puts the home in place of a leading `~`.
    pub(crate) fn expand(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| path.into(), |rest| self.home().join(rest))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn home(&self) -> PathBuf {
        self.get("HOME")
            .map(PathBuf::from)
            .or_else(std::env::home_dir)
            .unwrap_or_else(|| "/nonexistent".into())
    }

    /// The path in a variable, or else its usual place in the home.
    fn place(&self, variable: &str, usual: &str) -> PathBuf {
        self.get(variable).map_or_else(|| self.home().join(usual), PathBuf::from)
    }

    fn config(&self, path: &str) -> PathBuf {
        self.place("XDG_CONFIG_HOME", ".config").join(path)
    }
}
