//! The host's handle on a running sandbox.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::io::AsyncWrite;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::launch::{Launch, PATIENCE, Process, cannot};
use crate::link::{Channel, Driver, Link, Side};
use crate::network::Proxy;
use crate::protocol::{JOB_CAP, MAX_MESSAGE, Reply, Request, log_path};
use crate::remote::blame;
use crate::{
    Content, Ended, Error, Exit, Input, JobId, Limits, Operator, Plan, Program, Result, bubblewrap,
};

/// Dropping it kills everything inside, as [`close`](Self::close) does, without waiting.
pub struct Sandbox {
    link: Link,
    proxy: Arc<Proxy>,
    dir: PathBuf,
    /// As commands see it.
    logs: PathBuf,
    limits: Limits,
    job_count: PathBuf,
    alive: oneshot::Sender<()>,
    supervisor: JoinHandle<(Option<ExitStatus>, String)>,
}

impl Sandbox {
    /// Starts a sandbox with the toolchains, mirrors and proxy of this process's environment.
    pub async fn start(plan: Plan) -> Result<Self> {
        Self::start_for(Operator::current(), plan).await
    }

    pub async fn start_for(operator: Operator, plan: Plan) -> Result<Self> {
        let job_count = plan.output.join("count");
        let Launch { process, setup, rules, upstream } = Launch::new(operator, &plan).await?;
        let (link, mut driver) = Link::new(Side::Host);
        driver.is_remote = plan.site.is_remote();
        let proxy = Arc::new(Proxy::new(link.clone(), rules, upstream));
        let (alive, dropped) = oneshot::channel();
        let supervisor = tokio::spawn(supervise(process, driver, proxy.clone(), dropped));

        let mut channel = link.open();
        let greeting = async {
            channel.tx.message(&setup).await?;
            channel.rx.message::<Reply<Limits>>(MAX_MESSAGE).await
        };
        let problem = match timeout(PATIENCE, greeting).await {
            Ok(Ok(Ok(limits))) => {
                return Ok(Self {
                    link,
                    proxy,
                    dir: setup.repo,
                    logs: setup.logs,
                    limits,
                    job_count,
                    alive,
                    supervisor,
                });
            }
            Ok(Ok(Err(problem))) => Error::Unavailable(problem),
            Ok(Err(_)) => {
                drop(alive);
                match supervisor.await.unwrap_or_default() {
                    (status, words) if plan.site.is_remote() => blame(status, &words),
                    (None, _) => Error::Unavailable("its command server hung".into()),
                    (Some(status), words) if words.is_empty() => {
                        Error::Unavailable(format!("its command server ended at once ({status})"))
                    }
                    (_, words) => Error::Unavailable(bubblewrap::with_advice(words)),
                }
            }
            Err(_) => Error::Unavailable(format!(
                "its command server did not answer within {} s",
                PATIENCE.as_secs()
            )),
        };
        Err(match plan.site.remote() {
            Some(remote) => remote.locate(problem),
            None => cannot("start")(problem),
        })
    }

    /// The repository's path as commands see it.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The limits that hold in this sandbox.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Starts `bash -c command` in the repository, with nothing on its standard input.
    pub async fn run(&self, command: &str, env: &[(String, String)]) -> Result<Job> {
        let id = next_job(&self.job_count).map_err(|error| {
            Error::Tool(format!("Cannot record a new job in the output folder: {error}."))
        })?;
        let (channel, ()) =
            self.ask(Request::Run { job: id, command: command.into(), env: env.into() }).await?;
        Ok(Job { id, channel, ended: None })
    }

    /// A job's output so far, clipped. On this machine, jobs of earlier sandboxes with this output
    /// folder count too.
    pub async fn output(&self, job: JobId) -> Result<String> {
        Ok(self.ask(Request::Output { job }).await?.1)
    }

    /// All that was kept of a job's output, which is at most 16 MiB.
    pub async fn log(&self, job: JobId) -> Result<Vec<u8>> {
        let path = log_path(&self.logs, job);
        // Read from inside, where a link that the job left in its place leads nowhere new.
        let mut log = Vec::new();
        let exit = self.exec(&["cat", &path.to_string_lossy()], &[], &mut log, JOB_CAP).await?;
        match exit.status.success() {
            true => Ok(log),
            false => Err(Error::Tool(format!("Cannot read the log: {}", exit.stderr))),
        }
    }

    /// Kills every process that a job started, even after the job itself has ended, and waits for that.
    pub async fn stop(&self, job: JobId) -> Result<()> {
        self.ask(Request::Stop { job }).await.map(|(_, ())| ())
    }

    /// Reads `limit` lines from line `offset`, which counts from 1.
    pub async fn read(
        &self,
        path: &str,
        offset: Option<u64>,
        limit: Option<u64>,
    ) -> Result<Content> {
        Ok(self.ask(Request::Read { path: path.into(), offset, limit }).await?.1)
    }

    pub async fn write(&self, path: &str, content: &str) -> Result<String> {
        Ok(self.ask(Request::Write { path: path.into(), content: content.into() }).await?.1)
    }

    /// Replaces the one occurrence of `old`.
    pub async fn edit(&self, path: &str, old: &str, new: &str) -> Result<String> {
        Ok(self.ask(Request::Edit { path: path.into(), old: old.into(), new: new.into() }).await?.1)
    }

    /// Starts a program in the repository. It is killed once both halves are dropped.
    pub async fn spawn(&self, argv: &[&str], env: &[(String, String)]) -> Result<(Input, Program)> {
        let request =
            Request::Exec { argv: argv.iter().map(|&word| word.into()).collect(), env: env.into() };
        let (Channel { tx, rx }, ()) = self.ask(request).await?;
        Ok((Input(tx), Program { name: argv[0].into(), rx }))
    }

    /// Runs a program with no input, as [`Program::finish`] describes. On any error, and when this
    /// future is dropped, the program is killed.
    pub async fn exec(
        &self,
        argv: &[&str],
        env: &[(String, String)],
        stdout: &mut (impl AsyncWrite + Unpin + Send),
        max_bytes: u64,
    ) -> Result<Exit> {
        let (input, program) = self.spawn(argv, env).await?;
        // A program that has ended already takes no input, and its output is still to be read.
        let _ = input.end().await;
        program.finish(stdout, max_bytes).await
    }

    /// Opens a port on the sandbox's loopback, whose clients this process then serves.
    pub async fn listen(&self) -> Result<crate::Service> {
        let (channel, port) = self.ask(Request::Listen).await?;
        Ok(self.proxy.services.add(port, channel))
    }

    /// From now on the proxy judges as for [`Network::Listed`](crate::Network::Listed).
    pub fn narrow_network(&self) {
        self.proxy.narrow();
    }

    /// For each refusal so far, the entry for `sandbox.network` that would have allowed it.
    pub fn refused_hosts(&self) -> Vec<String> {
        self.proxy.refused()
    }

    /// Returns when every process is gone and the workspace is no longer mounted.
    pub async fn close(self) {
        drop(self.alive);
        let _ = self.supervisor.await;
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<(Channel, T)> {
        let mut channel = self.link.open();
        channel.tx.message(&request).await.map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => Error::Tool(format!(
                "That is over {} MiB. Send it in smaller pieces.",
                MAX_MESSAGE >> 20
            )),
            _ => lost(error),
        })?;
        let reply: Reply<T> = channel.rx.message(MAX_MESSAGE).await.map_err(lost)?;
        Ok((channel, reply.map_err(Error::Tool)?))
    }
}

/// A running command. Dropping this does not stop it.
pub struct Job {
    pub id: JobId,
    channel: Channel,
    ended: Option<Ended>,
}

impl Job {
    /// Waits for the command's shell, not for what it left in the background. Cancel-safe.
    pub async fn wait(&mut self) -> Result<Ended> {
        if let Some(ended) = &self.ended {
            return Ok(ended.clone());
        }
        let ended = self.channel.rx.message(MAX_MESSAGE).await.map_err(lost)?;
        Ok(self.ended.insert(ended).clone())
    }
}

pub(crate) fn lost(error: io::Error) -> Error {
    Error::Lost(match error.kind() {
        io::ErrorKind::InvalidData => format!("the sandbox is out of order: {error}"),
        _ => "the sandbox has ended, and its commands with it".into(),
    })
}

/// The file grows by a byte per job. Appending is atomic, so sandboxes can share it without a lock.
fn next_job(count: &Path) -> io::Result<JobId> {
    let mut file = File::options().create(true).append(true).open(count)?;
    file.write_all(b".")?;
    file.stream_position().map(JobId)
}

/// Serves the link until either side lets go, then sees the process out.
async fn supervise(
    mut process: Process,
    driver: Driver,
    proxy: Arc<Proxy>,
    dropped: oneshot::Receiver<()>,
) -> (Option<ExitStatus>, String) {
    let is_silent = tokio::select! {
        ended = driver.run(&mut process.output, &mut process.input, proxy.acceptor()) => {
            ended.is_err_and(|error| error.kind() == io::ErrorKind::TimedOut)
        }
        _ = dropped => false,
    };
    process.end(is_silent).await
}
