//! Decides who may be reached. No I/O.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::pattern::{Host, HostPattern, Target};
use crate::Network;

pub struct Rules {
    listed: Vec<HostPattern>,
    any_public: bool,
    /// The operator chose these by name, so they may be private.
    mirrors: Vec<Target>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What to add to `sandbox.network`.
    pub entry: String,
    pub text: String,
}

impl Refusal {
    fn new(target: &Target, reason: &str, entry: String) -> Self {
        let text = format!(
            "superagent refused the connection to {target}: {reason}. \
             The operator can allow it by adding \"{entry}\" to sandbox.network."
        );
        Self { entry, text }
    }
}

impl Rules {
    pub fn new(listed: Vec<HostPattern>, network: Network, mirrors: Vec<Target>) -> Self {
        let prepare = network == Network::Prepare;
        Self { listed, any_public: prepare, mirrors: if prepare { mirrors } else { Vec::new() } }
    }

    /// Takes back what [`Network::Prepare`] allowed.
    pub fn narrow(&mut self) {
        *self = Self::new(std::mem::take(&mut self.listed), Network::Listed, Vec::new());
    }

    fn lists(&self, target: &Target) -> bool {
        self.listed.iter().any(|pattern| pattern.matches(target)) || self.mirrors.contains(target)
    }

    /// Whether the target may be looked up at all: a DNS query alone can carry data out.
    pub fn admit(&self, target: &Target) -> Result<(), Refusal> {
        // `localhost` needs no query, and is judged by its addresses.
        if self.any_public || self.lists(target) || !target.host.loopback().is_empty() {
            return Ok(());
        }
        let entry = match (&target.host, target.port) {
            (Host::Name(name), 80 | 443) => name.clone(),
            _ => target.to_string(),
        };
        Err(Refusal::new(target, "the host is not listed", entry))
    }

    /// Which of an admitted target's addresses may be connected to. Whoever owns a name can point it
    /// anywhere, so a private address must be listed itself.
    pub fn choose(
        &self,
        target: &Target,
        addresses: &[SocketAddr],
    ) -> Result<Vec<SocketAddr>, Refusal> {
        let (allowed, private): (Vec<_>, Vec<_>) = addresses.iter().partition(|&&address| {
            !is_private(address.ip())
                || self.lists(&address.into())
                || self.mirrors.contains(target)
        });
        match private.first() {
            Some(&address) if allowed.is_empty() => {
                let reason = format!("{} is a private address", SocketAddr::ip(&address));
                Err(Refusal::new(target, &reason, Target::from(address).to_string()))
            }
            _ => Ok(allowed),
        }
    }

    /// The host's loopback ports that are allowed. Clients never send those through a proxy, so each
    /// gets a listener of its own inside.
    pub fn forwards(&self) -> Vec<SocketAddr> {
        self.loopbacks().flatten().collect()
    }

    /// Where one of the [`forwards`](Self::forwards) leads, itself first. A service on `localhost`
    /// often has only one of its two addresses, and a client that was accepted tries no other.
    pub fn behind(&self, forward: SocketAddr) -> Vec<SocketAddr> {
        let entries = self.loopbacks().filter(|addresses| addresses.contains(&forward));
        let mut addresses = entries.max_by_key(Vec::len).unwrap_or_default();
        addresses.sort_by_key(|&address| address != forward);
        addresses
    }

    /// The loopback addresses of each entry and mirror.
    fn loopbacks(&self) -> impl Iterator<Item = Vec<SocketAddr>> {
        let targets =
            self.listed.iter().filter_map(HostPattern::target).chain(self.mirrors.iter().cloned());
        targets.map(|Target { host, port }| {
            host.loopback().into_iter().map(|ip| SocketAddr::new(ip, port)).collect()
        })
    }
}

/// Whether an address can lead to this machine, its networks or its cloud's metadata service.
fn is_private(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_private(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.to_canonical() {
        IpAddr::V4(address) => matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [168, 63, 129, 16] // Azure's platform services
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 0, 0, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0, ..] => true, // Teredo
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The entry that a refusal asks for, when `host` resolves to `address`.
    fn refused(rules: &Rules, host: &str, address: &str) -> Option<String> {
        let address: SocketAddr = address.parse().unwrap();
        let target = Target::new(host, address.port()).unwrap();
        rules
            .admit(&target)
            .and_then(|()| rules.choose(&target, &[address]))
            .err()
            .map(|refusal| refusal.entry)
    }

    fn rules(network: Network) -> Rules {
        let listed = ["example.com", "wiki.example", "10.0.0.5:443", "127.0.0.1:8080"];
        let mirror = Target::new("mirror.example", 443).unwrap();
        Rules::new(listed.iter().map(|text| text.parse().unwrap()).collect(), network, vec![mirror])
    }

    #[test]
    fn a_worker_reaches_only_what_is_listed() {
        let rules = rules(Network::Listed);
        assert_eq!(refused(&rules, "example.com", "192.0.2.1:443"), None);
        assert_eq!(refused(&rules, "wiki.example", "10.0.0.5:443"), None);
        assert_eq!(refused(&rules, "localhost", "127.0.0.1:8080"), None);
        assert_eq!(refused(&rules, "localhost", "127.0.0.1:3082").unwrap(), "127.0.0.1:3082");
        assert_eq!(refused(&rules, "other.example", "192.0.2.1:443").unwrap(), "other.example");
        assert_eq!(refused(&rules, "192.0.2.1", "192.0.2.1:443").unwrap(), "192.0.2.1:443");
        assert_eq!(refused(&rules, "mirror.example", "10.0.0.9:443").unwrap(), "mirror.example");
        assert_eq!(refused(&rules, "example.com", "10.0.0.9:443").unwrap(), "10.0.0.9:443");
    }

    #[test]
    fn prepare_adds_public_hosts_and_mirrors() {
        let rules = rules(Network::Prepare);
        assert_eq!(refused(&rules, "other.example", "192.0.2.1:443"), None);
        assert_eq!(refused(&rules, "mirror.example", "10.0.0.9:443"), None);
        assert_eq!(refused(&rules, "mirror.example", "10.0.0.9:22").unwrap(), "10.0.0.9:22");
        assert_eq!(refused(&rules, "other.example", "10.0.0.9:443").unwrap(), "10.0.0.9:443");
        assert_eq!(refused(&rules, "0x7f.1", "127.0.0.1:80").unwrap(), "127.0.0.1:80");
    }

    #[test]
    fn narrowed_rules_keep_only_what_is_listed() {
        let mut rules = rules(Network::Prepare);
        rules.narrow();
        assert_eq!(refused(&rules, "example.com", "192.0.2.1:443"), None);
        assert_eq!(refused(&rules, "other.example", "192.0.2.1:443").unwrap(), "other.example");
        assert_eq!(refused(&rules, "mirror.example", "10.0.0.9:443").unwrap(), "mirror.example");
    }

    #[test]
    fn only_the_allowed_addresses_of_a_name_are_used() {
        let addresses = ["10.0.0.9:443", "192.0.2.1:443"].map(|text| text.parse().unwrap());
        let target = Target::new("example.com", 443).unwrap();
        assert_eq!(rules(Network::Listed).choose(&target, &addresses).unwrap(), addresses[1..]);
    }

    #[test]
    fn a_forward_leads_only_to_the_addresses_of_its_own_entry() {
        let listed = ["localhost:8080", "127.0.0.1:9090"].map(|text| text.parse().unwrap());
        let rules = Rules::new(listed.into(), Network::Listed, Vec::new());
        let behind = |forward: &str| {
            Vec::from_iter(rules.behind(forward.parse().unwrap()).iter().map(ToString::to_string))
        };
        assert_eq!(behind("[::1]:8080"), ["[::1]:8080", "127.0.0.1:8080"]);
        assert_eq!(behind("127.0.0.1:9090"), ["127.0.0.1:9090"]);
        assert_eq!(behind("[::1]:9090"), [""; 0]);
    }

    #[test]
    fn private_addresses_are_known_in_every_form() {
        let private = "0.0.0.0 127.9.9.9 10.1.1.1 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 224.0.0.1 \
                       255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        let public = "1.1.1.1 172.32.0.1 100.128.0.1 203.0.113.1 2001:db8::1 ::ffff:1.1.1.1 64:ff9b::101:101";
        for (addresses, expected) in [(private, true), (public, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_private(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
