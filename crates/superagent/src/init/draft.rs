//! The settings and secrets as they would be. They stay in memory until the plan is accepted.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use daemon::Home;
use daemon::doctor::{self, Check, Doctor, Part};
use domain::Secret;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use settings::{Edit, Files, Settings, value_at};
use sources::{Reveal, Source};

use crate::terminal::busy;

const SECRETS: &str = "secrets";

/// By the file that each will be in.
type Secrets = BTreeMap<PathBuf, SecretString>;

#[derive(Clone)]
pub struct Draft {
    home: Home,
    before: Files,
    files: Files,
    edits: Vec<Edit>,
    secrets: Secrets,
}

impl Draft {
    pub fn open(home: &Home) -> Result<Self> {
        home.vet()?;
        let files = Files::read(home.path())?;
        files.settings(home.path()).context("correct the settings first")?;
        let (edits, secrets) = Default::default();
        Ok(Self { home: home.clone(), before: files.clone(), files, edits, secrets })
    }

    /// Null where nothing is written.
    pub fn get(&self, path: &[&str]) -> Value {
        value_at(&self.files.values(), path).clone()
    }

    pub fn text(&self, path: &[&str]) -> Option<String> {
        self.get(path).as_str().map(Into::into)
    }

    pub fn list(&self, path: &[&str]) -> Vec<String> {
        serde_json::from_value(self.get(path)).unwrap_or_default()
    }

    /// Null removes the setting.
    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) -> Result<()> {
        let edit = Edit { path: path.iter().map(|&key| key.into()).collect(), value: value.into() };
        if self.get(path) != edit.value {
            self.files.toml = apply([&edit], &self.files.toml)?;
            self.edits.push(edit);
        }
        Ok(())
    }

    /// A new value gets a new file. So the change of the settings is the one moment at which it
    /// counts, and a daemon never sends a new key to an old address.
    pub fn set_secret(&mut self, path: &[&str], name: &str, value: SecretString) -> Result<()> {
        let old = value_at(&self.before.values(), path).clone();
        let own = old["file"].as_str().map(|file| Secret::File(self.home.path().join(file)));
        let held = own.as_ref().and_then(|it| settings::reveal(it).ok());
        if held.is_some_and(|held| held.expose_secret() == value.expose_secret()) {
            return self.set(path, old);
        }
        // A lost file is still named, so it is made again only for its own, unchanged settings.
        let before = self.before.settings(self.home.path())?;
        let mut named = before.secrets();
        named.retain(|&secret| !self.edits.is_empty() || Some(secret) != own.as_ref());
        let is_taken = |name: &str| {
            let file = self.folder().join(name);
            file.symlink_metadata().is_ok() || named.contains(&&Secret::File(file))
        };
        let name = super::free_name(name, is_taken);
        self.secrets.insert(self.folder().join(&name), value);
        self.set(path, json!({"file": format!("{SECRETS}/{name}")}))
    }

    /// Whether the setting names a secret's file that is not there, as after a restore.
    pub fn lacks_secret(&self, path: &[&str]) -> bool {
        let file = self.get(path)["file"].as_str().map(|it| workspace::expand_home(it.as_ref()));
        file.is_some_and(|file| !self.home.path().join(file).exists())
    }

    pub fn settings(&self) -> Result<Settings> {
        // Its line would be that of a file which nobody has seen.
        self.files.settings(self.home.path()).map_err(|error| anyhow!(error.message))
    }

    pub fn source(&self, name: &str) -> Result<Arc<dyn Source>> {
        Ok(self.settings()?.sources[name].build(self.reveal()))
    }

    pub async fn examine(&self, parts: &[Part]) -> Result<Vec<Check>> {
        let (settings, limit) = (&self.settings()?, Duration::from_secs(doctor::SECONDS));
        let doctor = Doctor { home: &self.home, settings, reveal: self.reveal(), limit };
        Ok(busy(doctor.examine(parts)).await)
    }

    /// A [`Reveal`] can capture nothing, so the secrets that have no file yet go by a static.
    fn reveal(&self) -> Reveal {
        static UNWRITTEN: Mutex<Secrets> = Mutex::new(Secrets::new());
        *UNWRITTEN.lock().expect("not poisoned") = self.secrets.clone();
        |secret| {
            let unwritten = match secret {
                Secret::File(path) => UNWRITTEN.lock().expect("not poisoned").get(path).cloned(),
                Secret::Env(_) => None,
            };
            unwritten.map_or_else(|| settings::reveal(secret), Ok)
        }
    }

    /// `None` if nothing would change. It quotes nothing else of the file, which may hold a secret.
    pub fn plan(&self) -> Result<Option<String>> {
        let (before, after) = (self.before.values(), self.files.values());
        let changes = self.edits.iter().filter(|Edit { path, value }| {
            value == value_at(&after, path) && value != value_at(&before, path)
        });
        let (removed, set): (Vec<_>, Vec<_>) = changes.partition(|edit| edit.value.is_null());
        let mut steps = Vec::new();
        let file = self.home.path().join(settings::FILE);
        if !set.is_empty() {
            let lines = apply(set, "")?.replace('\n', "\n    ").replace("    \n", "\n");
            steps.push(format!("In {}, set:\n\n    {}\n", file.display(), lines.trim()));
        }
        steps.extend(removed.iter().map(|it| format!("Remove the setting {}", it.path.join("."))));
        let files = self.secrets.keys().map(|path| path.display());
        steps.extend(files.map(|path| format!("Write {path}, which only you can read")));
        let replaced = self.replaced(&self.settings()?)?;
        steps.extend(replaced.iter().map(|it| format!("Delete {}, now unused", it.display())));
        Ok((!steps.is_empty()).then(|| steps.join("\n")))
    }

    /// All or nothing. What somebody else has saved since the first question stays.
    pub fn write(&self) -> Result<()> {
        let home = self.home.path();
        let seen = Files::read(home)?;
        let files = Files { toml: apply(&self.edits, &seen.toml)?, ..seen.clone() };
        let replaced = self.replaced(&files.settings(home)?)?;
        self.home.make()?;
        let mut made = Vec::new();
        let mut attempt = || {
            for (path, value) in &self.secrets {
                let failed = || format!("cannot write {}", path.display());
                let mut file = create_private(path).with_context(failed)?;
                made.push(path);
                writeln!(file, "{}", value.expose_secret()).with_context(failed)?;
                file.sync_all().with_context(failed)?;
            }
            ensure!(
                files.write(home, Some(&seen))?,
                "the settings changed just now; run init again"
            );
            Ok(())
        };
        let written = attempt();
        let unused = if written.is_ok() { replaced.iter().collect() } else { made };
        unused.into_iter().for_each(|path| _ = fs::remove_file(path));
        // Only if it is empty.
        let _ = fs::remove_dir(self.folder());
        written
    }

    /// The files in the home's `secrets` that the settings named, and `after` does not.
    fn replaced(&self, after: &Settings) -> Result<Vec<PathBuf>> {
        let (before, kept) = (self.before.settings(self.home.path())?, after.secrets());
        let gone = before.secrets().into_iter().filter(|secret| !kept.contains(secret));
        let own = |secret: &Secret| match secret {
            Secret::File(path) if path.parent() == Some(&self.folder()) && path.exists() => {
                Some(path.clone())
            }
            _ => None,
        };
        Ok(gone.filter_map(own).collect())
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join(SECRETS)
    }
}

fn apply<'a>(edits: impl IntoIterator<Item = &'a Edit>, toml: &str) -> Result<String> {
    edits.into_iter().try_fold(toml.to_owned(), |toml, edit| {
        edit.apply(&toml).map_err(|why| anyhow!("`{}` {why}", edit.path.join(".")))
    })
}

fn create_private(path: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    File::options().write(true).create_new(true).mode(0o600).open(path)
}
