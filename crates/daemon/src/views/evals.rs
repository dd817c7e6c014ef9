//! Decisions, and what the model saw when it made them.

use std::collections::BTreeMap;

use agent::Entry;
use domain::{DecisionId, Proposal, Strength, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use store::{Counts, Error, Result, StoredDecision, StoredEval, Tx, Verdict};

use super::paging::page;
use super::timeline::{Event, step};
use super::triggers::{LISTED_CHARS, QUOTED_CHARS, trigger_row};
use super::{DecisionRow, Page, TriggerRow, decision_row};

/// Decisions that fit all that is given.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct DecisionQuery {
    pub verdict: Option<Verdict>,
    pub strength: Option<Strength>,
    /// Only `would_accept` and `unavailable` Decisions that nobody has acted on.
    #[serde(default)]
    pub unsettled: bool,
    pub before: Option<DecisionId>,
    /// 50 unless given, and at most 200.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DecisionItem {
    #[serde(flatten)]
    pub row: DecisionRow,
    /// It waits to be approved, evaluated again or dismissed.
    pub unsettled: bool,
    pub trigger: TriggerRow,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DecisionDetail {
    #[serde(flatten)]
    pub item: DecisionItem,
    pub proposal: Option<Proposal>,
    /// Null where a person decided.
    pub eval: Option<EvalDetail>,
}

/// One Eval, which may have made several Decisions.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct EvalDetail {
    pub usage: Usage,
    pub cost: Option<f64>,
    /// Null, like `system` and `tools`, where only the first message was kept.
    pub model: Option<String>,
    pub system: Option<String>,
    pub tools: Option<Value>,
    /// The first message.
    pub seen: String,
    /// All that followed it, with the model's last answer.
    pub turns: Vec<Event>,
}

pub fn decision_list(tx: &Tx, query: &DecisionQuery) -> Result<Page<DecisionItem>> {
    let DecisionQuery { verdict, strength, unsettled, before, limit } = *query;
    let before = before.unwrap_or(DecisionId(i64::MAX));
    let ids = |limit| tx.decisions_before(verdict, strength, unsettled, before, limit);
    page(limit, ids, |id| {
        let stored = tx.find_decision(id)?.ok_or_else(|| Error::Other(format!("{id} is gone")))?;
        item(tx, stored, LISTED_CHARS)
    })
}

pub fn decision(tx: &Tx, id: DecisionId) -> Result<Option<DecisionDetail>> {
    let Some(stored) = tx.find_decision(id)? else { return Ok(None) };
    Ok(Some(DecisionDetail {
        proposal: stored.decision.proposal.clone(),
        item: item(tx, stored, QUOTED_CHARS)?,
        eval: tx.eval_of(id)?.map(eval),
    }))
}

/// Of those that can be listed, which the pruned ones cannot.
pub fn decision_counts(tx: &Tx) -> Result<BTreeMap<Verdict, u64>> {
    tx.verdict_counts().map(by_verdict)
}

pub(super) fn by_verdict(counts: Counts) -> BTreeMap<Verdict, u64> {
    counts.into_iter().filter_map(|(name, count)| Some((name.parse().ok()?, count))).collect()
}

fn item(tx: &Tx, stored: StoredDecision, chars: usize) -> Result<DecisionItem> {
    Ok(DecisionItem {
        unsettled: tx.is_unsettled(stored.id)?,
        trigger: trigger_row(tx, stored.decision.trigger, chars)?,
        row: decision_row(tx, stored)?,
    })
}

fn eval(StoredEval { spending, seen, exchange }: StoredEval<Entry>) -> EvalDetail {
    let (model, system, tools, turns) = match exchange {
        Some(it) => (Some(it.model), Some(it.system), Some(it.tools), it.turns),
        None => Default::default(),
    };
    let turns = turns.into_iter().map(step).collect();
    EvalDetail { usage: spending.usage, cost: spending.cost, model, system, tools, seen, turns }
}
