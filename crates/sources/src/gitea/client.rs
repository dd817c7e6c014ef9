//! One server, and the questions that take more than a request.

use std::sync::Arc;

use domain::Visibility;
use reqwest::Url;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::OnceCell;

use super::merging::Merging;
use super::reviews::Recent;
use super::wire;
use crate::forge::hub::Routes;
use crate::forge::*;

static DIALECT: Dialect = Dialect {
    name: "Gitea",
    headers: &[],
    page_size: ("limit", 50),
    // Most lists have no `Link`.
    paging: Paging::Numbered,
    needed_permission: "www-authenticate",
};

pub struct Gitea {
    pub api: Api,
    /// For what lies outside the API.
    pub web: Api,
    /// Ends in a slash.
    pub site: Url,
    pub token: Arc<Stored>,
    /// Whether the server shows anything to those who are not signed in.
    pub is_open: OnceCell<bool>,
    pub recent: Recent,
    pub merging: Merging,
}

impl Routes for Gitea {}

impl Gitea {
    pub fn new(api_url: &Url, token: Stored) -> Self {
        let site = super::site(api_url.as_str()).and_then(|it| format!("{it}/").parse().ok());
        let (site, token): (Url, _) = (site.expect("complete settings"), Arc::new(token));
        Self {
            api: Api::new(&DIALECT, api_url.clone(), token.clone()),
            web: Api::new(&DIALECT, site.clone(), token.clone()),
            site,
            token,
            is_open: OnceCell::new(),
            recent: Recent::default(),
            merging: Merging::default(),
        }
    }

    pub async fn repo(&self, project: &str) -> Result<wire::Repo> {
        self.at(project, "")?.get().await.map_err(unseen(project))
    }

    /// On a server that is closed to strangers, a repository still calls itself public.
    pub async fn visibility(&self, repo: &wire::Repo) -> Result<Visibility> {
        let ask = async || match self.api.at("", "version").anonymous().fresh::<IgnoredAny>().await
        {
            Err(fault) if fault.passes() => Err(fault),
            answer => Ok(answer.is_ok()),
        };
        Ok(repo.visibility(*self.is_open.get_or_try_init(ask).await?))
    }

    /// A list of a Thread's, all at once. Where there is no such Thread, Gitea answers with a 500.
    pub async fn all_of<T>(&self, project: &str, thread: &str, list: &str) -> Result<Vec<T>>
    where
        T: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        match self.on(project, "issues", thread, list)?.get::<Option<_>>().await {
            Err(fault @ Fault::Passing(_)) => self.issue(project, thread).await.and(Err(fault)),
            items => Ok(items?.unwrap_or_default()),
        }
    }

    /// Its pages would hide their end, since entries are dropped after the paging.
    pub async fn timeline(&self, project: &str, thread: &str) -> Result<Vec<wire::Entry>> {
        self.all_of(project, thread, "/timeline").await
    }

    /// The login under which the agent's fork is, where it needs one.
    pub async fn forker(&self, project: &str) -> Result<Option<String>> {
        match self.repo(project).await?.permissions.push {
            true => Ok(None),
            false => Ok(Some(self.me(project).await?.login)),
        }
    }

    pub async fn team(&self, name: &str) -> Result<Vec<wire::User>> {
        let (organisation, name) = name.split_once('/').unwrap_or_default();
        let teams = self.api.at("", &format!("orgs/{organisation}/teams")).list::<wire::Team>();
        match teams.await?.iter().find(|team| team.name.eq_ignore_ascii_case(name)) {
            Some(team) => self.api.at("", &format!("teams/{}/members", team.id)).list().await,
            None => Err(Fault::Missing(format!("{organisation} has no such team"))),
        }
    }

    /// Those who can be assigned are the writers, and also the members of teams that only read.
    pub async fn who_writes(&self, project: &str) -> Result<Vec<wire::User>> {
        let assignable: Vec<wire::User> = self.at(project, "/assignees")?.get().await?;
        let teams: Vec<wire::Team> = match self.at(project, "/teams")?.get().await {
            // It belongs to a person.
            Err(Fault::Refused(_)) => Vec::new(),
            teams => teams?,
        };
        let Some(readers) = teams.iter().find(|team| !team.writes()) else { return Ok(assignable) };
        let mut writers = Vec::new();
        for user in assignable {
            let call = self.at(project, &format!("/collaborators/{}/permission", user.login))?;
            match call.get::<wire::Permission>().await {
                Ok(may) => writers.extend(wire::writes(&may.permission).then_some(user)),
                Err(Fault::Denied(_)) => {
                    return Err(Fault::Denied(format!(
                        "only an administrator of {project} can tell its writers from the team {}: \
                         make the agent one, or list people or teams",
                        readers.name
                    )));
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(writers)
    }

    /// The jobs of Gitea Actions on a commit. Only a repository's owners may list them.
    pub async fn jobs(&self, project: &str, commit: &str) -> Result<Vec<wire::Job>> {
        let runs = self.at(project, "/actions/runs")?.query("head_sha", commit);
        let runs =
            match runs.list_in(|page: wire::Runs| page.workflow_runs.unwrap_or_default()).await {
                Err(fault) if !fault.passes() => return Ok(Vec::new()),
                runs => runs?,
            };
        let mut jobs = Vec::new();
        for run in runs {
            let call = self.at(project, &format!("/actions/runs/{}/jobs", run.id))?;
            jobs.extend(call.list_in(|page: wire::Jobs| page.jobs.unwrap_or_default()).await?);
        }
        Ok(jobs)
    }

    /// A commit takes no comments, so what is said of one goes to an issue of the agent's.
    pub async fn issue_for(&self, project: &str, commit: &str) -> Result<Option<Issue>> {
        let own = self.at(project, "/issues")?.query("created_by", self.me(project).await?.login);
        let own = own.query("type", "issues").query("state", "all").list::<wire::Issue>().await?;
        Ok(own.into_iter().map(Issue::from).find(|issue| issue.title == title_for(commit)))
    }
}

pub fn title_for(commit: &str) -> String {
    format!("CI failed on {}", domain::text::head(commit, 12))
}
