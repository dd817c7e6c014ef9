//! Work that nobody asked for: when it is judged, whether it starts, and what people make of it.

use std::collections::BTreeMap;

use domain::eval::Candidate;
use domain::precedent::{Precedent, repeated};
use domain::{
    Action, Decision, DecisionId, Leave, Proposal, Review, Spending, Strength, ThreadId, TicketId,
    Trigger, Visibility,
};
use jiff::{SignedDuration, Timestamp};
use store::{Column, Counts, Result};

use super::{CANDIDATES, Context, Refusable, accept, unacted};

/// The rule by which the inferred candidates of one Scope share an Eval.
#[derive(Debug)]
pub struct Settling {
    /// When it has no more to wait for.
    pub due: Timestamp,
    room: usize,
}

impl Settling {
    pub fn since(first: Timestamp, settle_ms: u32) -> Self {
        Self { due: first + SignedDuration::from_millis(settle_ms.into()), room: CANDIDATES }
    }

    /// Takes one more candidate, if there is room. The last that fits ends the wait.
    pub fn take(&mut self, now: Timestamp) -> bool {
        let Some(room) = self.room.checked_sub(1) else { return false };
        self.room = room;
        if room == 0 {
            self.due = self.due.min(now);
        }
        true
    }
}

/// The inferred candidates that wait in one Scope of one place.
#[derive(Debug)]
pub(super) struct Batch {
    pub threads: Vec<ThreadId>,
    pub settling: Settling,
}

/// Longest waiting first. A Thread with an explicit candidate is in none: it is judged at once.
pub(super) fn batches(cx: &Context, limit: u32) -> Result<Vec<Batch>> {
    let now = cx.tx.now();
    let mut batches = Vec::<Batch>::new();
    let mut by_scope = BTreeMap::new();
    for (scope, thread, received) in cx.tx.waiting_inferred(limit)? {
        let index = *by_scope.entry(scope).or_insert(batches.len());
        if index == batches.len() {
            // A clock that was set back holds up nothing.
            let wait = if received > now { 0 } else { cx.terms.policy.settle_ms };
            let settling = Settling::since(received.min(now), wait);
            batches.push(Batch { threads: Vec::new(), settling });
        }
        let batch = &mut batches[index];
        if batch.settling.take(now) && !batch.threads.contains(&thread) {
            batch.threads.push(thread);
        }
    }
    Ok(batches)
}

/// What the host makes of a model's accept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Grant {
    /// Under these of the matched rules.
    Start(Vec<String>),
    /// It is a `would_accept`, for this reason if the mode is not the reason.
    Offer(Option<String>),
    Refuse(String),
}

impl Grant {
    /// The model's reason, after the host's own if it has one.
    pub fn explain(&self, reason: &str) -> String {
        match self {
            Self::Offer(Some(why)) | Self::Refuse(why) => format!("{why} {reason}"),
            Self::Offer(None) | Self::Start(_) => reason.to_owned(),
        }
    }
}

/// `started` is how many Tickets each rule has started that day.
pub fn grant(
    cx: &Context,
    Candidate { trigger, strength, .. }: &Candidate,
    proposal: &Proposal,
    started: &Counts,
) -> Result<Grant> {
    if *strength == Strength::Explicit {
        return Ok(Grant::Start(Vec::new()));
    }
    if let Some(rejected) = cx.tx.rejection_before(trigger.address())? {
        return Ok(Grant::Refuse(format!("A person rejected {rejected} in this Thread.")));
    }
    let precedents = cx.tx.precedents(std::slice::from_ref(&proposal.repo))?;
    if let Some(earlier) = repeated(&precedents, trigger) {
        let ticket = earlier.ticket;
        let Some(outcome) = earlier.outcome else {
            return Ok(Grant::Refuse(format!("{ticket} is open for the same.")));
        };
        let why = format!("A person {outcome} {ticket}, which was for the same.");
        // A schedule says the same words each time, so a refusal would end it for good, unseen.
        return Ok(if trigger.message.bot { Grant::Offer(Some(why)) } else { Grant::Refuse(why) });
    }
    Ok(match cx.terms.policy.leave(&proposal.rules, started) {
        Leave::Start(_) if trigger.thread.visibility == Visibility::Confidential => {
            let why = "It was said in confidence, and only a person may have its fix published.";
            Grant::Offer(Some(why.into()))
        }
        Leave::Start(rules) => Grant::Start(rules),
        Leave::Observe => Grant::Offer(None),
        Leave::Capped(rule) => {
            Grant::Offer(Some(format!("The rule `{rule}` has reached its `per_day`.")))
        }
    })
}

/// Books a proposal to the `rules` that it matched. `tokens` is its message's share of the Eval,
/// and `earlier` what was proposed for that message before.
pub(super) fn record_match(
    cx: &Context,
    candidate: &Candidate,
    rules: &[String],
    earlier: &[Proposal],
    tokens: u64,
) -> Result<()> {
    // To evaluate a message again does not make it match twice.
    let is_new = |rule: &&String| !earlier.iter().any(|it| it.rules.contains(rule));
    cx.tx.add_to_record(rules.iter().filter(is_new), Column::Matched, 1)?;
    cx.tx.add_to_record(rules, Column::Tokens, tokens.cast_signed())?;
    if candidate.strength == Strength::Inferred {
        cx.tx.settle_repeats(candidate.trigger.id)?;
    }
    Ok(())
}

/// Accepts a `would_accept` in a person's name, even one that was rejected.
pub fn approve(cx: &Context, id: DecisionId, by: &str) -> Refusable<TicketId> {
    let (decision, proposal, request) = match offer(cx, id)? {
        Ok(offer) => offer,
        Err(refusal) => return Ok(Err(refusal)),
    };
    if !cx.terms.policy.repos_for(request.source(), &request.message).contains(&proposal.repo) {
        return Ok(Err(format!("The settings no longer allow {} there.", proposal.repo)));
    }
    // Its limits would be lost with it.
    if let Some(gone) = proposal.rules.iter().find(|it| !cx.terms.policy.rules.contains_key(*it)) {
        return Ok(Err(format!(
            "The rule `{gone}` is no longer enabled. Enable it, or ask for this work yourself."
        )));
    }
    let precedents = cx.tx.precedents(std::slice::from_ref(&proposal.repo))?;
    if let Some(Precedent { ticket, outcome: None, .. }) = repeated(&precedents, &request) {
        return Ok(Err(format!(
            "{ticket} is open for the same. To add to it: superagent ticket reply {ticket} TEXT"
        )));
    }
    if cx.tx.review(id)?.is_some() {
        cx.tx.add_to_record(&proposal.rules, Column::Rejected, -1)?;
    }
    cx.tx.add_to_record(&proposal.rules, Column::Approved, 1)?;
    cx.tx.set_review(id, request.thread.id, Review::Approved, by)?;
    let ticket = accept(cx, &request, decision.strength, &proposal, Some(by), Spending::default())?;
    let approval = Decision {
        action: Action::Accept,
        reason: format!("{by} approved {id}."),
        ticket: Some(ticket),
        policy: cx.terms.version.clone(),
        ..decision
    };
    cx.tx.add_decision(None, &approval)?;
    Ok(Ok(ticket))
}

/// Records that a `would_accept` was wrong. To say so twice changes nothing.
pub fn reject(cx: &Context, id: DecisionId, by: &str) -> Refusable<()> {
    let (_, proposal, request) = match offer(cx, id)? {
        Ok(offer) => offer,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let mut later = cx.tx.decisions_on(request.id)?.into_iter().filter(|it| it.id > id);
    if let Some(again) = later.rfind(|it| it.decision.would_accept())
        && !cx.tx.is_unsettled(id)?
        && cx.tx.is_unsettled(again.id)?
        && cx.tx.review(id)?.is_none()
    {
        return Ok(Err(format!("The message of {id} was evaluated again, as {}.", again.id)));
    }
    if cx.tx.review(id)?.is_none() {
        cx.tx.add_to_record(&proposal.rules, Column::Rejected, 1)?;
        cx.tx.set_review(id, request.thread.id, Review::Rejected, by)?;
    }
    Ok(Ok(()))
}

/// A `would_accept` that has led to no work.
fn offer(cx: &Context, id: DecisionId) -> Refusable<(Decision, Proposal, Trigger)> {
    let decision = match unacted(cx, id)? {
        Ok(decision) => decision,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let Some(proposal) = decision.proposal.clone().filter(|_| decision.would_accept()) else {
        let why = format!("{id} is no would_accept. To evaluate it again: decision retry {id}");
        return Ok(Err(why));
    };
    let request = cx.tx.trigger(decision.trigger)?;
    Ok(Ok((decision, proposal, request)))
}
