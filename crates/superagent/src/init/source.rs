//! One Source: its server, its credentials and who may ask. All that is particular to a platform
//! comes from its kind's [`Guide`].

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use daemon::doctor::{self, Part};
use serde_json::{Value, json};
use sources::setup::{Field, Form, Guide, Nominee, Way};
use sources::{SourceKind, host_of};
use tokio::time::timeout;

use super::flags::{Answers, flag, list, read_secret};
use super::questions::missing;
use super::repo::Repo;
use super::{Setup, free_name, numbered, variable};
use crate::terminal::{self, busy};

/// So many people are named where an answer is missing.
const NAMED: usize = 30;

pub fn title(kind: SourceKind) -> String {
    kind.schema()["title"].as_str().unwrap_or_default().into()
}

/// One `[sources.NAME]` of the draft.
struct Table {
    kind: SourceKind,
    guide: &'static Guide,
    name: String,
    is_new: bool,
}

impl Table {
    fn at<'a>(&'a self, key: &'a str) -> [&'a str; 3] {
        ["sources", &self.name, key]
    }
}

impl Setup {
    /// The first Source of this kind.
    pub fn source_name(&self, kind: SourceKind) -> Option<String> {
        let sources = self.draft.get(&["sources"]);
        let mut sources = sources.as_object().into_iter().flatten();
        sources.find(|(_, source)| source["kind"] == kind.name()).map(|(name, _)| name.clone())
    }

    /// The keys of that Source whose files are not there.
    pub fn lost_secrets(&self, kind: SourceKind) -> Vec<&'static str> {
        let (Some(name), Some(guide)) = (self.source_name(kind), kind.guide()) else {
            return Vec::new();
        };
        let keys = guide.ways.iter().flat_map(|way| way.fields).map(|field| field.key);
        keys.filter(|key| self.draft.lacks_secret(&["sources", &name, key])).collect()
    }

    /// Whether the Source of this kind that there is, or else a new one, would host the repository.
    pub fn hosts(&self, kind: SourceKind, repo: &Repo) -> bool {
        let (Some(remote), true) = (&repo.place.remote, kind.is_forge()) else { return false };
        match (self.source_name(kind), kind.guide().and_then(|guide| guide.servers)) {
            (Some(name), _) => is_same_site(&self.api_url(kind, &name), remote),
            (None, servers) => {
                servers.is_some_and(|servers| !servers(remote, &variable).is_empty())
            }
        }
    }

    fn api_url(&self, kind: SourceKind, name: &str) -> String {
        self.draft.text(&["sources", name, "api_url"]).unwrap_or_else(|| {
            kind.schema()["properties"]["api_url"]["default"].as_str().unwrap_or_default().into()
        })
    }

    /// Returns its name. A forge becomes that of `repo`, if that has none.
    pub async fn source(
        &mut self,
        kind: SourceKind,
        given: &Answers,
        repo: Option<&Repo>,
    ) -> Result<String> {
        let known = self.source_name(kind);
        let is_taken = |name: &str| !self.draft.get(&["sources", name]).is_null();
        let table = &Table {
            kind,
            guide: kind.guide().expect("only such kinds are offered"),
            is_new: known.is_none(),
            name: known.unwrap_or_else(|| free_name(&kind.name(), is_taken)),
        };
        let is_unhosted = |repo: &&Repo| self.draft.get(&["repos", &repo.name, "forge"]).is_null();
        let repo = repo.filter(|_| kind.is_forge()).filter(is_unhosted);
        let mut has_allow = false;
        self.until_sound(async |setup, is_first| {
            let none = Answers::default();
            let given = if is_first { given } else { &none };
            setup.connect(table, given, repo, setup.reviews() || !is_first)?;
            has_allow = given.allow.is_some();
            if let Some(allow) = &given.allow {
                setup.draft.set(&table.at("allow"), list(allow))?;
            }
            Ok(Part::Source(table.name.clone()))
        })
        .await?;
        if let Some(repo) = repo {
            self.use_forges_url(table, repo).await?;
        }
        if !has_allow && (table.is_new || self.reviews() || given.allow.is_some()) {
            self.allow(table).await?;
        }
        Ok(table.name.clone())
    }

    fn connect(
        &mut self,
        table: &Table,
        given: &Answers,
        repo: Option<&Repo>,
        reviews: bool,
    ) -> Result<()> {
        let (kind, ways) = (table.kind, table.guide.ways);
        self.draft.set(&table.at("kind"), kind.name())?;
        for scope in table.guide.scopes.iter().filter(|_| table.is_new) {
            self.draft.set(&["sources", &table.name, "scopes", scope], json!({}))?;
        }
        let old_url = self.api_url(kind, &table.name);
        let remote = repo.and_then(|repo| repo.place.remote.as_deref());
        ensure!(
            repo.is_none() || remote.and_then(host_of).is_some(),
            "{} needs a repository that it hosts, and this one has no such remote: name its URL \
             with --repo",
            title(kind)
        );
        let api_url = match &given.api_url {
            Some(given) => Some(given.clone()),
            None if table.is_new => self.server(table, remote.unwrap_or_default())?,
            None => None,
        };
        let api_url = api_url
            .filter(|it| table.is_new || it.trim_end_matches('/') != old_url.trim_end_matches('/'));
        if let Some(api_url) = &api_url {
            self.draft.set(&table.at("api_url"), api_url.as_str())?;
        }
        let moved = self.hosted(table).into_iter().filter(|_| api_url.is_some());
        let moved = moved.filter_map(|repo| repo["url"].as_str().map(String::from));
        for url in moved.chain(remote.map(Into::into)) {
            // Git would take the token there.
            ensure!(
                !url.starts_with("http")
                    || is_same_site(api_url.as_ref().unwrap_or(&old_url), &url),
                "{url} is not on the server that `sources.{}.api_url` names",
                table.name
            );
        }
        if let Some((repo, remote)) = repo.zip(remote) {
            self.draft.set(&["repos", &repo.name, "url"], remote)?;
            self.draft.set(&["repos", &repo.name, "forge"], table.name.as_str())?;
        }

        // Credentials never follow a Source to another server.
        let is_set =
            |field: &Field| api_url.is_none() && !self.draft.get(&table.at(field.key)).is_null();
        let current = ways.iter().position(|way| way.fields.iter().all(is_set));
        let lost = self.lost_secrets(kind);
        let flagged = |at: &usize| ways[*at].fields.iter().any(|field| given.has(field));
        let (way, keeps) = match (&Vec::from_iter((0..ways.len()).filter(flagged))[..], current) {
            _ if ways.is_empty() => return Ok(()),
            (&[way], _) => (way, current == Some(way)),
            (&[one, other, ..], _) => {
                bail!(
                    "give the flags for \"{}\" or for \"{}\", not both",
                    ways[one].title,
                    ways[other].title
                )
            }
            ([], Some(way)) if !lost.is_empty() => (way, true),
            ([], Some(_)) if !reviews || self.questions.confirm("Keep the credentials?")? => {
                return Ok(());
            }
            ([], _) => {
                let titles = ways.iter().map(|way| way.title.into()).collect();
                (
                    self.questions
                        .choose(&format!("How does it sign in to {}?", title(kind)), titles)?,
                    false,
                )
            }
        };
        let others = ways.iter().enumerate().filter(|(at, _)| *at != way);
        for field in others.flat_map(|(_, way)| way.fields) {
            self.draft.set(&table.at(field.key), Value::Null)?;
        }
        if !keeps && !ways[way].fields.iter().all(|field| given.has(field)) {
            self.instruct(table, &ways[way]);
        }
        let is_wanted = |field: &&Field| !keeps || given.has(field) || lost.contains(&field.key);
        ways[way]
            .fields
            .iter()
            .filter(is_wanted)
            .try_for_each(|field| self.fill(table, field, given))
    }

    fn server(&self, table: &Table, remote: &str) -> Result<Option<String>> {
        let Some(servers) = table.guide.servers else { return Ok(None) };
        let mut servers = servers(remote, &variable);
        if servers.is_empty() {
            let path = table.guide.api_path.unwrap_or_default();
            let question =
                format!("The address of {}'s API, as https://HOST{path}", title(table.kind));
            // A token goes there, so only a person may take a guess for right.
            let likely = table.guide.likely_api_url(remote).filter(|_| self.questions.attended);
            let flag = flag(table.kind, "api_url");
            return self.questions.text(&question, &flag, likely.as_deref()).map(Some);
        }
        let titles = servers.iter().map(|server| server.title.into()).collect();
        Ok(Some(servers.swap_remove(self.questions.choose("Which service?", titles)?).api_url))
    }

    /// The repositories whose forge it is.
    fn hosted(&self, table: &Table) -> Vec<Value> {
        let repos = self.draft.get(&["repos"]);
        let repos = repos.as_object().into_iter().flat_map(|repos| repos.values());
        repos.filter(|repo| repo["forge"] == table.name).cloned().collect()
    }

    fn instruct(&mut self, table: &Table, way: &Way) {
        let api_url = self.api_url(table.kind, &table.name);
        let project = self.hosted(table).first().and_then(|repo| {
            repo["project"]
                .as_str()
                .map(Into::into)
                .or_else(|| sources::project_on(&api_url, repo["url"].as_str()?))
        });
        let steps = (way.steps)(&api_url, &project.unwrap_or_default());
        if std::mem::replace(&mut self.steps, steps.clone()) == steps {
            return;
        }
        terminal::aside(&format!("\nSteps that only a person can take:\n{}\n", numbered(steps)));
    }

    fn fill(&mut self, table: &Table, field: &Field, given: &Answers) -> Result<()> {
        let (path, flag, questions) =
            (table.at(field.key), flag(table.kind, field.key), &self.questions);
        let text = || match given.texts.get(field.key) {
            Some(text) => Ok(text.trim().to_owned()),
            None => questions.text(field.title, &flag, None),
        };
        let secret = match (field.form, given.secrets.get(field.key)) {
            (Form::Text, _) => return self.draft.set(&path, text()?),
            (Form::Number, _) => {
                let number = text()?.parse::<u64>().ok();
                return self
                    .draft
                    .set(&path, number.with_context(|| format!("{} is a number", field.title))?);
            }
            (_, Some(given)) => read_secret(given, &flag)?,
            (Form::Secret, None) => questions.secret(field.title, &flag)?,
            (Form::SecretFile, None) => questions.secret_file(field.title, &flag)?,
        };
        self.draft.set_secret(&path, &flag, secret)
    }

    /// Over ssh the agent would push with the operator's key, and not as itself.
    async fn use_forges_url(&mut self, table: &Table, repo: &Repo) -> Result<()> {
        let (settings, source) = (self.draft.settings()?, self.draft.source(&table.name)?);
        if let Some((forge, project)) =
            source.forge().zip(settings.repos[&repo.name].project.as_ref())
            && let Some(Ok(access)) = patiently(forge.access(project)).await
        {
            self.draft.set(&["repos", &repo.name, "url"], access.url)?;
        }
        Ok(())
    }

    async fn allow(&mut self, table: &Table) -> Result<()> {
        let (path, flag) = (table.at("allow"), flag(table.kind, "allow"));
        let question = "Who may ask for work";
        let listed = self.draft.list(&path);
        let found = patiently(self.draft.source(&table.name)?.nominees()).await;
        let mut found = found.and_then(Result::ok).unwrap_or_default();
        if !found.is_empty() {
            found.retain(|it| !listed.iter().any(|entry| entry.eq_ignore_ascii_case(&it.entry)));
            found.iter_mut().for_each(|it| it.proposed &= listed.is_empty());
            let kept =
                listed.iter().map(|it| Nominee { entry: it.clone(), name: None, proposed: true });
            let nominees: Vec<_> = kept.chain(found).collect();
            let titles = Vec::from_iter(nominees.iter().map(|Nominee { entry, name, .. }| {
                name.as_ref().map_or(entry.clone(), |name| format!("{entry} ({name})"))
            }));
            let proposed = Vec::from_iter((0..nominees.len()).filter(|&at| nominees[at].proposed));
            let some = titles[..titles.len().min(NAMED)].join(", ");
            let ticked = self.questions.tick(&format!("{question}?"), titles, &proposed)?;
            if !ticked.is_empty() {
                return self
                    .draft
                    .set(&path, Vec::from_iter(ticked.iter().map(|&at| &*nominees[at].entry)));
            }
            ensure!(
                self.questions.attended,
                missing(question, &format!("--{flag}, such as from: {some}"))
            );
        }
        // Where there are no accounts, any name will do.
        let own = table.guide.ways.is_empty().then(crate::operator);
        let default = Some(listed.join(", ")).filter(|it| !it.is_empty()).or(own);
        let schema = table.kind.schema();
        let hint = schema["senders"][0].as_str().map(|it| format!(" ({it})")).unwrap_or_default();
        self.until_sound(async |setup, _| {
            let answer =
                setup.questions.text(&format!("{question}{hint}"), &flag, default.as_deref())?;
            setup.draft.set(&path, list(&answer))?;
            Ok(Part::Source(table.name.clone()))
        })
        .await
    }
}

/// For what only saves the operator some typing.
pub async fn patiently<T>(work: impl Future<Output = T>) -> Option<T> {
    busy(timeout(Duration::from_secs(doctor::SECONDS / 4), work)).await.ok()
}

/// An API is on its forge's host, or on one below it.
fn is_same_site(api_url: &str, remote: &str) -> bool {
    let (Some(api), Some(site)) = (host_of(api_url), host_of(remote)) else { return false };
    api == site || api.ends_with(&format!(".{site}"))
}
