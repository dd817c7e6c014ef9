//! What the daemon and a Source ask of each other.

use std::collections::BTreeMap;
use std::convert::Infallible;

use async_trait::async_trait;
use domain::{Attachment, Message, Receipt, Reply, Roster, Secret};
use jiff::Timestamp;
use secrecy::SecretString;

use crate::Forge;
use crate::setup::{Finding, Nominee};

/// Reads a secret as it is now. A Source calls it again after a refusal, so that a replaced token
/// needs no restart.
pub type Reveal = fn(&Secret) -> Result<SecretString, String>;

#[async_trait]
pub trait Source: Send + Sync {
    /// Hands events to `intake` until dropped. Cancel-safe. After an error the daemon raises a
    /// problem and calls it again with back-off.
    async fn listen(&self, intake: &dyn Intake) -> Result<Infallible, SourceError>;

    /// Enrols the lists, then hands `intake` what was said since `since`, as [`Self::listen`] would
    /// have: in bounded batches, oldest first within a Thread, each with its time. It ends where
    /// `listen` has yet to hear, since a request that was first stored as the past would never
    /// start. It moves no position, sends nothing, is cancel-safe, and needs no `listen` running.
    async fn past(&self, _since: Timestamp, _intake: &dyn Intake) -> Result<(), SourceError> {
        Ok(())
    }

    /// Idempotent by `reply.id`, across restarts too. Returns the id that the Source knows the sent
    /// message by. It may be called before, or without, [`Self::listen`].
    async fn send(&self, reply: &Reply) -> Result<String, SourceError>;

    /// Variables for a workspace, without prefix, such as `INBOX_CONVERSATION`.
    fn environment(&self, place: &str) -> Vec<(String, String)>;

    /// Whether [`Self::react`] does anything.
    fn reacts(&self) -> bool {
        false
    }

    /// Shows that a follow-up was heard, in place of a message. Idempotent.
    async fn react(&self, _place: &str, _message: &str) -> Result<(), SourceError> {
        Ok(())
    }

    /// The content of a message's attachment. Past [`ATTACHMENT_BYTES`] it is a final error.
    async fn fetch(&self, _place: &str, _attachment: &Attachment) -> Result<Vec<u8>, SourceError> {
        Err(SourceError::Final("this Source has no attachments".into()))
    }

    /// Deletes its own copies of the messages that were stored before this time.
    async fn prune(&self, _before: Timestamp) -> Result<(), SourceError> {
        Ok(())
    }

    fn forge(&self) -> Option<&dyn Forge> {
        None
    }

    /// Tries its credentials and permissions, for `doctor`. It writes nothing, and takes no event
    /// from a daemon that listens meanwhile.
    async fn examine(&self) -> Vec<Finding> {
        Vec::new()
    }

    /// Whom `init` offers for `allow`.
    async fn nominees(&self) -> Result<Vec<Nominee>, SourceError> {
        Ok(Vec::new())
    }

    /// How a person on `allow` makes a first request, once the daemon runs.
    async fn invitation(&self, _sender: &str) -> Option<String> {
        None
    }
}

/// A position that a restore gives every Source, with its time. The store may lack messages from
/// before then, so a Source that would not read them again by itself hands over those it still has.
pub const RESTORED: &str = "restored";

pub const ATTACHMENT_BYTES: usize = 20 << 20;

#[async_trait]
pub trait Intake: Send + Sync {
    /// Stores `messages` and moves `positions` in one transaction. Durable on return, with one
    /// Receipt per message, in order. On an error nothing was stored.
    async fn store(
        &self,
        messages: Vec<Message>,
        positions: Vec<(String, Option<String>)>,
    ) -> Result<Vec<Receipt>, SourceError>;

    /// All that this Source has stored as its read positions: any keys and values that it likes.
    /// Storing `None` removes a key.
    async fn positions(&self) -> Result<BTreeMap<String, String>, SourceError>;

    /// This Source's Threads that an open Ticket follows, or one of the latest that have ended.
    async fn followed(&self) -> Result<Vec<Followed>, SourceError>;

    /// Says who the entries of `allow` and `bots` stand for. It holds, across restarts too, for
    /// every message stored after this returns. Giving the same one again costs next to nothing.
    async fn enrol(&self, roster: Roster) -> Result<(), SourceError>;

    /// Says that the Source is listening and well (`None`), or what is wrong with a part of it
    /// while the rest goes on. Called once listening starts, then only on change.
    async fn health(&self, problem: Option<String>);
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Followed {
    pub place: String,
    /// The id of its root message.
    pub thread: String,
    /// An open Ticket follows it.
    pub live: bool,
    /// It is an open Ticket's own pull request, whose reviews, CI, conflicts and end matter.
    pub pull: bool,
    /// It is a Ticket's closed pull request, whose reopening matters.
    pub closed: bool,
}

/// Its text holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    /// Trying again later may work, if need be after the operator has replaced a token.
    #[error("{0}")]
    Passing(String),
    /// The same attempt would always fail.
    #[error("{0}")]
    Final(String),
}
