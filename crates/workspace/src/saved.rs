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
use crate::checkout::{Checkout, PACK_LIMIT, script};
use crate::error::{At, Error, Result};
use crate::files::{self, Scratch};
use crate::mirror::EMPTY_TREE;
use crate::opening::{RECORD, Record};
use crate::publish::Branch;
use crate::settings::RepoSettings;
use crate::setup::{Home, Setup, Spec};
use crate::start::Head;
use crate::workspace::Workspace;
use crate::workspaces::Workspaces;

/// The folder of the home that holds saved work.
pub const SAVED: &str = "saved";
const ABOUT: &str = "saved.json";
const ARCHIVE: &str = "work.tar.gz";
const DIFF: &str = "diff";
/// In the order in which they are replaced.
const FILES: [&str; 3] = [ARCHIVE, DIFF, ABOUT];
/// In a workspace's folder while it was last opened with no sandbox.
const UNCONFINED: &str = "unconfined";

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
    #[serde(flatten)]
    extent: Extent,
}

/// How much of the work is saved.
#[derive(Serialize, Deserialize)]
pub struct Extent {
    /// It holds what was done before this.
    pub taken: SystemTime,
    /// Apart from these, each with its reason.
    #[serde(default)]
    pub left_out: Vec<String>,
}

/// Fails if anything was left out.
pub(crate) fn whole(left_out: Vec<String>) -> Result<()> {
    match left_out.is_empty() {
        true => Ok(()),
        false => Err(Error::Final(format!("cannot save {}", left_out.join("; ")))),
    }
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
    let path = home.saved.join(&spec.name).join(ARCHIVE);
    let archive = tokio::fs::File::open(&path).await.at(&path)?;
    checkout.feed("unpack the saved work", script!("unpack"), archive).await
}

/// Makes what was written to `scratch` the saved work of `name`, for good.
///
/// Each file is replaced whole, and the one that says when comes last. So after a crash more may be
/// saved than is said, and never less.
pub(crate) async fn keep(home: &Home, name: &str, scratch: Scratch) -> Result<()> {
    let place = home.saved.join(name);
    files::sync(FILES.map(|file| scratch.path().join(file)).into()).await?;
    files::create_dir(&place)?;
    for file in FILES {
        fs::rename(scratch.path().join(file), place.join(file)).at(&place)?;
    }
    files::sync(vec![place, home.saved.clone(), home.dir.clone()]).await
}

/// Lets [`Workspaces::reopen`] know whether the workspace in `dir` needs a sandbox.
pub(crate) fn note_confinement(dir: &Path, kind: Kind) -> Result<()> {
    let path = dir.join(UNCONFINED);
    match (kind == Kind::None, path.exists()) {
        (true, false) => files::write(&path, &[]),
        (false, true) => fs::remove_file(&path).at(&path),
        _ => Ok(()),
    }
}

impl Workspace {
    pub fn name(&self) -> &str {
        &self.setup.spec.name
    }

    /// Fills the folder `into` with its commits, stashes and files, apart from those that git
    /// ignores, and returns what it had to leave out. A Worker may go on meanwhile.
    pub async fn save(&self, into: &Path) -> Result<Vec<String>> {
        if !self.is_filled().await {
            return Ok(Vec::new());
        }
        Ok(self.save_some(into, false).await?.left_out)
    }

    /// Saves what can be saved. With `still` it fails if a command changes the work meanwhile.
    pub(crate) async fn save_some(&self, into: &Path, still: bool) -> Result<Extent> {
        let Setup { mirror, base, head, branch, .. } = &self.setup;
        let (taken, upstream) = (SystemTime::now(), self.setup.upstream()?.commit);
        let published = Branch::load(mirror, branch)?;
        let variables = [
            ("from", self.setup.start().unwrap_or(EMPTY_TREE)),
            ("upstream", upstream.as_deref().unwrap_or_default()),
            ("pushed", published.pushed.as_deref().unwrap_or_default()),
            ("most_kib", &(PACK_LIMIT >> 10).to_string()),
            ("still", if still { "yes" } else { "" }),
        ];
        files::create_dir(into)?;
        let (checkout, archive) = (self.setup.checkout(&self.sandbox), into.join(ARCHIVE));
        let script = script!("stamps", "private", "index", "save");
        let said =
            checkout.drain("save the work", script, &variables, &archive, PACK_LIMIT).await?;
        fs::write(into.join(DIFF), checkout.diff().await?).at(into)?;

        let left_out = said.lines().filter_map(|line| line.strip_prefix("left out: "));
        let extent = Extent { taken, left_out: left_out.map(Into::into).collect() };
        let (base, head, branch) = (base.clone(), head.clone(), branch.clone());
        let saved = Saved { base, head, branch, upstream, published, extent };
        files::save(&into.join(ABOUT), &saved)?;
        Ok(saved.extent)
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

    /// `None` unless [it is saved](Self::is_saved).
    pub fn saved_extent(&self, name: &str) -> Result<Option<Extent>> {
        let saved = Saved::load(&self.home.saved, name)?.filter(|_| !self.exists(name));
        Ok(saved.map(|it| it.extent))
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
    pub async fn save(
        &self,
        name: &str,
        confinement: Confinement,
        into: &Path,
    ) -> Result<Vec<String>> {
        if self.is_saved(name) {
            files::create_dir(into)?;
            let from = self.home.saved.join(name);
            for file in FILES.iter().rev() {
                fs::copy(from.join(file), into.join(file)).at(&from)?;
            }
            let copy: Option<Saved> = files::load(&into.join(ABOUT))?;
            return Ok(copy.map(|it| it.extent.left_out).unwrap_or_default());
        }
        let Some(workspace) = self.reopen(name, confinement).await? else { return Ok(Vec::new()) };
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
        whole(saved?)?;

        keep(home, name, scratch).await?;
        files::discard(&home.work, &dir)?;
        if let Some(snapshot) = snapshot {
            // One that is left behind names no workspace, and so holds nothing.
            fs::remove_file(snapshot.join("users").join(name)).ok();
        }
        Ok(())
    }

    /// Opens a workspace that is on this machine, only to look at it.
    pub async fn reopen(&self, name: &str, confinement: Confinement) -> Result<Option<Workspace>> {
        let dir = self.home.work.join(name);
        let record = files::load(&dir.join(RECORD))?;
        let Some(Record { url, branch, .. }) = record else { return Ok(None) };
        // Its files are on this machine, wherever work runs today.
        let kind = match confinement.sandbox.kind {
            kind if !kind.is_remote() => kind,
            _ if dir.join(UNCONFINED).exists() => Kind::None,
            _ => Kind::Bubblewrap,
        };
        let spec = Spec {
            name: name.into(),
            branch,
            repo: RepoSettings::new(&url),
            login: None,
            start: None,
            sandbox: SandboxSettings { kind, ..confinement.sandbox },
            env: Vec::new(),
            hide: confinement.hide,
            prepare_secrets: Vec::new(),
            paths: None,
        };
        let site = self.site(&spec).await?;
        Box::pin(self.open_at(site, spec, &|_| {})).await.map(Some)
    }
}
