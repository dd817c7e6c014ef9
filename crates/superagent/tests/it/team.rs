//! A small team: one repository whose check catches a typo, one inbox, and a model.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub use serde_json::{Value, json};
use testkit::installation::Installation;
pub use testkit::model::Say;
pub use testkit::puppet::{Puppet, Turn};
use testkit::repo::Repo;
pub use testkit::script::*;
pub use testkit::until;

pub const BRANCH: &str = "agent/1-fix-the-typo";
pub const FILES: [(&str, &str); 2] =
    [("greeting.txt", "Helo\n"), ("AGENTS.md", "Keep greetings short.\n")];

/// `$URL` and `$REPO` are filled in. A test's own lines are merged into these tables.
const SETTINGS: &str = r#"
[model]
base_url = "$URL"
key = { env = "MODEL_KEY" }
[repos.widgets]
url = "$REPO"
check = "grep -x Hello greeting.txt"
[sources.inbox]
kind = "inbox"
allow = ["alice", "bob"]
"#;

#[track_caller]
pub fn has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub fn lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}

/// A PNG of one pixel, in Base64.
pub const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

pub fn pixel() -> Vec<u8> {
    base64::Engine::decode(&base64::engine::general_purpose::STANDARD, PIXEL).unwrap()
}

pub fn recall(reference: &str) -> Say {
    Say::call("recall", json!({"ref": reference}))
}

/// The reference of the last attachment that a request names.
pub fn attachment(turn: &Turn) -> String {
    let told = turn.told().concat();
    let (_, rest) = told.rsplit_once("; recall ").expect("an attachment");
    rest.split(']').next().unwrap().to_owned()
}

pub fn fix() -> Say {
    Say::call("edit", json!({"path": "greeting.txt", "old": "Helo", "new": "Hello"}))
}

pub fn ready() -> Say {
    report("ready", "Fixed the greeting.")
}

/// Everything that a request holds, as text.
pub fn sent(turn: &Turn) -> String {
    String::from_utf8_lossy(turn.bytes()).into_owned()
}

/// Lays `changes` over `base`, table by table.
pub fn merge(base: &mut toml::Table, changes: toml::Table) {
    for (key, value) in changes {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(base)), toml::Value::Table(changes)) if key != "key" => {
                merge(base, changes)
            }
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

pub struct Team {
    installation: Installation,
    pub repo: Repo,
    url: String,
    posted: Cell<u32>,
    read: RefCell<HashSet<String>>,
}

/// The daemon is running.
pub fn start(settings: &str) -> (Team, Puppet) {
    let (mut team, model) = prepare(settings);
    team.start();
    (team, model)
}

pub fn prepare(settings: &str) -> (Team, Puppet) {
    let model = Puppet::start();
    (Team::new(&model.server.url(), settings), model)
}

impl Team {
    pub fn new(url: &str, settings: &str) -> Self {
        Self::with_binary(env!("CARGO_BIN_EXE_superagent"), url, settings)
    }

    pub fn with_binary(binary: &str, url: &str, settings: &str) -> Self {
        let installation = Installation::new(binary);
        let repo = Repo::create(&installation.path("widgets"), &FILES);
        let (posted, read) = Default::default();
        let team = Self { installation, repo, url: url.to_owned(), posted, read };
        team.set(settings);
        team
    }

    /// Writes the usual settings with `changes` on top.
    pub fn set(&self, changes: &str) {
        let mut settings = SETTINGS.parse().unwrap();
        merge(&mut settings, changes.parse().unwrap());
        let repo = self.repo.path().to_str().unwrap();
        self.configure(&settings.to_string().replace("$URL", &self.url).replace("$REPO", repo));
    }

    /// Starts the daemon with its home on a disk of 32 MiB, in a mount namespace that only it is
    /// in. Returns where others can reach that home.
    pub fn start_on_small_disk(&mut self) -> PathBuf {
        let small = self.path("small");
        std::fs::create_dir(&small).unwrap();
        self.set(&format!("sources.inbox.root = '{}'", self.home().join("inbox").display()));
        let script = r#"mount -t tmpfs -o size=32m tmpfs "$1" && cp "$2/superagent.toml" "$1" && exec "$3" --home "$1" run"#;
        let home = self.home();
        let unshare = ["unshare", "--user", "--map-current-user", "--keep-caps", "--mount"];
        let shell = ["sh", "-c", script, "sh", small.to_str().unwrap(), home.to_str().unwrap()];
        let daemon = self.command_under(&[&unshare[..], &shell].concat(), &[]);
        self.spawn_as(daemon);
        format!("/proc/{}/root{}", self.pid(), small.display()).into()
    }

    /// [`Self::set`] for a running daemon: returns once the change applies.
    pub fn change(&self, changes: &str) {
        self.reload(|| self.set(changes));
    }

    /// Returns once the running daemon goes by what `edit` has saved.
    pub fn reload(&self, edit: impl FnOnce()) {
        let reloads = || self.log().matches("the new settings apply").count();
        let before = reloads();
        edit();
        until("the settings to apply", || (reloads() > before).then_some(()));
    }

    /// Posts a message, by default from alice in `dev`, and waits until it is stored.
    pub fn post(&self, mut message: Value) -> String {
        self.posted.set(self.posted.get() + 1);
        let fields = message.as_object_mut().unwrap();
        fields.entry("id").or_insert(format!("m-{}", self.posted.get()).into());
        fields.entry("from").or_insert("alice".into());
        let conversation = self.conversation(message["in"].as_str().unwrap_or("dev"));
        conversation.post(&message);
        until("the message to be taken", || conversation.files("in").is_empty().then_some(()));
        message["id"].as_str().unwrap().to_owned()
    }

    /// Alice addresses the agent in a new Thread.
    pub fn request(&self, text: &str) -> String {
        self.post(json!({"to": "agent", "text": text}))
    }

    /// Alice writes in the Thread of the first message.
    pub fn follow_up(&self, text: &str) -> String {
        self.post(json!({"thread": "m-1", "text": text}))
    }

    /// Requests the fix, and returns the first step of T-1's Worker.
    pub fn begin<'a>(&self, model: &'a Puppet) -> Turn<'a> {
        self.request("Please fix the typo in the greeting.");
        model.eval().say(accept("Fix the typo"));
        self.expect("acknowledgement");
        model.worker("T-1")
    }

    /// Takes T-1 all the way to its result.
    pub fn complete(&self, model: &Puppet) {
        self.begin(model).then(fix()).say(ready());
        self.expect("result");
    }

    /// The text of the next reply in `dev`, which must be of this kind.
    #[track_caller]
    pub fn expect(&self, kind: &str) -> String {
        self.reply("dev", kind)["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn reply(&self, conversation: &str, kind: &str) -> Value {
        let reply = until(&format!("a reply of kind {kind}"), || self.unread(conversation));
        self.read.borrow_mut().insert(reply["id"].to_string());
        assert_eq!(reply["kind"], kind, "{reply:#}");
        reply
    }

    fn unread(&self, conversation: &str) -> Option<Value> {
        let mut replies = self.conversation(conversation).replies().into_iter();
        replies.find(|reply| !self.read.borrow().contains(&reply["id"].to_string()))
    }

    pub fn ticket(&self, id: &str) -> Value {
        self.json(&["ticket", "show", id])
    }

    /// Waits for a stage or an outcome.
    #[track_caller]
    pub fn reaches(&self, id: &str, state: &str) -> Value {
        until(&format!("{id} to be {state}"), || {
            let tickets = self.json(&["tickets", "--all"]);
            let ticket = tickets.as_array()?.iter().find(|ticket| ticket["id"] == id)?;
            (ticket["stage"] == state || ticket["outcome"] == state).then(|| ticket.clone())
        })
    }

    /// A message's fate and its reason.
    pub fn fate(&self, message: &str) -> String {
        let why = &self.json(&["why", message])[0];
        format!("{}: {}", why["fate"].as_str().unwrap(), why["reason"].as_str().unwrap())
    }

    /// Waits until nothing more will happen, and asserts that the test has seen all that did.
    #[track_caller]
    pub fn quiet(&self, model: &Puppet) {
        until("all work to end", || {
            assert!(model.untaken().is_empty(), "the model was asked: {:#?}", model.untaken());
            let status = self.json(&["status"]);
            let tickets = status["tickets"].as_object()?;
            let busy = ["working", "queued"].iter().any(|stage| tickets.contains_key(*stage));
            (!busy && status["candidates"] == 0 && status["effects"] == 0).then_some(())
        });
        for conversation in ["dev", "ops"] {
            assert_eq!(self.unread(conversation), None, "an unexpected reply");
        }
    }

    #[track_caller]
    pub fn no_processes(&self) {
        until("every process to end", || self.processes().is_empty().then_some(()));
    }

    /// superagent's command, run by another program such as `nohup`.
    pub fn command_under(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let usual = self.command(&[]);
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]).arg(usual.get_program()).args(arguments).env_clear();
        command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Waits for a problem, or for there to be none.
    #[track_caller]
    pub fn problems(&self, count: usize) -> String {
        until(&format!("{count} problems"), || {
            let problems = self.json(&["status"])["problems"].clone();
            (problems.as_array()?.len() == count).then(|| problems.to_string())
        })
    }
}

impl Deref for Team {
    type Target = Installation;

    fn deref(&self) -> &Installation {
        &self.installation
    }
}

impl DerefMut for Team {
    fn deref_mut(&mut self) -> &mut Installation {
        &mut self.installation
    }
}
