//! Giving the agent an account.

use crate::forge::host_of;
use crate::setup::{Field, Form, Guide, Server, Way};

/// Anybody else's server cannot be told from its name.
const KNOWN: [(&str, &str); 2] = [("Gitea", "gitea.com"), ("Codeberg", "codeberg.org")];

pub const SCOPES: &str =
    "issue and repository set to Read and Write, and organization and user set to Read";

pub const GUIDE: Guide = Guide {
    servers: Some(|url, _| {
        let known = KNOWN.into_iter().filter(|(_, host)| host_of(url).as_deref() == Some(host));
        known
            .map(|(title, host)| Server { title, api_url: format!("https://{host}/api/v1") })
            .collect()
    }),
    api_path: Some("/api/v1"),
    ways: &[Way {
        title: "An account of its own, with a token",
        steps: account,
        fields: &[Field { key: "token", title: "The account's token", form: Form::Secret }],
    }],
    scopes: &[],
};

fn account(api_url: &str, project: &str) -> Vec<String> {
    let site = super::site(api_url).unwrap_or(api_url);
    vec![
        format!(
            "Make an account for the agent at {site}/user/sign_up, or have an administrator make \
             one.\n(Your own works too, but the agent then acts under your name.)"
        ),
        format!("As yourself, add it with the role Write: {site}/{project}/settings/collaboration"),
        format!("As the agent, generate a token with {SCOPES}:\n{site}/user/settings/applications"),
    ]
}
