//! Counts that the schema keeps as things happen.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rusqlite::Row;

use crate::{Result, Tx};

/// Counts above zero, by name.
pub type Counts = BTreeMap<String, u64>;

fn count(row: &Row) -> rusqlite::Result<(String, u64)> {
    Ok((row.get(0)?, row.get::<_, i64>(1)?.unsigned_abs()))
}

impl Tx<'_> {
    pub(crate) fn tallies(&self, what: &str, part: &str) -> Result<Counts> {
        let sql = "SELECT name, count FROM tallies WHERE what = ? AND part = ? AND count > 0";
        Ok(self.all(sql, [what, part], count)?.into_iter().collect())
    }

    /// The Sources that have Triggers with a final fate.
    pub fn heard_sources(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT part FROM tallies WHERE what = 'fates'", [], |row| row.get(0))
    }

    /// A Source's Triggers, under `evaluated`, `delivered` or the reason why they were filtered.
    pub fn fate_counts(&self, source: &str) -> Result<Counts> {
        self.tallies("fates", source)
    }

    /// Tickets, under their stage or outcome.
    pub fn state_counts(&self) -> Result<Counts> {
        self.tallies("states", "")
    }

    pub fn verdict_counts(&self) -> Result<Counts> {
        self.tallies("verdicts", "")
    }

    /// With those that have been pruned since, so that no count ever falls.
    pub fn verdicts_ever(&self) -> Result<Counts> {
        let mut counts = self.verdict_counts()?;
        for (verdict, pruned) in self.tallies("pruned", "")? {
            *counts.entry(verdict).or_default() += pruned;
        }
        Ok(counts)
    }

    pub fn unsettled_counts(&self) -> Result<Counts> {
        self.tallies("unsettled", "")
    }

    /// A UTC day's `requests`, `results`, `result_ms`, `tokens` and outcomes.
    pub fn day_counts(&self, day: Date) -> Result<Counts> {
        let day = day.to_string();
        let mut counts = self.tallies("days", &day)?;
        counts.extend(self.first(
            "SELECT 'tokens', tokens FROM days WHERE day = ?",
            [day],
            count,
        )?);
        Ok(counts)
    }
}
