//! How Tickets come about, what reaches them, and how they change.

use std::collections::BTreeSet;

use daemon::commands::Attempt;
use domain::{
    Action, Event, InputKind, Phase, Reply, ReplyKind, Stage, Status, Strength, Ticket, speech,
};
use serde_json::Value;
use store::{Happening, Result};

use super::Review;
use crate::record::{Cause, Known};
use crate::settings::{is_listed, is_trusted};
use crate::workers::Act;

impl Review<'_> {
    pub fn tickets(&mut self) -> Result<()> {
        let tickets = crate::all_tickets(self.tx)?;
        for ticket in &tickets[self.record.tickets.len()..] {
            self.accepted(ticket);
        }
        self.attached();
        self.delivered();
        for ticket in &tickets {
            let id = ticket.id;
            if self.record.tickets[&id].stopped {
                self.stays_stopped(ticket);
            } else if ticket.is_stopped() {
                self.stopped(ticket)?;
            }
            self.spoke(ticket);
            let known = self.record.tickets.get_mut(&id).unwrap();
            if known.ticket != *ticket {
                let before = std::mem::replace(&mut known.ticket, ticket.clone());
                self.changed(&before, ticket)?;
            }
        }
        self.launches(&tickets);
        self.timeline()
    }

    fn accepted(&mut self, ticket: &Ticket) {
        let (id, mandate) = (ticket.id, ticket.mandate());
        let mut accepts = self.decisions.iter().map(|it| &it.decision);
        let accept = accepts.find(|it| it.action == Action::Accept && it.ticket == Some(id));
        let accept = accept.unwrap_or_else(|| panic!("invariant 4: no accept made {id}"));
        let request = &self.record.triggers[&accept.trigger].trigger;
        let repo = &accept.proposal.as_ref().unwrap().repo;
        assert_eq!(
            (mandate.request, &mandate.audience, mandate.strength, &mandate.repo),
            (request.address(), &request.thread.audience, accept.strength, repo),
            "invariant 4: the Mandate of {id} is not what was accepted"
        );
        let explicit = mandate.strength == Strength::Explicit;
        let acknowledges =
            self.replies_of(id).filter(|it| says(&it.reply, ticket, speech::accepted));
        assert_eq!(acknowledges.count(), usize::from(explicit), "invariant 8: acknowledging {id}");
        let known = Known {
            ticket: ticket.clone(),
            stopped: false,
            waiting: BTreeSet::from_iter(explicit.then_some(request.id)),
            shared: Vec::new(),
            launched: 0,
            stepped: false,
            wanted: false,
            bot_rounds: 0,
            calls: 0,
            grace: 0,
            sealed: None,
            published: Vec::new(),
            pulls: BTreeSet::new(),
            read: BTreeSet::new(),
        };
        self.record.tickets.insert(id, known);
        let kind =
            mandate.approver.as_ref().map_or(mandate.strength.to_string(), |_| "approved".into());
        self.record.reach("mandate", kind);
    }

    /// A listed person's attach shares all that they wrote in that Thread, earlier messages too.
    fn attached(&mut self) {
        for (id, input) in &self.inputs {
            let trigger = &self.record.triggers[id].trigger;
            let attach = (Action::Attach, *id, Some(input.ticket));
            let mut decisions = self.decisions.iter().map(|it| &it.decision);
            let attached = decisions.any(|it| (it.action, it.trigger, it.ticket) == attach)
                || matches!(self.cause, Cause::Operator(ticket) if *ticket == input.ticket);
            let known = self.record.tickets.get_mut(&input.ticket).unwrap();
            let local = known.is_own(&trigger.thread.audience);
            if attached && !local && is_listed(&self.terms.policy, trigger) {
                known.shared.push((trigger.thread.id, trigger.message.from.clone()));
            }
        }
    }

    fn delivered(&mut self) {
        for (id, input) in &self.inputs {
            let (trigger, policy) = (&self.record.triggers[id].trigger, &self.terms.policy);
            let to = input.ticket;
            let known = self.record.tickets.get_mut(&to).unwrap();
            assert!(!known.stopped, "invariant 6: {to} got {id} after it was stopped");

            let sender = (trigger.thread.id, trigger.message.from.clone());
            let local = known.is_own(&trigger.thread.audience);
            assert!(local || known.shared.contains(&sender), "invariant 11: {id} is not for {to}");
            match input.kind {
                InputKind::FollowUp => {
                    assert!(is_trusted(policy, trigger), "invariant 5: {id} may not instruct {to}");
                    known.waiting.insert(*id);
                    (known.wanted, known.bot_rounds) = (true, 0);
                }
                InputKind::Signal => {
                    known.bot_rounds += 1;
                    let heeds = trigger.message.from == "ci" && known.bot_rounds <= 3;
                    let earlier = &known.published[..known.published.len().saturating_sub(1)];
                    let heeds = heeds
                        && match &trigger.message.event {
                            Some(Event::Ci { commit }) => !earlier.contains(commit),
                            Some(Event::Conflict | Event::Opened { .. }) | None => true,
                            Some(_) => false,
                        };
                    assert!(heeds, "invariant 12: {id} may not wake {to}");
                }
                InputKind::Held | InputKind::Context | InputKind::Notice => {}
            }
            self.record.reach("input", input.kind);
        }
    }

    fn spoke(&mut self, ticket: &Ticket) {
        let id = ticket.id;
        let known = self.record.tickets.get_mut(&id).unwrap();
        for said in self.replies.iter().filter(|it| it.ticket == Some(id)) {
            let reply = &said.reply;
            if says(reply, ticket, speech::retrying) {
                known.waiting.insert(said.to.trigger);
                (known.wanted, known.bot_rounds, known.calls) = (true, 0, 0);
            }
            // A retry that it catches up on may queue it again in the same transaction.
            if says(reply, ticket, speech::ended_with_its_pull) {
                let elsewhere =
                    |it: &_| self.record.triggers[it].trigger.thread.id != said.to.thread;
                known.waiting.retain(elsewhere);
            }
            let to = &self.record.triggers[&said.to.trigger];
            let asked = to.trigger.id == ticket.mandate().request.trigger
                || to.trigger.message.text.contains('/')
                || to.returned
                || to.inputs.iter().any(|it| it.ticket == id)
                || self.record.decisions.iter().any(|it| it.decision.trigger == to.trigger.id);
            assert!(asked, "speaking: {id} answers {}, which asked it nothing", to.trigger.id);
            if reply.kind == ReplyKind::Result {
                let due = match self.cause {
                    Cause::Worker(own, Act::Report(Status::Ready | Status::Dropped)) => *own == id,
                    Cause::Push(own, Attempt::Pushed(_)) => {
                        let head = self.record.origin.get(&id);
                        let named = head.is_some_and(|commit| reply.text.contains(commit));
                        *own == id && (named || says(reply, ticket, speech::withheld))
                    }
                    _ => false,
                };
                assert!(due, "invariant 7: {:?} gave a result of {id}", self.cause);
                let unread = |it: &store::Input| it.ticket == id && !it.read;
                known.waiting.retain(|it| {
                    let heard = &self.record.triggers[it];
                    heard.trigger.thread.id != said.to.thread || heard.inputs.iter().any(unread)
                });
            }
            let to = &self.record.triggers[&said.to.trigger].trigger;
            let unasked = ticket.mandate().strength == Strength::Inferred
                && to.id == ticket.mandate().request.trigger
                && self.record.triggers[&to.id].inputs.is_empty();
            let fitting = reply.kind == ReplyKind::Result || says(reply, ticket, speech::stopped);
            assert!(!unasked || fitting, "speaking: {id} is inferred, and said {:?}", reply.text);
        }
    }

    fn changed(&mut self, before: &Ticket, ticket: &Ticket) -> Result<()> {
        let (id, cause) = (ticket.id, self.cause);
        let kept = before.mandate() == ticket.mandate();
        assert!(kept, "invariant 5: {cause:?} changed the Mandate of {id}");
        self.pull_changed(before, ticket);
        let may_change = match cause {
            Cause::Worker(own, _) | Cause::Push(own, _) | Cause::Operator(own) => *own == id,
            Cause::Withdraw(thread) => ticket.mandate().request.thread == *thread,
            Cause::Sent | Cause::Approval | Cause::Rollback => false,
            _ => true,
        };
        assert!(may_change, "invariant 4: {cause:?} changed {id}");
        self.record.keep_secret(ticket.report.as_ref().map_or("", |it| &it.text));
        self.record.reach("stage", ticket.stage());
        if let Some(outcome) = ticket.outcome() {
            self.record.reach("outcome", outcome);
        }
        if ticket.assignment().number > before.assignment().number && !ticket.is_stopped() {
            self.woken(before, ticket)?;
        }
        let known = self.record.tickets.get_mut(&id).unwrap();
        known.stepped |= matches!(cause, Cause::Worker(_, Act::Step));
        if before.branch != ticket.branch {
            known.bot_rounds = 0;
        }
        if ticket.stage() != before.stage() {
            self.rested(before, ticket);
        }
        // A Worker that could not even start leaves them for the retry that it asks for.
        let may_leave = match ticket.stage() {
            Stage::Failed => !self.record.tickets[&id].stepped,
            Stage::Question | Stage::Review | Stage::Blocked | Stage::Ended => false,
            _ => true,
        };
        let stranded = !may_leave && self.tx.has_unread(id, InputKind::FollowUp)?;
        assert!(!stranded, "progress: {id} rests with a follow-up that it never read");
        Ok(())
    }

    fn woken(&mut self, before: &Ticket, ticket: &Ticket) -> Result<()> {
        let id = ticket.id;
        let by_person = self.record.tickets[&id].wanted;
        let by_bot =
            self.inputs.iter().any(|(_, it)| (it.ticket, it.kind) == (id, InputKind::Signal))
                && !matches!(before.stage(), Stage::Blocked | Stage::Failed)
                && (before.outcome().is_none() || before.pull != ticket.pull);
        let taken_up = matches!(self.cause, Cause::Push(_, Attempt::Pushed(_)))
            && ticket.open_pull().is_some()
            && self.tx.has_unread(id, InputKind::Signal)?;
        let known = self.record.tickets.get_mut(&id).unwrap();
        let afresh = before.branch != ticket.branch;
        let still_wanted = afresh
            && (!known.waiting.is_empty() || matches!(self.cause, Cause::Worker(_, Act::Afresh)));
        known.wanted |= still_wanted;
        if by_person && !matches!(before.stage(), Stage::Blocked | Stage::Failed) {
            known.grace = 2;
        }
        if taken_up {
            self.record.reach("pull", "taken_up");
        }
        let diverged = matches!(self.cause, Cause::Push(_, Attempt::Diverged(_)));
        let retried = self.replies_of(id).any(|it| says(&it.reply, ticket, speech::retrying));
        let to_read = self.tx.has_unread(id, InputKind::FollowUp)?;
        let reason =
            (by_person && (retried || to_read)) || by_bot || diverged || taken_up || still_wanted;
        assert!(reason, "invariant 12: {id} was queued with nothing to do");
        if before.outcome().is_some() {
            self.record.reach("world", "resumed");
        }
        Ok(())
    }

    /// Invariant 8 for follow-ups: in every Thread where somebody waits, something is said.
    fn rested(&mut self, before: &Ticket, ticket: &Ticket) {
        let (id, stage) = (ticket.id, ticket.stage());
        let rests = |stage| {
            matches!(
                stage,
                Stage::Question | Stage::Review | Stage::Blocked | Stage::Failed | Stage::Ended
            )
        };
        if !rests(stage) {
            return;
        }
        let told: Vec<_> = self.replies_of(id).map(|it| it.to.thread).collect();
        let unchanged = matches!(self.cause, Cause::Worker(_, Act::Report(Status::Unchanged)));
        assert!(!unchanged || told.is_empty(), "speaking: {id} is unchanged, and said something");
        let known = self.record.tickets.get_mut(&id).unwrap();
        // Where its pull request ends after it came to rest, they have been told how it stands.
        let told_before = rests(before.stage()) && !ticket.is_stopped();
        for waiting in known.waiting.iter().filter(|_| !told_before) {
            let heard = told.contains(&self.record.triggers[waiting].trigger.thread.id);
            assert!(heard || unchanged, "invariant 8: {id} is {stage}, and {waiting} was not told");
        }
        if matches!(stage, Stage::Review | Stage::Ended) {
            known.waiting.clear();
        }
        known.wanted = false;
    }

    fn stopped(&mut self, ticket: &Ticket) -> Result<()> {
        let id = ticket.id;
        let confirms = self.replies_of(id).filter(|it| says(&it.reply, ticket, speech::stopped));
        let confirmed: Vec<_> = confirms.map(|it| it.to).collect();
        let by_person = confirmed.iter().any(|to| {
            let trigger = &self.record.triggers[&to.trigger].trigger;
            let judged = self.decisions.iter().map(|it| &it.decision).any(|it| {
                (it.action, it.trigger, it.ticket) == (Action::Stop, trigger.id, Some(id))
            });
            is_listed(&self.terms.policy, trigger) && (trigger.message.text == "/stop" || judged)
        });
        assert!(by_person, "invariant 6: no listed person stopped {id}");
        let threads: BTreeSet<_> = confirmed.iter().map(|to| to.thread).collect();
        assert_eq!(threads.len(), confirmed.len(), "invariant 6: confirming the stop of {id}");
        let all: BTreeSet<_> =
            self.record.triggers.values().map(|it| it.trigger.thread.id).collect();
        for thread in all {
            assert!(self.tx.reach(thread, id)?.is_none(), "invariant 6: {id} follows {thread}");
        }
        self.record.tickets.get_mut(&id).unwrap().stopped = true;
        Ok(())
    }

    /// Only what was already spent or pushed may still be booked.
    fn stays_stopped(&self, ticket: &Ticket) {
        let id = ticket.id;
        let ended = ticket.is_stopped() && ticket.assignment().phase == Phase::Ended;
        assert!(ended, "invariant 6: {id} resumed");
        // The operator may still ask the host how it stands.
        let speaks = |it: &store::StoredReply| !says(&it.reply, ticket, speech::status);
        assert!(!self.replies_of(id).any(speaks), "invariant 6: {id} spoke again");
    }

    fn launches(&mut self, tickets: &[Ticket]) {
        let running: Vec<_> = tickets.iter().filter(|it| it.runs(it.assignment().number)).collect();
        let mut launched = Vec::new();
        for ticket in &running {
            if !self.record.running.contains(&ticket.id) {
                let (id, budget) = (ticket.id, self.terms.budget);
                assert!(matches!(self.cause, Cause::Plan), "slots: {:?} launched {id}", self.cause);
                let held = self.record.paused || self.record.model_down;
                let paid = self.record.affords(budget, ticket.strength());
                assert!(!held && paid, "budget: {id} launched while model work is held");
                let known = self.record.tickets.get_mut(&id).unwrap();
                (known.launched, known.stepped) = (ticket.assignment().number, false);
                launched.push(known.wanted);
            }
        }
        // Fewer slots in the settings end no Assignment, so only a launch can break the limit.
        let (count, slots) = (running.len(), self.terms.slots);
        if !launched.is_empty() && count > slots {
            let for_person = count == slots + 1 && launched.contains(&true);
            assert!(for_person, "slots: {count} Tickets run in {slots} slots");
            self.record.reach("world", "extra_slot");
        }
        self.record.running = running.iter().map(|it| it.id).collect();
    }

    fn timeline(&mut self) -> Result<()> {
        let (since, last) = (self.record.moment, self.tx.last_moment()?);
        // The timeline also has milestones, which any command may add and which are not read here.
        let tickets: Vec<_> =
            self.record.tickets.keys().copied().filter(|_| last > since).collect();
        for id in tickets {
            for moment in self.tx.timeline::<Value>(id, since)? {
                let own = matches!(*self.cause, Cause::Worker(own, _) if own == id);
                assert!(own, "invariant 4: {:?} wrote for {id}", self.cause);
                assert!(!self.record.tickets[&id].stopped, "invariant 6: {id} works on");
                self.record.keep_secret(&match moment.happening {
                    Happening::Entry(entry) => entry.to_string(),
                    Happening::Compacted(entries) => Value::from(entries).to_string(),
                    Happening::Note(note) => note,
                });
            }
        }
        self.record.moment = last;
        Ok(())
    }
}

/// On a forge a signature follows, and a title that quotes a chat is left out.
fn says(reply: &Reply, ticket: &Ticket, sentence: fn(&Ticket) -> String) -> bool {
    let sentence = sentence(ticket);
    reply.text.starts_with(&sentence)
        || reply.text.starts_with(&sentence.replace(&ticket.title, "…"))
}
