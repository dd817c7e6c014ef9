//! What a Worker is told of its Ticket and of the messages that come for it.

use std::fmt::Write;

use agent::Entry;
use domain::{InputKind, Mandate, Strength, Ticket, Trigger, Visibility};
use serde_json::{Value, json};
use store::{Content, Result};

use super::{Context, Walk, background, excerpt, line};

const MESSAGE_CHARS: usize = 16_000;
const SIDE_CHARS: usize = 1_000;
/// The most messages that are shown without being meant for the Worker.
const SIDE_MESSAGES: usize = 10;

/// The Mandate, and the conversation that led to it.
pub fn brief(cx: &Context, ticket: &Ticket) -> Result<String> {
    let mandate = ticket.mandate();
    let request = cx.tx.trigger(mandate.request.trigger)?;
    let mut brief = format!("# Ticket {}: {}\n", ticket.id, ticket.title);
    let thread = request.thread.id;
    let earlier = background(cx, &request, SIDE_MESSAGES as u32, SIDE_CHARS, MESSAGE_CHARS)?;
    if !earlier.is_empty() {
        let _ = writeln!(brief, "Earlier in the thread ({thread}):");
        earlier.iter().for_each(|line| _ = writeln!(brief, "{line}"));
    }
    if request.thread.visibility == Visibility::Confidential {
        brief += "This thread is confidential, and the pull request is not. In code, commits and \
                  the pull request say only what changes, and nothing of who reported it, why, or \
                  under which number.\n";
    }
    if let Some(extent) = &mandate.extent {
        let _ = writeln!(brief, "This Ticket covers only: {extent}");
    }
    match mandate.strength {
        Strength::Explicit => brief += &spoken("Request", &request),
        Strength::Inferred => {
            brief += "Nobody asked for this. It was taken on under these rules; if the work turns \
                      out not to fit them, change nothing and report `dropped`. If a person asks for more, \
                      `hand_back` their message.\n";
            for (name, instruction) in &mandate.rules {
                let _ = writeln!(brief, "- {name}: {instruction}");
            }
            if let Some(paths) = &mandate.paths {
                let _ = writeln!(brief, "The host publishes changes only to: {}", json!(paths));
            }
            let _ =
                write!(brief, "The message that led to it: {}", line(cx, &request, MESSAGE_CHARS));
            for line in before_approval(cx, ticket)? {
                let _ = write!(brief, "\nSaid there since: {line}");
            }
        }
    }
    Ok(brief)
}

/// What came between a `would_accept`'s message and its approval, which no Ticket was there to get.
fn before_approval(cx: &Context, ticket: &Ticket) -> Result<Vec<Value>> {
    let Mandate { request, approver: Some(_), .. } = ticket.mandate() else {
        return Ok(Vec::new());
    };
    let mut since = Vec::new();
    for passage in Walk::back(cx, request.thread) {
        let passage = passage?;
        if passage.id <= request.trigger || since.len() == SIDE_MESSAGES {
            break;
        }
        since.extend(passage.shown.filter(|it| it.received <= ticket.created));
    }
    Ok(since.iter().rev().map(|it| line(cx, it, SIDE_CHARS)).collect())
}

/// Marks a Ticket's Inputs as read, and returns them as entries for its transcript.
pub(super) fn read_inputs(cx: &Context, ticket: &Ticket) -> Result<Vec<Entry>> {
    let inputs = cx.tx.read_inputs(ticket.id)?;
    let beside = |kind| matches!(kind, InputKind::Held | InputKind::Context);
    let side_count = inputs.iter().filter(|input| beside(input.kind)).count();
    let mut surplus = side_count.saturating_sub(SIDE_MESSAGES);
    let mut entries = Vec::new();
    if surplus > 0 {
        let text = format!("{surplus} older messages that were not for you are left out.");
        entries.push(Entry::Told { text, keep: false });
    }
    for input in inputs {
        let text = match input.content {
            Content::Notice(text) => text,
            Content::Trigger(_) if beside(input.kind) && surplus > 0 => {
                surplus -= 1;
                continue;
            }
            Content::Trigger(id) => {
                let trigger = cx.tx.trigger(id)?;
                match input.kind {
                    InputKind::FollowUp => spoken("Follow-up", &trigger),
                    InputKind::Signal => {
                        format!("From a bot: {}", line(cx, &trigger, MESSAGE_CHARS))
                    }
                    _ => {
                        let line = line(cx, &trigger, SIDE_CHARS);
                        format!("Said in {}, and no instruction to you: {line}", trigger.thread.id)
                    }
                }
            }
        };
        entries.push(Entry::Told { text, keep: input.kind == InputKind::FollowUp });
    }
    Ok(entries)
}

/// A trusted person's words, as they wrote them.
fn spoken(what: &str, trigger: &Trigger) -> String {
    let from = json!(trigger.message.sender());
    let on = match trigger.thread.visibility {
        Visibility::Chat => String::new(),
        _ => format!(" on {}", trigger.thread.root),
    };
    format!("{what} {} from {from}{on}:\n{}", trigger.id, excerpt(trigger, 0, MESSAGE_CHARS))
}
