//! What the daemon keeps for the panel: its token, and where it can be reached.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Context, ensure};

use crate::{Handle, Home};

pub(crate) const FILE: &str = "panel.token";
const SHORTEST: usize = 32;

impl Home {
    pub fn panel_token(&self) -> anyhow::Result<String> {
        let path = self.path().join(FILE);
        let text = fs::read_to_string(&path);
        let text = text.with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            text.trim().len() >= SHORTEST,
            "{} must hold at least {SHORTEST} characters; delete it to get a new token",
            path.display()
        );
        Ok(text.trim().to_owned())
    }

    /// Makes the token if there is none. The caller holds the home's lock.
    pub(crate) fn ensure_panel_token(&self) -> anyhow::Result<String> {
        let path = self.path().join(FILE);
        if path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            let mut bytes = [0u8; 32];
            getrandom::fill(&mut bytes)?;
            let token = hex::encode(bytes);
            let part = path.with_added_extension("part");
            let write = || {
                let mut file = File::options()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o600)
                    .open(&part)?;
                writeln!(file, "{token}")?;
                file.sync_all()?;
                fs::rename(&part, &path)
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.panel_token()
    }
}

impl Handle {
    /// As it was when the daemon started.
    pub fn panel_token(&self) -> String {
        self.0.config().panel_token.clone()
    }

    pub fn panel_settings(&self) -> settings::Panel {
        self.0.config().settings.panel.clone()
    }

    /// The panel's address, or why it has none.
    pub fn set_panel(&self, state: Result<String, String>) {
        if let Ok(address) = &state {
            tracing::info!("the panel is at {address}; `superagent panel` signs you in");
        }
        self.0.panel.send_replace(state.clone().ok());
        self.0.report("panel", state.err());
    }
}
