//! The settings made ready for use: secrets read, prompts loaded, clients built. A reload replaces
//! the whole of it, so that no one sees half of a change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent::Api;
use domain::{Audience, CLI, Credentials, Mandate, Roster, Secret};
use secrecy::ExposeSecret;
use settings::{Files, Prompt, Settings};
use sources::{Source, SourceSettings, USUAL_SECRETS, project_of};
use workspace::RepoSettings;

use crate::Home;
use crate::commands::{Pool, Terms};
use crate::models::Models;
use crate::project::Project;

#[derive(Clone)]
pub struct Config {
    pub settings: Settings,
    pub terms: Terms,
    pub prompts: Prompts,
    /// The error says what set-up is missing.
    pub models: Result<Arc<Models>, String>,
    pub sources: BTreeMap<String, Arc<dyn Source>>,
    pub panel_token: String,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Prompts {
    pub eval: String,
    pub worker: String,
    pub delegate: String,
    pub compaction: String,
    pub review: String,
}

impl Config {
    /// Sources whose settings are as in `previous` are kept, and go on listening.
    pub fn new(home: &Home, files: &Files, previous: Option<&Self>) -> anyhow::Result<Self> {
        let settings = files.settings(home.path())?;
        let kept = previous.map(|it| Ok(it.panel_token.clone()));
        let panel_token = kept.unwrap_or_else(|| home.ensure_panel_token())?;
        let sources = settings.sources.iter().map(|(name, source)| {
            let same = previous.filter(|it| it.settings.sources.get(name) == Some(source));
            (
                name.clone(),
                same.map_or_else(|| source.build(settings::reveal), |it| it.sources[name].clone()),
            )
        });
        let sources: BTreeMap<_, Arc<dyn Source>> = sources.collect();
        let reacting = sources.iter().filter(|(_, source)| source.reacts());
        Ok(Self {
            terms: Terms {
                reacting: reacting.map(|(name, _)| name.clone()).collect(),
                version: settings.policy.version(),
                policy: settings.policy.clone(),
                budget: settings.budget,
                slots: settings.workers.max,
                pools: pools(&settings),
                branch_prefix: settings.workers.branch_prefix.clone(),
                credentials: credentials(&settings, panel_token.clone()),
            },
            prompts: Prompts::new(files),
            models: Models::new(settings.models.as_ref()).map(Arc::new),
            sources,
            settings,
            panel_token,
        })
    }

    /// Rosters are a part of the Policy that the settings do not hold.
    pub fn enrol(&mut self, rosters: impl IntoIterator<Item = (String, Roster)>) {
        for (name, roster) in rosters {
            if let Some(source) = self.terms.policy.sources.get_mut(&name) {
                source.roster = roster;
            }
        }
        self.terms.version = self.terms.policy.version();
    }

    pub fn rosters(&self) -> impl Iterator<Item = (String, Roster)> {
        self.terms.policy.sources.iter().map(|(name, it)| (name.clone(), it.roster.clone()))
    }

    /// The repository's forge: from the settings or, for an address that `ask` was given, from the
    /// environment.
    pub fn project(&self, mandate: &Mandate) -> Option<Project> {
        if let Some(Audience { source, place }) = self.terms.policy.forges.get(&mandate.repo) {
            return Some(Project::new(self.sources.get(source)?.clone(), place.clone()));
        }
        let url = Some(&mandate.repo).filter(|it| !self.settings.repos.contains_key(*it))?;
        let source = SourceSettings::implied(url, &|name| std::env::var(name).ok())?;
        Some(Project::new(source.build(settings::reveal), project_of(url)?))
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.settings == other.settings
            && self.prompts == other.prompts
            && self.terms.credentials == other.terms.credentials
            && self.models.is_ok() == other.models.is_ok()
    }

    /// The error is for people.
    pub fn repo(&self, mandate: &Mandate) -> Result<RepoSettings, String> {
        let name = &mandate.repo;
        match self.settings.repos.get(name) {
            Some(repo) => Ok(repo.clone()),
            // A name holds neither; only the operator's own `ask` can give an address.
            None if mandate.audience.source == CLI && name.contains(['/', ':']) => {
                Ok(RepoSettings::new(name))
            }
            None => Err(format!("The settings no longer have [repos.{name}]. Add it back.")),
        }
    }
}

/// One for each label that repositories ask for, and one for those that ask for none.
fn pools(settings: &Settings) -> Vec<Pool> {
    let Settings { sandbox, repos, .. } = settings;
    let mut by_label = BTreeMap::<_, Vec<_>>::new();
    for (name, repo) in repos.iter().filter(|_| sandbox.kind == sandbox::Kind::Ssh) {
        by_label.entry(repo.machine.as_deref()).or_default().push(name.clone());
    }
    let pool = |(label, repos)| {
        let machines = sandbox.machines.values().filter(|machine| machine.fits(label));
        let slots = machines.map(|machine| machine.slots.get() as usize).sum();
        // With no machine at all, a Ticket has to start in order to say so.
        (slots > 0).then_some(Pool { repos, slots })
    };
    by_label.into_iter().filter_map(pool).collect()
}

/// The files that hold secrets, and the folders that hold other people's words.
pub fn hidden(settings: &Settings, home: &Home) -> Vec<PathBuf> {
    let folders = settings.sources.values().filter_map(|source| source.folder());
    secret_files(settings).chain(folders).chain([home.path()]).map(Into::into).collect()
}

pub fn secret_files(settings: &Settings) -> impl Iterator<Item = &Path> {
    settings.secrets().into_iter().filter_map(|secret| match secret {
        Secret::File(path) => Some(path.as_path()),
        Secret::Env(_) => None,
    })
}

/// The providers' usual variables count even where the settings use another key.
fn credentials(settings: &Settings, panel_token: String) -> Credentials {
    let keys = [Api::Deepseek, Api::Anthropic, Api::Openai].map(Api::key_variable);
    let usual: Vec<_> =
        keys.iter().chain(&USUAL_SECRETS).map(|&it| Secret::Env(it.into())).collect();
    let secrets = settings.secrets().into_iter().chain(&usual);
    let values = secrets.filter_map(|secret| settings::reveal(secret).ok());
    Credentials::new(values.map(|value| value.expose_secret().to_owned()).chain([panel_token]))
}

impl Prompts {
    /// A file in the home's `prompts/` takes the place of the built-in one.
    fn new(files: &Files) -> Self {
        let text =
            |it| files.prompts.get(&it).map_or(built_in(it), String::as_str).replace("\r\n", "\n");
        Self {
            eval: text(Prompt::Eval),
            worker: text(Prompt::Worker),
            delegate: text(Prompt::Delegate),
            compaction: text(Prompt::Compaction),
            review: text(Prompt::Review),
        }
    }
}

pub fn built_in(prompt: Prompt) -> &'static str {
    match prompt {
        Prompt::Eval => include_str!("../prompts/eval.md"),
        Prompt::Worker => include_str!("../prompts/worker.md"),
        Prompt::Delegate => include_str!("../prompts/delegate.md"),
        Prompt::Compaction => include_str!("../prompts/compaction.md"),
        Prompt::Review => include_str!("../prompts/review.md"),
    }
}
