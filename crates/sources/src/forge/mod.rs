//! What a forge does beyond being a Source. Nothing here merges, approves or closes.
//!
//! The modules here are all that forges share. A kind of forge adds only a `Platform`.

mod api;
mod ci;
mod circle;
mod compose;
mod cursor;
mod edits;
mod examine;
mod fault;
mod health;
mod hear;
pub(crate) mod hub;
mod listen;
mod log;
mod marker;
mod outgoing;
mod past;
mod platform;
mod poll;
mod read;
mod review;
mod roster;
mod round;
mod settings;
mod snapshot;
mod source;
mod taken;
mod token;
mod visible;
mod watch;
mod webhook;

use async_trait::async_trait;
use domain::Visibility;
use secrecy::SecretString;
use sha2::{Digest, Sha256};

pub(crate) use self::api::{Api, Call, Credentials, Dialect, Paging, text_of};
pub(crate) use self::circle::Circle;
pub use self::compose::NOBODY;
pub(crate) use self::compose::{ISSUES, SCOPES};
pub(crate) use self::cursor::whole_second;
pub(crate) use self::examine::permitted;
pub(crate) use self::fault::{Fault, Result, optional, unseen};
pub(crate) use self::listen::Listening;
pub(crate) use self::platform::*;
pub(crate) use self::settings::settings;
pub(crate) use self::source::ForgeSource;
pub(crate) use self::token::{Stored, is_api_url};
pub(crate) use self::visible::RELATIVE;
pub(crate) use self::webhook::Webhook;
use crate::SourceError;

/// `project` is a path such as `acme/widgets`, and `thread` a reference such as `#7`. Any of these
/// may be called before, or without, listening.
#[async_trait]
pub trait Forge: Send + Sync {
    async fn visibility(&self, project: &str) -> Result<Visibility, SourceError>;

    /// Fresh credentials for fetching the project over HTTP.
    async fn login(&self, project: &str) -> Result<Login, SourceError>;

    /// How a branch would get to the project. Unlike [`Self::fork`], it makes nothing.
    async fn access(&self, project: &str) -> Result<Access, SourceError>;

    /// The url of the agent's fork, made if need be, where it may not push to the project itself.
    async fn fork(&self, project: &str) -> Result<Option<String>, SourceError>;

    /// As it is now. `None` if `thread` is no pull request.
    async fn pull(&self, project: &str, thread: &str) -> Result<Option<Pull>, SourceError>;

    /// Opens a pull request from a branch that was pushed to the project or to the fork. If one is
    /// open already, that is the answer, and it gets the new description where the agent wrote
    /// the old one and nobody has edited it. Safe to repeat.
    async fn propose(&self, project: &str, proposal: &Proposal) -> Result<Pull, SourceError>;

    /// An issue or pull request with its comments (`#7`), a pull request's diff (`#7/diff`) or
    /// failing checks (`#7/checks`), or a CI log by the reference that those gave. `None` if
    /// `reference` has none of these forms.
    /// The text is what a reader sees, and at most a few MiB; the daemon pages it.
    async fn read(&self, project: &str, reference: &str) -> Result<Option<String>, SourceError>;
}

pub struct Access {
    /// The git url at which the forge's login counts.
    pub url: String,
    /// The agent may not push there, and would use a fork.
    pub forks: bool,
}

#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: SecretString,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proposal {
    pub branch: String,
    pub base: String,
    pub title: String,
    /// Markdown, which may be a model's.
    pub body: String,
    pub draft: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pull {
    pub thread: String,
    pub url: String,
    pub state: PullState,
    /// The branch that it is from, and its last commit.
    pub branch: String,
    pub head: String,
    /// Where the project itself offers `head`, such as `refs/pull/7/head`.
    pub head_ref: String,
    pub base: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

/// The path in a git url, as a project is named: lower case, without `.git`.
pub fn project_of(url: &str) -> Option<String> {
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?.1,
        None => url.split_once(':')?.1,
    };
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    path.contains('/').then(|| path.to_lowercase())
}

/// The same on the forge with this API. One that is served under a path has that path in its http
/// urls, and not in its projects' names.
pub fn project_on(api_url: &str, url: &str) -> Option<String> {
    let (project, api_path) = (project_of(url)?, project_of(api_url).unwrap_or_default());
    let prefix = api_path.rfind("/api/").filter(|_| url.starts_with("http"));
    let within = prefix.and_then(|end| project.strip_prefix(&api_path[..=end]));
    Some(within.unwrap_or(&project).to_owned())
}

/// Of a git url, which may be like `git@github.com:acme/widgets`.
pub fn host_of(url: &str) -> Option<String> {
    let url =
        if url.contains("://") { url.into() } else { format!("ssh://{}", url.split_once(':')?.0) };
    Some(url::Url::parse(&url).ok()?.host_str()?.to_lowercase())
}

/// Twenty hexadecimal digits that stand for these texts.
pub(crate) fn digest(parts: &[&str]) -> String {
    hex::encode(&Sha256::digest(parts.join("\0"))[..10])
}

#[test]
fn a_path_prefix_is_no_part_of_a_project() {
    for (api_url, url, project) in [
        ("https://a.example/api/v4", "https://a.example/Api/b/c.git", "api/b/c"),
        ("https://a.example/x/git/api/v4/", "https://a.example/x/git/b/c/d.git", "b/c/d"),
        ("https://a.example/git/api/v4", "https://a.example/git/git/c", "git/c"),
        ("https://a.example/git/api/v4", "git@a.example:git/b/c.git", "git/b/c"),
        ("", "https://a.example/b/c", "b/c"),
    ] {
        assert_eq!(project_on(api_url, url).unwrap(), project);
    }
}
