//! Pushing a Ticket's branch: only that branch, only forward, and only if it is ours.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files;
use crate::git::Git;
use crate::mirror::{Mirror, Objects, TRANSFER_LIMIT};
use crate::remote::Remote;
use crate::text;

/// In a checkout on this machine: add the branch and do nothing else, whatever its settings say.
const LOCAL_RECEIVER: &str = "--receive-pack=git -c receive.denyCurrentBranch=refuse \
                              -c receive.autoGc=false receive-pack";
/// Git holds the lock of a branch for a moment, so one of this age has been left behind.
const LOCK_LIFE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Published {
    Pushed,
    /// The branch has commits that this one lacks. `git merge <theirs>` works in the workspace.
    Diverged {
        theirs: String,
    },
}

/// What is known of one of our branches, at the origin or in the fork.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Branch {
    /// Stored before the branch is created, to recognise it if the answer is lost.
    offered: Option<String>,
    /// Our latest commit that the origin is known to have taken.
    pub pushed: Option<String>,
    /// What somebody else has put on the branch since.
    pub theirs: Option<String>,
}

impl Branch {
    fn path(mirror: &Mirror, name: &str) -> PathBuf {
        mirror.dir.join("published").join(text::digest([name]))
    }

    pub fn load(mirror: &Mirror, name: &str) -> Result<Self> {
        Ok(files::load(&Self::path(mirror, name))?.unwrap_or_default())
    }

    /// For a name that the origin no longer has, and that a new Ticket takes.
    pub fn forget(mirror: &Mirror, name: &str) {
        fs::remove_file(Self::path(mirror, name)).ok();
    }

    /// Stores it for a mirror that knows nothing of the branch.
    pub async fn restore(&self, mirror: &Mirror, name: &str) -> Result<()> {
        match self.offered.as_ref().or(self.pushed.as_ref()).is_some()
            && !Self::path(mirror, name).exists()
        {
            true => self.save(mirror, name).await,
            false => Ok(()),
        }
    }

    async fn save(&self, mirror: &Mirror, name: &str) -> Result<()> {
        let path = Self::path(mirror, name);
        files::save(&path, self)?;
        files::sync(path.ancestors().take(2).map(Into::into).collect()).await
    }
}

/// Where one of our branches stands.
pub(crate) struct Tip {
    pub commit: String,
    pub is_theirs: bool,
}

/// Fetches what others have put on the branch. `None` unless it exists and is ours.
pub(crate) async fn look(
    mirror: &Arc<Mirror>,
    remote: &Remote<'_>,
    name: &str,
) -> Result<Option<Tip>> {
    let _turn = mirror.branches.of(name).lock_owned().await;
    let mut branch = Branch::load(mirror, name)?;
    let Some(ours) = branch.pushed.clone().or(branch.offered.clone()) else { return Ok(None) };
    let Some(tip) = remote.tip(mirror, name).await? else { return Ok(None) };
    let is_theirs = !mirror.sealed_dir(&tip).exists();
    if is_theirs {
        mirror.fetch(remote, &tip).await?;
        if branch.pushed.is_none() && !mirror.shared().contains(&tip, &ours).await? {
            return Ok(None);
        }
        (branch.pushed, branch.theirs) = (Some(ours), Some(tip.clone()));
        branch.save(mirror, name).await?;
    }
    Ok(Some(Tip { commit: tip, is_theirs }))
}

pub(crate) async fn publish(
    mirror: &Arc<Mirror>,
    remote: &Remote<'_>,
    name: &str,
    commit: &str,
) -> Result<Published> {
    let _turn = mirror.branches.of(name).lock_owned().await;
    let objects = mirror.holding(commit)?;
    if objects.own.is_none() {
        return Err(Error::Final(format!("{commit} was not sealed, so it cannot be published")));
    }
    let mut branch = Branch::load(mirror, name)?;
    match remote.tip(mirror, name).await? {
        None => {
            branch = Branch { offered: Some(commit.into()), ..Branch::default() };
            branch.save(mirror, name).await?;
            // An empty lease forces nothing: it fails if the branch has appeared meanwhile.
            push(
                &objects,
                remote,
                name,
                commit,
                Some(format!("--force-with-lease=refs/heads/{name}:")),
            )
            .await?;
        }
        Some(tip) if tip == commit => {}
        Some(tip) => {
            let foreign = || {
                Error::Final(format!(
                    "{} already has a branch {name} that this Ticket did not create: rename or \
                     delete that branch, then retry",
                    remote.origin.url
                ))
            };
            let ours = branch.pushed.clone().or(branch.offered.clone()).ok_or_else(foreign)?;
            let ahead = objects.contains(commit, &tip).await?;
            if tip != ours || !ahead {
                mirror.fetch(remote, &tip).await?;
                if branch.pushed.is_none() && !objects.contains(&tip, &ours).await? {
                    return Err(foreign());
                }
            }
            if ahead {
                push(&objects, remote, name, commit, None).await?;
            } else if objects.contains(&tip, commit).await? {
                // An earlier attempt landed, and the branch has moved on since.
                branch.pushed = Some(ours);
                return branch.save(mirror, name).await.map(|()| Published::Pushed);
            } else {
                (branch.pushed, branch.theirs) = (Some(ours), Some(tip.clone()));
                branch.save(mirror, name).await?;
                return Ok(Published::Diverged { theirs: tip });
            }
        }
    }
    (branch.pushed, branch.theirs) = (Some(commit.into()), None);
    branch.save(mirror, name).await?;
    Ok(Published::Pushed)
}

async fn push(
    objects: &Objects<'_>,
    remote: &Remote<'_>,
    name: &str,
    commit: &str,
    lease: Option<String>,
) -> Result<()> {
    let origin = &remote.origin;
    let push = |git: Git| {
        git.args(["push", "--porcelain", "--no-verify", "--recurse-submodules=no"])
            .args(lease)
            .args(origin.folder.is_some().then_some(LOCAL_RECEIVER))
            .args(["--", &origin.url, &format!("{commit}:refs/heads/{name}")])
            .time_limit(TRANSFER_LIMIT)
    };
    let output = remote.run(objects, push).await?;
    if output.status.success() {
        return Ok(());
    }
    if let Some(folder) = &origin.folder {
        clear_stale_lock(folder, name).await;
    }
    let url = &origin.url;
    let rejection = output.value.lines().find_map(|line| line.split_once("[remote rejected] "));
    let raced = ["cannot lock ref", "failed to update ref", "unpacker error", "unable to"];
    Err(match rejection {
        Some((_, why)) if why.contains("currently checked out") => Error::Final(format!(
            "the branch {name} is checked out in {url}, so it cannot be moved: switch to another \
             branch there, then retry"
        )),
        Some((_, why)) if !raced.iter().any(|sign| why.contains(sign)) => Error::Final(format!(
            "{url} refused the branch {name} {why}: {}\nChange its rules for such branches, then \
             retry.",
            output.stderr
        )),
        _ => remote.failure("push to", &output.stderr),
    })
}

/// A repository on this machine is written by our own git, which ends with the daemon. A lock that
/// it leaves on our branch would refuse every later push.
async fn clear_stale_lock(repository: &Path, name: &str) {
    let lock = format!("refs/heads/{name}.lock");
    let found = Git::as_operator(repository).args(["rev-parse", "--git-path", &lock]).text().await;
    let Ok(lock) = found.map(|path| repository.join(path.trim_end_matches('\n'))) else { return };
    let made = lock.metadata().and_then(|it| it.modified());
    if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > LOCK_LIFE)) {
        fs::remove_file(lock).ok();
    }
}
