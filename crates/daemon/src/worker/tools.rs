//! The Worker's tools: how they are described, and how a call is read.

use agent::{Call, Entry, Image, Tool};
use domain::{FactId, Status, TriggerId};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use strum::VariantArray;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Bash { command: String },
    Job { id: String, action: JobAction },
    Read { path: String, offset: Option<u64>, limit: Option<u64> },
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String },
    Delegate { task: String },
    Recall { r#ref: String, follow: Option<bool> },
    Reply { text: String, to: Option<TriggerId> },
    HandBack { reason: String, to: Option<TriggerId> },
    Remember { text: String, replaces: Option<FactId> },
    Report(Reporting),
}

#[derive(Debug, Deserialize)]
pub struct Reporting {
    pub status: Status,
    #[serde(default)]
    pub text: String,
    pub title: Option<String>,
    /// The pull request's description.
    pub body: Option<String>,
    #[serde(default)]
    pub draft: bool,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobAction {
    Output,
    Stop,
}

const OPTIONAL: [&str; 4] = ["to", "title", "body", "replaces"];

impl Request {
    /// The error tells the model what to mend.
    pub fn read(call: &Call) -> Result<Self, String> {
        let mut arguments: Map<String, Value> = serde_json::from_str(&call.arguments)
            .map_err(|error| format!("The arguments are no JSON object: {error}."))?;
        // Models send these for "the default", and write an id as a number.
        arguments.retain(|name, value| {
            !(value.is_null() || (OPTIONAL.contains(&name.as_str()) && value == ""))
        });
        if let Some(id @ Value::Number(_)) = arguments.get_mut("id") {
            *id = id.to_string().into();
        }
        serde_path_to_error::deserialize(json!({&call.name: arguments})).map_err(|error| {
            let advice = match error.path().iter().nth(1).map(ToString::to_string) {
                Some(name) if OPTIONAL.contains(&name.as_str()) => {
                    format!(" Mend `{name}`, or leave it out.")
                }
                Some(name) => format!(" Mend `{name}`."),
                None => String::new(),
            };
            format!("This call does not fit the tools: {}.{advice}", error.inner())
        })
    }
}

/// A call's result.
pub struct Output {
    pub text: String,
    pub image: Option<Image>,
    pub failed: bool,
}

impl Output {
    pub fn done(text: impl Into<String>) -> Self {
        Self { text: text.into(), image: None, failed: false }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { failed: true, ..Self::done(text) }
    }

    pub fn answering(self, call: String) -> Entry {
        Entry::Returned { call, text: self.text, image: self.image, failed: self.failed }
    }
}

impl From<Result<String, String>> for Output {
    fn from(result: Result<String, String>) -> Self {
        result.map_or_else(Self::failure, Self::done)
    }
}

/// The tools that act on the workspace. A delegate has only these.
pub fn for_hands() -> Vec<Tool> {
    let path = || json!({"type": "string", "description": "Relative path, such as notes.txt"});
    vec![
        tool(
            "bash",
            "Runs a command in the repository, in a new shell with no input. Long output is \
             clipped, with the path of the rest.",
            json!({"command": string()}),
            1,
        ),
        tool(
            "read",
            "Shows a text file from line `offset`, or an image.",
            json!({"path": path(), "offset": {"type": "integer"}, "limit": {"type": "integer"}}),
            1,
        ),
        tool(
            "write",
            "Creates or overwrites a whole file.",
            json!({"path": path(), "content": string()}),
            2,
        ),
        tool(
            "edit",
            "Replaces `old`, which must occur exactly once in the file, with `new`.",
            json!({"path": path(), "old": string(), "new": string()}),
            3,
        ),
    ]
}

pub fn for_worker(on_forge: bool) -> Vec<Tool> {
    let to = || json!({"type": "string", "description": "A message's ref; the latest by default"});
    let mut report = json!({
        "status": {"type": "string", "enum": Status::VARIANTS},
        "text": string(),
        "title": {"type": "string", "description": "Commit subject"},
        "draft": {"type": "boolean", "description": "false, unless unfinished or failing"},
    });
    if on_forge {
        report["body"] = json!({"type": "string", "description": "The pull request's description"});
    }
    let mut tools = for_hands();
    tools.extend([
        tool(
            "job",
            "Shows a running job's output so far, or stops it.",
            json!({"id": string(), "action": {"type": "string", "enum": ["output", "stop"]}}),
            2,
        ),
        tool(
            "delegate",
            "Gives a large, self-contained task to a helper with a fresh context in this checkout, \
             as a job. It knows only `task`.",
            json!({"task": string()}),
            1,
        ),
        tool(
            "recall",
            "Shows a message (G-12), thread (H-3), Ticket (T-4) or skill (skill:NAME); other words \
             search past Tickets. `follow` keeps you informed of a thread.",
            json!({"ref": string(), "follow": {"type": "boolean"}}),
            1,
        ),
        tool(
            "reply",
            "Answers a question in a follow-up. Not for progress or results.",
            json!({"text": string(), "to": to()}),
            1,
        ),
        tool(
            "hand_back",
            "Returns a follow-up that asks for separate work, or to stop.",
            json!({"reason": string(), "to": to()}),
            1,
        ),
        tool(
            "remember",
            "Keeps one short fact about this repository for later Tickets. `replaces` is a fact \
             (F-3) that it corrects.",
            json!({"text": string(), "replaces": string()}),
            1,
        ),
        tool(
            "report",
            "Ends your turn. ready: done. question: you need a person's decision. waiting: for a \
             job or CI. blocked: by something only a person can change. failed: you cannot do it. \
             dropped: nothing to do. unchanged: a follow-up needed nothing more. progress: a note \
             to keep; sends nothing and your turn goes on.",
            report,
            2,
        ),
    ]);
    tools
}

/// The first `required` properties are required.
fn tool(name: &'static str, description: &str, properties: Value, required: usize) -> Tool {
    let required: Vec<_> =
        properties.as_object().into_iter().flat_map(Map::keys).take(required).collect();
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Tool { name, description: description.to_owned(), parameters }
}

fn string() -> Value {
    json!({"type": "string"})
}
