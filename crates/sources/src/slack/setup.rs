//! Making the Slack app, and the scopes that it must have.

use reqwest::Url;
use serde_json::json;

use crate::setup::{Field, Finding, Form, Guide, Server, Way, lacking};

const SCOPES: [&str; 12] = [
    "channels:history",
    "groups:history",
    "im:history",
    "mpim:history",
    "channels:read",
    "groups:read",
    "im:read",
    "mpim:read",
    "chat:write",
    "reactions:write",
    "files:read",
    "users:read",
];
/// Needed only for a listed user group, whose own test then fails.
const USER_GROUPS: &str = "usergroups:read";

const EVENTS: [&str; 9] = [
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "member_joined_channel",
    "member_left_channel",
    "channel_left",
    "group_left",
    "subteam_members_changed",
];

pub const GUIDE: Guide = Guide {
    servers: Some(|_, _| vec![Server { title: "Slack", api_url: super::slack() }]),
    api_path: None,
    ways: &[Way {
        title: "A Slack app",
        steps,
        fields: &[
            Field { key: "app_token", title: "The app-level token (xapp-…)", form: Form::Secret },
            Field { key: "bot_token", title: "The bot user token (xoxb-…)", form: Form::Secret },
        ],
    }],
    scopes: &[],
};

pub const INVITATION: &str = "In Slack, `/invite` the bot to a channel, and mention it there.";

fn steps(_: &str, _: &str) -> Vec<String> {
    let scopes = [&SCOPES[..], &[USER_GROUPS]].concat();
    let manifest = json!({
        "display_information": {"name": "superagent"},
        "features": {
            "bot_user": {"display_name": "superagent"},
            "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
        },
        "oauth_config": {"scopes": {"bot": scopes}},
        "settings": {
            "socket_mode_enabled": true,
            "token_rotation_enabled": false,
            "event_subscriptions": {"bot_events": EVENTS},
        },
    });
    let query = [("new_app", "1"), ("manifest_json", &manifest.to_string())];
    let link = Url::parse_with_params("https://api.slack.com/apps", query).expect("a url");
    vec![
        format!("Open this link, which holds the app's manifest, and create the app:\n{link}"),
        "Under Basic Information, App-Level Tokens, generate one with connections:write.".into(),
        "Under Install App, install it. That page then shows the bot user token.".into(),
    ]
}

/// `scopes` is the header that lists the bot token's.
pub fn judge(scopes: &str) -> Finding {
    match lacking(&SCOPES, &Vec::from_iter(scopes.split(',').map(str::trim))) {
        None => Finding::ok("may open a socket, and has every scope"),
        Some(lacking) => Finding::failed(
            format!("the bot lacks the scopes {lacking}"),
            "Add them under OAuth & Permissions, and install the app again.",
        ),
    }
}
