//! What a conversation is made of. The serde form is stored, so it must stay readable.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// For tokens that no server has counted. Cautious: prose runs to about 4, code to 3.5, Chinese to 3.
pub const BYTES_PER_TOKEN: usize = 3;
/// An image costs about as many tokens as this much text, however long its encoding is.
const IMAGE_BYTES: usize = 6_400;

#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema of the arguments.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// Unique within its Transcript.
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON at all.
    pub arguments: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The answer hit the token limit, so its calls must not be run.
    #[serde(skip_serializing_if = "Not::not")]
    pub cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Thoughts>,
}

/// A model's reasoning, kept only so that the same model can be shown it again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thoughts {
    pub(super) model: String,
    #[serde(flatten)]
    pub(super) form: Form,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Form {
    /// Chat completions servers name the field in two ways, and each wants its own back.
    ReasoningContent(String),
    Reasoning(String),
    /// Gemini's, which comes with an answer's first call.
    Signature(String),
    /// The order of an Anthropic answer's blocks, which must go back as it came.
    Blocks(Vec<Block>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Block {
    Thinking {
        text: String,
        signature: String,
    },
    Redacted(String),
    /// The next so many bytes of the answer's text.
    Text(usize),
    /// The answer's next call.
    Call,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    /// Something said to the model.
    Told {
        text: String,
        /// Compaction keeps this verbatim. Not sent.
        #[serde(default, skip_serializing_if = "Not::not")]
        keep: bool,
    },
    Answered(Answer),
    /// The result of the call with this id.
    Returned {
        call: String,
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        image: Option<Image>,
        #[serde(default, skip_serializing_if = "Not::not")]
        failed: bool,
    },
}

impl Answer {
    /// For rewritten history: reasoning is valid only after the exact entries that led to it.
    #[must_use]
    pub fn without_reasoning(&self) -> Self {
        Self { text: self.text.clone(), calls: self.calls.clone(), cut: self.cut, reasoning: None }
    }

    pub(super) fn bytes(&self) -> usize {
        let calls = self.calls.iter().map(|c| c.id.len() + c.name.len() + c.arguments.len());
        let block = |block: &Block| match block {
            Block::Thinking { text, .. } | Block::Redacted(text) => text.len(),
            Block::Text(_) | Block::Call => 0,
        };
        let reasoning = self.reasoning.as_ref().map_or(0, |thoughts| match &thoughts.form {
            Form::ReasoningContent(text) | Form::Reasoning(text) => text.len(),
            Form::Signature(_) => 0,
            Form::Blocks(blocks) => blocks.iter().map(block).sum(),
        });
        self.text.len() + calls.sum::<usize>() + reasoning
    }
}

impl Entry {
    /// How much of the context this takes, in bytes of text.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Told { text, .. } => text.len(),
            Self::Answered(answer) => answer.bytes(),
            Self::Returned { call, text, image, .. } => {
                call.len() + text.len() + image.as_ref().map_or(0, |_| IMAGE_BYTES)
            }
        }
    }
}
