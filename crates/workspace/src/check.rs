//! Running the repository's check on exactly one commit, where nothing of the Worker's reaches.

use std::path::{Path, PathBuf};

use sandbox::Sandbox;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files::Scratch;
use crate::mirror::Objects;
use crate::prepare::{self, Prepare};
use crate::setup::{self, Run, Setup};
use crate::snapshot::{self, Line};
use crate::survey::{Survey, Tree};
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub command: String,
    pub commit: String,
    pub passed: bool,
    /// Such as `exit 1` or `timed out after 10 min`.
    pub status: String,
    pub output: String,
    pub seconds: u64,
}

pub(crate) async fn check(
    setup: &Setup,
    snapshot: Option<&Path>,
    command: &str,
    commit: &str,
) -> Result<Checked> {
    let objects = setup.mirror.holding(commit)?;
    let merged = merged_snapshot(setup, &objects, commit).await?;
    let snapshot = merged.as_deref().or(snapshot);
    let scratch = Scratch::new(&setup.home.work)?;
    let sandbox = snapshot::start(setup, scratch.path(), snapshot, Some(commit)).await?;

    let minutes = setup.spec.repo.check_minutes.get();
    let unprepared = prepare_again(setup, &sandbox, snapshot, &objects, commit).await?;
    sandbox.narrow_network();
    let run = match unprepared {
        Some(failed) if setup.spec.repo.prepare.is_some() => {
            Run { status: format!("not run, as prepare failed ({})", failed.status), ..failed }
        }
        // A detected `prepare` is a guess, and what is installed already may be enough.
        Some(failed) => {
            let run = setup::run(&sandbox, command, &[], minutes).await?;
            let end = text::tail(&failed.output, 1500);
            Run {
                status: format!("{}, after prepare failed ({})", run.status, failed.status),
                output: format!("[prepare]\n{end}\n[check]\n{}", run.output),
                ..run
            }
        }
        None => setup::run(&sandbox, command, &[], minutes).await?,
    };
    sandbox.close().await;
    let Run { passed, status, output, seconds, .. } = run;
    Ok(Checked { command: command.into(), commit: commit.into(), passed, status, output, seconds })
}

/// A snapshot of the base as it is now, if `commit` has its lock files from there. They are the
/// team's and not the Worker's, so they get `prepare`'s own network.
async fn merged_snapshot(
    setup: &Setup,
    objects: &Objects<'_>,
    commit: &str,
) -> Result<Option<PathBuf>> {
    let base = setup.upstream()?;
    let moved = base.branch == setup.base.branch && base.commit != setup.base.commit;
    let Some(command) =
        setup.survey.prepare.as_deref().filter(|_| moved && setup.site.is_confined())
    else {
        return Ok(None);
    };
    let survey = Survey::of(&setup.mirror, &base, &setup.spec.repo).await?;
    if survey.locks == setup.survey.locks
        || survey.locks != Tree::of(objects, commit).await?.locks(command)
    {
        return Ok(None);
    }
    let Setup { home, mirror, spec, branch, .. } = setup;
    let (home, mirror, spec, branch) = (home.clone(), mirror.clone(), spec.clone(), branch.clone());
    let site = setup.site.clone();
    let setup = &Setup { home, mirror, spec, site, base, head: None, branch, survey };
    let prepare = Prepare { setup, command };
    let (line, key) = (Line::dir(setup), prepare.key(&setup.survey.locks));
    let acquired = setup.home.line(&line).acquire(&prepare, &key, &|_| {}).await?;
    Ok(acquired.ok().map(|()| line.join(key)))
}

/// Runs `prepare` unless the snapshot fits `commit`, and returns the run if it failed. The commit
/// is the Worker's, so this has only the Worker's network, and no secrets.
async fn prepare_again(
    setup: &Setup,
    sandbox: &Sandbox,
    snapshot: Option<&Path>,
    objects: &Objects<'_>,
    commit: &str,
) -> Result<Option<Run>> {
    let Some(command) = &setup.survey.prepare else { return Ok(None) };
    let key = Prepare { setup, command }.key(&Tree::of(objects, commit).await?.locks(command));
    if snapshot.is_some_and(|snapshot| snapshot.ends_with(key)) {
        return Ok(None);
    }
    let run = setup::run(sandbox, command, &[], prepare::MINUTES).await?;
    Ok((!run.passed).then_some(run))
}
