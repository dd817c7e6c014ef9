//! Every way in which a Ticket changes. Each returns what must follow in the same transaction.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::{Assignment, Outcome, Phase, Standing, Ticket, back_off};
use crate::{
    Address, Delivery, Language, Mandate, Proposal, ReplyKind, Report, Round, Spending, Status,
    Strength, TicketId, speech,
};

/// Failed launches after which those who wait are told why.
const FAILURES_WORTH_TELLING: u32 = 3;
/// What breaks a Worker this often would go on breaking it.
const BREAKDOWNS: u8 = 3;
/// Enough to find that a person's message on finished work needs nothing, or to hand it back.
const GRACE_STEPS: u8 = 2;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    Say {
        to: Address,
        kind: ReplyKind,
        text: String,
    },
    Publish(Delivery),
    /// Its branch is done with: nothing more is pushed there, and the Worker is told so.
    StartAfresh,
    /// Follow-ups that the Worker never read go back to Eval.
    ReturnUnread,
    /// Ends its Subscriptions and drops what it has not sent yet.
    CutOff,
}

impl Ticket {
    /// The only way to make a Ticket.
    pub fn accept(
        id: TicketId,
        proposal: &Proposal,
        mandate: Mandate,
        language: Language,
        branch_prefix: &str,
        now: Timestamp,
    ) -> (Self, Vec<Effect>) {
        let name = name(id, &proposal.name);
        let explicit = mandate.strength == Strength::Explicit;
        let ticket = Self {
            id,
            branch: format!("{branch_prefix}{name}"),
            name,
            language,
            generation: 0,
            abandoned: 0,
            shelved: None,
            builds_on_request: false,
            signal: None,
            title: proposal.title.clone(),
            askers: explicit.then_some(mandate.request).into_iter().collect(),
            unheard: None,
            mandate,
            standing: Standing::Working,
            before: None,
            assignment: pending(1, false, now),
            bot_rounds: BTreeMap::new(),
            report: None,
            commits: Vec::new(),
            delivery: None,
            pull: None,
            pitch: None,
            spent: Spending::default(),
            steps: 0,
            round: Round::default(),
            created: now,
            worked: Duration::ZERO,
        };
        let effects = ticket.tell(ReplyKind::Acknowledgement, &speech::accepted(&ticket));
        (ticket, effects)
    }

    /// Takes a name that tells nothing of its request, unless it has begun under the other.
    pub fn conceal_name(&mut self) {
        if self.steps == 0 {
            let prefix = self.branch_prefix().to_owned();
            self.name = name(self.id, "");
            self.branch = prefix + &self.workspace();
        }
    }

    /// A trusted person's follow-up was delivered.
    pub fn hear(&mut self, from: Address, now: Timestamp) {
        if self.is_stopped() {
            return;
        }
        self.bot_rounds.clear();
        self.owe(from);
        if self.runs(self.assignment.number) || self.standing == Standing::Publishing {
            self.unheard = Some(from);
        }
        self.wake(true, now);
    }

    /// A message from a bot that the Ticket [heeds](Self::heeds) was delivered.
    pub fn signal(&mut self, bot: &str, from: Address, now: Timestamp) {
        if self.heeds(bot) {
            self.signal = Some(from);
            *self.bot_rounds.entry(bot.to_ascii_lowercase()).or_default() += 1;
            self.wake(false, now);
        }
    }

    /// The Worker handed a follow-up back, so its sender waits for Eval instead.
    pub fn release(&mut self, from: Address) {
        self.askers.retain(|asker| *asker != from);
    }

    pub fn launch(&mut self, now: Timestamp) {
        if let Phase::Pending { .. } = self.assignment.phase {
            self.assignment.phase = Phase::Running { since: now };
        }
    }

    /// The Worker is about to take a step, so whatever kept it from working is over.
    pub fn step(&mut self) {
        self.unheard = None;
        self.assignment.failures = 0;
        self.assignment.stepped = true;
        if self.standing == Standing::Waiting {
            self.standing = Standing::Working;
        }
    }

    pub fn spend(&mut self, spending: Spending) {
        self.spent += spending;
        self.steps += 1;
        self.round.steps += 1;
        self.round.grace = self.round.grace.saturating_sub(1);
        self.round.tokens = self.round.tokens.saturating_add(spending.usage.weighted());
    }

    /// The Worker keeps its slot while it waits for a job, since the job keeps using the machine.
    pub fn await_job(&mut self) {
        if self.standing == Standing::Working {
            self.standing = Standing::Waiting;
        }
    }

    /// Puts a running Assignment back in its old place in the queue. `last_active` is the last
    /// time that it is known to have run.
    pub fn interrupt(&mut self, last_active: Timestamp) {
        if let Phase::Running { since } = self.assignment.phase {
            self.worked = self.worked_by(last_active);
            self.assignment.phase = Phase::Pending { due: since };
            self.standing = Standing::Working;
        }
    }

    /// The Worker could not be started, or its sandbox was lost, for a reason that may pass.
    pub fn undelivered(&mut self, cause: &str, now: Timestamp) -> Vec<Effect> {
        self.interrupt(now);
        self.assignment.failures += 1;
        self.assignment.phase = Phase::Pending { due: now + back_off(self.assignment.failures) };
        if self.assignment.failures == FAILURES_WORTH_TELLING {
            self.tell(ReplyKind::Problem, &speech::undelivered(self, cause))
        } else {
            Vec::new()
        }
    }

    /// Its steps since it had these `failures` came to nothing, so those still count.
    pub fn relapse(&mut self, failures: u32) {
        self.assignment.failures = failures;
    }

    /// Some of its work could not be saved, and went with its machine.
    pub fn tell_of_loss(&self, cause: &str) -> Vec<Effect> {
        match self.is_stopped() {
            true => Vec::new(),
            false => self.tell(ReplyKind::Problem, &speech::work_lost(self, cause)),
        }
    }

    /// Its Worker hung or died, and is started again unless that keeps happening.
    pub fn break_down(&mut self, cause: &str, now: Timestamp) -> Vec<Effect> {
        self.round.breakdowns = self.round.breakdowns.saturating_add(1);
        if self.round.breakdowns < BREAKDOWNS {
            self.undelivered(cause, now)
        } else {
            self.fail(cause, now)
        }
    }

    /// Takes a Worker's report. A `ready` one with changes goes to [`Self::publish`] instead.
    /// The error is for the Worker.
    pub fn take_report(&mut self, report: Report, now: Timestamp) -> Result<Vec<Effect>, String> {
        let text = report.text.as_str();
        let effects = match report.status {
            Status::Progress => Vec::new(),
            Status::Waiting => self.rest(Standing::Waiting, now),
            Status::Question => {
                self.rest(Standing::Question, now);
                self.call_for_help();
                self.tell(ReplyKind::Question, text)
            }
            Status::Blocked => self.block(text, now),
            Status::Failed => self.fail(text, now),
            Status::Ready => self.finish(&speech::result_without_change(self, text), now),
            Status::Dropped => {
                let said = self.tell(ReplyKind::Result, text);
                [said, self.rest(self.settled(Outcome::Dropped), now)].concat()
            }
            Status::Unchanged => {
                let before = self.before.ok_or(
                    "There is no earlier report to return to, so nobody would hear anything. \
                     Go on with the work, or report `ready` or `dropped`.",
                )?;
                return Ok(self.rest(before, now));
            }
        };
        self.report = Some(report);
        Ok(effects)
    }

    pub fn block(&mut self, why: &str, now: Timestamp) -> Vec<Effect> {
        self.give_up(Standing::Blocked, why, speech::gave_up, now)
    }

    /// It has reached `limit`, the value of a budget's `setting`.
    pub fn run_out(&mut self, setting: &str, limit: u64, now: Timestamp) -> Vec<Effect> {
        let why = speech::budget_spent(self.language, setting, limit);
        self.give_up(Standing::Blocked, &why, speech::out_of_budget, now)
    }

    pub fn fail(&mut self, why: &str, now: Timestamp) -> Vec<Effect> {
        self.give_up(Standing::Failed, why, speech::gave_up, now)
    }

    /// Only a person's message can be `by`. The error is for that person. `unsent` are the messages
    /// whose replies the stop drops; they get its confirmation instead.
    pub fn stop(
        &mut self,
        by: Address,
        unsent: &[Address],
        now: Timestamp,
    ) -> Result<Vec<Effect>, String> {
        if self.outcome().is_some() {
            return Err(speech::already_ended(self));
        }
        self.askers.extend(unsent);
        self.askers.retain(|asker| asker.thread != by.thread);
        self.askers.push(by);
        let confirmation = self.tell(ReplyKind::Answer, &speech::stopped(self));
        let ended = self.rest(Standing::Ended(Outcome::Stopped), now);
        Ok([vec![Effect::CutOff], confirmation, ended].concat())
    }

    /// Starts a new Assignment with a new round of budget. The error is for the person.
    pub fn retry(&mut self, by: Address, now: Timestamp) -> Result<Vec<Effect>, String> {
        let backing_off =
            self.assignment.failures > 0 && matches!(self.assignment.phase, Phase::Pending { .. });
        if self.is_stopped() {
            return Err(speech::stays_stopped(self));
        }
        if self.is_busy() && !backing_off {
            return Err(speech::nothing_to_retry(self));
        }
        self.owe(by);
        self.bot_rounds.clear();
        self.round = Round::default();
        self.before = None;
        self.queue(true, now);
        let text = speech::retrying(self);
        Ok(vec![Effect::Say { to: by, kind: ReplyKind::Acknowledgement, text }])
    }

    pub(super) fn owe(&mut self, to: Address) {
        if !self.askers.contains(&to) {
            self.askers.push(to);
        }
    }

    /// A running Worker reads the Input at its next step; one that publishes, when that is over.
    pub(super) fn wake(&mut self, for_person: bool, now: Timestamp) {
        match self.assignment.phase {
            // Work that has not begun gains nothing by jumping the queue.
            Phase::Pending { .. } => self.assignment.for_person |= for_person && self.steps > 0,
            Phase::Ended if self.standing != Standing::Publishing => {
                if for_person && matches!(self.standing, Standing::Review | Standing::Ended(_)) {
                    self.round.grace = GRACE_STEPS;
                }
                self.before = Some(self.standing);
                self.queue(for_person, now);
            }
            Phase::Running { .. } | Phase::Ended => {}
        }
    }

    pub(super) fn queue(&mut self, for_person: bool, now: Timestamp) {
        self.standing = Standing::Working;
        self.assignment = pending(self.assignment.number + 1, for_person, now);
    }

    /// Ends the Assignment, which frees its slot.
    pub(super) fn rest(&mut self, standing: Standing, now: Timestamp) -> Vec<Effect> {
        self.worked = self.worked_by(now);
        self.assignment.phase = Phase::Ended;
        self.assignment.failures = 0;
        self.standing = standing;
        self.before = None;
        self.unheard = None;
        self.round.grace = 0;
        if matches!(standing, Standing::Review | Standing::Ended(_)) {
            self.askers.clear();
        }
        if matches!(standing, Standing::Ended(Outcome::Merged | Outcome::Closed)) {
            self.turn_over();
        }
        Vec::from_iter(self.outcome().map(|_| Effect::ReturnUnread))
    }

    fn give_up(
        &mut self,
        standing: Standing,
        why: &str,
        wording: fn(&Self, &str) -> String,
        now: Timestamp,
    ) -> Vec<Effect> {
        if self.is_stopped() {
            return Vec::new();
        }
        let unheard = self.unheard;
        self.rest(standing, now);
        self.call_for_help();
        let status = if standing == Standing::Blocked { Status::Blocked } else { Status::Failed };
        self.report = Some(Report { status, text: why.to_owned() });
        let said = self.tell(ReplyKind::Problem, &wording(self, why));
        // A follow-up that just missed the last step counts as if it had come a moment later.
        if let Some(from) = unheard {
            self.hear(from, now);
        }
        said
    }

    /// When work that a bot set off on its pull request needs a person, that is the requester.
    fn call_for_help(&mut self) {
        if self.askers.is_empty()
            && self.open_pull().is_some()
            && self.mandate.strength == Strength::Explicit
        {
            self.owe(self.mandate.request);
        }
    }

    /// A result is the one thing that inferred work says too. What a bot set off on a pull request
    /// is reported there, and not to the requester again.
    pub(super) fn finish(&mut self, result: &str, now: Timestamp) -> Vec<Effect> {
        if self.askers.is_empty() {
            self.owe(self.open_pull().and(self.signal).unwrap_or(self.mandate.request));
        }
        let said = self.tell(ReplyKind::Result, result);
        [said, self.rest(self.settled(Outcome::Completed), now)].concat()
    }

    /// Where a Ticket stands when its Worker has no more to do. What it published still counts.
    fn settled(&self, outcome: Outcome) -> Standing {
        match (&self.pull, self.live_delivery()) {
            _ if self.open_pull().is_some() => Standing::Review,
            (_, Some(_)) => Standing::Ended(Outcome::Completed),
            (pull, None) => {
                Standing::Ended(pull.as_ref().and_then(|it| it.outcome).unwrap_or(outcome))
            }
        }
    }

    pub(super) fn tell(&self, kind: ReplyKind, text: &str) -> Vec<Effect> {
        self.askers()
            .into_iter()
            .map(|to| Effect::Say { to, kind, text: text.to_owned() })
            .collect()
    }
}

fn name(id: TicketId, slug: &str) -> String {
    format!("{}-{}", id.0, if slug.is_empty() { "work" } else { slug })
}

fn pending(number: u32, for_person: bool, now: Timestamp) -> Assignment {
    Assignment {
        number,
        phase: Phase::Pending { due: now },
        for_person,
        queued: now,
        failures: 0,
        stepped: false,
    }
}
