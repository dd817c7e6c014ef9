//! The keeper: a small parent that starts the daemon again when it dies, hangs or is upgraded.
//!
//! It goes on from its old binary after an upgrade, so what it asks of a daemon (`kept`,
//! `kept --check`, [`RESTARTS`], a ping and a refused upgrade) must keep its meaning.

pub mod binary;
mod fallback;
mod upgrade;
mod vigil;

use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use daemon::{Home, STEADY};
use rustix::process::{Pid, Signal};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use self::fallback::Fallback;
use self::upgrade::until_upgraded;
use self::vigil::BEAT;
use crate::log::{self, Log};
use crate::role::{self, Role};
use crate::run::{self, Ending};
use crate::{service, terminal};

/// A variable and not a flag, which a binary that does not know it would refuse.
pub const RESTARTS: &str = "SUPERAGENT_RESTARTS";
/// The longest pause in a crash loop. A daemon that lives this long has left the loop.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LAST_WORDS_BYTES: u64 = 16 << 10;

struct Keeper<'a> {
    home: &'a Home,
    binary: PathBuf,
    fallback: Fallback,
    /// A service has no shell's variables, and gets the saved ones.
    is_service: bool,
    ending: Ending,
    /// Until a daemon has answered, a failure is for whoever started the keeper to hear.
    has_been_up: bool,
    /// How many daemons in a row have died or hung.
    restarts: u32,
}

enum End {
    Asked,
    Upgraded,
    /// How it came to that.
    Failed(String),
}

/// Prints one line once the first daemon answers, or fails with the cause why it did not.
pub async fn keep(home: &Home, is_service: bool) -> anyhow::Result<()> {
    if !is_service {
        // Leaves the terminal's session. It fails only where it leads a group of its own already.
        let _ = rustix::process::setsid();
    }
    let (ending, binary) = (Ending::listen()?, binary::path()?);
    home.make()?;
    ensure!(Role::Keeper.claim(home, Duration::ZERO).await?, run::already_runs(home));
    std::env::set_current_dir("/")?;
    Log::File(log::path(home)).begin();
    let fallback = Fallback::new(home);
    let keeper =
        Keeper { home, binary, fallback, is_service, ending, has_been_up: false, restarts: 0 };
    keeper.keep().await.inspect_err(|error| tracing::error!("keeper: {error:#}"))
}

impl Keeper<'_> {
    async fn keep(mut self) -> anyhow::Result<()> {
        let mut pause = Duration::ZERO;
        loop {
            let born = Instant::now();
            let end = self.one_life().await;
            if born.elapsed() > STEADY {
                self.restarts = 0;
            }
            let cause = match end.unwrap_or_else(|it| End::Failed(format!("cannot run: {it:#}"))) {
                End::Asked => return Ok(()),
                End::Upgraded => continue,
                End::Failed(cause) => cause,
            };
            ensure!(self.has_been_up, "the daemon {cause}");
            self.fallback.ended(&cause);
            self.restarts += 1;
            if born.elapsed() > LONGEST_PAUSE {
                pause = Duration::ZERO;
            }
            let when = if pause.is_zero() { "at once".into() } else { format!("in {pause:?}") };
            tracing::warn!("keeper: the daemon {cause}\nIt starts again {when}.");
            tokio::select! {
                () = sleep(pause) => pause = (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE),
                _ = self.ending.asked() => return Ok(()),
            }
            if !Role::Keeper.file(self.home).exists() {
                // The home was deleted or moved, and `stop` could no longer find this keeper.
                return Ok(());
            }
        }
    }

    async fn one_life(&mut self) -> anyhow::Result<End> {
        let edition = binary::edition(&self.binary);
        let (program, refused) = self.fallback.choose(&self.binary, edition)?;
        let mut check = self.command(&self.binary)?;
        check.arg("--check").kill_on_drop(true);
        let daemon = self.command(&program)?.spawn();
        let mut daemon = daemon.with_context(|| program.display().to_string())?;
        let pid = daemon.id().and_then(|id| Pid::from_raw(id as i32)).expect("not yet waited for");
        let last_words = last_words(&mut daemon);
        let up = || {
            self.fallback.came_up();
            if !std::mem::replace(&mut self.has_been_up, true) {
                terminal::print(&format!(
                    "Started. The log is {}.",
                    log::path(self.home).display()
                ));
            }
        };
        let end = tokio::select! {
            biased;
            _ = self.ending.asked() => End::Asked,
            status = daemon.wait() => {
                let said = timeout(BEAT, last_words).await.ok().and_then(Result::ok);
                return Ok(End::Failed(ended(status?, &said.unwrap_or_default())));
            }
            () = vigil::until_hung(self.home, pid, up) => {
                daemon.kill().await?;
                return Ok(End::Failed("did not answer, and was killed".into()));
            }
            () = until_upgraded(self.home, &self.binary, edition, refused, check) => End::Upgraded,
        };
        let _ = role::send(pid, Signal::TERM);
        if timeout(Role::Daemon.grace(), daemon.wait()).await.is_err() {
            daemon.kill().await?;
        }
        Ok(end)
    }

    fn command(&self, program: &Path) -> anyhow::Result<Command> {
        let mut command = Command::new(program);
        command.arg("--home").arg(self.home.path()).arg("kept");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        if self.is_service {
            command.envs(service::environment::load(self.home)?);
        }
        if self.is_service || self.has_been_up {
            command.env(RESTARTS, self.restarts.to_string());
        }
        Ok(command)
    }
}

/// The daemon writes its own log. Only the cause of its end comes this way.
fn last_words(daemon: &mut Child) -> tokio::task::JoinHandle<Vec<u8>> {
    let mut stderr = daemon.stderr.take().expect("it is piped").take(LAST_WORDS_BYTES);
    tokio::spawn(async move {
        let mut said = Vec::new();
        let _ = stderr.read_to_end(&mut said).await;
        said
    })
}

fn ended(status: ExitStatus, said: &[u8]) -> String {
    let cause = crate::cause_in(said).map(|cause| format!(": {cause}"));
    format!("ended ({status}){}", cause.unwrap_or_default())
}
