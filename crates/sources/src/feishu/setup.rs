//! Making the Feishu app, and the permissions that it must have.

use serde_json::{Value, json};

use crate::chat::{items, text};
use crate::setup::{Field, Finding, Form, Guide, Server, Way, lacking};

const PERMISSIONS: [&str; 9] = [
    "im:message.group_at_msg:readonly",
    "im:message.p2p_msg:readonly",
    "im:message.group_msg",
    "im:message:readonly",
    "im:resource",
    "im:message:send_as_bot",
    "im:message.reactions:write_only",
    "im:chat:read",
    "im:chat.members:read",
];
/// Of a permission that is in force. Another has only been applied for.
const GRANTED: u64 = 1;

pub const GUIDE: Guide = Guide {
    servers: Some(|_, _| {
        vec![
            Server { title: "Feishu", api_url: super::feishu() },
            Server { title: "Lark", api_url: "https://open.larksuite.com".into() },
        ]
    }),
    api_path: None,
    ways: &[Way {
        title: "A custom app with a bot",
        steps,
        fields: &[
            Field { key: "app_id", title: "The App ID (cli_…)", form: Form::Text },
            Field { key: "app_secret", title: "The App Secret", form: Form::Secret },
        ],
    }],
    scopes: &[],
};

/// The console saves the subscription only while a daemon is connected.
pub const INVITATION: &str = "\
In the app's console, under Events and callbacks, choose the long connection. Add the events
im.message.receive_v1, im.chat.member.user.added_v1, .deleted_v1 and .withdrawn_v1,
im.chat.member.bot.added_v1 and .deleted_v1, and im.chat.disbanded_v1, and publish again.
Then mention the bot in a group, or write to it.";

fn steps(api_url: &str, _: &str) -> Vec<String> {
    let permissions = json!({"scopes": {"tenant": PERMISSIONS, "user": []}});
    vec![
        format!("At {api_url}/app create a custom app, and add the feature Bot."),
        format!("Under Permissions & Scopes, use the batch import with this:\n{permissions}"),
        "Publish a version, and add the bot to a group with the people who will ask.".into(),
        "Credentials & Basic Info shows the App ID and the App Secret.".into(),
    ]
}

/// A lack is only a warning, since a broader permission can stand in for several.
pub fn judge(scopes: &Value) -> Finding {
    let granted = items(scopes).iter().filter(|scope| scope["grant_status"] == GRANTED);
    match lacking(&PERMISSIONS, &Vec::from_iter(granted.map(|it| text(&it["scope_name"])))) {
        None => Finding::ok("may open a long connection, and has every permission"),
        Some(lacking) => Finding::warning(
            format!("the app is not granted {lacking}"),
            "Add that under Permissions & Scopes, and publish a new version.",
        ),
    }
}
