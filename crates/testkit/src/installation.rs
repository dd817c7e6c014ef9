//! The real binary with a home of its own, and nothing of the caller's environment but `PATH`.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;

use serde_json::Value;
use tempfile::TempDir;

use crate::inbox::Conversation;
use crate::until;

/// In `MODEL_KEY`. It must never show up anywhere but in a request's header.
pub const KEY: &str = "sk-test-3f9a1c77d2e84b06";

pub struct Installation {
    binary: PathBuf,
    /// More variables for every command.
    pub env: Vec<(&'static str, String)>,
    daemon: Option<Child>,
    root: TempDir,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Installation {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        remember_panics();
        let this = Self {
            binary: binary.into(),
            env: Vec::new(),
            daemon: None,
            root: TempDir::new().unwrap(),
        };
        fs::create_dir(this.path("user")).unwrap();
        this
    }

    /// A path beside the home. `user` is the operator's own home folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn conversation(&self, name: &str) -> Conversation {
        Conversation(self.home().join("inbox").join(name))
    }

    pub fn configure(&self, settings: &str) {
        fs::create_dir_all(self.home()).unwrap();
        fs::write(self.path("next.toml"), settings).unwrap();
        fs::rename(self.path("next.toml"), self.home().join("superagent.toml")).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .args(arguments)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("HOME", self.path("user")), ("SUPERAGENT_HOME", self.home())])
            .envs([("USER", "olive"), ("TZ", "UTC"), ("MODEL_KEY", KEY)])
            .env("SUPERAGENT_PANEL_LISTEN", "127.0.0.1:0")
            .envs(self.env.iter().cloned())
            .current_dir(self.path("user"))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "{arguments:?}: {ran:?}");
        ran.stdout
    }

    /// A listing with `--json`, whatever its exit status.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[arguments, &["--json"]].concat());
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{arguments:?}: {ran:?}"))
    }

    /// Starts the daemon and returns at once.
    pub fn spawn(&mut self) {
        self.spawn_as(self.command(&["run"]));
    }

    pub fn spawn_as(&mut self, mut command: Command) {
        assert!(self.daemon.is_none(), "a daemon is already running");
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        self.daemon = Some(command.stdout(Stdio::null()).stderr(log).spawn().unwrap());
    }

    /// Starts the daemon and waits until it answers.
    pub fn start(&mut self) {
        self.spawn();
        self.await_daemon();
    }

    pub fn await_daemon(&mut self) {
        until("the daemon", || {
            assert!(self.daemon.as_mut()?.try_wait().unwrap().is_none(), "the daemon has ended");
            (self.run(&["status"]).code != Some(1)).then_some(())
        });
    }

    pub fn pid(&self) -> u32 {
        self.daemon.as_ref().expect("a daemon is running").id()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            daemon.kill().unwrap();
            daemon.wait().unwrap();
        }
    }

    /// Asks the daemon to end, and returns its exit status.
    pub fn terminate(&mut self) -> Option<i32> {
        signal(self.pid(), "TERM");
        self.daemon.take()?.wait().unwrap().code()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    /// The live processes that work for this installation, the daemon apart: those that name its
    /// folder, run in it or have a part of it mounted.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mark = self.root.path().file_name().unwrap().to_str().unwrap();
        let describe = |folder: &Path| {
            let pid = folder.file_name()?.to_str()?.parse().ok()?;
            let read = |name| {
                String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default())
                    .into_owned()
            };
            let (command, cwd) = (read("cmdline"), fs::read_link(folder.join("cwd")).ok()?);
            let traces = [&command, cwd.to_str()?, &read("mountinfo")];
            let own = self.daemon.as_ref().is_some_and(|daemon| daemon.id() == pid);
            (!own && traces.iter().any(|it| it.contains(mark)))
                .then(|| (pid, command.replace('\0', " ")))
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| describe(&entry.path()))
            .collect()
    }
}

thread_local! {
    static PANIC: Cell<String> = const { Cell::new(String::new()) };
}

fn remember_panics() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANIC.set(panic.to_string().chars().take(1_000).collect());
            usual(panic);
        }));
    });
}

impl Drop for Installation {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The daemon's log:\n{}", self.log());
            let open = self.run(&["tickets"]).stdout;
            let mut ids = open.lines().filter_map(|line| line.split(' ').next());
            let id = ids.find(|id| id.starts_with("T-")).unwrap_or("T-1");
            eprintln!("{id}:\n{}", self.run(&["ticket", "log", id]).stdout);
            // A report that keeps only the end of the output must still say what failed.
            eprintln!("{open}{}\n{}", self.run(&["status"]).stdout, PANIC.take());
        }
        // An overlay leaves a folder that even its owner may not enter.
        let _ = Command::new("chmod").args(["-Rf", "u+rwX"]).arg(self.root.path()).status();
    }
}

pub fn signal(pid: u32, name: &str) {
    let kill = Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status();
    assert!(kill.unwrap().success());
}
