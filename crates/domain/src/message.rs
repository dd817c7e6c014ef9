//! What crosses the border with a Source: messages in, replies out.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// The built-in Source behind `ask` and `ticket reply`. Whoever can use the home is listed there.
pub const CLI: &str = "cli";

/// An event as its Source translated it. Once stored it is a Trigger.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message {
    /// Its audience: an inbox conversation, a chat's id, or a project's path in lower case. For
    /// a confidential part of a project, a space and that part's name follow the path.
    pub place: String,
    pub visibility: Visibility,
    /// The admission row that it falls under.
    pub scope: String,
    /// The Source's own id, unique within the place.
    pub id: String,
    /// The id of the Thread's root message. On a forge that is how people refer to it: `#7`.
    pub thread: Option<String>,
    /// The id of the message answered. Alone, it joins that message's Thread.
    pub reply_to: Option<String>,
    /// The sender's stable id.
    pub from: String,
    /// What people call the sender, where that is not `from`.
    pub name: Option<String>,
    /// Whose name stands over a text that is nobody's word, since somebody else may have edited
    /// it. It is not stored.
    pub byline: Option<String>,
    pub bot: bool,
    /// It bears the agent's account and marker.
    pub own: bool,
    pub addressee: Addressee,
    /// Only what a reader saw.
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub event: Option<Event>,
    pub at: Option<Timestamp>,
    pub url: Option<String>,
    /// The repository that `ask` was given.
    pub repo: Option<String>,
}

impl Message {
    /// The sender as people know them.
    pub fn sender(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.from)
    }

    /// Its place, or the project that this is a confidential part of.
    pub fn whole_place(&self) -> &str {
        let parts = self.place.split_once(' ');
        parts.filter(|_| self.visibility == Visibility::Confidential).map_or(&self.place, |it| it.0)
    }
}

/// Who can read a place.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Visibility {
    /// The members of a chat or conversation.
    #[default]
    Chat,
    /// Some of a project's readers, as in a confidential issue. They may include outsiders.
    Confidential,
    /// The members of a forge's project.
    Private,
    /// The members of a project whose branches and commits anybody can read.
    PublicCode,
    Public,
}

impl Visibility {
    /// Whether what is said there must be kept out of a project.
    pub fn is_guarded(self) -> bool {
        matches!(self, Self::Chat | Self::Confidential)
    }

    /// Whether people with no part in the team may read there.
    pub fn admits_outsiders(self) -> bool {
        matches!(self, Self::Public | Self::Confidential)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Addressee {
    Agent,
    /// It names other people and not the agent.
    Others,
    #[default]
    Nobody,
}

/// An image or file, which is fetched only when a model asks for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    /// What its Source needs to fetch it. No model sees this.
    pub key: String,
}

/// What a message is, beyond something that somebody has just said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// From the past, stored as the context of a later message. It starts and wakes nothing.
    History,
    /// History too: a Thread's opening or one of its last comments, as it stood when the message
    /// with the id `of` was written. Its id is the original's, an `@` and a suffix.
    Snapshot {
        of: String,
        /// A pull request's last commit when that message was heard.
        head: Option<String>,
    },
    /// A review that approves and says nothing more.
    Approval,
    /// All the checks that fail on this commit.
    Ci {
        commit: String,
    },
    /// The pull request no longer merges into its base.
    Conflict,
    /// A pull request was opened from this branch. The message is its description.
    Opened {
        branch: String,
    },
    Merged,
    Closed,
    Reopened,
    /// A schedule's time has come. The text is the operator's.
    Scheduled,
}

impl Event {
    pub fn is_history(&self) -> bool {
        matches!(self, Self::History | Self::Snapshot { .. })
    }

    /// Whether it can be neither a request nor a follow-up.
    pub fn says_nothing(&self) -> bool {
        matches!(self, Self::Approval | Self::Merged | Self::Closed | Self::Reopened)
    }
}

/// What storing a [`Message`] came to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Receipt {
    New,
    /// Already stored with the same sender and text.
    Replay,
    /// Its id is already stored with another sender or text. The first one stands.
    Conflict,
}

/// Something that the agent says, as its Source sends it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// The idempotency key: sending twice under one id must show up once.
    pub id: String,
    pub place: String,
    /// The id of the Thread's root message. In a notice, this and the next two are empty.
    pub thread: String,
    /// The id of the message answered.
    pub reply_to: String,
    /// Who wrote the message answered, as people know them.
    pub to: String,
    pub kind: ReplyKind,
    /// Markdown, which may be a model's.
    pub text: String,
    /// When it was decided.
    pub at: Timestamp,
    /// Such as `T-12`.
    pub ticket: Option<String>,
    pub branch: Option<String>,
}

impl Reply {
    /// One that answers no message, and so starts a topic of its own.
    pub fn notice(place: &str, kind: ReplyKind, text: String, at: Timestamp) -> Self {
        let (thread, reply_to, to, ticket, branch) = Default::default();
        // It sorts by time among the ids of other replies.
        let id =
            format!("r-{}-{:06}-{kind}", at.as_millisecond(), at.subsec_nanosecond() % 1_000_000);
        Self { id, place: place.into(), thread, reply_to, to, kind, text, at, ticket, branch }
    }

    pub fn is_notice(&self) -> bool {
        self.thread.is_empty()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReplyKind {
    Acknowledgement,
    Answer,
    Question,
    Result,
    Problem,
    /// A notice that problems are over.
    Recovery,
    Digest,
}
