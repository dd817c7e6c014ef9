//! What changes the world, whether a person or a client does it, and the webhooks that follow.

use serde_json::{Value, json};

use super::Runs;
use super::state::{Job, MERGE_REQUEST, Note, OWNER, Pipeline, Repo, Request, Thread, World};
use crate::forge::Files;
use crate::hosting::Delivery;
use crate::hosting::git::Bare;

/// A note does not move its Thread's `updated_at` again within this time.
const TOUCH_INTERVAL: i64 = 60_000;

impl World {
    pub fn create_repo(&mut self, path: String) -> usize {
        let (id, members, branches) = (self.id(), [].into(), [].into());
        let git = Bare::create(self.folder.join(id.to_string()));
        self.repos.push(Repo { id, path, members, git, branches });
        self.repos.len() - 1
    }

    pub fn fork_of(&self, user: u64) -> Option<usize> {
        (1..self.repos.len()).find(|repo| self.role(*repo, user) == OWNER)
    }

    pub fn fork(&mut self, user: u64) -> usize {
        let fork = self.create_repo(format!("{}/Widgets", self.users[&user]));
        self.repos[fork].members.insert(user, OWNER);
        self.repos[fork].git.fetch(&self.repos[0].git, "refs/heads/*", "refs/heads/*");
        self.repos[fork].branches = self.repos[0].branches.clone();
        fork
    }

    pub fn commit(&mut self, repo: usize, user: u64, branch: &str, files: Files) -> String {
        let Repo { git, branches, .. } = &self.repos[repo];
        let parent = branches.get(branch).or(branches.get("main"));
        git.commit(branch, parent, (&self.users[&user], self.now() / 1000), files);
        self.notice_push(repo, user);
        self.repos[repo].branches[branch].clone()
    }

    pub fn notice_push(&mut self, repo: usize, user: u64) {
        let now = self.repos[repo].git.branches();
        let before = std::mem::replace(&mut self.repos[repo].branches, now.clone());
        for (branch, sha) in now.iter().filter(|(branch, sha)| before.get(*branch) != Some(sha)) {
            for name in self.open_requests(|it| repo == 0 && it.target == *branch) {
                self.thread(&name).request().conflicts = None;
            }
            for name in self.open_requests(|it| it.source == repo && it.branch == *branch) {
                self.move_head(&name);
                self.record(&name, user, "added 1 commit");
            }
            self.announce(
                repo,
                "push",
                json!({"ref": format!("refs/heads/{branch}"), "after": sha}),
            );
        }
    }

    pub fn open_requests(&self, fits: impl Fn(&Request) -> bool) -> Vec<String> {
        let is_it =
            |it: &Thread| it.request.as_ref().is_some_and(|it| it.end.is_none() && fits(it));
        self.threads.iter().filter(|(_, it)| is_it(it)).map(|(name, _)| name.clone()).collect()
    }

    fn move_head(&mut self, name: &str) {
        let request = self.change(name).request();
        let (source, branch) = (request.source, request.branch.clone());
        let sha = self.repos[source].branches.get(&branch).cloned();
        if let Some(sha) = &sha {
            let head = format!("refs/merge-requests/{}/head", &name[1..]);
            self.repos[0].git.fetch(&self.repos[source].git, sha, &head);
        }
        let request = self.thread(name).request();
        (request.sha, request.conflicts) = (sha, None);
    }

    /// `from` is the repository, branch and target of a merge request.
    pub fn open(
        &mut self,
        sign: char,
        author: u64,
        title: &str,
        body: &str,
        from: Option<(usize, &str, &str)>,
    ) -> String {
        let iid = self.threads.keys().filter(|name| name.starts_with(sign)).count() as u64 + 1;
        let (name, id, created) = (format!("{sign}{iid}"), self.id(), self.now());
        let request = from.map(|(source, branch, target)| Request {
            source,
            branch: branch.into(),
            target: target.into(),
            sha: None,
            conflicts: None,
            end: None,
        });
        let (title, description) = (title.trim().into(), body.trim_end().into());
        let thread =
            Thread { id, iid, title, description, author, created, request, ..Thread::default() };
        self.threads.insert(name.clone(), thread);
        if sign == MERGE_REQUEST {
            self.move_head(&name)
        } else {
            _ = self.change(&name)
        }
        self.thread(&name).updated = created;
        name
    }

    /// For a change to one of its own columns.
    pub fn change(&mut self, name: &str) -> &mut Thread {
        self.announce_thread(name);
        self.thread(name).updated = self.now();
        self.thread(name)
    }

    pub fn announce_thread(&mut self, name: &str) {
        let kind = if name.starts_with(MERGE_REQUEST) { "merge_request" } else { "issue" };
        let iid = self.thread(name).iid;
        self.announce(0, kind, json!({"object_attributes": {"iid": iid}}));
    }

    pub fn describe(&mut self, name: &str, user: u64, description: &str) {
        if self.thread(name).description == description {
            return;
        }
        let old = std::mem::replace(&mut self.change(name).description, description.into());
        let mut open = old.lines().filter_map(|line| line.strip_prefix("- [ ] "));
        let record = match open.find(|item| description.contains(&format!("- [x] {item}"))) {
            Some(item) => format!("marked the checklist item **{item}** as completed"),
            None if old.contains("| [ ] |") && description.contains("| [x] |") => {
                "marked the task table item **Test** as completed".into()
            }
            None => "changed the description".into(),
        };
        self.record(name, user, &record);
    }

    pub fn retitle(&mut self, name: &str, user: u64, title: &str) {
        let old = std::mem::replace(&mut self.change(name).title, title.into());
        let code = |title: &str| {
            let html = title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            format!(r#"<code class="idiff"><span class="idiff left right">{html}</span></code>"#)
        };
        if old.trim_start_matches("Draft: ") != title.trim_start_matches("Draft: ") {
            self.record(
                name,
                user,
                &format!("<p>changed title from {} to {}</p>", code(&old), code(title)),
            );
        }
    }

    pub fn note(
        &mut self,
        name: &str,
        author: u64,
        body: &str,
        adjust: impl FnOnce(&mut Note),
    ) -> u64 {
        let (id, now, body) = (self.id(), self.now(), body.trim_end().to_owned());
        let mut note = Note {
            id,
            discussion: id,
            author,
            body,
            created: now,
            updated: now,
            ..Note::default()
        };
        adjust(&mut note);
        if !note.system {
            self.announce(0, "note", json!({"object_attributes": {"id": id, "note": note.body}}));
        }
        let thread = self.threads.entry(name.into()).or_default();
        thread.notes.push(note);
        if now - thread.updated > TOUCH_INTERVAL {
            thread.updated = now;
        }
        id
    }

    pub fn record(&mut self, name: &str, author: u64, body: &str) {
        self.note(name, author, body, |note| note.system = true);
    }

    /// It is on the same line as the note that it answers, and as internal.
    pub fn reply(&mut self, name: &str, to: u64, author: u64, body: &str) -> u64 {
        let Note { discussion, line, internal, .. } = *self.thread(name).note(to);
        self.note(name, author, body, |it| {
            (it.discussion, it.line, it.internal) = (discussion, line, internal)
        })
    }

    /// Returns whether it is new.
    pub fn award(&mut self, name: &str, id: u64, user: u64) -> bool {
        let now = self.now();
        let note = self.thread(name).note(id);
        let is_new = !note.eyes.contains(&user);
        if is_new {
            note.eyes.push(user);
            note.updated = now + 1;
        }
        is_new
    }

    /// A commit that no branch has, unless they conflict.
    pub fn try_merge(&mut self, name: &str) -> Option<String> {
        let request = self.thread(name).request();
        let (target, sha) = (request.target.clone(), request.sha.clone()?);
        self.repos[0].git.merge(&self.repos[0].branches[&target], &sha, "Merge")
    }

    /// Tries the merge, and records whether it conflicts.
    pub fn check_merge(&mut self, name: &str) -> Option<String> {
        let commit = self.try_merge(name);
        self.thread(name).request().conflicts = Some(commit.is_none());
        commit
    }

    pub fn end(&mut self, name: &str, user: u64, state: &'static str) {
        let now = self.now();
        self.change(name).request().end = Some((state, now, user));
    }

    pub fn start_pipeline(
        &mut self,
        repo: usize,
        sha: &str,
        reference: String,
        thread: Option<String>,
    ) -> usize {
        let (id, created, sha) = (self.id(), self.now(), sha.to_owned());
        self.pipelines.push(Pipeline {
            id,
            repo,
            sha,
            reference,
            thread,
            created,
            jobs: Vec::new(),
        });
        self.pipelines.len() - 1
    }

    pub fn add_job(&mut self, pipeline: usize, name: &str, status: &'static str) -> &mut Job {
        let (id, at, name) = (self.id(), self.now(), name.to_owned());
        let jobs = &mut self.pipelines[pipeline].jobs;
        jobs.push(Job {
            id,
            name,
            status,
            allow_failure: false,
            description: None,
            trace: None,
            at,
        });
        jobs.last_mut().unwrap()
    }

    pub fn fail_pipeline(&mut self, name: &str, runs: Runs, log: Option<&str>) {
        let request = self.thread(name).request();
        let (repo, sha, reference) = match runs {
            Runs::OnHead => (request.source, request.sha.clone(), request.branch.clone()),
            Runs::OnMergedResult => {
                (0, self.try_merge(name), format!("refs/merge-requests/{}/merge", &name[1..]))
            }
        };
        let pipeline = self.start_pipeline(repo, &sha.unwrap(), reference, Some(name.into()));
        if let Some(log) = log {
            self.add_job(pipeline, "optional", "failed").allow_failure = true;
            let marked = format!("section_start:1715685560:step_script\r\x1b[0K{log}");
            let stamped =
                marked.lines().map(|line| format!("2026-05-14T11:19:20.000000Z 01O {line}\n"));
            self.add_job(pipeline, "test", "failed").trace = Some(stamped.collect());
            self.add_job(pipeline, "deploy", "skipped");
        }
        self.announce_pipeline(pipeline);
    }

    pub fn announce_pipeline(&mut self, pipeline: usize) {
        let pipeline = &self.pipelines[pipeline];
        let thread = pipeline.thread.as_ref().filter(|_| pipeline.reference.starts_with("refs/"));
        let payload = json!({
            "object_attributes": {"id": pipeline.id, "sha": pipeline.sha, "status": pipeline.status()},
            "merge_request": thread.map(|name| json!({"iid": self.threads[name].iid})),
        });
        self.announce(pipeline.repo, "pipeline", payload);
    }

    /// With little more than what says where something has happened.
    fn announce(&mut self, repo: usize, kind: &str, mut payload: Value) {
        if repo != 0 || !self.hook.is_set() {
            return;
        }
        let Repo { id, path, .. } = &self.repos[0];
        let level = if self.is_private { 0 } else { 20 };
        payload["project"] =
            json!({"id": id, "path_with_namespace": path, "visibility_level": level});
        payload["object_kind"] = kind.into();
        let event = match kind {
            "merge_request" => "Merge Request Hook".into(),
            _ => format!("{}{} Hook", kind[..1].to_uppercase(), &kind[1..]),
        };
        let id = self.id();
        self.hook.send(Delivery::new(id, &event, payload));
    }
}
