//! Triggers and their Threads.

use domain::{Audience, Fate, Message, Returned, Thread, ThreadId, Trigger, TriggerId, Visibility};
use jiff::Timestamp;
use rusqlite::{Row, params};

use crate::tx::{Json, Time, name, optional_json, optional_time, time};
use crate::{Result, Signal, Tx};

macro_rules! triggers {
    ($rest:literal) => {
        concat!(
            "SELECT h.id, s.source, s.name, s.visibility, h.root, g.id, g.received, g.scope,
                    g.message_id, g.reply_to, g.sender, g.name, g.bot, g.own, g.addressee, g.at,
                    g.url, g.repo, g.event, g.attached, g.text
             FROM triggers g CROSS JOIN threads h ON h.id = g.thread
                             CROSS JOIN places s ON s.id = g.place ",
            $rest
        )
    };
}

pub(crate) fn thread(row: &Row) -> rusqlite::Result<Thread> {
    let audience = Audience { source: row.get(1)?, place: row.get(2)? };
    Ok(Thread { id: ThreadId(row.get(0)?), audience, visibility: name(row, 3)?, root: row.get(4)? })
}

fn trigger(row: &Row) -> rusqlite::Result<Trigger> {
    let thread = thread(row)?;
    let message = Message {
        place: thread.audience.place.clone(),
        visibility: thread.visibility,
        thread: Some(thread.root.clone()),
        scope: row.get(7)?,
        id: row.get(8)?,
        reply_to: row.get(9)?,
        from: row.get(10)?,
        name: row.get(11)?,
        byline: None,
        bot: row.get(12)?,
        own: row.get(13)?,
        addressee: name(row, 14)?,
        at: optional_time(row, 15)?,
        url: row.get(16)?,
        repo: row.get(17)?,
        event: optional_json(row, 18)?,
        attachments: optional_json(row, 19)?.unwrap_or_default(),
        text: row.get(20)?,
    };
    Ok(Trigger { id: TriggerId(row.get(5)?), thread, message, received: time(row, 6)? })
}

fn id(row: &Row) -> rusqlite::Result<TriggerId> {
    row.get(0).map(TriggerId)
}

impl Tx<'_> {
    /// Makes the place if it is new, and records who can read it now.
    pub fn open_place(&self, audience: &Audience, visibility: Visibility) -> Result<()> {
        let sql = "INSERT INTO places (source, name, visibility) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET visibility = ?3 WHERE visibility != ?3";
        self.execute(sql, params![audience.source, audience.place, visibility.to_string()])
            .map(drop)
    }

    pub fn visibility(&self, audience: &Audience) -> Result<Option<Visibility>> {
        let sql = "SELECT visibility FROM places WHERE source = ? AND name = ?";
        self.first(sql, [&audience.source, &audience.place], |row| name(row, 0))
    }

    /// The Thread with this root in an open place, made if it is new.
    pub fn open_thread(&self, audience: &Audience, root: &str) -> Result<Thread> {
        let sql = "INSERT INTO threads (place, root) VALUES (?, ?) ON CONFLICT DO NOTHING";
        self.execute(sql, params![self.place(audience)?, root])?;
        Ok(self.thread_by_root(audience, root)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    pub fn thread_by_root(&self, audience: &Audience, root: &str) -> Result<Option<Thread>> {
        let sql = "SELECT h.id, s.source, s.name, s.visibility, h.root
                   FROM threads h JOIN places s ON s.id = h.place
                   WHERE s.source = ? AND s.name = ? AND h.root = ?";
        self.first(sql, params![audience.source, audience.place, root], thread)
    }

    pub(crate) fn place(&self, audience: &Audience) -> Result<Option<i64>> {
        let sql = "SELECT id FROM places WHERE source = ? AND name = ?";
        self.first(sql, [&audience.source, &audience.place], |row| row.get(0))
    }

    pub fn find_thread(&self, id: ThreadId) -> Result<Option<Thread>> {
        let sql = "SELECT h.id, s.source, s.name, s.visibility, h.root
                   FROM threads h JOIN places s ON s.id = h.place WHERE h.id = ?";
        self.first(sql, [id.0], thread)
    }

    /// The caller gives it its [`Fate`] in the same transaction.
    pub fn add_trigger(&self, thread: Thread, message: Message) -> Result<Trigger> {
        let id = self.insert(
            "INSERT INTO triggers (place, thread, message_id, fate, received, scope, reply_to, sender,
                                   name, own, event, attached, bot, addressee, at, url, repo, text)
             SELECT place, id, ?, 'parked', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?
             FROM threads WHERE id = ?",
            params![
                message.id,
                Time(self.now()),
                message.scope,
                message.reply_to,
                message.from,
                message.name,
                message.own,
                message.event.as_ref().map(Json),
                (!message.attachments.is_empty()).then_some(Json(&message.attachments)),
                message.bot,
                message.addressee.to_string(),
                message.at.map(Time),
                message.url,
                message.repo,
                message.text,
                thread.id.0,
            ],
        )?;
        Ok(Trigger { id: TriggerId(id), thread, message, received: self.now() })
    }

    /// Makes it count as received when it was written.
    pub fn backdate(&self, id: TriggerId) -> Result<()> {
        let sql = "UPDATE triggers SET received = coalesce(at, received) WHERE id = ?";
        self.execute(sql, [id.0]).map(drop)
    }

    pub fn last_trigger(&self) -> Result<TriggerId> {
        self.one("SELECT coalesce(max(id), 0) FROM triggers", [], id)
    }

    pub fn trigger(&self, id: TriggerId) -> Result<Trigger> {
        self.one(triggers!("WHERE g.id = ?"), [id.0], trigger)
    }

    pub fn find_trigger(&self, id: TriggerId) -> Result<Option<Trigger>> {
        self.first(triggers!("WHERE g.id = ?"), [id.0], trigger)
    }

    pub fn trigger_by_message(&self, audience: &Audience, id: &str) -> Result<Option<Trigger>> {
        let sql = triggers!("WHERE g.message_id = ? AND g.place = ?");
        self.first(sql, params![id, self.place(audience)?], trigger)
    }

    /// The last Trigger that was received before `time`.
    pub fn last_trigger_before(&self, time: Timestamp) -> Result<TriggerId> {
        let sql = "SELECT id FROM triggers WHERE received < ? ORDER BY id DESC LIMIT 1";
        Ok(self.first(sql, [Time(time)], id)?.unwrap_or(TriggerId(0)))
    }

    /// Oldest first.
    pub fn triggers_after(&self, after: TriggerId, limit: u32) -> Result<Vec<Trigger>> {
        let sql = triggers!("WHERE g.id > ? ORDER BY g.id LIMIT ?");
        self.all(sql, params![after.0, limit], trigger)
    }

    /// Triggers of any place with this message id or link.
    pub fn triggers_named(&self, id_or_url: &str) -> Result<Vec<Trigger>> {
        let sql = triggers!("WHERE g.message_id = ?1 OR g.url = ?1 ORDER BY g.id");
        self.all(sql, [id_or_url], trigger)
    }

    /// Up to `limit` Triggers of a Thread before `before`, newest first. Echoes of the agent's own
    /// messages are left out: under a shared account they would pass for a person's.
    pub fn thread_before(
        &self,
        id: ThreadId,
        before: TriggerId,
        limit: u32,
    ) -> Result<Vec<Trigger>> {
        let sql = triggers!(
            "WHERE g.thread = ? AND g.id < ? AND g.detail IS NOT 'own' ORDER BY g.id DESC LIMIT ?"
        );
        self.all(sql, params![id.0, before.0, limit], trigger)
    }

    /// [`Self::thread_before`] for a whole place.
    pub fn place_before(
        &self,
        of: &Audience,
        before: TriggerId,
        limit: u32,
    ) -> Result<Vec<Trigger>> {
        let sql = triggers!(
            "WHERE g.place = ? AND g.id < ? AND g.detail IS NOT 'own' ORDER BY g.id DESC LIMIT ?"
        );
        self.all(sql, params![self.place(of)?, before.0, limit], trigger)
    }

    /// A Thread's opening message as it last stood before `before`. A forge's can be edited, and is
    /// then stored again under its id and a suffix.
    pub fn opening(&self, thread: &Thread, before: TriggerId) -> Result<Option<Trigger>> {
        // Each `+` keeps SQLite from walking back through the whole place.
        let sql = triggers!(
            "WHERE g.id = (SELECT max(id) FROM (
                 SELECT id FROM triggers WHERE message_id = ?2 AND place = ?1 UNION ALL
                 SELECT id FROM triggers WHERE message_id BETWEEN ?2 || '@' AND ?2 || '@~'
                                         AND +place = ?1
             ) WHERE +id < ?3)"
        );
        self.first(sql, params![self.place(&thread.audience)?, thread.root, before.0], trigger)
    }

    /// The Triggers just before and after this one in its Thread.
    pub fn neighbours(&self, of: &Trigger) -> Result<(Option<TriggerId>, Option<TriggerId>)> {
        let key = [of.thread.id.0, of.id.0];
        let before = "SELECT id FROM triggers WHERE thread = ? AND id < ? ORDER BY id DESC LIMIT 1";
        let after = "SELECT id FROM triggers WHERE thread = ? AND id > ? ORDER BY id LIMIT 1";
        let next = self.first(after, key, id)?.filter(|&next| next < self.unheard());
        Ok((self.first(before, key, id)?, next))
    }

    pub fn set_fate(&self, id: TriggerId, fate: Fate) -> Result<()> {
        let (fate, detail) = match fate {
            Fate::Filtered(filter) => ("filtered", Some(filter.to_string())),
            Fate::Waiting(strength) => ("waiting", Some(strength.to_string())),
            Fate::Parked => ("parked", None),
            Fate::Evaluated => ("evaluated", None),
            Fate::Delivered => ("delivered", None),
        };
        let changed = self.execute(
            "UPDATE triggers SET fate = ?1, detail = ?2
             WHERE id = ?3 AND (fate != ?1 OR detail IS NOT ?2)",
            params![fate, detail, id.0],
        )?;
        if changed > 0 && fate == "waiting" {
            self.signal(Signal::Work);
        } else if changed > 0 {
            self.signal(Signal::Progress);
            // A Worker that has read it may have handed it back, and then waits for just this.
            for input in self.inputs_of(id)?.iter().filter(|input| input.read) {
                self.signal(Signal::Ticket(input.ticket));
            }
        }
        Ok(())
    }

    pub fn fate(&self, id: TriggerId) -> Result<Fate> {
        self.one("SELECT fate, detail FROM triggers WHERE id = ?", [id.0], |row| {
            Ok(match row.get_ref(0)?.as_str()? {
                "filtered" => Fate::Filtered(name(row, 1)?),
                "waiting" => Fate::Waiting(name(row, 1)?),
                "parked" => Fate::Parked,
                "evaluated" => Fate::Evaluated,
                _ => Fate::Delivered,
            })
        })
    }

    pub fn set_returned(&self, id: TriggerId, returned: &Returned) -> Result<()> {
        let sql = "UPDATE triggers SET returned = ? WHERE id = ?";
        self.execute(sql, params![Json(returned), id.0]).map(drop)
    }

    pub fn returned(&self, id: TriggerId) -> Result<Option<Returned>> {
        self.one("SELECT returned FROM triggers WHERE id = ?", [id.0], |row| optional_json(row, 0))
    }

    /// The first waiting or parked Trigger of a Thread after `after`.
    pub fn next_undecided(&self, thread: ThreadId, after: TriggerId) -> Result<Option<TriggerId>> {
        let sql = "SELECT id FROM triggers INDEXED BY triggers_undecided
                   WHERE thread = ? AND id > ? AND fate IN ('waiting', 'parked')
                   ORDER BY id LIMIT 1";
        self.first(sql, [thread.0, after.0], id)
    }

    /// Threads with an explicit candidate, longest waiting first.
    pub fn waiting_threads(&self, limit: u32) -> Result<Vec<ThreadId>> {
        let sql = "SELECT DISTINCT thread FROM triggers INDEXED BY triggers_waiting
                   WHERE fate = 'waiting' AND detail = 'explicit' ORDER BY id LIMIT ?";
        self.all(sql, [limit], |row| row.get(0).map(ThreadId))
    }

    /// Inferred candidates in Threads that have no explicit one, longest waiting first: the place
    /// and Scope, the Thread, and when it came.
    pub fn waiting_inferred(&self, limit: u32) -> Result<Vec<(String, ThreadId, Timestamp)>> {
        let sql = "SELECT place || ' ' || scope, thread, received
                   FROM triggers g INDEXED BY triggers_waiting
                   WHERE fate = 'waiting' AND detail = 'inferred' AND NOT EXISTS (
                       SELECT 1 FROM triggers INDEXED BY triggers_undecided WHERE thread = g.thread
                       AND fate IN ('waiting', 'parked') AND detail = 'explicit'
                   ) ORDER BY id LIMIT ?";
        self.all(sql, [limit], |row| Ok((row.get(0)?, ThreadId(row.get(1)?), time(row, 2)?)))
    }

    /// Explicit candidates whose senders have not been told of a delay.
    pub fn waiting_untold(&self) -> Result<Vec<TriggerId>> {
        let sql = "SELECT id FROM triggers WHERE fate = 'waiting' AND detail = 'explicit'
                   AND id NOT IN (SELECT trigger FROM delays)";
        self.all(sql, [], id)
    }

    pub fn waiting_count(&self) -> Result<u32> {
        self.value("SELECT count(*) FROM triggers WHERE fate = 'waiting'", [])
    }

    /// Whether this is the first time that the sender is told of a delay.
    pub fn note_delay(&self, id: TriggerId) -> Result<bool> {
        Ok(self.execute("INSERT OR IGNORE INTO delays VALUES (?)", [id.0])? > 0)
    }
}
