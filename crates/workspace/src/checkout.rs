//! Git inside a sandbox. Each step is a script in `scripts/`, and every value reaches it as a
//! variable, never as shell text.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sandbox::{Exit, Sandbox, Status};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use crate::base::{Base, DETACHED};
use crate::error::{At, Error, Result};
use crate::inspect::FILE_LIMIT;
use crate::mirror::{DIFF_LIMIT, EMPTY_TREE, TRANSFER_LIMIT};
use crate::setup::Setup;
use crate::{files, text};

pub(crate) const PACK_LIMIT: u64 = 256 << 20;
const MESSAGE_LIMIT: usize = 64 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);
/// The exit status with which a script refuses, having printed why.
const REFUSED: Status = Status::Code(3);

macro_rules! script {
    ($($name:literal),+) => {
        concat!("set -eu\n", $(include_str!(concat!("scripts/", $name, ".sh"))),+)
    };
}
pub(crate) use script;

const CONFIG: &str = "\
[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tquotePath = false
[gc]\n\tauto = 0
[maintenance]\n\tauto = false
";

pub(crate) struct Checkout<'a> {
    pub setup: &'a Setup,
    pub sandbox: &'a Sandbox,
}

impl Checkout<'_> {
    /// Creates the repository if there is none, and makes its tracked files those of `commit`.
    /// With no `branch`, HEAD is detached; with one, they must be unchanged.
    /// `base` becomes a branch and `origin/<base>`.
    pub async fn move_to(
        &self,
        commit: Option<&str>,
        branch: Option<&str>,
        base: &Base,
    ) -> Result<()> {
        let Setup { mirror, survey, .. } = self.setup;
        let objects = mirror.objects(commit)?;
        let mut refs = survey.tags.clone();
        if let Some(commit) = base.commit.as_ref().filter(|_| base.branch != DETACHED) {
            for folder in ["heads", "remotes/origin"] {
                refs += &format!("{commit} refs/{folder}/{}\n", base.branch);
            }
        }
        let variables = [
            ("commit", commit.unwrap_or_default()),
            ("branch", branch.unwrap_or_default()),
            ("alternates", &lines(&self.alternates(&objects))),
            ("refs", &refs),
            ("shallow", &files::read(&mirror.dir.join("shallow"))?),
        ];
        self.text("check out the files", script!("move"), &variables).await.map(drop)
    }

    /// Git would otherwise write copied files again, and build tools would then start over.
    pub async fn recognise_copy(&self) -> Result<()> {
        self.text("read the copied files", "git update-index -q --refresh", &[]).await.map(drop)
    }

    /// Keeps what is untracked now out of every later commit.
    pub async fn ignore_untracked(&self) -> Result<()> {
        self.text("list the prepared files", script!("ignore"), &[]).await.map(drop)
    }

    /// Removes the locks of git processes that ended with an earlier sandbox.
    pub async fn unlock(&self) -> Result<()> {
        self.text("reopen the workspace", script!("unlock"), &[]).await.map(drop)
    }

    /// A commit of the working tree on top of HEAD, or why there can be none. No ref moves.
    pub async fn commit(&self, message: &str) -> Result<Result<String, String>> {
        if message.len() > MESSAGE_LIMIT || message.contains('\0') {
            let limit = MESSAGE_LIMIT >> 10;
            return Ok(Err(format!("A commit message is plain text of at most {limit} KiB.")));
        }
        let variables = [("message", message), ("limit_mib", &(FILE_LIMIT >> 20).to_string())];
        let mut stdout = Vec::new();
        let script = script!("private", "index", "untouched", "commit");
        let exit = self.run(script, &variables, &mut stdout, 1024).await?;
        let commit = String::from_utf8_lossy(&stdout).trim().to_owned();
        let complaint = text::tail(&exit.stderr, 2000);
        Ok(match exit.status {
            Status::Code(0) if text::is_commit_id(&commit) => Ok(commit),
            REFUSED => Err(complaint.into()),
            _ => Err(format!("Git cannot commit the workspace. Mend this first:\n{complaint}")),
        })
    }

    /// Writes what `commit` adds to `known` into a file on the host. False if that is too much.
    pub async fn pack(&self, commit: &str, known: &[&str], path: &Path) -> Result<bool> {
        let revisions = known.iter().fold(commit.to_owned(), |all, id| format!("{all}\n^{id}"));
        let most = PACK_LIMIT + 1;
        let variables = [("revisions", revisions.as_str()), ("most", &most.to_string())];
        let mut file = tokio::fs::File::create(path).await.at(path)?;
        let exit = self.run(script!("private", "pack"), &variables, &mut file, most).await?;
        file.flush().await.at(path)?;
        succeeded("pack the commits", &exit)?;
        Ok(file.metadata().await.at(path)?.len() <= PACK_LIMIT)
    }

    /// Puts HEAD on the Ticket's branch at `commit`, leaving the files alone.
    pub async fn adopt(&self, commit: &str) -> Result<()> {
        let script = script!("private", "index", "adopt");
        self.text("move the branch", script, &[("commit", commit)]).await.map(drop)
    }

    /// Makes `commit` the checkout's `origin/<branch>`, and tells whether HEAD has merged it.
    pub async fn track(&self, branch: &str, commit: &str) -> Result<bool> {
        self.supply(&[Some(commit)]).await?;
        let variables = [("branch", branch), ("commit", commit)];
        let action = format!("update origin/{branch}");
        Ok(!self.text(&action, script!("private", "track"), &variables).await?.is_empty())
    }

    pub async fn diff(&self) -> Result<String> {
        let variables = [
            ("from", self.setup.start().unwrap_or(EMPTY_TREE)),
            ("upstream", &self.setup.upstream()?.commit.unwrap_or_default()),
            ("most", &(DIFF_LIMIT + 1).to_string()),
        ];
        let script = script!("private", "index", "untouched", "diff");
        self.text("compare the files", script, &variables).await
    }

    /// Runs a script that reads all of `input`.
    pub async fn feed(
        &self,
        action: &str,
        script: &str,
        input: impl AsyncRead + Unpin,
    ) -> Result<()> {
        let feed = async {
            let (stdin, program) =
                self.sandbox.spawn(&[self.shell(), "-c", script], &self.env(&[])).await?;
            let unread = |error| Error::Passing(format!("cannot {action}: {error}"));
            let pour = async { stdin.pour(input).await.map_err(unread) };
            let finish = async { Ok(program.finish(&mut tokio::io::sink(), u64::MAX).await?) };
            tokio::try_join!(pour, finish)
        };
        succeeded(action, &within(TRANSFER_LIMIT, feed).await?.1)
    }

    /// Runs a script whose output becomes a file on the host, and returns its standard error.
    pub async fn drain(
        &self,
        action: &str,
        script: &str,
        variables: &[(&str, &str)],
        path: &Path,
        max_bytes: u64,
    ) -> Result<String> {
        let mut file = tokio::fs::File::create(path).await.at(path)?;
        match within(TRANSFER_LIMIT, self.exec(script, variables, &mut file, max_bytes)).await {
            Err(Error::Final(why)) if why.contains("printed more than") => {
                Err(Error::Final(format!("cannot {action}: it takes over {} MiB", max_bytes >> 20)))
            }
            exit => exit.and_then(|exit| succeeded(action, &exit).map(|()| exit.stderr)),
        }
    }

    async fn text(&self, action: &str, script: &str, variables: &[(&str, &str)]) -> Result<String> {
        let mut stdout = Vec::new();
        let exit = self.run(script, variables, &mut stdout, DIFF_LIMIT as u64 + 1).await?;
        succeeded(action, &exit)?;
        Ok(text::head(&stdout, DIFF_LIMIT))
    }

    async fn run(
        &self,
        script: &str,
        variables: &[(&str, &str)],
        stdout: &mut (impl AsyncWrite + Unpin + Send),
        max_bytes: u64,
    ) -> Result<Exit> {
        within(TIME_LIMIT, self.exec(script, variables, stdout, max_bytes)).await
    }

    async fn exec(
        &self,
        script: &str,
        variables: &[(&str, &str)],
        stdout: &mut (impl AsyncWrite + Unpin + Send),
        max_bytes: u64,
    ) -> Result<Exit> {
        let (argv, env) = ([self.shell(), "-c", script], self.env(variables));
        Ok(self.sandbox.exec(&argv, &env, stdout, max_bytes).await?)
    }

    /// An image's `sh` may be BusyBox's, which can put its own `tar` before the one on `PATH`.
    fn shell(&self) -> &'static str {
        if self.setup.site.is_remote() { "bash" } else { "/bin/sh" }
    }

    fn env(&self, variables: &[(&str, &str)]) -> Vec<(String, String)> {
        let Setup { spec, mirror, branch, .. } = self.setup;
        let quoted = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#);
        let (name, email) = (quoted(&spec.repo.author.name), quoted(&spec.repo.author.email));
        let common = [
            ("config", &*format!("{CONFIG}[user]\n\tname = \"{name}\"\n\temail = \"{email}\"\n")),
            ("root", &self.root().to_string_lossy()),
            ("shared", &lines(&self.alternates(&mirror.shared()))),
            ("base", self.setup.start().unwrap_or_default()),
            ("own_branch", branch),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        common.iter().chain(variables).map(|&(name, value)| (name.into(), value.into())).collect()
    }
}

async fn within<T>(limit: Duration, script: impl Future<Output = Result<T>>) -> Result<T> {
    let minutes = limit.as_secs() / 60;
    let late =
        |_| Error::Passing(format!("git in the sandbox did not finish within {minutes} min"));
    tokio::time::timeout(limit, script).await.map_err(late)?
}

fn succeeded(action: &str, exit: &Exit) -> Result<()> {
    let message = format!("cannot {action} ({}): {}", exit.status, text::tail(&exit.stderr, 2000));
    match exit.status {
        Status::Code(0) => Ok(()),
        Status::Code(_) if !exit.stderr.contains("No space left") => Err(Error::Final(message)),
        _ => Err(Error::Passing(message)),
    }
}

fn lines(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| format!("{}\n", path.display())).collect()
}
