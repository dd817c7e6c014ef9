//! One Ticket's checkout and its running sandbox.

use std::path::PathBuf;

use sandbox::Sandbox;
use secrecy::ExposeSecret;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::check::{self, Checked};
use crate::checkpoint::Checkpoints;
use crate::error::{Error, Result};
use crate::opening::{RECORD, Record};
use crate::refresh::{self, Refreshed};
use crate::remote::Target;
use crate::seal::{self, Sealed};
use crate::setup::Setup;
use crate::skills::Skill;
use crate::text::Secrets;
use crate::{files, text};

/// What a Worker should be told of its repository. None of it comes from the Worker's checkout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Facts {
    /// The branch to publish: the one asked for, with a number added if the origin had that name.
    pub branch: String,
    /// What a pull request should target. `HEAD` if the origin is a checkout that is on no branch.
    pub base_branch: String,
    /// The commit that the checkout started from. `None` in an empty repository.
    pub base: Option<String>,
    /// The base branch's `AGENTS.md`, else its `CLAUDE.md`.
    pub instructions: Option<String>,
    pub pull_template: Option<String>,
    pub skills: Vec<Skill>,
    pub prepare: Option<String>,
    pub check: Option<String>,
    /// What Worker and requester should know, such as that `prepare` failed.
    pub notes: Vec<String>,
}

pub struct Workspace {
    pub(crate) sandbox: Sandbox,
    pub(crate) setup: Setup,
    pub(crate) facts: Facts,
    pub(crate) dir: PathBuf,
    pub(crate) snapshot: Option<PathBuf>,
    pub(crate) checkpoints: Checkpoints,
    /// What to record once its files are checked out, while they are not.
    pub(crate) unfilled: Mutex<Option<Record>>,
    pub(crate) _open: OwnedMutexGuard<()>,
}

impl Workspace {
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Checks out the files if that is still to do, as it must be before any command. It is a step
    /// of its own so that a model can think meanwhile.
    pub async fn fill(&self) -> Result<()> {
        let mut unfilled = self.unfilled.lock().await;
        if let Some(record) = &*unfilled {
            let (setup, checkout) = (&self.setup, self.setup.checkout(&self.sandbox));
            checkout.move_to(setup.start(), Some(&setup.branch), &setup.upstream()?).await?;
            files::save(&self.dir.join(RECORD), record)?;
            *unfilled = None;
        }
        Ok(())
    }

    /// If not, it holds no work.
    pub(crate) async fn is_filled(&self) -> bool {
        self.unfilled.lock().await.is_none()
    }

    /// A skill's text, after a line that says where its other files are.
    pub async fn skill(&self, name: &str) -> Result<Option<String>> {
        let found = self.setup.survey.skills.iter().find(|file| file.skill.name == name);
        Ok(found.map(|file| file.text.clone()))
    }

    /// Commits what is left uncommitted, and has the host inspect and keep the result.
    /// `prepare_secrets` and the login count among the `secrets` without being named.
    pub async fn seal(&self, message: &str, secrets: &[&str]) -> Result<Sealed> {
        let own = self.setup.spec.prepare_secrets.iter().map(|(_, value)| value.as_str());
        let login = self.setup.spec.login.iter().map(|login| login.password.expose_secret());
        let secrets = Secrets::new(secrets.iter().copied().chain(own).chain(login));
        Ok(match seal::seal(&self.setup.checkout(&self.sandbox), message, &secrets).await? {
            Sealed::Refused(why) => Sealed::Refused(secrets.redact(&why)),
            // A commit that may be published must be in the workspace that comes after this one.
            sealed => match self.checkpoint_now().await {
                Err(Error::Final(why)) => Sealed::Refused(secrets.redact(&why)),
                saved => saved.map(|()| sealed)?,
            },
        })
    }

    /// Brings `origin/<base>` and `origin/<branch>` up to date. Files, HEAD and index stay.
    pub async fn refresh(&self, target: &Target) -> Result<Refreshed> {
        self.fill().await?;
        refresh::refresh(&self.setup.checkout(&self.sandbox), target).await
    }

    /// Checks a sealed commit or its base, in a sandbox of its own. `None` if there is no check.
    pub async fn check(&self, commit: &str) -> Result<Option<Checked>> {
        let Some(command) = &self.facts.check else { return Ok(None) };
        let run = check::check(&self.setup, self.snapshot.as_deref(), command, commit);
        if self.setup.mirror.holding(commit)?.own.is_some() {
            return run.await.map(Some);
        }
        // A base's result holds until the operator changes how it is checked.
        let spec = &self.setup.spec;
        let settings = text::digest([format!("{:?}", (commit, &spec.repo, &spec.sandbox))]);
        let path = self.dir.join(format!("base-check-{settings}.json"));
        if let Some(checked) = files::load(&path)? {
            return Ok(Some(checked));
        }
        let checked = run.await?;
        files::save(&path, &checked)?;
        Ok(Some(checked))
    }

    /// The base against the working tree, untracked files included. It changes nothing.
    pub async fn pending_diff(&self) -> Result<String> {
        if !self.is_filled().await {
            return Ok(String::new());
        }
        self.setup.checkout(&self.sandbox).diff().await
    }

    /// Ends the sandbox and all in it. The files or their last checkpoint stay, to be opened again.
    pub async fn close(self) {
        self.sandbox.close().await;
    }
}
