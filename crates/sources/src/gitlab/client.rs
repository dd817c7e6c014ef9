//! The addresses of things, and the reads that several questions share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use reqwest::Url;

use super::graphql::GraphQl;
use super::notes::{self, Page};
use super::pipelines::Heads;
use super::recent::Recent;
use super::wire::{self, DEVELOPER, Discussion, Item, MergeRequest};
use crate::forge::{
    Account, Api, Call, Dialect, Fault, Paging, PullDetail, Result, Spot, Stored, optional, unseen,
};

static DIALECT: Dialect = Dialect {
    name: "GitLab",
    headers: &[("accept", "application/json")],
    page_size: ("per_page", 100),
    paging: Paging::Linked,
    needed_permission: "www-authenticate",
};

/// The sign of a Thread, and the list that it is in. Each is numbered on its own.
pub type Kind = (char, &'static str);
pub const ISSUE: Kind = ('#', "issues");
pub const MERGE_REQUEST: Kind = ('!', "merge_requests");

pub struct GitLab {
    pub api: Api,
    pub api_url: Url,
    pub graphql: GraphQl,
    pub token: Arc<Stored>,
    pub recent: Recent,
    pub heads: Heads,
    /// By project, as of its last reading.
    has_issues_apart: Mutex<HashMap<String, bool>>,
}

impl GitLab {
    pub fn new(api_url: &Url, token: Stored) -> Self {
        let token = Arc::new(token);
        let mut root = api_url.clone();
        root.set_path(api_url.path().trim_end_matches('/').trim_end_matches("/v4"));
        Self {
            api: Api::new(&DIALECT, api_url.clone(), token.clone()),
            api_url: api_url.clone(),
            graphql: GraphQl::new(Api::new(&DIALECT, root, token.clone())),
            token,
            recent: Recent::default(),
            heads: Heads::default(),
            has_issues_apart: Mutex::default(),
        }
    }

    /// `project` is a path, with any number of subgroups, or an id.
    pub fn at(&self, project: &str, path: &str) -> Call<'_> {
        self.api.at("", "projects").under([project]).under(path.split_terminator('/'))
    }

    pub fn on(&self, project: &str, thread: &str, path: &str) -> Result<Call<'_>> {
        let missing = || Fault::Missing(format!("`{thread}` is no issue or merge request"));
        let ((_, list), iid) = parse(thread).ok_or_else(missing)?;
        Ok(self.at(project, &format!("{list}/{iid}/{path}")))
    }

    pub fn on_merge_request(&self, project: &str, thread: &str, path: &str) -> Result<Call<'_>> {
        match parse(thread) {
            Some((MERGE_REQUEST, _)) => self.on(project, thread, path),
            _ => Err(Fault::Missing(format!("`{thread}` is no merge request, such as !7"))),
        }
    }

    pub fn discussions_at(&self, project: &str, spot: &Spot) -> Result<Call<'_>> {
        match spot {
            Spot::Thread(thread) | Spot::Inline { thread, .. } => {
                self.on(project, thread, "discussions")
            }
            Spot::Commit(commit) => {
                Ok(self.at(project, &format!("repository/commits/{commit}/discussions")))
            }
        }
    }

    pub async fn user(&self) -> Result<wire::User> {
        self.api.at("", "user").get().await
    }

    pub async fn about(&self, project: &str) -> Result<wire::Project> {
        let about: wire::Project = self.at(project, "").get().await.map_err(unseen(project))?;
        self.has_issues_apart.lock().unwrap().insert(project.to_owned(), about.has_issues_apart());
        Ok(about)
    }

    /// The agent's access level, however it came by it.
    pub async fn role(&self, project: &str) -> Result<u8> {
        let member = self.at(project, &format!("members/all/{}", self.user().await?.id));
        Ok(optional(member.get::<wire::Member>().await)?.map_or(0, |member| member.role()))
    }

    pub async fn forks(&self, project: &str) -> Result<bool> {
        Ok(self.role(project).await? < DEVELOPER)
    }

    /// The fork in the agent's own namespace.
    pub async fn own_fork(&self, project: &str) -> Result<Option<wire::Project>> {
        let me = self.user().await?.username;
        let forks = self.at(project, "forks").query("owned", true).list::<wire::Project>().await?;
        let is_own = |it: &wire::Project| {
            it.path_with_namespace.rsplit_once('/').is_some_and(|it| it.0 == me)
        };
        Ok(forks.into_iter().find(is_own))
    }

    /// The id of the project that holds the agent's branches.
    pub async fn source(&self, project: &str) -> Result<Option<u64>> {
        match self.forks(project).await? {
            true => Ok(self.own_fork(project).await?.map(|fork| fork.id)),
            false => Ok(Some(self.about(project).await?.id)),
        }
    }

    pub async fn accounts(&self, users: &[wire::User]) -> Result<Vec<Account>> {
        let bots = self.graphql.bots(users.iter().map(|user| user.id).collect()).await?;
        Ok(users.iter().map(|user| notes::account(user, &bots)).collect())
    }

    /// The issue is read last, so no note is taken for more public than it is.
    pub async fn read(&self, project: &str, thread: &str) -> Result<Page> {
        let discussions = self.on(project, thread, "discussions")?.list().await?;
        self.read_with(project, thread, discussions).await
    }

    pub async fn read_with(
        &self,
        project: &str,
        thread: &str,
        discussions: Vec<Discussion>,
    ) -> Result<Page> {
        let item = self.on(project, thread, "")?.get().await?;
        self.page(project, thread.to_owned(), item, discussions).await
    }

    pub async fn page(
        &self,
        project: &str,
        thread: String,
        item: Item,
        discussions: Vec<Discussion>,
    ) -> Result<Page> {
        let known = self.has_issues_apart.lock().unwrap().get(project).copied();
        let is_hidden = item.confidential
            || match known {
                _ if thread.starts_with(MERGE_REQUEST.0) => false,
                Some(has_issues_apart) => has_issues_apart,
                None => self.about(project).await?.has_issues_apart(),
            };
        let hidden_until = if is_hidden { Timestamp::MAX } else { Timestamp::MIN };
        let authors = notes::notes(&discussions).map(|note| &note.author).chain([&item.author]);
        let authors = authors.flatten().map(|user| user.id).collect();
        let bots = self.graphql.bots(authors).await?;
        Ok(Page { thread, item, discussions, bots, hidden_until })
    }

    pub async fn detail(&self, project: &str, request: MergeRequest) -> Result<PullDetail> {
        let thread = thread(MERGE_REQUEST, &request.item);
        Ok(self.page(project, thread, request.item.clone(), Vec::new()).await?.detail(request))
    }
}

pub fn thread((sign, _): Kind, item: &Item) -> String {
    format!("{sign}{}", item.iid)
}

pub fn parse(thread: &str) -> Option<(Kind, u64)> {
    let read = |kind: Kind| Some((kind, thread.strip_prefix(kind.0)?.parse().ok()?));
    read(ISSUE).or(read(MERGE_REQUEST))
}
