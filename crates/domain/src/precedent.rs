//! Earlier Tickets that work which nobody asked for must neither duplicate nor redo.

use std::collections::{HashMap, HashSet};

use crate::{Address, Outcome, TicketId, Trigger, text};

/// How much of two messages is compared.
pub const COMPARED_CHARS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Precedent {
    pub ticket: TicketId,
    pub outcome: Option<Outcome>,
    pub title: String,
    pub request: Address,
    /// The request's start.
    pub text: String,
    /// The request's whole length, in characters.
    pub chars: usize,
}

impl Precedent {
    /// Whether it is open, or a person ended it without wanting it.
    pub fn binds(&self) -> bool {
        matches!(self.outcome, None | Some(Outcome::Closed | Outcome::Stopped))
    }

    pub fn has_the_words_of(&self, trigger: &Trigger) -> bool {
        let (theirs, own) = (text::head(&trigger.message.text, COMPARED_CHARS), &self.text);
        // A picture or an emoji says what its words do not, and so may the end of a long alert.
        let comparable = trigger.message.attachments.is_empty()
            && text::letters(own).next().is_some()
            && (self.chars <= COMPARED_CHARS || self.chars == trigger.message.text.chars().count());
        comparable && text::letters(own).eq(text::letters(theirs))
    }
}

/// The Ticket that accepting `trigger` would plainly repeat: an open one, or else the latest, that
/// came from its Thread or from the same words. Other wordings are for the model to recognise.
pub fn repeated<'a>(precedents: &'a [Precedent], trigger: &Trigger) -> Option<&'a Precedent> {
    let same = precedents.iter().filter(|it| {
        it.request.trigger != trigger.id
            && (it.request.thread == trigger.thread.id || it.has_the_words_of(trigger))
    });
    same.max_by_key(|it| (it.outcome.is_none(), it.ticket)).filter(|it| it.binds())
}

/// For each of `triggers`, the `each` binding Tickets that share the most rare words with it. Left
/// out are those of a bot that repeats itself, as a schedule does: [`repeated`] settles these.
pub fn similar(precedents: &[Precedent], triggers: &[&Trigger], each: usize) -> Vec<TicketId> {
    let recurs =
        |it: &Precedent| triggers.iter().any(|of| of.message.bot && it.has_the_words_of(of));
    let binding: Vec<_> = precedents.iter().filter(|it| it.binds() && !recurs(it)).collect();
    let mut holders = HashMap::<String, HashSet<TicketId>>::new();
    for it in &binding {
        for term in text::terms(&format!("{} {}", it.title, it.text)) {
            holders.entry(term).or_default().insert(it.ticket);
        }
    }
    let closest = |trigger: &&Trigger| {
        let text = text::head(&trigger.message.text, COMPARED_CHARS);
        let terms: HashSet<_> = text::terms(text).into_iter().collect();
        let mut scores = HashMap::<TicketId, usize>::new();
        for tickets in terms.iter().filter_map(|term| holders.get(term)) {
            let weight = binding.len() / tickets.len();
            tickets.iter().for_each(|&ticket| *scores.entry(ticket).or_default() += weight);
        }
        let mut ranked: Vec<_> = scores.into_iter().map(|(id, score)| (score, id)).collect();
        ranked.sort_unstable();
        ranked.into_iter().rev().take(each).map(|(_, id)| id)
    };
    triggers.iter().flat_map(closest).collect()
}
