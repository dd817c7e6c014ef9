//! What a running Worker may do to the state. All of it goes through [`Seat::take`], so a Worker
//! reaches only its own Ticket, and nothing at all once its Assignment is over.

use agent::Entry;
use domain::{Allowance, Effect, InputKind, Spending, Ticket, TicketId, text};
use store::{Column, Result};

use super::{Context, Terms, read_inputs, save};

const WHY_CHARS: usize = 2_000;
const BUDGET_LOW: &str = "You have used 80% of this Ticket's budget. Report `ready` soon. If \
                          work is left then, say what, and make it a draft.";

/// One Assignment of one Ticket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat {
    pub ticket: TicketId,
    pub number: u32,
}

/// A running Assignment within one transaction.
pub struct Assigned<'a> {
    pub cx: &'a Context<'a>,
    pub ticket: Ticket,
    pub(super) effects: Vec<Effect>,
}

impl Seat {
    /// Books what the Worker has spent, and runs `act` if the Assignment still runs.
    pub fn take<T>(
        self,
        cx: &Context,
        spent: Option<Spending>,
        act: impl FnOnce(&mut Assigned) -> Result<T>,
    ) -> Result<Option<T>> {
        let before = cx.tx.ticket(self.ticket)?;
        let mut assigned = Assigned { cx, ticket: before.clone(), effects: Vec::new() };
        if let Some(spent) = spent {
            cx.tx.spend_today(spent.usage, before.strength())?;
            let tokens = spent.usage.total().cast_signed();
            cx.tx.add_to_record(before.mandate().rule_names(), Column::Tokens, tokens)?;
            assigned.ticket.spend(spent);
        }
        let value = before.runs(self.number).then(|| act(&mut assigned)).transpose()?;
        if assigned.ticket != before || !assigned.effects.is_empty() {
            save(cx, &assigned.ticket, assigned.effects)?;
        }
        Ok(value)
    }
}

impl Assigned<'_> {
    /// Appends to the transcript. Returns the entry as stored, without any credential.
    pub fn store(&self, entry: Entry) -> Result<Entry> {
        let entry = redacted(self.cx.terms, entry);
        self.cx.tx.add_entry(self.ticket.id, &entry)?;
        Ok(entry)
    }

    /// Starts the transcript again.
    pub fn restart(&self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let entries: Vec<_> = entries.into_iter().map(|it| redacted(self.cx.terms, it)).collect();
        self.cx.tx.add_compaction(self.ticket.id, &entries)?;
        Ok(entries)
    }

    pub fn note(&self, note: String) -> Result<()> {
        self.cx.tx.add_note(self.ticket.id, &self.cx.terms.credentials.redact(note))
    }

    /// Whether the budgets pay for one more model call.
    pub fn affords_a_step(&self) -> Result<bool> {
        let allowance = self.cx.terms.budget.allowance(self.ticket.round);
        Ok(self.day_allows()? && !matches!(allowance, Allowance::Spent(..)))
    }

    fn day_allows(&self) -> Result<bool> {
        let affordable = self.cx.terms.budget.affords(self.cx.tx.today()?);
        Ok(affordable.is_some_and(|weakest| self.ticket.strength() >= weakest))
    }

    /// Stores `news` and the unread Inputs, and returns them. `None` if a budget ends the turn.
    pub fn begin_step(&mut self, news: Vec<Entry>) -> Result<Option<Vec<Entry>>> {
        let now = self.cx.tx.now();
        self.ticket.step();
        let allowance = self.cx.terms.budget.allowance(self.ticket.round);
        if allowance == Allowance::Low && !std::mem::replace(&mut self.ticket.round.warned, true) {
            self.cx.tx.add_notice(self.ticket.id, BUDGET_LOW)?;
        }
        let entries = news.into_iter().chain(read_inputs(self.cx, &self.ticket)?);
        let entries = entries.map(|entry| self.store(entry)).collect::<Result<_>>()?;
        if let Allowance::Spent(setting, limit) = allowance {
            self.effects.extend(self.ticket.run_out(setting, limit, now));
        } else if !self.day_allows()? {
            self.ticket.interrupt(now);
        } else {
            return Ok(Some(entries));
        }
        Ok(None)
    }

    pub fn has_news(&self) -> Result<bool> {
        let unread = |kind| self.cx.tx.has_unread(self.ticket.id, kind);
        Ok(unread(InputKind::FollowUp)? || unread(InputKind::Signal)?)
    }

    /// Ends the Assignment for one on a new branch, if [`Ticket::branch_ended`] says so.
    pub fn start_afresh(&mut self) -> bool {
        let afresh = self.ticket.branch_ended(self.cx.tx.now());
        self.effects.extend(afresh.then_some(Effect::StartAfresh));
        afresh
    }

    /// Redacted before it is clipped, which could leave half of a credential.
    pub(super) fn presentable(&self, why: &str) -> String {
        text::clip(&self.cx.terms.credentials.redact(why.to_owned()), WHY_CHARS)
    }

    pub fn block(&mut self, why: &str) {
        let why = self.presentable(why);
        self.effects.extend(self.ticket.block(&why, self.cx.tx.now()));
    }

    pub fn fail(&mut self, why: &str) {
        let why = self.presentable(why);
        self.effects.extend(self.ticket.fail(&why, self.cx.tx.now()));
    }

    pub fn undelivered(&mut self, cause: &str) -> Result<()> {
        let cause = self.cx.terms.credentials.redact(cause.to_owned());
        self.effects.extend(self.ticket.undelivered(&cause, self.cx.tx.now()));
        self.note(format!("Held up, and will be tried again: {cause}"))
    }
}

/// A turn's last checkpoint is taken when its Assignment is over, and so needs no Seat.
pub fn tell_of_loss(cx: &Context, ticket: TicketId, cause: &str) -> Result<()> {
    let ticket = cx.tx.ticket(ticket)?;
    save(cx, &ticket, ticket.tell_of_loss(&cx.terms.credentials.redact(cause.to_owned())))
}

/// A model's own answer stays as it is: it can hold no credential, having never seen one.
pub fn redacted(terms: &Terms, mut entry: Entry) -> Entry {
    if let Entry::Told { text, .. } | Entry::Returned { text, .. } = &mut entry {
        *text = terms.credentials.redact(std::mem::take(text));
    }
    entry
}
