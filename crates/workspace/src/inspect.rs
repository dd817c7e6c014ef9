//! What the host refuses in a Ticket's commits. It trusts nothing that the sandbox said of them.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::git::{Batch, Git};
use crate::mirror::{EMPTY_TREE, Objects};
use crate::text::Secrets;

pub(crate) const FILE_LIMIT: u64 = 50 << 20;
const TOTAL_LIMIT: u64 = 1 << 30;
const OBJECT_LIMIT: usize = 200_000;
pub(crate) const MESSAGES_LIMIT: usize = 256 << 10;

/// Files and folders that tell a CI service what to run, with the repository's secrets at hand.
const WORKFLOWS: &[&str] = &[
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    ".gitlab/ci",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".drone.yml",
    ".travis.yml",
    "jenkinsfile",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
];

/// Whether a git filter of this name encrypts, as git-crypt's and transcrypt's do. None runs here.
pub(crate) fn encrypts(filter: &str) -> bool {
    ["crypt", "sops", "strongbox"].iter().any(|sign| filter.contains(sign))
}

/// The commits that publishing `commit` would add.
pub(crate) struct NewCommits<'a> {
    pub objects: &'a Objects<'a>,
    pub commit: &'a str,
    /// What its files are compared with.
    pub base: Option<&'a str>,
    /// Its ancestors that the origin has already.
    pub known: Vec<&'a str>,
}

impl NewCommits<'_> {
    /// Finds a secret or too much data, in files, file names or commit messages.
    pub async fn forbidden_content(&self, secrets: &Secrets<'_>) -> Result<Option<String>> {
        let git = self.objects.git(["rev-list", "--objects", self.commit, "--not"]);
        let listing = git.args(&self.known).text().await?;
        let named: Vec<_> =
            listing.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
        if named.len() > OBJECT_LIMIT {
            return Ok(Some(format!("The commits add over {OBJECT_LIMIT} files and folders.")));
        }
        let ids = named.iter().flat_map(|(id, _)| [id, "\n"]).collect();
        let git = self.objects.git(["cat-file", "--batch", "--buffer"]).input(ids);
        let output = git.stream(|stdout| async move {
            let mut batch = Batch::new(stdout);
            let mut total = 0;
            for (id, path) in named {
                let object = batch.next().await?.ok_or(std::io::ErrorKind::NotFound)?;
                let place = || match object.kind.as_str() {
                    "commit" => format!("The message or author of commit {id}"),
                    "tree" => format!("A file name in the folder ./{path}"),
                    _ => format!("The file {path}"),
                };
                total += object.size;
                if object.size > FILE_LIMIT {
                    return Ok(Some(format!("{} is over {} MiB.", place(), FILE_LIMIT >> 20)));
                } else if total > TOTAL_LIMIT {
                    return Ok(Some(format!("The commits add over {} MiB.", TOTAL_LIMIT >> 20)));
                } else if secrets.occur_in(&batch.content(&object, FILE_LIMIT).await?) {
                    return Ok(Some(format!("{} holds one of the host's secrets.", place())));
                }
            }
            Ok(None)
        });
        let output = output.await?;
        if output.value.is_some() { Ok(output.value) } else { output.success() }
    }

    /// The first path among those that are `off_limits` which any of the commits changes.
    pub async fn changed(&self, off_limits: impl Fn(&str) -> bool) -> Result<Option<String>> {
        let among = |paths: String| -> BTreeSet<String> {
            paths
                .split('\0')
                .filter(|it| !it.is_empty() && off_limits(it))
                .map(Into::into)
                .collect()
        };
        if let Some(path) = among(self.touched().await?).pop_first() {
            return Ok(Some(path));
        }
        // A merge can bring back an old version without being shown as a change. So a file may
        // differ from the base's only as a known commit has it that changed it itself.
        let mut unexplained = among(self.differing(self.base, self.commit).await?);
        for known in &self.known {
            if unexplained.is_empty() {
                break;
            }
            let forked = self.objects.shared_history(known, self.base).await?;
            let changed = among(self.differing(forked.first().map(|id| &**id), known).await?);
            let changed_since = among(self.differing(Some(known), self.commit).await?);
            unexplained.retain(|path| !changed.contains(path) || changed_since.contains(path));
        }
        Ok(unexplained.pop_first())
    }

    /// A changed path that the attributes of the `trusted` commit have encrypted.
    pub async fn meant_to_be_encrypted(&self, trusted: &str) -> Result<Option<String>> {
        let scratch = self.objects.mirror.scratch()?;
        let indexed = |git: Git| git.env("GIT_INDEX_FILE", scratch.path().join("index"));
        indexed(self.objects.git(["read-tree", trusted])).text().await?;
        let git = indexed(self.objects.git(["check-attr", "--cached", "-z", "--stdin", "filter"]));
        let filters = git.input(self.touched().await?).text().await?;
        let fields: Vec<_> = filters.split('\0').collect();
        let found = fields.as_chunks().0.iter().find(|[_, _, filter]| encrypts(filter));
        Ok(found.map(|[path, ..]| (*path).to_owned()))
    }

    async fn touched(&self) -> Result<String> {
        let git = self.objects.git(["log", "--format=", "--name-only", "-z", "--no-renames", "-c"]);
        git.args([self.commit, "--not"]).args(&self.known).text().await
    }

    async fn differing(&self, from: Option<&str>, to: &str) -> Result<String> {
        let git = self.objects.git(["diff-tree", "-r", "--name-only", "-z"]);
        git.args([from.unwrap_or(EMPTY_TREE), to]).text().await
    }

    /// Oldest first. `None` if they are over the limit.
    pub async fn messages(&self) -> Result<Option<String>> {
        let git = self.objects.git(["log", "--topo-order", "--reverse", "--format=%B"]);
        let git = git.args([self.commit, "--not"]).args(&self.known);
        let messages = git.head(MESSAGES_LIMIT).await?;
        Ok((messages.len() <= MESSAGES_LIMIT).then(|| messages.trim().into()))
    }

    /// Finds a repository inside the checkout, which git records without its files.
    pub async fn nested_repository(&self) -> Result<Option<String>> {
        let base = self.base.unwrap_or(EMPTY_TREE);
        let raw = self.objects.git(["diff-tree", "-r", "-z", base, self.commit]).text().await?;
        let fields: Vec<_> = raw.split('\0').collect();
        let changes = fields.as_chunks().0;
        let declared = changes.iter().any(|[_, path]| *path == ".gitmodules");
        let added = changes.iter().find(|[modes, _]| {
            !modes.starts_with(":160000") && modes.split(' ').nth(1) == Some("160000")
        });
        Ok(added.filter(|_| !declared).map(|[_, path]| (*path).to_owned()))
    }
}

pub(crate) fn is_workflow(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let mut rests = WORKFLOWS.iter().filter_map(|workflow| path.strip_prefix(workflow));
    rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
}
