//! Which request answers which question.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::{self, GitLab, ISSUE, MERGE_REQUEST};
use super::notes::{self, DRAFT, Page};
use super::wire::{self, DEVELOPER, Discussion, MergeRequest, REPORTER};
use super::{hook, setup};
use crate::ATTACHMENT_BYTES;
use crate::forge::*;
use crate::setup::Finding;

const TODOS_WAIT: Duration = Duration::from_secs(15);
/// Asked for more, all but the latest versions answer with a 500.
const DIFFS_PER_PAGE: usize = 30;
/// Only the latest versions tell which of these it is.
const NO_LINES: &str = "(GitLab shows no lines: none changed, or the diff is too large for it.)\n";

impl GitLab {
    /// Inherited members count too.
    async fn with_role(&self, of: Call<'_>, role: u8) -> Result<Vec<wire::User>> {
        let members = of.under(["members", "all"]).list::<wire::Member>().await?.into_iter();
        Ok(members.filter(|member| member.role() >= role).map(|member| member.user).collect())
    }

    async fn reply_in(
        &self,
        project: &str,
        spot: &Spot,
        discussion: &Discussion,
        body: &str,
    ) -> Result<PostId> {
        let call = self.discussions_at(project, spot)?.under([&discussion.id, "notes"]);
        Ok(spot.post(call.write::<wire::Note>(Method::POST, json!({"body": body})).await?.id))
    }

    /// The secret and the name of an upload. Markdown has them with no host or project.
    fn upload_at<'a>(&self, url: &'a Url) -> Option<[&'a str; 2]> {
        let is_here = url.as_str().starts_with(RELATIVE) || url.origin() == self.api_url.origin();
        match url.path_segments()?.collect::<Vec<_>>()[..] {
            [.., "uploads", secret, name] if is_here && secret.len() == 32 => Some([secret, name]),
            _ => None,
        }
    }
}

fn holding(discussions: Vec<Discussion>, note: u64) -> Option<Discussion> {
    discussions.into_iter().find(|it| it.notes.iter().any(|it| it.id == note))
}

fn title(proposal: &Proposal, draft: bool) -> String {
    format!("{}{}", if draft { DRAFT } else { "" }, proposal.title)
}

#[async_trait]
impl Platform for GitLab {
    fn api(&self) -> &Api {
        &self.api
    }

    fn is_thread(&self, reference: &str) -> bool {
        client::parse(reference).is_some()
    }

    fn names_groups_like_people(&self) -> bool {
        true
    }

    async fn me(&self, _: &str) -> Result<Account> {
        Ok(self.accounts(&[self.user().await?]).await?.remove(0))
    }

    async fn project(&self, project: &str) -> Result<Project> {
        let about = self.about(project).await?;
        let visibility = about.visibility();
        Ok(Project { visibility, default_branch: about.default_branch.unwrap_or("main".into()) })
    }

    async fn members(&self, who: &Who) -> Result<Vec<u64>> {
        let users = match who {
            Who::Login(name) => self.api.at("", "users").query("username", name).get().await,
            Who::Team(group) => {
                self.with_role(self.api.at("", "groups").under([&**group]), REPORTER).await
            }
            Who::Writers(project) => self.with_role(self.at(project, ""), DEVELOPER).await,
        };
        Ok(users?.iter().map(|user: &wire::User| user.id).collect())
    }

    async fn writers(&self, project: &str) -> Result<Vec<Account>> {
        self.accounts(&self.with_role(self.at(project, ""), DEVELOPER).await?).await
    }

    async fn permissions(&self, project: &str) -> Result<Finding> {
        let token = match self.api.at("", "personal_access_tokens/self").get().await {
            Err(Fault::Missing(_) | Fault::Refused(_)) => None,
            token => Some(token?),
        };
        Ok(setup::judge(project, token, self.role(project).await?, self.api.now()))
    }

    async fn news(&self) -> Result<News> {
        let todos = self.api.at("", "todos").get::<Vec<wire::Todo>>().await?.into_iter();
        let latest = todos
            .filter_map(|it| Some((it.project?.path_with_namespace.to_lowercase(), it.created_at)));
        Ok(News { latest: latest.collect(), wait: TODOS_WAIT })
    }

    async fn issues(&self, project: &str, since: Timestamp) -> Result<Vec<Issue>> {
        let pages = self.changed(project, &[ISSUE, MERGE_REQUEST], since).await?;
        Ok(pages.iter().map(Page::issue).filter(|it| it.post.updated >= since).collect())
    }

    async fn comments(&self, project: &str, since: Timestamp) -> Result<Vec<Post>> {
        let pages = self.changed(project, &[ISSUE, MERGE_REQUEST], since).await?;
        Ok(pages.iter().flat_map(Page::comments).filter(|it| it.updated >= since).collect())
    }

    async fn inlines(&self, project: &str, since: Timestamp) -> Result<Vec<Inline>> {
        let pages = self.changed(project, &[MERGE_REQUEST], since).await?;
        Ok(pages.iter().flat_map(Page::inlines).filter(|it| it.post.updated >= since).collect())
    }

    async fn issue(&self, project: &str, thread: &str) -> Result<Issue> {
        Ok(self.read_with(project, thread, Vec::new()).await?.issue())
    }

    async fn changes(&self, project: &str, thread: &str) -> Result<Vec<Change>> {
        Ok(self.read(project, thread).await?.changes())
    }

    async fn comments_on(&self, project: &str, thread: &str) -> Result<Vec<Post>> {
        Ok(self.read(project, thread).await?.comments())
    }

    async fn inlines_on(&self, project: &str, thread: &str) -> Result<Vec<Inline>> {
        Ok(self.read(project, thread).await?.inlines())
    }

    async fn reviews(&self, project: &str, thread: &str) -> Result<Vec<Review>> {
        Ok(self.read(project, thread).await?.reviews())
    }

    async fn edits(&self, project: &str, posts: &[&Post]) -> Result<HashMap<PostId, Vec<Edit>>> {
        let (openings, mut notes): (Vec<&Post>, Vec<&Post>) =
            posts.iter().partition(|it| it.id.part == Part::Opening);
        notes.retain(|note| note.updated > note.created);
        let mut edits = self.graphql.last_edits(&notes).await?;
        for Post { id, .. } in openings {
            let discussions = self.on(project, &id.thread, "discussions")?.list().await?;
            edits.insert(id.clone(), notes::description_edits(&discussions));
        }
        Ok(edits)
    }

    async fn pull(&self, project: &str, thread: &str) -> Result<PullDetail> {
        let request: MergeRequest = self.on_merge_request(project, thread, "")?.get().await?;
        self.heads.note(project, &request);
        if request.is_unchecked() {
            // This has the merge tried, whoever asks. The outcome shows at the next look.
            let trial = self.on_merge_request(project, thread, "merge_ref")?;
            let _ = trial.fresh::<IgnoredAny>().await;
        }
        self.detail(project, request).await
    }

    async fn diff(&self, project: &str, thread: &str) -> Result<String> {
        let call = self.on_merge_request(project, thread, "diffs")?;
        let files = call.list_by(DIFFS_PER_PAGE, |page: Vec<wire::FileDiff>| page).await?;
        let file = |wire::FileDiff { old_path, new_path, diff }| {
            let diff = if diff.is_empty() { NO_LINES } else { diff.as_str() };
            format!(
                "diff --git a/{old_path} b/{new_path}\n--- a/{old_path}\n+++ b/{new_path}\n{diff}"
            )
        };
        Ok(files.into_iter().map(file).collect())
    }

    async fn tip(&self, project: &str, branch: &str) -> Result<String> {
        let call = self.at(project, "repository/branches").under([branch]);
        Ok(call.get::<wire::Branch>().await?.commit.id)
    }

    async fn checks(&self, project: &str, commit: &str) -> Result<Vec<Check>> {
        // A new merge request has no head at first.
        if commit.is_empty() { Ok(Vec::new()) } else { self.statuses(project, commit).await }
    }

    async fn log(&self, project: &str, job: u64) -> Result<String> {
        self.trace(project, job).await
    }

    async fn posts_at(&self, project: &str, spot: &Spot, _: Timestamp) -> Result<Vec<Post>> {
        let discussions = self.discussions_at(project, spot)?.list().await?;
        let post = |note: &wire::Note| notes::post(note, spot.post(note.id), &HashSet::new());
        Ok(notes::notes(&discussions).map(post).collect())
    }

    async fn post(&self, project: &str, spot: &Spot, body: &str) -> Result<PostId> {
        let (discussions, text) = (self.discussions_at(project, spot)?, json!({"body": body}));
        let note = match spot {
            Spot::Thread(thread) => {
                self.on(project, thread, "notes")?.write(Method::POST, text).await?
            }
            Spot::Commit(_) => {
                discussions.write::<Discussion>(Method::POST, text).await?.notes.pop()
            }
            Spot::Inline { root, .. } => match holding(discussions.list().await?, *root) {
                Some(discussion) => return self.reply_in(project, spot, &discussion, body).await,
                None => None,
            },
        };
        let note = note.ok_or_else(|| Fault::Missing("the discussion has been deleted".into()))?;
        Ok(spot.post(note.id))
    }

    async fn answer(
        &self,
        project: &str,
        spot: &Spot,
        (answered, circle): (&PostId, Circle),
        body: &str,
    ) -> Result<PostId> {
        // A discussion on a line is internal or not as a whole, and so is a reply in it.
        let Spot::Thread(thread) = spot else { return self.post(project, spot, body).await };
        // An issue may have been made public since it was asked in confidence.
        let internal =
            circle != Circle::Project && circle > self.issue(project, thread).await?.post.circle;
        if let Part::Comment(note) = answered.part
            && let Some(discussion) =
                holding(self.discussions_at(project, spot)?.list().await?, note)
            && discussion.notes[0].internal == internal
            && (internal || !discussion.individual_note)
        {
            return self.reply_in(project, spot, &discussion, body).await;
        }
        if !internal {
            return self.post(project, spot, body).await;
        }
        // GitLab would take the note all the same, and show it to everyone.
        if self.role(project).await? < REPORTER {
            return Err(Fault::Denied(format!(
                "an internal note in {project} needs the role Reporter"
            )));
        }
        let note = json!({"body": body, "internal": true});
        Ok(spot.post(
            self.on(project, thread, "notes")?.write::<wire::Note>(Method::POST, note).await?.id,
        ))
    }

    /// A second one is answered with a 404.
    async fn react(&self, project: &str, PostId { thread, part }: &PostId) -> Result<()> {
        let path = match part {
            Part::Opening => "award_emoji".into(),
            Part::Comment(id) | Part::Inline(id) => format!("notes/{id}/award_emoji"),
            // A system note takes none.
            Part::Review(_) => return Ok(()),
        };
        let call = self.on(project, thread, &path)?;
        call.write::<IgnoredAny>(Method::POST, json!({"name": "eyes"})).await.map(drop)
    }

    async fn login(&self, _: &str) -> Result<Login> {
        Ok(Login { user: "oauth2".into(), password: self.token.read()? })
    }

    async fn access(&self, project: &str) -> Result<Access> {
        let url = self.about(project).await?.http_url_to_repo;
        Ok(Access { url, forks: self.forks(project).await? })
    }

    async fn fork(&self, project: &str) -> Result<Option<String>> {
        if !self.forks(project).await? {
            return Ok(None);
        }
        let fork = match self.own_fork(project).await? {
            Some(fork) => fork,
            None => self.at(project, "fork").write(Method::POST, json!({})).await?,
        };
        let name = &fork.path_with_namespace;
        match fork.import_status.as_deref() {
            Some("scheduled" | "started") => {
                Err(Fault::Passing(format!("GitLab is still making the fork {name}")))
            }
            Some("failed") => {
                Err(Fault::Refused(format!("GitLab failed to make the fork {name}: delete it")))
            }
            _ => Ok(Some(fork.http_url_to_repo)),
        }
    }

    async fn pulls_from(&self, project: &str, branch: &str) -> Result<Vec<PullDetail>> {
        let Some(source) = self.source(project).await? else { return Ok(Vec::new()) };
        let call = self.at(project, "merge_requests").query("source_branch", branch);
        let mut pulls = Vec::new();
        for request in call.query("state", "all").list::<MergeRequest>().await? {
            if request.source_project_id == Some(source) && request.source_branch == branch {
                pulls.push(self.detail(project, request).await?);
            }
        }
        Ok(pulls)
    }

    async fn open(&self, project: &str, proposal: &Proposal) -> Result<PullDetail> {
        let no_fork = || Fault::Refused(format!("the agent has no fork of {project}"));
        let source = self.source(project).await?.ok_or_else(no_fork)?.to_string();
        // GitLab opens one even from a branch that does not exist.
        self.tip(&source, &proposal.branch).await?;
        let request = json!({
            "source_branch": proposal.branch,
            "target_branch": proposal.base,
            "target_project_id": self.about(project).await?.id,
            "title": title(proposal, proposal.draft),
            "description": proposal.body,
        });
        let opened = self.at(&source, "merge_requests").write(Method::POST, request).await?;
        self.detail(project, opened).await
    }

    async fn describe(&self, project: &str, pull: &PullDetail, proposal: &Proposal) -> Result<()> {
        let title = title(proposal, pull.draft && proposal.draft);
        let text = json!({"title": title, "description": proposal.body});
        let call = self.on_merge_request(project, &pull.pull.thread, "")?;
        call.write::<IgnoredAny>(Method::PUT, text).await.map(drop)
    }

    fn is_upload(&self, url: &Url) -> bool {
        self.upload_at(url).is_some()
    }

    /// Only this project's are asked for, whichever one the link names.
    async fn upload(&self, project: &str, _: &PostId, url: Url) -> Result<Vec<u8>> {
        let [secret, name] = self.upload_at(&url).unwrap_or_default();
        let name = percent_decode_str(name).decode_utf8_lossy();
        self.at(project, "uploads").under([secret, &name]).download(ATTACHMENT_BYTES).await
    }

    fn is_signed(&self, headers: &HeaderMap, _: &[u8], secret: &str) -> bool {
        hook::is_signed(headers, secret)
    }

    fn delivery(&self, _: &HeaderMap, body: &[u8]) -> serde_json::Result<Option<Delivery>> {
        hook::delivery(body)
    }
}
