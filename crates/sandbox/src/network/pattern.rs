//! Hosts as the settings list them and as commands ask for them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use serde::Deserialize;

/// One spelling for each host: lower case, no final dot, and an address wherever one is meant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        Some(match url::Host::parse(text).ok()? {
            url::Host::Ipv4(address) => Self::Address(address.into()),
            url::Host::Ipv6(address) => Self::Address(address.to_canonical()),
            url::Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                let is_label = |label: &str| {
                    !label.is_empty()
                        && label
                            .bytes()
                            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
                };
                (name.len() <= 253 && name.split('.').all(is_label))
                    .then(|| Self::Name(name.into()))?
            }
        })
    }

    /// The loopback addresses that this host stands for, known without a look-up.
    pub fn loopback(&self) -> Vec<IpAddr> {
        match self {
            Self::Name(name) if name == "localhost" => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            Self::Address(address) if address.is_loopback() => vec![*address],
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Address(IpAddr::V4(address)) => address.fmt(f),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

/// Where a command wants to connect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: Host::parse(host)?, port })
    }
}

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Self {
        Self { host: Host::Address(address.ip().to_canonical()), port: address.port() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// An entry of `sandbox.network`. Without a port it stands for every port.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    /// Stands for the names below `host`, and not for `host` itself.
    wildcard: bool,
    host: Host,
    port: Option<u16>,
}

impl HostPattern {
    pub(crate) fn matches(&self, target: &Target) -> bool {
        self.port.is_none_or(|port| port == target.port)
            && match (&self.host, &target.host) {
                (Host::Name(parent), Host::Name(name)) if self.wildcard => {
                    name.strip_suffix(parent).is_some_and(|front| front.ends_with('.'))
                }
                (listed, Host::Address(address)) if listed.loopback().contains(address) => {
                    !self.wildcard
                }
                (listed, asked) => listed == asked,
            }
    }

    /// Whether this allows what a refusal asked for. With no port, that was the web's.
    pub fn covers(&self, refused: &Self) -> bool {
        self.matches(&Target { host: refused.host.clone(), port: refused.port.unwrap_or(443) })
    }

    /// The one host and port that this stands for, if it is that narrow.
    pub(crate) fn target(&self) -> Option<Target> {
        Some(Target { host: self.host.clone(), port: self.port.filter(|_| !self.wildcard)? })
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The text is not quoted, since it may be a url with a password.
        let bad = || {
            "an entry is not a host pattern; write a host without scheme or path, such as \
             \"example.com\", \"*.example.com\", \"127.0.0.1:8080\" or \"[::1]:8080\""
                .to_owned()
        };
        let (wildcard, rest) = text.strip_prefix("*.").map_or((false, text), |rest| (true, rest));
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => {
                (host, Some(port.parse().ok().filter(|&port| port > 0).ok_or_else(bad)?))
            }
            None => (rest, None),
        };
        let host = Host::parse(host)
            .filter(|host| !wildcard || matches!(host, Host::Name(_)))
            .ok_or_else(bad)?;
        let is_loopback = !wildcard && !host.loopback().is_empty();
        // Such a port gets no listener inside. Only another name leads there, through the proxy.
        if is_loopback && matches!(host, Host::Name(_)) && port.is_some_and(|port| port < 1024) {
            return Err(format!(
                "{text:?} cannot be reached from a sandbox; have that service listen on a port from 1024 up"
            ));
        }
        if is_loopback && port.is_none() {
            return Err(format!(
                "{text:?} would open every service on this machine, the panel too; add a port, as in \"{host}:8080\""
            ));
        }
        Ok(Self { wildcard, host, port })
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wider_entry_covers_a_refusal() {
        let covers = |entry: &str, refused: &str| {
            entry.parse::<HostPattern>().unwrap().covers(&refused.parse().unwrap())
        };
        assert!(
            covers("*.example.com", "a.example.com") && covers("example.com", "example.com:81")
        );
        assert!(
            !covers("example.com:81", "example.com") && !covers("a.example.com", "example.com")
        );
    }

    #[test]
    fn patterns_match_whole_labels_and_ports() {
        for (pattern, host, port, expected) in [
            ("example.com", "EXAMPLE.com.", 8443, true),
            ("example.com", "www.example.com", 443, false),
            ("*.example.com", "a.b.example.com", 443, true),
            ("*.example.com", "example.com", 443, false),
            ("*.example.com", "badexample.com", 443, false),
            ("example.com:443", "example.com", 80, false),
            ("bücher.example", "xn--bcher-kva.example", 443, true),
            ("127.0.0.1:8080", "[::ffff:127.0.0.1]", 8080, true),
            ("127.0.0.1:8080", "127.0.0.1", 8081, false),
            ("127.0.0.1:443", "127.0.0.1", 443, true),
            ("localhost:8080", "[::1]", 8080, true),
            ("*.localhost", "127.0.0.1", 8080, false),
            ("[fd00::1]", "[fd00:0::1]", 1, true),
        ] {
            let matches =
                pattern.parse::<HostPattern>().unwrap().matches(&Target::new(host, port).unwrap());
            assert_eq!(matches, expected, "{pattern} and {host}:{port}");
        }
    }

    #[test]
    fn bad_patterns_are_refused() {
        let bad = [
            "",
            "*",
            "*.",
            "a.*.com",
            "*.10.0.0.1",
            "a b",
            "a.com/x",
            "a.com:0",
            "a.com:x",
            "u@a.com",
            "::1",
            "localhost:80",
        ];
        for text in bad.into_iter().chain(["10.0.0.0/8", ".a.com", "localhost", "127.0.0.1"]) {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
