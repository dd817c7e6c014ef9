//! One conversation with a model.

use std::collections::HashSet;
use std::iter;
use std::sync::Arc;

use bytes::Bytes;

use super::entry::{Call, Entry, Tool};
use super::request::Request;
use super::settings::ModelSettings;
use super::wire::is_portable;

/// OpenAI takes no longer id.
const MAX_ID_BYTES: usize = 40;

/// Append-only, so that providers' prefix caches hit. To rewrite history, make a new one.
pub struct Transcript {
    system: String,
    tools: Vec<Tool>,
    entries: Vec<Entry>,
    bytes: usize,
    call_ids: HashSet<Box<str>>,
    /// So many entries from the start are sent without their reasoning.
    forgotten: usize,
    /// An answer without a call is what ends it, so no call is forced.
    ends_in_words: bool,
    request: Option<Request>,
}

impl Transcript {
    pub fn new(system: String, tools: Vec<Tool>, entries: Vec<Entry>) -> Self {
        let tool_bytes = tools
            .iter()
            .map(|t| t.name.len() + t.description.len() + t.parameters.to_string().len());
        let mut transcript = Self {
            bytes: system.len() + tool_bytes.sum::<usize>(),
            system,
            tools,
            entries: Vec::with_capacity(entries.len()),
            call_ids: HashSet::new(),
            forgotten: 0,
            ends_in_words: false,
            request: None,
        };
        entries.into_iter().for_each(|entry| transcript.push(entry));
        transcript
    }

    pub(crate) fn ending_in_words(self, ends_in_words: bool) -> Self {
        Self { ends_in_words, ..self }
    }

    pub fn push(&mut self, entry: Entry) {
        if let Entry::Answered(answer) = &entry {
            self.call_ids.extend(answer.calls.iter().map(|call| call.id.as_str().into()));
        }
        self.bytes += entry.bytes();
        self.entries.push(entry);
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The size of the system prompt, the tools and the entries, as [`Entry::bytes`] counts it.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn body(&mut self, settings: &Arc<ModelSettings>) -> Bytes {
        self.request.take_if(|request| !request.is_for(settings));
        let request = self.request.get_or_insert_with(|| {
            Request::new(settings.clone(), &self.system, &self.tools, self.ends_in_words)
        });
        request.body(&self.entries, self.forgotten)
    }

    /// Stops sending the reasoning of all answers so far. False if none was being sent.
    pub(super) fn forget_reasoning(&mut self) -> bool {
        let reasoned =
            |entry: &Entry| matches!(entry, Entry::Answered(answer) if answer.reasoning.is_some());
        let any = self.entries[self.forgotten..].iter().any(reasoned);
        if any {
            (self.forgotten, self.request) = (self.entries.len(), None);
        }
        any
    }

    /// Replaces each id that is missing, already used, or not taken by every api.
    pub(super) fn identify(&self, calls: &mut [Call]) {
        let mut seen = HashSet::new();
        for Call { id, .. } in calls {
            while !is_portable(id, MAX_ID_BYTES)
                || self.call_ids.contains(id.as_str())
                || !seen.insert(id.clone())
            {
                // Mistral's chat templates insist on nine letters or digits.
                *id = iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
        }
    }
}
