//! One contract for every chat, through the `Source` trait and against each platform's fake.

/// Runs each of these functions on a [`Rig`] of each platform.
macro_rules! contract {
    ($($test:ident,)*) => {
        contract!(feishu: testkit::feishu::FakeFeishu, $($test)*);
        contract!(slack: testkit::slack::FakeSlack, $($test)*);
    };
    ($platform:ident: $fake:ty, $($test:ident)*) => {
        mod $platform {
            $(#[test]
            fn $test() {
                super::$test(&mut crate::chat::Rig::new(std::sync::Arc::new(<$fake>::start())));
            })*
        }
    };
}

mod bridge;
mod gaps;
mod hearing;
pub mod host;
mod past;
mod platforms;
mod speaking;

use std::fs;
use std::ops::Deref;
use std::sync::Arc;

use serde_json::{Value, json};
use sources::Followed;
use testkit::chat::{FakeChat, Person, Post};
use testkit::until;

use self::host::Host;

/// Alice and Bob in the group `team`, and a Source that is not listening yet.
pub struct Rig {
    host: Host,
    fake: Arc<dyn FakeChat>,
    alice: Person,
    bob: Person,
    team: String,
}

impl Deref for Rig {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl Rig {
    fn new(fake: Arc<dyn FakeChat>) -> Self {
        let (alice, bob) = (fake.person("Alice Li"), fake.person("Bob"));
        let team = fake.group("team", &[&alice, &bob]);
        let mut rig = Self { host: Host::new(), fake, alice, bob, team };
        rig.write_secrets();
        rig.rebuild();
        rig
    }

    fn write_secrets(&self) {
        for (name, value) in self.fake.secrets() {
            fs::write(self.home.path().join(name), value).unwrap();
        }
    }

    /// The fake's settings, with the secrets in files so that a test can replace them.
    fn keys(&self) -> Value {
        let mut keys = json!({});
        for line in self.fake.settings().lines() {
            let (key, value) = line.split_once(" = ").unwrap();
            let text = value.split('"').nth(1).unwrap();
            keys[key] = if value.starts_with('{') { json!({"file": text}) } else { text.into() };
        }
        keys
    }

    /// As after a crash.
    fn rebuild(&mut self) {
        self.host.build(self.keys());
        self.fake.drop_sockets();
    }

    fn start(&mut self) {
        self.rebuild();
        let before = self.state().positions.get("heard").cloned();
        self.host.listen();
        until("a socket", || {
            (self.state().positions.get("heard") != before.as_ref()).then_some(())
        });
        self.caught_up();
    }

    fn caught_up(&self) {
        until("the gaps to close", || self.gaps().is_empty().then_some(()));
    }

    fn gaps(&self) -> Vec<String> {
        self.state().positions.keys().filter(|key| key.starts_with("gap")).cloned().collect()
    }

    /// Alice, in the group.
    fn say(&self, post: Post) -> String {
        self.fake.say(&self.team, &self.alice, post)
    }

    /// What is said in `talk` raises no event.
    fn unheard<T>(&self, talk: impl FnOnce() -> T) -> T {
        self.fake.lose_events(true);
        let said = talk();
        self.fake.lose_events(false);
        said
    }

    fn follow(&self, thread: &str) {
        let (place, thread) = (self.team.clone(), thread.into());
        self.state().followed.push(Followed {
            place,
            thread,
            live: true,
            pull: false,
            closed: false,
        });
    }
}
