//! Giving the agent an account or an App, and what either must be allowed.

use std::collections::BTreeMap;

use domain::Visibility;
use reqwest::Url;

use super::api_of;
use super::hosts::Hosts;
use crate::forge::permitted;
use crate::setup::{Field, Finding, Form, Guide, Server, Way};

/// An App's permissions, as its form and its installations name them.
const APP_PERMISSIONS: [(&str, &str); 6] = [
    ("contents", "write"),
    ("issues", "write"),
    ("pull_requests", "write"),
    ("checks", "read"),
    ("statuses", "read"),
    ("actions", "read"),
];

pub const GUIDE: Guide = Guide {
    servers: Some(|url, env| {
        let server = |api_url: Url| Server {
            title: "GitHub",
            api_url: api_url.as_str().trim_end_matches('/').into(),
        };
        Vec::from_iter(api_of(url, env).map(server))
    }),
    api_path: Some("/api/v3"),
    ways: &[
        Way {
            title: "An account of its own, with a token",
            steps: account,
            fields: &[Field { key: "token", title: "The account's token", form: Form::Secret }],
        },
        Way {
            title: "A GitHub App",
            steps: app,
            fields: &[
                Field { key: "app_id", title: "The App ID", form: Form::Number },
                Field { key: "app_key", title: "The App's private key", form: Form::SecretFile },
            ],
        },
    ],
    scopes: &[],
};

fn site(api_url: &str) -> String {
    api_url.parse().map(|url| Hosts::of(&url).site()).unwrap_or_default()
}

fn account(api_url: &str, project: &str) -> Vec<String> {
    let site = site(api_url);
    vec![
        format!(
            "In a private window, make an account for the agent at {site}/signup\n\
             (Your own works too, but the agent then acts under your name.)"
        ),
        format!("As yourself, invite it with the role Write: {site}/{project}/settings/access"),
        format!("As the agent, accept: {site}/{project}/invitations"),
        format!(
            "As the agent, generate a classic token, and mind when it expires:\n\
             {site}/settings/tokens/new?description=superagent&scopes=repo,read:org"
        ),
    ]
}

fn app(api_url: &str, project: &str) -> Vec<String> {
    let (site, owner) = (site(api_url), project.split('/').next().unwrap_or_default());
    let permissions = APP_PERMISSIONS.map(|(name, level)| format!("&{name}={level}")).concat();
    vec![
        format!(
            "Open this form, choose the name that people will mention, and create the App:\n\
             {site}/organizations/{owner}/settings/apps/new?url={site}/{project}\
             &public=false&webhook_active=false&members=read{permissions}\n\
             (If {owner} is a person, leave /organizations/{owner} out of the address.)"
        ),
        "On the App's page, note the App ID, and generate a private key: a .pem file.".into(),
        format!("Under Install App, install it on {project}."),
    ]
}

/// Only a classic token tells its `scopes`.
pub fn judge_token(project: &str, visibility: Visibility, scopes: Option<&str>) -> Finding {
    let Some(scopes) = scopes else {
        return Finding::ok(format!(
            "reads {project}; this token does not tell whether it may write issues and pull requests"
        ));
    };
    let is_enough =
        |scope| scope == "repo" || (scope == "public_repo" && visibility == Visibility::Public);
    if scopes.split(',').map(str::trim).any(is_enough) {
        return permitted(project);
    }
    Finding::failed(
        format!("the token cannot comment or push in {project}"),
        "Give it the scope `repo`, under Settings, Developer settings, Tokens (classic).",
    )
}

pub fn judge_app(project: &str, granted: &BTreeMap<String, String>) -> Finding {
    let has = |name: &str, level: &str| {
        granted.get(name).is_some_and(|it| it != "read" || level == "read")
    };
    let lacking = APP_PERMISSIONS.into_iter().filter(|(name, level)| !has(name, level));
    let lacking: Vec<_> = lacking.map(|(name, level)| format!("{name} ({level})")).collect();
    if lacking.is_empty() {
        return permitted(project);
    }
    Finding::failed(
        format!("in {project} the App lacks {}", lacking.join(", ")),
        "Add that under the App's Permissions & events, then accept it on the installation.",
    )
}
