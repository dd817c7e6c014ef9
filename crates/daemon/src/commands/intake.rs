//! A message becomes a Trigger, and a Trigger gets its fate.

use std::collections::BTreeMap;

use domain::{
    Addressee, Audience, Event, Fate, Filter, InputKind, Language, Message, Reach, Receipt,
    ReplyKind, Route, Strength, Subscriber, Thread, Trigger, TriggerId, speech, text,
};
use sources::Followed;
use store::Result;

use super::{
    Context, answer_control, apply_to_pull, awaits_reopening, deliver, granted,
    hold_if_before_restore, is_its_pull, react, say,
};

/// Among how many of the latest Tickets an ended one's Threads are still caught up on.
const LATELY: u32 = 100;

pub fn receive(cx: &Context, source: &str, message: Message) -> Result<Receipt> {
    let trigger = match record(cx, source, message)? {
        Recorded::New(trigger) => trigger,
        Recorded::Known(receipt) => return Ok(receipt),
    };
    let Trigger { thread, message, .. } = &*trigger;
    let settled = if message.event.as_ref().is_some_and(Event::is_history) && !message.own {
        Some(Fate::Filtered(Filter::History))
    } else if apply_to_pull(cx, &trigger)? && (message.own || message.addressee != Addressee::Agent)
    {
        Some(Fate::Delivered)
    } else if message.own || cx.tx.reply_by_message(&thread.audience, &message.id)?.is_some() {
        Some(Fate::Filtered(Filter::Own))
    } else {
        None
    };
    if let Some(fate) = settled {
        cx.tx.set_fate(trigger.id, fate)?;
        return Ok(Receipt::New);
    }
    if hold_if_before_restore(cx, &trigger)? {
        return Ok(Receipt::New);
    }
    for (ticket, reach) in cx.tx.subscribers(trigger.thread.id)? {
        if reach == Reach::Context && ticket.outcome().is_none() {
            cx.tx.add_input(ticket.id, InputKind::Context, trigger.id)?;
        }
    }
    if message.event == Some(Event::Scheduled) {
        withdraw_previous_run(cx, &trigger)?;
    }
    if would_count_under_its_byline(cx, &trigger)? {
        let text = speech::perhaps_edited(Language::of(&trigger.message.text));
        say(cx, trigger.address(), ReplyKind::Problem, text, None)?;
    }
    place(cx, &trigger)?;
    Ok(Receipt::New)
}

/// Whether nobody's word would have been a request or a follow-up, had it been known to be its
/// author's. They wait for an answer all the same.
fn would_count_under_its_byline(cx: &Context, trigger: &Trigger) -> Result<bool> {
    let policy = &cx.terms.policy;
    let Some(author) = trigger.message.byline.clone().filter(|_| !policy.trusts(trigger)) else {
        return Ok(false);
    };
    let mut signed = trigger.clone();
    signed.message.from = author;
    Ok(match route(cx, &signed)? {
        Route::Control(..) | Route::Eval => true,
        Route::Deliver(inputs) => inputs.iter().any(|(_, kind)| *kind == InputKind::FollowUp),
        Route::Gate => policy.admit(&signed) == Ok(Strength::Explicit),
    })
}

/// Runs must not pile up during a pause or an outage: the latest stands for all.
fn withdraw_previous_run(cx: &Context, run: &Trigger) -> Result<()> {
    for previous in cx.tx.place_before(&run.thread.audience, run.id, 1)? {
        if matches!(cx.tx.fate(previous.id)?, Fate::Waiting(_)) {
            cx.tx.set_fate(previous.id, Fate::Filtered(Filter::Withdrawn))?;
        }
    }
    Ok(())
}

/// Stores a message as the past, which starts and wakes nothing.
pub fn archive(cx: &Context, source: &str, message: Message) -> Result<()> {
    let Recorded::New(trigger) = record(cx, source, message)? else { return Ok(()) };
    let filter = if trigger.message.own { Filter::Own } else { Filter::History };
    cx.tx.backdate(trigger.id)?;
    cx.tx.set_fate(trigger.id, Fate::Filtered(filter))
}

pub(super) enum Recorded {
    /// It has no fate yet.
    New(Box<Trigger>),
    Known(Receipt),
}

pub(super) fn record(cx: &Context, source: &str, mut message: Message) -> Result<Recorded> {
    let audience = Audience { source: source.to_owned(), place: message.place.clone() };
    message.name = message.name.map(|name| text::line(&text::visible(&name), 100));
    message.text = cx.terms.credentials.redact(text::visible(&message.text));
    if let Some(Trigger { message: first, .. }) =
        cx.tx.trigger_by_message(&audience, &message.id)?
    {
        let same = first.from == message.from && first.text == message.text;
        return Ok(Recorded::Known(if same { Receipt::Replay } else { Receipt::Conflict }));
    }
    // As the context of a later message it starts nothing, and is wanted again.
    if !message.event.as_ref().is_some_and(Event::is_history) {
        if let Some(receipt) = cx.tx.pruned_receipt(source, &message)? {
            return Ok(Recorded::Known(receipt));
        }
        // It may have been heard before its Thread was made confidential.
        let whole = Audience { place: message.whole_place().into(), ..audience.clone() };
        if whole != audience && cx.tx.trigger_by_message(&whole, &message.id)?.is_some() {
            return Ok(Recorded::Known(Receipt::Replay));
        }
    }
    cx.tx.open_place(&audience, message.visibility)?;
    // Answering the agent addresses it, unless the message names somebody else.
    if let Some(answered) = &message.reply_to
        && message.addressee == Addressee::Nobody
        && cx.tx.reply_by_message(&audience, answered)?.is_some()
    {
        message.addressee = Addressee::Agent;
    }
    let root = message.thread.as_ref().or(message.reply_to.as_ref()).unwrap_or(&message.id);
    let thread = thread_of(cx, &audience, root)?;
    Ok(Recorded::New(Box::new(cx.tx.add_trigger(thread, message)?)))
}

/// The Thread that holds this message, or else the one that it is the root of.
fn thread_of(cx: &Context, audience: &Audience, id: &str) -> Result<Thread> {
    if let Some(trigger) = cx.tx.trigger_by_message(audience, id)? {
        return Ok(trigger.thread);
    }
    let own = cx.tx.reply_by_message(audience, id)?;
    cx.tx.open_thread(audience, own.as_ref().map_or(id, |own| &own.reply.thread))
}

/// Gives an undecided Trigger the fate that today's Policy and Subscriptions call for.
pub(super) fn place(cx: &Context, trigger: &Trigger) -> Result<Fate> {
    let policy = &cx.terms.policy;
    let fate = match route(cx, trigger)? {
        Route::Control(control, tickets) => {
            for ticket in tickets {
                answer_control(cx, control, ticket, trigger.address())?;
            }
            Fate::Delivered
        }
        Route::Deliver(inputs) => {
            if inputs.iter().any(|(_, kind)| *kind == InputKind::FollowUp) {
                react(cx, trigger)?;
            }
            for (ticket, kind) in inputs {
                deliver(cx, cx.tx.ticket(ticket)?, kind, trigger)?;
            }
            Fate::Delivered
        }
        Route::Eval if policy.trusts(trigger) => Fate::Waiting(Strength::Explicit),
        Route::Eval | Route::Gate => match policy.admit(trigger) {
            Ok(strength) => Fate::Waiting(strength),
            Err(_) if follows_a_candidate(cx, trigger)? => Fate::Parked,
            Err(filter) => Fate::Filtered(filter),
        },
    };
    cx.tx.set_fate(trigger.id, fate)?;
    Ok(fate)
}

pub(super) fn route(cx: &Context, trigger: &Trigger) -> Result<Route> {
    if cx.tx.returned(trigger.id)?.is_some() {
        return Ok(Route::Eval);
    }
    let mut subscribers = Vec::new();
    for (ticket, reach) in cx.tx.subscribers(trigger.thread.id)? {
        subscribers.push(Subscriber { granted: granted(cx, &ticket)?, ticket, reach });
    }
    let answered = match &trigger.message.reply_to {
        Some(id) => cx.tx.reply_by_message(&trigger.thread.audience, id)?.and_then(|it| it.ticket),
        None => None,
    };
    Ok(cx.terms.policy.route(trigger, &subscribers, answered))
}

fn follows_a_candidate(cx: &Context, trigger: &Trigger) -> Result<bool> {
    let first = cx.tx.next_undecided(trigger.thread.id, TriggerId(0))?;
    Ok(first.is_some_and(|first| first < trigger.id))
}

/// The Threads of a Source that Tickets follow: those of open Tickets, and of the latest others.
pub fn followed(cx: &Context, source: &str) -> Result<Vec<Followed>> {
    let mut threads = BTreeMap::new();
    let mut tickets = cx.tx.open_tickets()?;
    for id in cx.tx.latest_ended(LATELY)? {
        tickets.push(cx.tx.ticket(id)?);
    }
    for ticket in &tickets {
        let is_open = ticket.outcome().is_none();
        for thread in cx.tx.subscriptions(ticket.id)? {
            if thread.audience.source == source {
                let (place, root) = (thread.audience.place.clone(), thread.root.clone());
                let new = Followed { place, thread: root, ..Followed::default() };
                let followed = threads.entry(thread.id).or_insert(new);
                followed.live |= is_open;
                followed.pull |= is_open && is_its_pull(cx, ticket, &thread.audience, &thread.root);
                followed.closed |= awaits_reopening(cx, ticket, &thread);
            }
        }
    }
    Ok(threads.into_values().collect())
}
