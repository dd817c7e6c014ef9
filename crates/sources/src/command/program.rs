//! A bridge's process: what it inherits, where its stderr goes, and its end with the daemon's.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use domain::{Credentials, text};
use rustix::fs::{Access, access};
use secrecy::ExposeSecret;
use tether::Tether;
use tokio::io::BufReader;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::{CommandSettings, line};
use crate::setup::Finding;
use crate::{Reveal, SourceError};

/// All that it gets of the daemon's environment, which holds the model's key.
const INHERITED: [&str; 17] = [
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

const LOG_CHARS: usize = 1000;
const LAST_LINE: Duration = Duration::from_millis(200);

pub struct Program {
    child: Child,
    /// Gives the last line of stderr.
    log: JoinHandle<Option<String>>,
    _tether: Tether,
}

impl Program {
    pub fn start(
        settings: &CommandSettings,
        reveal: Reveal,
    ) -> Result<(Self, ChildStdin, ChildStdout), SourceError> {
        let name = &settings.command[0];
        let path = if name.contains('/') { settings.home.join(name) } else { name.into() };
        let mut command = Command::new(path);
        command.args(&settings.command[1..]).current_dir(&settings.home).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        let mut secrets = Vec::new();
        for (name, secret) in &settings.env {
            let value =
                reveal(secret).map_err(|why| SourceError::Passing(format!("env.{name}: {why}")))?;
            command.env(name, value.expose_secret());
            secrets.push(value.expose_secret().to_owned());
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (tether, mut child) = Tether::spawn(&mut command)
            .map_err(|error| SourceError::Passing(format!("cannot run {name}: {error}")))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("all three are piped");
        let log = tokio::spawn(log(name.clone(), stderr, Credentials::new(secrets)));
        Ok((Self { child, log, _tether: tether }, stdin, stdout))
    }

    /// Waits for its end, and says how that came.
    pub async fn end(&mut self) -> String {
        let status = self.child.wait().await.map_or_else(|it| it.to_string(), |it| it.to_string());
        match timeout(LAST_LINE, &mut self.log).await {
            Ok(Ok(Some(last))) => format!("ended ({status}): {last}"),
            _ => format!("ended ({status})"),
        }
    }
}

/// It is not started: a second one would take the running one's messages.
pub fn examine(settings: &CommandSettings) -> Finding {
    let name = &settings.command[0];
    let path = if name.contains('/') { None } else { std::env::var_os("PATH") };
    let folders: Vec<PathBuf> = std::env::split_paths(&path.unwrap_or_default()).collect();
    let mut places = folders.iter().map(|folder| settings.home.join(folder).join(name));
    if places.any(|place| place.is_file() && access(&place, Access::EXEC_OK).is_ok()) {
        return Finding::ok(format!("{name} can be run"));
    }
    Finding::failed(
        format!("{name} is no program that this user may run"),
        "Install it, make it executable, or correct `command`. A path starts at the home.",
    )
}

async fn log(name: String, stderr: ChildStderr, secrets: Credentials) -> Option<String> {
    let (mut stderr, mut last) = (BufReader::new(stderr), None);
    while let Some(bytes) = line::next(&mut stderr).await {
        let line = text::line(&secrets.redact(String::from_utf8_lossy(&bytes).into()), LOG_CHARS);
        if !line.is_empty() {
            tracing::info!("{name}: {line}");
            last = Some(line);
        }
    }
    last
}
