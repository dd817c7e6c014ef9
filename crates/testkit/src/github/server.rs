//! The way of a request: through faults, to the API, git or storage, and into the record.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tokio::task::block_in_place;

use super::auth::Kind;
use super::http::{Call, Reply, http_date};
use super::state::World;
use super::{rest, storage, transport};
use crate::hosting::{self, Faults};
use crate::loopback::Loopback;

#[derive(Default)]
pub struct Shared {
    world: Mutex<World>,
    pub faults: Faults,
    pub requests: Mutex<Vec<Request>>,
}

/// A request that was answered, or that took effect.
#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// Decoded, without `/api/v3`, and with `/repos/OWNER/NAME` for `/repositories/ID`.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    /// Null unless it was JSON.
    pub body: Value,
    /// The login behind its credentials.
    pub user: Option<String>,
    pub status: u16,
    /// Whether it counted against a primary rate limit.
    pub spent: bool,
    /// False for git, logs and images.
    pub api: bool,
    pub at: Instant,
    /// None if a fault answered.
    pub(super) reply: Option<Reply>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    GitHub,
    Storage,
}

#[derive(Clone, Copy, PartialEq)]
enum Service {
    Api,
    Git,
    Web,
    Storage,
}

impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let query: Vec<_> =
            self.query.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        write!(f, "{} {}{mark}{} -> {}", self.method, self.path, query.join("&"), self.status)
    }
}

/// Returns the URL.
pub fn listen(loopback: &Loopback, shared: &Arc<Shared>, origin: Origin) -> String {
    let (serving, failing) = (shared.clone(), shared.clone());
    hosting::listen(
        loopback,
        move |head, body| serve(serving.clone(), origin, head, body),
        move |why| failing.world().offences.push(why),
    )
}

async fn serve(shared: Arc<Shared>, origin: Origin, head: Parts, body: Bytes) -> Reply {
    let (service, call) = block_in_place(|| parse(&shared.world(), origin, head, body));
    let record = |call, reply: Reply, is_real: bool, spent| {
        shared.record(service, call, reply.status, spent, is_real.then(|| reply.clone()));
        reply.with("date", http_date(shared.world().clock.now()))
    };
    shared.faults.pass(call, |call| shared.answer(service, call), record).await
}

fn parse(world: &World, origin: Origin, head: Parts, bytes: Bytes) -> (Service, Call) {
    let whole = percent_decode_str(head.uri.path()).decode_utf8_lossy();
    let prefix = &world.api[world.web.len()..];
    let (service, path) = match whole.strip_prefix(prefix) {
        _ if origin == Origin::Storage => (Service::Storage, &whole[..]),
        _ if transport::split(&whole).is_some() => (Service::Git, &whole[..]),
        _ if whole.starts_with("/user-attachments/") => (Service::Web, &whole[..]),
        None if whole == "/api/graphql" => (Service::Api, "/graphql"),
        Some(path) if prefix.is_empty() || path != "/graphql" => (Service::Api, path),
        _ => (Service::Web, &whole[..]),
    };
    // GitHub's links to further pages name a repository by its id.
    let (mut path, mut link) = (path.to_owned(), path.to_owned());
    for (index, repo) in world.repos.iter().enumerate() {
        let by_name = format!("/repos/{}/", world.full_name(index));
        let by_id = format!("/repositories/{}/", repo.id);
        path = path.replacen(&by_id, &by_name, 1);
        link = link.replacen(&by_name, &by_id, 1);
    }
    (service, Call::new(head, bytes, path, format!("{}{link}", world.api)))
}

impl Shared {
    /// A test that panics while it holds the lock has failed already, and should say why.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also says whether quota was spent.
    fn answer(&self, service: Service, call: &mut Call) -> (Reply, bool) {
        let answer = match service {
            Service::Api => return api(&mut self.world(), call),
            Service::Git => transport::serve(self, call),
            Service::Web => storage::attachment(&self.world(), call),
            Service::Storage => storage::download(&self.world(), call),
        };
        (answer.unwrap_or_else(|error| error), false)
    }

    fn record(&self, service: Service, call: Call, status: u16, spent: bool, reply: Option<Reply>) {
        let user = {
            let world = self.world();
            let credential = call.credential.clone().or_else(|| world.authenticate(&call).ok()?);
            credential.map(|credential| world.login(credential.user).to_owned())
        };
        let Call { method, path, query, headers, json: body, .. } = call;
        let (api, at) = (service == Service::Api, Instant::now());
        let reply = reply.filter(|_| api);
        let request =
            Request { method, path, query, headers, body, user, status, spent, api, at, reply };
        self.requests.lock().unwrap().push(request);
    }
}

fn api(world: &mut World, call: &mut Call) -> (Reply, bool) {
    if let Some(deed) = rest::forbidden(call) {
        world.offences.push(format!("a client tried to {deed}: {} {}", call.method, call.path));
        return (Reply::error(403, "Only people may do that in these tests"), false);
    }
    if let Err(refusal) = admit(world, call) {
        return (refusal, false);
    }
    let now = world.clock.now();
    let (reply, spent) = match world.quotas.refusal(call, now) {
        Some(refusal) => (refusal, false),
        None => {
            let reply = rest::route(world, call).unwrap_or_else(|error| error);
            let reply = hosting::conditional(call, reply);
            let free = reply.status == 304 && call.credential.is_some();
            (reply, !free)
        }
    };
    let reply = match call.kind() {
        Ok(Kind::Classic) => {
            reply.with("x-oauth-scopes", world.scopes.as_deref().unwrap_or("repo"))
        }
        _ => reply,
    };
    (world.quotas.charge(call, now, spent, reply), spent)
}

fn admit(world: &World, call: &mut Call) -> Result<(), Reply> {
    if call.header("user-agent").is_none_or(str::is_empty) {
        let message = "Request forbidden by administrative rules. \
                       Please make sure your request has a User-Agent header.";
        return Err(Reply::bytes(403, "text/html", message));
    }
    if !matches!(call.header("x-github-api-version"), None | Some("2022-11-28" | "2026-03-10")) {
        return Err(Reply::error(400, "That is not a supported API version"));
    }
    call.credential = world.authenticate(call)?;
    if !call.bytes.is_empty() && call.json.is_null() {
        return Err(Reply::error(400, "Problems parsing JSON"));
    }
    Ok(())
}
