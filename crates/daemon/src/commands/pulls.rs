//! A Ticket and its forge: its pull request, and what may be written there.

use domain::{
    Audience, Event, Fate, Filter, Outcome, PullRequest, Reach, Sender, Thread, ThreadId, Ticket,
    TicketId, Trigger, TriggerId, Visibility,
};
use store::Result;

use super::{Context, granted, hold_askers, place, save};

/// Of a pull request, when its Ticket begins to follow it.
const MISSED_MESSAGES: u32 = 200;
const REOPENED: &str = "Your pull request has been reopened. You are back in the checkout and on \
                        the branch that it is from, without anything that you did since it was \
                        closed. Further work is published there.";

/// The project of the Ticket's repository, where the settings give it a forge.
pub(super) fn project<'a>(cx: &'a Context, ticket: &Ticket) -> Option<&'a Audience> {
    cx.terms.policy.forges.get(&ticket.mandate().repo)
}

pub fn note_visibility(cx: &Context, ticket: &Ticket, visibility: Visibility) -> Result<()> {
    project(cx, ticket).map_or(Ok(()), |project| cx.tx.open_place(project, visibility))
}

/// A project that nothing is known of yet is taken for public.
pub(super) fn project_visibility(cx: &Context, ticket: &Ticket) -> Result<Visibility> {
    let known = project(cx, ticket).map(|project| cx.tx.visibility(project)).transpose()?;
    Ok(known.flatten().unwrap_or(Visibility::Public))
}

/// Whether anybody may see the names of the repository's branches, for all that is known.
pub fn is_exposed(cx: &Context, repo: &str) -> Result<bool> {
    let visibility = cx.terms.policy.forges.get(repo).map(|project| cx.tx.visibility(project));
    Ok(visibility.transpose()?.is_some_and(|it| it != Some(Visibility::Private)))
}

/// Subscribes a Ticket to its open pull request. That may change it, so it must be saved first.
pub(super) fn follow_pull(cx: &Context, ticket: &Ticket) -> Result<()> {
    let (Some(project), Some(pull)) = (project(cx, ticket), ticket.open_pull()) else {
        return Ok(());
    };
    cx.tx.open_place(project, project_visibility(cx, ticket)?)?;
    let thread = cx.tx.open_thread(project, &pull.root)?.id;
    cx.tx.subscribe(thread, ticket.id, &Reach::Whole)?;
    catch_up(cx, thread)
}

/// A review, CI or even the merge can be heard before the pull request is known to be a Ticket's.
fn catch_up(cx: &Context, thread: ThreadId) -> Result<()> {
    // A close that has been undone must not end it again.
    for trigger in &since_last(cx, thread, &Event::Reopened)? {
        let opens = matches!(trigger.message.event, Some(Event::Opened { .. }));
        let missed = match cx.tx.fate(trigger.id)? {
            Fate::Waiting(_) | Fate::Parked => true,
            Fate::Filtered(filter) => filter != Filter::History && !opens,
            Fate::Evaluated | Fate::Delivered => false,
        };
        if !opens && apply_to_pull(cx, trigger)? {
            cx.tx.set_fate(trigger.id, Fate::Delivered)?;
        } else if missed {
            place(cx, trigger)?;
        }
    }
    Ok(())
}

/// A Thread's latest messages, back to such an event and without it. Oldest first.
fn since_last(cx: &Context, thread: ThreadId, event: &Event) -> Result<Vec<Trigger>> {
    let latest = cx.tx.thread_before(thread, TriggerId(i64::MAX), MISSED_MESSAGES)?.into_iter();
    let mut since: Vec<_> =
        latest.take_while(|it| it.message.event.as_ref() != Some(event)).collect();
    since.reverse();
    Ok(since)
}

/// Whether the Thread is the Ticket's closed pull request, which it would follow again.
pub(super) fn awaits_reopening(cx: &Context, ticket: &Ticket, thread: &Thread) -> bool {
    project(cx, ticket) == Some(&thread.audience)
        && ticket.reopenable_pull().is_some_and(|it| it.root == thread.root)
}

/// Whether a Thread with this root in `audience` is the Ticket's open pull request.
pub(super) fn is_its_pull(cx: &Context, ticket: &Ticket, audience: &Audience, root: &str) -> bool {
    project(cx, ticket) == Some(audience) && ticket.open_pull().is_some_and(|it| it.root == root)
}

/// Applies a pull request's opening, reopening or end to its Ticket. Returns whether it has one.
pub(super) fn apply_to_pull(cx: &Context, trigger: &Trigger) -> Result<bool> {
    let outcome = match &trigger.message.event {
        Some(Event::Opened { branch }) => return adopt(cx, trigger, branch),
        Some(Event::Reopened) => return follow_again(cx, trigger),
        Some(Event::Merged) => Outcome::Merged,
        Some(Event::Closed) => Outcome::Closed,
        _ => return Ok(false),
    };
    let thread = &trigger.thread;
    let mut applied = false;
    for (mut ticket, _) in cx.tx.subscribers(thread.id)? {
        if is_its_pull(cx, &ticket, &thread.audience, &thread.root) {
            hold_askers(cx, &ticket)?;
            let effects = ticket.pull_ended(outcome, cx.tx.now());
            save(cx, &ticket, effects)?;
            applied = true;
        }
    }
    Ok(applied)
}

fn follow_again(cx: &Context, reopened: &Trigger) -> Result<bool> {
    let thread = &reopened.thread;
    for (mut ticket, _) in cx.tx.subscribers(thread.id)? {
        if !awaits_reopening(cx, &ticket, thread) || !granted(cx, &ticket)? {
            continue;
        }
        ticket.pull_reopened(cx.tx.now());
        cx.tx.save_ticket(&ticket)?;
        cx.tx.add_notice(ticket.id, REOPENED)?;
        // People say why they reopen it a moment before they do.
        for trigger in since_last(cx, thread.id, &Event::Closed)? {
            if cx.tx.withdraw_held(ticket.id, trigger.id)? {
                place(cx, &trigger)?;
            }
        }
        return Ok(true);
    }
    Ok(false)
}

/// A pull request belongs to the Ticket whose short name its branch ends in, if the agent or a
/// listed person opened it. After a merge or close that is the name of its new branch.
fn adopt(cx: &Context, opened: &Trigger, branch: &str) -> Result<bool> {
    if !opened.message.own && cx.terms.policy.sender(opened) != Sender::Listed {
        // A forge may be unable to vouch for the opening of one that is a Ticket's already.
        let (thread, tickets) = (&opened.thread, cx.tx.subscribers(opened.thread.id)?);
        return Ok(tickets
            .iter()
            .any(|(it, _)| is_its_pull(cx, it, &thread.audience, &thread.root)));
    }
    let starts = branch.match_indices(['/', '-', '_']).map(|(at, _)| at + 1);
    for name in [0].into_iter().chain(starts).map(|start| &branch[start..]) {
        let Some(id) = name.split('-').next().and_then(|id| id.parse().ok()) else { continue };
        let Some(mut ticket) = cx.tx.find_ticket(TicketId(id))? else { continue };
        let url = opened.message.url.clone().unwrap_or_default();
        let pull = PullRequest { url, root: opened.thread.root.clone(), outcome: None };
        let fits =
            ticket.workspace() == name && project(cx, &ticket) == Some(&opened.thread.audience);
        if fits && ticket.adopt(pull) {
            cx.tx.save_ticket(&ticket)?;
            cx.tx.set_fate(opened.id, Fate::Delivered)?;
            return follow_pull(cx, &ticket).map(|()| true);
        }
    }
    Ok(false)
}
