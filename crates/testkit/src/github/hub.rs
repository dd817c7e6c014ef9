//! The fake as a test holds it: accounts, time, faults and the record.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use tempfile::TempDir;

use super::auth::{App, Kind};
use super::repo::HubRepo;
use super::server::{self, Origin, Request, Shared};
use crate::hosting::{Delivery, Matching};
use crate::loopback::Loopback;
use crate::until;

/// Runs on threads of its own until dropped. The drop fails the test if a client tried to merge,
/// approve or close anything.
pub struct FakeGitHub {
    shared: Arc<Shared>,
    _loopback: Loopback,
    _folder: TempDir,
}

impl FakeGitHub {
    pub fn start() -> Self {
        Self::launch("")
    }

    /// Enterprise Server: REST under `/api/v3`, GraphQL at `/api/graphql`, and no rate limit.
    pub fn enterprise() -> Self {
        let hub = Self::launch("/api/v3");
        hub.shared.world().quotas.off = true;
        hub
    }

    fn launch(prefix: &str) -> Self {
        let (loopback, folder) = (Loopback::start(), TempDir::new().unwrap());
        let shared = Arc::<Shared>::default();
        let mut world = shared.world();
        world.web = server::listen(&loopback, &shared, Origin::GitHub);
        world.storage = server::listen(&loopback, &shared, Origin::Storage);
        world.api = format!("{}{prefix}", world.web);
        world.folder = folder.path().to_owned();
        world.poll_interval = 60;
        drop(world);
        Self { shared, _loopback: loopback, _folder: folder }
    }

    pub fn api_url(&self) -> String {
        self.shared.world().api.clone()
    }

    /// What stands for `https://github.com`: git, attachments and every `html_url`.
    pub fn web_url(&self) -> String {
        self.shared.world().web.clone()
    }

    /// A public repository with `files` in one commit on `main`, or with no commit if there are
    /// none. Its owner is an organisation, unless the test has already named such a person.
    pub fn repo(&self, full_name: &str, files: &[(&str, &str)]) -> HubRepo {
        let (owner, name) = full_name.split_once('/').expect("a name like acme/widgets");
        let mut world = self.shared.world();
        assert!(world.find_repo(owner, name).is_none(), "{full_name} exists already");
        let owner = world.account(owner, "Organization");
        let repo = world.create_repo(owner, name);
        if !files.is_empty() {
            world.push(repo, owner, "main", files);
        }
        HubRepo::new(&self.shared, repo)
    }

    /// Such as a fork that a client made.
    pub fn find_repo(&self, full_name: &str) -> Option<HubRepo> {
        let (owner, name) = full_name.split_once('/')?;
        Some(HubRepo::new(&self.shared, self.shared.world().find_repo(owner, name)?))
    }

    /// The person's id.
    pub fn user(&self, login: &str) -> u64 {
        self.shared.world().person(login)
    }

    /// The id stays, and whoever is next called by the old login is somebody else.
    pub fn rename_user(&self, login: &str, new_login: &str) {
        let id = self.user(login);
        self.shared.world().users.get_mut(&id).unwrap().login = new_login.to_owned();
    }

    /// What the person wrote stays, with a null `user`.
    pub fn delete_user(&self, login: &str) {
        let (id, mut world) = (self.user(login), self.shared.world());
        world.users.get_mut(&id).unwrap().deleted = true;
        world.tokens.retain(|_, credential| credential.user != id);
    }

    /// Sets the members of `organisation/slug`.
    pub fn team(&self, name: &str, members: &[&str]) {
        let members = members.iter().map(|login| self.user(login)).collect();
        self.shared.world().teams.insert(name.to_lowercase(), members);
    }

    /// A new classic token.
    pub fn token(&self, login: &str) -> String {
        let user = self.user(login);
        self.shared.world().issue_token(user, Kind::Classic)
    }

    /// A new token that cannot read notifications.
    pub fn fine_grained_token(&self, login: &str) -> String {
        let user = self.user(login);
        self.shared.world().issue_token(user, Kind::FineGrained)
    }

    /// The scopes that answers name for a classic token. Calls that need others still work.
    pub fn set_scopes(&self, scopes: &str) {
        self.shared.world().scopes = Some(scopes.into());
    }

    pub fn revoke(&self, token: &str) {
        self.shared.world().tokens.remove(token).expect("a token in use");
    }

    /// An App, for [`HubRepo::install`]. Its tokens last an hour by the fake's clock.
    pub fn app(&self, slug: &str) -> App {
        let app = App::generate(slug);
        self.shared.world().register(slug, app)
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(self.shared.world().clock.now()).unwrap()
    }

    /// From now on, only the test moves the clock.
    pub fn freeze(&self) {
        let clock = &mut self.shared.world().clock;
        (clock.frozen, clock.shift) = (Some(clock.now()), 0);
    }

    pub fn set_time(&self, time: Timestamp) {
        let clock = &mut self.shared.world().clock;
        clock.shift += time.as_second() - clock.now();
    }

    pub fn advance(&self, by: Duration) {
        self.shared.world().clock.shift += by.as_secs() as i64;
    }

    /// Leaves the user `remaining` requests, after which the primary limit holds until `reset_in`.
    pub fn set_quota(&self, login: &str, remaining: u64, reset_in: Duration) {
        let (user, mut world) = (self.user(login), self.shared.world());
        let reset = world.clock.now() + reset_in.as_secs() as i64;
        world.quotas.set(user, remaining, reset);
    }

    /// `X-Poll-Interval`, which starts at 60 seconds.
    pub fn set_poll_interval(&self, seconds: u64) {
        self.shared.world().poll_interval = seconds;
    }

    /// As when a person opens that account's inbox.
    pub fn read_notifications(&self, login: &str) {
        let user = self.user(login);
        self.shared.world().read_notifications(user, None);
    }

    /// Picks the next request with this method, or any for `*`, whose path ends in these segments.
    /// `*` stands for one segment, and an empty path fits all. A push is `POST /git-receive-pack`.
    pub fn on(&self, method: &str, path: &str) -> Matching<'_> {
        self.shared.faults.on(method, path)
    }

    /// Oldest first. One that is held before it lands is not among them yet.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// Like [`Self::requests`], and starts the record afresh.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.requests.lock().unwrap())
    }

    /// The first request that fits, past or future.
    #[track_caller]
    pub fn wait_for(&self, fits: impl Fn(&Request) -> bool) -> Request {
        let look = || self.shared.requests.lock().unwrap().iter().find(|it| fits(it)).cloned();
        until("a request to GitHub", look)
    }

    /// Sends a ping, and from then on whatever happens in any repository, a client's deeds too.
    pub fn set_hook(&self, url: &str, secret: &str) {
        self.shared.world().set_hook(url, secret);
    }

    /// What happens from now on is never delivered.
    pub fn remove_hook(&self) {
        self.shared.world().hook.disconnect();
    }

    /// Oldest first, once everything so far has been answered or has failed.
    pub fn deliveries(&self) -> Vec<Delivery> {
        let log = self.shared.world().hook.log.clone();
        log.settled()
    }

    pub fn redeliver(&self, delivery: &Delivery) {
        self.shared.world().hook.send(delivery.clone());
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        self.remove_hook();
        let offences = self.shared.world().offences.join("\n");
        assert!(offences.is_empty() || thread::panicking(), "{offences}");
    }
}
