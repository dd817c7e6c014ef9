//! What people do on any forge, and what they see there.

use jiff::Timestamp;
use serde_json::Value;

pub use crate::github::Verdict;

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// What a project starts with, in one commit on `main`.
pub const README: [(&str, &str); 1] = [("README.md", "one\ntwo\nthree\n")];

/// A public project with [`README`], on a fake forge or a real one. The people there are `agent`,
/// `alice` and `mallory`, who may write to it, and `bob`, who may not.
///
/// Threads and posts go by the ids that a Source gives them, such as `#7` and `#7/comment/12`.
pub trait Project: Send + Sync {
    fn start() -> Self
    where
        Self: Sized;

    /// The Source's table, apart from `token` and `poll_seconds`.
    fn keys(&self) -> Value;
    /// In lower case.
    fn path(&self) -> String;
    fn clone_url(&self) -> String;
    fn token(&self, login: &str) -> String;
    fn account(&self, login: &str) -> u64;
    fn set_private(&self);
    fn set_writer(&self, login: &str, writes: bool);
    /// Sets the members of the project's one team, and returns its entry for a list.
    fn team(&self, members: &[&str]) -> String;

    fn now(&self) -> Timestamp;
    /// What is done after this has a later time than what was done before.
    fn tick(&self);

    fn open_issue(&self, login: &str, title: &str, body: &str) -> String;
    fn retitle(&self, thread: &str, login: &str, title: &str);
    fn comment(&self, thread: &str, login: &str, body: &str) -> String;
    /// A comment, or the opening of a Thread.
    fn edit(&self, post: &str, login: &str, body: &str);
    fn delete_comment(&self, post: &str);
    fn assign(&self, thread: &str, login: &str, assignee: &str);
    fn unassign(&self, thread: &str, login: &str, assignee: &str);
    /// Uploads an image for a post in `thread`, and returns the Markdown that shows it.
    fn upload(&self, thread: &str, login: &str, bytes: &[u8]) -> String;
    /// Those in the conversation and those on lines, each oldest first.
    fn comments(&self, thread: &str) -> Vec<Comment>;
    /// Who has reacted to a comment with 👀.
    fn eyes(&self, post: &str) -> Vec<String>;

    /// Commits to a branch, which starts from `main` if it is new. Returns the commit.
    fn push(&self, login: &str, branch: &str, files: Files) -> String;
    /// Likewise to that person's fork, which is made if there is none. Returns the fork's git url.
    fn push_to_fork(&self, login: &str, branch: &str, files: Files) -> String;
    /// Into `main`. `head` is a branch, or `login:branch` for one in a fork.
    fn open_pull(&self, login: &str, head: &str, title: &str, body: &str) -> String;
    /// Oldest first, ended ones too.
    fn pulls(&self) -> Vec<Pull>;
    /// Each comment is a line of `README.md` that the diff shows, and a text.
    fn review(&self, thread: &str, login: &str, verdict: Verdict, summary: &str, comments: Lines);
    /// In the inline thread of a comment on a line.
    fn reply(&self, post: &str, login: &str, body: &str);
    fn merge(&self, thread: &str, login: &str);
    fn close(&self, thread: &str, login: &str);
    fn reopen(&self, thread: &str, login: &str);

    /// As a CI system outside the forge reports.
    fn set_status(&self, commit: &str, name: &str, status: Status, description: &str);
    /// Pushes a commit on which a job of the forge's own CI fails with `log`. Returns the commit.
    fn push_failing_job(&self, branch: &str, log: &str) -> String;

    /// Delivers whatever happens from now on.
    fn set_hook(&self, url: &str, secret: &str);
    fn remove_hook(&self);

    /// The paths of the Source's requests so far.
    fn requests(&self) -> Vec<String>;
    /// Whether it is the request for the project itself, which each round of polling makes once.
    fn begins_round(&self, path: &str) -> bool;
    /// The next comment or pull request that the Source writes is answered with a 502.
    fn fail_next(&self, write: Write, lands: bool);
}

pub type Lines<'a> = &'a [(u64, &'a str)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write {
    Comment,
    Pull,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Pending,
    Success,
    Failure,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Success => "success",
            Self::Failure => "failure",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub id: String,
    pub author: String,
    pub body: String,
    /// The line of the inline thread that it shows in.
    pub line: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pull {
    pub thread: String,
    pub body: String,
    pub branch: String,
    pub head: String,
    pub draft: bool,
}

/// The number that an id ends in: 7 for `#7`, and 12 for `#7/comment/12`.
pub fn number(id: &str) -> u64 {
    id.rsplit(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
}

/// `#7` for `#7/comment/12`.
pub fn thread_of(post: &str) -> &str {
    post.split('/').next().unwrap()
}
