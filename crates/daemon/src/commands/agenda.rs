//! What should be running now.

use domain::{Address, Hold, Language, Rank, ReplyKind, Strength, ThreadId, Ticket, speech};
use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use store::{Result, StoredEffect};

use super::{Context, Seat, batches, say};

pub struct Agenda {
    /// Every running Assignment, sorted.
    pub seats: Vec<Seat>,
    /// The Threads of each Eval that is due, explicit ones first.
    pub evals: Vec<(Vec<ThreadId>, Strength)>,
    pub effects: Vec<StoredEffect>,
    pub hold: Option<Hold>,
    /// When something falls due with no event.
    pub next: Option<Timestamp>,
}

/// The repositories that ask for the same machines, and how many Tickets those take at once.
#[derive(Clone)]
pub struct Pool {
    pub repos: Vec<String>,
    pub slots: usize,
}

/// Launches Assignments into the free slots, and lists up to `limit` of each other kind of work.
pub fn plan(cx: &Context, has_model: bool, limit: u32) -> Result<Agenda> {
    let tx = cx.tx;
    let affordable = cx.terms.budget.affords(tx.today()?);
    let hold = match affordable {
        None => Some(Hold::DayBudget),
        Some(_) if tx.paused()? => Some(Hold::Paused),
        Some(_) => (!has_model).then_some(Hold::Model),
    };
    let running = tx.running()?.into_iter();
    let mut seats: Vec<_> = running.map(|(ticket, number)| Seat { ticket, number }).collect();
    let (mut evals, mut settled) = (Vec::new(), None);
    if let Some(hold) = hold {
        tell_candidates(cx, hold)?;
        tell_askers(cx, hold)?;
    } else if let Some(affordable) = affordable {
        while let Some(last) = Rank::admitted(seats.len(), cx.terms.slots, affordable)
            && let Some(mut ticket) = tx.next_pending(last, &full_repos(cx)?)?
        {
            ticket.launch(tx.now());
            tx.save_ticket(&ticket)?;
            seats.push(Seat { ticket: ticket.id, number: ticket.assignment().number });
        }
        let explicit = tx.waiting_threads(limit)?.into_iter();
        evals.extend(explicit.map(|thread| (vec![thread], Strength::Explicit)));
        if affordable == Strength::Inferred {
            let (due, settling): (Vec<_>, Vec<_>) =
                batches(cx, limit)?.into_iter().partition(|it| it.settling.due <= tx.now());
            evals.extend(due.into_iter().map(|it| (it.threads, Strength::Inferred)));
            settled = settling.iter().map(|it| it.settling.due).min();
        }
    }
    seats.sort();
    let new_day = (affordable != Some(Strength::Inferred)).then(|| next_midnight(tx.now()));
    let next =
        [tx.next_effect()?, tx.next_redelivery()?, new_day, settled].into_iter().flatten().min();
    Ok(Agenda { seats, evals, effects: tx.due_effects(limit)?, hold, next })
}

/// Their Tickets stay queued, since one that waited for a machine would keep others from a slot.
fn full_repos<'a>(cx: &Context<'a>) -> Result<Vec<&'a str>> {
    let mut full = Vec::new();
    for Pool { repos, slots } in &cx.terms.pools {
        if cx.tx.running_on(repos)? >= *slots {
            full.extend(repos.iter().map(String::as_str));
        }
    }
    Ok(full)
}

fn next_midnight(now: Timestamp) -> Timestamp {
    let day = TimestampRound::new().smallest(Unit::Hour).increment(24).mode(RoundMode::Floor);
    now.round(day).expect("24 hours divide a day") + SignedDuration::from_hours(24)
}

/// Tells those who wait for an Eval.
pub fn tell_candidates(cx: &Context, hold: Hold) -> Result<()> {
    let mut untold = cx.tx.waiting_untold()?.into_iter();
    untold.try_for_each(|trigger| tell(cx, hold, cx.tx.trigger(trigger)?.address(), None))
}

/// Tells those who wait for a Worker.
pub fn tell_askers(cx: &Context, hold: Hold) -> Result<()> {
    let mut held_up = cx.tx.take_untold()?;
    if hold == Hold::Model {
        held_up.extend(cx.tx.running_tickets()?);
    }
    for ticket in &held_up {
        ticket.askers().into_iter().try_for_each(|asker| tell(cx, hold, asker, Some(ticket)))?;
    }
    Ok(())
}

/// Once for each request.
fn tell(cx: &Context, hold: Hold, to: Address, ticket: Option<&Ticket>) -> Result<()> {
    if cx.tx.note_delay(to.trigger)? {
        let written = Language::of(&cx.tx.trigger(to.trigger)?.message.text);
        let language = ticket.map_or(written, |ticket| ticket.language);
        say(cx, to, ReplyKind::Problem, speech::delayed(language, hold), ticket)?;
    }
    Ok(())
}
