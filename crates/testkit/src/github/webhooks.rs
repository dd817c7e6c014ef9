//! Signed deliveries of whatever happens.

use ring::hmac;
use serde_json::{Value, json};

use super::render::{Fields, View, node_id, time};
use super::state::{Id, World};
use crate::hosting::Delivery;

const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

impl World {
    pub fn set_hook(&mut self, url: &str, secret: &str) {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        self.hook.connect(url, move |delivery, body| {
            vec![
                ("user-agent", "GitHub-Hookshot/0000000".into()),
                ("x-github-event", delivery.event.clone()),
                ("x-github-delivery", delivery.guid.clone()),
                (
                    "x-hub-signature-256",
                    format!("sha256={}", hex::encode(hmac::sign(&key, body.as_bytes()))),
                ),
            ]
        });
        let id = self.id();
        let hook = json!({
            "id": id, "type": "Repository", "name": "web", "active": true, "events": ["*"],
            "config": {"url": url, "content_type": "json"},
        });
        let hook = hook.fill("created_at updated_at", time(self.clock.now()));
        self.deliver(
            "ping",
            json!({"zen": "Keep it logically awesome.", "hook_id": id, "hook": hook}),
        );
    }

    fn deliver(&mut self, event: &str, payload: Value) {
        let id = self.id();
        self.hook.send(Delivery::new(id, event, payload));
    }

    /// `payload` is only worked out if somebody listens.
    fn announce(
        &mut self,
        repo: usize,
        event: &str,
        sender: Id,
        payload: impl FnOnce(&View) -> Value,
    ) {
        if !self.hook.is_set() {
            return;
        }
        let view = self.view(repo);
        let mut payload = payload(&view)
            .and(json!({"repository": view.repository(), "sender": self.user_or_ghost(sender)}));
        if let Some(id) = view.repo.installations.values().next() {
            payload["installation"] = json!({"id": id, "node_id": node_id("II", *id)});
        }
        self.deliver(event, payload);
    }

    pub fn announce_issue(
        &mut self,
        repo: usize,
        number: u64,
        sender: Id,
        action: &str,
        details: Value,
    ) {
        let pull = self.repos[repo].issues[&number].pull.is_some();
        self.announce(repo, if pull { "pull_request" } else { "issues" }, sender, |view| {
            let issue = &view.repo.issues[&number];
            details.and(if pull {
                json!({"action": action, "number": number, "pull_request": view.full_pull(issue)})
            } else {
                json!({"action": action, "issue": view.issue(issue)})
            })
        });
    }

    pub fn announce_comment(
        &mut self,
        repo: usize,
        id: Id,
        sender: Id,
        action: &str,
        details: Value,
    ) {
        let inline = self.repos[repo].comments[&id].inline.is_some();
        let event = if inline { "pull_request_review_comment" } else { "issue_comment" };
        self.announce(repo, event, sender, |view| {
            let comment = &view.repo.comments[&id];
            let issue = &view.repo.issues[&comment.number];
            let payload = details.and(json!({"action": action, "comment": view.comment(comment)}));
            if inline {
                payload.fill("pull_request", view.pull(issue))
            } else {
                payload.fill("issue", view.issue(issue))
            }
        });
    }

    pub fn announce_review(&mut self, repo: usize, id: Id) {
        let author = self.repos[repo].reviews[&id].post.author;
        self.announce(repo, "pull_request_review", author, |view| {
            let review = &view.repo.reviews[&id];
            // Unlike REST, a webhook spells the state in lower case and an empty summary as null.
            let mut shown = view.review(review);
            shown["state"] = json!(shown["state"].as_str().map(str::to_lowercase));
            shown["body"] = json!(Some(&review.post.body).filter(|body| !body.is_empty()));
            let pull = view.pull(&view.repo.issues[&review.number]);
            json!({"action": "submitted", "review": shown, "pull_request": pull})
        });
    }

    pub fn announce_push(
        &mut self,
        repo: usize,
        pusher: Id,
        branch: &str,
        before: Option<&String>,
        after: Option<&String>,
    ) {
        self.announce(repo, "push", pusher, |view| {
            let range =
                after.map(|new| before.map_or(format!("{new}^!"), |old| format!("{old}..{new}")));
            let commits =
                range.map(|range| view.commits(&["--reverse", &range])).unwrap_or_default();
            let commits: Vec<_> = commits.iter().map(pushed_commit).collect();
            let lost = before.zip(after).map(|(old, new)| view.repo.git.commits_between(new, old));
            json!({
                "ref": format!("refs/heads/{branch}"), "base_ref": null, "compare": view.web,
                "before": before.map_or(NO_COMMIT, |sha| sha), "created": before.is_none(),
                "after": after.map_or(NO_COMMIT, |sha| sha), "deleted": after.is_none(),
                "forced": lost > Some(0), "head_commit": commits.last(), "commits": commits,
                "pusher": {"name": view.world.login(pusher)},
            })
        });
    }

    /// Of the newest check run, and of its suite if that was the last one running.
    pub fn announce_check(&mut self, repo: usize) {
        let sender = self.person("github-actions[bot]");
        let last = self.repos[repo].checks.len() - 1;
        let conclusion = self.repos[repo].conclusion(&self.repos[repo].checks[last].sha);
        let suite = |view: &View| {
            let check = &view.repo.checks[last];
            let url = format!("{}/check-suites/{}", view.api, check.suite);
            let branch = view.repo.branches.iter().find(|(_, sha)| **sha == check.sha);
            let suite = json!({
                "id": check.suite, "node_id": node_id("CS", check.suite), "url": url,
                "head_branch": branch.map(|(name, _)| name), "before": null, "after": check.sha,
                "head_commit": pushed_commit(&view.commits(&["-1", &check.sha])[0]),
                "latest_check_runs_count": view.repo.checks.iter().filter(|it| it.suite == check.suite).count(),
            });
            suite
                .urls(&url, "check_runs")
                .fill("created_at updated_at", time(check.at))
                .and(view.check_outcome(&check.sha, conclusion))
        };
        self.announce(repo, "check_run", sender, |view| {
            let check = &view.repo.checks[last];
            let action = if check.conclusion.is_some() { "completed" } else { "created" };
            json!({"action": action, "check_run": view.check_run(check).fill("check_suite", suite(view))})
        });
        if conclusion.is_some() {
            let payload = |view: &View| json!({"action": "completed", "check_suite": suite(view)});
            self.announce(repo, "check_suite", sender, payload);
        }
    }

    /// Of the newest commit status.
    pub fn announce_status(&mut self, repo: usize) {
        let sender = self.person("ci[bot]");
        self.announce(repo, "status", sender, |view| {
            let status = view.repo.statuses.last().unwrap();
            let commit = view.commits(&["-1", &status.sha]).remove(0);
            let tip = json!({"sha": status.sha, "url": commit["url"]});
            let branches: Vec<_> = (view.repo.branches.iter())
                .filter(|(_, sha)| **sha == status.sha)
                .map(|(name, _)| json!({"name": name, "commit": tip, "protected": false}))
                .collect();
            let name = view.world.full_name(repo);
            view.status(status).and(
                json!({"sha": status.sha, "name": name, "commit": commit, "branches": branches}),
            )
        });
    }
}

fn pushed_commit(commit: &Value) -> Value {
    let inner = &commit["commit"];
    json!({
        "id": commit["sha"], "tree_id": inner["tree"]["sha"], "url": commit["html_url"],
        "message": inner["message"], "timestamp": inner["committer"]["date"], "distinct": true,
        "author": inner["author"], "committer": inner["committer"],
    })
}
