//! One way to ask a model, whichever api serves it.
//!
//! Only `client` and `relay` do I/O. `chat` and `anthropic` each know one wire format, and `request`
//! knows the order that both demand.

mod anthropic;
mod chat;
mod client;
mod entry;
mod error;
mod foreign;
mod relay;
mod request;
mod settings;
mod transcript;
mod wire;

pub use client::Model;
pub(crate) use entry::BYTES_PER_TOKEN;
pub use entry::{Answer, Call, Entry, Image, Thoughts, Tool};
pub use error::ModelError;
pub use foreign::{Dialect, Foreign};
pub use relay::{Exchange, Piece};
pub use settings::{
    Api, MaxTokensField, ModelOverrides, ModelSettings, Prices, Reasoning, ToolChoice,
};
pub use transcript::Transcript;
