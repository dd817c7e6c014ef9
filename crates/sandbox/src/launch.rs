//! Turns a [`Plan`] into a started command server and what to tell it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{self, Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use crate::network::{Rules, Upstream};
use crate::operator::Kit;
use crate::protocol::{Env, Setup};
use crate::remote::Leftover;
use crate::{Error, Layer, Limits, Operator, Plan, Result, SERVE, Tool, bubblewrap, lock};

/// Keeps programs from waiting for a person or painting a terminal.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
    ("LANG", "C.UTF-8"),
    ("USER", bubblewrap::USER),
    ("LOGNAME", bubblewrap::USER),
];

/// How long a server may take to answer at first, and to end once its input is closed. Generous,
/// since taking down an overlay writes its changes to disk.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// Bytes of a carrier's complaint. Its cause comes last, as after the progress of an image's pull.
const LAST_WORDS: usize = 4096;

pub struct Launch {
    pub process: Process,
    pub setup: Setup,
    pub rules: Rules,
    pub upstream: Upstream,
}

/// The part of a [`Setup`] that is known only where the server runs.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    repo: PathBuf,
    home: PathBuf,
    logs: PathBuf,
    pub env: Env,
    files: Vec<(PathBuf, String)>,
}

impl Launch {
    pub async fn new(operator: Operator, plan: &Plan) -> Result<Self> {
        let upstream = operator.proxies();
        let (process, layout, mirrors) = match plan.site.remote() {
            // Nothing of the operator's set-up goes to the far side, which has its own.
            Some(remote) => {
                create(&plan.output)?;
                let (process, layout) = remote.start(plan).await.map_err(|it| remote.locate(it))?;
                (process, layout, operator.mirrors(&Tool::ALL))
            }
            None => {
                let plan = plan.clone();
                let start = move || {
                    let kit = operator.kit(&plan.settings.command);
                    let mirrors = kit.mirrors.clone();
                    start_here(&operator, &plan, kit, &[SERVE.into()], Stdio::piped)
                        .map(|(child, layout)| (Process::new(child, None), layout, mirrors))
                };
                tokio::task::spawn_blocking(start).await.map_err(cannot("start"))??
            }
        };
        let (settings, confined) = (&plan.settings, plan.site.is_confined());
        let rules = Rules::new(settings.network.clone(), plan.network, mirrors);
        let Layout { repo, home, logs, env, files } = layout;
        let setup = Setup {
            repo,
            home,
            logs,
            env: [env, plan.env.clone()].concat(),
            files,
            forwards: if confined { rules.forwards() } else { Vec::new() },
            limits: Limits {
                // Outside a user namespace the kernel would count the operator's own processes too.
                processes: Some(settings.processes).filter(|&count| confined && count > 0),
                memory_mib: Some(settings.memory_mib).filter(|&size| size > 0),
            },
        };
        Ok(Self { process, setup, rules, upstream })
    }
}

/// A command server, or the carrier that leads to one.
pub struct Process {
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
    stderr: ChildStderr,
    child: Child,
    leftover: Option<Leftover>,
}

impl Process {
    pub fn new(mut child: Child, leftover: Option<Leftover>) -> Self {
        let (Some(input), Some(output), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("it is started with three pipes")
        };
        Self { input, output: BufReader::new(output), stderr, child, leftover }
    }

    /// Sees it out, and returns its last words. There is no status if it had to be killed.
    ///
    /// The server ends, and takes every command with it, when its input closes. That also happens
    /// when this value is dropped or the whole daemon is killed, so no path needs a signal.
    pub async fn end(self, is_silent: bool) -> (Option<ExitStatus>, String) {
        let Self { input, output, mut stderr, mut child, leftover } = self;
        drop((input, output));
        let mut words = Vec::new();
        let ending = async {
            while stderr.read_buf(&mut words).await.is_ok_and(|count| count > 0) {
                words.drain(..words.len().saturating_sub(LAST_WORDS));
            }
            child.wait().await
        };
        let patience = if is_silent { Duration::ZERO } else { PATIENCE };
        let status = timeout(patience, ending).await.ok().and_then(Result::ok);
        if status.is_none() {
            let _ = child.kill().await;
        }
        if let Some(leftover) = leftover {
            leftover.remove().await;
        }
        (status, String::from_utf8_lossy(&words).trim().into())
    }
}

/// Starts the server on this machine, with `link` as its input and output. Blocks on the file system.
pub fn start_here(
    operator: &Operator,
    plan: &Plan,
    kit: Kit,
    arguments: &[String],
    link: fn() -> Stdio,
) -> Result<(Child, Layout)> {
    create(&plan.logs())?;
    let server =
        pinned(&plan.server).map_err(cannot(format_args!("open {}", plan.server.display())))?;
    let program = if cfg!(target_os = "linux") {
        format!("/proc/self/fd/{}", server.as_raw_fd()).into()
    } else {
        plan.server.clone()
    };

    let mut inherited = vec![server];
    let (mut command, root, logs) = match &plan.root {
        _ if plan.site.is_confined() => {
            let mut command = bubblewrap::command(operator, plan, &kit, &mut inherited)?;
            command.arg(program);
            (command, bubblewrap::ROOT.into(), bubblewrap::LOGS.into())
        }
        Layer::Plain(root) => {
            let absolute = |path: &Path| path::absolute(path).map_err(cannot("find its folders"));
            (Command::new(program), absolute(root)?, absolute(&plan.logs())?)
        }
        Layer::Overlay { .. } => return Err(cannot("mount an overlay")("its kind is \"none\"")),
    };
    command.args(arguments).env_clear().stdin(link()).stdout(link()).stderr(Stdio::piped());
    let child = spawn(command, inherited).map_err(cannot("start"))?;

    let (repo, home) = (root.join("repo"), root.join("home"));
    let env = environment(&repo, &home, &kit);
    Ok((child, Layout { repo, home, logs, env, files: kit.files }))
}

/// Later entries win.
fn environment(repo: &Path, home: &Path, kit: &Kit) -> Env {
    // What commands install comes last, so that it cannot stand in for `bash` or `git`.
    let installed = [".local/bin", ".cargo/bin", "go/bin"].map(|bin| home.join(bin));
    let path: Vec<_> =
        kit.path.iter().chain(&installed).map(|folder| folder.to_string_lossy()).collect();
    let own = [("HOME".into(), home.to_string_lossy().into()), ("PATH".into(), path.join(":"))];
    let dir =
        ["SUPERAGENT_DIR", "DSH_DIR"].map(|name| (name.into(), repo.to_string_lossy().into()));
    let unattended = UNATTENDED.iter().map(|&(name, value)| (name.into(), value.into()));
    let in_home = kit
        .home_env
        .iter()
        .map(|&(name, path)| (name.into(), home.join(path).to_string_lossy().into()));
    unattended.chain(kit.env.iter().cloned()).chain(in_home).chain(own).chain(dir).collect()
}

/// The server's binary as it was when first used: an upgrade on disk must not change the protocol
/// under a running daemon.
pub fn pinned(server: &Path) -> io::Result<OwnedFd> {
    static OPENED: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    const SELF: &str = "/proc/self/exe";

    let mut opened = lock(&OPENED);
    if !opened.contains_key(server) {
        let plain = |path: &Path| path.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
        let is_self = fs::read_link(SELF).is_ok_and(|running| plain(&running) == plain(server));
        opened.insert(server.into(), File::open(if is_self { Path::new(SELF) } else { server })?);
    }
    opened[server].try_clone().map(OwnedFd::from)
}

/// Lets this one child, and no other that the daemon starts meanwhile, inherit the descriptors.
#[allow(unsafe_code)]
fn spawn(mut command: Command, inherited: Vec<OwnedFd>) -> io::Result<Child> {
    let keep_open =
        move || inherited.iter().try_for_each(|fd| Ok(fcntl_setfd(fd, FdFlags::empty())?));
    // SAFETY: the closure makes only `fcntl` calls, which are safe between fork and exec.
    unsafe { command.pre_exec(keep_open) }.spawn()
}

pub fn create(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(cannot(format_args!("create {}", folder.display())))
}

pub fn cannot<E: Display>(action: impl Display) -> impl FnOnce(E) -> Error {
    move |cause| Error::Unavailable(format!("the sandbox cannot {action}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_end_of_a_long_complaint_is_kept() {
        let mut command = Command::new("sh");
        command.args(["-c", "seq 20000 >&2; echo no such image >&2"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (_, words) = Process::new(command.spawn().unwrap(), None).end(false).await;
        assert!(words.ends_with("20000\nno such image") && words.len() <= LAST_WORDS, "{words}");
    }
}
