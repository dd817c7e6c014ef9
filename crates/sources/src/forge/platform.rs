//! What a kind of forge translates. Whatever decides anything is written once, on top of this.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use domain::Visibility;
use jiff::Timestamp;
use reqwest::Url;
use reqwest::header::HeaderMap;

use super::ci::COMMIT;
use super::{Access, Api, Circle, Login, Proposal, Pull, Result};
use crate::setup::Finding;

/// Of a log, the end.
pub const LOG_BYTES: usize = 4 << 20;
pub const DIFF_BYTES: usize = 32 << 20;

/// A `thread` is a reference such as `#7`. Lists are whole, and in any order.
#[async_trait]
pub trait Platform: Send + Sync + 'static {
    /// The API whose clock and quota pace the polling.
    fn api(&self) -> &Api;

    fn is_thread(&self, reference: &str) -> bool;

    /// Whether `@name` may notify a whole group, so that only a look-up tells it from a person.
    fn names_groups_like_people(&self) -> bool {
        false
    }

    async fn me(&self, project: &str) -> Result<Account>;
    async fn project(&self, project: &str) -> Result<Project>;
    /// The ids of their accounts.
    async fn members(&self, who: &Who) -> Result<Vec<u64>>;
    async fn writers(&self, project: &str) -> Result<Vec<Account>>;
    /// Whether the credentials may write all that the agent does, found out without writing.
    async fn permissions(&self, project: &str) -> Result<Finding>;
    async fn news(&self) -> Result<News>;

    /// The issues and pull requests that were updated at `since` or later.
    async fn issues(&self, project: &str, since: Timestamp) -> Result<Vec<Issue>>;
    /// Likewise, on all Threads.
    async fn comments(&self, project: &str, since: Timestamp) -> Result<Vec<Post>>;
    async fn inlines(&self, project: &str, since: Timestamp) -> Result<Vec<Inline>>;

    async fn issue(&self, project: &str, thread: &str) -> Result<Issue>;
    async fn changes(&self, project: &str, thread: &str) -> Result<Vec<Change>>;
    async fn comments_on(&self, project: &str, thread: &str) -> Result<Vec<Post>>;
    async fn inlines_on(&self, project: &str, thread: &str) -> Result<Vec<Inline>>;
    /// The submitted ones.
    async fn reviews(&self, project: &str, thread: &str) -> Result<Vec<Review>>;
    /// The edits of each, oldest first. A post whose edits cannot be told is left out.
    async fn edits(&self, project: &str, posts: &[&Post]) -> Result<HashMap<PostId, Vec<Edit>>>;

    async fn pull(&self, project: &str, thread: &str) -> Result<PullDetail>;
    async fn diff(&self, project: &str, thread: &str) -> Result<String>;
    /// The last commit of a branch.
    async fn tip(&self, project: &str, branch: &str) -> Result<String>;
    /// The latest run of each, from every CI system.
    async fn checks(&self, project: &str, commit: &str) -> Result<Vec<Check>>;
    /// The end of a check's log, without the forge's own decoration.
    async fn log(&self, project: &str, log: u64) -> Result<String>;

    /// What is written at `spot`. Posts from before `since` may be left out.
    async fn posts_at(&self, project: &str, spot: &Spot, since: Timestamp) -> Result<Vec<Post>>;
    async fn post(&self, project: &str, spot: &Spot, body: &str) -> Result<PostId>;
    /// Posts the answer to a message that `circle` could read, for those readers and no others. A
    /// platform whose posts are all for the whole project has nothing to add.
    async fn answer(
        &self,
        project: &str,
        spot: &Spot,
        (_answered, _circle): (&PostId, Circle),
        body: &str,
    ) -> Result<PostId> {
        self.post(project, spot, body).await
    }
    async fn react(&self, project: &str, post: &PostId) -> Result<()>;

    async fn login(&self, project: &str) -> Result<Login>;
    async fn access(&self, project: &str) -> Result<Access>;
    async fn fork(&self, project: &str) -> Result<Option<String>>;
    /// Those from the agent's branch, whether in the project or its fork, ended ones included.
    async fn pulls_from(&self, project: &str, branch: &str) -> Result<Vec<PullDetail>>;
    async fn open(&self, project: &str, proposal: &Proposal) -> Result<PullDetail>;
    /// Gives a pull request the proposal's title, description and readiness.
    async fn describe(&self, project: &str, pull: &PullDetail, proposal: &Proposal) -> Result<()>;

    /// Whether this is where the forge keeps what people upload.
    fn is_upload(&self, url: &Url) -> bool;
    async fn upload(&self, project: &str, post: &PostId, url: Url) -> Result<Vec<u8>>;

    /// Takes the same time however much of the signature is right.
    fn is_signed(&self, headers: &HeaderMap, body: &[u8], secret: &str) -> bool;
    /// `None` for an event of no interest.
    fn delivery(&self, headers: &HeaderMap, body: &[u8]) -> serde_json::Result<Option<Delivery>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub id: u64,
    pub login: String,
    /// What follows the `@` of a mention.
    pub handle: String,
    pub bot: bool,
}

#[derive(Debug, Clone)]
pub struct Project {
    pub visibility: Visibility,
    pub default_branch: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Who {
    Login(String),
    /// Such as `acme/core`.
    Team(String),
    /// Whoever may write to this project.
    Writers(String),
}

/// The account's notifications.
pub struct News {
    /// The project of each, and when it last changed.
    pub latest: Vec<(String, Timestamp)>,
    /// How long the server wants to be left alone.
    pub wait: Duration,
}

/// Anything that somebody wrote.
#[derive(Debug, Clone)]
pub struct Post {
    pub id: PostId,
    /// What else the platform needs to find it by.
    pub key: String,
    /// `None` for a deleted account.
    pub author: Option<Account>,
    /// The account that it shows under, if that is not known to have written what it says.
    pub byline: Option<u64>,
    /// Markdown as written.
    pub body: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub url: Option<String>,
    /// Who can read it.
    pub circle: Circle,
}

impl Post {
    pub fn author_id(&self) -> Option<u64> {
        self.author.as_ref().map(|author| author.id)
    }
}

/// As a message's id it reads `#7`, `#7/comment/12`, `#7/inline/13` or `#7/review/14`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PostId {
    pub thread: String,
    pub part: Part,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    Opening,
    Comment(u64),
    Inline(u64),
    Review(u64),
}

impl PostId {
    /// The id of a message that is no post, such as an assignment, stands for its Thread's opening.
    pub fn parse(id: &str) -> Self {
        let mut words = id.split('/');
        let thread = words.next().unwrap_or_default().to_owned();
        let part = match (words.next(), words.next().and_then(|number| number.parse().ok())) {
            (Some("comment"), Some(number)) => Part::Comment(number),
            (Some("inline"), Some(number)) => Part::Inline(number),
            (Some("review"), Some(number)) => Part::Review(number),
            _ => Part::Opening,
        };
        Self { thread, part }
    }
}

impl fmt::Display for PostId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let thread = &self.thread;
        match self.part {
            Part::Opening => f.write_str(thread),
            Part::Comment(number) => write!(f, "{thread}/comment/{number}"),
            Part::Inline(number) => write!(f, "{thread}/inline/{number}"),
            Part::Review(number) => write!(f, "{thread}/review/{number}"),
        }
    }
}

/// An issue, or what a pull request has in common with one.
#[derive(Debug, Clone)]
pub struct Issue {
    pub post: Post,
    pub title: String,
    pub is_pull: bool,
    pub is_open: bool,
    pub assignees: Vec<u64>,
}

#[derive(Debug, Clone)]
pub struct PullDetail {
    pub pull: Pull,
    pub issue: Issue,
    pub draft: bool,
    /// `None` while the forge works it out.
    pub conflicts: Option<bool>,
    pub ended: Option<Timestamp>,
    pub merged_by: Option<Account>,
}

/// A comment on a line of a diff.
#[derive(Debug, Clone)]
pub struct Inline {
    pub post: Post,
    pub review: Option<u64>,
    /// The first comment of its inline thread, which may be itself.
    pub root: u64,
    pub path: String,
    /// The first and the last, in the commit that was reviewed.
    pub lines: Option<(u64, u64)>,
    /// The diff down to its last line.
    pub hunk: String,
}

/// Its post is the summary, created when the review was submitted.
#[derive(Debug, Clone)]
pub struct Review {
    pub post: Post,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Approved,
    ChangesRequested,
    Commented,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub at: Timestamp,
    pub editor: Option<u64>,
    /// The text that it replaced, unless that has been erased.
    pub before: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Change {
    Assigned { id: u64, at: Timestamp, by: Option<Account>, to: u64 },
    Renamed(Edit),
}

#[derive(Debug, Clone)]
pub struct Check {
    /// Differs from one run to the next.
    pub id: String,
    pub name: String,
    pub state: CheckState,
    pub summary: String,
    pub url: Option<String>,
    pub log: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckState {
    Running,
    Failed(Timestamp),
    /// Passed, skipped or cancelled.
    Over,
}

/// Where a reply goes.
#[derive(Debug, Clone)]
pub enum Spot {
    Thread(String),
    Inline { thread: String, root: u64 },
    Commit(String),
}

impl Spot {
    /// The id of the post with this number there.
    pub fn post(&self, number: u64) -> PostId {
        let (thread, part) = match self {
            Self::Thread(thread) => (thread.clone(), Part::Comment(number)),
            Self::Inline { thread, .. } => (thread.clone(), Part::Inline(number)),
            Self::Commit(commit) => (format!("{COMMIT}{commit}"), Part::Comment(number)),
        };
        PostId { thread, part }
    }
}

/// A webhook's payload.
pub struct Delivery {
    pub project: String,
    /// `None` if it does not tell.
    pub visibility: Option<Visibility>,
    pub happening: Happening,
}

pub enum Happening {
    Issue(Issue),
    /// The payload does not say enough, so it is left to a round of polling.
    Changed,
    Pull(PullDetail),
    /// With the issue as it was just afterwards, and whether anybody had commented before.
    Comment {
        comment: Post,
        issue: Issue,
        is_first: bool,
    },
    Assigned {
        issue: Issue,
        to: u64,
    },
    Review(Review),
    Inline(Inline),
    Ended(PullDetail),
    /// A pull request's head has moved.
    Moved {
        thread: String,
    },
    Checked {
        commit: String,
    },
    Pushed {
        branch: String,
    },
}
