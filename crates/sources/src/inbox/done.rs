//! The conversations' `in/done/`: the files of messages that are stored.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::time::Duration;

use domain::Message;
use jiff::Timestamp;
use rustix::fs::FileType;

use super::conversation::{BATCH_BYTES, is_message_name};
use super::folder::{Folder, Stamp, if_present};
use super::{blocking, file, message};
use crate::past::BATCH;
use crate::{Intake, RESTORED, SourceError, is_folder_name};

pub async fn prune(root: &Path, before: Timestamp) -> Result<(), SourceError> {
    for scope in conversations(root).await? {
        let root = root.to_owned();
        let prune = move || {
            // Whatever keeps it closed, listening reports.
            let Ok(done) = folder(&root, &scope) else { return Ok(()) };
            let is_old = |it: Stamp| it.kind == FileType::RegularFile && it.modified < before;
            for name in done.names()? {
                if done.stamp(&name)?.is_some_and(is_old) {
                    done.remove(&name)?;
                }
            }
            Ok(())
        };
        blocking(prune).await?.map_err(passing)?;
    }
    Ok(())
}

/// What was taken after the backup is known only here, if the folder has outlived the store.
pub async fn hand_over_after_a_restore(
    root: &Path,
    intake: &dyn Intake,
) -> Result<(), SourceError> {
    let restored = intake.positions().await?.get(RESTORED).and_then(|at| at.parse().ok());
    let Some(restored): Option<Timestamp> = restored else { return Ok(()) };
    // Copying a folder back may have given its files today's time.
    let latest = restored - Duration::from_millis(1);
    for scope in conversations(root).await? {
        // One that cannot be read must not keep every conversation from being heard.
        if let Ok(done) = Done::open(root, scope, Timestamp::MIN).await {
            done.hand_over(intake, latest).await?;
        }
    }
    intake.store(Vec::new(), vec![(RESTORED.into(), None)]).await.map(drop)
}

/// Those that have such a folder.
pub async fn conversations(root: &Path) -> Result<Vec<String>, SourceError> {
    let root = root.to_owned();
    let list = move || {
        let names = if_present(Folder::root(&root).and_then(|root| root.names()))?;
        let names = names.into_iter().flatten().filter_map(|name| name.into_string().ok());
        Ok(names
            .filter(|it| is_folder_name(it) && root.join(it).join("in/done").is_dir())
            .collect())
    };
    blocking(list).await?.map_err(passing)
}

fn folder(root: &Path, scope: &str) -> io::Result<Folder> {
    Folder::root(root)?.open(scope)?.open("in")?.open("done")
}

fn passing(error: io::Error) -> SourceError {
    SourceError::Passing(error.to_string())
}

/// One conversation's messages.
pub struct Done {
    folder: Folder,
    scope: String,
    /// The files that are still to be handed over, oldest first.
    queue: VecDeque<OsString>,
}

impl Done {
    pub async fn open(root: &Path, scope: String, since: Timestamp) -> Result<Self, SourceError> {
        let root = root.to_owned();
        blocking(move || Self::list(&root, scope, since)).await?.map_err(passing)
    }

    /// No message is dated after `latest`.
    pub async fn hand_over(
        mut self,
        intake: &dyn Intake,
        latest: Timestamp,
    ) -> Result<(), SourceError> {
        while !self.queue.is_empty() {
            let batch;
            (batch, self) = blocking(|| (self.next_batch(), self)).await?;
            let dated = |message: Message| Message { at: message.at.min(Some(latest)), ..message };
            let batch = batch.map_err(passing)?.into_iter().map(dated);
            intake.store(batch.collect(), Vec::new()).await?;
        }
        Ok(())
    }

    /// Each file is read now for its time and again in its turn, so that one batch is in memory.
    fn list(root: &Path, scope: String, since: Timestamp) -> io::Result<Self> {
        let folder = folder(root, &scope)?;
        let done = Self { folder, scope, queue: VecDeque::new() };
        let mut files = Vec::new();
        for name in done.folder.names()?.into_iter().filter(|name| is_message_name(name)) {
            if let Some((message, stamp)) = done.message(&name)?
                && message.at >= Some(since)
            {
                files.push(((message.at, stamp.modified), name));
            }
        }
        files.sort_by(|(a_time, a), (b_time, b)| {
            a_time.cmp(b_time).then_with(|| alphanumeric_sort::compare_os_str(a, b))
        });
        Ok(Self { queue: files.into_iter().map(|(_, name)| name).collect(), ..done })
    }

    fn next_batch(&mut self) -> io::Result<Vec<Message>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(name) =
            self.queue.pop_front_if(|_| batch.len() < BATCH && bytes < BATCH_BYTES)
        {
            if let Some((message, stamp)) = self.message(&name)? {
                batch.push(message);
                bytes += stamp.size;
            }
        }
        Ok(batch)
    }

    /// `None` for a file that is gone, or is no message.
    fn message(&self, name: &OsStr) -> io::Result<Option<(Message, Stamp)>> {
        let Some(stamp) = self.folder.stamp(name)? else { return Ok(None) };
        let bytes = if_present(file::read(&self.folder, name, stamp))?.and_then(Result::ok);
        let parse = |bytes: Vec<u8>| message::parse(&bytes, Some(&self.scope), stamp.modified).ok();
        Ok(bytes.and_then(parse).map(|message| (message, stamp)))
    }
}
