//! Which of a Thread's stored messages stand. On a forge, the snapshot that came with a trusted
//! person's latest request takes the place of all that people had written before it.

use std::collections::HashSet;

use domain::{Addressee, Event, Message, ThreadId, Trigger, TriggerId};
use store::{ReplyState, Result};

use super::Context;

const AT_ONCE: u32 = 32;

/// A message with the agent's replies to it.
pub(super) struct Passage {
    pub id: TriggerId,
    /// `None` if only the replies still stand.
    pub shown: Option<Trigger>,
    pub replies: Vec<String>,
}

/// A Thread's passages, newest first.
pub(super) struct Walk<'a, 'cx> {
    cx: &'a Context<'cx>,
    thread: ThreadId,
    before: TriggerId,
    loaded: std::vec::IntoIter<Trigger>,
    /// The id of the message whose snapshot stands, once it has been passed.
    request: Option<String>,
    /// Those whose replies have been given with their copies.
    copied: HashSet<TriggerId>,
}

impl<'a, 'cx> Walk<'a, 'cx> {
    pub fn back(cx: &'a Context<'cx>, thread: ThreadId) -> Self {
        let (loaded, copied) = Default::default();
        Self { cx, thread, before: cx.tx.unheard(), loaded, request: None, copied }
    }

    pub fn above(cx: &'a Context<'cx>, of: &Trigger) -> Result<Self> {
        let request = snapshot(cx, of)?.map(|_| of.message.id.clone());
        Ok(Self { before: of.id, request, ..Self::back(cx, of.thread.id) })
    }

    fn step(&mut self) -> Result<Option<Passage>> {
        loop {
            if self.loaded.len() == 0 {
                self.loaded =
                    self.cx.tx.thread_before(self.thread, self.before, AT_ONCE)?.into_iter();
            }
            let Some(trigger) = self.loaded.next() else { return Ok(None) };
            self.before = trigger.id;
            if let Some(passage) = self.passage(trigger)? {
                return Ok(Some(passage));
            }
        }
    }

    fn passage(&mut self, trigger: Trigger) -> Result<Option<Passage>> {
        let Trigger { id, thread, message, .. } = &trigger;
        let (cx, id) = (self.cx, *id);
        let (stands, answered) = match (&message.event, &self.request) {
            (Some(Event::Snapshot { of, .. }), Some(request)) if of == request => {
                let original = cx.tx.trigger_by_message(&thread.audience, original_id(message))?;
                (true, original.map(|it| it.id).filter(|it| self.copied.insert(*it)))
            }
            (Some(Event::Snapshot { .. }), _) => (false, None),
            (_, None) => {
                if cx.terms.policy.trusts(&trigger) {
                    self.request = snapshot(cx, &trigger)?.map(|_| message.id.clone());
                }
                (true, Some(id))
            }
            // Nobody can edit these.
            (
                Some(
                    Event::Ci { .. }
                    | Event::Conflict
                    | Event::Merged
                    | Event::Closed
                    | Event::Reopened,
                ),
                _,
            ) => (true, Some(id)),
            _ => (false, Some(id).filter(|id| !self.copied.contains(id))),
        };
        let replies = answered.map(|id| cx.tx.replies_to(id)).transpose()?.unwrap_or_default();
        let said = replies
            .into_iter()
            .filter(|it| it.state != ReplyState::Dropped && cx.tx.had_happened(it.reply.at));
        let replies: Vec<_> = said.map(|it| it.reply.text).collect();
        let shown = stands.then_some(trigger);
        Ok((stands || !replies.is_empty()).then_some(Passage { id, shown, replies }))
    }
}

impl Iterator for Walk<'_, '_> {
    type Item = Result<Passage>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step().transpose()
    }
}

/// The id of the message that this is a copy of, or else its own.
pub(super) fn original_id(message: &Message) -> &str {
    match (&message.event, message.id.rsplit_once('@')) {
        (Some(Event::Snapshot { .. }), Some((id, _))) => id,
        _ => &message.id,
    }
}

/// The last commit that a pull request had when `request` was heard on it.
pub fn heard_head(cx: &Context, request: &Trigger) -> Result<Option<String>> {
    Ok(snapshot(cx, request)?.and_then(|snapshot| snapshot.head))
}

struct Snapshot {
    head: Option<String>,
}

fn snapshot(cx: &Context, request: &Trigger) -> Result<Option<Snapshot>> {
    if request.message.addressee != Addressee::Agent {
        return Ok(None);
    }
    Ok(match cx.tx.opening(&request.thread, request.id)?.and_then(|it| it.message.event) {
        Some(Event::Snapshot { of, head }) if of == request.message.id => Some(Snapshot { head }),
        _ => None,
    })
}
