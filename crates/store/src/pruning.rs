//! Deleting what is old, a small batch at a time. The schema keeps the search index and the
//! tallies in step.

use domain::{Message, Receipt, TicketId, TriggerId};
use jiff::Timestamp;
use rusqlite::params;
use sha2::{Digest, Sha256};

use crate::tx::Time;
use crate::{Result, Signal, Tx};

/// The most rows of a kind in one transaction, which intake may have to wait for.
const BATCH: u32 = 100;

/// Of the Triggers after ?1 and up to ?2, those from before ?3 that nothing needs. The row with the
/// highest id stays in each table, or that id would be given out again.
const SPARE: &str = "
    SELECT g.id, s.source, s.name, g.message_id, g.sender, g.text
    FROM triggers g CROSS JOIN places s ON s.id = g.place
    WHERE g.id > ?1 AND g.id <= ?2 AND g.received < ?3 AND g.id < (SELECT max(id) FROM triggers)
    AND g.fate IN ('filtered', 'evaluated') AND g.returned IS NULL
    AND NOT EXISTS (SELECT 1 FROM subscriptions WHERE thread = g.thread)
    AND NOT ((SELECT received FROM triggers WHERE thread = g.thread ORDER BY id DESC LIMIT 1) >= ?3
             AND (g.id = (SELECT min(id) FROM triggers WHERE thread = g.thread)
                  OR EXISTS (SELECT 1 FROM replies WHERE trigger = g.id)))
    AND NOT EXISTS (SELECT 1 FROM inputs WHERE trigger = g.id)
    AND NOT EXISTS (SELECT 1 FROM unsettled WHERE trigger = g.id)
    AND NOT EXISTS (SELECT 1 FROM triggers INDEXED BY triggers_undecided
                    WHERE thread = g.thread AND fate IN ('waiting', 'parked'))
    AND NOT EXISTS (SELECT 1 FROM decisions d WHERE d.trigger = g.id
                    AND (d.verdict NOT IN ('ignore', 'answer', 'unavailable')
                         OR d.id = (SELECT max(id) FROM decisions)))
    AND NOT EXISTS (SELECT 1 FROM replies r WHERE r.trigger = g.id
                    AND (r.ticket IS NOT NULL OR r.state = 'pending'
                         OR r.id = (SELECT max(id) FROM replies)))
    AND (g.place NOT IN (SELECT place FROM tickets INDEXED BY tickets_open WHERE stage != 'ended')
         OR EXISTS (SELECT 1 FROM triggers WHERE place = g.place AND id > g.id
                    LIMIT 1 OFFSET ?4 - 1))";

fn hash(parts: &[&str]) -> i64 {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    i64::from_le_bytes(hash.finalize()[..8].try_into().expect("eight bytes"))
}

/// Half as long as a key, since it is only ever compared with one other.
fn content(sender: &str, text: &str) -> i64 {
    hash(&[sender, text]) >> 32
}

impl Tx<'_> {
    /// The bytes of the file that hold something. The rest is filled before the file grows.
    pub fn used_bytes(&self) -> Result<u64> {
        let sql = "SELECT (page_count - freelist_count) * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        self.value(sql, []).map(i64::unsigned_abs)
    }

    /// What a message comes to if one with its id has been pruned.
    pub fn pruned_receipt(&self, source: &str, message: &Message) -> Result<Option<Receipt>> {
        let key = hash(&[source, &message.place, &message.id]);
        let first =
            self.first("SELECT content FROM pruned WHERE key = ?", [key], |row| row.get(0))?;
        Ok(first.map(|first: i64| match first == content(&message.from, &message.text) {
            true => Receipt::Replay,
            false => Receipt::Conflict,
        }))
    }

    /// Looks at the next batch of Triggers, and deletes the old ones that led to no work. A place
    /// with an open Ticket keeps its last `guarded`. Returns where to go on, if anywhere.
    pub fn prune_messages(
        &self,
        before: Timestamp,
        after: TriggerId,
        guarded: u32,
    ) -> Result<Option<TriggerId>> {
        let sql = "SELECT max(id) FROM (SELECT id, received FROM triggers WHERE id > ?
                                        ORDER BY id LIMIT ?) WHERE received < ?";
        let last: Option<i64> = self.value(sql, params![after.0, BATCH, Time(before)])?;
        let Some(last) = last else { return Ok(None) };
        let spare = self.all(SPARE, params![after.0, last, Time(before), guarded], |row| {
            let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str()?);
            let key = hash(&[text(1)?, text(2)?, text(3)?]);
            Ok((row.get::<_, i64>(0)?, key, content(text(4)?, text(5)?)))
        })?;
        for (id, key, content) in spare {
            self.signal(Signal::Progress);
            self.execute("INSERT OR IGNORE INTO pruned VALUES (?, ?)", [key, content])?;
            self.execute("DELETE FROM triggers WHERE id = ?", [id])?;
        }
        Ok(Some(TriggerId(last)))
    }

    /// Drops what a batch of old Evals was shown and said. Returns whether there were any.
    pub fn prune_evals(&self, before: Timestamp) -> Result<bool> {
        let sql = "SELECT id FROM evals WHERE seen != '(pruned)' AND at < ? LIMIT ?";
        let ids: Vec<i64> = self.all(sql, params![Time(before), BATCH], |row| row.get(0))?;
        for &id in &ids {
            self.execute("DELETE FROM exchanges WHERE eval = ?", [id])?;
            self.execute("UPDATE evals SET seen = '(pruned)' WHERE id = ?", [id])?;
            let sql = "DELETE FROM evals WHERE id = ?1
                       AND NOT EXISTS (SELECT 1 FROM decisions WHERE eval = ?1)";
            self.execute(sql, [id])?;
        }
        Ok(!ids.is_empty())
    }

    /// Deletes the oldest Policy if another had taken its place by then. Returns whether it did.
    pub fn prune_policy(&self, before: Timestamp) -> Result<bool> {
        let sql = "DELETE FROM policies WHERE id = (SELECT min(id) FROM policies)
                   AND (SELECT at FROM policies ORDER BY id LIMIT 1 OFFSET 1) < ?";
        Ok(self.execute(sql, [Time(before)])? > 0)
    }

    /// A Ticket that ended before this time and still has steps.
    pub fn ended_with_steps(&self, before: Timestamp) -> Result<Option<TicketId>> {
        let sql = "SELECT ticket FROM courses INDEXED BY courses_whole
                   WHERE state = outcome AND pruned IS NOT since AND since < ? LIMIT 1";
        self.first(sql, [Time(before)], |row| row.get(0).map(TicketId))
    }

    /// Starts a transcript again with nothing, unless it is empty. Returns whether it did.
    pub fn empty_transcript(&self, ticket: TicketId) -> Result<bool> {
        let sql = "SELECT body != '[]' FROM timeline WHERE ticket = ?
                   AND kind IN ('entry', 'compacted') ORDER BY id DESC LIMIT 1";
        let has_any = self.first(sql, [ticket.0], |row| row.get(0))?.unwrap_or(false);
        if has_any {
            self.add_compaction(ticket, &[(); 0])?;
        }
        Ok(has_any)
    }

    /// Deletes a batch of the steps, notes and checks from before the start of a Ticket's transcript.
    pub fn prune_steps(&self, ticket: TicketId) -> Result<()> {
        let sql = "DELETE FROM timeline WHERE id IN (
                       SELECT id FROM timeline WHERE ticket = ?1
                       AND kind != 'milestone'
                       AND id < (SELECT max(id) FROM timeline WHERE ticket = ?1 AND kind = 'compacted')
                       LIMIT ?2)";
        if self.execute(sql, params![ticket.0, BATCH])? < BATCH as usize {
            self.execute("UPDATE courses SET pruned = since WHERE ticket = ?", [ticket.0])?;
        }
        Ok(())
    }
}
