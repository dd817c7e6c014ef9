//! Keeping a remote workspace's work on the host, as it goes.
//!
//! Such a workspace lasts only as long as its sandbox. Its checkpoint is its saved work, from which
//! every later sandbox starts, on whatever machine.

use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, sleep_until};

use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::saved::{self, Extent};
use crate::workspace::Workspace;

/// After a checkpoint, the next waits this many times as long as that took, and at least `REST`.
const RESTS: u32 = 4;
const REST: Duration = Duration::from_secs(1);
/// A running command can get in the way, and each try but the last then starts again. The last takes
/// the files as they come, or a job that never stops writing would let nothing be saved.
const TRIES: u32 = 3;

#[derive(Default)]
pub(crate) struct Checkpoints {
    wanted: Notify,
    /// Held while one is written.
    next_allowed: Mutex<Option<Instant>>,
}

impl Workspace {
    /// Says that files may have changed. It costs the caller nothing.
    pub fn checkpoint(&self) {
        if self.setup.site.is_remote() {
            self.checkpoints.wanted.notify_one();
        }
    }

    /// Waits until a checkpoint is wanted and due, and takes it.
    pub async fn next_checkpoint(&self) -> Result<()> {
        self.checkpoints.wanted.notified().await;
        let due = *self.checkpoints.next_allowed.lock().await;
        sleep_until(due.unwrap_or_else(Instant::now)).await;
        self.checkpoint_now().await
    }

    /// Returns once the work as it is now would outlast its machine. If a part cannot be saved, the
    /// rest is, and the error names that part.
    pub async fn checkpoint_now(&self) -> Result<()> {
        if !self.setup.site.is_remote() {
            return Ok(());
        }
        let mut next_allowed = self.checkpoints.next_allowed.lock().await;
        let started = Instant::now();
        let mut written = self.replace_saved(true).await;
        for nth in 2..=TRIES {
            if matches!(written, Err(Error::Final(_))) {
                written = self.replace_saved(nth < TRIES).await;
            }
        }
        *next_allowed = Some(Instant::now() + REST.max(started.elapsed() * RESTS));
        saved::whole(written?.left_out)
    }

    async fn replace_saved(&self, still: bool) -> Result<Extent> {
        let scratch = Scratch::new(&self.setup.home.saved)?;
        let extent = self.save_some(scratch.path(), still).await?;
        saved::keep(&self.setup.home, self.name(), scratch).await.map(|()| extent)
    }
}
