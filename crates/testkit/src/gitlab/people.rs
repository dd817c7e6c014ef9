//! The fake as any forge.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::state::{DEVELOPER, ISSUE, MERGE_REQUEST, PATH};
use super::{FakeGitLab, Runs};
use crate::forge::{
    Comment, Files, Lines, Project, Pull, Status, Verdict, Write, number, thread_of,
};

impl Project for FakeGitLab {
    fn start() -> Self {
        Self::launch()
    }

    fn keys(&self) -> Value {
        json!({"kind": "gitlab", "api_url": self.api_url()})
    }

    fn path(&self) -> String {
        PATH.into()
    }

    fn clone_url(&self) -> String {
        format!("{}.git", self.shared.world().web_url(0))
    }

    fn token(&self, login: &str) -> String {
        self.with(login, |world, user| {
            let token = format!("glpat-{:020}", world.id());
            world.tokens.insert(token.clone(), user);
            token
        })
    }

    fn account(&self, login: &str) -> u64 {
        self.shared.world().user(login)
    }

    fn set_private(&self) {
        self.shared.world().is_private = true;
    }

    fn set_writer(&self, login: &str, writes: bool) {
        self.with(login, |world, user| {
            world.groups.get_mut("acme/tools").unwrap().remove(&user);
            world.repos[0].members.remove(&user);
            world.repos[0].members.extend(writes.then_some((user, DEVELOPER)));
        });
    }

    fn team(&self, members: &[&str]) -> String {
        let members = members.iter().map(|login| (self.account(login), DEVELOPER)).collect();
        self.shared.world().groups.insert("acme/core".into(), members);
        "@acme/core".into()
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.shared.world().now()).unwrap()
    }

    fn tick(&self) {
        self.shared.world().shift += 90_000;
    }

    fn open_issue(&self, login: &str, title: &str, body: &str) -> String {
        self.with(login, |world, user| world.open(ISSUE, user, title, body, None))
    }

    fn retitle(&self, thread: &str, login: &str, title: &str) {
        self.with(login, |world, user| world.retitle(thread, user, title));
    }

    fn comment(&self, thread: &str, login: &str, body: &str) -> String {
        let id = self.with(login, |world, user| world.note(thread, user, body, |_| {}));
        format!("{thread}/comment/{id}")
    }

    fn edit(&self, post: &str, login: &str, body: &str) {
        self.with(login, |world, user| {
            if post == thread_of(post) {
                return world.describe(post, user, body);
            }
            let now = world.now() + 1;
            let note = world.thread(thread_of(post)).note(number(post));
            (note.body, note.updated, note.edited) = (body.into(), now, Some((user, now)));
        });
    }

    fn delete_comment(&self, post: &str) {
        self.shared.world().thread(thread_of(post)).notes.retain(|note| note.id != number(post));
    }

    /// Assignees are no column of a Thread, so only the note moves its time, if that does.
    fn assign(&self, thread: &str, login: &str, assignee: &str) {
        self.with(assignee, |world, assignee| world.thread(thread).assignees.insert(assignee));
        self.with(login, |world, user| {
            world.record(thread, user, &format!("assigned to @{assignee}"));
            world.announce_thread(thread);
        });
    }

    fn unassign(&self, thread: &str, login: &str, assignee: &str) {
        self.with(assignee, |world, assignee| world.thread(thread).assignees.remove(&assignee));
        self.with(login, |world, user| {
            world.record(thread, user, &format!("unassigned @{assignee}"))
        });
    }

    fn upload(&self, _: &str, _: &str, bytes: &[u8]) -> String {
        let mut world = self.shared.world();
        let path = format!("{:032x}/截图.png", world.id());
        world.uploads.insert(path.clone(), bytes.into());
        format!("![shot](/uploads/{path})")
    }

    fn comments(&self, thread: &str) -> Vec<Comment> {
        let world = self.shared.world();
        let notes = world.threads[thread].notes.iter().filter(|note| !note.system);
        let comments = notes.map(|note| Comment {
            id: format!(
                "{thread}/{}/{}",
                if note.line.is_some() { "inline" } else { "comment" },
                note.id
            ),
            author: world.users[&note.author].clone(),
            body: note.body.clone(),
            line: note.line,
        });
        comments.collect()
    }

    fn eyes(&self, post: &str) -> Vec<String> {
        let mut world = self.shared.world();
        let eyes = world.thread(thread_of(post)).note(number(post)).eyes.clone();
        eyes.iter().map(|user| world.users[user].clone()).collect()
    }

    fn push(&self, login: &str, branch: &str, files: Files) -> String {
        self.with(login, |world, user| world.commit(0, user, branch, files))
    }

    fn push_to_fork(&self, login: &str, branch: &str, files: Files) -> String {
        self.with(login, |world, user| {
            let fork = world.fork_of(user).unwrap_or_else(|| world.fork(user));
            world.commit(fork, user, branch, files);
            format!("{}.git", world.web_url(fork))
        })
    }

    fn open_pull(&self, login: &str, head: &str, title: &str, body: &str) -> String {
        let (source, branch) = match head.split_once(':') {
            Some((owner, branch)) => {
                (self.with(owner, |world, it| world.fork_of(it).unwrap()), branch)
            }
            None => (0, head),
        };
        let from = Some((source, branch, "main"));
        self.with(login, |world, user| world.open(MERGE_REQUEST, user, title, body, from))
    }

    fn pulls(&self) -> Vec<Pull> {
        let world = self.shared.world();
        let pulls = world.threads.iter().filter_map(|(name, thread)| {
            let request = thread.request.as_ref()?;
            Some(Pull {
                thread: name.clone(),
                body: thread.description.clone(),
                branch: request.branch.clone(),
                head: request.sha.clone().unwrap_or_default(),
                draft: thread.is_draft(),
            })
        });
        let mut pulls: Vec<_> = pulls.collect();
        pulls.sort_by_key(|pull| number(&pull.thread));
        pulls
    }

    fn review(&self, thread: &str, login: &str, verdict: Verdict, summary: &str, comments: Lines) {
        let record = match verdict {
            Verdict::Approved => "approved this merge request",
            Verdict::ChangesRequested => "requested changes",
            Verdict::Commented => "left review comments",
            // Nobody else sees its notes.
            Verdict::Pending => return,
        };
        self.with(login, |world, user| {
            for (line, body) in comments {
                world.note(thread, user, body, |note| note.line = Some(*line));
            }
            if !summary.is_empty() {
                world.note(thread, user, summary, |_| {});
            }
            world.record(thread, user, record);
            world.announce_thread(thread);
        });
    }

    fn reply(&self, post: &str, login: &str, body: &str) {
        self.with(login, |world, user| world.reply(thread_of(post), number(post), user, body));
    }

    fn merge(&self, thread: &str, login: &str) {
        self.with(login, |world, user| {
            let commit = world.try_merge(thread).expect("no conflict");
            world.repos[0].git.run(&["update-ref", "refs/heads/main", &commit]);
            world.end(thread, user, "merged");
            world.notice_push(0, user);
        });
    }

    fn close(&self, thread: &str, login: &str) {
        self.with(login, |world, user| world.end(thread, user, "closed"));
    }

    fn reopen(&self, thread: &str, login: &str) {
        self.with(login, |world, _| world.change(thread).request().end = None);
    }

    fn set_status(&self, commit: &str, name: &str, status: Status, description: &str) {
        let mut world = self.shared.world();
        let thread = world.open_requests(|it| it.sha.as_deref() == Some(commit)).pop();
        let known = world.pipelines.iter().rposition(|it| it.repo == 0 && it.sha == commit);
        let pipeline =
            known.unwrap_or_else(|| world.start_pipeline(0, commit, "main".into(), thread));
        let status = if status == Status::Failure { "failed" } else { status.word() };
        world.add_job(pipeline, name, status).description = Some(description.into());
        world.announce_pipeline(pipeline);
    }

    fn push_failing_job(&self, branch: &str, log: &str) -> String {
        let commit = self.push("agent", branch, &[("broken", "")]);
        let thread = self.shared.world().open_requests(|it| it.branch == branch).remove(0);
        self.fail_pipeline(&thread, Runs::OnHead, Some(log));
        commit
    }

    fn set_hook(&self, url: &str, secret: &str) {
        let secret = secret.to_owned();
        self.shared.world().hook.connect(url, move |delivery, _| {
            vec![
                ("x-gitlab-event", delivery.event.clone()),
                ("x-gitlab-event-uuid", delivery.guid.clone()),
                ("x-gitlab-token", secret.clone()),
            ]
        });
    }

    fn remove_hook(&self) {
        self.shared.world().hook.disconnect();
    }

    fn requests(&self) -> Vec<String> {
        self.shared.world().requests.clone()
    }

    fn begins_round(&self, path: &str) -> bool {
        path == format!("/projects/{PATH}")
    }

    fn fail_next(&self, write: Write, lands: bool) {
        let next = self.on("POST", if write == Write::Pull { "/merge_requests" } else { "/notes" });
        _ = if lands { next.land_then_fail(502) } else { next.fail(502) };
    }
}
