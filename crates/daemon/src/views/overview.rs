//! The whole installation at a glance: for a person, and for a monitor.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use domain::memory::Fact;
use domain::{Day, Outcome, Stage};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Serialize;
use store::{Result, Tx, Verdict};

use super::evals::by_verdict;
use super::execution::{MOST_HOSTS, each, still_refused, tickets_in};
use super::{
    DecisionItem, DecisionQuery, RefusedHost, SourceRow, TicketCounts, TicketItem, decision_list,
    sources, ticket_counts,
};
use crate::Problem;
use crate::config::Config;

/// How many of each kind are shown. The counts tell whether there are more.
const SHOWN: u32 = 10;
const DAYS: i32 = 30;
pub const FOR_A_PERSON: [Stage; 5] =
    [Stage::Question, Stage::Blocked, Stage::Failed, Stage::Undelivered, Stage::Review];
const IN_PROGRESS: [Stage; 3] = [Stage::Working, Stage::Waiting, Stage::Queued];

/// What only the running daemon knows.
pub(crate) struct Live {
    pub config: Arc<Config>,
    pub problems: Vec<Problem>,
    /// Problems that are over, oldest first.
    pub past: Vec<Problem>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Overview {
    /// What set-up is missing.
    pub setup: Option<String>,
    pub attention: Attention,
    pub models: Vec<ModelRow>,
    /// The newest ten each of the working, waiting and queued Tickets.
    pub in_progress: Vec<TicketItem>,
    /// The last 30 UTC days, oldest first.
    pub days: Vec<DayRow>,
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// What needs a person: of each stage and verdict, the newest ten.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Attention {
    pub problems: Vec<Problem>,
    /// Questions, then blocked, failed and undelivered Tickets, then those in review.
    pub tickets: Vec<TicketItem>,
    /// `unavailable`, then `would_accept`.
    pub decisions: Vec<DecisionItem>,
    /// Refused to open Tickets, and still not in the settings.
    pub hosts: Vec<RefusedHost>,
    /// Those that no Worker gets until a person approves them.
    pub facts: Vec<Fact>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ModelRow {
    /// `eval` or `worker`.
    pub role: &'static str,
    pub name: String,
    pub problem: Option<Problem>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DayRow {
    #[schemars(with = "String", extend("format" = "date"))]
    pub day: Date,
    /// Requests that became Tickets.
    pub requests: u64,
    pub outcomes: BTreeMap<Outcome, u64>,
    /// Tickets that were first completed or in review on this day.
    pub results: u64,
    /// Their mean time from the accept.
    pub seconds_to_result: Option<f64>,
    /// As budgets count them.
    pub tokens: u64,
}

/// Counts that cost the same however long the history is.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Metrics {
    pub paused: bool,
    /// How many parts have a problem.
    pub faults: usize,
    /// How many hosts open Tickets were refused, that the settings still do not list.
    pub refused_hosts: usize,
    pub sources: Vec<SourceRow>,
    pub tickets: TicketCounts,
    pub decisions: BTreeMap<Verdict, u64>,
    /// Decisions that nobody has acted on.
    pub unsettled: BTreeMap<Verdict, u64>,
    pub pending_facts: u32,
    /// Messages that wait for Eval.
    pub candidates: u32,
    /// Replies and pushes not yet confirmed.
    pub effects: u32,
    pub today: Day,
    /// The budget that `today` counts against.
    pub day_tokens: u64,
}

pub(crate) fn overview(tx: &Tx, live: &Live) -> Result<Overview> {
    let newest = |stages: &[Stage]| -> Result<Vec<_>> {
        let mut tickets = Vec::new();
        for stage in stages {
            tickets
                .extend(tickets_in(tx, [stage.to_string()].into_iter(), None, Some(SHOWN))?.items);
        }
        Ok(tickets)
    };
    let mut decisions = Vec::new();
    for verdict in [Verdict::Unavailable, Verdict::WouldAccept].map(Some) {
        let query =
            DecisionQuery { verdict, unsettled: true, limit: Some(SHOWN), ..<_>::default() };
        decisions.extend(decision_list(tx, &query)?.items);
    }
    let today = Offset::UTC.to_datetime(tx.now()).date();
    Ok(Overview {
        setup: live.config.models.as_ref().err().cloned(),
        attention: Attention {
            problems: live.problems.clone(),
            tickets: newest(&FOR_A_PERSON)?,
            decisions,
            hosts: refused_hosts(tx, live)?.into_iter().take(SHOWN as usize).collect(),
            facts: tx.pending_facts(SHOWN)?,
        },
        models: models(live),
        in_progress: newest(&IN_PROGRESS)?,
        days: (0..DAYS).rev().map(|ago| day(tx, today - ago.days())).collect::<Result<_>>()?,
        metrics: metrics(tx, live)?,
    })
}

pub(crate) fn metrics(tx: &Tx, live: &Live) -> Result<Metrics> {
    Ok(Metrics {
        paused: tx.paused()?,
        faults: live.problems.len(),
        refused_hosts: refused_hosts(tx, live)?.len(),
        sources: sources(tx, live)?,
        tickets: ticket_counts(tx)?,
        decisions: by_verdict(tx.verdicts_ever()?),
        unsettled: by_verdict(tx.unsettled_counts()?),
        pending_facts: tx.pending_fact_count()?,
        candidates: tx.waiting_count()?,
        effects: tx.effect_count()?,
        today: tx.today()?,
        day_tokens: live.config.settings.budget.day_tokens,
    })
}

/// Each once, since allowing it serves every Ticket.
fn refused_hosts(tx: &Tx, live: &Live) -> Result<Vec<RefusedHost>> {
    let (mut hosts, mut seen) =
        (still_refused(live, tx.open_refusals(MOST_HOSTS)?), HashSet::new());
    hosts.retain(|it| seen.insert(it.host.clone()));
    Ok(hosts)
}

fn models(live: &Live) -> Vec<ModelRow> {
    let (Some(settings), Ok(models)) = (&live.config.settings.models, &live.config.models) else {
        return Vec::new();
    };
    let roles = [("eval", &settings.eval), ("worker", &settings.worker)];
    let rows = roles.into_iter().zip(models.parts()).map(|((role, model), part)| ModelRow {
        role,
        name: model.name.clone(),
        problem: live.problems.iter().find(|it| it.part == part).cloned(),
    });
    rows.collect()
}

fn day(tx: &Tx, day: Date) -> Result<DayRow> {
    let counts = tx.day_counts(day)?;
    let count = |name: &str| counts.get(name).copied().unwrap_or_default();
    let results = count("results");
    Ok(DayRow {
        day,
        requests: count("requests"),
        outcomes: each(&counts),
        results,
        seconds_to_result: (results > 0).then(|| count("result_ms") as f64 / 1e3 / results as f64),
        tokens: count("tokens"),
    })
}
