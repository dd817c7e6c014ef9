//! Stored messages, their Threads and their fates.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Filter, Message, Strength, ThreadId, TicketId, TriggerId, Visibility};

/// Who can read a Thread: the conversation, chat or project that it is in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Audience {
    pub source: String,
    pub place: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Thread {
    pub id: ThreadId,
    pub audience: Audience,
    /// As of the place's latest message.
    pub visibility: Visibility,
    /// The Source's id of the first message.
    pub root: String,
}

impl Thread {
    /// The operator's command line is as guarded as a chat, and has nobody else's words.
    pub fn is_in_chat(&self) -> bool {
        self.visibility == Visibility::Chat && self.audience.source != crate::CLI
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trigger {
    pub id: TriggerId,
    pub thread: Thread,
    pub message: Message,
    pub received: Timestamp,
}

impl Trigger {
    pub fn source(&self) -> &str {
        &self.thread.audience.source
    }

    pub fn address(&self) -> Address {
        Address { thread: self.thread.id, trigger: self.id }
    }
}

/// Where a reply goes: the message that it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    pub thread: ThreadId,
    pub trigger: TriggerId,
}

/// What became of a Trigger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Filtered(Filter),
    /// A candidate for the next Eval of its Thread.
    Waiting(Strength),
    /// No candidate, but an earlier message of its Thread is, and may yet give it a Ticket to go to.
    Parked,
    Evaluated,
    Delivered,
}

/// Why a follow-up came back from a Ticket to Eval. That happens once to a Trigger.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Returned {
    pub by: TicketId,
    /// The Worker's reason; `None` when the Ticket ended without reading it.
    pub reason: Option<String>,
}
