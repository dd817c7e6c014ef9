//! A Ticket's timeline, which holds its transcript. The store does not know an entry's shape.

use domain::TicketId;
use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::tx::{Json, Time, json, time};
use crate::{Result, Signal, Tx};

/// More than a failed launch adds to a timeline.
pub const MOMENTS_OF_A_TRY: u32 = 10;

pub struct Moment<E> {
    pub id: i64,
    pub at: Timestamp,
    pub happening: Happening<E>,
}

pub enum Happening<E> {
    Entry(E),
    /// The transcript starts again with these.
    Compacted(Vec<E>),
    /// The host's word to people, which no model sees.
    Note(String),
}

fn moment<E: DeserializeOwned>(row: &Row) -> rusqlite::Result<Moment<E>> {
    let happening = match row.get_ref(2)?.as_str()? {
        "entry" => Happening::Entry(json(row, 3)?),
        "compacted" => Happening::Compacted(json(row, 3)?),
        _ => Happening::Note(json(row, 3)?),
    };
    Ok(Moment { id: row.get(0)?, at: time(row, 1)?, happening })
}

impl Tx<'_> {
    pub fn add_entry(&self, ticket: TicketId, entry: &impl Serialize) -> Result<()> {
        self.add_moment(ticket, "entry", entry)
    }

    pub fn add_compaction(&self, ticket: TicketId, entries: &[impl Serialize]) -> Result<()> {
        self.add_moment(ticket, "compacted", entries)
    }

    /// An undelivered Ticket is tried for as long as it takes, so what each try says is kept once.
    pub fn add_note(&self, ticket: TicketId, note: &str) -> Result<()> {
        let sql = "SELECT EXISTS (SELECT 1 FROM tickets WHERE id = ?1 AND stage = 'undelivered')
                      AND EXISTS (SELECT 1 FROM timeline WHERE kind = 'note' AND body = ?2 AND id IN (
                          SELECT id FROM timeline WHERE ticket = ?1 ORDER BY id DESC LIMIT ?3))";
        let is_repeat = self.value(sql, params![ticket.0, Json(note), MOMENTS_OF_A_TRY])?;
        if is_repeat { Ok(()) } else { self.add_moment(ticket, "note", note) }
    }

    pub(crate) fn add_moment(
        &self,
        ticket: TicketId,
        kind: &str,
        body: impl Serialize,
    ) -> Result<()> {
        self.signal(Signal::Progress);
        let sql = "INSERT INTO timeline (ticket, at, kind, body) VALUES (?, ?, ?, ?)";
        self.execute(sql, params![ticket.0, Time(self.now()), kind, Json(body)]).map(drop)
    }

    /// The Worker's steps and the host's notes whose id is above `after`.
    pub fn timeline<E: DeserializeOwned>(
        &self,
        of: TicketId,
        after: i64,
    ) -> Result<Vec<Moment<E>>> {
        let sql = "SELECT id, at, kind, body FROM timeline WHERE ticket = ? AND id > ?
                   AND kind IN ('entry', 'compacted', 'note') ORDER BY id";
        self.all(sql, [of.0, after], moment)
    }

    /// Up to `limit` of [those](Self::timeline) whose id is below `before`, newest first.
    pub fn timeline_before<E: DeserializeOwned>(
        &self,
        of: TicketId,
        before: i64,
        limit: u32,
    ) -> Result<Vec<Moment<E>>> {
        let sql = "SELECT id, at, kind, body FROM timeline WHERE ticket = ? AND id < ?
                   AND kind IN ('entry', 'compacted', 'note') ORDER BY id DESC LIMIT ?";
        self.all(sql, params![of.0, before, limit], moment)
    }

    pub fn transcript<E: DeserializeOwned>(&self, ticket: TicketId) -> Result<Vec<E>> {
        let sql =
            "SELECT coalesce(max(id), 1) FROM timeline WHERE ticket = ? AND kind = 'compacted'";
        let start: i64 = self.value(sql, [ticket.0])?;
        let mut entries = Vec::new();
        for moment in self.timeline(ticket, start - 1)? {
            match moment.happening {
                Happening::Entry(entry) => entries.push(entry),
                Happening::Compacted(kept) => entries = kept,
                Happening::Note(_) => {}
            }
        }
        Ok(entries)
    }

    /// When something last happened in a Ticket.
    pub fn last_active(&self, ticket: TicketId) -> Result<Option<Timestamp>> {
        let sql = "SELECT at FROM timeline WHERE ticket = ? ORDER BY id DESC LIMIT 1";
        self.first(sql, [ticket.0], |row| time(row, 0))
    }

    /// The id of the newest moment of any Ticket.
    pub fn last_moment(&self) -> Result<i64> {
        self.value("SELECT coalesce(max(id), 0) FROM timeline", [])
    }
}
