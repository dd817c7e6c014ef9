//! What `init` and `doctor` need of a kind of Source, so that neither knows a platform.

use std::path::Path;

use serde::Serialize;
use url::Url;

use crate::{Env, host_of};

/// One thing that `doctor` found out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub state: Condition,
    pub text: String,
    /// There is one unless all is well.
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    Ok,
    /// Work goes on, though perhaps not as the operator expects.
    Warning,
    Failed,
}

impl Finding {
    pub fn ok(text: impl ToString) -> Self {
        Self { state: Condition::Ok, text: text.to_string(), fix: None }
    }

    pub fn warning(text: impl ToString, fix: impl ToString) -> Self {
        Self { state: Condition::Warning, ..Self::failed(text, fix) }
    }

    pub fn failed(text: impl ToString, fix: impl ToString) -> Self {
        Self { state: Condition::Failed, text: text.to_string(), fix: Some(fix.to_string()) }
    }
}

/// The fix for a credential that is refused or missing.
pub const NEW_CREDENTIALS: &str = "Run `superagent init` to give new credentials.";
/// The fix for a server that does not answer.
pub const TRY_AGAIN: &str =
    "Check the server's address, and this machine's network or proxy, then try again.";

/// Somebody who could be on `allow`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Nominee {
    /// As `allow` takes it.
    pub entry: String,
    /// Where the entry means nothing to people.
    pub name: Option<String>,
    /// The platform already trusts them with the code.
    pub proposed: bool,
}

/// How `init` sets up one kind of Source.
pub struct Guide {
    /// The `api_url`s that it may have, given the repository's git url. With none it is asked for.
    pub servers: Option<fn(&str, Env) -> Vec<Server>>,
    /// Where a forge has its API on a server of one's own.
    pub api_path: Option<&'static str>,
    /// The first is the usual one. A kind with no accounts has none.
    pub ways: &'static [Way],
    /// The Scopes that a new Source gets a row for.
    pub scopes: &'static [&'static str],
}

impl Guide {
    /// The likely `api_url` of the server that has this git url, for a person to confirm.
    pub fn likely_api_url(&self, remote: &str) -> Option<String> {
        let site = match Url::parse(remote) {
            Ok(url) if url.scheme().starts_with("http") => url.origin().ascii_serialization(),
            _ => format!("https://{}", host_of(remote)?),
        };
        Some(site + self.api_path?)
    }
}

pub struct Server {
    pub title: &'static str,
    pub api_url: String,
}

/// One way to give the agent an identity.
pub struct Way {
    pub title: &'static str,
    /// What only a person can do, given the `api_url` and, on a forge, the project.
    pub steps: fn(&str, &str) -> Vec<String>,
    pub fields: &'static [Field],
}

/// A key of the Source's table.
pub struct Field {
    pub key: &'static str,
    pub title: &'static str,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    Number,
    Secret,
    /// A secret that comes as a file, and is too long to paste.
    SecretFile,
}

/// Those of `needed` that are not among `granted`, as a list for people.
pub(crate) fn lacking(needed: &[&str], granted: &[&str]) -> Option<String> {
    let lacking: Vec<_> = needed.iter().copied().filter(|it| !granted.contains(it)).collect();
    (!lacking.is_empty()).then(|| lacking.join(", "))
}

/// A path as one word of a command that people paste into a shell.
pub fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}
