//! What takes up room in a home, and removing what no workspace needs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::SystemTime;

use tokio::process::Command;

use crate::error::{At, Result};
use crate::files::{self, Scratch};
use crate::workspaces::Workspaces;
use crate::{mirror, process};

/// Beside saved work: by its commit, the diff of each published one that is no longer sealed.
pub(crate) const DIFFS: &str = "diffs";

pub struct Snapshot {
    pub dir: PathBuf,
    /// `None` while a workspace builds on it.
    pub unused_since: Option<SystemTime>,
}

pub struct SealedCommit {
    pub commit: String,
    /// The workspaces that sealed it.
    pub users: Vec<String>,
    mirror: PathBuf,
    dir: PathBuf,
}

impl SealedCommit {
    /// Writes its diff into an area of saved work, where [`Workspaces::diff`] looks for it.
    pub async fn save_diff(&self, base: Option<&str>, area: &Path) -> Result<()> {
        let diff = mirror::diff(&self.mirror, Some(&self.dir), base, &self.commit).await?;
        let path = area.join(DIFFS).join(&self.commit);
        files::write(&path, diff.as_bytes())?;
        files::sync(path.ancestors().take(3).map(Into::into).collect()).await
    }
}

impl Workspaces {
    /// The name and folder of each workspace, half made ones included.
    pub fn list(&self) -> Vec<(String, PathBuf)> {
        let work = &self.home.work;
        files::names(work).into_iter().map(|name| (name.clone(), work.join(name))).collect()
    }

    pub fn snapshots(&self) -> Vec<Snapshot> {
        let area = &self.home.snapshots;
        let dirs = files::names(area).into_iter().flat_map(|line| files::entries(&area.join(line)));
        let snapshot = |dir: PathBuf| {
            // The folder of users changes whenever one comes or goes.
            let changed = dir.join("users").metadata().or_else(|_| dir.metadata());
            let changed = changed.and_then(|it| it.modified()).ok();
            Snapshot { unused_since: changed.filter(|_| !self.home.is_used(&dir)), dir }
        };
        dirs.filter(|dir| dir.is_dir()).map(snapshot).collect()
    }

    /// Does nothing if a workspace has come to need it.
    pub fn discard_snapshot(&self, dir: &Path) -> Result<()> {
        let line = self.home.line(dir.parent().expect("a snapshot is in its line"));
        match line.try_hold() {
            Some(_held) if !self.home.is_used(dir) => files::discard(&self.home.snapshots, dir),
            _ => Ok(()),
        }
    }

    /// For the saved work of a workspace that will never be opened again.
    pub fn discard_saved(&self, name: &str) -> Result<()> {
        files::discard(&self.home.saved, &self.home.saved.join(name))
    }

    pub fn sealed(&self) -> Vec<SealedCommit> {
        let mut all = Vec::new();
        for mirror in files::entries(&self.home.mirrors) {
            for commit in files::names(&mirror.join("sealed")) {
                let dir = mirror.join("sealed").join(&commit);
                let users = files::names(&dir.join("users"));
                all.push(SealedCommit { commit, users, mirror: mirror.clone(), dir });
            }
        }
        all
    }

    /// Whether all workspaces that sealed it are pruned, and so have it among their saved work.
    pub fn is_spare(&self, sealed: &SealedCommit) -> bool {
        !sealed.users.is_empty() && !self.home.is_used(&sealed.dir)
    }

    /// Does nothing unless it [is spare](Self::is_spare).
    pub fn discard_sealed(&self, sealed: &SealedCommit) -> Result<()> {
        match self.is_spare(sealed) {
            true => files::discard(&self.home.mirrors, &sealed.dir),
            false => Ok(()),
        }
    }

    /// Copies the diffs that stand in for sealed commits into another area of saved work.
    pub async fn copy_diffs(&self, area: &Path) -> Result<()> {
        let (from, to) = (self.home.saved.join(DIFFS), area.join(DIFFS));
        files::blocking(move || {
            files::create_dir(&to)?;
            let copy = |name: String| fs::copy(from.join(&name), to.join(name)).map(drop).at(&to);
            files::names(&from).into_iter().try_for_each(copy)
        })
        .await
    }

    /// A folder in the home that the next start removes, if nothing has before.
    pub fn scratch(&self) -> Result<Scratch> {
        self.clear_scratch();
        Scratch::new(&self.home.work)
    }
}

/// The bytes of disk that `dir` takes. `du` follows no link, even one that appears while it walks.
pub async fn size(dir: &Path) -> Result<u64> {
    let mut command = Command::new("du");
    command.args(["-skP", "--"]).arg(dir);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (tether, child) = process::spawn(&mut command)?;
    // It fails where a file vanishes or a folder is closed to it, and still gives the rest.
    let output = child.wait_with_output().await.at(dir)?;
    tether.release().await;
    let printed = String::from_utf8_lossy(&output.stdout);
    let kib = printed.split_whitespace().next().and_then(|kib| kib.parse::<u64>().ok());
    Ok(kib.unwrap_or_default() << 10)
}
