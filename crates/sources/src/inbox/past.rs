//! An inbox's past: the messages in each conversation's `in/done/`.

use std::path::Path;

use jiff::Timestamp;

use super::done::{Done, conversations};
use crate::{Intake, SourceError};

/// A conversation that fails holds up no other.
pub async fn read(root: &Path, intake: &dyn Intake, since: Timestamp) -> Result<(), SourceError> {
    let mut outcome = Ok(());
    for scope in conversations(root).await? {
        let read =
            async { Done::open(root, scope, since).await?.hand_over(intake, Timestamp::MAX).await };
        outcome = outcome.and(read.await);
    }
    outcome
}
