//! One installation, and the questions that take more than a request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Url;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::auth::Auth;
use super::graphql::GraphQl;
use super::hosts::Hosts;
use super::wire;
use crate::forge::hub::Routes;
use crate::forge::*;

pub static DIALECT: Dialect = Dialect {
    name: "GitHub",
    headers: &[("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")],
    page_size: ("per_page", 100),
    paging: Paging::Linked,
    needed_permission: "x-accepted-github-permissions",
};

/// A refusal costs quota, so it is remembered this long.
const DENIAL: Duration = Duration::from_secs(3600);

pub struct GitHub {
    pub api: Api,
    pub graphql: GraphQl,
    pub auth: Arc<Auth>,
    pub hosts: Hosts,
    pub app_account: OnceCell<Account>,
    /// When a project's check runs were last denied us.
    denied_checks: Mutex<HashMap<String, Instant>>,
}

impl GitHub {
    pub fn new(api_url: &Url, auth: Auth) -> Self {
        let (auth, hosts) = (Arc::new(auth), Hosts::of(api_url));
        Self {
            api: Api::new(&DIALECT, api_url.clone(), auth.clone()),
            graphql: GraphQl(Api::new(&DIALECT, hosts.graphql.clone(), auth.clone())),
            auth,
            hosts,
            app_account: OnceCell::new(),
            denied_checks: Mutex::default(),
        }
    }

    pub async fn user(&self, scope: &str, path: &str) -> Result<Option<Account>> {
        Ok(wire::account(Some(self.api.at(scope, path).get().await?)))
    }

    /// The login under which the agent's fork is, where it needs one.
    pub async fn forker(&self, project: &str) -> Result<Option<String>> {
        let repo: wire::Repo = self.at(project, "")?.get().await?;
        // What an App may do does not show here, and it cannot fork. Nor can a workflow's token.
        if matches!(*self.auth, Auth::App(_)) || repo.permissions.is_none_or(|may| may.push) {
            return Ok(None);
        }
        match self.me(project).await {
            Err(Fault::Denied(_)) => Ok(None),
            me => Ok(Some(me?.login)),
        }
    }

    /// A post as GitHub shows it, with links that expire. So it must not come from the cache.
    pub async fn html(&self, project: &str, PostId { thread, part }: &PostId) -> Result<String> {
        let call = match part {
            Part::Opening => self.on(project, "issues", thread, ""),
            Part::Comment(id) => self.at(project, &format!("/issues/comments/{id}")),
            Part::Inline(id) => self.at(project, &format!("/pulls/comments/{id}")),
            Part::Review(id) => self.on(project, "pulls", thread, &format!("/reviews/{id}")),
        };
        let call = call?.accept("application/vnd.github.full+json");
        Ok(call.fresh::<wire::Rendered>().await?.body_html.unwrap_or_default())
    }

    pub async fn check_runs(&self, project: &str, commit: &str) -> Result<Vec<wire::CheckRun>> {
        let runs = |page: wire::CheckRuns| page.check_runs;
        let denied = self.denied_checks.lock().unwrap().get(project).copied();
        if denied.is_none_or(|at| at.elapsed() > DENIAL) {
            match self.at(project, &format!("/commits/{commit}/check-runs"))?.list_in(runs).await {
                Err(Fault::Denied(_)) => {}
                answer => return answer,
            }
            self.denied_checks.lock().unwrap().insert(project.to_owned(), Instant::now());
        }
        // A fine-grained token cannot be given check runs, but it can be given Actions.
        let workflows = self.at(project, "/actions/runs")?.query("head_sha", commit);
        let mut jobs = Vec::new();
        for run in workflows.list_in(|page: wire::WorkflowRuns| page.workflow_runs).await? {
            jobs.extend(
                self.at(project, &format!("/actions/runs/{}/jobs", run.id))?.list_in(runs).await?,
            );
        }
        Ok(jobs)
    }
}

impl Routes for GitHub {}
