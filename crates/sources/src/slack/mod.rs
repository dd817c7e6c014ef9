//! Slack: the Web API and Socket Mode.

mod client;
mod message;
mod mrkdwn;
mod setup;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use domain::Secret;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use self::client::Client;
use self::wire::SocketMode;
use crate::chat::{
    Admission, Chat, Fault, Link, Manner, Part, Person, Platform, Post, Result, Room, api_url,
    field, items, pages, text,
};
use crate::kinds::{Context, Kind};
use crate::setup::{Finding, Guide};
use crate::{Reveal, Source};

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Slack", description = "Channels and direct messages.")]
#[schemars(extend("zh" = ["Slack", "频道和私信。"]))]
#[schemars(extend("senders" = [
    "A member id, or that of a user group or private channel for its members.",
    "可填成员 id，或用用户组、私有频道的 id 代表其成员。"
]))]
#[schemars(extend("scopes" = ["direct", "other"]))]
pub struct SlackSettings {
    #[serde(default = "slack")]
    #[schemars(title = "API address")]
    #[schemars(extend("zh" = ["API 地址", ""]))]
    api_url: String,
    #[schemars(title = "App token", description = "Where the `xapp-…` token is kept.")]
    #[schemars(extend("zh" = ["应用令牌", "`xapp-…` 令牌的存放位置。"]))]
    app_token: Secret,
    #[schemars(title = "Bot token", description = "Where the `xoxb-…` token is kept.")]
    #[schemars(extend("zh" = ["机器人令牌", "`xoxb-…` 令牌的存放位置。"]))]
    bot_token: Secret,
    #[serde(skip)]
    admission: Admission,
}

fn slack() -> String {
    "https://slack.com/api".into()
}

impl Kind for SlackSettings {
    const GUIDE: Option<&Guide> = Some(&setup::GUIDE);

    fn complete(self, context: Context) -> Result<Self, String> {
        Ok(Self {
            api_url: api_url(&self.api_url)?,
            app_token: context.secret("app_token", self.app_token)?,
            bot_token: context.secret("bot_token", self.bot_token)?,
            admission: context.into(),
        })
    }

    fn build(&self, reveal: Reveal) -> Arc<dyn Source> {
        Chat::source(Slack(Client::new(self, reveal)), &self.admission)
    }

    fn secrets(&self) -> Vec<&Secret> {
        vec![&self.app_token, &self.bot_token]
    }

    fn check_conversation(&self, place: &str) -> Result<(), String> {
        let is_id = place.starts_with(['C', 'D', 'G'])
            && place.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
        is_id
            .then_some(())
            .ok_or("must be a channel's id, such as \"C0123ABCD\", and not its name".into())
    }
}

const MANNER: Manner = Manner {
    variable: "SLACK_CHANNEL",
    capacity: 12_000,
    weight: char::len_utf16,
    key_life: Duration::ZERO,
    invitation: setup::INVITATION,
};

struct Slack(Client);

#[async_trait]
impl Platform for Slack {
    fn manner(&self) -> &'static Manner {
        &MANNER
    }

    /// A channel, a private channel or a user group.
    fn is_group(&self, entry: &str) -> bool {
        entry.starts_with(['C', 'G', 'S'])
    }

    async fn identity(&self) -> Result<Vec<String>> {
        let me = self.0.post("auth.test", &json!({})).await?;
        match (field(&me["user_id"]), field(&me["bot_id"])) {
            (Some(user), Some(bot)) => Ok(vec![user.into(), bot.into()]),
            _ => Err(Fault::Refused(
                "bot_token is not a bot's: use the one that starts xoxb-".into(),
            )),
        }
    }

    async fn permissions(&self) -> Result<Finding> {
        self.0.socket_address().await?;
        Ok(setup::judge(&self.0.scopes().await?))
    }

    async fn connect(&self) -> Result<Link> {
        let address = self.0.socket_address().await?;
        let mut link = Link::open(&self.0.api, &address, SocketMode).await?;
        let greeting = link.greeting().await.and_then(|it| serde_json::from_str::<Value>(&it).ok());
        if greeting.is_none_or(|greeting| greeting["type"] != "hello") {
            return Err(Fault::Passing(
                "Slack did not greet the socket: is Socket Mode on?".into(),
            ));
        }
        Ok(link)
    }

    async fn rooms(&self) -> Result<Vec<Room>> {
        let query =
            [("types", "public_channel,private_channel,mpim,im"), ("exclude_archived", "true")];
        let channels = self.list("users.conversations", &query, "channels").await?;
        Ok(channels.iter().map(|channel| message::room(text(&channel["id"]))).collect())
    }

    async fn history(&self, room: &Room, since: Timestamp) -> Result<Vec<Post>> {
        self.messages("conversations.history", room, "", since).await
    }

    async fn topic(&self, room: &Room, root: &str, since: Timestamp) -> Result<Vec<Post>> {
        self.messages("conversations.replies", room, root, since).await
    }

    async fn members(&self, group: &str) -> Result<Vec<Person>> {
        let ids = if group.starts_with('S') {
            self.list("usergroups.users.list", &[("usergroup", group)], "users").await?
        } else {
            self.list("conversations.members", &[("channel", group)], "members").await?
        };
        Ok(ids.iter().map(|id| Person::new(text(id), "")).collect())
    }

    async fn directory(&self) -> Result<Vec<Person>> {
        pages(|cursor| self.page("users.list", &[], cursor, "members", |it| Some(person(it)))).await
    }

    async fn look_up(&self, _: &Room, id: &str) -> Result<Vec<Person>> {
        Ok(vec![person(&self.0.get("users.info", &[("user", id)]).await?["user"])])
    }

    async fn post(&self, part: &Part<'_>) -> Result<String> {
        let mut body = json!({
            "channel": part.reply.place,
            "unfurl_links": false,
            "unfurl_media": false,
            "metadata": {"event_type": "superagent_reply", "event_payload": {"key": part.key}},
        });
        if !part.reply.is_notice() {
            body["thread_ts"] = part.reply.thread.as_str().into();
        }
        let send = |key: &str, words: &str| {
            let mut body = body.clone();
            body[key] = words.into();
            async move { self.0.post("chat.postMessage", &body).await }
        };
        // Slack makes blocks of Markdown, and these have limits that its length does not show.
        let sent = match send("markdown_text", &part.markdown).await {
            Err(Fault::Unfit(_)) => send("text", &mrkdwn::escape(&part.markdown)).await,
            sent => sent,
        };
        Ok(text(&sent?["ts"]).into())
    }

    async fn react(&self, room: &str, message: &str) -> Result<()> {
        let body = json!({"channel": room, "timestamp": message, "name": "eyes"});
        self.0.post("reactions.add", &body).await.map(drop)
    }

    async fn download(&self, key: &str) -> Result<Vec<u8>> {
        self.0.download(key).await
    }
}

impl Slack {
    async fn messages(
        &self,
        method: &'static str,
        room: &Room,
        root: &str,
        since: Timestamp,
    ) -> Result<Vec<Post>> {
        // Slack refuses 0.000000, so a listing from the very start has no bound.
        let oldest = if since > Timestamp::UNIX_EPOCH {
            format!("{}.{:06}", since.as_second(), since.subsec_microsecond())
        } else {
            String::new()
        };
        let query = [
            ("channel", room.id.as_str()),
            ("ts", root),
            ("oldest", &oldest),
            ("inclusive", "true"),
            ("include_all_metadata", "true"),
        ];
        let post = |item: &Value| message::post(&room.id, item);
        pages(|cursor| self.page(method, &query, cursor, "messages", post)).await
    }

    async fn list(
        &self,
        method: &'static str,
        query: &[(&str, &str)],
        key: &str,
    ) -> Result<Vec<Value>> {
        pages(|cursor| self.page(method, query, cursor, key, |it| Some(it.clone()))).await
    }

    /// What `read` makes of the items under `key`, and the next page's cursor.
    async fn page<T>(
        &self,
        method: &'static str,
        query: &[(&str, &str)],
        cursor: String,
        key: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<(Vec<T>, String)> {
        let query = [query, &[("limit", "200"), ("cursor", &cursor)]].concat();
        let page = self.0.get(method, &query).await?;
        let next = text(&page["response_metadata"]["next_cursor"]);
        Ok((items(&page[key]).iter().filter_map(read).collect(), next.into()))
    }
}

fn person(user: &Value) -> Person {
    let names = [&user["profile"]["display_name"], &user["profile"]["real_name"], &user["name"]];
    Person::new(text(&user["id"]), names.into_iter().find_map(field).unwrap_or_default())
}
