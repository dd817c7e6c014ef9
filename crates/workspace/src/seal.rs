//! Turning a workspace's state into a commit that the host has inspected and keeps.

use std::fs::{self, File};
use std::path::Path;

use crate::ancestry::Ancestry;
use crate::checkout::{Checkout, PACK_LIMIT};
use crate::error::{At, Error, Result};
use crate::files;
use crate::inspect::{MESSAGES_LIMIT, NewCommits, is_workflow};
use crate::mirror::{EMPTY_TREE, Objects};
use crate::publish::Branch;
use crate::setup::{Home, Setup};
use crate::text::Secrets;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sealed {
    /// The files equal the base's, and no published change is left to take back.
    Nothing,
    Commit(Change),
    /// For the Worker: why, and how to mend it.
    Refused(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub commit: String,
    /// [`crate::Facts::base`], or the later commit of the base branch that was merged.
    pub base: Option<String>,
    /// Like `git diff --stat`, for the first 40 files.
    pub summary: String,
    /// The whole messages of the Worker's commits that publishing would add, oldest first.
    pub messages: String,
}

impl Change {
    fn new(commit: &str, base: Option<&str>, stat: &str, messages: String) -> Self {
        Self {
            commit: commit.into(),
            base: base.map(Into::into),
            summary: if stat.is_empty() { " 0 files changed" } else { stat.trim_end() }.into(),
            messages,
        }
    }
}

/// The branch moves only once the commit is accepted, so a refused file that the Worker had not
/// committed needs no change to history.
pub(crate) async fn seal(
    checkout: &Checkout<'_>,
    message: &str,
    secrets: &Secrets<'_>,
) -> Result<Sealed> {
    let setup = checkout.setup;
    let mirror = &setup.mirror;
    let commit = match checkout.commit(message).await? {
        Ok(commit) => commit,
        Err(why) => return Ok(Sealed::Refused(why)),
    };
    let branch = Branch::load(mirror, &setup.branch)?;
    if setup.start() == Some(&commit) && branch.pushed.is_none() {
        return Ok(Sealed::Nothing);
    }
    let upstream = setup.upstream()?.commit;
    let floor = branch.pushed.as_deref().or(setup.start());
    let undo = floor.map_or("git update-ref -d HEAD".into(), |floor| format!("git reset {floor}"));

    let quarantine = mirror.scratch()?;
    let (pack, own) = (quarantine.path().join("incoming.pack"), quarantine.path().join("objects"));
    let shared: Vec<_> = [setup.start(), upstream.as_deref(), branch.theirs.as_deref()]
        .into_iter()
        .flatten()
        .collect();
    checkout.supply(&[branch.theirs.as_deref()]).await?;
    if !checkout.pack(&commit, &shared, &pack).await? {
        let why = format!("The commits take over {} MiB.", PACK_LIMIT >> 20);
        return Ok(refusal(&why, &undo));
    }
    files::create_dir(&own.join("pack"))?;
    let objects = Objects { mirror, own: Some(own.clone()) };
    if let Some(fault) = unpack(&objects, &pack).await? {
        let why = format!("Git finds the commits malformed: {fault}");
        return Ok(refusal(&why, &undo));
    }

    let sealed = Box::pin(judge(setup, &objects, &commit, &branch, secrets)).await?;
    if let Sealed::Commit(change) = &sealed {
        if let Some(base) = &change.base {
            mirror.pin(base).await?;
        }
        let kept = mirror.sealed_dir(&commit);
        let is_new = !kept.exists();
        Home::add_user(if is_new { &own } else { &kept }, &setup.spec.name)?;
        if is_new {
            fs::rename(&own, &kept).at(&kept)?;
            files::sync(kept.join("pack").ancestors().take(3).map(Into::into).collect()).await?;
        }
        checkout.adopt(&commit).await?;
    }
    Ok(sealed)
}

/// Takes in a pack with `git fsck`'s checks, and returns what they found.
async fn unpack(objects: &Objects<'_>, pack: &Path) -> Result<Option<String>> {
    let output = objects
        .git(["-c", "core.bigFileThreshold=64m", "index-pack", "--stdin", "--strict"])
        // A small pack can claim to hold an object of any size.
        .env("GIT_ALLOC_LIMIT", "512m")
        .input_file(File::open(pack).at(pack)?)
        .output()
        .await?;
    match output.status.code() {
        Some(0) => Ok(None),
        Some(_) if !output.stderr.to_lowercase().contains("space") => Ok(Some(output.stderr)),
        _ => Err(Error::Passing(format!("cannot store the commits: {}", output.stderr))),
    }
}

async fn judge(
    setup: &Setup,
    objects: &Objects<'_>,
    commit: &str,
    branch: &Branch,
    secrets: &Secrets<'_>,
) -> Result<Sealed> {
    let ancestry = Ancestry::of(setup, objects, commit, branch).await?;
    let base = ancestry.base.as_deref();
    let git = objects.git(["diff-tree", "-r", "-M", "--stat=100", "--stat-count=40"]);
    let stat = git.args([base.unwrap_or(EMPTY_TREE), commit]).text().await?;
    if stat.is_empty() {
        let outstanding = match (&branch.pushed, base) {
            (Some(pushed), Some(base)) => !objects.contains(base, pushed).await?,
            (pushed, _) => pushed.is_some(),
        };
        if !outstanding {
            return Ok(Sealed::Nothing);
        }
    }

    if let Some(why) = setup.head.as_ref().and_then(|head| head.obstacle(setup)) {
        let undo =
            format!("git reset --hard {} && git clean -fd", setup.start().unwrap_or_default());
        return Ok(Sealed::Refused(format!(
            "{why}\nNothing was published. Note your diff, run `{undo}`, and report again."
        )));
    }
    if let Some(pushed) = branch.pushed.as_deref()
        && !ancestry.has(Some(pushed))
        && !ancestry.has(branch.theirs.as_deref())
    {
        return Ok(Sealed::Refused(format!(
            "Commit {pushed} is already published, and HEAD no longer builds on it. A published \
             branch only moves forward. Run `git reset --soft {pushed}`: your files stay as they \
             are, and the difference becomes a new commit."
        )));
    }
    if let Some(base) = setup.start().filter(|start| !ancestry.has(Some(start))) {
        return Ok(Sealed::Refused(format!(
            "HEAD does not build on the base commit. Run `git reset --soft {base}`: your files \
             stay as they are, and the difference becomes a new commit."
        )));
    }

    let known = ancestry.known.iter().map(String::as_str).collect();
    let new = NewCommits { objects, commit, base, known };
    let (content, plain, stray, workflow, nested, messages) = tokio::try_join!(
        new.forbidden_content(secrets),
        left_unencrypted(&new, setup),
        outside_its_rule(&new, setup.spec.paths.as_deref()),
        new.changed(is_workflow),
        new.nested_repository(),
        new.messages(),
    )?;
    let workflow = workflow.filter(|_| !setup.spec.repo.allow_workflow_changes).map(|path| {
        format!(
            "{path} changes what CI runs, and CI runs with secrets. If the work needs this \
             change, ask the operator to set `allow_workflow_changes = true` for this repository."
        )
    });
    let nested = nested.map(|path| {
        format!(
            "{path} is a git repository of its own, so its files would be left out. To include \
             them, delete {path}/.git and run `git rm --cached` on the folder."
        )
    });
    let why = match (content.or(plain).or(stray).or(workflow).or(nested), messages) {
        (None, Some(messages)) => {
            return Ok(Sealed::Commit(Change::new(commit, base, &stat, messages)));
        }
        (None, None) => format!("The commit messages take over {} KiB.", MESSAGES_LIMIT >> 10),
        (Some(why), _) => why,
    };
    Ok(refusal(&why, &ancestry.undo(objects).await?))
}

async fn left_unencrypted(new: &NewCommits<'_>, setup: &Setup) -> Result<Option<String>> {
    let Some(base) = setup.base.commit.as_deref().filter(|_| setup.survey.is_encrypting) else {
        return Ok(None);
    };
    Ok(new.meant_to_be_encrypted(base).await?.map(|path| {
        format!(
            "The repository keeps {path} encrypted, and here it would go out as plain text. Leave \
             that file to a person who has the key."
        )
    }))
}

async fn outside_its_rule(
    new: &NewCommits<'_>,
    paths: Option<&[String]>,
) -> Result<Option<String>> {
    let Some(patterns) = paths else { return Ok(None) };
    // The settings were checked. Patterns that are unreadable all the same allow nothing.
    let paths = domain::Paths::new(patterns).ok();
    let stray = new.changed(|path| !paths.as_ref().is_some_and(|it| it.allow(path))).await?;
    Ok(stray.map(|path| {
        format!(
            "{path} is outside what this Ticket's rule lets it change: {}. If the work needs that \
             file, it does not fit the rule, so report `dropped`, or `hand_back` the message of a \
             person who asked for it.",
            patterns.join(", ")
        )
    }))
}

fn refusal(why: &str, undo: &str) -> Sealed {
    Sealed::Refused(format!(
        "{why}\nNothing was published. Take it out and report again. If you have committed it, \
         first run `{undo}`, which keeps your files: every commit is published, not only the last."
    ))
}
