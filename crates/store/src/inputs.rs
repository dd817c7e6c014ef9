//! What is handed to Workers.

use domain::{InputKind, TicketId, TriggerId};
use rusqlite::{Row, params};

use crate::tx::name;
use crate::{Result, Signal, Tx};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Input {
    pub ticket: TicketId,
    pub kind: InputKind,
    pub read: bool,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Trigger(TriggerId),
    Notice(String),
}

fn input(row: &Row) -> rusqlite::Result<Input> {
    let content = match row.get(3)? {
        Some(trigger) => Content::Trigger(TriggerId(trigger)),
        None => Content::Notice(row.get(4)?),
    };
    Ok(Input { ticket: TicketId(row.get(0)?), kind: name(row, 1)?, read: row.get(2)?, content })
}

impl Tx<'_> {
    pub fn add_input(&self, ticket: TicketId, kind: InputKind, trigger: TriggerId) -> Result<()> {
        if kind.wakes() {
            self.signal(Signal::Ticket(ticket));
        }
        let sql = "INSERT INTO inputs (ticket, kind, trigger) VALUES (?, ?, ?)";
        self.execute(sql, params![ticket.0, kind.to_string(), trigger.0]).map(drop)
    }

    /// Takes the place of the same notice if that is still unread, and comes last, since one in
    /// between may say the opposite. A stopped Ticket gets none.
    pub fn add_notice(&self, ticket: TicketId, text: &str) -> Result<()> {
        if self.ticket(ticket)?.is_stopped() {
            return Ok(());
        }
        let sql =
            "DELETE FROM inputs WHERE ticket = ? AND read = 0 AND kind = 'notice' AND text = ?";
        self.execute(sql, params![ticket.0, text])?;
        let sql = "INSERT INTO inputs (ticket, kind, text) VALUES (?, 'notice', ?)";
        self.execute(sql, params![ticket.0, text]).map(drop)
    }

    pub fn has_unread(&self, ticket: TicketId, kind: InputKind) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM inputs WHERE ticket = ? AND read = 0 AND kind = ?)";
        self.value(sql, params![ticket.0, kind.to_string()])
    }

    /// Marks the unread Inputs as read and returns them in order. Held ones stay unread until a
    /// follow-up comes with them.
    pub fn read_inputs(&self, ticket: TicketId) -> Result<Vec<Input>> {
        let key = params![ticket.0, self.has_unread(ticket, InputKind::FollowUp)?];
        let inputs = self.all(
            "SELECT ticket, kind, 1, trigger, text FROM inputs
             WHERE ticket = ? AND read = 0 AND (? OR kind != 'held') ORDER BY id",
            key,
            input,
        )?;
        if !inputs.is_empty() {
            let sql = "UPDATE inputs SET read = 1
                       WHERE ticket = ? AND read = 0 AND (? OR kind != 'held')";
            self.execute(sql, key)?;
        }
        Ok(inputs)
    }

    pub fn unread_follow_ups(&self, ticket: TicketId) -> Result<Vec<TriggerId>> {
        let sql = "SELECT trigger FROM inputs WHERE ticket = ? AND read = 0 AND kind = 'follow_up'
                   ORDER BY id";
        self.all(sql, [ticket.0], |row| row.get(0).map(TriggerId))
    }

    /// Takes back the follow-ups that the Worker has not read.
    pub fn withdraw_follow_ups(&self, ticket: TicketId) -> Result<Vec<TriggerId>> {
        let sql = "DELETE FROM inputs WHERE ticket = ? AND read = 0 AND kind = 'follow_up'
                   RETURNING trigger";
        self.all(sql, [ticket.0], |row| row.get(0).map(TriggerId))
    }

    /// Keeps bots' unread messages from counting as news: they are about work that has moved on.
    pub fn hold_signals(&self, ticket: TicketId) -> Result<()> {
        let sql =
            "UPDATE inputs SET kind = 'held' WHERE ticket = ? AND read = 0 AND kind = 'signal'";
        self.execute(sql, [ticket.0]).map(drop)
    }

    /// Takes back a held message that is still unread. Returns whether there was one.
    pub fn withdraw_held(&self, ticket: TicketId, trigger: TriggerId) -> Result<bool> {
        let sql = "DELETE FROM inputs WHERE trigger = ? AND ticket = ? AND read = 0
                   AND kind = 'held' RETURNING 1";
        Ok(!self.all(sql, [trigger.0, ticket.0], |_| Ok(()))?.is_empty())
    }

    /// The follow-ups that the Worker has read, newest first.
    pub fn follow_ups_read(&self, ticket: TicketId) -> Result<Vec<TriggerId>> {
        let sql = "SELECT trigger FROM inputs WHERE ticket = ? AND read = 1 AND kind = 'follow_up'
                   ORDER BY id DESC";
        self.all(sql, [ticket.0], |row| row.get(0).map(TriggerId))
    }

    pub fn inputs_of(&self, trigger: TriggerId) -> Result<Vec<Input>> {
        let sql =
            "SELECT ticket, kind, read, trigger, text FROM inputs WHERE trigger = ? ORDER BY id";
        self.all(sql, [trigger.0], input)
    }
}
