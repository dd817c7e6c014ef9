//! The fake as any forge.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Access, FakeGitHub, HubRepo, Verdict};
use crate::forge::{
    Comment, Files, Lines, Project, Pull, README, Status, Write, number, thread_of,
};

const PATH: &str = "acme/widgets";

/// When it is dropped, all its traffic is checked against GitHub's description.
pub struct HubProject {
    pub hub: FakeGitHub,
    pub repo: HubRepo,
}

impl HubProject {
    pub fn on(hub: FakeGitHub) -> Self {
        let repo = hub.repo("acme/Widgets", &README);
        ["agent", "alice", "mallory"].iter().for_each(|login| repo.grant(login, Access::Write));
        Self { hub, repo }
    }
}

impl Drop for HubProject {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.hub.assert_conforms();
        }
    }
}

impl Project for HubProject {
    fn start() -> Self {
        Self::on(FakeGitHub::start())
    }

    fn keys(&self) -> Value {
        json!({"kind": "github", "api_url": self.hub.api_url()})
    }

    fn path(&self) -> String {
        PATH.into()
    }

    fn clone_url(&self) -> String {
        self.repo.clone_url()
    }

    fn token(&self, login: &str) -> String {
        self.hub.token(login)
    }

    fn account(&self, login: &str) -> u64 {
        self.hub.user(login)
    }

    fn set_private(&self) {
        self.repo.set_private(true);
    }

    fn set_writer(&self, login: &str, writes: bool) {
        self.repo.grant(login, if writes { Access::Write } else { Access::None });
    }

    fn team(&self, members: &[&str]) -> String {
        self.hub.team("acme/core", members);
        "@acme/core".into()
    }

    fn now(&self) -> Timestamp {
        self.hub.now()
    }

    fn tick(&self) {
        self.hub.advance(Duration::from_secs(60));
    }

    fn open_issue(&self, login: &str, title: &str, body: &str) -> String {
        format!("#{}", self.repo.open_issue(login, title, body))
    }

    fn retitle(&self, thread: &str, login: &str, title: &str) {
        self.repo.retitle(number(thread), login, title);
    }

    fn comment(&self, thread: &str, login: &str, body: &str) -> String {
        format!("{thread}/comment/{}", self.repo.comment(number(thread), login, body))
    }

    fn edit(&self, post: &str, login: &str, body: &str) {
        match post == thread_of(post) {
            true => self.repo.edit_issue(number(post), login, body),
            false => self.repo.edit_comment(number(post), login, body),
        }
    }

    fn delete_comment(&self, post: &str) {
        self.repo.delete_comment(number(post));
    }

    fn assign(&self, thread: &str, login: &str, assignee: &str) {
        self.repo.assign(number(thread), login, assignee);
    }

    fn unassign(&self, thread: &str, login: &str, assignee: &str) {
        self.repo.unassign(number(thread), login, assignee);
    }

    fn upload(&self, _: &str, _: &str, bytes: &[u8]) -> String {
        format!("![shot]({})", self.repo.attach_image(bytes))
    }

    fn comments(&self, thread: &str) -> Vec<Comment> {
        let all = [self.repo.comments(number(thread)), self.repo.review_comments(number(thread))];
        let comment = |super::Comment { id, author, body, place, .. }| {
            let part = if place.is_some() { "inline" } else { "comment" };
            Comment {
                id: format!("{thread}/{part}/{id}"),
                author,
                body,
                line: place.map(|it| it.1),
            }
        };
        all.into_iter().flatten().map(comment).collect()
    }

    fn eyes(&self, post: &str) -> Vec<String> {
        let reactions = self.repo.reactions(number(post)).into_iter();
        reactions.filter(|(_, reaction)| reaction == "eyes").map(|(login, _)| login).collect()
    }

    fn push(&self, login: &str, branch: &str, files: Files) -> String {
        self.repo.push_as(login, branch, files)
    }

    fn push_to_fork(&self, login: &str, branch: &str, files: Files) -> String {
        let fork = self.repo.fork(login);
        fork.push_as(login, branch, files);
        fork.clone_url()
    }

    fn open_pull(&self, login: &str, head: &str, title: &str, body: &str) -> String {
        format!("#{}", self.repo.open_pull(login, head, title, body))
    }

    fn pulls(&self) -> Vec<Pull> {
        let pull = |super::PullRequest { number, body, head, head_sha, draft, .. }| Pull {
            thread: format!("#{number}"),
            body,
            branch: head,
            head: head_sha,
            draft,
        };
        self.repo.pulls().into_iter().map(pull).collect()
    }

    fn review(&self, thread: &str, login: &str, verdict: Verdict, summary: &str, comments: Lines) {
        let comments = Vec::from_iter(comments.iter().map(|it| ("README.md", it.0, it.1)));
        self.repo.review(number(thread), login, verdict, summary, &comments);
    }

    fn reply(&self, post: &str, login: &str, body: &str) {
        self.repo.reply(number(post), login, body);
    }

    fn merge(&self, thread: &str, login: &str) {
        self.repo.merge_as(number(thread), login);
    }

    fn close(&self, thread: &str, login: &str) {
        self.repo.close_as(number(thread), login);
    }

    fn reopen(&self, thread: &str, login: &str) {
        self.repo.reopen(number(thread), login);
    }

    fn set_status(&self, commit: &str, name: &str, status: Status, description: &str) {
        self.repo.set_status(commit, name, status.word(), description);
    }

    fn push_failing_job(&self, branch: &str, log: &str) -> String {
        let commit = self.push("agent", branch, &[("broken", "")]);
        self.repo.fail_check(&commit, "test", log);
        commit
    }

    fn set_hook(&self, url: &str, secret: &str) {
        self.hub.set_hook(url, secret);
    }

    fn remove_hook(&self) {
        self.hub.remove_hook();
    }

    fn requests(&self) -> Vec<String> {
        self.hub.requests().into_iter().map(|request| request.path).collect()
    }

    fn begins_round(&self, path: &str) -> bool {
        path.to_lowercase() == format!("/repos/{PATH}")
    }

    fn fail_next(&self, write: Write, lands: bool) {
        let next = self.hub.on("POST", if write == Write::Pull { "/pulls" } else { "/comments" });
        _ = if lands { next.land_then_fail(502) } else { next.fail(502) };
    }
}
