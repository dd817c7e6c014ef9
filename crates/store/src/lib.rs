//! The SQLite store: schema, migrations, queries and the queue of stored effects.
//!
//! All access goes through a [`Tx`]. The daemon's transactions run on the one thread of a
//! [`Writer`]; a listing opens a [`Database`] of its own.

mod database;
mod decisions;
mod effects;
mod exchanges;
mod facts;
mod held;
mod hindsight;
mod inputs;
mod listing;
mod marks;
mod operation;
mod pruning;
mod replies;
mod revisions;
mod rules;
mod search;
mod sources;
mod story;
mod tallies;
#[cfg(test)]
mod tests;
mod tickets;
mod timeline;
mod triggers;
mod tx;
mod verify;
mod writer;

pub use database::Database;
pub use decisions::{EvalId, StoredDecision};
pub use effects::{EffectId, Outbound, StoredEffect};
pub use exchanges::{Exchange, StoredEval, Verdict};
pub use held::Held;
pub use inputs::{Content, Input};
pub use listing::TicketRow;
pub use replies::{ReplyId, ReplyState, StoredReply};
pub use rules::Column;
pub use search::{FateKind, SEARCHED_CHARS, Wanted};
pub use story::{Milestone, Refusal, Scene, What};
pub use tallies::Counts;
pub use timeline::{Happening, MOMENTS_OF_A_TRY, Moment};
pub use tx::{Signal, Tx};
pub use verify::verify;
pub use writer::Writer;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Sqlite(rusqlite::Error),
    #[error("the disk that holds state.db is full: free some space, and work goes on")]
    Full,
    #[error(
        "state.db was written by a newer superagent: upgrade this one, or restart it if you have"
    )]
    TooNew,
    #[error(
        "state.db is not upgraded while an older superagent uses it: restart the daemon with \
         `superagent stop` and `superagent start`, or wait if it is starting now"
    )]
    TooOld,
    #[error("the store failed: {0}")]
    Other(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => Self::Full,
            _ => Self::Sqlite(error),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
