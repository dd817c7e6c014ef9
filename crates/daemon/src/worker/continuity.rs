//! Keeping a Worker's work beyond its sandbox, and telling it what did not last.

use std::convert::Infallible;

use agent::Entry;
use domain::TicketId;
use jiff::Timestamp;
use store::{Happening, Moment, Tx};
use workspace::{Error, Extent, Workspace};

use crate::commands::{self, Assigned};
use crate::shared::Shared;
use crate::views::describe_call;

const MADE_ANEW: &str = "Your workspace has been made anew from its saved work. Your commits, \
                         branches, stashes and uncommitted changes are back. Gone are the files \
                         that git ignores (apart from what `prepare` makes), your home folder, \
                         and the output of earlier commands.";
/// The tools that leave no trace in a workspace.
const TRACELESS: [&str; 7] = ["read", "recall", "remember", "reply", "report", "hand_back", "job"];
const MOST_NAMED: usize = 20;
/// Steps that are read at once.
const PAGE: u32 = 32;

/// Takes checkpoints for as long as it is polled. The Worker hears of a fault that it can mend.
pub async fn keep(shared: &Shared, ticket: TicketId, workspace: &Workspace) -> Infallible {
    let mut told = None;
    loop {
        match workspace.next_checkpoint().await {
            Ok(()) => told = None,
            Err(Error::Final(why)) if told.as_ref() != Some(&why) => {
                let notice = warning(&why);
                let _ = shared.run(move |cx| cx.tx.add_notice(ticket, &notice)).await;
                told = Some(why);
            }
            // The Worker meets a lost sandbox at its next call.
            Err(_) => {}
        }
    }
}

pub fn warning(why: &str) -> String {
    format!(
        "Not all of your work can be saved. The rest would be lost with this machine or at the end \
         of your turn. Mend that now, for instance by listing large files in .gitignore: {why}"
    )
}

/// Says that the checkpoint at a turn's end has failed. The Worker is told at its next turn.
pub async fn tell_of_loss(shared: &Shared, ticket: TicketId, error: Error) {
    let tell = shared.run(move |cx| {
        let note = format!("Its last checkpoint is not whole: {error}");
        cx.tx.add_note(ticket, &cx.terms.credentials.redact(note))?;
        match error {
            Error::Final(why) => commands::tell_of_loss(cx, ticket, &why),
            // After a lost machine, the Worker redoes its last calls by itself.
            Error::Passing(_) => Ok(()),
        }
    });
    // The store raises its own problem.
    let _ = tell.await;
}

/// Tells a Worker that its workspace starts from saved work, and what that lacks.
pub fn tell_of_revival(it: &mut Assigned, Extent { taken, left_out }: Extent) -> store::Result<()> {
    let saved = taken.try_into().unwrap_or_default();
    let lost = unsaved_calls(last_steps(it.cx.tx, it.ticket.id, saved)?, saved);
    let mut notice = MADE_ANEW.to_owned();
    if !left_out.is_empty() {
        notice += "\nThis could not be saved, and is gone too:";
        notice.extend(left_out.iter().map(|part| format!("\n- {part}")));
    }
    if !lost.is_empty() {
        notice += "\nIts last machine went away before these calls were saved. Check what they \
                   changed, and redo what is missing:";
        notice.extend(lost.iter().take(MOST_NAMED).map(|call| format!("\n- {call}")));
        if lost.len() > MOST_NAMED {
            notice += "\n- and all after those";
        }
    }
    it.cx.tx.add_notice(it.ticket.id, &notice)
}

/// The timeline's end, oldest first, from at least the last answer before `saved`.
fn last_steps(tx: &Tx, ticket: TicketId, saved: Timestamp) -> store::Result<Vec<Moment<Entry>>> {
    let is_early = |it: &Moment<Entry>| {
        it.at <= saved && matches!(it.happening, Happening::Entry(Entry::Answered(_)))
    };
    let mut steps: Vec<Moment<Entry>> = Vec::new();
    loop {
        let page = tx.timeline_before(ticket, steps.last().map_or(i64::MAX, |it| it.id), PAGE)?;
        let is_enough = page.is_empty() || page.iter().any(is_early);
        steps.extend(page);
        if is_enough {
            steps.reverse();
            return Ok(steps);
        }
    }
}

/// The calls that could change files and had not returned by `saved`, oldest first.
fn unsaved_calls(timeline: Vec<Moment<Entry>>, saved: Timestamp) -> Vec<String> {
    let mut calls = Vec::new();
    for Moment { at, happening, .. } in timeline {
        match happening {
            Happening::Entry(Entry::Answered(answer)) => {
                // Those before it are over, even if an outside agent never told their results.
                if at <= saved {
                    calls.clear();
                }
                calls.extend(answer.calls);
            }
            Happening::Entry(Entry::Returned { call, .. }) if at <= saved => {
                calls.retain(|it| it.id != call);
            }
            _ => {}
        }
    }
    calls.iter().filter(|it| !TRACELESS.contains(&&*it.name)).map(describe_call).collect()
}

#[cfg(test)]
mod tests {
    use agent::{Answer, Call};

    use super::*;

    #[test]
    fn a_call_is_saved_only_if_it_returned_before_the_checkpoint_began() {
        let call = |id: &str, name: &str| Call {
            id: id.into(),
            name: name.into(),
            arguments: format!(r#"{{"path": "{id}"}}"#),
        };
        let calls =
            vec![call("a", "edit"), call("b", "edit"), call("c", "read"), call("d", "write")];
        let returned = |id: &str| Entry::Returned {
            call: id.into(),
            text: String::new(),
            image: None,
            failed: false,
        };
        let answer = Entry::Answered(Answer { calls, ..Answer::default() });
        let at = |second| Timestamp::from_second(second).unwrap();
        let untold =
            Entry::Answered(Answer { calls: vec![call("z", "edit")], ..Answer::default() });
        let timeline =
            [(0, untold), (1, answer), (2, returned("a")), (4, returned("b")), (5, returned("c"))]
                .map(|(id, entry)| Moment { id, at: at(id), happening: Happening::Entry(entry) });
        assert_eq!(unsaved_calls(timeline.into(), at(3)), ["edit b", "write d"]);
    }
}
