//! How each Source is doing, and what it has brought.

use std::collections::BTreeMap;

use domain::{CLI, Filter, TriggerId, text};
use schemars::JsonSchema;
use serde::Serialize;
use store::{FateKind, Result, Tx, Wanted};

use super::triggers::{LISTED_CHARS, trigger_row};
use super::{Live, TriggerRow};
use crate::Problem;
use crate::effects::REPLIES;
use crate::listening::SOURCES;

const MOST_POSITIONS: usize = 200;
const POSITION_CHARS: usize = 200;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SourceRow {
    pub name: String,
    /// As in the settings, or `cli` for the built-in one. Null once it is removed.
    pub kind: Option<String>,
    pub state: SourceState,
    /// What is wrong now or else, since the daemon started, what last was.
    pub last_error: Option<Problem>,
    pub last_message: Option<TriggerRow>,
    pub evaluated: u64,
    pub delivered: u64,
    pub filtered: u64,
    /// The commonest first.
    pub filters: Vec<FilterCount>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceState {
    Listening,
    /// It cannot listen, or cannot reply somewhere.
    Failing,
    /// It has messages, and is no longer in the settings.
    Removed,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FilterCount {
    pub filter: Filter,
    /// In words, with the setting behind it.
    pub reason: &'static str,
    pub count: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SourceDetail {
    #[serde(flatten)]
    pub row: SourceRow,
    /// How far it has read, under keys of its own: the first 200.
    pub positions: BTreeMap<String, String>,
}

/// Those in the settings, then the others that have brought a message.
pub(crate) fn sources(tx: &Tx, live: &Live) -> Result<Vec<SourceRow>> {
    names(tx, live)?.into_iter().map(|name| row(tx, live, name)).collect()
}

pub(crate) fn source(tx: &Tx, live: &Live, name: &str) -> Result<Option<SourceDetail>> {
    // The command line has a page even while its first request waits for Eval.
    let mut known = names(tx, live)?.into_iter().chain([CLI.to_owned()]);
    let Some(name) = known.find(|it| it == name) else { return Ok(None) };
    let show = |it| text::clip(&live.config.terms.credentials.redact(it), POSITION_CHARS);
    let positions = tx.positions(&name)?.into_iter().take(MOST_POSITIONS);
    let positions = positions.map(|(key, value)| (show(key), show(value))).collect();
    Ok(Some(SourceDetail { row: row(tx, live, name)?, positions }))
}

fn names(tx: &Tx, live: &Live) -> Result<Vec<String>> {
    let listed = &live.config.settings.sources;
    let others = tx.heard_sources()?.into_iter().filter(|name| !listed.contains_key(name));
    Ok(listed.keys().cloned().chain(others).collect())
}

fn row(tx: &Tx, live: &Live, name: String) -> Result<SourceRow> {
    let kind = match live.config.settings.sources.get(&name) {
        Some(settings) => Some(settings.kind()),
        None => (name == CLI).then(|| CLI.to_owned()),
    };
    let (listening, replying) = (format!("{SOURCES}{name}"), format!("{REPLIES}{name}/"));
    let own = |it: &&Problem| it.part == listening || it.part.starts_with(&replying);
    let problem = live.problems.iter().find(own);
    let state = match (&kind, problem) {
        (None, _) => SourceState::Removed,
        (_, Some(_)) => SourceState::Failing,
        (_, None) => SourceState::Listening,
    };

    let wanted = Wanted { source: Some(&name), ..Wanted::default() };
    let last = tx.search(&wanted, TriggerId(i64::MAX), 1)?.pop();
    let counts = tx.fate_counts(&name)?;
    let count = |fate: FateKind| counts.get(&fate.to_string()).copied().unwrap_or_default();
    let filters = counts.iter().filter_map(|(name, &count)| {
        let filter: Filter = name.parse().ok()?;
        Some(FilterCount { filter, reason: filter.explain(), count })
    });
    let mut filters: Vec<_> = filters.collect();
    filters.sort_by_key(|it| std::cmp::Reverse(it.count));
    Ok(SourceRow {
        kind,
        state,
        last_error: problem.or_else(|| live.past.iter().rfind(own)).cloned(),
        last_message: last.map(|id| trigger_row(tx, id, LISTED_CHARS)).transpose()?,
        evaluated: count(FateKind::Evaluated),
        delivered: count(FateKind::Delivered),
        filtered: filters.iter().map(|it| it.count).sum(),
        filters,
        name,
    })
}
