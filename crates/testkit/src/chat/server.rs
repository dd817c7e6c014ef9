//! A fake's state, the threads that serve it, and what it asks of a platform.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::extract::ws::Message as Frame;
use axum::routing::get;
use serde_json::Value;
use tokio::sync::watch;

use super::http::{self, Answer, Purpose, Request};
use super::link::{self, Event, Heard, Link};
use super::world::{Change, Message, Origin, World, scramble, since_epoch};
use super::{ApiCall, Person, Post, PostFault};
use crate::loopback::Loopback;

const TICK: Duration = Duration::from_millis(20);

/// A platform's wire format and rules.
pub(crate) trait Platform: Sync {
    fn person_id(&self, name: &str) -> String;
    fn chat_id(&self, name: &str, direct: bool) -> String;
    fn message_id(&self, world: &World, time: Duration) -> String;
    /// Takes from a post what cannot share a message with text, as a post of its own.
    fn detach(&self, _post: &mut Post) -> Option<Post> {
        None
    }
    fn pings_everyone(&self, arguments: &Value) -> bool;

    fn purpose(&self, request: &Request) -> Purpose;
    fn answer(&self, state: &mut State, request: &Request) -> Result<Answer, Answer>;
    fn throttled(&self, seconds: u64) -> Answer;
    fn stale_ticket(&self) -> Answer;

    fn events(&self, state: &State, change: Change) -> Vec<Value>;
    /// The waits between the attempts to deliver an event.
    fn retries(&self) -> &'static [Duration];
    fn frames(&self, state: &State, event: &Event, push: usize) -> Vec<Frame>;
    /// An error is a breach of the protocol, and costs the client its socket.
    fn hear(&self, state: &State, frame: Frame) -> Result<Heard, String>;
    fn greeting(&self, _state: &State) -> Option<Frame> {
        None
    }
    fn ping(&self) -> Option<Frame> {
        None
    }
}

/// Runs on threads of its own until dropped. Tests use it through [`super::FakeChat`].
pub struct Server {
    pub(crate) shared: Arc<Shared>,
    _loopback: Loopback,
}

pub(crate) struct Shared {
    state: Mutex<State>,
    pub holding: watch::Sender<bool>,
}

pub(crate) struct State {
    pub platform: &'static dyn Platform,
    pub address: SocketAddr,
    pub world: World,
    pub link: Link,
    pub credentials: Credentials,
    pub faults: Faults,
    pub calls: Vec<ApiCall>,
    pub ping_interval: Duration,
    /// The members of each of Slack's user groups, by its id.
    pub user_groups: HashMap<String, Vec<String>>,
    /// The permissions that the app is not said to have.
    pub withheld: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Faults {
    pub throttled_calls: usize,
    pub retry_after_seconds: u64,
    pub posts: VecDeque<PostFault>,
    pub second_page_fails: bool,
    pub page_limit: Option<usize>,
    pub refusing_connections: bool,
    pub refusing_handshakes: bool,
    pub losing_events: bool,
    pub frame_parts: Option<usize>,
    pub group_messages_withheld: bool,
    pub audited: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Credentials {
    /// Each revocation starts a new one.
    pub generation: usize,
    pub oldest_valid: usize,
    /// Short-lived tokens, and when each ends.
    pub tokens: Vec<(String, Duration)>,
}

impl Server {
    pub(crate) fn start(platform: &'static dyn Platform, ping_interval: Duration) -> Self {
        let loopback = Loopback::start();
        let (address, serve) = loopback.bind();
        let agent = Person { id: platform.person_id("agent"), name: "agent".into(), bot: true };
        let state = State {
            platform,
            address,
            world: World::new(agent),
            link: Link::default(),
            credentials: Credentials::default(),
            faults: Faults::default(),
            calls: Vec::new(),
            ping_interval,
            user_groups: HashMap::new(),
            withheld: Vec::new(),
        };
        let shared = Arc::new(Shared { state: state.into(), holding: watch::Sender::new(false) });
        let app = Router::new()
            .route("/link", get(link::upgrade))
            .fallback(http::serve)
            .with_state(shared.clone());
        serve(app);
        let ticking = shared.clone();
        loopback.spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                ticking.lock().tick();
            }
        });
        Self { shared, _loopback: loopback }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }
}

impl Shared {
    /// A test that misuses the fake panics under the lock; that panic should be the only one.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Adds a message, raises its events and returns its id.
    pub fn post(&mut self, chat: &str, author: &str, post: Post, origin: Origin) -> String {
        let time = post.at.map_or_else(|| self.world.now(), since_epoch);
        let id = self.platform.message_id(&self.world, time);
        self.world.add(Message {
            id: id.clone(),
            chat: chat.into(),
            author: author.into(),
            time,
            post,
            origin,
            replies: Vec::new(),
            edited: None,
            deleted: false,
        });
        self.announce(|world| Change::Posted(world.message(&id)));
        id
    }

    pub fn announce(&mut self, change: impl FnOnce(&World) -> Change<'_>) {
        let change = change(&self.world);
        let (message, seen) = match change {
            Change::Posted(message) | Change::Edited(message) | Change::Deleted(message) => {
                (Some(message.id.clone()), self.world.has_agent(&message.chat))
            }
            Change::Membership { chat, person, .. } => {
                (None, self.world.has_agent(&chat.id) || *person == self.world.agent)
            }
        };
        if seen && !self.faults.losing_events {
            for payload in self.platform.events(self, change) {
                self.raise(message.clone(), payload);
            }
        }
    }

    pub fn page_size(&self, asked: usize) -> usize {
        self.faults.page_limit.map_or(asked, |limit| limit.min(asked))
    }
}

impl Credentials {
    pub fn secret(&self, prefix: &str) -> String {
        secret(prefix, self.generation)
    }

    /// Whether a secret still works, or None if it never did.
    pub fn valid(&self, prefix: &str, given: &str) -> Option<bool> {
        let generation = (0..=self.generation).find(|&it| secret(prefix, it) == given)?;
        Some(generation >= self.oldest_valid)
    }
}

fn secret(prefix: &str, generation: usize) -> String {
    format!("{prefix}-test-{:016x}", scramble((prefix, generation)))
}
