//! What became of a message, and by which rule.

use domain::{
    Event, Fate, Filter, InputKind, ReplyKind, TicketId, Trigger, TriggerId, Visibility, text,
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use store::{Input, ReplyState, Result, Tx};

use super::{DecisionRow, TicketRow, Time, decision_row};

const NOBODYS_WORD: &str = "it counts as nobody's word, since somebody else may have edited it \
                            before it was heard, or its account is gone. Ask again in a new comment";

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Why {
    pub trigger: TriggerId,
    pub source: String,
    pub place: String,
    pub scope: String,
    pub message: String,
    pub from: String,
    #[schemars(with = "Time")]
    pub received: Timestamp,
    pub text: String,
    /// `filtered`, `waiting`, `evaluated` or `delivered`.
    pub fate: &'static str,
    pub reason: String,
    pub decisions: Vec<DecisionRow>,
    pub tickets: Vec<TicketRow>,
    pub replies: Vec<Said>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Said {
    pub kind: ReplyKind,
    pub state: ReplyState,
    pub text: String,
}

/// Every message with this id or link: two conversations may use the same id.
pub fn why(tx: &Tx, id_or_url: &str) -> Result<Vec<Why>> {
    let mut triggers = tx.triggers_named(id_or_url)?;
    if let (true, Some(plain)) = (triggers.is_empty(), sources::message_behind(id_or_url)) {
        triggers = tx.triggers_named(&plain)?;
    }
    if let (true, Ok(id)) = (triggers.is_empty(), id_or_url.parse()) {
        triggers.extend(tx.find_trigger(id)?);
    }
    // A snapshot's copy has the link of the message itself, and would only contradict its fate.
    let is_copy = |it: &Trigger| it.message.event.as_ref().is_some_and(Event::is_history);
    if !triggers.iter().all(is_copy) {
        triggers.retain(|it| !is_copy(it));
    }
    triggers.into_iter().map(|trigger| explain(tx, trigger)).collect()
}

pub(super) fn explain(tx: &Tx, trigger: Trigger) -> Result<Why> {
    let inputs = tx.inputs_of(trigger.id)?;
    let is_nobodys =
        trigger.message.from == sources::NOBODY && trigger.thread.visibility != Visibility::Chat;
    let (fate, reason) = match tx.fate(trigger.id)? {
        Fate::Filtered(Filter::UnlistedAddressed | Filter::UnlistedUnaddressed) if is_nobodys => {
            ("filtered", NOBODYS_WORD.into())
        }
        Fate::Filtered(filter) => ("filtered", filter.explain().to_owned()),
        Fate::Waiting(strength) => ("waiting", format!("it is an {strength} candidate for Eval")),
        Fate::Parked => ("waiting", "an earlier message of its Thread is being judged".into()),
        Fate::Evaluated => ("evaluated", "it passed the gate".into()),
        Fate::Delivered if inputs.is_empty() => {
            ("delivered", "the host acted on it with no model".into())
        }
        Fate::Delivered => {
            ("delivered", inputs.iter().map(delivery).collect::<Vec<_>>().join("; "))
        }
    };
    let decisions = tx.decisions_on(trigger.id)?.into_iter().map(|it| decision_row(tx, it));
    let decisions = decisions.collect::<Result<Vec<_>>>()?;
    let decided = decisions.iter().filter_map(|decision| decision.ticket);
    let mut tickets: Vec<TicketId> = decided.chain(inputs.iter().map(|it| it.ticket)).collect();
    tickets.sort();
    tickets.dedup();
    let replies = tx.replies_to(trigger.id)?.into_iter();
    Ok(Why {
        trigger: trigger.id,
        source: trigger.thread.audience.source,
        place: trigger.message.place.clone(),
        scope: trigger.message.scope.clone(),
        from: trigger.message.sender().to_owned(),
        message: trigger.message.id,
        received: trigger.received,
        text: text::clip(&trigger.message.text, 500),
        fate,
        reason,
        decisions,
        tickets: tickets
            .into_iter()
            .map(|id| Ok((&tx.ticket(id)?).into()))
            .collect::<Result<_>>()?,
        replies: replies
            .map(|it| Said { kind: it.reply.kind, state: it.state, text: it.reply.text })
            .collect(),
    })
}

fn delivery(input: &Input) -> String {
    let how = match input.kind {
        InputKind::FollowUp => "as a follow-up",
        InputKind::Signal => "as a listed bot's message",
        InputKind::Held => "held, since it is no trusted person's word to the agent",
        InputKind::Context | InputKind::Notice => "as context",
    };
    format!("to {}, {how} ({})", input.ticket, if input.read { "read" } else { "not read yet" })
}
