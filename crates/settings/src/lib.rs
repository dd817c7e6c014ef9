//! Reads, checks, edits and watches `superagent.toml`. No error here quotes a value or a line of the
//! file, since somebody may have pasted a secret into it.

mod agents;
mod describe;
mod draft;
mod edit;
mod explain;
mod files;
mod hidden;
mod model;
mod operator;
mod overlay;
mod panel;
mod paths;
mod policy;
mod repos;
mod retention;
mod rules;
mod secret;
mod table;
mod text;
mod watch;
mod watchdog;
mod workers;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use domain::{Budget, Policy, Secret};
use sandbox::SandboxSettings;
pub use sources::SourceKind;
use sources::{Env, SourceSettings};
use toml::de::DeTable;
use workspace::RepoSettings;

pub use self::agents::{Agent, Agents, Preset};
pub use self::describe::{SecretState, defaults, secret_states};
pub use self::edit::{Edit, differences, value_at};
pub use self::files::{Files, Prompt};
pub use self::hidden::{Hider, has_mark};
pub use self::model::Models;
pub use self::operator::{Conversation, Digest, Operator};
pub use self::overlay::read_text;
pub use self::panel::Panel;
use self::paths::Paths;
pub use self::retention::Retention;
pub use self::secret::reveal;
use self::table::{Fault, Table};
pub use self::watch::{Changes, watch};
pub use self::watchdog::Watchdog;
pub use self::workers::Workers;

/// The settings file's name in the home.
pub const FILE: &str = "superagent.toml";
const PROMPTS: &str = "prompts";

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// `None` while waiting for set-up.
    pub models: Option<Models>,
    pub repos: BTreeMap<String, RepoSettings>,
    pub policy: Policy,
    pub sources: BTreeMap<String, SourceSettings>,
    pub operator: Operator,
    pub watchdog: Watchdog,
    pub workers: Workers,
    pub agents: Agents,
    pub sandbox: SandboxSettings,
    pub budget: Budget,
    pub retention: Retention,
    pub panel: Panel,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct SettingsError {
    pub file: PathBuf,
    pub line: Option<usize>,
    /// The path of the setting at fault, if it is one setting.
    pub setting: Vec<String>,
    /// The setting, the cause and the fix.
    pub message: String,
}

impl SettingsError {
    fn of(file: PathBuf, message: String) -> Self {
        Self { file, line: None, setting: Vec::new(), message }
    }

    fn at(self, text: &str, offset: Option<usize>) -> Self {
        Self { line: offset.map(|offset| text::line_at(text, offset)), ..self }
    }
}

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file.display(), self.message),
            None => write!(f, "{}: {}", self.file.display(), self.message),
        }
    }
}

fn parse_toml<'a>(text: &'a str, file: &Path) -> Result<DeTable<'a>, SettingsError> {
    DeTable::parse(text).map(toml::Spanned::into_inner).map_err(|cause| {
        let offset = cause.span().map(|span| span.start);
        let why = explain::syntax(text, offset, cause.message());
        SettingsError::of(file.into(), why).at(text, offset)
    })
}

impl Settings {
    /// Having no file is valid, and means the defaults.
    pub fn load(home: &Path) -> Result<Self, SettingsError> {
        Files::read(home)?.settings(home)
    }

    /// Does no I/O. `home` is absolute.
    pub fn parse(text: &str, home: &Path, env: Env) -> Result<Self, SettingsError> {
        // Otherwise a multi-line instruction, and the Policy's version, would depend on the editor.
        let text = text.replace("\r\n", "\n");
        let document = parse_toml(&text, &home.join(FILE))?;
        let env: Env = &|name| env(name).filter(|value| !value.trim().is_empty());
        Self::read(Table::document(&document), &Paths::new(home, env), env).map_err(|fault| {
            let setting = fault.setting(&document);
            let error = SettingsError::of(home.join(FILE), fault.describe(&setting));
            SettingsError { setting, ..error.at(&text, fault.offset) }
        })
    }

    fn read(mut file: Table, paths: &Paths, env: Env) -> Result<Self, Fault> {
        let model = file.table("model")?;
        let repos = file.table("repos")?;
        let policy = file.table("policy")?;
        let sources = file.table("sources")?;
        let operator = file.table("operator")?;
        let watchdog = file.table("watchdog")?;
        let mut workers = file.table("workers")?;
        let sandbox = file.table("sandbox")?;
        let budget = file.table("budget")?;
        let retention = file.table("retention")?;
        let panel = file.table("panel")?;
        file.finish()?;

        let agents = Agents::read(&mut workers, &repos)?;
        let sandbox = workers::sandbox(sandbox, paths)?;
        let repos = repos::read(&repos, &sources, &sandbox, paths)?;
        let (policy, sources) = policy::read(policy, &sources, &repos, paths)?;
        Ok(Self {
            models: model::read(model, paths, env)?,
            operator: operator::read(operator, &sources)?,
            watchdog: watchdog::read(&watchdog)?,
            repos,
            policy,
            sources,
            workers: workers::read(&workers)?,
            agents,
            sandbox,
            budget: workers::budget(&budget)?,
            retention: retention::read(&retention)?,
            panel: panel::read(panel, env)?,
        })
    }

    /// Every secret that the settings name, each once.
    pub fn secrets(&self) -> Vec<&Secret> {
        let models = self.models.iter().flat_map(|models| [&models.eval.key, &models.worker.key]);
        let repos = self.repos.values().flat_map(|repo| repo.prepare_secrets.values());
        let sources = self.sources.values().flat_map(SourceSettings::secrets);
        let mut seen = std::collections::HashSet::new();
        models.flatten().chain(repos).chain(sources).filter(|&it| seen.insert(it)).collect()
    }
}
