//! GitHub's JSON, as far as it is needed, and what it means.

use std::collections::BTreeMap;

use domain::Visibility;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::forge::hub::{thread_at, undated};
use crate::forge::{
    self, Account, Change, CheckState, Circle, Edit, Part, Post, PostId, PullState, Verdict,
};

/// Stands in for every deleted account.
const GHOST: &str = "ghost";

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: u64,
    #[serde(default)]
    pub login: String,
    #[serde(default, rename = "type")]
    kind: String,
}

pub fn account(user: Option<User>) -> Option<Account> {
    let User { id, login, kind } =
        user.filter(|it| it.login != GHOST && it.kind != "Organization")?;
    Some(Account {
        id,
        handle: login.trim_end_matches("[bot]").to_owned(),
        login,
        bot: kind == "Bot",
    })
}

#[derive(Clone, Deserialize)]
pub struct App {
    pub slug: String,
}

#[derive(Clone, Deserialize)]
pub struct Installation {
    pub id: u64,
    pub account: Option<User>,
    pub suspended_at: Option<String>,
    #[serde(default)]
    pub permissions: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Token {
    pub token: String,
}

#[derive(Clone, Deserialize)]
pub struct Repo {
    pub full_name: String,
    private: bool,
    #[serde(default)]
    pub default_branch: String,
    #[serde(default)]
    pub clone_url: String,
    pub permissions: Option<Permissions>,
}

impl Repo {
    pub fn visibility(&self) -> Visibility {
        if self.private { Visibility::Private } else { Visibility::Public }
    }
}

#[derive(Clone, Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Clone, Deserialize)]
pub struct Collaborator {
    #[serde(flatten)]
    pub user: User,
    pub permissions: Option<Permissions>,
}

#[derive(Clone, Deserialize)]
pub struct Notification {
    pub repository: Repo,
    pub updated_at: Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub commit: Commit,
}

#[derive(Clone, Deserialize)]
pub struct Commit {
    pub sha: String,
}

/// What issues, pull requests and comments have in common.
#[derive(Clone, Deserialize)]
pub struct Writing {
    pub id: u64,
    #[serde(default)]
    node_id: String,
    user: Option<User>,
    body: Option<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
    html_url: Option<String>,
}

impl Writing {
    pub fn post(self, thread: String, part: Part) -> Post {
        Post {
            id: PostId { thread, part },
            key: self.node_id,
            author: account(self.user),
            body: self.body.unwrap_or_default(),
            created: self.created_at,
            updated: self.updated_at,
            url: self.html_url,
            byline: None,
            circle: Circle::Project,
        }
    }
}

#[derive(Deserialize)]
pub struct Rendered {
    pub body_html: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    #[serde(flatten)]
    writing: Writing,
    number: u64,
    title: String,
    state: Option<String>,
    pull_request: Option<IgnoredAny>,
    assignees: Option<Vec<Option<User>>>,
    pub comments: Option<u64>,
}

impl From<Issue> for forge::Issue {
    fn from(issue: Issue) -> Self {
        Self {
            post: issue.writing.post(format!("#{}", issue.number), Part::Opening),
            title: issue.title,
            is_pull: issue.pull_request.is_some(),
            is_open: issue.state.as_deref() != Some("closed"),
            assignees: issue.assignees.into_iter().flatten().flatten().map(|it| it.id).collect(),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    #[serde(flatten)]
    issue: Issue,
    head: Side,
    base: Side,
    draft: Option<bool>,
    mergeable: Option<bool>,
    closed_at: Option<Timestamp>,
    merged_at: Option<Timestamp>,
    merged_by: Option<User>,
}

#[derive(Clone, Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    /// The owner of its repository.
    user: Option<User>,
}

impl Pull {
    /// Whether its branch is in `forker`'s fork, or without one in the project itself.
    pub fn is_from(&self, forker: Option<&str>, branch: &str) -> bool {
        let [head, base] = [&self.head, &self.base].map(|it| Some(&*it.user.as_ref()?.login));
        self.head.branch == branch && head.is_some() && head == forker.or(base)
    }
}

impl From<Pull> for forge::PullDetail {
    fn from(pull: Pull) -> Self {
        let head_ref = format!("refs/pull/{}/head", pull.issue.number);
        let issue = forge::Issue { is_pull: true, ..pull.issue.into() };
        let state = match (issue.is_open, pull.merged_at) {
            (true, _) => PullState::Open,
            (false, Some(_)) => PullState::Merged,
            (false, None) => PullState::Closed,
        };
        Self {
            pull: forge::Pull {
                thread: issue.post.id.thread.clone(),
                url: issue.post.url.clone().unwrap_or_default(),
                state,
                branch: pull.head.branch,
                head: pull.head.sha,
                head_ref,
                base: pull.base.branch,
            },
            issue,
            draft: pull.draft == Some(true),
            conflicts: pull.mergeable.map(|mergeable| !mergeable),
            ended: pull.closed_at,
            merged_by: account(pull.merged_by),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    #[serde(flatten)]
    writing: Writing,
    issue_url: String,
}

impl From<Comment> for Post {
    fn from(Comment { writing, issue_url }: Comment) -> Self {
        let part = Part::Comment(writing.id);
        writing.post(thread_at(&issue_url), part)
    }
}

#[derive(Clone, Deserialize)]
pub struct Inline {
    #[serde(flatten)]
    writing: Writing,
    pull_request_url: String,
    pull_request_review_id: Option<u64>,
    in_reply_to_id: Option<u64>,
    path: String,
    original_start_line: Option<u64>,
    original_line: Option<u64>,
    diff_hunk: Option<String>,
}

impl From<Inline> for forge::Inline {
    fn from(inline: Inline) -> Self {
        let id = inline.writing.id;
        Self {
            post: inline.writing.post(thread_at(&inline.pull_request_url), Part::Inline(id)),
            review: inline.pull_request_review_id,
            root: inline.in_reply_to_id.unwrap_or(id),
            path: inline.path,
            lines: inline
                .original_line
                .map(|last| (inline.original_start_line.unwrap_or(last), last)),
            hunk: inline.diff_hunk.unwrap_or_default(),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Review {
    id: u64,
    #[serde(default)]
    node_id: String,
    user: Option<User>,
    body: Option<String>,
    state: String,
    submitted_at: Option<Timestamp>,
    html_url: Option<String>,
    pull_request_url: String,
}

impl Review {
    /// `None` for a draft.
    pub fn submitted(self) -> Option<forge::Review> {
        let Self { id, node_id, user, body, html_url, .. } = self;
        // Webhooks spell it in lower case.
        let verdict = match self.state.to_uppercase().as_str() {
            "PENDING" => return None,
            "APPROVED" => Verdict::Approved,
            "CHANGES_REQUESTED" => Verdict::ChangesRequested,
            _ => Verdict::Commented,
        };
        let at = self.submitted_at?;
        let writing = Writing { id, node_id, user, body, created_at: at, updated_at: at, html_url };
        let post = writing.post(thread_at(&self.pull_request_url), Part::Review(id));
        Some(forge::Review { post, verdict })
    }
}

#[derive(Clone, Deserialize)]
pub struct IssueEvent {
    id: Option<u64>,
    event: Option<String>,
    created_at: Option<Timestamp>,
    actor: Option<User>,
    assigner: Option<User>,
    assignee: Option<User>,
    rename: Option<Rename>,
}

#[derive(Clone, Deserialize)]
struct Rename {
    from: String,
}

impl IssueEvent {
    pub fn change(self) -> Option<Change> {
        let at = self.created_at?;
        match self.event?.as_str() {
            // The actor may be the assignee.
            "assigned" => {
                let by = account(self.assigner.or(self.actor));
                Some(Change::Assigned { id: self.id?, at, by, to: self.assignee?.id })
            }
            "renamed" => {
                let editor = account(self.actor).map(|editor| editor.id);
                Some(Change::Renamed(Edit { at, editor, before: Some(self.rename?.from) }))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct CheckRuns {
    #[serde(alias = "jobs")]
    pub check_runs: Vec<CheckRun>,
}

/// Or a job of GitHub Actions, which has the same id.
#[derive(Clone, Deserialize)]
pub struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    completed_at: Option<Timestamp>,
    html_url: Option<String>,
    pub output: Option<Output>,
}

#[derive(Clone, Default, Deserialize)]
pub struct Output {
    pub title: Option<String>,
    pub summary: Option<String>,
    pub text: Option<String>,
}

impl From<CheckRun> for forge::Check {
    fn from(run: CheckRun) -> Self {
        let state = match run.conclusion.as_deref() {
            None => CheckState::Running,
            Some("failure" | "timed_out" | "startup_failure") => {
                CheckState::Failed(run.completed_at.unwrap_or_default())
            }
            Some(_) => CheckState::Over,
        };
        let summary = run.output.and_then(|output| output.title).unwrap_or_default();
        let id = format!("run {:020}", run.id);
        Self { id, name: run.name, state, summary, url: run.html_url, log: Some(run.id) }
    }
}

#[derive(Clone, Deserialize)]
pub struct WorkflowRuns {
    pub workflow_runs: Vec<WorkflowRun>,
}

#[derive(Clone, Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
}

#[derive(Clone, Deserialize)]
pub struct Statuses {
    pub statuses: Vec<Status>,
}

#[derive(Clone, Deserialize)]
pub struct Status {
    id: u64,
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
    updated_at: Timestamp,
}

impl From<Status> for forge::Check {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "pending" => CheckState::Running,
            "failure" | "error" => CheckState::Failed(status.updated_at),
            _ => CheckState::Over,
        };
        let (id, summary) =
            (format!("status {:020}", status.id), status.description.unwrap_or_default());
        Self { id, name: status.context, state, summary, url: status.target_url, log: None }
    }
}

/// A job's log without the time on each line, and without the clean-up after its last error.
pub fn job_output(log: &str) -> String {
    let mut lines: Vec<_> = undated(log).filter(|line| *line != "##[endgroup]").collect();
    let last_error = lines.iter().rposition(|line| line.starts_with("##[error]")).unwrap_or(0);
    let clean_up = lines[last_error..].iter().position(|line| *line == "Post job cleanup.");
    lines.truncate(clean_up.map_or(lines.len(), |at| last_error + at));
    lines.join("\n").replace("##[error]", "Error: ").replace("##[group]", "")
}
