//! The texts that settings are made of: `superagent.toml` and the prompts.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::draft::Draft;
use crate::{FILE, PROMPTS, Settings, SettingsError, text};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Prompt {
    Eval,
    Worker,
    Delegate,
    Compaction,
    Review,
}

impl Prompt {
    pub const ALL: [Self; 5] =
        [Self::Eval, Self::Worker, Self::Delegate, Self::Compaction, Self::Review];

    pub fn name(self) -> &'static str {
        match self {
            Self::Eval => "eval",
            Self::Worker => "worker",
            Self::Delegate => "delegate",
            Self::Compaction => "compaction",
            Self::Review => "review",
        }
    }

    /// From the home.
    pub fn file(self) -> String {
        format!("{PROMPTS}/{}.md", self.name())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    pub toml: String,
    /// Those that take the place of a built-in one.
    pub prompts: BTreeMap<Prompt, String>,
}

impl Files {
    pub fn read(home: &Path) -> Result<Self, SettingsError> {
        let mut files = Self { toml: read(home, FILE)?.unwrap_or_default(), ..Self::default() };
        for prompt in Prompt::ALL {
            files.prompts.extend(read(home, &prompt.file())?.map(|text| (prompt, text)));
        }
        Ok(files)
    }

    /// What the daemon would make of these texts in `home`.
    pub fn settings(&self, home: &Path) -> Result<Settings, SettingsError> {
        let error = |name: &str, why: String| SettingsError::of(home.join(name), why);
        let prompts = self.prompts.iter().map(|(prompt, text)| (prompt.file(), text));
        for (name, text) in prompts.chain([(FILE.into(), &self.toml)]) {
            text::check(text).map_err(|why| error(&name, why.into()))?;
        }
        if let Some((prompt, _)) = self.prompts.iter().find(|(_, text)| text.trim().is_empty()) {
            let why = "the prompt is empty: write one, or remove the file to use the built-in one";
            return Err(error(&prompt.file(), why.into()));
        }
        let home = std::path::absolute(home).map_err(|cause| error(FILE, cause.to_string()))?;
        Settings::parse(&self.toml, &home, &|name| std::env::var(name).ok())
    }

    /// What the file says, without defaults. Null if it is not TOML.
    pub fn values(&self) -> Value {
        toml::from_str(&self.toml.replace("\r\n", "\n")).unwrap_or_default()
    }

    pub fn map(&self, mut change: impl FnMut(&str) -> String) -> Self {
        let prompts = self.prompts.iter().map(|(prompt, text)| (*prompt, change(text))).collect();
        Self { prompts, toml: change(&self.toml) }
    }

    /// Touches only the files that differ. Each appears whole, and all are ready before the first
    /// takes its place, so a full disk changes none.
    ///
    /// Returns false, with nothing changed, if one of them is no longer as it was `seen`.
    pub fn write(&self, home: &Path, seen: Option<&Self>) -> Result<bool, SettingsError> {
        let failed = |name: &str, cause: io::Error| {
            SettingsError::of(home.join(name), format!("cannot be written: {cause}"))
        };
        let mut ready = Vec::new();
        for prompt in Prompt::ALL.map(Some).into_iter().chain([None]) {
            let name = prompt.map_or(FILE.into(), Prompt::file);
            let (text, was) = (self.text(prompt), seen.map(|it| it.text(prompt)));
            let is_there = || read(home, &name).is_ok_and(|now| now.as_deref() == text);
            if !was.map_or_else(is_there, |was| was == text) {
                let draft = Draft::new(&home.join(&name), text).map_err(|it| failed(&name, it))?;
                ready.push((draft, name, was));
            }
        }
        for (at, (draft, name, was)) in ready.iter().enumerate() {
            draft.swap().map_err(|it| failed(name, it))?;
            // Looking first would leave a moment in which an editor's save is lost.
            if was.is_some_and(|was| !draft.holds(was.unwrap_or_default())) {
                for (draft, name, _) in &ready[..=at] {
                    draft.swap().map_err(|it| failed(name, it))?;
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A prompt's, or else the settings file's.
    fn text(&self, prompt: Option<Prompt>) -> Option<&str> {
        prompt.map_or(Some(&self.toml), |it| self.prompts.get(&it)).map(String::as_str)
    }

    /// Copies the files in `home` byte for byte, for when they cannot be read as settings.
    pub fn set_aside(home: &Path, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder.join(PROMPTS))?;
        let names = Prompt::ALL.map(Prompt::file).into_iter().chain([FILE.into()]);
        let mut names = names.filter(|name| home.join(name).is_file());
        names.try_for_each(|name| fs::copy(home.join(&name), folder.join(name)).map(drop))
    }
}

fn read(home: &Path, name: &str) -> Result<Option<String>, SettingsError> {
    let path = home.join(name);
    match text::read(&path) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(SettingsError::of(path, cause.to_string()))
        }
        Err(_) if path.is_symlink() => {
            Err(SettingsError::of(path, "this link leads nowhere: repair or remove it".into()))
        }
        Err(_) => Ok(None),
    }
}
