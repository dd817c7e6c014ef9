//! Which request answers which question.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::{Gitea, title_for};
use super::{hook, setup, wire};
use crate::ATTACHMENT_BYTES;
use crate::forge::hub::Routes;
use crate::forge::*;
use crate::setup::Finding;

/// How many of the agent's ended pull requests are searched for a proposal whose answer was lost.
const ENDED: usize = 10;
/// How far back comments are read in one request. A round reaches back about a day at most.
const AT_ONCE: Duration = Duration::from_hours(36);

impl Gitea {
    pub fn updated_since<'a>(
        &'a self,
        project: &'a str,
        path: &str,
        since: Timestamp,
    ) -> Result<Call<'a>> {
        Ok(self.at(project, path)?.query("since", since.strftime("%Y-%m-%dT%H:%M:%SZ")))
    }

    /// Each round reads the last minutes again, which should not take more requests after a busy
    /// spell. With no `page`, this list comes all at once.
    async fn comments_since(&self, project: &str, since: Timestamp) -> Result<Vec<wire::Comment>> {
        let call = self.updated_since(project, "/issues/comments", since)?;
        if since > self.api.now() - AT_ONCE {
            let answer = call.clone().answer::<Vec<_>>().await?;
            if answer.total().is_some_and(|total| total <= answer.value.len()) {
                return Ok(answer.value);
            }
        }
        call.list().await
    }

    /// What belongs to a post, such as its `reactions`.
    async fn below<'a>(&'a self, project: &'a str, post: &PostId, what: &str) -> Result<Call<'a>> {
        let id = match post.part {
            Part::Opening => return self.on(project, "issues", &post.thread, &format!("/{what}")),
            Part::Comment(id) | Part::Inline(id) => id,
            Part::Review(id) => {
                let reviews = self.submitted(project, &post.thread).await?;
                let review = reviews.iter().find(|(review, _)| review.id == id);
                review.ok_or_else(|| Fault::Missing(format!("{post} is gone")))?.1.id
            }
        };
        self.at(project, &format!("/issues/comments/{id}/{what}"))
    }

    async fn comment(&self, project: &str, thread: &str, body: &str) -> Result<PostId> {
        let call = self.on(project, "issues", thread, "/comments")?;
        Ok(Post::from(call.write::<wire::Comment>(Method::POST, json!({"body": body})).await?).id)
    }

    /// The id of an upload on this server. Gitea's editor links to them with no host.
    fn upload_id<'a>(&self, url: &'a Url) -> Option<&'a str> {
        let is_here = url.as_str().starts_with(RELATIVE) || url.origin() == self.site.origin();
        let (_, id) = url.path().rsplit_once("/attachments/")?;
        (is_here && id.len() == 36 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-'))
            .then_some(id)
    }
}

fn title(title: &str, draft: bool) -> String {
    format!("{}{title}", if draft { wire::DRAFT } else { "" })
}

#[async_trait]
impl Platform for Gitea {
    fn api(&self) -> &Api {
        &self.api
    }

    fn is_thread(&self, reference: &str) -> bool {
        hub::number(reference).is_some()
    }

    async fn me(&self, project: &str) -> Result<Account> {
        let me: wire::User = self.api.at(project, "user").get().await?;
        me.account().ok_or_else(|| Fault::Refused("the credentials belong to no account".into()))
    }

    async fn project(&self, project: &str) -> Result<Project> {
        let repo = self.repo(project).await?;
        Ok(Project {
            visibility: self.visibility(&repo).await?,
            default_branch: repo.default_branch,
        })
    }

    async fn members(&self, who: &Who) -> Result<Vec<u64>> {
        let users = match who {
            Who::Login(login) if login == wire::ACTIONS => return Ok(vec![wire::ACTIONS_ID]),
            // An organisation passes for a user.
            Who::Login(login) => match self.api.at("", &format!("orgs/{login}")).get().await {
                Ok(IgnoredAny) => Vec::new(),
                Err(fault) if fault.passes() => return Err(fault),
                Err(_) => vec![self.api.at("", &format!("users/{login}")).get().await?],
            },
            Who::Team(team) => self.team(team).await?,
            Who::Writers(project) => self.who_writes(project).await?,
        };
        Ok(users.iter().filter_map(wire::User::id).collect())
    }

    async fn writers(&self, project: &str) -> Result<Vec<Account>> {
        Ok(self.who_writes(project).await?.iter().filter_map(wire::User::account).collect())
    }

    async fn permissions(&self, project: &str) -> Result<Finding> {
        // A token's scopes are checked first, and an empty request can make nothing.
        for path in ["/issues/0/comments", "/pulls"] {
            match self.at(project, path)?.ask::<IgnoredAny>(json!({})).await {
                Err(Fault::Denied(_)) => {
                    let problem = format!("the token cannot comment or push in {project}");
                    return Ok(Finding::failed(
                        problem,
                        format!("Make one with {}.", setup::SCOPES),
                    ));
                }
                Err(fault) if fault.passes() => return Err(fault),
                _ => {}
            }
        }
        Ok(permitted(project))
    }

    async fn news(&self) -> Result<News> {
        Err(Fault::Denied("a round costs no quota, so none needs bringing forward".into()))
    }

    async fn issues(&self, project: &str, since: Timestamp) -> Result<Vec<Issue>> {
        let call = self.updated_since(project, "/issues", since)?.query("state", "all");
        Ok(call.list::<wire::Issue>().await?.into_iter().map(Into::into).collect())
    }

    async fn comments(&self, project: &str, since: Timestamp) -> Result<Vec<Post>> {
        Ok(self.comments_since(project, since).await?.into_iter().map(Into::into).collect())
    }

    async fn inlines(&self, project: &str, since: Timestamp) -> Result<Vec<Inline>> {
        self.inlines_since(project, since).await
    }

    async fn issue(&self, project: &str, thread: &str) -> Result<Issue> {
        Ok(self.on(project, "issues", thread, "")?.get::<wire::Issue>().await?.into())
    }

    async fn changes(&self, project: &str, thread: &str) -> Result<Vec<Change>> {
        let timeline = self.timeline(project, thread).await?;
        Ok(timeline.into_iter().filter_map(wire::Entry::change).collect())
    }

    async fn comments_on(&self, project: &str, thread: &str) -> Result<Vec<Post>> {
        let comments = self.all_of::<wire::Comment>(project, thread, "/comments").await?;
        Ok(comments.into_iter().map(Into::into).collect())
    }

    async fn inlines_on(&self, project: &str, thread: &str) -> Result<Vec<Inline>> {
        self.inline_threads(project, thread).await
    }

    async fn reviews(&self, project: &str, thread: &str) -> Result<Vec<Review>> {
        let reviews = self.submitted(project, thread).await?.into_iter();
        Ok(reviews.filter_map(|(review, entry)| review.with(thread, entry)).collect())
    }

    async fn edits(&self, project: &str, posts: &[&Post]) -> Result<HashMap<PostId, Vec<Edit>>> {
        self.possible_edits(project, posts).await
    }

    async fn pull(&self, project: &str, thread: &str) -> Result<PullDetail> {
        let pull: wire::Pull = self.on(project, "pulls", thread, "")?.get().await?;
        let conflicts = self.merging.conflicts(&pull);
        Ok(pull.detail(conflicts))
    }

    async fn diff(&self, project: &str, thread: &str) -> Result<String> {
        let diff = self.on(project, "pulls", thread, ".diff")?.download(DIFF_BYTES).await?;
        Ok(String::from_utf8_lossy(&diff).into_owned())
    }

    async fn tip(&self, project: &str, branch: &str) -> Result<String> {
        Ok(self.at(project, &format!("/branches/{branch}"))?.get::<wire::Branch>().await?.commit.id)
    }

    async fn checks(&self, project: &str, commit: &str) -> Result<Vec<Check>> {
        let call = self.at(project, &format!("/commits/{commit}/status"))?;
        let statuses =
            call.list_in(|page: wire::Statuses| page.statuses.unwrap_or_default()).await?;
        let jobs = match statuses.iter().any(wire::Status::is_failed_job) {
            true => self.jobs(project, commit).await?,
            false => Vec::new(),
        };
        Ok(statuses.into_iter().map(|status| status.check(&self.site, &jobs)).collect())
    }

    async fn log(&self, project: &str, job: u64) -> Result<String> {
        let log = self.at(project, &format!("/actions/jobs/{job}/logs"))?.tail(LOG_BYTES).await?;
        Ok(Vec::from_iter(hub::undated(&log)).join("\n"))
    }

    async fn posts_at(&self, project: &str, spot: &Spot, _: Timestamp) -> Result<Vec<Post>> {
        Ok(match spot {
            Spot::Thread(thread) => self.comments_on(project, thread).await?,
            // A reply that the line did not take went to the conversation.
            Spot::Inline { thread, .. } => {
                let inlines = self.inlines_on(project, thread).await?.into_iter();
                inlines.map(|it| it.post).chain(self.comments_on(project, thread).await?).collect()
            }
            Spot::Commit(commit) => match self.issue_for(project, commit).await? {
                Some(Issue { post, .. }) => {
                    [self.comments_on(project, &post.id.thread).await?, vec![post]].concat()
                }
                None => Vec::new(),
            },
        })
    }

    async fn post(&self, project: &str, spot: &Spot, body: &str) -> Result<PostId> {
        match spot {
            Spot::Thread(thread) => self.comment(project, thread, body).await,
            Spot::Inline { thread, root } => {
                Ok(spot.post(self.reply(project, thread, *root, body).await?))
            }
            Spot::Commit(commit) => match self.issue_for(project, commit).await? {
                Some(issue) => self.comment(project, &issue.post.id.thread, body).await,
                None => {
                    let issue = json!({"title": title_for(commit), "body": body});
                    let call = self.at(project, "/issues")?;
                    Ok(Issue::from(call.write::<wire::Issue>(Method::POST, issue).await?).post.id)
                }
            },
        }
    }

    async fn react(&self, project: &str, post: &PostId) -> Result<()> {
        let call = self.below(project, post, "reactions").await?;
        call.write::<IgnoredAny>(Method::POST, json!({"content": "eyes"})).await.map(drop)
    }

    async fn login(&self, _: &str) -> Result<Login> {
        Ok(Login { user: "oauth2".into(), password: self.token.read()? })
    }

    async fn access(&self, project: &str) -> Result<Access> {
        let repo = self.repo(project).await?;
        Ok(Access { url: repo.clone_url, forks: !repo.permissions.push })
    }

    async fn fork(&self, project: &str) -> Result<Option<String>> {
        let Some(forker) = self.forker(project).await? else { return Ok(None) };
        let forks = self.at(project, "/forks")?;
        let known = forks.clone().list::<wire::Repo>().await?;
        let fork = match known.into_iter().find(|fork| fork.owner.login == forker) {
            Some(fork) => fork,
            None => forks.write(Method::POST, json!({})).await?,
        };
        Ok(Some(fork.clone_url))
    }

    /// No list goes by branch, and each item of this one costs the server a look into git.
    async fn pulls_from(&self, project: &str, branch: &str) -> Result<Vec<PullDetail>> {
        // Gitea would open a second one while it is still at work on the first.
        self.api.outwait_predecessor().await;
        let own = async {
            let own = self.at(project, "/pulls")?.query("poster", self.me(project).await?.login);
            let open = own.clone().query("state", "open").list::<wire::Pull>();
            let ended = own.query("state", "closed").query("sort", "recentupdate");
            let ended = ended.query("page", 1).query("limit", ENDED).get::<Vec<wire::Pull>>();
            tokio::try_join!(open, ended)
        };
        let (forker, (mut pulls, ended)) = tokio::try_join!(self.forker(project), own)?;
        pulls.extend(ended);
        pulls.retain(|pull| pull.is_from(forker.as_deref(), branch));
        Ok(pulls.into_iter().map(|pull| pull.detail(None)).collect())
    }

    async fn open(&self, project: &str, proposal: &Proposal) -> Result<PullDetail> {
        let Proposal { branch, base, body, .. } = proposal;
        let head =
            self.forker(project).await?.map_or(branch.clone(), |it| format!("{it}:{branch}"));
        let title = title(&proposal.title, proposal.draft);
        let pull = json!({"head": head, "base": base, "title": title, "body": body});
        let pull: wire::Pull = match self.at(project, "/pulls")?.write(Method::POST, pull).await {
            // A person may have opened it from the agent's branch.
            Err(fault @ Fault::Refused(_)) => {
                let call =
                    self.at(project, "/pulls")?.under([base.as_str()]).under(head.split('/'));
                let known = optional(call.get::<wire::Pull>().await)?;
                known.filter(|pull| pull.issue.is_open()).ok_or(fault)?
            }
            pull => pull?,
        };
        Ok(pull.detail(None))
    }

    async fn describe(&self, project: &str, pull: &PullDetail, proposal: &Proposal) -> Result<()> {
        let title = title(&proposal.title, pull.draft && proposal.draft);
        let text = json!({"title": title, "body": proposal.body});
        let call = self.on(project, "pulls", &pull.pull.thread, "")?;
        call.write::<IgnoredAny>(Method::PATCH, text).await.map(drop)
    }

    fn is_upload(&self, url: &Url) -> bool {
        self.upload_id(url).is_some()
    }

    /// The token opens other repositories' uploads too, so it must be one of this very Thread.
    async fn upload(&self, project: &str, post: &PostId, url: Url) -> Result<Vec<u8>> {
        let id = self.upload_id(&url).unwrap_or_default();
        for post in [post, &PostId::parse(&post.thread)] {
            let assets = self.below(project, post, "assets").await?;
            if assets.get::<Vec<wire::Asset>>().await?.iter().any(|asset| asset.uuid == id) {
                let call = self.web.at(project, &format!("attachments/{id}"));
                return call.download(ATTACHMENT_BYTES).await;
            }
        }
        Err(Fault::Refused("it was uploaded neither to that post nor to its issue".into()))
    }

    fn is_signed(&self, headers: &HeaderMap, body: &[u8], secret: &str) -> bool {
        hub::is_signed(headers, body, secret)
    }

    fn delivery(&self, headers: &HeaderMap, body: &[u8]) -> serde_json::Result<Option<Delivery>> {
        hook::delivery(headers, body, self.is_open.get() == Some(&true))
    }
}
