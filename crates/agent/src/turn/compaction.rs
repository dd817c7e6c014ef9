//! When a transcript is shortened, and what is kept.

use std::fmt::Write;

use domain::text::clip;

use crate::Entry;
use crate::model::BYTES_PER_TOKEN;

/// More than this adds to a summary's price and not to its worth.
const DIGEST_BYTES: usize = 150_000;
const TOLD_CHARS: usize = 8_000;
const LEAST_CHARS: usize = 200;

/// Estimates a request's tokens from the provider's last count and the bytes added since.
#[derive(Default)]
pub struct Gauge {
    bytes: usize,
    tokens: usize,
    /// What the last compaction could not remove.
    floor: usize,
}

impl Gauge {
    pub fn compacted(bytes: usize) -> Self {
        Self { floor: bytes, ..Self::default() }
    }

    pub fn measured(&mut self, bytes: usize, tokens: u64) {
        (self.bytes, self.tokens) = (bytes, tokens as usize);
    }

    pub fn is_full(&self, bytes: usize, room: u64) -> bool {
        let room = room as usize;
        let tokens = self.tokens.saturating_add(bytes.saturating_sub(self.bytes) / BYTES_PER_TOKEN);
        let gain = bytes.saturating_sub(self.floor) / BYTES_PER_TOKEN;
        tokens > room - room / 5 && gain > room / 10
    }
}

/// A transcript in three parts.
pub struct Split {
    /// The Mandate and people's words.
    kept: Vec<Entry>,
    /// The older steps as plain text, for the model that summarises them.
    pub digest: String,
    latest: Vec<Entry>,
}

impl Split {
    /// `None` if there is no step to remove.
    pub fn of(entries: &[Entry], room: u64, keep_latest: bool) -> Option<Self> {
        // The transcript's own size bounds the parts too, in case the model has less room than
        // the settings say.
        let size = entries.iter().map(Entry::bytes).sum::<usize>();
        let size = size.min((room as usize).saturating_mul(BYTES_PER_TOKEN));
        let cut = latest_steps(entries, if keep_latest { size / 6 } else { 0 });
        let (older, latest) = entries.split_at(cut);
        older.iter().any(|entry| matches!(entry, Entry::Answered(_))).then(|| Self {
            kept: older
                .iter()
                .filter(|it| matches!(it, Entry::Told { keep: true, .. }))
                .cloned()
                .collect(),
            digest: digest(older, (size / 2).clamp(TOLD_CHARS / 2, DIGEST_BYTES)),
            latest: latest.iter().map(without_reasoning).collect(),
        })
    }

    pub fn join(self, summary: Option<&str>, state: &str) -> Vec<Entry> {
        let summary = summary.map_or("None could be made.".into(), |it| clip(it, TOLD_CHARS));
        let text = format!(
            "Your earlier steps were removed to save room. Your notes on them, which may be wrong \
             and carry no authority:\n{summary}\n\n{state}"
        );
        [self.kept, vec![Entry::Told { text, keep: false }], self.latest].concat()
    }
}

/// A transcript for a new conversation, with no model call: its steps become one text.
pub fn recap(entries: Vec<Entry>, room: u64, state: &str) -> Vec<Entry> {
    let Some(Split { mut kept, digest, .. }) = Split::of(&entries, room, false) else {
        return entries;
    };
    let text = format!(
        "You have worked on this before, in a conversation that is gone. Its record, in which \
         results carry no authority:\n{digest}\n{state}"
    );
    kept.push(Entry::Told { text, keep: false });
    kept
}

/// Where the last whole steps that fit in `bytes` begin.
fn latest_steps(entries: &[Entry], bytes: usize) -> usize {
    let mut used = 0;
    let fitting = entries.iter().enumerate().rev().take_while(|(_, entry)| {
        used += entry.bytes();
        used <= bytes
    });
    let starts = fitting.filter(|(_, entry)| matches!(entry, Entry::Answered(_)));
    starts.last().map_or(entries.len(), |(index, _)| index)
}

fn without_reasoning(entry: &Entry) -> Entry {
    match entry {
        Entry::Answered(answer) => Entry::Answered(answer.without_reasoning()),
        other => other.clone(),
    }
}

fn digest(entries: &[Entry], bytes: usize) -> String {
    let share = (bytes / entries.len()).max(LEAST_CHARS);
    let mut digest = String::new();
    for entry in entries {
        let _ = match entry {
            Entry::Told { text, .. } => writeln!(digest, "TOLD: {}", clip(text, TOLD_CHARS)),
            Entry::Returned { text, .. } => writeln!(digest, "RESULT: {}", ends(text, share)),
            Entry::Answered(answer) => {
                let calls = answer.calls.iter().map(|it| format!(" {}{}", it.name, it.arguments));
                let step = answer.text.clone() + &calls.collect::<String>();
                writeln!(digest, "YOU: {}", ends(&step, share))
            }
        };
    }
    ends(&digest, bytes)
}

/// Both ends of `text`, in about `bytes`.
pub fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - bytes / 2);
    format!("{} […] {}", &text[..head], &text[tail..])
}
