//! What every sandbox of one Ticket is made from: the Worker's, `prepare`'s and the check's.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sandbox::{JobId, Layer, Network, Plan, Sandbox, SandboxSettings, Site, Status};
use tokio::time::Instant;

use crate::base::Base;
use crate::checkout::Checkout;
use crate::error::Result;
use crate::files;
use crate::mirror::{Mirror, Objects};
use crate::origin::expand_home;
use crate::remote::Login;
use crate::saved::SAVED;
use crate::settings::RepoSettings;
use crate::snapshot::Line;
use crate::start::{Head, Start};
use crate::survey::Survey;
use crate::text;

#[derive(Clone)]
pub struct Spec {
    /// The Ticket's short name, such as `12-fix-save-label`.
    pub name: String,
    /// The branch to ask for. [`crate::Facts::branch`] is the one given.
    pub branch: String,
    pub repo: RepoSettings,
    /// For reading the origin while the workspace opens.
    pub login: Option<Login>,
    /// Counts when the workspace is made, not when it is reopened.
    pub start: Option<Start>,
    /// What may be changed, as [`domain::Paths`] reads it. `None` is anything.
    pub paths: Option<Vec<String>>,
    pub sandbox: SandboxSettings,
    /// The Ticket's own variables, set beside `repo.env`.
    pub env: Vec<(String, String)>,
    /// What no sandbox may see, besides the home and a local origin.
    pub hide: Vec<PathBuf>,
    /// The values of `repo.prepare_secrets`. The settings allow none with a remote sandbox.
    pub prepare_secrets: Vec<(String, String)>,
}

/// The areas of the home, and the program that serves commands in a sandbox.
pub(crate) struct Home {
    pub dir: PathBuf,
    pub mirrors: PathBuf,
    pub snapshots: PathBuf,
    pub work: PathBuf,
    pub saved: PathBuf,
    pub skills: PathBuf,
    pub server: PathBuf,
    lines: Mutex<HashMap<PathBuf, Arc<Line>>>,
}

impl Home {
    pub fn new(dir: &Path, server: PathBuf) -> Self {
        let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.into());
        let [mirrors, snapshots, work, saved, skills] =
            ["mirrors", "snapshots", "work", SAVED, "skills"].map(|area| dir.join(area));
        Self { dir, mirrors, snapshots, work, saved, skills, server, lines: Mutex::default() }
    }

    /// Names this installation on its pods and containers. The path would not do: in containers
    /// every home has the same.
    pub fn owner(&self) -> String {
        let folder = self.dir.metadata().ok().map(|folder| (folder.ino(), folder.created().ok()));
        text::digest([format!("{:?}", (&self.dir, folder))])
    }

    /// Keeps a snapshot or a sealed commit for as long as the workspace `name` is there.
    pub fn add_user(dir: &Path, name: &str) -> Result<()> {
        files::write(&dir.join("users").join(name), &[])
    }

    pub fn is_used(&self, dir: &Path) -> bool {
        files::names(&dir.join("users")).iter().any(|name| self.work.join(name).exists())
    }

    pub fn line(&self, dir: &Path) -> Arc<Line> {
        self.lines.lock().expect("not poisoned").entry(dir.into()).or_default().clone()
    }
}

pub(crate) struct Setup {
    pub home: Arc<Home>,
    pub mirror: Arc<Mirror>,
    pub spec: Spec,
    pub site: Site,
    /// The repository's base, which alone is trusted with instructions and `prepare`.
    pub base: Base,
    pub head: Option<Head>,
    pub branch: String,
    pub survey: Survey,
}

impl Setup {
    /// The commit that the checkout started from.
    pub fn start(&self) -> Option<&str> {
        self.head.as_ref().map(|head| &*head.commit).or(self.base.commit.as_deref())
    }

    /// The branch that the work is to be merged into, as it was at the start.
    pub fn target(&self) -> &Base {
        self.head.as_ref().map_or(&self.base, |head| &head.target)
    }

    /// The same branch as it was last seen.
    pub fn upstream(&self) -> Result<Base> {
        let Base { branch, commit } = self.target().clone();
        Ok(Base { branch, commit: files::load(&self.upstream_path())?.or(commit) })
    }

    pub fn set_upstream(&self, commit: &str) -> Result<()> {
        files::save(&self.upstream_path(), &commit)
    }

    fn upstream_path(&self) -> PathBuf {
        self.home.work.join(&self.spec.name).join("upstream.json")
    }

    /// Whether `prepare` has to run in the very sandbox that needs it: one that keeps no files and
    /// has a path of its own. Its network is narrowed afterwards.
    pub fn prepares_in_place(&self) -> bool {
        self.site.is_remote() && !self.site.is_confined()
    }

    /// A sandbox on `root` that can read `objects`, with its commands' output in `dir`.
    pub fn plan(&self, dir: &Path, root: Layer, objects: &Objects) -> Plan {
        let Self { home, spec, mirror, .. } = self;
        let skills = Some(home.skills.clone()).filter(|skills| skills.is_dir());
        let asked_for = |origin: &&PathBuf| {
            spec.sandbox.read.iter().any(|path| expand_home(path).starts_with(origin))
        };
        let origin = mirror.origin.folder.iter().filter(|origin| !asked_for(origin));
        let hide = spec.hide.iter().chain([&home.dir]).chain(origin);
        Plan {
            server: home.server.clone(),
            settings: spec.sandbox.clone(),
            site: self.site.clone(),
            root,
            output: dir.join("output"),
            borrow: objects.dirs().into_iter().chain(skills).collect(),
            hide: hide.cloned().collect(),
            env: spec.repo.env.clone().into_iter().chain(spec.env.clone()).collect(),
            network: if self.prepares_in_place() { Network::Prepare } else { Network::Listed },
        }
    }

    pub fn checkout<'a>(&'a self, sandbox: &'a Sandbox) -> Checkout<'a> {
        Checkout { setup: self, sandbox }
    }
}

/// How a command with a time limit ended.
pub(crate) struct Run {
    pub job: JobId,
    pub passed: bool,
    pub status: String,
    pub output: String,
    pub seconds: u64,
}

pub(crate) async fn run(
    sandbox: &Sandbox,
    command: &str,
    env: &[(String, String)],
    minutes: u16,
) -> Result<Run> {
    let started = Instant::now();
    let mut job = sandbox.run(command, env).await?;
    let limit = Duration::from_secs(u64::from(minutes) * 60);
    let (ended, in_time) = match tokio::time::timeout_at(started + limit, job.wait()).await {
        Ok(ended) => (ended?, true),
        Err(_) => {
            sandbox.stop(job.id).await?;
            (job.wait().await?, false)
        }
    };
    let status = match ended.status {
        _ if !in_time => format!("timed out after {minutes} min"),
        Status::Code(code) => format!("exit {code}"),
        signal => signal.to_string(),
    };
    // Clipped output says where the rest is, which is gone with this sandbox.
    let lines = ended.output.lines().map(|line| match line.split_once(" bytes left out") {
        Some((count, _)) if count.starts_with('[') => format!("{count} bytes left out]\n"),
        _ => format!("{line}\n"),
    });
    let passed = in_time && ended.status.success();
    Ok(Run {
        job: job.id,
        passed,
        status,
        output: lines.collect(),
        seconds: started.elapsed().as_secs(),
    })
}
