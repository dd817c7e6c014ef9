//! Saying each reply exactly once, whatever became of earlier attempts.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use domain::Reply;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::positions::{LEEWAY, before};
use super::post::render;
use super::{Fault, Part, Platform, Post, Result, Room, lock, markdown};

const REMEMBERED: usize = 1000;

pub struct Outbox(Mutex<Memory>);

type Shared = Arc<tokio::sync::Mutex<Progress>>;

struct Memory {
    /// A reply decided before this may have been tried by another process, or been forgotten.
    since: Timestamp,
    /// By when it was decided, and the key of its first part.
    replies: BTreeMap<(Timestamp, String), Shared>,
}

impl Memory {
    fn progress(&mut self, at: Timestamp, key: &str) -> Shared {
        let fresh = || Progress { tried: at < self.since, landed: Vec::new() };
        let entry = self.replies.entry((at, key.to_owned()));
        let progress = entry.or_insert_with(|| Arc::new(fresh().into())).clone();
        let excess = self.replies.len().saturating_sub(REMEMBERED);
        let idle = self.replies.extract_if(.., |_, progress| Arc::strong_count(progress) == 1);
        if let Some(((newest, _), _)) = idle.take(excess).last() {
            self.since = self.since.max(newest + Duration::from_nanos(1));
        }
        progress
    }
}

struct Progress {
    /// Or may have been.
    tried: bool,
    /// The ids of the parts that are known to have landed.
    landed: Vec<String>,
}

impl Outbox {
    pub fn new() -> Self {
        Self(Mutex::new(Memory { since: Timestamp::now(), replies: BTreeMap::new() }))
    }

    /// Returns the id of the reply's first message.
    pub async fn send(&self, platform: &dyn Platform, reply: &Reply) -> Result<String> {
        let manner = platform.manner();
        let texts = markdown::split(&reply.text, manner.capacity, manner.weight);
        let part = |(number, text): (_, &String)| Part {
            reply,
            key: key(reply, number),
            markdown: markdown::defuse(text),
        };
        let parts = Vec::from_iter(texts.iter().enumerate().map(part));
        let first = parts.first().ok_or_else(|| Fault::Final("the reply is empty".into()))?;
        let progress = lock(&self.0).progress(reply.at, &first.key);
        let mut progress = progress.lock().await;

        let age = Timestamp::now().duration_since(reply.at).unsigned_abs();
        if progress.tried && age >= manner.key_life && progress.landed.len() < parts.len() {
            let found = landed(platform, reply, &parts).await?;
            if found.len() > progress.landed.len() {
                progress.landed = found;
            }
        }
        progress.tried = true;
        for part in &parts[progress.landed.len()..] {
            let id = platform.post(part).await?;
            progress.landed.push(id);
        }
        Ok(progress.landed[0].clone())
    }
}

/// The time sets it apart from the same id of another installation.
fn key(reply: &Reply, part: usize) -> String {
    let Reply { place, id, at, .. } = reply;
    let hash = Sha256::digest(format!("{place} {id} {} {part}", at.as_millisecond()));
    hex::encode(&hash[..16])
}

/// The ids of the leading `parts` that the chat already shows.
async fn landed(platform: &dyn Platform, reply: &Reply, parts: &[Part<'_>]) -> Result<Vec<String>> {
    let agent = platform.identity().await?;
    let room = Room { id: reply.place.clone(), direct: false };
    let since = before(reply.at, LEEWAY);
    let mut own = if reply.is_notice() {
        platform.history(&room, since).await?
    } else {
        platform.topic(&room, &reply.thread, since).await?
    };
    own.retain(|post| post.at >= since && agent.contains(&post.author.id));
    own.sort_by_key(|post| post.at);
    let mut own = own.into_iter();
    Ok(parts.iter().map_while(|part| Some(own.find(|post| is(post, part))?.id)).collect())
}

/// Without a key the text decides. Platforms rewrite Markdown, so only its letters and digits count,
/// outside the lines that name a code block's language.
fn is(post: &Post, part: &Part) -> bool {
    fn letters(markdown: &str) -> impl Iterator<Item = char> {
        let lines = markdown.lines().filter(|line| !line.trim_start().starts_with("```"));
        lines.flat_map(str::chars).filter(|c| c.is_alphanumeric())
    }
    match &post.key {
        Some(key) => *key == part.key,
        None => letters(&render(&post.body, &|_| String::new())).eq(letters(&part.markdown)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forgotten_reply_counts_as_tried_and_one_under_way_is_kept() {
        let at = |second: usize| Timestamp::from_second(second as i64).unwrap();
        let mut memory = Memory { since: at(0), replies: BTreeMap::new() };
        let under_way = memory.progress(at(0), "key");
        for second in 1..2 * REMEMBERED {
            assert!(!memory.progress(at(second), "key").blocking_lock().tried);
        }
        assert_eq!(memory.replies.len(), REMEMBERED);
        assert!(Arc::ptr_eq(&under_way, &memory.progress(at(0), "key")));
        assert!(memory.progress(at(REMEMBERED), "key").blocking_lock().tried);
    }
}
