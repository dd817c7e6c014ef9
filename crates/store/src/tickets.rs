//! Tickets, the queue of their Assignments, and their Subscriptions.

use domain::{Audience, Phase, Rank, Reach, Thread, ThreadId, Ticket, TicketId};
use jiff::Timestamp;
use rusqlite::{Row, params};

use crate::tx::{Json, Time, json, optional_time};
use crate::{Result, Signal, Tx};

/// How many of a place's latest Tickets a search for words looks through.
const SEARCHED: u32 = 200;

fn ticket(row: &Row) -> rusqlite::Result<Ticket> {
    json(row, 0)
}

impl Tx<'_> {
    pub fn next_ticket_id(&self) -> Result<TicketId> {
        let sql = "SELECT max(coalesce((SELECT max(id) FROM tickets), 0) + 1,
                              coalesce((SELECT next_ticket FROM restored), 0))";
        self.value(sql, []).map(TicketId)
    }

    pub fn save_ticket(&self, ticket: &Ticket) -> Result<()> {
        let assignment = ticket.assignment();
        let (phase, due) = match assignment.phase {
            Phase::Pending { due } => ("pending", Some(Time(due))),
            Phase::Running { .. } => ("running", None),
            Phase::Ended => ("ended", None),
        };
        // A running Ticket is saved at every step, which is no news to the scheduler.
        self.signal(if phase == "running" { Signal::Progress } else { Signal::Work });
        self.execute(
            "INSERT INTO tickets (id, place, repo, stage, phase, rank, queued, due, body)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT DO UPDATE
             SET stage = ?4, phase = ?5, rank = ?6, queued = ?7, due = ?8, told = 0, body = ?9",
            params![
                ticket.id.0,
                self.place(&ticket.mandate().audience)?,
                ticket.mandate().repo,
                ticket.stage().to_string(),
                phase,
                ticket.rank() as u8,
                Time(assignment.queued),
                due,
                Json(ticket),
            ],
        )?;
        self.follow_course(ticket)
    }

    pub fn ticket(&self, id: TicketId) -> Result<Ticket> {
        self.one("SELECT body FROM tickets WHERE id = ?", [id.0], ticket)
    }

    pub fn find_ticket(&self, id: TicketId) -> Result<Option<Ticket>> {
        self.first("SELECT body FROM tickets WHERE id = ?", [id.0], ticket)
    }

    pub fn open_tickets(&self) -> Result<Vec<Ticket>> {
        self.all("SELECT body FROM tickets WHERE stage != 'ended' ORDER BY id", [], ticket)
    }

    /// The newest Tickets that were requested in a place and whose title or last report holds
    /// `words`, in any letter case. Every Ticket holds the empty string.
    pub fn tickets_from(
        &self,
        audience: &Audience,
        words: &str,
        limit: u32,
    ) -> Result<Vec<Ticket>> {
        let sql = "SELECT body FROM tickets WHERE place = ?1 AND id <= ?5 AND id > coalesce((
                       SELECT id FROM tickets WHERE place = ?1 AND ?2 != ''
                       ORDER BY id DESC LIMIT 1 OFFSET ?4
                   ), 0) AND (?2 = '' OR instr(lower(
                       (body ->> 'title') || ' ' || coalesce(body ->> '$.report.text', '')
                   ), lower(?2))) ORDER BY id DESC LIMIT ?3";
        let last = self.last_ticket()?.0;
        self.all(sql, params![self.place(audience)?, words, limit, SEARCHED, last], ticket)
    }

    pub fn running_tickets(&self) -> Result<Vec<Ticket>> {
        self.all("SELECT body FROM tickets WHERE phase = 'running' ORDER BY id", [], ticket)
    }

    /// The pending Tickets that were saved since this was last asked, oldest first.
    pub fn take_untold(&self) -> Result<Vec<Ticket>> {
        let sql = "UPDATE tickets INDEXED BY tickets_untold SET told = 1
                   WHERE phase = 'pending' AND told = 0 RETURNING body";
        let mut tickets = self.all(sql, [], ticket)?;
        tickets.sort_by_key(|ticket| ticket.id);
        Ok(tickets)
    }

    /// Running Assignments: the Ticket and the Assignment's number.
    pub fn running(&self) -> Result<Vec<(TicketId, u32)>> {
        let sql = "SELECT id, body ->> '$.assignment.number' FROM tickets WHERE phase = 'running'";
        self.all(sql, [], |row| Ok((TicketId(row.get(0)?), row.get(1)?)))
    }

    /// How many Assignments run on these repositories.
    pub fn running_on(&self, repos: &[String]) -> Result<usize> {
        let sql = "SELECT count(*) FROM tickets INDEXED BY tickets_running
                   WHERE phase = 'running' AND repo IN (SELECT value FROM json_each(?))";
        self.value(sql, [Json(repos)]).map(|count: u32| count as usize)
    }

    /// The first pending Assignment that is due, among the ranks up to `last`, and on none of the
    /// `full` repositories.
    pub fn next_pending(&self, last: Rank, full: &[&str]) -> Result<Option<Ticket>> {
        // Only an undelivered one has to wait, so a clock that is set back holds up no other.
        let sql = "SELECT body FROM tickets
                   WHERE phase = 'pending' AND rank <= ? AND (stage != 'undelivered' OR due <= ?)
                   AND repo NOT IN (SELECT value FROM json_each(?))
                   ORDER BY rank, queued, id LIMIT 1";
        self.first(sql, params![last as u8, Time(self.now()), Json(full)], ticket)
    }

    /// When the next undelivered Assignment falls due.
    pub fn next_redelivery(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT min(due) FROM tickets WHERE stage = 'undelivered' AND due > ?";
        self.one(sql, [Time(self.now())], |row| optional_time(row, 0))
    }

    pub fn subscribe(&self, thread: ThreadId, ticket: TicketId, reach: &Reach) -> Result<()> {
        let sql = "INSERT INTO subscriptions (thread, ticket, reach, at) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET reach = ?3";
        self.execute(sql, params![thread.0, ticket.0, Json(reach), Time(self.now())]).map(drop)
    }

    pub fn unsubscribe(&self, ticket: TicketId) -> Result<()> {
        self.execute("DELETE FROM subscriptions WHERE ticket = ?", [ticket.0]).map(drop)
    }

    pub fn reach(&self, thread: ThreadId, ticket: TicketId) -> Result<Option<Reach>> {
        let sql = "SELECT reach FROM subscriptions WHERE thread = ? AND ticket = ? AND at < ?";
        self.first(sql, [thread.0, ticket.0, self.horizon_ms()], |row| json(row, 0))
    }

    pub fn subscriptions(&self, ticket: TicketId) -> Result<Vec<Thread>> {
        let sql = "SELECT h.id, s.source, s.name, s.visibility, h.root FROM subscriptions u
                   JOIN threads h ON h.id = u.thread JOIN places s ON s.id = h.place
                   WHERE u.ticket = ?";
        self.all(sql, [ticket.0], crate::triggers::thread)
    }

    /// The Threads that a Ticket follows or has had an Input from, which a stop does not undo.
    pub fn threads_heard(&self, ticket: TicketId) -> Result<Vec<Thread>> {
        let sql = "SELECT h.id, s.source, s.name, s.visibility, h.root
                   FROM threads h JOIN places s ON s.id = h.place WHERE h.id IN (
                       SELECT thread FROM subscriptions WHERE ticket = ?1 UNION
                       SELECT g.thread FROM inputs i JOIN triggers g ON g.id = i.trigger
                       WHERE i.ticket = ?1)";
        self.all(sql, [ticket.0], crate::triggers::thread)
    }

    /// The last `limit` Tickets to be made, where they have ended.
    pub fn latest_ended(&self, limit: u32) -> Result<Vec<TicketId>> {
        let sql = "SELECT id FROM (SELECT id, stage FROM tickets ORDER BY id DESC LIMIT ?)
                   WHERE stage = 'ended' ORDER BY id";
        self.all(sql, [limit], |row| row.get(0).map(TicketId))
    }

    pub fn subscribers(&self, thread: ThreadId) -> Result<Vec<(Ticket, Reach)>> {
        let sql = "SELECT t.body, s.reach FROM subscriptions s JOIN tickets t ON t.id = s.ticket
                   WHERE s.thread = ? AND s.at < ? ORDER BY s.ticket";
        self.all(sql, [thread.0, self.horizon_ms()], |row| Ok((json(row, 0)?, json(row, 1)?)))
    }
}
