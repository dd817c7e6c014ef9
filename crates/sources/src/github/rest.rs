//! Which request answers which question.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

use super::auth::Auth;
use super::client::GitHub;
use super::{hook, setup, wire};
use crate::ATTACHMENT_BYTES;
use crate::forge::hub::{Routes, number};
use crate::forge::*;
use crate::setup::Finding;

fn head(project: &str, forker: Option<&str>, branch: &str) -> String {
    format!("{}:{branch}", forker.or(project.split('/').next()).unwrap_or_default())
}

fn updated_since(call: Call, since: Timestamp) -> Call {
    // GitHub describes `since` as "after".
    let since = (since - Duration::from_secs(1)).strftime("%Y-%m-%dT%H:%M:%SZ");
    call.query("since", since)
}

fn oldest_first(call: Call, since: Timestamp) -> Call {
    updated_since(call, since).query("sort", "updated").query("direction", "asc")
}

async fn list<Wire, T>(call: Call<'_>) -> Result<Vec<T>>
where
    Wire: Into<T> + DeserializeOwned + Clone + Send + Sync + 'static,
{
    Ok(call.list::<Wire>().await?.into_iter().map(Into::into).collect())
}

#[async_trait]
impl Platform for GitHub {
    fn api(&self) -> &Api {
        &self.api
    }

    fn is_thread(&self, reference: &str) -> bool {
        number(reference).is_some()
    }

    async fn me(&self, project: &str) -> Result<Account> {
        let nobody = || Fault::Refused("the credentials belong to no account".into());
        let Auth::App(app) = &*self.auth else {
            return self.user(project, "user").await?.ok_or_else(nobody);
        };
        let look_up = || async {
            self.user(project, &format!("users/{}[bot]", app.slug().await?))
                .await?
                .ok_or_else(nobody)
        };
        self.app_account.get_or_try_init(look_up).await.cloned()
    }

    async fn project(&self, project: &str) -> Result<Project> {
        let repo: wire::Repo = self.at(project, "")?.get().await.map_err(unseen(project))?;
        Ok(Project { visibility: repo.visibility(), default_branch: repo.default_branch })
    }

    async fn members(&self, who: &Who) -> Result<Vec<u64>> {
        Ok(match who {
            Who::Login(login) => {
                self.user("", &format!("users/{login}")).await?.iter().map(|it| it.id).collect()
            }
            Who::Team(team) => {
                let path = format!("orgs/{}/members", team.replacen('/', "/teams/", 1));
                self.api
                    .at(team, &path)
                    .list::<wire::User>()
                    .await?
                    .iter()
                    .map(|it| it.id)
                    .collect()
            }
            Who::Writers(project) => self.writers(project).await?.iter().map(|it| it.id).collect(),
        })
    }

    async fn writers(&self, project: &str) -> Result<Vec<Account>> {
        let call = self.at(project, "/collaborators")?.query("permission", "push");
        let mut writers = call.list::<wire::Collaborator>().await?;
        writers.retain(|it| it.permissions.as_ref().is_some_and(|may| may.push));
        Ok(writers.into_iter().filter_map(|it| wire::account(Some(it.user))).collect())
    }

    async fn permissions(&self, project: &str) -> Result<Finding> {
        if let Auth::App(app) = &*self.auth {
            return Ok(setup::judge_app(project, &app.installation(project).await?.permissions));
        }
        let repo = self.at(project, "")?.answer::<wire::Repo>().await?;
        let scopes = text_of(&repo.headers, "x-oauth-scopes");
        Ok(setup::judge_token(project, repo.value.visibility(), scopes))
    }

    async fn news(&self) -> Result<News> {
        if let Auth::App(_) = *self.auth {
            return Err(Fault::Denied("an App has no notifications".into()));
        }
        // Read ones too, or a person who shares the account would hide them.
        let call = self.api.at("", "notifications").query("all", true);
        let answer = call.answer::<Vec<wire::Notification>>().await?;
        let seconds = text_of(&answer.headers, "x-poll-interval").and_then(|it| it.parse().ok());
        let latest =
            answer.value.iter().map(|it| (it.repository.full_name.to_lowercase(), it.updated_at));
        Ok(News {
            latest: latest.collect(),
            wait: Duration::from_secs(seconds.unwrap_or(60).max(1)),
        })
    }

    async fn issues(&self, project: &str, since: Timestamp) -> Result<Vec<Issue>> {
        list::<wire::Issue, _>(
            oldest_first(self.at(project, "/issues")?, since).query("state", "all"),
        )
        .await
    }

    async fn comments(&self, project: &str, since: Timestamp) -> Result<Vec<Post>> {
        list::<wire::Comment, _>(oldest_first(self.at(project, "/issues/comments")?, since)).await
    }

    async fn inlines(&self, project: &str, since: Timestamp) -> Result<Vec<Inline>> {
        list::<wire::Inline, _>(oldest_first(self.at(project, "/pulls/comments")?, since)).await
    }

    async fn issue(&self, project: &str, thread: &str) -> Result<Issue> {
        Ok(self.on(project, "issues", thread, "")?.get::<wire::Issue>().await?.into())
    }

    async fn changes(&self, project: &str, thread: &str) -> Result<Vec<Change>> {
        let events = self.on(project, "issues", thread, "/events")?.list().await?;
        Ok(events.into_iter().filter_map(wire::IssueEvent::change).collect())
    }

    async fn comments_on(&self, project: &str, thread: &str) -> Result<Vec<Post>> {
        list::<wire::Comment, _>(self.on(project, "issues", thread, "/comments")?).await
    }

    async fn inlines_on(&self, project: &str, thread: &str) -> Result<Vec<Inline>> {
        list::<wire::Inline, _>(self.on(project, "pulls", thread, "/comments")?).await
    }

    async fn reviews(&self, project: &str, thread: &str) -> Result<Vec<Review>> {
        let reviews = self.on(project, "pulls", thread, "/reviews")?.list().await?;
        Ok(reviews.into_iter().filter_map(wire::Review::submitted).collect())
    }

    async fn edits(&self, project: &str, posts: &[&Post]) -> Result<HashMap<PostId, Vec<Edit>>> {
        self.graphql.edits(project, posts).await
    }

    async fn pull(&self, project: &str, thread: &str) -> Result<PullDetail> {
        Ok(self.on(project, "pulls", thread, "")?.get::<wire::Pull>().await?.into())
    }

    async fn diff(&self, project: &str, thread: &str) -> Result<String> {
        let call = self.on(project, "pulls", thread, "")?.accept("application/vnd.github.diff");
        Ok(String::from_utf8_lossy(&call.download(DIFF_BYTES).await?).into_owned())
    }

    async fn tip(&self, project: &str, branch: &str) -> Result<String> {
        Ok(self
            .at(project, &format!("/branches/{branch}"))?
            .get::<wire::Branch>()
            .await?
            .commit
            .sha)
    }

    async fn checks(&self, project: &str, commit: &str) -> Result<Vec<Check>> {
        let runs = self.check_runs(project, commit).await?;
        let statuses = self.at(project, &format!("/commits/{commit}/status"))?;
        let statuses = statuses.list_in(|page: wire::Statuses| page.statuses).await?;
        Ok(runs.into_iter().map(Check::from).chain(statuses.into_iter().map(Check::from)).collect())
    }

    async fn log(&self, project: &str, id: u64) -> Result<String> {
        let fault =
            match self.at(project, &format!("/actions/jobs/{id}/logs"))?.tail(LOG_BYTES).await {
                Ok(log) => return Ok(wire::job_output(&log)),
                Err(fault) if fault.passes() => return Err(fault),
                Err(fault) => fault,
            };
        // Other CI systems put what they have to say into the check run.
        let run = self.at(project, &format!("/check-runs/{id}"))?.get::<wire::CheckRun>().await;
        let output = run.ok().and_then(|run| run.output).unwrap_or_default();
        let parts: Vec<_> =
            [output.title, output.summary, output.text].into_iter().flatten().collect();
        if parts.is_empty() { Err(fault) } else { Ok(parts.join("\n")) }
    }

    async fn posts_at(&self, project: &str, spot: &Spot, since: Timestamp) -> Result<Vec<Post>> {
        match spot {
            Spot::Thread(thread) => {
                let call = self.on(project, "issues", thread, "/comments")?;
                list::<wire::Comment, _>(updated_since(call, since)).await
            }
            Spot::Inline { thread, .. } => {
                Ok(self.inlines_on(project, thread).await?.into_iter().map(|it| it.post).collect())
            }
            Spot::Commit(commit) => {
                let call = self.at(project, &format!("/commits/{commit}/comments"))?;
                let comments = call.list::<wire::Writing>().await?.into_iter();
                Ok(comments
                    .map(|it| (spot.post(it.id), it))
                    .map(|(id, it)| it.post(id.thread, id.part))
                    .collect())
            }
        }
    }

    async fn post(&self, project: &str, spot: &Spot, body: &str) -> Result<PostId> {
        let call = match spot {
            Spot::Thread(thread) => self.on(project, "issues", thread, "/comments"),
            Spot::Inline { thread, root } => {
                self.on(project, "pulls", thread, &format!("/comments/{root}/replies"))
            }
            Spot::Commit(commit) => self.at(project, &format!("/commits/{commit}/comments")),
        };
        Ok(spot.post(call?.write::<wire::Writing>(Method::POST, json!({"body": body})).await?.id))
    }

    async fn react(&self, project: &str, post: &PostId) -> Result<()> {
        let call = match post.part {
            Part::Opening => self.on(project, "issues", &post.thread, "/reactions"),
            Part::Comment(id) => self.at(project, &format!("/issues/comments/{id}/reactions")),
            Part::Inline(id) => self.at(project, &format!("/pulls/comments/{id}/reactions")),
            Part::Review(_) => {
                let reviews = self.reviews(project, &post.thread).await?;
                let Some(review) = reviews.iter().find(|it| it.post.id == *post) else {
                    return Ok(());
                };
                return self.graphql.react(project, &review.post).await;
            }
        };
        call?.write::<IgnoredAny>(Method::POST, json!({"content": "eyes"})).await.map(drop)
    }

    async fn login(&self, project: &str) -> Result<Login> {
        let password = match &*self.auth {
            Auth::Token(stored) => stored.read()?,
            Auth::App(app) => app.mint(project).await?,
        };
        Ok(Login { user: "x-access-token".into(), password })
    }

    async fn access(&self, project: &str) -> Result<Access> {
        let url = self.at(project, "")?.get::<wire::Repo>().await?.clone_url;
        Ok(Access { url, forks: self.forker(project).await?.is_some() })
    }

    async fn fork(&self, project: &str) -> Result<Option<String>> {
        if self.forker(project).await?.is_none() {
            return Ok(None);
        }
        // This answers with the fork that exists, or starts to make one.
        let fork: wire::Repo = self.at(project, "/forks")?.write(Method::POST, json!({})).await?;
        match self.tip(&fork.full_name, &fork.default_branch).await {
            Err(Fault::Missing(_) | Fault::Refused(_)) => {
                Err(Fault::Passing(format!("GitHub is still making the fork {}", fork.full_name)))
            }
            tip => tip.map(|_| Some(fork.clone_url)),
        }
    }

    async fn pulls_from(&self, project: &str, branch: &str) -> Result<Vec<PullDetail>> {
        let forker = self.forker(project).await?;
        let head = head(project, forker.as_deref(), branch);
        let call = self.at(project, "/pulls")?.query("head", head).query("state", "all");
        let pulls = call.list::<wire::Pull>().await?.into_iter();
        // A filter that GitHub cannot make sense of lets everything through.
        Ok(pulls.filter(|it| it.is_from(forker.as_deref(), branch)).map(Into::into).collect())
    }

    async fn open(&self, project: &str, proposal: &Proposal) -> Result<PullDetail> {
        let Proposal { branch, base, title, body, draft } = proposal;
        let head = head(project, self.forker(project).await?.as_deref(), branch);
        let call = self.at(project, "/pulls")?;
        let open = |draft: bool| {
            let pull =
                json!({"head": head, "base": base, "title": title, "body": body, "draft": draft});
            call.clone().write::<wire::Pull>(Method::POST, pull)
        };
        match open(*draft).await {
            // Some plans have no drafts. The description says what is unfinished.
            Err(Fault::Refused(why)) if why.contains("Draft pull requests") => open(false).await,
            opened => opened,
        }
        .map(Into::into)
    }

    async fn describe(&self, project: &str, pull: &PullDetail, proposal: &Proposal) -> Result<()> {
        let text = json!({"title": proposal.title, "body": proposal.body});
        self.on(project, "pulls", &pull.pull.thread, "")?
            .write::<IgnoredAny>(Method::PATCH, text)
            .await?;
        if pull.draft && !proposal.draft {
            self.graphql.mark_ready(project, &pull.issue.post).await?;
        }
        Ok(())
    }

    fn is_upload(&self, url: &Url) -> bool {
        self.hosts.guards(url) || self.hosts.serves_openly(url)
    }

    async fn upload(&self, project: &str, post: &PostId, mut url: Url) -> Result<Vec<u8>> {
        // Of all tokens only a classic one opens a private upload, but any gets its signed link.
        if self.hosts.guards(&url) {
            url = self.hosts.signed(&url, &self.html(project, post).await?).unwrap_or(url);
        }
        self.api.outside(url).download(ATTACHMENT_BYTES).await
    }

    fn is_signed(&self, headers: &HeaderMap, body: &[u8], secret: &str) -> bool {
        hub::is_signed(headers, body, secret)
    }

    fn delivery(&self, headers: &HeaderMap, body: &[u8]) -> serde_json::Result<Option<Delivery>> {
        hook::delivery(headers, body)
    }
}
