//! The way back from a new binary whose daemon does not come up.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use daemon::Home;

use super::binary::Edition;

const COPY: &str = "previous-binary";

pub struct Fallback {
    copy: PathBuf,
    /// The last binary whose daemon came up. It is held open, and so outlasts its replacement.
    proven: Option<(Edition, File)>,
    /// A later one whose daemon did not, and how that ended.
    failed: Option<(Edition, String)>,
    /// What was started, until it has come up.
    trial: Option<Trial>,
}

enum Trial {
    Installed(Edition, Option<File>),
    Proven,
}

impl Fallback {
    pub fn new(home: &Home) -> Self {
        Self { copy: home.path().join(COPY), proven: None, failed: None, trial: None }
    }

    /// What to start: the installed binary or else, with the reason, a copy of the proven one.
    pub fn choose(
        &mut self,
        installed: &Path,
        edition: Edition,
    ) -> anyhow::Result<(PathBuf, Option<String>)> {
        match (&self.proven, &self.failed) {
            (Some((_, proven)), Some((failed, cause))) if *failed == edition => {
                self.trial = Some(Trial::Proven);
                let copied = copy(proven, &self.copy);
                copied.with_context(|| format!("cannot write {}", self.copy.display()))?;
                Ok((self.copy.clone(), Some(format!("its daemon {cause}"))))
            }
            _ => {
                self.trial = Some(Trial::Installed(edition, File::open(installed).ok()));
                Ok((installed.into(), None))
            }
        }
    }

    pub fn came_up(&mut self) {
        if let Some(Trial::Installed(edition, file)) = self.trial.take() {
            (self.proven, self.failed) = (file.map(|file| (edition, file)), None);
            let _ = fs::remove_file(&self.copy);
        }
    }

    /// While neither comes up they take turns, since the store may have become the new one's.
    pub fn ended(&mut self, cause: &str) {
        let proven = self.proven.as_ref().map(|(edition, _)| *edition);
        match self.trial.take() {
            Some(Trial::Installed(edition, _)) if Some(edition) != proven => {
                self.failed = Some((edition, cause.into()));
            }
            Some(_) => self.failed = None,
            None => {}
        }
    }
}

fn copy(mut from: &File, to: &Path) -> io::Result<()> {
    // A sandbox of the last daemon may still run the old copy, which cannot be written then.
    let _ = fs::remove_file(to);
    let mut file = File::options().write(true).create_new(true).mode(0o700).open(to)?;
    from.rewind()?;
    // Half of it would only take up a full disk.
    io::copy(&mut from, &mut file).map(drop).inspect_err(|_| drop(fs::remove_file(to)))
}
