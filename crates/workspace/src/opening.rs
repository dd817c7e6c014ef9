//! Making a Ticket's workspace, or taking it up again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox::{Kind, Layer, Sandbox, Site};
use serde::{Deserialize, Serialize};

use crate::base::{self, Base};
use crate::checkpoint::Checkpoints;
use crate::entering::{self, enter, revive};
use crate::error::{Error, Result};
use crate::mirror::Mirror;
use crate::prepare::Prepare;
use crate::publish::Branch;
use crate::remote::Remote;
use crate::saved::{self, Confinement, Saved};
use crate::setup::{Setup, Spec};
use crate::snapshot::{self, Line};
use crate::start::Head;
use crate::survey::Survey;
use crate::workspace::{Facts, Workspace};
use crate::workspaces::Workspaces;
use crate::{files, shipping, skills};

/// Written last: a workspace's folder without it is half made, and no Worker has been in it.
pub(crate) const RECORD: &str = "workspace.json";

/// From here on a checkout is slow enough to be worth a snapshot even with nothing to prepare.
const MANY_FILES: usize = 5000;

/// What was settled when a workspace was made. The rest follows today's settings.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub url: String,
    base: Base,
    head: Option<Head>,
    pub branch: String,
    /// Relative to the home's `snapshots`.
    snapshot: Option<PathBuf>,
    /// Why the detected `prepare` failed.
    unprepared: Option<String>,
}

impl Record {
    fn new(mirror: &Mirror, base: Base, head: Option<Head>, branch: String) -> Self {
        Self {
            url: mirror.origin.url.clone(),
            base,
            head,
            branch,
            snapshot: None,
            unprepared: None,
        }
    }
}

impl Workspaces {
    /// [`Self::reserve`], [`Self::open_at`] and [`Workspace::fill`].
    pub async fn open(
        &self,
        spec: Spec,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Workspace> {
        let workspace = Box::pin(self.open_at(self.reserve(&spec).await?, spec, progress)).await?;
        workspace.fill().await.map(|()| workspace)
    }

    /// Waits for a place to run. Work that began on this machine is made ready to move there.
    pub async fn reserve(&self, spec: &Spec) -> Result<Site> {
        if spec.sandbox.kind.is_remote() && self.exists(&spec.name) {
            let (sandbox, hide) = (spec.sandbox.clone(), spec.hide.clone());
            self.prune(&spec.name, Confinement { sandbox, hide }).await?;
        }
        self.site(spec).await
    }

    pub(crate) async fn site(&self, spec: &Spec) -> Result<Site> {
        let (home, label) = (&self.home, spec.repo.machine.as_deref());
        Ok(Site::reserve(&spec.sandbox, &home.server, label, &home.owner()).await?)
    }

    /// Makes the workspace, with its saved work if there is any, or reopens it as it was left, and
    /// starts its sandbox. `progress` gets a line before each slow phase. Only one process may open
    /// the workspaces of a home. A new one may have no files until [`Workspace::fill`].
    pub async fn open_at(
        &self,
        site: Site,
        spec: Spec,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Workspace> {
        let open = self.claim(&spec.name)?;
        let home = &self.home;
        self.clear_scratch();
        let mirror = self.mirror(&spec.repo)?;
        let dir = home.work.join(&spec.name);
        let found: Option<Record> = files::load(&dir.join(RECORD))?;
        let is_new = found.is_none();
        let saved = if is_new { Saved::load(&home.saved, &spec.name)? } else { None };
        let login = spec.login.clone();
        let origin = Remote::origin(&mirror, login.as_ref());
        let mut record = match found {
            Some(record) if record.url == mirror.origin.url => record,
            Some(Record { url, .. }) => {
                return Err(Error::Final(format!(
                    "{} is a workspace of {url}: set the repository's url back, or move that \
                     folder away to start afresh",
                    dir.display()
                )));
            }
            None => match &saved {
                Some(it) => {
                    Record::new(&mirror, it.base.clone(), it.head.clone(), it.branch.clone())
                }
                None => choose_start(&mirror, &origin, &spec, progress).await?,
            },
        };
        fetch(&mirror, &origin, record.base.commit.as_deref(), progress).await?;

        let mut survey = Survey::of(&mirror, &record.base, &spec.repo).await?;
        let is_remote = site.is_remote();
        let shown = if is_remote { Path::new(shipping::SKILLS) } else { &home.skills };
        survey.skills.extend(skills::read_folder(&home.skills, shown));
        let (base, head, branch) =
            (record.base.clone(), record.head.clone(), record.branch.clone());
        let setup = Setup { home: home.clone(), mirror, spec, site, base, head, branch, survey };
        // A remote workspace keeps only the host's own notes here, such as the count of its jobs.
        if is_new && !is_remote {
            files::discard(&home.work, &dir)?;
        }
        files::create_dir(&dir)?;
        saved::note_confinement(&dir, setup.spec.sandbox.kind)?;
        // After a crash halfway through a checkpoint, the saved work builds on this one.
        let seen = setup.upstream()?.commit;
        if let Some(saved) = &saved {
            saved.recall(&setup).await?;
        }
        // Only a mirror that is newer than the work lacks them.
        for commit in [setup.start(), setup.upstream()?.commit.as_deref()] {
            fetch(&setup.mirror, &origin, commit, progress).await?;
        }
        if is_new && !setup.prepares_in_place() {
            self.prepare(&setup, &dir, &mut record, progress).await?;
        }

        let snapshot = record.snapshot.as_ref().map(|path| home.snapshots.join(path));
        let mut unfilled = None;
        let sandbox = match (is_new, &saved) {
            _ if is_remote => {
                let (sandbox, unprepared) =
                    entering::remote(&setup, &dir, snapshot.as_deref(), progress).await?;
                record.unprepared = record.unprepared.or(unprepared);
                if saved.is_some() {
                    entering::resume(&setup.checkout(&sandbox), seen.as_deref()).await?;
                }
                sandbox
            }
            // With a pull request's head it is not put off: after a crash nothing would name that.
            (true, None) if snapshot.is_none() && setup.head.is_none() => {
                let root = Layer::Plain(snapshot::empty_tree(&dir)?);
                unfilled = Some(record.clone());
                Sandbox::start(setup.plan(&dir, root, &setup.mirror.shared())).await?
            }
            (true, None) => {
                let sandbox =
                    snapshot::start(&setup, &dir, snapshot.as_deref(), setup.start()).await?;
                files::save(&dir.join(RECORD), &record)?;
                sandbox
            }
            (true, Some(_)) => {
                revive(&setup, &dir, snapshot.as_deref(), &record).await?;
                enter(&setup, &dir, snapshot.as_deref()).await?
            }
            (false, _) => enter(&setup, &dir, snapshot.as_deref()).await?,
        };
        let mut facts = facts(&setup, record.unprepared);
        if let Some(head) = &setup.head {
            facts.notes.extend(head.notes(&setup).await?);
        }
        let snapshot = snapshot.filter(|snapshot| snapshot.exists());
        let (checkpoints, unfilled) = (Checkpoints::default(), unfilled.into());
        let workspace =
            Workspace { sandbox, setup, facts, dir, snapshot, checkpoints, unfilled, _open: open };
        if saved.is_none() {
            // It settles the base and the branch.
            workspace.checkpoint_now().await?;
        }
        Ok(workspace)
    }

    /// Runs `prepare` or finds its snapshot, and notes the outcome in `record`.
    async fn prepare(
        &self,
        setup: &Setup,
        dir: &Path,
        record: &mut Record,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<()> {
        let is_quicker = async || {
            setup.site.is_remote()
                || self.probe(&setup.spec.sandbox).await.is_ok_and(|it| it.overlay)
        };
        let command = match &setup.survey.prepare {
            Some(command) if setup.base.commit.is_some() => command,
            None if setup.survey.file_count >= MANY_FILES && is_quicker().await => "",
            _ => return Ok(()),
        };
        let prepare = Prepare { setup, command };
        let attempt = async {
            if setup.spec.sandbox.kind == Kind::None {
                // Each workspace then has a path of its own, and prepared files cannot move.
                let outcome = prepare.run(dir, &dir.join("prepare.log"), progress).await?;
                if outcome.is_err() {
                    files::discard(&self.home.work, &snapshot::tree(dir))?;
                }
                return Ok(outcome);
            }
            let (path, key) = (Line::dir(setup), prepare.key(&setup.survey.locks));
            let outcome = self.home.line(&path).acquire(&prepare, &key, progress).await?;
            let name = path.file_name().filter(|_| outcome.is_ok());
            record.snapshot = name.map(|name| Path::new(name).join(key));
            Ok(outcome)
        };
        record.unprepared = prepare.excusing(Box::pin(attempt)).await?;
        Ok(())
    }
}

async fn fetch(
    mirror: &Arc<Mirror>,
    origin: &Remote<'_>,
    commit: Option<&str>,
    progress: &(dyn Fn(&str) + Send + Sync),
) -> Result<()> {
    let Some(commit) = commit.filter(|commit| !mirror.is_pinned(commit)) else { return Ok(()) };
    progress(&format!("Fetching {}", mirror.origin.url));
    mirror.fetch(origin, commit).await
}

async fn choose_start(
    mirror: &Arc<Mirror>,
    origin: &Remote<'_>,
    spec: &Spec,
    progress: &(dyn Fn(&str) + Send + Sync),
) -> Result<Record> {
    base::validate_branch(&spec.branch)?;
    let listing = mirror.listing(origin).await?;
    let base = listing.base(spec.repo.base.as_deref(), &spec.branch)?;
    let branch = listing.free_branch(&spec.branch)?;
    Branch::forget(mirror, &branch);
    let mut head = None;
    if let Some(start) = &spec.start {
        fetch(mirror, origin, base.commit.as_deref(), progress).await?;
        head = Some(Head::fetch(mirror, origin, &listing, &base, start).await?);
    }
    Ok(Record::new(mirror, base, head, branch))
}

fn facts(setup: &Setup, unprepared: Option<String>) -> Facts {
    let Setup { branch, survey, .. } = setup;
    let unprepared = unprepared.map(|why| {
        format!(
            "Dependencies are not installed. Set `prepare` for this repository, which new Tickets \
             will use, since the detected {why}"
        )
    });
    // The repository's skills come first, so they win over the home's.
    let mut names = HashSet::new();
    let skills = survey.skills.iter().filter(|file| names.insert(&file.skill.name));
    Facts {
        branch: branch.clone(),
        base_branch: setup.target().branch.clone(),
        base: setup.start().map(Into::into),
        pull_template: survey.pull_template.clone(),
        instructions: survey.instructions.clone(),
        skills: skills.map(|file| file.skill.clone()).collect(),
        prepare: survey.prepare.clone(),
        check: survey.check.clone(),
        notes: survey.notes.iter().cloned().chain(unprepared).collect(),
    }
}
