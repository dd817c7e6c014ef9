//! GitLab's JSON, as far as it is needed.

use domain::Visibility;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Deserialize;

use crate::forge::PullState;

/// Access levels. A Reporter reads what is confidential or internal, and a Developer pushes.
pub const REPORTER: u8 = 20;
pub const DEVELOPER: u8 = 30;

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: u64,
    pub username: String,
}

#[derive(Clone, Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub user: User,
    access_level: u8,
    state: String,
    membership_state: Option<String>,
}

impl Member {
    /// None at all while the account is blocked, or waits for a seat.
    pub fn role(&self) -> u8 {
        let is_active = |state: &str| state == "active";
        let counts =
            is_active(&self.state) && self.membership_state.as_deref().is_none_or(is_active);
        if counts { self.access_level } else { 0 }
    }
}

#[derive(Clone, Deserialize)]
pub struct Token {
    pub scopes: Vec<String>,
    pub expires_at: Option<Date>,
}

#[derive(Clone, Deserialize)]
pub struct Project {
    pub id: u64,
    pub path_with_namespace: String,
    pub http_url_to_repo: String,
    pub default_branch: Option<String>,
    pub import_status: Option<String>,
    visibility: Option<String>,
    repository_access_level: Option<String>,
    issues_access_level: Option<String>,
    merge_requests_access_level: Option<String>,
}

impl Project {
    pub fn visibility(&self) -> Visibility {
        let is_public = self.visibility.as_deref() == Some("public")
            && !is_for_members(self.repository_access_level.as_deref());
        match (is_public, is_for_members(self.merge_requests_access_level.as_deref())) {
            (true, false) => Visibility::Public,
            (true, true) => Visibility::PublicCode,
            (false, _) => Visibility::Private,
        }
    }

    /// Whether its issues may have other readers than its code: it is open to more than its
    /// members, and keeps one of the two for them.
    pub fn has_issues_apart(&self) -> bool {
        let levels = [&self.issues_access_level, &self.merge_requests_access_level];
        matches!(self.visibility.as_deref(), Some("public" | "internal"))
            && levels.into_iter().any(|level| is_for_members(level.as_deref()))
    }
}

fn is_for_members(access_level: Option<&str>) -> bool {
    access_level == Some("private")
}

/// An issue, or what a merge request has in common with one.
#[derive(Clone, Deserialize)]
pub struct Item {
    pub iid: u64,
    pub title: String,
    pub description: Option<String>,
    state: String,
    pub author: Option<User>,
    pub assignees: Option<Vec<User>>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub web_url: String,
    #[serde(default)]
    pub confidential: bool,
}

impl Item {
    pub fn state(&self) -> PullState {
        match self.state.as_str() {
            "merged" => PullState::Merged,
            "closed" => PullState::Closed,
            // It is `locked` while a merge is tried.
            _ => PullState::Open,
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct MergeRequest {
    #[serde(flatten)]
    pub item: Item,
    pub source_project_id: Option<u64>,
    pub source_branch: String,
    pub target_branch: String,
    /// Missing until its first diff has been made.
    pub sha: Option<String>,
    pub draft: bool,
    pub merged_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    pub merge_user: Option<User>,
    /// Lists leave it out.
    pub head_pipeline: Option<Pipeline>,
    has_conflicts: bool,
    merge_status: Option<String>,
    detailed_merge_status: String,
}

impl MergeRequest {
    /// Whether no check for conflicts is under way, though one is due. Reading a merge request
    /// starts one only for a Developer.
    pub fn is_unchecked(&self) -> bool {
        self.item.state() == PullState::Open
            && matches!(
                self.merge_status.as_deref(),
                Some("unchecked" | "cannot_be_merged_recheck")
            )
    }

    /// The detailed status names only the first obstacle, such as its being a draft.
    pub fn conflicts(&self) -> Option<bool> {
        let status = self.merge_status.as_ref().unwrap_or(&self.detailed_merge_status);
        match (status.as_str(), self.detailed_merge_status.as_str()) {
            ("unchecked" | "checking" | "preparing" | "cannot_be_merged_recheck", _) => None,
            // With no branch or no commits it cannot be merged either.
            (_, "commits_status") => Some(false),
            _ => Some(self.has_conflicts),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Discussion {
    pub id: String,
    /// A comment that nobody has replied to.
    pub individual_note: bool,
    pub notes: Vec<Note>,
}

#[derive(Clone, Deserialize)]
pub struct Note {
    pub id: u64,
    pub body: String,
    pub author: Option<User>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// GitLab wrote it, to record what its author did.
    pub system: bool,
    pub position: Option<Position>,
    #[serde(default)]
    pub internal: bool,
}

#[derive(Clone, Deserialize)]
pub struct Position {
    new_path: Option<String>,
    old_path: Option<String>,
    #[serde(flatten)]
    last: Line,
    line_range: Option<LineRange>,
}

#[derive(Clone, Deserialize)]
struct LineRange {
    start: Option<Line>,
}

#[derive(Clone, Deserialize)]
struct Line {
    new_line: Option<u64>,
    old_line: Option<u64>,
}

impl Position {
    pub fn path(&self) -> String {
        self.new_path.clone().or(self.old_path.clone()).unwrap_or_default()
    }

    pub fn lines(&self) -> Option<(u64, u64)> {
        let number = |line: &Line| line.new_line.or(line.old_line);
        let last = number(&self.last)?;
        let first = self.line_range.as_ref().and_then(|range| number(range.start.as_ref()?));
        Some((first.map_or(last, |first| first.min(last)), last))
    }
}

#[derive(Clone, Deserialize)]
pub struct FileDiff {
    pub old_path: String,
    pub new_path: String,
    pub diff: String,
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub commit: Commit,
}

#[derive(Clone, Deserialize)]
pub struct Commit {
    pub id: String,
    pub parent_ids: Option<Vec<String>>,
}

#[derive(Clone, Deserialize)]
pub struct Pipeline {
    pub id: u64,
    pub project_id: u64,
    pub sha: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub status: String,
    pub web_url: String,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub yaml_errors: Option<String>,
}

/// A job, or what another CI system has reported.
#[derive(Clone, Deserialize)]
pub struct Status {
    pub id: u64,
    pub name: String,
    pub status: String,
    pub allow_failure: Option<bool>,
    pub description: Option<String>,
    pub target_url: Option<String>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Deserialize)]
pub struct Todo {
    pub project: Option<TodoProject>,
    pub created_at: Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct TodoProject {
    pub path_with_namespace: String,
}
