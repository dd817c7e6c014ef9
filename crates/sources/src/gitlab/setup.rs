//! Giving the agent an account or a project's own token, and what either must be allowed.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::wire::{REPORTER, Token};
use super::{API_URL, site};
use crate::forge::host_of;
use crate::setup::{Field, Finding, Form, Guide, NEW_CREDENTIALS, Server, Way};

const NOTICE: Duration = Duration::from_hours(14 * 24);

pub const GUIDE: Guide = Guide {
    servers: Some(|url, _| {
        let is_hosted = host_of(url) == host_of(API_URL);
        Vec::from_iter(is_hosted.then(|| Server { title: "GitLab", api_url: API_URL.into() }))
    }),
    api_path: Some("/api/v4"),
    ways: &[Way {
        title: "An account of its own, with a token",
        steps,
        fields: &[Field { key: "token", title: "The account's token", form: Form::Secret }],
    }],
    scopes: &[],
};

fn steps(api_url: &str, project: &str) -> Vec<String> {
    let site = site(api_url).unwrap_or(api_url);
    vec![
        format!(
            "In a private window, make an account for the agent at {site}/users/sign_up\n\
             (A project access token with the role Developer and the scope api works too.)"
        ),
        format!(
            "As yourself, invite it with the role Developer: {site}/{project}/-/project_members"
        ),
        format!(
            "As the agent, create a token with the scope api, and mind when it expires:\n\
             {site}/-/user_settings/personal_access_tokens?name=superagent&scopes=api"
        ),
    ]
}

/// An OAuth token does not describe itself.
pub fn judge(project: &str, token: Option<Token>, role: u8, now: Timestamp) -> Finding {
    let (scopes, expiry) = token.map(|it| (it.scopes, it.expires_at)).unzip();
    if scopes.is_some_and(|scopes| !scopes.iter().any(|scope| scope == "api")) {
        let fix = format!("Create a token with the scope `api`. {NEW_CREDENTIALS}");
        return Finding::failed(format!("the token cannot comment or push in {project}"), fix);
    }
    let soon = TimeZone::UTC.to_datetime(now + NOTICE).date();
    if let Some(day) = expiry.flatten().filter(|day| *day <= soon) {
        return Finding::warning(format!("the token expires on {day}"), NEW_CREDENTIALS);
    }
    if role < REPORTER {
        return Finding::warning(
            format!("does not see confidential issues or internal notes in {project}"),
            "Invite the agent's account to the project with the role Developer.",
        );
    }
    Finding::ok(format!("may read, comment and open merge requests in {project}"))
}
