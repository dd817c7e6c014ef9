//! The mirrors, snapshots and workspaces of one home.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once};

use sandbox::{Abilities, SandboxSettings};

use crate::error::{Error, Result};
use crate::locks::Locks;
use crate::mirror::{self, Mirror};
use crate::origin::Origin;
use crate::publish::{self, Published};
use crate::remote::{Remote, Target};
use crate::settings::RepoSettings;
use crate::setup::Home;
use crate::stock::DIFFS;
use crate::{base, files, text};

pub struct Workspaces {
    pub(crate) home: Arc<Home>,
    cleared: Once,
    mirrors: Mutex<HashMap<String, Arc<Mirror>>>,
    open: Locks,
}

impl Workspaces {
    /// `server` is the program that calls [`sandbox::serve`]. Nothing is touched yet.
    pub fn new(home: &Path, server: PathBuf) -> Self {
        Self {
            home: Arc::new(Home::new(home, server)),
            cleared: Once::new(),
            mirrors: Mutex::default(),
            open: Locks::default(),
        }
    }

    /// Pushes a sealed commit to `branch`, only forward. Doing it twice changes nothing.
    pub async fn publish(
        &self,
        repo: &RepoSettings,
        branch: &str,
        commit: &str,
        target: &Target,
    ) -> Result<Published> {
        base::validate_branch(branch)?;
        let mirror = self.mirror(repo)?;
        publish::publish(&mirror, &Remote::target(&mirror, target)?, branch, commit).await
    }

    /// A sealed commit against its base, which is `None` in an empty repository.
    pub async fn diff(
        &self,
        repo: &RepoSettings,
        base: Option<&str>,
        commit: &str,
    ) -> Result<String> {
        let mirror = self.mirror(repo)?;
        let kept = self.home.saved.join(DIFFS).join(commit);
        if text::is_commit_id(commit) && kept.exists() {
            return files::read(&kept);
        }
        mirror::diff(&mirror.dir, mirror.holding(commit)?.own.as_deref(), base, commit).await
    }

    /// What a sandbox can do where the workspaces are.
    pub async fn probe(&self, settings: &SandboxSettings) -> sandbox::Result<Abilities> {
        self.clear_scratch();
        let folder = self.home.work.join(files::SCRATCH);
        sandbox::probe(settings, &self.home.server, &folder, &self.owner()).await
    }

    /// Removes the containers and pods that earlier daemons of this home left.
    pub async fn sweep(&self, settings: &SandboxSettings) -> sandbox::Result<()> {
        sandbox::sweep(settings, &self.owner()).await
    }

    /// What this home's containers and pods are labelled with.
    pub fn owner(&self) -> String {
        self.home.owner()
    }

    pub(crate) fn clear_scratch(&self) {
        let Home { mirrors, snapshots, work, saved, .. } = &*self.home;
        self.cleared.call_once(|| {
            [mirrors, snapshots, work, saved]
                .into_iter()
                .for_each(|area| files::clear_scratch(area))
        });
    }

    /// Two sandboxes on one tree would corrupt it.
    pub(crate) fn claim(&self, name: &str) -> Result<tokio::sync::OwnedMutexGuard<()>> {
        if name.is_empty()
            || name.len() > 200
            || name.starts_with('.')
            || name.contains(['/', '\0'])
        {
            return Err(Error::Final(format!("{name:?} cannot name a workspace's folder")));
        }
        let claim = self.open.of(name);
        claim.try_lock_owned().map_err(|_| Error::Passing(format!("{name} is still open")))
    }

    pub(crate) fn mirror(&self, repo: &RepoSettings) -> Result<Arc<Mirror>> {
        let origin = Origin::new(&repo.url, &self.home.dir)?;
        let mut mirrors = self.mirrors.lock().expect("not poisoned");
        if let Some(mirror) = mirrors.get(&origin.url).filter(|mirror| mirror.dir.exists()) {
            return Ok(mirror.clone());
        }
        let mirror = Arc::new(Mirror::open(&self.home.mirrors, origin)?);
        mirrors.insert(mirror.origin.url.clone(), mirror.clone());
        Ok(mirror)
    }
}
