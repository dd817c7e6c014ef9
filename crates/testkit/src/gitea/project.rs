//! A repository in an organisation of its own: what people do there, and what they see.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::front::{Fault, Request};
use super::server::{ADMIN, Gitea};
use crate::forge::{
    Comment, Files, Lines, Project, Pull, Status, Verdict, Write, number, thread_of,
};
use crate::until;

/// What the set-up in the docs asks for.
const SCOPES: [&str; 4] = ["write:issue", "write:repository", "read:organization", "read:user"];

pub struct GiteaProject {
    pub server: Arc<Gitea>,
    pub owner: String,
    name: String,
    /// They tell this project's requests from others'.
    tokens: Mutex<Vec<String>>,
}

/// A number that no other test has.
pub(super) fn next() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1000);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn items(list: Value) -> Vec<Value> {
    serde_json::from_value::<Option<_>>(list).unwrap().unwrap_or_default()
}

impl GiteaProject {
    pub fn on(server: Arc<Gitea>) -> Self {
        let id = next();
        let (owner, name) = (format!("acme{id}"), format!("widgets{id}"));
        server.call(ADMIN, "POST /orgs", json!({"username": owner}));
        let repo =
            json!({"name": name, "auto_init": true, "readme": "Lines", "default_branch": "main"});
        server.call(ADMIN, &format!("POST /orgs/{owner}/repos"), repo);
        let project = Self { server, owner, name, tokens: Mutex::default() };
        ["agent", "alice", "mallory"].iter().for_each(|login| project.set_writer(login, true));
        project
    }

    /// A request below the repository, such as `GET /issues`.
    #[track_caller]
    pub fn call(&self, login: &str, request: &str, body: Value) -> Value {
        self.server.call(login, &self.below(request), body)
    }

    fn below(&self, request: &str) -> String {
        request.replacen(' ', &format!(" /repos/{}", self.path()), 1)
    }

    #[track_caller]
    fn list(&self, path: &str) -> Vec<Value> {
        items(self.call(ADMIN, &format!("GET {path}"), Value::Null))
    }

    pub fn file(&self, branch: &str, path: &str) -> String {
        let file = self.call(ADMIN, &format!("GET /contents/{path}?ref={branch}"), Value::Null);
        String::from_utf8(BASE64_STANDARD.decode(text(&file["content"])).unwrap()).unwrap()
    }

    /// The product's requests so far, those of its git too.
    pub fn record(&self) -> Vec<Request> {
        let tokens = self.tokens.lock().unwrap();
        let is_ours =
            |it: &&Request| tokens.iter().chain([&self.name]).any(|mark| it.head.contains(mark));
        self.server.front.requests.lock().unwrap().iter().filter(is_ours).cloned().collect()
    }

    /// Sets the members of one of the organisation's teams. A new one may only read. Returns its id.
    pub fn set_team(&self, name: &str, members: &[&str]) -> u64 {
        let call = |request: &str, body| self.server.call(ADMIN, request, body);
        let teams = format!("/orgs/{}/teams", self.owner);
        let known = items(call(&format!("GET {teams}"), Value::Null));
        let team = known.into_iter().find(|team| team["name"] == name).unwrap_or_else(|| {
            let units = json!({"repo.code": "read", "repo.pulls": "read"});
            call(&format!("POST {teams}"), json!({"name": name, "units_map": units}))
        });
        let path = format!("/teams/{}/members", team["id"]);
        for member in items(call(&format!("GET {path}"), Value::Null)) {
            if !members.iter().any(|login| member["login"] == *login) {
                call(&format!("DELETE {path}/{}", text(&member["login"])), Value::Null);
            }
        }
        members.iter().for_each(|login| _ = call(&format!("PUT {path}/{login}"), Value::Null));
        team["id"].as_u64().unwrap()
    }

    fn commit(&self, login: &str, repo: &str, branch: &str, files: Files) -> String {
        let escaped: String = form_urlencoded::byte_serialize(branch.as_bytes()).collect();
        let look = format!("GET /repos/{repo}/branches/{escaped}");
        let files = files.iter().map(|(path, content)| {
            json!({"operation": "upload", "path": path, "content": BASE64_STANDARD.encode(content)})
        });
        let from =
            if self.server.attempt(login, &look, Value::Null).is_ok() { branch } else { "main" };
        let change =
            json!({"branch": from, "new_branch": branch, "files": Value::from_iter(files)});
        text(
            &self.server.call(login, &format!("POST /repos/{repo}/contents"), change)["commit"]["sha"],
        )
    }

    fn set_assignee(&self, thread: &str, login: &str, assignee: &str, is_assigned: bool) {
        let path = format!("/issues/{}", number(thread));
        let before =
            items(self.call(login, &format!("GET {path}"), Value::Null)["assignees"].take());
        let others = before.iter().map(|it| text(&it["login"])).filter(|it| it != assignee);
        let assignees = Vec::from_iter(others.chain(is_assigned.then(|| assignee.to_owned())));
        self.call(login, &format!("PATCH {path}"), json!({"assignees": assignees}));
    }

    fn lines(&self, thread: &str) -> Vec<Value> {
        let reviews = format!("/pulls/{}/reviews", number(thread));
        let all = self.server.attempt(ADMIN, &self.below(&format!("GET {reviews}")), Value::Null);
        let of = |review: Value| self.list(&format!("{reviews}/{}/comments", review["id"]));
        items(all.unwrap_or_default()).into_iter().flat_map(of).collect()
    }
}

impl Project for GiteaProject {
    fn start() -> Self {
        Self::on(Gitea::shared())
    }

    fn keys(&self) -> Value {
        json!({"kind": "gitea", "api_url": format!("{}/api/v1", self.server.url())})
    }

    fn path(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    fn clone_url(&self) -> String {
        format!("{}/{}.git", self.server.url(), self.path())
    }

    fn token(&self, login: &str) -> String {
        let token = self.server.token(login, &SCOPES);
        self.tokens.lock().unwrap().push(token.clone());
        token
    }

    fn account(&self, login: &str) -> u64 {
        self.server.call(login, "GET /user", Value::Null)["id"].as_u64().unwrap()
    }

    fn set_private(&self) {
        self.call(ADMIN, "PATCH ", json!({"private": true}));
    }

    fn set_writer(&self, login: &str, writes: bool) {
        let permission = json!({"permission": if writes { "write" } else { "read" }});
        self.call(ADMIN, &format!("PUT /collaborators/{login}"), permission);
    }

    fn team(&self, members: &[&str]) -> String {
        // A team's members show only to themselves and to the owners.
        self.set_team("Owners", &[ADMIN, "agent"]);
        self.set_team("Core", members);
        format!("@{}/core", self.owner)
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn tick(&self) {
        std::thread::sleep(Duration::from_secs(2));
    }

    fn open_issue(&self, login: &str, title: &str, body: &str) -> String {
        format!(
            "#{}",
            self.call(login, "POST /issues", json!({"title": title, "body": body}))["number"]
        )
    }

    fn retitle(&self, thread: &str, login: &str, title: &str) {
        self.call(login, &format!("PATCH /issues/{}", number(thread)), json!({"title": title}));
    }

    fn comment(&self, thread: &str, login: &str, body: &str) -> String {
        let request = format!("POST /issues/{}/comments", number(thread));
        format!("{thread}/comment/{}", self.call(login, &request, json!({"body": body}))["id"])
    }

    fn edit(&self, post: &str, login: &str, body: &str) {
        let kind = if post == thread_of(post) { "issues" } else { "issues/comments" };
        self.call(login, &format!("PATCH /{kind}/{}", number(post)), json!({"body": body}));
    }

    fn delete_comment(&self, post: &str) {
        self.call(ADMIN, &format!("DELETE /issues/comments/{}", number(post)), Value::Null);
    }

    fn assign(&self, thread: &str, login: &str, assignee: &str) {
        self.set_assignee(thread, login, assignee, true);
    }

    fn unassign(&self, thread: &str, login: &str, assignee: &str) {
        self.set_assignee(thread, login, assignee, false);
    }

    fn upload(&self, thread: &str, login: &str, bytes: &[u8]) -> String {
        let head = "--x\r\ncontent-disposition: form-data; name=attachment; filename=a.png\r\n\r\n";
        let form = [head.as_bytes(), bytes, b"\r\n--x--\r\n"].concat();
        let (bearer, form_type) = (self.server.bearer(login), "multipart/form-data; boundary=x");
        let request =
            format!("POST /api/v1/repos/{}/issues/{}/assets", self.path(), number(thread));
        let headers = [("authorization", &*bearer), ("content-type", form_type)];
        let asset: Value = self.server.send(&request, &headers, form).body().parse().unwrap();
        format!("![a.png](/attachments/{})", text(&asset["uuid"]))
    }

    fn comments(&self, thread: &str) -> Vec<Comment> {
        let plain = self.list(&format!("/issues/{}/comments", number(thread)));
        let comment = |it: Value| {
            let line = it["position"].as_u64();
            let part = if line.is_some() { "inline" } else { "comment" };
            let (author, body) = (text(&it["user"]["login"]), text(&it["body"]));
            Comment { id: format!("{thread}/{part}/{}", it["id"]), author, body, line }
        };
        plain.into_iter().chain(self.lines(thread)).map(comment).collect()
    }

    fn eyes(&self, post: &str) -> Vec<String> {
        let reactions = self.list(&format!("/issues/comments/{}/reactions", number(post)));
        let eyes = reactions.iter().filter(|it| it["content"] == "eyes");
        eyes.map(|it| text(&it["user"]["login"])).collect()
    }

    fn push(&self, login: &str, branch: &str, files: Files) -> String {
        self.commit(login, &self.path(), branch, files)
    }

    fn push_to_fork(&self, login: &str, branch: &str, files: Files) -> String {
        let fork = format!("{login}/{}", self.name);
        let known = self.server.attempt(login, &format!("GET /repos/{fork}"), Value::Null);
        let repo = known.unwrap_or_else(|_| self.call(login, "POST /forks", json!({})));
        self.commit(login, &fork, branch, files);
        text(&repo["clone_url"])
    }

    fn open_pull(&self, login: &str, head: &str, title: &str, body: &str) -> String {
        let pull = json!({"head": head, "base": "main", "title": title, "body": body});
        format!("#{}", self.call(login, "POST /pulls", pull)["number"])
    }

    fn pulls(&self) -> Vec<Pull> {
        let pull = |it: Value| Pull {
            thread: format!("#{}", it["number"]),
            body: text(&it["body"]),
            branch: text(&it["head"]["label"]),
            head: text(&it["head"]["sha"]),
            draft: it["draft"] == true,
        };
        self.list("/pulls?state=all&sort=oldest&limit=50").into_iter().map(pull).collect()
    }

    fn review(&self, thread: &str, login: &str, verdict: Verdict, summary: &str, comments: Lines) {
        let event = match verdict {
            Verdict::Approved => "APPROVED",
            Verdict::ChangesRequested => "REQUEST_CHANGES",
            Verdict::Commented => "COMMENT",
            Verdict::Pending => "PENDING",
        };
        let comment =
            |(line, body): &_| json!({"path": "README.md", "new_position": line, "body": body});
        let comments: Value = comments.iter().map(comment).collect();
        let review = json!({"event": event, "body": summary, "comments": comments});
        self.call(login, &format!("POST /pulls/{}/reviews", number(thread)), review);
    }

    fn reply(&self, post: &str, login: &str, body: &str) {
        let root =
            self.lines(thread_of(post)).into_iter().find(|it| it["id"] == number(post)).unwrap();
        let [line, review] =
            ["position", "pull_request_review_id"].map(|key| root[key].to_string());
        let fields = [
            ("origin", "timeline"),
            ("side", "proposed"),
            ("single_review", "true"),
            ("path", "README.md"),
            ("line", &line),
            ("reply", &review),
            ("content", body),
        ];
        let path =
            format!("/{}/pulls/{}/files/reviews/comments", self.path(), number(thread_of(post)));
        self.server.submit(login, &path, &fields);
    }

    fn merge(&self, thread: &str, login: &str) {
        let request = self.below(&format!("POST /pulls/{}/merge", number(thread)));
        // It refuses while it is still trying the merge.
        until("the merge", || self.server.attempt(login, &request, json!({"Do": "merge"})).ok());
    }

    fn close(&self, thread: &str, login: &str) {
        self.call(login, &format!("PATCH /issues/{}", number(thread)), json!({"state": "closed"}));
    }

    fn reopen(&self, thread: &str, login: &str) {
        self.call(login, &format!("PATCH /issues/{}", number(thread)), json!({"state": "open"}));
    }

    fn set_status(&self, commit: &str, name: &str, status: Status, description: &str) {
        let status = json!({"context": name, "state": status.word(), "description": description});
        self.call(ADMIN, &format!("POST /statuses/{commit}"), status);
    }

    fn push_failing_job(&self, branch: &str, log: &str) -> String {
        // Nobody else may list its jobs.
        self.set_team("Owners", &[ADMIN, "agent"]);
        self.push_job(branch, log, "FAILURE")
    }

    fn set_hook(&self, url: &str, secret: &str) {
        let events = ["push", "issues", "issue_comment", "pull_request", "status"];
        let config = json!({"url": url, "secret": secret, "content_type": "json"});
        let hook = json!({"type": "gitea", "active": true, "events": events, "config": config});
        self.call(ADMIN, "POST /hooks", hook);
    }

    fn remove_hook(&self) {
        for hook in self.list("/hooks") {
            self.call(ADMIN, &format!("DELETE /hooks/{}", hook["id"]), Value::Null);
        }
    }

    fn requests(&self) -> Vec<String> {
        self.record().into_iter().map(|request| request.path).collect()
    }

    fn begins_round(&self, path: &str) -> bool {
        path == format!("/api/v1/repos/{}", self.path())
    }

    fn fail_next(&self, write: Write, lands: bool) {
        let end = if write == Write::Pull { "/pulls" } else { "/comments" };
        let path = (format!("/api/v1/repos/{}/", self.path()), end);
        self.server.front.faults.lock().unwrap().push(Fault { path, lands });
    }
}
