//! A workspace's work without the workspace: small enough to keep for good, and to back up.
//!
//! `saved/<name>/` counts only while `work/<name>/` has no record, and each appears whole before
//! the other goes. A remote workspace never has a record. The archive is made and unpacked inside a
//! sandbox; the host only stores it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sandbox::{Kind, SandboxSettings};
use serde::{Deserialize, Serialize};

use crate::base::Base;
use crate::checkout::Checkout;
use crate::error::{At, Result};
use crate::files::{self, Scratch};
use crate::publish::Branch;
use crate::settings::RepoSettings;
use crate::setup::{Setup, Spec};
use crate::start::Head;
use crate::workspace::Workspace;
use crate::workspaces::{RECORD, Record, Workspaces};

/// The folder of the home that holds saved work.
pub const SAVED: &str = "saved";
const ABOUT: &str = "saved.json";
const ARCHIVE: &str = "work.tar.gz";
const DIFF: &str = "diff";
/// In the order in which a checkpoint replaces them.
pub(crate) const FILES: [&str; 3] = [ARCHIVE, DIFF, ABOUT];

/// What a sandbox needs in order to save a workspace, whatever has become of its repository's
/// settings.
#[derive(Clone)]
pub struct Confinement {
    pub sandbox: SandboxSettings,
    pub hide: Vec<PathBuf>,
}

/// It names no url, so it also fits a repository that has moved.
#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    pub base: Base,
    pub head: Option<Head>,
    pub branch: String,
    upstream: Option<String>,
    published: Branch,
    /// It holds all that was done before this.
    taken: SystemTime,
}

impl Saved {
    pub fn load(area: &Path, name: &str) -> Result<Option<Self>> {
        files::load(&area.join(name).join(ABOUT))
    }

    /// Gives a new workspace, and perhaps a new mirror, what the old ones knew of the origin.
    pub async fn recall(&self, setup: &Setup) -> Result<()> {
        self.upstream.iter().try_for_each(|commit| setup.set_upstream(commit))?;
        self.published.restore(&setup.mirror, &self.branch).await
    }
}

/// Lays the saved work over a new checkout.
pub(crate) async fn unpack(checkout: &Checkout<'_>) -> Result<()> {
    let Setup { home, spec, .. } = checkout.setup;
    checkout.unpack(&home.saved.join(&spec.name).join(ARCHIVE)).await
}

impl Workspace {
    pub fn name(&self) -> &str {
        &self.setup.spec.name
    }

    /// Fills the folder `into` with its commits, stashes and files, apart from those that git
    /// ignores. A Worker may go on meanwhile.
    pub async fn save(&self, into: &Path) -> Result<()> {
        if !self.is_filled().await {
            return Ok(());
        }
        let Setup { mirror, base, head, branch, .. } = &self.setup;
        let taken = SystemTime::now();
        files::create_dir(into)?;
        let checkout = self.setup.checkout(&self.sandbox);
        checkout.save(&into.join(ARCHIVE)).await?;
        fs::write(into.join(DIFF), checkout.diff().await?).at(into)?;
        let saved = Saved {
            base: base.clone(),
            head: head.clone(),
            branch: branch.clone(),
            upstream: self.setup.upstream()?.commit,
            published: Branch::load(mirror, branch)?,
            taken,
        };
        files::save(&into.join(ABOUT), &saved)
    }
}

impl Workspaces {
    /// Whether the workspace is there in full.
    pub fn exists(&self, name: &str) -> bool {
        self.home.work.join(name).join(RECORD).metadata().is_ok_and(|record| record.len() > 0)
    }

    /// Whether opening the workspace would make it anew from its saved work.
    pub fn is_saved(&self, name: &str) -> bool {
        !self.exists(name) && self.home.saved.join(name).join(ABOUT).exists()
    }

    /// When the work was saved, if [it is](Self::is_saved).
    pub fn saved_at(&self, name: &str) -> Result<Option<SystemTime>> {
        let saved = Saved::load(&self.home.saved, name)?.filter(|_| !self.exists(name));
        Ok(saved.map(|it| it.taken))
    }

    pub fn saved_names(&self) -> Vec<String> {
        let mut names = files::names(&self.home.saved);
        names.retain(|name| self.is_saved(name));
        names
    }

    /// [`Workspace::pending_diff`] as it was when the workspace was saved.
    pub fn saved_diff(&self, name: &str) -> Result<String> {
        files::read(&self.home.saved.join(name).join(DIFF))
    }

    /// [`Workspace::save`] for one that is closed, or is saved already.
    pub async fn save(&self, name: &str, confinement: Confinement, into: &Path) -> Result<()> {
        if self.is_saved(name) {
            files::create_dir(into)?;
            let from = self.home.saved.join(name);
            return FILES.iter().rev().try_for_each(|file| {
                fs::copy(from.join(file), into.join(file)).map(drop).at(&from)
            });
        }
        let Some(workspace) = self.reopen(name, confinement).await? else { return Ok(()) };
        let saved = workspace.save(into).await;
        workspace.close().await;
        saved
    }

    /// Saves a closed workspace and then removes it. On an error it stays as it is.
    pub async fn prune(&self, name: &str, confinement: Confinement) -> Result<()> {
        let home = &self.home;
        let Some(workspace) = self.reopen(name, confinement).await? else {
            let _claim = self.claim(name)?;
            // It is half made, unless somebody has just finished it.
            return match self.exists(name) {
                true => Ok(()),
                false => files::discard(&home.work, &home.work.join(name)),
            };
        };
        let scratch = Scratch::new(&home.saved)?;
        let saved = workspace.save(scratch.path()).await;
        let Workspace { sandbox, dir, snapshot, _open, .. } = workspace;
        sandbox.close().await;
        saved?;

        let written = FILES.iter().map(|file| scratch.path().join(file));
        files::sync(written.chain([scratch.path().into()]).collect()).await?;
        let place = home.saved.join(name);
        files::discard(&home.saved, &place)?;
        fs::rename(scratch.path(), &place).at(&place)?;
        files::sync(vec![home.saved.clone(), home.dir.clone()]).await?;
        files::discard(&home.work, &dir)?;
        if let Some(snapshot) = snapshot {
            // One that is left behind names no workspace, and so holds nothing.
            fs::remove_file(snapshot.join("users").join(name)).ok();
        }
        Ok(())
    }

    /// Opens a workspace that is on this machine, only to look at it.
    pub async fn reopen(&self, name: &str, confinement: Confinement) -> Result<Option<Workspace>> {
        let record = files::load(&self.home.work.join(name).join(RECORD))?;
        let Some(Record { url, branch, .. }) = record else { return Ok(None) };
        // Its files are on this machine, wherever work runs today.
        let kind = Some(confinement.sandbox.kind).filter(|kind| !kind.is_remote());
        let spec = Spec {
            name: name.into(),
            branch,
            repo: RepoSettings::new(&url),
            login: None,
            start: None,
            sandbox: SandboxSettings {
                kind: kind.unwrap_or(Kind::Bubblewrap),
                ..confinement.sandbox
            },
            env: Vec::new(),
            hide: confinement.hide,
            prepare_secrets: Vec::new(),
            paths: None,
        };
        let site = self.site(&spec).await?;
        self.open_at(site, spec, &|_| {}).await.map(Some)
    }
}
