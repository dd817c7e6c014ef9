//! Messages: in lists, in their Threads, and by their words.

use domain::{Fate, Filter, ReplyKind, Thread, ThreadId, TicketId, TriggerId, Visibility, text};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use store::{FateKind, ReplyState, Result, StoredReply, Tx, Wanted};

use super::paging::{given, page};
use super::{Page, TicketRow, Time, Why};

/// How much of a message a list shows, and how much a conversation does.
pub(super) const LISTED_CHARS: usize = 300;
pub(super) const QUOTED_CHARS: usize = 4_000;
const THREAD_TICKETS: u32 = 20;

/// Triggers that fit all that is given.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TriggerQuery {
    /// Words that must all be among a message's first 16,000 characters. No sign is an operator.
    pub q: Option<String>,
    pub source: Option<String>,
    /// A conversation, chat or project.
    pub place: Option<String>,
    /// An id or a name.
    pub sender: Option<String>,
    pub thread: Option<ThreadId>,
    pub fate: Option<FateKind>,
    /// Why it was filtered.
    pub filter: Option<Filter>,
    pub before: Option<TriggerId>,
    /// 50 unless given, and at most 200.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TriggerRow {
    pub id: TriggerId,
    pub thread: ThreadId,
    pub source: String,
    pub place: String,
    /// The Source's own id.
    pub message: String,
    /// As people know the sender.
    pub from: String,
    /// The sender's stable id, as `allow` takes it.
    pub from_id: String,
    pub bot: bool,
    #[schemars(with = "Time")]
    pub received: Timestamp,
    pub url: Option<String>,
    pub text: String,
    /// Whether `text` is only a part.
    pub clipped: bool,
    /// Their names.
    pub attachments: Vec<String>,
    pub fate: FateKind,
    /// Why it was filtered.
    pub filter: Option<Filter>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ReplyRow {
    /// The message that it answers.
    pub trigger: TriggerId,
    pub thread: ThreadId,
    pub ticket: Option<TicketId>,
    pub to: String,
    pub kind: ReplyKind,
    pub state: ReplyState,
    #[schemars(with = "Time")]
    pub at: Timestamp,
    pub text: String,
}

impl From<StoredReply> for ReplyRow {
    fn from(StoredReply { to, ticket, state, reply, .. }: StoredReply) -> Self {
        let domain::Reply { kind, at, text, .. } = reply;
        Self { trigger: to.trigger, thread: to.thread, ticket, to: reply.to, kind, state, at, text }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ThreadRow {
    pub id: ThreadId,
    pub source: String,
    pub place: String,
    pub visibility: Visibility,
    /// The Source's id of its first message.
    pub root: String,
}

impl From<Thread> for ThreadRow {
    fn from(Thread { id, audience, visibility, root }: Thread) -> Self {
        Self { id, source: audience.source, place: audience.place, visibility, root }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ThreadQuery {
    pub before: Option<TriggerId>,
    /// 50 unless given, and at most 200.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ThreadDetail {
    #[serde(flatten)]
    pub thread: ThreadRow,
    /// The newest that follow it or have spoken in it.
    pub tickets: Vec<TicketRow>,
    pub messages: Page<ThreadMessage>,
}

/// A message with the agent's replies to it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ThreadMessage {
    #[serde(flatten)]
    pub message: TriggerRow,
    pub replies: Vec<ReplyRow>,
}

/// A whole message, and what became of it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TriggerDetail {
    #[serde(flatten)]
    pub message: TriggerRow,
    pub why: Why,
}

pub fn triggers(tx: &Tx, query: &TriggerQuery) -> Result<Page<TriggerRow>> {
    let wanted = Wanted {
        words: given(&query.q),
        source: given(&query.source),
        place: given(&query.place),
        sender: given(&query.sender),
        thread: query.thread,
        fate: query.fate,
        filter: query.filter,
    };
    let before = query.before.unwrap_or(TriggerId(i64::MAX));
    let row = |id| show(tx, id, |whole| excerpt(whole, wanted.words.unwrap_or_default()));
    page(query.limit, |limit| tx.search(&wanted, before, limit), row)
}

pub fn trigger(tx: &Tx, id: TriggerId) -> Result<Option<TriggerDetail>> {
    let Some(trigger) = tx.find_trigger(id)? else { return Ok(None) };
    let (message, why) = (trigger_row(tx, id, usize::MAX)?, super::why::explain(tx, trigger)?);
    Ok(Some(TriggerDetail { message, why }))
}

pub fn thread(tx: &Tx, id: ThreadId, query: &ThreadQuery) -> Result<Option<ThreadDetail>> {
    let Some(thread) = tx.find_thread(id)? else { return Ok(None) };
    let wanted = Wanted { thread: Some(id), ..Wanted::default() };
    let before = query.before.unwrap_or(TriggerId(i64::MAX));
    let message = |id| {
        let replies = tx.replies_to(id)?.into_iter().map(Into::into).collect();
        Ok(ThreadMessage { message: trigger_row(tx, id, QUOTED_CHARS)?, replies })
    };
    let tickets = tx.tickets_on(id, THREAD_TICKETS)?.into_iter();
    Ok(Some(ThreadDetail {
        thread: thread.into(),
        tickets: tickets.map(|id| Ok((&tx.ticket(id)?).into())).collect::<Result<_>>()?,
        messages: page(query.limit, |limit| tx.search(&wanted, before, limit), message)?,
    }))
}

pub(super) fn trigger_row(tx: &Tx, id: TriggerId, chars: usize) -> Result<TriggerRow> {
    show(tx, id, |whole| text::clip(whole, chars))
}

fn show(tx: &Tx, id: TriggerId, shorten: impl FnOnce(&str) -> String) -> Result<TriggerRow> {
    let domain::Trigger { thread, message, received, .. } = tx.trigger(id)?;
    let (fate, filter) = match tx.fate(id)? {
        Fate::Filtered(filter) => (FateKind::Filtered, Some(filter)),
        Fate::Waiting(_) | Fate::Parked => (FateKind::Waiting, None),
        Fate::Evaluated => (FateKind::Evaluated, None),
        Fate::Delivered => (FateKind::Delivered, None),
    };
    let text = shorten(&message.text);
    Ok(TriggerRow {
        id,
        thread: thread.id,
        source: thread.audience.source,
        place: thread.audience.place,
        from: message.sender().to_owned(),
        message: message.id,
        from_id: message.from,
        bot: message.bot,
        received,
        url: message.url,
        clipped: text != message.text,
        text,
        attachments: message.attachments.into_iter().map(|it| it.name).collect(),
        fate,
        filter,
    })
}

/// The start of a message or, where the query's first word comes later, the part around that.
fn excerpt(whole: &str, query: &str) -> String {
    let mut words = query.split(|c: char| c.is_whitespace() || c == '"');
    let word = words.find(|it| !it.is_empty()).map(str::to_ascii_lowercase);
    let searched = text::head(whole, store::SEARCHED_CHARS);
    match word.and_then(|word| searched.to_ascii_lowercase().find(&word)) {
        Some(at) if at > text::head(whole, LISTED_CHARS * 2 / 3).len() => {
            let start = whole.floor_char_boundary(at - LISTED_CHARS / 3);
            format!("…{}", text::clip(&whole[start..], LISTED_CHARS))
        }
        _ => text::clip(whole, LISTED_CHARS),
    }
}

#[test]
fn an_excerpt_has_the_word_that_was_asked_for_in_quotes_too() {
    let whole = format!("{}How is T-12 going?", "Some words. ".repeat(50));
    for query in ["t-12 going", "\"T-12\""] {
        assert!(excerpt(&whole, query).ends_with("How is T-12 going?"), "{query}");
    }
}
