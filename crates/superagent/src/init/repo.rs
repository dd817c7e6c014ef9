//! Which repository, its commands, and the hosts that they may reach.

use std::path::PathBuf;

use anyhow::Result;
use daemon::doctor::Part;
use sandbox::Operator;
use settings::Settings;
use sources::{host_of, project_of};
use workspace::Detected;

use super::flags::{Flags, list};
use super::{Setup, free_name};
use crate::terminal;

const QUESTION: &str = "The repository's URL or folder";

/// One `[repos.NAME]` of the draft.
pub struct Repo {
    pub name: String,
    pub place: Place,
    pub is_new: bool,
}

/// What is known of where a repository is.
#[derive(Clone, Default)]
pub struct Place {
    checkout: Option<PathBuf>,
    pub remote: Option<String>,
}

impl Place {
    /// `address` is a url, or the top of a checkout.
    async fn at(address: &str) -> Self {
        match address.starts_with('/') {
            true => Self {
                checkout: Some(address.into()),
                remote: workspace::remote(address.as_ref()).await,
            },
            false => Self { checkout: None, remote: Some(address.into()) },
        }
    }

    /// The name that the settings have for it.
    fn name_in(&self, settings: &Settings) -> Option<String> {
        // One project has an ssh url and an https one, which may have a prefix before its path.
        let identity = |url: &str, path: Option<String>| host_of(url).zip(path.or(project_of(url)));
        let project = self.remote.as_deref().and_then(|url| identity(url, None));
        let is_it = |url: &str, path| project.is_some() && project == identity(url, path);
        let mut repos = settings.repos.iter();
        let found = repos.find(|(_, repo)| {
            self.checkout.as_deref() == Some(repo.url.as_ref())
                || self.remote.as_ref() == Some(&repo.url)
                || is_it(&repo.url, None)
                || is_it(&repo.url, repo.project.clone())
        });
        found.map(|(name, _)| name.clone())
    }
}

impl Setup {
    pub async fn choose_repo(&mut self, given: Option<&str>) -> Result<Repo> {
        let (settings, folder) = (self.draft.settings()?, std::env::current_dir()?);
        let top = workspace::locate(".", &folder).await.ok();
        let here = match &top {
            Some(top) => Place::at(top).await,
            None => Place::default(),
        };
        let known_here = here.name_in(&settings);
        // Unasked, a further repository is never added.
        let may_add = self.questions.attended || settings.repos.is_empty();
        let only =
            settings.repos.keys().next().filter(|_| settings.repos.len() == 1 && top.is_none());
        let new = here.remote.clone().or(top).filter(|_| may_add);
        let default = known_here.clone().or(new).or(only.cloned());

        let mut given = given.map(str::to_owned);
        let address = loop {
            let answer = match given.take() {
                Some(given) => given,
                None => self.questions.text(QUESTION, "repo", default.as_deref())?,
            };
            if let Some(repo) = settings.repos.get(&answer) {
                let mut place = Place::at(&repo.url).await;
                if known_here.as_ref() == Some(&answer) {
                    place.checkout = here.checkout;
                }
                return Ok(Repo { name: answer, place, is_new: false });
            }
            match workspace::locate(&answer, &folder).await {
                Err(error) if self.questions.attended => terminal::aside(&error.to_string()),
                address => break address?,
            }
        };
        let is_here = here.remote.as_ref() == Some(&address);
        let place = if is_here { here } else { Place::at(&address).await };
        if let Some(name) = place.name_in(&settings) {
            return Ok(Repo { name, place, is_new: false });
        }
        let last = address.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next();
        let name = last.filter(|it| sources::is_folder_name(it)).unwrap_or("repo");
        let name = free_name(name, |name| settings.repos.contains_key(name));
        self.draft.set(&["repos", &name, "url"], address)?;
        Ok(Repo { name, place, is_new: true })
    }

    pub async fn try_repo(&mut self, name: &str) -> Result<()> {
        self.until_sound(async |setup, is_first| {
            // A forge says itself where its project is.
            if !is_first && setup.draft.get(&["repos", name, "forge"]).is_null() {
                let url = setup.draft.text(&["repos", name, "url"]);
                let answer = setup.questions.text(QUESTION, "repo", url.as_deref())?;
                let address = workspace::locate(&answer, &std::env::current_dir()?).await?;
                setup.draft.set(&["repos", name, "url"], address)?;
            }
            Ok(Part::Repo(name.into()))
        })
        .await
    }

    /// A detected command is not written down, so that it goes on following the lock files.
    pub async fn commands(&mut self, repo: &Repo, flags: &Flags) -> Result<()> {
        let path = |key| ["repos", &repo.name, key];
        for (key, given) in [("prepare", &flags.prepare), ("check", &flags.check)] {
            given.iter().try_for_each(|command| self.draft.set(&path(key), command.as_str()))?;
        }
        if !repo.is_new && !self.reviews() {
            return Ok(());
        }
        let (detected, unknown) = match &repo.place.checkout {
            Some(checkout) => (workspace::detect(checkout).await?, "none"),
            None => (Detected::default(), "detected for each Ticket"),
        };
        let commands = [
            ("prepare", "What installs its dependencies", detected.prepare),
            ("check", "What must pass before work is ready", detected.check),
        ];
        let commands = commands
            .map(|(key, question, found)| (key, question, self.draft.text(&path(key)).or(found)));
        let mut hosts = self.draft.list(&["sandbox", "network"]);
        if repo.is_new && flags.network.is_none() {
            let mut found = Operator::current().package_hosts(&detected.tools);
            found.retain(|host| !hosts.contains(host));
            hosts.extend(found);
        }

        let shown = |text: &str| if text.is_empty() { "none".to_owned() } else { text.into() };
        let rows = commands.iter().map(|(_, question, command)| {
            [format!("{question}:"), shown(command.as_deref().unwrap_or(unknown))]
        });
        let reach = "Hosts that a Worker may reach";
        let rows = rows.chain([[format!("{reach}:"), shown(&hosts.join(", "))]]);
        terminal::aside(&format!("\n{}", terminal::table(rows)));
        if self.questions.confirm("Is that right?")? {
            return self.set_hosts(hosts);
        }
        for (key, question, command) in commands {
            let command = command.unwrap_or_default();
            let answer = self.questions.edit(question, &command)?;
            if answer != command {
                self.draft.set(&path(key), answer)?;
            }
        }
        loop {
            hosts = list(&self.questions.edit(reach, &hosts.join(", "))?);
            match self.set_hosts(hosts.clone()) {
                Ok(()) => return Ok(()),
                Err(error) => terminal::aside(&error.to_string()),
            }
        }
    }

    pub fn set_hosts(&mut self, hosts: Vec<String>) -> Result<()> {
        if hosts != self.draft.list(&["sandbox", "network"]) {
            self.draft.set(&["sandbox", "network"], hosts)?;
        }
        self.draft.settings().map(drop)
    }
}
