//! A Ticket's state. Its transitions are in [`transitions`] and [`publishing`].

mod publishing;
mod transitions;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use self::publishing::Shelved;
pub use self::publishing::{Pitch, PullRequest};
pub use self::transitions::Effect;
use crate::{Address, Delivery, Language, Mandate, Report, Round, Spending, Strength, TicketId};

/// How often one bot may wake a Ticket between two messages from people.
const BOT_ROUNDS: u8 = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub id: TicketId,
    /// Such as `12-fix-save-label`: safe as a folder and in a branch name.
    pub name: String,
    pub title: String,
    /// The requester's.
    pub language: Language,
    /// The one being worked on. It exists at the origin only once it is published.
    pub branch: String,
    /// Which of its workspaces it is in.
    generation: u32,
    /// The latest that it has left for an earlier one. None is used again as a fresh one.
    #[serde(default)]
    abandoned: u32,
    /// What it goes back to if its closed pull request is reopened.
    shelved: Option<Shelved>,
    /// Its branch starts from the pull request that it was requested on.
    pub builds_on_request: bool,
    mandate: Mandate,
    standing: Standing,
    /// What an `unchanged` report returns to.
    before: Option<Standing>,
    assignment: Assignment,
    /// The messages whose senders wait for a result.
    askers: Vec<Address>,
    /// A follow-up that came too late to start an Assignment, and that no step has read yet.
    unheard: Option<Address>,
    bot_rounds: BTreeMap<String, u8>,
    /// The last bot's message that woke it.
    signal: Option<Address>,
    pub report: Option<Report>,
    /// Every commit that it has set out to publish, oldest first.
    commits: Vec<String>,
    /// What was last published.
    pub delivery: Option<Delivery>,
    pub pull: Option<PullRequest>,
    pub pitch: Option<Pitch>,
    pub spent: Spending,
    pub steps: u64,
    pub round: Round,
    pub created: Timestamp,
    /// Time in Assignments that have ended.
    pub worked: Duration,
}

/// Where the work stands, whether or not a Worker runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Working,
    Waiting,
    Publishing,
    Question,
    Review,
    Blocked,
    Failed,
    Ended(Outcome),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    /// Counts from 1. A Worker shows it with every change, so a superseded one changes nothing.
    pub number: u32,
    pub phase: Phase,
    /// A person's follow-up or retry started it, so it may use the extra slot.
    pub for_person: bool,
    pub queued: Timestamp,
    /// Launches in a row that did not reach the Worker.
    pub failures: u32,
    stepped: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Pending { due: Timestamp },
    Running { since: Timestamp },
    Ended,
}

/// Whom a Ticket waits for.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Undelivered,
    Question,
    Review,
    Blocked,
    Failed,
    Queued,
    Waiting,
    Working,
    Ended,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Completed,
    Merged,
    Closed,
    Dropped,
    Stopped,
}

/// Who goes first when slots are short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Person,
    Explicit,
    Inferred,
}

impl Rank {
    /// The last rank that may launch now. One slot past `max` is kept for a person's follow-up.
    pub fn admitted(running: usize, max: usize, affordable: Strength) -> Option<Self> {
        match affordable {
            _ if running > max => None,
            _ if running == max => Some(Self::Person),
            Strength::Explicit => Some(Self::Explicit),
            Strength::Inferred => Some(Self::Inferred),
        }
    }
}

/// The wait after so many failures in a row: 2 s, doubling up to a minute.
pub fn back_off(failures: u32) -> Duration {
    Duration::from_secs(2u64.saturating_pow(failures.max(1)).min(60))
}

impl Ticket {
    pub fn mandate(&self) -> &Mandate {
        &self.mandate
    }

    pub fn assignment(&self) -> Assignment {
        self.assignment
    }

    /// Where to speak to those who wait: the first such message of each Thread.
    pub fn askers(&self) -> Vec<Address> {
        let mut threads = BTreeSet::new();
        self.askers.iter().copied().filter(|asker| threads.insert(asker.thread)).collect()
    }

    pub fn stage(&self) -> Stage {
        match (self.standing, self.assignment.phase) {
            (Standing::Ended(_), _) => Stage::Ended,
            _ if self.assignment.failures > 0 => Stage::Undelivered,
            (Standing::Question, _) => Stage::Question,
            (Standing::Review, _) => Stage::Review,
            (Standing::Blocked, _) => Stage::Blocked,
            (Standing::Failed, _) => Stage::Failed,
            (_, Phase::Pending { .. }) => Stage::Queued,
            (Standing::Waiting, _) => Stage::Waiting,
            (Standing::Working | Standing::Publishing, _) => Stage::Working,
        }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match self.standing {
            Standing::Ended(outcome) => Some(outcome),
            _ => None,
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.outcome() == Some(Outcome::Stopped)
    }

    /// Whether Assignment `number` is the one that runs.
    pub fn runs(&self, number: u32) -> bool {
        self.assignment.number == number && matches!(self.assignment.phase, Phase::Running { .. })
    }

    /// Inferred work counts as explicit once a person approves it or waits for it.
    pub fn strength(&self) -> Strength {
        let wanted = self.mandate.approver.is_some() || !self.askers.is_empty();
        if wanted { Strength::Explicit } else { self.mandate.strength }
    }

    /// Never above its strength, or it would launch on a day that pays for none of its steps.
    pub fn rank(&self) -> Rank {
        match self.strength() {
            Strength::Explicit if self.assignment.for_person => Rank::Person,
            Strength::Explicit => Rank::Explicit,
            Strength::Inferred => Rank::Inferred,
        }
    }

    /// Whether a message from this listed bot may wake the Worker.
    pub fn heeds(&self, bot: &str) -> bool {
        !matches!(self.standing, Standing::Blocked | Standing::Failed | Standing::Ended(_))
            && self.bot_rounds.get(&bot.to_ascii_lowercase()).is_none_or(|&n| n < BOT_ROUNDS)
    }

    /// Whether it has work in hand, with or without a Worker.
    pub fn is_busy(&self) -> bool {
        self.assignment.phase != Phase::Ended || self.standing == Standing::Publishing
    }

    /// Whether no bot has used up its rounds.
    pub fn has_rounds_left(&self) -> bool {
        self.bot_rounds.values().all(|&rounds| rounds < BOT_ROUNDS)
    }

    /// Time in Assignments, the running one included.
    pub fn worked_by(&self, now: Timestamp) -> Duration {
        let Phase::Running { since } = self.assignment.phase else { return self.worked };
        self.worked + Duration::try_from(now.duration_since(since)).unwrap_or_default()
    }
}
