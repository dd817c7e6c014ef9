//! Judgements become Decisions, with all that they set going.

use std::collections::BTreeSet;

use domain::eval::{Candidate, Judgement, Verdict};
use domain::{
    Action, Addressee, Control, Decision, DecisionId, Fate, Language, Leave, Mandate, Proposal,
    Reach, ReplyKind, Spending, Strength, Ticket, TicketId, Trigger, Visibility, speech, text,
};
use store::Result;

use super::{
    Context, Eval, Grant, Refusable, answer_control, attach, gather, grant, is_exposed, place,
    record_match, save, say,
};

const REASON_CHARS: usize = 1_000;

/// Ends an Eval. If it is out of date, its judgements are discarded and its candidates wait for
/// the next.
pub fn conclude_eval(
    cx: &Context,
    eval: &Eval,
    judgements: &[Judgement],
    spending: Spending,
) -> Result<()> {
    cx.tx.spend_today(spending.usage, eval.case.strength())?;
    if eval.policy != cx.terms.version || is_overtaken(cx, eval, judgements)? {
        return Ok(());
    }
    let record = cx.tx.add_eval(spending, &eval.seen)?;
    eval.exchange.iter().try_for_each(|exchange| cx.tx.add_exchange(record, exchange))?;
    let mut unbooked = spending;
    let mut subscribed = BTreeSet::new();
    let share = spending.usage.total() / eval.case.candidates.len() as u64;
    for own in judgements.chunk_by(|a, b| a.candidate == b.candidate) {
        let candidate = &eval.case.candidates[own[0].candidate];
        let trigger = &candidate.trigger;
        // Once the Thread has a Ticket, what was written after the request is a follow-up, just
        // as if it had come a moment later. So quick corrections never make a second Ticket.
        let stops = own.iter().any(|it| matches!(it.verdict, Verdict::Stop(_)));
        let follows =
            subscribed.contains(&trigger.thread.id) && candidate.returned.is_none() && !stops;
        if follows || !matches!(cx.tx.fate(trigger.id)?, Fate::Waiting(_)) {
            continue;
        }
        cx.tx.set_fate(trigger.id, Fate::Evaluated)?;
        let earlier = cx.tx.decisions_on(trigger.id)?.into_iter();
        let earlier: Vec<_> = earlier.filter_map(|it| it.decision.proposal).collect();
        for judgement in own {
            let decision = carry_out(cx, candidate, judgement, &mut unbooked)?;
            if matches!(decision.action, Action::Accept | Action::Attach) {
                subscribed.insert(trigger.thread.id);
            }
            if let (Some(_), Verdict::Accept(Proposal { rules, .. })) =
                (&decision.proposal, &judgement.verdict)
            {
                record_match(cx, candidate, rules, &earlier, share)?;
            }
            cx.tx.add_decision(Some(record), &decision)?;
        }
    }
    let threads: BTreeSet<_> = eval.case.candidates.iter().map(|it| it.trigger.thread.id).collect();
    threads.into_iter().try_for_each(|thread| gather(cx, thread).map(drop))
}

/// Whether it would start inferred work on a repository that has got a Ticket which it never saw.
/// Two people may have told of one fault in two chats at once.
fn is_overtaken(cx: &Context, eval: &Eval, judgements: &[Judgement]) -> Result<bool> {
    for judgement in judgements.iter().filter(|_| eval.case.strength() == Strength::Inferred) {
        if let Verdict::Accept(Proposal { repo, rules, .. }) = &judgement.verdict
            && matches!(cx.terms.policy.leave(rules, &cx.tx.started_today()?), Leave::Start(_))
            && let [newest] = &cx.tx.open_tickets_on(std::slice::from_ref(repo), 1)?[..]
            && newest.id > eval.last_ticket
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The first Ticket that an Eval makes takes over what is `unbooked` of its cost.
fn carry_out(
    cx: &Context,
    candidate: &Candidate,
    judgement: &Judgement,
    unbooked: &mut Spending,
) -> Result<Decision> {
    let Candidate { trigger, strength, returned, .. } = candidate;
    let explicit = *strength == Strength::Explicit;
    let language = Language::of(&trigger.message.text);
    let reply = |kind, text, ticket| say(cx, trigger.address(), kind, text, ticket);
    let mut reason = judgement.reason.clone();
    let (mut action, mut ticket, mut proposed) = (judgement.verdict.action(), None, None);
    match &judgement.verdict {
        Verdict::Accept(proposal) => {
            let grant = grant(cx, candidate, proposal, &cx.tx.started_today()?)?;
            reason = grant.explain(&reason);
            match grant {
                Grant::Start(rules) => {
                    cx.tx.count_start(&rules)?;
                    let proposal = Proposal { rules, ..proposal.clone() };
                    let spent = std::mem::take(unbooked);
                    ticket = Some(accept(cx, trigger, *strength, &proposal, None, spent)?);
                    proposed = Some(proposal);
                }
                Grant::Offer(_) => (action, proposed) = (Action::Ignore, Some(proposal.clone())),
                Grant::Refuse(_) => action = Action::Ignore,
            }
        }
        Verdict::Attach(id) => {
            let target = cx.tx.ticket(*id)?;
            match attach(cx, &target, trigger)? {
                // A follow-up gets no acknowledgement, whichever way it took.
                Ok(()) if returned.is_some() => {}
                Ok(()) => reply(
                    ReplyKind::Acknowledgement,
                    speech::attached(language, &target),
                    Some(&target),
                )?,
                Err(refusal) => reply(ReplyKind::Answer, refusal, None)?,
            }
            ticket = Some(*id);
        }
        Verdict::Answer(text) => reply(ReplyKind::Answer, text.clone(), None)?,
        Verdict::Stop(id) => {
            answer_control(cx, Control::Stop, *id, trigger.address())?;
            ticket = Some(*id);
        }
        Verdict::Ignore(text) => {
            let handed_back = returned.as_ref().is_some_and(|it| it.reason.is_some());
            let asked = trigger.message.addressee == Addressee::Agent || handed_back;
            if explicit && asked {
                let text =
                    text.clone().unwrap_or_else(|| speech::ignored(language, &judgement.reason));
                reply(ReplyKind::Answer, text, None)?;
            }
        }
        Verdict::Unavailable => {
            let earlier = cx.tx.decisions_on(trigger.id)?;
            if explicit && earlier.iter().all(|it| it.decision.action != Action::Unavailable) {
                reply(ReplyKind::Problem, speech::unavailable(language), None)?;
            }
        }
    }
    Ok(Decision {
        trigger: trigger.id,
        action,
        strength: *strength,
        reason: text::line(&cx.terms.credentials.redact(reason), REASON_CHARS),
        proposal: proposed,
        ticket,
        policy: cx.terms.version.clone(),
    })
}

/// Ticket, Mandate, Subscription, Assignment and acknowledgement.
pub(super) fn accept(
    cx: &Context,
    request: &Trigger,
    strength: Strength,
    proposal: &Proposal,
    approver: Option<&str>,
    spent: Spending,
) -> Result<TicketId> {
    let rules = &cx.terms.policy.rules;
    let rules = rules.iter().filter(|(name, _)| proposal.rules.contains(name));
    let mandate = Mandate {
        request: request.address(),
        requester: request.message.sender().to_owned(),
        audience: request.thread.audience.clone(),
        strength,
        approver: approver.map(str::to_owned),
        repo: proposal.repo.clone(),
        extent: proposal.extent.clone(),
        rules: rules.map(|(name, rule)| (name.clone(), rule.instruction.clone())).collect(),
        paths: cx.terms.policy.paths_under(&proposal.rules),
        policy: cx.terms.version.clone(),
    };
    let (id, language) = (cx.tx.next_ticket_id()?, Language::of(&request.message.text));
    let (name, title) = match request.thread.visibility {
        // Its title becomes that of commits and of the pull request, and is said there.
        Visibility::Confidential => (String::new(), speech::discreet_title(language)),
        // A branch's name must not tell the public of a chat.
        _ if request.thread.is_in_chat() && is_exposed(cx, &proposal.repo)? => {
            (String::new(), proposal.title.clone())
        }
        _ => (proposal.name.clone(), proposal.title.clone()),
    };
    let proposal = &Proposal { name, title, ..proposal.clone() };
    let (mut ticket, effects) =
        Ticket::accept(id, proposal, mandate, language, &cx.terms.branch_prefix, cx.tx.now());
    ticket.spent = spent;
    save(cx, &ticket, effects)?;
    cx.tx.subscribe(request.thread.id, id, &Reach::Whole)?;
    cx.tx.settle_beside(request.address())?;
    Ok(id)
}

/// Sends a Decision's message through the gate and Eval again.
pub fn evaluate_again(cx: &Context, id: DecisionId) -> Refusable<Fate> {
    match unacted(cx, id)? {
        Ok(decision) => place(cx, &cx.tx.trigger(decision.trigger)?).map(Ok),
        Err(refusal) => Ok(Err(refusal)),
    }
}

/// A Decision that has led to no work, and is not being judged again.
pub(super) fn unacted(cx: &Context, id: DecisionId) -> Refusable<Decision> {
    let Some(stored) = cx.tx.find_decision(id)? else {
        return Ok(Err(format!("There is no {id}. `superagent decisions` lists them.")));
    };
    let decision = stored.decision;
    // A message may hold several proposals, and each can be approved once.
    // What it went to before it was found unavailable has given it back.
    let since = if decision.action == Action::Unavailable { id } else { DecisionId(0) };
    let others = cx.tx.decisions_on(decision.trigger)?.into_iter();
    let others = others.filter(|it| it.id >= since).map(|it| it.decision);
    let mut same = others.filter(|it| !decision.would_accept() || it.proposal == decision.proposal);
    if let Some(ticket) = same.find_map(|it| it.ticket) {
        return Ok(Err(format!("The message of {id} has already gone to {ticket}.")));
    }
    Ok(match cx.tx.fate(decision.trigger)? {
        Fate::Evaluated => Ok(decision),
        _ => {
            Err(format!("The message of {id} has been taken up again; `superagent why` shows how."))
        }
    })
}
