//! What people are shown of the store. These only read, so they work with no daemon, apart
//! from the few that [`Handle`](crate::Handle) joins with what the daemon knows.

mod evals;
mod execution;
mod held;
mod log;
mod memory;
mod news;
mod overview;
mod paging;
mod progress;
mod revisions;
mod rules;
mod sources;
mod timeline;
mod triggers;
mod why;

use std::collections::BTreeMap;

use domain::{
    Action, Day, DecisionId, Delivery, Mandate, Report, Review, Stage, Strength, TicketId, Usage,
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use store::{Result, StoredDecision, Tx};

pub use store::{FateKind, ReplyState, SEARCHED_CHARS, TicketRow, Verdict};

pub use self::evals::*;
pub use self::execution::*;
pub use self::held::*;
pub use self::log::{LogKind, LogLine, LogPage, LogQuery, describe_call, log, log_page};
pub use self::memory::{FactQuery, fact, facts};
pub use self::news::{News, news};
pub use self::overview::*;
pub(crate) use self::paging::Time;
pub use self::paging::{MOST_ITEMS, Page};
pub use self::progress::{Progress, Work, progress};
pub use self::revisions::*;
pub use self::rules::*;
pub use self::sources::*;
pub use self::timeline::*;
pub use self::triggers::*;
pub use self::why::{Said, Why, why};

pub fn tickets(tx: &Tx, all: bool) -> Result<Vec<TicketRow>> {
    if all { tx.ticket_rows() } else { Ok(tx.open_tickets()?.iter().map(Into::into).collect()) }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TicketPage {
    #[serde(flatten)]
    pub row: TicketRow,
    #[schemars(with = "Time")]
    pub created: Timestamp,
    pub request: String,
    pub mandate: Mandate,
    pub report: Option<Report>,
    pub delivery: Option<Delivery>,
    pub usage: Usage,
    pub cost: Option<f64>,
    pub steps: u64,
    pub assignments: u32,
    pub seconds: f64,
}

impl TicketPage {
    /// Whether more will happen without a person.
    fn is_busy(&self) -> bool {
        matches!(
            self.row.stage,
            Stage::Undelivered | Stage::Queued | Stage::Waiting | Stage::Working
        )
    }
}

pub fn ticket(tx: &Tx, id: TicketId) -> Result<Option<TicketPage>> {
    let Some(ticket) = tx.find_ticket(id)? else { return Ok(None) };
    Ok(Some(TicketPage {
        row: (&ticket).into(),
        created: ticket.created,
        request: tx.trigger(ticket.mandate().request.trigger)?.message.text,
        mandate: ticket.mandate().clone(),
        usage: ticket.spent.usage,
        cost: ticket.spent.cost,
        steps: ticket.steps,
        assignments: ticket.assignment().number,
        seconds: ticket.worked_by(tx.now()).as_secs_f64(),
        report: ticket.report,
        delivery: ticket.delivery,
    }))
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DecisionRow {
    pub id: DecisionId,
    pub action: Action,
    pub strength: Strength,
    pub would_accept: bool,
    /// What a person made of a `would_accept`.
    pub review: Option<Review>,
    pub reviewer: Option<String>,
    pub rules: Vec<String>,
    pub reason: String,
    pub ticket: Option<TicketId>,
    pub title: Option<String>,
    /// The Source's id of the message, as `why` takes it.
    pub message: String,
    pub policy: String,
    #[schemars(with = "Time")]
    pub at: Timestamp,
}

fn decision_row(tx: &Tx, stored: StoredDecision) -> Result<DecisionRow> {
    let StoredDecision { id, at, decision } = stored;
    let would_accept = decision.would_accept();
    let (review, reviewer) = tx.review(id)?.unzip();
    let (title, rules) = decision.proposal.map(|it| (it.title, it.rules)).unzip();
    Ok(DecisionRow {
        id,
        action: decision.action,
        strength: decision.strength,
        would_accept,
        review,
        reviewer,
        rules: rules.unwrap_or_default(),
        reason: decision.reason,
        ticket: decision.ticket,
        title,
        message: tx.trigger(decision.trigger)?.message.id,
        policy: decision.policy,
        at,
    })
}

/// The last `limit`, oldest first.
pub fn decisions(tx: &Tx, limit: u32) -> Result<Vec<DecisionRow>> {
    tx.decisions(limit)?.into_iter().map(|stored| decision_row(tx, stored)).collect()
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Workload {
    pub paused: bool,
    /// Open Tickets by stage.
    pub tickets: BTreeMap<Stage, u64>,
    /// `would_accept`s that nobody has acted on.
    pub would_accept: u64,
    /// Candidates that wait for Eval.
    pub candidates: u32,
    /// Replies and pushes not yet confirmed.
    pub effects: u32,
    pub today: Day,
}

pub fn workload(tx: &Tx) -> Result<Workload> {
    let mut tickets = ticket_counts(tx)?.stages;
    tickets.retain(|&stage, &mut count| stage != Stage::Ended && count > 0);
    Ok(Workload {
        paused: tx.paused()?,
        tickets,
        would_accept: by_verdict(tx.unsettled_counts()?).remove(&Verdict::WouldAccept).unwrap_or(0),
        candidates: tx.waiting_count()?,
        effects: tx.effect_count()?,
        today: tx.today()?,
    })
}
