//! Carries over where the operator's package managers download from, and nothing else of their settings.

use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};
use url::Url;

use super::{Kit, Operator};
use crate::network::Target;

/// Settings of npm and pip, as their files spell them.
const NPM: &[&str] = &["registry", "cafile", "nodedir", "omit-lockfile-registry-resolved"];
const PIP: &[&str] = &[
    "index-url",
    "extra-index-url",
    "find-links",
    "trusted-host",
    "cert",
    "timeout",
    "default-timeout",
];
/// Variables, which Go also reads from a file.
const GO: &[&str] = &["GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE"];
const UV: &[&str] = &["UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"];
const NPM_LIKE: &[&str] = &["COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"];
/// Keys at any depth of the tables kept from Cargo's and uv's files.
const TOML_KEYS: &[&str] = &[
    "replace-with",
    "registry",
    "local-registry",
    "directory",
    "git",
    "branch",
    "tag",
    "rev",
    "index",
    "cainfo",
    "url",
    "name",
    "default",
    "explicit",
    "format",
    "index-url",
    "extra-index-url",
];

/// The package managers of one language.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Rust,
    Node,
    Python,
    Go,
}

impl Tool {
    pub const ALL: [Self; 4] = [Self::Rust, Self::Node, Self::Python, Self::Go];

    fn reads(self, variable: &str) -> bool {
        let setting = variable.to_lowercase().replace('_', "-");
        let is_one_of = |prefix, keys: &[&str]| {
            setting.strip_prefix(prefix).is_some_and(|key| keys.contains(&key))
        };
        match self {
            Self::Rust => variable.starts_with("CARGO_REGISTRIES_") && variable.ends_with("_INDEX"),
            Self::Node => is_one_of("npm-config-", NPM) || NPM_LIKE.contains(&variable),
            Self::Python => is_one_of("pip-", PIP) || UV.contains(&variable),
            Self::Go => GO.contains(&variable),
        }
    }
}

pub fn add(operator: &Operator, tool: Tool, kit: &mut Kit) {
    for (name, value) in operator.variables.iter().filter(|(name, _)| tool.reads(name)) {
        let value = carry(value, kit);
        kit.env.push((name.clone(), value));
    }
    match tool {
        Tool::Rust => {
            let home = operator.place("CARGO_HOME", ".cargo");
            let cargo = ["config", "config.toml"].map(|name| home.join(name));
            add_toml(kit, ".cargo/config.toml", &cargo, &["source", "registries", "http"]);
        }
        Tool::Node => {
            let npm = [
                "/etc/npmrc".into(),
                "/usr/etc/npmrc".into(),
                "/usr/local/etc/npmrc".into(),
                operator.place("NPM_CONFIG_USERCONFIG", ".npmrc"),
            ];
            let is_npm = |key: &str| {
                NPM.contains(&key) || key.starts_with('@') && key.ends_with(":registry")
            };
            add_lines(operator, kit, ".npmrc", "", &npm, is_npm);
        }
        Tool::Python => {
            let old = operator.home().join(".pip/pip.conf");
            let mut pip = vec!["/etc/pip.conf".into(), old, operator.config("pip/pip.conf")];
            pip.extend(operator.get("PIP_CONFIG_FILE").map(PathBuf::from));
            add_lines(operator, kit, ".config/pip/pip.conf", "[global]\n", &pip, |key| {
                PIP.contains(&key)
            });
            let uv = [operator.config("uv/uv.toml"), "/etc/uv/uv.toml".into()];
            let wanted = ["index", "index-url", "extra-index-url", "pip"];
            add_toml(kit, ".config/uv/uv.toml", &uv, &wanted);
        }
        Tool::Go => {
            add_lines(operator, kit, ".config/go/env", "", &[operator.config("go/env")], |key| {
                GO.contains(&key)
            });
        }
    }
}

pub fn is_mirror_variable(name: &str) -> bool {
    Tool::ALL.iter().any(|tool| tool.reads(name))
}

/// Merges the wanted keys of `key = value` files, of which the last wins.
fn add_lines(
    operator: &Operator,
    kit: &mut Kit,
    name: &str,
    heading: &str,
    sources: &[PathBuf],
    wanted: impl Fn(&str) -> bool,
) {
    let texts = sources.iter().filter_map(|source| fs::read_to_string(source).ok());
    let settings: std::collections::BTreeMap<_, _> =
        texts.flat_map(|text| settings(&text)).collect();
    let kept = settings.iter().filter(|(key, value)| wanted(key) && !value.contains("${"));
    let line = |(key, value): (&String, &String)| {
        // Inside, `~` is the private home.
        let value = operator.expand(Path::new(value));
        format!("{key}={}\n", carry(&value.to_string_lossy(), kit))
    };
    let lines: String = kept.map(line).collect();
    if !lines.is_empty() {
        kit.files.push((name.into(), format!("{heading}{lines}")));
    }
}

/// Sections are ignored. An indented line that is no setting itself continues the value above it.
fn settings(text: &str) -> Vec<(String, String)> {
    let is_key = |key: &str| !key.contains("://");
    let mut settings: Vec<(String, String)> = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';', '['])) {
        let is_indented = line.starts_with([' ', '\t']);
        let setting = line.split_once('=').filter(|(key, _)| is_key(key));
        // pip also takes `key: value`.
        if let Some((key, value)) = setting.or(line.split_once(':').filter(|_| !is_indented)) {
            // pip takes either spelling, but an npm scope is a name.
            let key = if key.starts_with('@') { key.into() } else { key.replace('_', "-") };
            settings.push((key.trim().into(), value.trim().trim_matches('"').into()));
        } else if let Some((_, value)) = settings.last_mut().filter(|_| is_indented) {
            *value = format!("{value} {}", line.trim()).trim().into();
        }
    }
    settings
}

/// Keeps some top-level entries of the first of these files that exists.
fn add_toml(kit: &mut Kit, name: &str, sources: &[PathBuf], wanted: &[&str]) {
    let text = sources.iter().find_map(|source| fs::read_to_string(source).ok());
    let Some(mut table) = text.and_then(|text| text.parse::<Table>().ok()) else { return };
    table.retain(|key, value| wanted.contains(&key) && keep(key, value, kit));
    if !table.is_empty() {
        kit.files.push((name.into(), table.to_string()));
    }
}

/// Cleans a value, and says whether anything of it is left.
fn keep(key: &str, value: &mut Value, kit: &mut Kit) -> bool {
    match value {
        Value::Table(table) => {
            // Cargo never asks a source that it replaces, so that one's host is no mirror.
            let mut unused = Kit::default();
            let kit = if table.contains_key("replace-with") { &mut unused } else { kit };
            // `cargo vendor` names a source by its URL, with any login in it.
            table.retain(|key, value| !has_user(key) && keep(key, value, kit));
            !table.is_empty()
        }
        Value::Array(items) => {
            items.retain_mut(|item| keep(key, item, kit));
            !items.is_empty()
        }
        _ if !TOML_KEYS.contains(&key) => false,
        Value::String(text) => {
            *text = carry(text, kit);
            true
        }
        _ => true,
    }
}

/// Returns a setting's value without credentials. Its URLs become mirrors, and its paths are shown.
fn carry(value: &str, kit: &mut Kit) -> String {
    const SEPARATORS: [char; 4] = [' ', '\n', ',', '|'];
    let mut carried = String::new();
    for piece in value.split_inclusive(SEPARATORS) {
        let item = piece.trim_end_matches(SEPARATORS);
        carried += &carry_item(item, kit);
        carried += &piece[item.len()..];
    }
    // A password with a bare separator in it was split above, and no part of it may get through.
    if has_user(&carried) { String::new() } else { carried }
}

fn has_user(text: &str) -> bool {
    text.contains("://") && text.replace("/@", "").contains('@')
}

fn carry_item(item: &str, kit: &mut Kit) -> String {
    // Cargo writes `sparse+URL`, and uv `name=URL`.
    let scheme = item.split_once("://").map_or("", |(scheme, _)| scheme);
    let start = match scheme.starts_with("sparse+") {
        true => "sparse+".len(),
        false => scheme.find('=').map_or(0, |at| at + 1),
    };
    let (prefix, address) = item.split_at(start);
    let Some(mut url) = Url::parse(address).ok().filter(|_| address.contains("://")) else {
        if Path::new(item).is_absolute() {
            kit.show.push(item.into());
        }
        return item.into();
    };
    if url.scheme() == "file" {
        kit.show.extend(url.to_file_path());
    }
    kit.mirrors.extend(
        url.host_str()
            .zip(url.port_or_known_default())
            .and_then(|(host, port)| Target::new(host, port)),
    );
    if url.authority().contains('@') || url.query().is_some() {
        let _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        return format!("{prefix}{url}");
    }
    item.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lose_their_credentials() {
        for (value, expected) in [
            ("https://alice:secret@a.example/simple", "https://a.example/simple"),
            (
                "https://secret@a.example:8443,https://b.example|direct",
                "https://a.example:8443/,https://b.example|direct",
            ),
            ("sparse+https://alice:secret@a.example/index/", "sparse+https://a.example/index/"),
            ("https://a.example/x?token=secret", "https://a.example/x"),
            ("corp=https://a.example/x?token=secret", "corp=https://a.example/x"),
            ("corp=https://alice:secret@a.example/x", "corp=https://a.example/x"),
            ("https://alice:sec,ret@a.example/@acme", ""),
            ("https://a.example/@acme/", "https://a.example/@acme/"),
        ] {
            assert_eq!(carry(value, &mut Kit::default()), expected);
        }
    }
}
