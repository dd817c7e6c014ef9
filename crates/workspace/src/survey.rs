//! What the host reads from a commit in the mirror, where no Worker can have changed it.

use std::collections::BTreeMap;
use std::path::Path;

use sandbox::Tool;

use crate::base::Base;
use crate::detect::{self, Commands, Project};
use crate::error::Result;
use crate::git::Batch;
use crate::mirror::{Mirror, Objects};
use crate::settings::RepoSettings;
use crate::skills::{self, SkillFile};
use crate::{inspect, text};

const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const INSTRUCTIONS_LIMIT: usize = 32 << 10;
/// Where forges look for a pull request's template, in any case, with or without an extension.
const TEMPLATES: [&str; 6] = [
    ".github/pull_request_template",
    ".gitea/pull_request_template",
    ".forgejo/pull_request_template",
    ".gitlab/merge_request_templates/default",
    "pull_request_template",
    "docs/pull_request_template",
];
const TEMPLATE_LIMIT: usize = 16 << 10;
const CONTENT_LIMIT: usize = 1 << 20;
const ATTRIBUTES: &str = ".gitattributes";

#[derive(Default)]
pub(crate) struct Survey {
    pub prepare: Option<String>,
    pub check: Option<String>,
    /// See [`Tree::locks`].
    pub locks: String,
    pub file_count: usize,
    /// Its attributes name a filter that [`inspect::encrypts`].
    pub is_encrypting: bool,
    pub instructions: Option<String>,
    pub pull_template: Option<String>,
    pub skills: Vec<SkillFile>,
    /// The newest tags, as lines of `packed-refs`: builds derive versions from them.
    pub tags: String,
    pub notes: Vec<String>,
}

impl Survey {
    pub async fn of(mirror: &Mirror, base: &Base, repo: &RepoSettings) -> Result<Self> {
        let choose = |setting: &Option<String>, detected: Option<String>| {
            setting.clone().or(detected).filter(|command| !command.trim().is_empty())
        };
        let Some(commit) = &base.commit else {
            let notes = vec!["The repository is empty: this will be its first commit.".into()];
            let (prepare, check) = (choose(&repo.prepare, None), choose(&repo.check, None));
            return Ok(Self { prepare, check, notes, ..Self::default() });
        };
        let objects = mirror.shared();
        let tags = objects.git(["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"]);
        let tags = tags.args(["--sort=-creatordate", "--count=300"]).text();
        let (tree, tags) = tokio::try_join!(Tree::of(&objects, commit), tags)?;

        let paths: Vec<_> = tree.entries().map(|entry| entry.path).collect();
        let skill_paths = skills::paths(&paths);
        let known = INSTRUCTIONS.into_iter().chain(detect::MANIFESTS);
        let wanted = known.filter(|path| paths.contains(path)).chain(skill_paths.iter().copied());
        let wanted = wanted.chain(attribute_files(&paths));
        let template = template(&paths);
        let contents = read(&objects, commit, wanted.chain(template).collect()).await?;
        let content = |path: &str, max| Some(text::head(contents.get(path)?.as_bytes(), max));

        let mut notes = Vec::new();
        if tree.entries().any(|entry| entry.is_submodule) {
            notes.push(
                "The repository has submodules. Their folders are empty unless `prepare` runs \
                 `git submodule update --init`, and changes inside them are not published. \
                 A submodule's commit changes only if its folder is staged, as by `git add` or \
                 `git commit -a`. A merge leaves that folder at the old commit."
                    .into(),
            );
        }
        let attributes = contents.iter().filter(|(path, _)| is_attributes(path));
        let words = attributes.flat_map(|(_, text)| text.split_whitespace());
        let filters: Vec<_> = words.filter_map(|word| word.strip_prefix("filter=")).collect();
        if filters.contains(&"lfs") {
            notes.push(
                "The repository uses Git LFS. Those files are only pointers here, and a new one \
                 would be committed as an ordinary file."
                    .into(),
            );
        }
        if mirror.dir.join("shallow").exists() {
            notes.push("The repository is a shallow clone: its older history is missing.".into());
        }

        let file_count = paths.len();
        let Commands { prepare, check } = Project { paths, contents: &contents }.commands();
        let prepare = choose(&repo.prepare, prepare);
        let skill = |path| SkillFile::parse(Path::new(path), &content(path, skills::TEXT_LIMIT)?);
        Ok(Self {
            locks: tree.locks(prepare.as_deref().unwrap_or_default()),
            file_count,
            is_encrypting: filters.into_iter().any(inspect::encrypts),
            prepare,
            check: choose(&repo.check, check),
            instructions: INSTRUCTIONS.iter().find_map(|path| content(path, INSTRUCTIONS_LIMIT)),
            pull_template: template.and_then(|path| content(path, TEMPLATE_LIMIT)),
            skills: skill_paths.into_iter().filter_map(skill).collect(),
            tags,
            notes,
        })
    }
}

/// What detection alone makes of a commit.
pub(crate) async fn detect(objects: &Objects<'_>, commit: &str) -> Result<(Commands, Vec<Tool>)> {
    let tree = Tree::of(objects, commit).await?;
    let contents = read(objects, commit, detect::MANIFESTS.into()).await?;
    let paths = tree.entries().map(|entry| entry.path).collect();
    let project = Project { paths, contents: &contents };
    Ok((project.commands(), project.tools()))
}

fn is_attributes(path: &str) -> bool {
    path.rsplit('/').next() == Some(ATTRIBUTES)
}

fn attribute_files<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    paths.iter().copied().filter(|path| is_attributes(path)).collect()
}

fn template<'a>(paths: &[&'a str]) -> Option<&'a str> {
    let rank = |path: &str| {
        TEMPLATES.iter().position(|template| {
            path.split_at_checked(template.len()).is_some_and(|(stem, rest)| {
                stem.eq_ignore_ascii_case(template)
                    && ["", ".md", ".txt"].iter().any(|ending| rest.eq_ignore_ascii_case(ending))
            })
        })
    };
    paths.iter().filter_map(|path| Some((rank(path)?, *path))).min().map(|(_, path)| path)
}

/// Every file of one commit.
pub(crate) struct Tree(String);

struct Entry<'a> {
    /// Its mode, id and path.
    line: &'a str,
    path: &'a str,
    is_submodule: bool,
}

impl Tree {
    pub async fn of(objects: &Objects<'_>, commit: &str) -> Result<Self> {
        objects.git(["ls-tree", "-r", "-z", commit]).text().await.map(Self)
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.0.split('\0').filter_map(|line| {
            let (_, path) = line.split_once('\t')?;
            Some(Entry { line, path, is_submodule: line.starts_with("160000") })
        })
    }

    /// A digest of the files that decide what `prepare` does: lock files, submodules, and any
    /// script that the command names.
    pub fn locks(&self, prepare: &str) -> String {
        let words = prepare.split(|c: char| c.is_whitespace() || "'\";&|()<>=".contains(c));
        let mut named: Vec<_> = words.map(|word| word.trim_start_matches("./")).collect();
        if named.contains(&"make") {
            named.push("Makefile");
        }
        let deciding = self.entries().filter(|Entry { path, is_submodule, .. }| {
            *is_submodule || detect::is_lock_file(path) || named.contains(path)
        });
        text::digest(deciding.map(|entry| entry.line))
    }
}

/// The start of each file. Links are followed within the commit only.
async fn read(
    objects: &Objects<'_>,
    commit: &str,
    mut paths: Vec<&str>,
) -> Result<BTreeMap<String, String>> {
    // One name a line is the protocol.
    paths.retain(|path| !path.contains(char::is_control));
    if paths.is_empty() {
        return Ok(BTreeMap::new());
    }
    let names = paths.iter().map(|path| format!("{commit}:{path}\n")).collect();
    let git = objects.git(["cat-file", "--batch", "--follow-symlinks"]).input(names);
    let output = git.stream(|stdout| async move {
        let mut batch = Batch::new(stdout);
        let mut contents = BTreeMap::new();
        for path in paths {
            let Some(object) = batch.next().await? else { continue };
            let bytes = batch.content(&object, CONTENT_LIMIT as u64).await?;
            if object.kind == "blob" {
                contents.insert(path.into(), text::written(&bytes));
            }
        }
        Ok(contents)
    });
    output.await?.success()
}
