use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use testkit::sshd::Sshd;
use workspace::{
    Change, Error, Published, RepoSettings, Result, Sealed, Spec, Target, Workspace, Workspaces,
};

use crate::http::{Server, login};

pub const WORKFLOW: &str = ".github/workflows/ci.yml";
pub const SERVER: &str = env!("CARGO_BIN_EXE_superagent-workspace-test-server");
pub const SECRET: &str = "sk-0123456789abcdef";

/// A home, and an operator's checkout on the branch `trunk` as the origin.
pub struct Rig {
    pub dir: PathBuf,
    pub origin: PathBuf,
    pub home: PathBuf,
    pub repo: RepoSettings,
    pub target: Target,
    pub workspaces: Workspaces,
    pub progress: Mutex<Vec<String>>,
    /// Where its workspaces run, if not here.
    pub machine: Option<Sshd>,
    _dir: TempDir,
}

impl Rig {
    pub fn empty() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let dir = temporary.path().canonicalize().unwrap();
        let (origin, home) = (dir.join("the origin"), dir.join("the home"));
        host(&dir, "git init -q -b trunk 'the origin'");
        Self {
            repo: RepoSettings::new(origin.to_str().unwrap()),
            workspaces: Workspaces::new(&home, SERVER.into()),
            target: Target::default(),
            progress: Mutex::default(),
            machine: None,
            _dir: temporary,
            dir,
            origin,
            home,
        }
    }

    pub fn new() -> Self {
        Self::with(&[("a.txt", "one\n")])
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let rig = Self::empty();
        rig.commit(files);
        rig
    }

    /// Reaches the origin as `widgets` on a server that wants a login.
    pub fn served(mut self) -> Self {
        std::os::unix::fs::symlink(&self.origin, self.dir.join("widgets")).unwrap();
        self.repo.url = format!("{}/widgets", Server::private(&self.dir).url);
        self.target.login = login();
        self
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, text)| write(&self.origin.join(path), text));
        self.origin("git add -A && git commit -qm change && git rev-parse HEAD")
    }

    pub fn origin(&self, script: &str) -> String {
        host(&self.origin, script)
    }

    pub fn restart(&mut self) {
        self.workspaces = Workspaces::new(&self.home, SERVER.into());
    }

    pub fn spec(&self, name: &str) -> Spec {
        let sandbox = self.machine.as_ref().map(|machine| {
            let settings: toml::Table = (machine.settings("one") + "slots = 9").parse().unwrap();
            settings["sandbox"].clone().try_into().unwrap()
        });
        Spec {
            name: name.into(),
            branch: format!("agent/{name}"),
            repo: self.repo.clone(),
            login: self.target.login.clone(),
            start: None,
            paths: None,
            sandbox: sandbox.unwrap_or_default(),
            env: vec![("SUPERAGENT_NAME".into(), name.into())],
            hide: Vec::new(),
            prepare_secrets: Vec::new(),
        }
    }

    pub async fn try_open(&self, spec: Spec) -> Result<Workspace> {
        self.workspaces.open(spec, &|line| self.progress.lock().unwrap().push(line.into())).await
    }

    pub async fn open(&self, name: &str) -> Workspace {
        self.try_open(self.spec(name)).await.unwrap()
    }

    pub fn prepare_runs(&self) -> usize {
        self.progress.lock().unwrap().iter().filter(|line| line.starts_with("Preparing:")).count()
    }

    pub async fn publish(&self, workspace: &Workspace, change: &Change) -> Result<Published> {
        self.workspaces
            .publish(&self.repo, &workspace.facts().branch, &change.commit, &self.target)
            .await
    }
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    if text.starts_with("#!") {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

pub fn host(dir: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(dir)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "alice");
        command.env(format!("GIT_{role}_EMAIL"), "alice@example.com");
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

/// Runs a script as the Worker would, and expects it to succeed.
pub async fn worker(workspace: &Workspace, script: &str) -> String {
    let mut stdout = Vec::new();
    let argv = ["sh", "-ec", script];
    let exit = workspace.sandbox().exec(&argv, &[], &mut stdout, 1 << 20).await.unwrap();
    assert!(exit.status.success(), "{script}: {}", exit.stderr);
    String::from_utf8_lossy(&stdout).trim().into()
}

async fn seal(workspace: &Workspace, script: &str) -> Sealed {
    worker(workspace, script).await;
    workspace.seal("Fix it", &[SECRET, "none"]).await.unwrap()
}

pub async fn sealed(workspace: &Workspace, script: &str) -> Change {
    match seal(workspace, script).await {
        Sealed::Commit(change) => change,
        other => panic!("{script}: {other:?}"),
    }
}

pub async fn refused(workspace: &Workspace, script: &str) -> String {
    match seal(workspace, script).await {
        Sealed::Refused(why) => why,
        other => panic!("{script}: {other:?}"),
    }
}

/// Runs the first command in backquotes, as a Worker that is told how to go on would.
pub async fn obey(workspace: &Workspace, refusal: &str) {
    worker(workspace, refusal.split('`').nth(1).unwrap()).await;
}

#[track_caller]
pub fn final_error<T>(result: Result<T>) -> String {
    match result.map(drop) {
        Err(Error::Final(why)) => why,
        other => panic!("expected a final error: {other:?}"),
    }
}

#[track_caller]
pub fn says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub async fn until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// How many files its summary counts.
pub fn changed(change: &Change) -> u64 {
    change.summary.lines().last().unwrap().split_whitespace().next().unwrap().parse().unwrap()
}
