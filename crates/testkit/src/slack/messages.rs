//! Posting, reacting and reading history.

use serde_json::{Value, json};

use super::api::{Outcome, channel, cursor, is_set, paged, required};
use super::render;
use crate::chat::http::{Page, given};
use crate::chat::server::State;
use crate::chat::world::{Message, Origin};
use crate::chat::{Post, Reaction};

const MAX_MARKDOWN_CHARS: usize = 12_000;
/// Each heading becomes one.
const MAX_BLOCKS: usize = 50;
/// Longer text is cut without a word.
const MAX_TEXT_CHARS: usize = 40_000;
/// A part of the real list.
const EMOJI: [&str; 8] = [
    "eyes",
    "+1",
    "thumbsup",
    "white_check_mark",
    "heavy_check_mark",
    "ok_hand",
    "thinking_face",
    "x",
];

/// Nothing makes this idempotent: the same call twice posts twice.
pub fn post(state: &mut State, mut arguments: Value) -> Outcome {
    let chat = joined(state, &arguments)?.to_owned();
    let markdown = given(&arguments["markdown_text"]);
    let text = match (markdown, given(&arguments["text"])) {
        (Some(_), text) if text.is_some() || !arguments["blocks"].is_null() => {
            return Err("markdown_text_conflict");
        }
        (Some(text), _) if text.chars().count() > MAX_MARKDOWN_CHARS => return Err("msg_too_long"),
        (Some(text), _) if text.matches("\n# ").count() > MAX_BLOCKS => {
            return Err("invalid_blocks");
        }
        (Some(text), _) | (None, Some(text)) => {
            text.chars().take(MAX_TEXT_CHARS).collect::<String>()
        }
        (None, None) => return Err("no_text"),
    };
    // A thread_ts that is unknown, or a reply's, is no error: the post just misses its thread.
    let root = given(&arguments["thread_ts"]).and_then(|ts| standing(state, &chat, ts));
    let post = Post {
        topic: root.filter(|root| root.post.topic.is_none()).map(|root| root.id.clone()),
        broadcast: is_set(&arguments["reply_broadcast"]),
        rich: markdown.is_some(),
        ..Post::text(render::unescape(&text))
    };
    if let Some(metadata) = arguments.get_mut("metadata") {
        if let Some(encoded) = metadata.as_str() {
            *metadata = serde_json::from_str(encoded).map_err(|_| "invalid_metadata_format")?;
        }
        if given(&metadata["event_type"]).is_none() || !metadata["event_payload"].is_object() {
            return Err("invalid_metadata_schema");
        }
    }
    let agent = state.world.agent.id.clone();
    let ts = state.post(&chat, &agent, post, Origin::Api(arguments));
    Ok(json!({"channel": chat, "ts": ts, "message": render::item(state, state.world.message(&ts))}))
}

/// Errs towards yes: a tag counts even inside code, and in Markdown so does a bare `@here`.
pub fn pings_everyone(arguments: &Value) -> bool {
    let markdown = given(&arguments["markdown_text"]);
    let text = markdown.or(given(&arguments["text"])).unwrap_or_default();
    let links_names =
        markdown.is_some() || is_set(&arguments["link_names"]) || arguments["parse"] == "full";
    let words = || text.split(|it: char| !it.is_alphanumeric() && it != '@');
    ["channel", "here", "everyone"].into_iter().any(|name| {
        text.contains(&format!("<!{name}"))
            || links_names && words().any(|word| word.strip_prefix('@') == Some(name))
    })
}

pub fn react(state: &mut State, arguments: &Value) -> Outcome {
    let chat = joined(state, arguments)?;
    let ts = given(&arguments["timestamp"]).ok_or("no_item_specified")?;
    standing(state, chat, ts).ok_or("message_not_found")?;
    let emoji = given(&arguments["name"]).filter(|name| EMOJI.contains(name));
    let reaction = Reaction { message: ts.into(), emoji: emoji.ok_or("invalid_name")?.into() };
    if state.world.reactions.contains(&reaction) {
        return Err("already_reacted");
    }
    state.world.reactions.push(reaction);
    Ok(json!({}))
}

/// Each page is newest first. Given only `oldest`, the pages themselves go forward from it.
pub fn history(state: &State, arguments: &Value) -> Outcome {
    let chat = joined(state, arguments)?;
    let mut messages = within(state, arguments, |message| {
        message.chat == chat && (message.post.topic.is_none() || message.post.broadcast)
    })?;
    let forward = !arguments["oldest"].is_null() && arguments["latest"].is_null();
    if !forward {
        messages.reverse();
    }
    let mut page = paged(state, arguments, messages, |message| &message.id)?;
    if forward {
        page.items.reverse();
    }
    Ok(listing(state, arguments, &page))
}

/// Oldest first, and every page starts with the root, whatever the bounds.
pub fn replies(state: &State, arguments: &Value) -> Outcome {
    let chat = joined(state, arguments)?;
    let root = standing(state, chat, required(arguments, "ts")?).ok_or("thread_not_found")?;
    let replies = within(state, arguments, |it| it.post.topic.as_ref() == Some(&root.id))?;
    let mut page = paged(state, arguments, replies, |message| &message.id)?;
    page.items.insert(0, root);
    Ok(listing(state, arguments, &page))
}

fn listing(state: &State, arguments: &Value, page: &Page<&Message>) -> Value {
    let hidden: &[_] = if is_set(&arguments["include_all_metadata"]) { &[] } else { &["metadata"] };
    let items = page.items.iter().map(|it| render::without(render::item(state, it), hidden));
    json!({
        "messages": items.collect::<Vec<_>>(),
        "has_more": page.next.is_some(),
        "response_metadata": cursor(page),
    })
}

/// The messages that fit and lie between `oldest` and `latest`, oldest first.
fn within<'a>(
    state: &'a State,
    arguments: &Value,
    fits: impl Fn(&Message) -> bool,
) -> Outcome<Vec<&'a Message>> {
    let bound = |name, default, error| match &arguments[name] {
        Value::Null => Ok(default),
        bound if bound == "0" => Ok(default),
        // Zero in any other spelling is refused.
        bound => bound.as_str().and_then(micros).filter(|&time| time > 0).ok_or(error),
    };
    let oldest = bound("oldest", 0, "invalid_ts_oldest")?;
    let latest = bound("latest", u64::MAX, "invalid_ts_latest")?;
    let inclusive = is_set(&arguments["inclusive"]);
    let inside =
        |time| oldest < time && time < latest || inclusive && [oldest, latest].contains(&time);
    let mut messages =
        state.world.history(|it| !it.deleted && fits(it) && micros(&it.id).is_some_and(inside));
    messages.sort_by_key(|message| micros(&message.id));
    Ok(messages)
}

fn micros(ts: &str) -> Option<u64> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    (fraction.len() <= 6).then(|| format!("{seconds}{fraction:0<6}").parse().ok())?
}

fn joined<'a>(state: &'a State, arguments: &Value) -> Outcome<&'a str> {
    let chat = &channel(state, arguments)?.id;
    state.world.has_agent(chat).then_some(chat.as_str()).ok_or("not_in_channel")
}

fn standing<'a>(state: &'a State, chat: &str, ts: &str) -> Option<&'a Message> {
    state.world.find(ts).filter(|message| message.chat == chat && !message.deleted)
}
