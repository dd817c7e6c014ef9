//! A request's body, which grows with its Transcript so that each entry is encoded once.

use std::mem;
use std::sync::Arc;

use bytes::Bytes;

use super::entry::{Answer, Entry, Image, Tool};
use super::settings::{ModelSettings, ToolChoice};
use super::wire::{Item, is_blank, wire};

// Some api refuses each of these gaps, and would go on refusing it, so a few words fill it.
const NOTHING: &str = "(empty)";
const NO_RESULT: &str = "(no result: this call was interrupted or never run)";
const GO_ON: &str = "Go on.";
const NO_IMAGES: &str = "(an image is left out: this model does not take images)";

pub struct Request {
    settings: Arc<ModelSettings>,
    /// Whole JSON, shared with the HTTP client while it is being sent.
    body: Bytes,
    /// How many entries it holds.
    entries: usize,
    end: End,
}

/// What the `messages` array ends with.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Nothing,
    Message,
    UserParts,
}

impl End {
    fn closing(self) -> &'static [u8] {
        if self == Self::UserParts { b"]}]}" } else { b"]}" }
    }
}

impl Request {
    pub fn new(
        settings: Arc<ModelSettings>,
        system: &str,
        tools: &[Tool],
        ends_in_words: bool,
    ) -> Self {
        let tool_choice = if ends_in_words { ToolChoice::Auto } else { settings.tool_choice };
        let asked = ModelSettings { tool_choice, ..(*settings).clone() };
        let head = wire(settings.api).head(&asked, filled(system), tools).to_string();
        let end = if head.ends_with("[]}") { End::Nothing } else { End::Message };
        Self { settings, body: head.into(), entries: 0, end }
    }

    pub fn is_for(&self, settings: &ModelSettings) -> bool {
        *self.settings == *settings
    }

    /// The body with all of `entries`. The first `forgotten` go without their reasoning.
    pub fn body(&mut self, entries: &[Entry], forgotten: usize) -> Bytes {
        if self.entries == entries.len() && !entries.is_empty() {
            return self.body.clone();
        }
        // No copy is made, unless an earlier request is still being sent.
        let mut json = Vec::from(mem::take(&mut self.body));
        json.truncate(json.len() - self.end.closing().len());
        let (settings, prompted) = (&*self.settings, self.entries > 0);
        let mut writer = Writer {
            settings,
            json,
            end: self.end,
            prompted,
            awaited: Vec::new(),
            held: Vec::new(),
        };
        for (index, entry) in entries.iter().enumerate().skip(self.entries) {
            match entry {
                Entry::Told { text, .. } => writer.held.push(wire(settings.api).told(filled(text))),
                Entry::Answered(answer) => writer.answered(answer, index >= forgotten),
                Entry::Returned { call, text, image, failed } => {
                    writer.returned(call, text, image.as_ref(), *failed)
                }
            }
        }
        writer.end_turn();
        writer.json.extend_from_slice(writer.end.closing());
        (self.body, self.end, self.entries) = (writer.json.into(), writer.end, entries.len());
        self.body.clone()
    }
}

/// Keeps the order that every api demands: an answer, one result for each of its calls, and only
/// then anything else.
struct Writer<'a> {
    settings: &'a ModelSettings,
    json: Vec<u8>,
    end: End,
    /// Whether anything was said to the model since its last answer.
    prompted: bool,
    /// The last answer's calls that have no result yet.
    awaited: Vec<&'a str>,
    /// What follows the results.
    held: Vec<Item>,
}

impl<'a> Writer<'a> {
    fn answered(&mut self, answer: &'a Answer, with_reasoning: bool) {
        self.end_turn();
        let wire = wire(self.settings.api);
        let thoughts =
            answer.reasoning.as_ref().filter(|t| with_reasoning && t.model == self.settings.name);
        self.write(if answer.calls.is_empty() && is_blank(&answer.text) {
            wire.answered(
                self.settings,
                &Answer { text: NOTHING.into(), ..Answer::default() },
                None,
            )
        } else {
            wire.answered(self.settings, answer, thoughts.map(|thoughts| &thoughts.form))
        });
        self.awaited = answer.calls.iter().map(|call| call.id.as_str()).collect();
        self.prompted = false;
    }

    fn returned(&mut self, call: &str, text: &str, image: Option<&Image>, failed: bool) {
        let wire = wire(self.settings.api);
        let (text, mut image) = match image {
            Some(_) if !self.settings.images => (&*format!("{text}\n{NO_IMAGES}"), None),
            _ => (filled(text), image),
        };
        if let Some(place) = self.awaited.iter().position(|id| *id == call) {
            self.awaited.remove(place);
            let result;
            (result, image) = wire.returned(call, text, image, failed);
            self.write(result);
        } else {
            self.held.push(wire.told(&format!("Result of the earlier call {call}:\n{text}")));
        }
        self.held.extend(image.map(|image| wire.shown(&format!("Image from call {call}:"), image)));
    }

    /// Makes it the model's turn to speak.
    fn end_turn(&mut self) {
        let wire = wire(self.settings.api);
        for call in mem::take(&mut self.awaited) {
            self.write(wire.returned(call, NO_RESULT, None, true).0);
        }
        for item in mem::take(&mut self.held) {
            self.write(item);
        }
        if !self.prompted {
            self.write(wire.told(GO_ON));
        }
    }

    fn write(&mut self, item: Item) {
        let (value, end) = match item {
            Item::Message(value) => (value, End::Message),
            Item::UserPart(value) => (value, End::UserParts),
        };
        let joint = match (self.end, end) {
            (End::Nothing, End::UserParts) => r#"{"role":"user","content":["#,
            (End::Message, End::UserParts) => r#",{"role":"user","content":["#,
            (End::UserParts, End::Message) => "]},",
            (End::Nothing, _) => "",
            _ => ",",
        };
        self.json.extend_from_slice(joint.as_bytes());
        serde_json::to_writer(&mut self.json, &value).expect("writing JSON to memory cannot fail");
        (self.end, self.prompted) = (end, true);
    }
}

fn filled(text: &str) -> &str {
    if is_blank(text) { NOTHING } else { text }
}
