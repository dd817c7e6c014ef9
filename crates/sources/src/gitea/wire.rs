//! Gitea's JSON, as far as it is needed, and what it means.

use std::collections::HashMap;

use domain::Visibility;
use jiff::Timestamp;
use reqwest::Url;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::forge::hub::thread_at;
use crate::forge::{
    self, Account, Change, CheckState, Circle, Edit, Part, Post, PostId, PullState, Verdict,
};

/// A title that starts with this makes a draft.
pub const DRAFT: &str = "WIP: ";
/// The login of workflows, whose account has a negative id and cannot be looked up.
pub const ACTIONS: &str = "gitea-actions";
pub const ACTIONS_ID: u64 = u64::MAX;

#[derive(Clone, Deserialize)]
pub struct User {
    id: i64,
    pub login: String,
    #[serde(default)]
    visibility: String,
}

impl User {
    /// `None` for a deleted one.
    pub fn account(&self) -> Option<Account> {
        let bot = self.id < 0 && self.login == ACTIONS;
        let id = if bot { ACTIONS_ID } else { u64::try_from(self.id).ok().filter(|id| *id > 0)? };
        Some(Account { id, login: self.login.clone(), handle: self.login.clone(), bot })
    }

    pub fn id(&self) -> Option<u64> {
        self.account().map(|account| account.id)
    }
}

#[derive(Clone, Deserialize)]
pub struct Team {
    pub id: u64,
    pub name: String,
    units_map: Option<HashMap<String, String>>,
}

impl Team {
    pub fn writes(&self) -> bool {
        self.units_map
            .as_ref()
            .and_then(|units| units.get("repo.code"))
            .is_some_and(|it| writes(it))
    }
}

#[derive(Clone, Deserialize)]
pub struct Permission {
    pub permission: String,
}

pub fn writes(permission: &str) -> bool {
    matches!(permission, "write" | "admin" | "owner")
}

#[derive(Clone, Deserialize)]
pub struct Repo {
    pub full_name: String,
    pub owner: User,
    private: bool,
    pub default_branch: String,
    pub clone_url: String,
    #[serde(default)]
    pub permissions: Permissions,
}

impl Repo {
    pub fn visibility(&self, is_on_open_server: bool) -> Visibility {
        match is_on_open_server && !self.private && self.owner.visibility == "public" {
            true => Visibility::Public,
            false => Visibility::Private,
        }
    }
}

#[derive(Clone, Default, Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub commit: Commit,
}

#[derive(Clone, Deserialize)]
pub struct Commit {
    pub id: String,
}

#[derive(Clone, Deserialize)]
pub struct Asset {
    pub uuid: String,
}

/// What issues, pull requests and comments have in common.
#[derive(Clone, Deserialize)]
struct Writing {
    id: u64,
    user: Option<User>,
    /// Who wrote it on the forge that it was migrated from. `user` is then whoever brought it.
    #[serde(default)]
    original_author: String,
    body: String,
    created_at: Timestamp,
    updated_at: Timestamp,
    html_url: String,
}

impl Writing {
    /// Its key is its id among all kinds of comments, or 0 for an opening.
    fn post(self, thread: &str, part: Part) -> Post {
        Post {
            id: PostId { thread: thread.to_owned(), part },
            key: if part == Part::Opening { 0 } else { self.id }.to_string(),
            author: self
                .user
                .filter(|_| self.original_author.is_empty())
                .and_then(|it| it.account()),
            body: self.body,
            created: self.created_at,
            updated: self.updated_at,
            url: Some(self.html_url),
            byline: None,
            circle: Circle::Project,
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    #[serde(flatten)]
    writing: Writing,
    number: u64,
    title: String,
    state: String,
    pull_request: Option<IgnoredAny>,
    assignees: Option<Vec<User>>,
}

impl Issue {
    pub fn id(&self) -> u64 {
        self.writing.id
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

impl From<Issue> for forge::Issue {
    fn from(issue: Issue) -> Self {
        let (is_pull, is_open) = (issue.pull_request.is_some(), issue.is_open());
        let title = issue.title.strip_prefix(DRAFT).filter(|_| is_pull).unwrap_or(&issue.title);
        Self {
            title: title.to_owned(),
            post: issue.writing.post(&format!("#{}", issue.number), Part::Opening),
            is_pull,
            is_open,
            assignees: issue.assignees.iter().flatten().filter_map(User::id).collect(),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    #[serde(flatten)]
    pub issue: Issue,
    pub head: Side,
    pub base: Side,
    pub merge_base: String,
    #[serde(default)]
    pub draft: bool,
    pub mergeable: bool,
    merged: bool,
    closed_at: Option<Timestamp>,
    merged_by: Option<User>,
}

#[derive(Clone, Deserialize)]
pub struct Side {
    /// Unlike `ref`, it outlasts the branch.
    #[serde(rename = "label")]
    branch: String,
    pub sha: String,
    repo: Option<Repo>,
}

impl Pull {
    /// Whether its branch is in `forker`'s fork, or without one in the project itself.
    pub fn is_from(&self, forker: Option<&str>, branch: &str) -> bool {
        let [head, base] = [&self.head, &self.base].map(|it| Some(&*it.repo.as_ref()?.owner.login));
        self.head.branch == branch && head.is_some() && head == forker.or(base)
    }

    pub fn detail(self, conflicts: Option<bool>) -> forge::PullDetail {
        // The pull request's own reference follows a push only after some seconds.
        let head_ref = match self.issue.is_open() && self.is_from(None, &self.head.branch) {
            true => format!("refs/heads/{}", self.head.branch),
            false => format!("refs/pull/{}/head", self.issue.number),
        };
        let issue = forge::Issue::from(Issue { pull_request: Some(IgnoredAny), ..self.issue });
        let ended = if self.merged { PullState::Merged } else { PullState::Closed };
        let pull = forge::Pull {
            thread: issue.post.id.thread.clone(),
            url: issue.post.url.clone().unwrap_or_default(),
            state: if issue.is_open { PullState::Open } else { ended },
            branch: self.head.branch,
            head: self.head.sha,
            head_ref,
            base: self.base.branch,
        };
        let merged_by = self.merged_by.and_then(|it| it.account());
        let (draft, ended) = (self.draft, self.closed_at);
        forge::PullDetail { pull, issue, draft, conflicts, ended, merged_by }
    }
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    #[serde(flatten)]
    writing: Writing,
    /// One of these two is empty.
    issue_url: String,
    pull_request_url: String,
}

impl From<Comment> for Post {
    fn from(Comment { writing, issue_url, pull_request_url }: Comment) -> Self {
        let part = Part::Comment(writing.id);
        writing.post(&thread_at(&(issue_url + &pull_request_url)), part)
    }
}

/// Of a Thread's timeline.
#[derive(Clone, Deserialize)]
pub struct Entry {
    pub id: u64,
    #[serde(rename = "type")]
    pub kind: String,
    user: Option<User>,
    body: String,
    pub created_at: Timestamp,
    updated_at: Timestamp,
    html_url: String,
    pub review_id: u64,
    old_title: String,
    assignee: Option<User>,
    removed_assignee: bool,
}

impl Entry {
    pub fn author_id(&self) -> Option<u64> {
        self.user.as_ref()?.id()
    }

    pub fn may_come_with_opening(&self) -> bool {
        let kinds = ["label", "milestone", "assignees", "project", "pull_push", "review_request"];
        kinds.contains(&self.kind.as_str())
    }

    pub fn change(self) -> Option<Change> {
        let (at, editor) = (self.created_at, self.author_id());
        match self.kind.as_str() {
            "assignees" if !self.removed_assignee => {
                let by = self.user.and_then(|it| it.account());
                Some(Change::Assigned { id: self.id, at, by, to: self.assignee?.id()? })
            }
            "change_title" => {
                Some(Change::Renamed(Edit { at, editor, before: Some(self.old_title) }))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Review {
    pub id: u64,
    user: Option<User>,
    state: String,
    pub comments_count: u64,
}

impl Review {
    /// `None` for a draft, and for a mere request to review.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.state.as_str() {
            "APPROVED" => Some(Verdict::Approved),
            "REQUEST_CHANGES" => Some(Verdict::ChangesRequested),
            "COMMENT" => Some(Verdict::Commented),
            _ => None,
        }
    }

    pub fn is_draft_of(&self, account: u64) -> bool {
        self.state == "PENDING" && self.user.as_ref().and_then(User::id) == Some(account)
    }

    pub fn with(&self, thread: &str, entry: Entry) -> Option<forge::Review> {
        let Entry { id, user, body, created_at, updated_at, html_url, .. } = entry;
        let original_author = String::new();
        let writing = Writing { id, user, original_author, body, created_at, updated_at, html_url };
        let post = writing.post(thread, Part::Review(self.id));
        Some(forge::Review { post, verdict: self.verdict()? })
    }
}

/// A comment on a line.
#[derive(Clone, Deserialize)]
pub struct Line {
    #[serde(flatten)]
    writing: Writing,
    pub path: String,
    /// The line in the new file, or else 0 and `original_position` is that in the old one.
    pub position: u64,
    pub original_position: u64,
    diff_hunk: String,
}

impl Line {
    pub fn id(&self) -> u64 {
        self.writing.id
    }

    pub fn inline(self, thread: &str, review: Option<u64>, root: u64) -> forge::Inline {
        let (part, line) = (Part::Inline(self.id()), self.position.max(self.original_position));
        let (path, lines, hunk) = (self.path, Some((line, line)), self.diff_hunk);
        forge::Inline { post: self.writing.post(thread, part), review, root, path, lines, hunk }
    }
}

#[derive(Clone, Deserialize)]
pub struct Statuses {
    pub statuses: Option<Vec<Status>>,
}

/// Gitea Actions reports each job as one of these, like any other CI system.
#[derive(Clone, Deserialize)]
pub struct Status {
    id: u64,
    context: String,
    status: String,
    description: String,
    target_url: String,
    updated_at: Timestamp,
}

impl Status {
    fn state(&self) -> CheckState {
        match self.status.as_str() {
            "pending" => CheckState::Running,
            "failure" if self.is_job() && self.description == "Has been cancelled" => {
                CheckState::Over
            }
            "failure" | "error" => CheckState::Failed(self.updated_at),
            _ => CheckState::Over,
        }
    }

    fn is_job(&self) -> bool {
        self.target_url.contains("/actions/runs/")
    }

    pub fn is_failed_job(&self) -> bool {
        self.is_job() && matches!(self.state(), CheckState::Failed(_))
    }

    pub fn check(self, site: &Url, jobs: &[Job]) -> forge::Check {
        let job = jobs.iter().find(|job| self.is_job() && job.html_url.ends_with(&self.target_url));
        let url = site.join(&self.target_url).ok().filter(|_| !self.target_url.is_empty());
        forge::Check {
            id: format!("{:020}", self.id),
            state: self.state(),
            name: self.context,
            summary: self.description,
            url: url.map(Into::into),
            log: job.map(|job| job.id),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Runs {
    pub workflow_runs: Option<Vec<Run>>,
}

#[derive(Clone, Deserialize)]
pub struct Run {
    pub id: u64,
}

#[derive(Clone, Deserialize)]
pub struct Jobs {
    pub jobs: Option<Vec<Job>>,
}

#[derive(Clone, Deserialize)]
pub struct Job {
    id: u64,
    html_url: String,
}
