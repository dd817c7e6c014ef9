//! One contract for every forge, through the `Source` and `Forge` traits.

/// Runs each of these functions on a [`Rig`] of each forge.
macro_rules! contract {
    ($($test:ident,)*) => {
        contract!(gitea: testkit::gitea::GiteaProject, $($test)*);
        contract!(github: testkit::github::HubProject, $($test)*);
        contract!(gitlab: testkit::gitlab::FakeGitLab, $($test)*);
    };
    ($forge:ident: $project:ty, $($test:ident)*) => {
        mod $forge {
            $(#[test]
            fn $test() {
                super::$test(&mut crate::forge::Rig::<$project>::new());
            })*
        }
    };
}

mod delivering;
mod following;
mod hearing;
mod hooks;
mod lists;

use std::fs;
use std::net::TcpListener;
use std::ops::{Deref, DerefMut};

use domain::{Addressee, Event, Message, Reply};
use serde_json::{Value, json};
use sources::{Followed, Forge, Proposal, SourceError};
use testkit::forge::{Project, Status, Verdict, Write};
use testkit::until;

use crate::chat::host::{Host, reply};

/// A project, and a Source for it that lists Alice.
pub struct Rig<P> {
    pub host: Host,
    pub project: P,
    /// The Source's table.
    pub keys: Value,
}

impl<P: Project> Rig<P> {
    /// Nothing listens yet.
    pub fn on(project: P) -> Self {
        let mut host = Host::new();
        host.allow.insert("Alice".into());
        host.projects.insert(project.path());
        let mut keys = project.keys();
        (keys["token"], keys["poll_seconds"]) = (json!({"file": "secret"}), json!(1));
        let mut rig = Self { host, project, keys };
        rig.set_secret(&rig.project.token("agent"));
        rig.rebuild();
        rig
    }

    pub fn new() -> Self {
        Self::on(P::start())
    }

    pub fn started() -> Self {
        let mut rig = Self::new();
        rig.start();
        rig
    }

    pub fn set_secret(&self, secret: &str) {
        let new = self.home.path().join("new");
        fs::write(&new, secret).unwrap();
        fs::rename(new, self.home.path().join("secret")).unwrap();
    }

    pub fn rebuild(&mut self) {
        self.host.build(self.keys.clone());
    }

    /// As a new process. Returns once the first round is over, or has a problem.
    pub fn start(&mut self) {
        self.rebuild();
        self.state().health.clear();
        self.listen();
        until("a report of health", || self.state().health.last().cloned());
    }

    /// Starts so that only webhooks are heard, since the next round is an hour away. Returns their url.
    pub fn start_hooked(&mut self) -> String {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        fs::write(self.home.path().join("hook"), "shared").unwrap();
        self.keys["webhook"] = json!({"listen": address, "secret": {"file": "hook"}});
        self.keys["poll_seconds"] = json!(3600);
        self.start();
        let url = format!("http://{address}/");
        self.project.set_hook(&url, "shared");
        url
    }

    /// What `talk` says is first seen by a new process, all at once.
    pub fn while_away<T>(&mut self, talk: impl FnOnce(&Self) -> T) -> T {
        self.stop();
        let said = talk(self);
        self.start();
        said
    }

    #[track_caller]
    pub fn until_well(&self) {
        until("health", || (self.state().health.last() == Some(&None)).then_some(()));
    }

    /// Waits until a whole round has begun and ended, and returns the paths of its requests.
    pub fn round(&self) -> Vec<String> {
        let before = self.project.requests().len();
        until("a round", || {
            let requests = self.project.requests().split_off(before);
            let rounds: Vec<_> = requests.split(|it| self.project.begins_round(it)).collect();
            (rounds.len() > 2).then(|| rounds[1].to_vec())
        })
    }

    /// All that is not history, in order.
    pub fn news(&self) -> Vec<Message> {
        let mut messages = self.state().messages.clone();
        messages.retain(|message| !message.event.as_ref().is_some_and(Event::is_history));
        messages
    }

    /// The news with such an event, after a round.
    pub fn told(&self, fits: fn(&Event) -> bool) -> Vec<Message> {
        self.round();
        self.news().into_iter().filter(|it| it.event.as_ref().is_some_and(fits)).collect()
    }

    pub fn ci(&self) -> Vec<Message> {
        self.told(|event| matches!(event, Event::Ci { .. }))
    }

    #[track_caller]
    pub fn said(&self, words: &str) -> Message {
        until(words, || self.news().into_iter().find(|message| message.text.contains(words)))
    }

    /// What came with the message that has these words.
    #[track_caller]
    pub fn snapshot(&self, words: &str) -> Vec<Message> {
        let id = self.said(words).id;
        let mut parts = self.state().messages.clone();
        parts.retain(|it| matches!(&it.event, Some(Event::Snapshot { of, .. }) if *of == id));
        parts
    }

    pub fn sender(&self, login: &str) -> String {
        format!("#{}", self.project.account(login))
    }

    pub fn members(&self, entry: &str) -> Vec<(String, Option<String>)> {
        self.state().roster[entry].iter().map(|it| (it.id.clone(), it.place.clone())).collect()
    }

    /// Opens a pull request as a Ticket would. Returns its Thread and head.
    pub fn follow_pull(&self, branch: &str) -> (String, String) {
        let readme = format!("one\n2\n{branch}\n");
        let head = self.project.push("agent", branch, &[("README.md", &readme)]);
        let thread = self.project.open_pull("agent", branch, "Fix", "");
        let place = self.project.path();
        let followed =
            Followed { place, thread: thread.clone(), live: true, pull: true, closed: false };
        self.state().followed.push(followed);
        (thread, head)
    }

    pub fn forge(&self) -> &dyn Forge {
        self.source().forge().unwrap()
    }

    pub fn propose(&self, proposal: &Proposal) -> Result<sources::Pull, SourceError> {
        self.run(self.forge().propose(&self.project.path(), proposal))
    }

    pub fn read(&self, reference: &str) -> Option<String> {
        self.run(self.forge().read(&self.project.path(), reference)).unwrap()
    }
}

pub fn answer(to: &Message, text: &str) -> Reply {
    let reply = reply(&to.place, to.thread.as_ref().unwrap(), text);
    Reply { id: format!("r-{}", to.id), reply_to: to.id.clone(), ..reply }
}

pub fn proposal(branch: &str, body: &str) -> Proposal {
    let (branch, base, title, body) = (branch.into(), "main".into(), "Fix".into(), body.into());
    Proposal { branch, base, title, body, draft: false }
}

#[track_caller]
pub fn has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

impl<P> Deref for Rig<P> {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl<P> DerefMut for Rig<P> {
    fn deref_mut(&mut self) -> &mut Host {
        &mut self.host
    }
}
