//! One file that holds all of a home that cannot be made again, and none of its secrets.

mod archive;
mod restore;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use domain::{Credentials, TicketId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use settings::{Files, Hider};
use store::Database;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use walkdir::WalkDir;
use workspace::SAVED;

use self::archive::Manifest;
pub use self::restore::{Restored, restore};
use crate::control::{Client, Request};
use crate::home::STORE;
use crate::shared::Shared;
use crate::{Home, retention, revisions};

const SKILLS: &str = "skills";
const ARCHIVE: &str = "backup.tar.gz";
/// A running Worker can get in the way, as by deleting a file that is about to be read.
const TRIES: u32 = 4;
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

/// A backup in the home, where the daemon can always write, for its caller to take away.
#[derive(Debug, Serialize, Deserialize)]
pub struct Made {
    /// From the home.
    folder: PathBuf,
    left_out: Vec<LeftOut>,
}

/// Work that could not be saved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeftOut {
    pub what: String,
    pub why: String,
    /// Whose whole workspace it is. Saved work says for itself which parts it lacks.
    ticket: Option<TicketId>,
}

/// Writes a backup to `file`, through the daemon if one runs.
pub async fn write(home: &Home, file: &Path) -> anyhow::Result<Vec<LeftOut>> {
    ensure!(home.store().exists(), "{} holds no {STORE} to back up", home.path().display());
    let unwritable = || format!("cannot write {}", file.display());
    let draft = archive::Draft::new(file).with_context(unwritable)?;
    let Made { folder, left_out } = Client::open(home).await?.call(Request::Backup).await?;
    let folder = home.path().join(folder);
    let placed = draft.finish(&folder.join(ARCHIVE)).with_context(unwritable);
    // Or else the next start removes it.
    let _ = fs::remove_dir_all(folder);
    placed.map(|()| left_out)
}

/// The store is copied first. So the files are never behind a transcript, and ahead of it only as
/// after a crash.
pub(crate) async fn make(shared: &Shared) -> anyhow::Result<Made> {
    let _keeping = shared.keeping.lock().await;
    let scratch = shared.workspaces.scratch()?;
    let (stage, made) = (scratch.path().join("home"), Timestamp::now());
    let no_room = "cannot make the backup in the home, which needs room for a copy of the store";
    fs::create_dir(&stage).context(no_room)?;
    let (store, copy) = (shared.home.store(), stage.join(STORE));
    let hider = revisions::hider(shared);
    spawn_blocking(move || copy_store(&store, &copy, hider)).await?.context(no_room)?;

    let left_out = copy_work(shared, &stage.join(SAVED)).await?;
    let mut hider = revisions::hider(shared);
    Files::read(shared.home.path())?.map(|text| hider.hide(text)).write(&stage, None)?;

    let home = shared.home.path().to_owned();
    let secrets =
        Vec::from_iter(crate::config::secret_files(&shared.config().settings).map(PathBuf::from));
    let (manifest, to) = (Manifest::new(made, left_out.clone()), scratch.path().join(ARCHIVE));
    let credentials = shared.config().terms.credentials.clone();
    let pack = move || {
        copy_skills(&home, &secrets, &credentials, &stage).context("cannot copy the skills")?;
        archive::pack(&manifest, &stage, &to).context(no_room)?;
        anyhow::Ok(fs::remove_dir_all(stage)?)
    };
    spawn_blocking(pack).await??;
    Ok(Made { folder: scratch.keep().strip_prefix(shared.home.path())?.into(), left_out })
}

/// A secret that was pasted into a rule or the Eval prompt is in the record of each use too.
fn copy_store(store: &Path, copy: &Path, mut hider: Hider) -> store::Result<()> {
    Database::open(store)?.copy_to(copy)?;
    Database::open(copy)?.write(Timestamp::now(), |tx| {
        tx.operators_texts()?.iter().for_each(|text| drop(hider.hide(text)));
        hider.into_hidden().iter().try_for_each(|(mark, secret)| tx.blot_out(secret, mark))
    })
}

async fn copy_work(shared: &Shared, area: &Path) -> anyhow::Result<Vec<LeftOut>> {
    let workspaces = &shared.workspaces;
    // In this order, one that is made anew meanwhile is on at least one list.
    let mut names = workspaces.saved_names();
    names.extend(workspaces.list().into_iter().map(|(name, _)| name));
    names.sort();
    names.dedup();
    let mut left_out = Vec::new();
    let mut leave_out = |what, why: String, ticket| {
        left_out.push(LeftOut { what, why: shared.config().terms.credentials.redact(why), ticket });
    };
    for name in names {
        let into = area.join(&name);
        let mut saved = copy_workspace(shared, &name, &into).await;
        for _ in 1..TRIES {
            if saved.is_err() {
                sleep(BETWEEN_TRIES).await;
                saved = copy_workspace(shared, &name, &into).await;
            }
        }
        match saved {
            Ok(parts) => {
                parts.into_iter().for_each(|why| leave_out(format!("a part of {name}"), why, None));
            }
            Err(error) => {
                let _ = fs::remove_dir_all(into);
                leave_out(name.clone(), error.to_string(), retention::owner(&name));
            }
        }
    }
    workspaces.copy_diffs(area).await?;
    for sealed in workspaces.sealed() {
        if let Err(error) = retention::save_diff(shared, &sealed, area).await {
            leave_out(format!("the diff of {}", sealed.commit), format!("{error:#}"), None);
        }
    }
    Ok(left_out)
}

/// In its Worker's own sandbox if it has one, since a workspace can be mounted only once.
async fn copy_workspace(
    shared: &Shared,
    name: &str,
    into: &Path,
) -> workspace::Result<Vec<String>> {
    let Some(ticket) = retention::owner(name) else { return Ok(Vec::new()) };
    let (desk, workspaces) = (shared.signals.desk(ticket), &shared.workspaces);
    loop {
        let live = desk.workspace.lock().expect("nothing panics while it holds this").upgrade();
        if let Some(live) = live.as_ref().filter(|live| live.name() == name) {
            return match live.save(into).await {
                // Its machine is lost, so its last checkpoint is all that there is.
                Err(workspace::Error::Passing(_)) if workspaces.is_saved(name) => {
                    workspaces.save(name, retention::confinement(shared), into).await
                }
                saved => saved,
            };
        }
        // A Worker holds the key for long only while it is in another workspace or prepares this.
        let is_elsewhere = live.is_some();
        drop(live);
        let key = timeout(BETWEEN_TRIES, desk.key.lock()).await;
        if key.is_ok() || is_elsewhere || !workspaces.exists(name) {
            return workspaces.save(name, retention::confinement(shared), into).await;
        }
    }
}

/// The operator's own links are followed, except to a secret, such as those that superagent keeps
/// at the top of the home. A clone's `.git` may hold one too.
fn copy_skills(
    home: &Path,
    secrets: &[PathBuf],
    credentials: &Credentials,
    stage: &Path,
) -> anyhow::Result<()> {
    let (top, secrets) =
        (home.canonicalize()?, Vec::from_iter(secrets.iter().flat_map(fs::canonicalize)));
    let is_secret = |file: PathBuf| file.parent() == Some(&top) || secrets.contains(&file);
    let entries = WalkDir::new(home.join(SKILLS)).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = match entry {
            // There are no skills, or a link leads nowhere or in a circle.
            Err(error)
                if error.io_error().is_none() || error.path().is_some_and(|it| !it.exists()) =>
            {
                continue;
            }
            entry => entry?,
        };
        let copy = stage.join(entry.path().strip_prefix(home)?);
        if entry.file_type().is_dir() {
            fs::create_dir(copy)?;
        } else if entry.file_type().is_file() && !is_secret(entry.path().canonicalize()?) {
            fs::copy(entry.path(), &copy).with_context(|| entry.path().display().to_string())?;
            if let Ok(text) = fs::read_to_string(&copy)
                && credentials.values().any(|secret| text.contains(secret))
            {
                fs::remove_file(&copy)?;
                fs::write(&copy, credentials.redact(text))?;
                fs::set_permissions(copy, entry.metadata()?.permissions())?;
            }
        }
    }
    Ok(())
}

/// What a restore holds is a problem for as long as there is any.
pub(crate) async fn report_held(shared: Arc<Shared>) {
    let mut progress = shared.signals.progress.subscribe();
    if shared.insist(|cx| cx.tx.restored_at()).await.is_none() {
        return;
    }
    loop {
        if let Ok(held) = shared.readers.read(|tx| tx.held()).await {
            let problem = (!held.is_empty()).then(|| {
                "some requests or replies are held, since they may have been dealt with after \
                 the backup was made: `superagent held` lists them"
                    .into()
            });
            shared.report("restore", problem);
        }
        sleep(BETWEEN_TRIES).await;
        let _ = progress.changed().await;
    }
}
