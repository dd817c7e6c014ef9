//! A stateful, self-managed GitLab on loopback, with real git. It is served under a path prefix,
//! and has one project, in a subgroup, with its forks. People act on it through
//! [`Project`](crate::forge::Project).
//!
//! A client fails the test if it asks for anything that is not served here, which includes merging,
//! approving and closing, or if its text holds a quick action or notifies a group.

mod deeds;
mod graphql;
mod people;
mod render;
mod rest;
mod server;
mod state;
mod threads;

use std::sync::Arc;
use std::thread;

use tempfile::TempDir;

use self::server::Shared;
pub use self::state::{DEVELOPER, GUEST, REPORTER};
use self::state::{ISSUE, PATH, World};
use crate::forge::{README, number, thread_of};
use crate::hosting::{Fault, Matching, Reply};
use crate::loopback::Loopback;

/// Runs on threads of its own until dropped.
pub struct FakeGitLab {
    shared: Arc<Shared>,
    _loopback: Loopback,
    _folder: TempDir,
}

/// Where a merge request's pipeline runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
    /// In the project that has the branch, which may be a fork.
    OnHead,
    OnMergedResult,
}

impl FakeGitLab {
    fn launch() -> Self {
        let (loopback, folder) = (Loopback::start(), TempDir::new().unwrap());
        let shared = Arc::<Shared>::default();
        let mut world = shared.world();
        world.origin = server::listen(&loopback, &shared);
        world.folder = folder.path().to_owned();
        world.create_repo("acme/tools/Widgets".into());
        let [agent, alice, mallory] = ["agent", "alice", "mallory"].map(|login| world.user(login));
        world.repos[0].members = [(agent, DEVELOPER), (mallory, DEVELOPER)].into();
        world.groups.insert("acme".into(), [].into());
        world.groups.insert("acme/tools".into(), [(alice, DEVELOPER)].into());
        world.commit(0, alice, "main", &README);
        drop(world);
        Self { shared, _loopback: loopback, _folder: folder }
    }

    fn with<T>(&self, login: &str, deed: impl FnOnce(&mut World, u64) -> T) -> T {
        let mut world = self.shared.world();
        let user = world.user(login);
        deed(&mut world, user)
    }

    /// With the prefix.
    pub fn site(&self) -> String {
        self.shared.world().site()
    }

    pub fn api_url(&self) -> String {
        format!("{}/api/v4", self.site())
    }

    /// Picks the next request with this method whose path ends in these segments.
    pub fn on(&self, method: &str, path: &str) -> Matching<'_> {
        self.shared.faults.on(method, path)
    }

    pub fn throttle(&self, method: &str, path: &str, seconds: u64) -> Fault {
        let reply = Reply::bytes(429, "text/plain", "Retry later\n");
        self.on(method, path).reply(reply.with("retry-after", seconds))
    }

    pub fn set_role(&self, login: &str, role: u8) {
        self.with(login, |world, user| world.repos[0].members.insert(user, role));
    }

    /// Makes an account one of a service or of a project's token.
    pub fn set_bot(&self, login: &str) {
        self.with(login, |world, user| world.bots.insert(user));
    }

    /// Of every token.
    pub fn limit_tokens(&self, scope: &str, expires_at: Option<&str>) {
        self.shared.world().token_limits = Some((scope.into(), expires_at.map(Into::into)));
    }

    /// Only members see them, though the project is public.
    pub fn hide_issues(&self) {
        self.shared.world().hides_issues = true;
    }

    /// Likewise.
    pub fn hide_merge_requests(&self) {
        self.shared.world().hides_requests = true;
    }

    pub fn open_confidential_issue(&self, login: &str, title: &str, body: &str) -> String {
        self.with(login, |world, user| {
            let thread = world.open(ISSUE, user, title, body, None);
            world.thread(&thread).confidential = true;
            thread
        })
    }

    pub fn set_confidential(&self, thread: &str, login: &str, confidential: bool) {
        self.with(login, |world, user| {
            world.change(thread).confidential = confidential;
            let what = if confidential { "confidential" } else { "visible to everyone" };
            world.record(thread, user, &format!("made the issue {what}"));
        });
    }

    pub fn internal_note(&self, thread: &str, login: &str, body: &str) -> String {
        let id =
            self.with(login, |world, user| world.note(thread, user, body, |it| it.internal = true));
        format!("{thread}/comment/{id}")
    }

    pub fn react(&self, post: &str, login: &str) {
        self.with(login, |world, user| world.award(thread_of(post), number(post), user));
    }

    /// The id of the first note in its discussion.
    pub fn discussion_of(&self, post: &str) -> u64 {
        self.shared.world().thread(thread_of(post)).note(number(post)).discussion
    }

    pub fn file(&self, branch: &str, path: &str) -> String {
        self.shared.world().repos[0].git.run(&["show", &format!("{branch}:{path}")])
    }

    /// All that this person can read: issues, merge requests, notes, branches, commits.
    pub fn seen_by(&self, login: &str) -> String {
        self.with(login, |world, user| {
            let mut seen = world.repos[0].git.run(&["log", "--all", "--decorate", "--patch"]);
            for thread in world.threads.values().filter(|it| world.shows(it, user)) {
                seen += &format!("{}\n{}\n", thread.title, thread.description);
                seen.extend(world.notes_for(thread, user).map(|note| format!("{}\n", note.body)));
            }
            seen
        })
    }

    /// A pipeline whose job `test` fails with `log`, beside one that is allowed to fail. With no
    /// log, its configuration is invalid and it has no job.
    pub fn fail_pipeline(&self, thread: &str, runs: Runs, log: Option<&str>) {
        self.shared.world().fail_pipeline(thread, runs, log);
    }

    /// Which fail the test unless they are taken.
    pub fn take_offences(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.world().offences)
    }
}

impl Drop for FakeGitLab {
    fn drop(&mut self) {
        self.shared.world().hook.disconnect();
        let offences = self.take_offences().join("\n");
        assert!(offences.is_empty() || thread::panicking(), "{PATH}: {offences}");
    }
}
