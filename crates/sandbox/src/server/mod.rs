//! The command server: the one process that the host starts inside a sandbox.
//!
//! It runs on one thread and sleeps until something happens. It is as confined as the commands are,
//! so its file tools need no rules about paths.

mod clip;
mod edit;
mod files;
mod jobs;
mod limits;
mod log;
mod processes;
mod read;
mod tree;
mod tunnels;

use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

use tokio::net::unix::pipe;
use tokio::sync::{Mutex, mpsc, oneshot};

use self::jobs::Jobs;
use self::processes::Processes;
use crate::link::{Channel, Link, Side};
use crate::outpost;
use crate::protocol::{Limits, MAX_MESSAGE, Reply, Request, Setup};

/// Follows [`SERVE`](crate::SERVE) when the host is at the end of a connection.
pub const REMOTE: &str = "remote";

/// Serves one host on standard input and output until it hangs up, then kills every command.
/// Call it before any thread or runtime is started and before any file is opened.
pub fn serve() -> ExitCode {
    let argument = |index| std::env::args_os().nth(index).unwrap_or_default();
    let (role, runtime) =
        (argument(2), || tokio::runtime::Builder::new_current_thread().enable_all().build());
    let served = if role == outpost::ARGUMENT {
        runtime().and_then(|runtime| runtime.block_on(outpost::run(&argument(3).to_string_lossy())))
    } else {
        detach();
        runtime().and_then(|runtime| runtime.block_on(run(role == REMOTE)))
    };
    served.unwrap_or_else(|error| {
        eprintln!("the command server failed: {error}");
        ExitCode::FAILURE
    })
}

/// Sheds what came from the host, and keeps commands away from this process.
#[allow(unsafe_code)]
fn detach() {
    // No terminal to prompt on. Under bubblewrap there is a new session already, and this fails.
    let _ = rustix::process::setsid();
    let open = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|&fd| fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(fd) };
    }
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{self, DumpableBehavior, Signal};
        // When memory runs out, the kernel should pick a command before the daemon.
        let _ = fs::write("/proc/self/oom_score_adj", "500");
        // Closes this process's pipes, memory and binary under /proc to commands.
        let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        let _ = process::set_child_subreaper(Some(process::getpid()));
        if process::getpid().is_init() {
            // The parent is `bwrap`, which is what the host kills if this process hangs.
            let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
        }
    }
}

async fn run(is_remote: bool) -> io::Result<ExitCode> {
    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::io::ioctl_fionbio(&input, true)?;
    rustix::io::ioctl_fionbio(&output, true)?;
    // Unchecked, because a socket does as well as a pipe.
    let (input, output) = (
        pipe::Receiver::from_owned_fd_unchecked(input)?,
        pipe::Sender::from_owned_fd_unchecked(output)?,
    );

    let processes = Processes::start()?;
    let (link, mut driver) = Link::new(Side::Server);
    driver.is_remote = is_remote;
    let (accept, accepted) = mpsc::unbounded_channel();
    tokio::spawn(dispatch(link, accepted, processes.clone()));
    // However the link ends, the host is gone.
    let _ = driver.run(input, output, |channel| drop(accept.send(channel))).await;
    processes.kill_all().await;
    Ok(ExitCode::SUCCESS)
}

async fn dispatch(
    link: Link,
    mut accepted: mpsc::UnboundedReceiver<Channel>,
    processes: Arc<Processes>,
) -> io::Result<()> {
    let Some(mut first) = accepted.recv().await else { return Ok(()) };
    let server = match Server::new(first.rx.message(MAX_MESSAGE).await?, &link, processes) {
        Ok(server) => Arc::new(server),
        Err(problem) => return first.tx.message(&Reply::<Limits>::Err(problem)).await,
    };
    first.tx.message(&Reply::Ok(server.limits)).await?;
    while let Some(channel) = accepted.recv().await {
        tokio::spawn(server.clone().answer(channel));
    }
    Ok(())
}

struct Server {
    jobs: Jobs,
    home: PathBuf,
    limits: Limits,
    link: Link,
    /// Held while a file changes, so that two edits of one file cannot undo each other.
    changing: Mutex<()>,
}

impl Server {
    fn new(setup: Setup, link: &Link, processes: Arc<Processes>) -> Reply<Self> {
        let Setup { repo, home, logs, env, files, forwards, limits } = setup;
        let _ = fs::create_dir(&home);
        let _ = fs::create_dir(&repo);
        if !repo.is_dir() {
            return Err(format!("{} is not a folder, and cannot be made one", repo.display()));
        }
        for (path, text) in files {
            // An earlier command may have put something in the way, which must not lock its Ticket out.
            let _ = files::store(&home.join(path), text.as_bytes());
        }
        let proxy = tunnels::listen(link, &forwards)
            .map_err(|error| format!("its proxy cannot listen: {error}"))?;
        let jobs = Jobs::new(processes, repo, logs, [proxy, env].concat());
        Ok(Self {
            jobs,
            home,
            limits: limits::apply(limits),
            link: link.clone(),
            changing: Mutex::new(()),
        })
    }

    async fn answer(self: Arc<Self>, mut channel: Channel) -> io::Result<()> {
        let repo = self.jobs.repo().to_owned();
        match channel.rx.message(MAX_MESSAGE).await? {
            Request::Run { job, command, env } => self.jobs.run(job, &command, &env, channel).await,
            Request::Exec { argv, env } => self.jobs.exec(&argv, &env, channel).await,
            Request::Output { job } => channel.tx.message(&self.jobs.output(job)).await,
            Request::Stop { job } => channel.tx.message(&self.jobs.stop(job).await).await,
            Request::Listen => tunnels::offer(&self.link, channel).await,
            Request::Note { port, text } => {
                self.jobs.note(port, &text);
                channel.tx.end().await
            }
            Request::Read { path, offset, limit } => {
                let path = self.expand(path);
                channel
                    .tx
                    .message(&aside(move || read::read(&repo, &path, offset, limit)).await)
                    .await
            }
            Request::Write { path, content } => {
                let path = self.expand(path);
                channel
                    .tx
                    .message(&self.change(move || files::write(&repo, &path, &content)).await)
                    .await
            }
            Request::Edit { path, old, new } => {
                let path = self.expand(path);
                channel
                    .tx
                    .message(&self.change(move || edit::edit(&repo, &path, &old, &new)).await)
                    .await
            }
        }
    }

    /// Reads `~` as a command would. A folder of that name in the repository invites `rm -r ~`.
    fn expand(&self, path: String) -> String {
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => format!("{}{rest}", self.home.display()),
            None => path,
        }
    }

    async fn change(&self, work: impl FnOnce() -> Reply<String> + Send + 'static) -> Reply<String> {
        let _turn = self.changing.lock().await;
        aside(work).await
    }
}

/// Does slow file work on a thread that ends with it. Tokio's pool would panic at the process limit.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    let (done, reply) = oneshot::channel();
    std::thread::Builder::new()
        .spawn(move || done.send(work()).is_ok())
        .map_err(|_| limits::CROWDED)?;
    reply.await.map_err(|_| "The tool crashed. Use bash instead.")?
}
