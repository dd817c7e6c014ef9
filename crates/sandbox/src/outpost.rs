//! The far end of a remote sandbox. It makes an empty tree, starts the command server there as a
//! host would, with that side's own toolchains, and removes the tree when the server has ended.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::launch::{Layout, cannot, create, start_here};
use crate::protocol::Reply;
use crate::remote::{FAULT, Sent};
use crate::{Error, Kind, Layer, Operator, Plan, Result, SERVE, SandboxSettings, Site};
use crate::{bubblewrap, server};

/// Follows [`SERVE`], and is followed by an [`Order`].
pub const ARGUMENT: &str = "outpost";
/// The first line of output. The second is a [`Reply`] with the [`Layout`], and the link follows.
pub const GREETING: &str = concat!("superagent ", env!("CARGO_PKG_VERSION"));

/// What commands and the host's own scripts run, beyond the shell's simplest helpers.
const TOOLS: [&str; 9] = ["bash", "git", "tar", "gzip", "awk", "find", "grep", "sed", "xargs"];
/// A younger tree may be about to be locked.
const YOUNG: Duration = Duration::from_secs(60);

/// An argument, which other users of the machine can see. Variables go through the link.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub ground: Ground,
    pub memory_mib: u32,
    /// As [`SandboxSettings::command`].
    pub command: Vec<String>,
    /// `None` for a server that is installed.
    pub sent: Option<Sent>,
}

#[derive(Serialize, Deserialize)]
pub enum Ground {
    /// A container or a pod, which confines all that is in it, and ends with this process.
    Image,
    Machine {
        confined: bool,
        read: Vec<PathBuf>,
    },
}

pub async fn run(order: &str) -> io::Result<ExitCode> {
    writeln!(io::stdout(), "{GREETING}")?;
    let (child, tree) = match start(order) {
        Ok((child, layout, tree)) => {
            // The server says nothing until it is spoken to.
            answer(Ok(layout));
            (child, tree)
        }
        Err(error) => {
            answer(Err(error.to_string()));
            return Ok(FAULT.into());
        }
    };
    let ended = child.wait_with_output().await?;
    drop(tree);
    let complaint = bubblewrap::with_advice(String::from_utf8_lossy(&ended.stderr).trim().into());
    write!(io::stderr(), "{}", on_a_machine(&complaint))?;
    Ok(if ended.status.success() { ExitCode::SUCCESS } else { FAULT.into() })
}

/// If the host is gone, the server finds that out.
fn answer(reply: Reply<Layout>) {
    let json = serde_json::to_string(&reply.map_err(|why| on_a_machine(&why))).unwrap_or_default();
    let _ = writeln!(io::stdout(), "{json}");
}

fn on_a_machine(complaint: &str) -> String {
    let otherwise = "or set confined = false for this machine to run commands unconfined";
    complaint
        .replace(bubblewrap::OTHERWISE, otherwise)
        .replace("sandbox.read", "this machine's `read`")
}

fn start(order: &str) -> Result<(tokio::process::Child, Layout, Option<Tree>)> {
    let Order { ground, memory_mib, command, sent } =
        serde_json::from_str(order).map_err(cannot("read its order"))?;
    let operator = Operator::current();
    let lacking: Vec<_> = TOOLS.into_iter().filter(|tool| operator.find(tool).is_none()).collect();
    if !lacking.is_empty() {
        return Err(Error::Unavailable(format!("it lacks {}. Install that", lacking.join(", "))));
    }
    let tar = operator.find("tar").and_then(|path| path.canonicalize().ok());
    if tar.is_some_and(|path| path.ends_with("busybox")) {
        let why = "its tar is BusyBox's, which cannot save work. Install GNU tar";
        return Err(Error::Unavailable(why.into()));
    }
    let entered = std::env::current_dir().map_err(cannot("find its folder"))?;
    let (kind, read, tree) = match ground {
        Ground::Image => (Kind::None, Vec::new(), None),
        Ground::Machine { confined, read } => {
            let tree = Tree::new(&entered.join("trees")).map_err(cannot("make its folder"))?;
            (if confined { Kind::Bubblewrap } else { Kind::None }, read, Some(tree))
        }
    };
    let folder = tree.as_ref().map_or(&entered, |tree| &tree.path);
    let root = folder.join("ticket");
    create(&root)?;

    // A server that was sent is started as this process was, through its loader.
    let server = std::env::current_exe().map_err(cannot("find its own binary"))?;
    let mut arguments = sent.as_ref().map_or(Vec::new(), |it| it.command(&entered).split_off(1));
    arguments.extend([SERVE, server::REMOTE].map(String::from));
    let plan = Plan {
        root: Layer::Plain(root),
        borrow: sent.iter().map(|sent| entered.join(&sent.folder)).collect(),
        hide: vec![entered.clone()],
        ..Plan::bare(
            &Site::here(kind),
            &SandboxSettings { kind, read, memory_mib, ..SandboxSettings::default() },
            &server,
            folder,
        )
    };
    let (child, mut layout) =
        start_here(&operator, &plan, operator.kit(&command), &arguments, Stdio::inherit)?;
    if tree.is_none() {
        layout.env.splice(0..0, operator.variables().filter(|(name, _)| is_kept(name)));
    }
    Ok((child, layout, tree))
}

/// An image's variables are part of its toolchain. But only the host's proxy leads anywhere, and
/// what is downloaded must land in the home, which is kept with the prepared tree.
fn is_kept(variable: &str) -> bool {
    #[rustfmt::skip]
    const CACHES: &[&str] = &[
        "CARGO_HOME", "GOPATH", "GOMODCACHE", "GOCACHE", "XDG_CACHE_HOME",
        "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR",
    ];
    // npm and the proxies go by either case.
    let variable = variable.to_uppercase();
    !variable.ends_with("_PROXY") && !CACHES.contains(&variable.as_str())
}

/// One sandbox's folder on a machine, locked while it is in use.
struct Tree {
    path: PathBuf,
    _lock: File,
}

impl Tree {
    fn new(trees: &Path) -> io::Result<Self> {
        let path = trees.join(format!("{:016x}", fastrand::u64(..)));
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        Ok(Self { _lock: lock(&path)?, path })
    }
}

impl Drop for Tree {
    /// Also removes those that a power cut or a killed outpost has left.
    fn drop(&mut self) {
        remove(&self.path);
        let others = fs::read_dir(self.path.with_file_name("")).into_iter().flatten().flatten();
        for other in others {
            let age = other.metadata().and_then(|it| it.modified()).map(|at| at.elapsed());
            if matches!(age, Ok(Ok(age)) if age > YOUNG)
                && let Ok(_lock) = lock(&other.path())
            {
                remove(&other.path());
            }
        }
    }
}

fn lock(tree: &Path) -> io::Result<File> {
    let file = File::create(tree.join("lock"))?;
    file.try_lock()?;
    Ok(file)
}

fn remove(tree: &Path) {
    if fs::remove_dir_all(tree).is_err() {
        // Go, for one, leaves folders that their owner may not write.
        let mut chmod = std::process::Command::new("chmod");
        let _ = chmod.args(["-R", "u+rwx"]).arg(tree).output();
        let _ = fs::remove_dir_all(tree);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_keeps_its_toolchain_but_not_its_caches_or_proxies() {
        for name in ["RUSTUP_HOME", "GOPROXY", "NPM_CONFIG_REGISTRY"] {
            assert!(is_kept(name), "{name}");
        }
        for name in ["CARGO_HOME", "npm_config_cache", "UV_CACHE_DIR", "https_proxy"] {
            assert!(!is_kept(name), "{name}");
        }
    }
}
