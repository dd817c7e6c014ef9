//! The way of a request: through faults and its token, to the API or git, and into the record.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Bytes;
use axum::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::state::{DEVELOPER, PREFIX, World};
use super::{graphql, rest};
use crate::hosting::{self, Answer, Faults, Reply, git, http_date};
use crate::loopback::Loopback;

/// The usual and the largest.
pub const PAGE_SIZES: (usize, usize) = (20, 100);

/// Its credential is the account behind its token.
pub type Call = hosting::Call<u64>;

#[derive(Default)]
pub struct Shared {
    world: Mutex<World>,
    pub faults: Faults,
}

pub fn listen(loopback: &Loopback, shared: &Arc<Shared>) -> String {
    let (serving, failing) = (shared.clone(), shared.clone());
    let complain = move |why| failing.world().offences.push(why);
    hosting::listen(loopback, move |head, body| serve(serving.clone(), head, body), complain)
}

async fn serve(shared: Arc<Shared>, head: Parts, body: Bytes) -> Reply {
    let raw = head.uri.path().to_owned();
    let Some(path) = raw.strip_prefix(PREFIX) else { return Reply::bytes(404, "text/html", "") };
    let link = format!("{}{raw}", shared.world().origin);
    let call = Call::new(head, body, decode(path.trim_start_matches("/api/v4")), link);
    let answer = |call: &mut Call| (shared.answer(path, call).unwrap_or_else(|error| error), ());
    let record = |call: Call, reply: Reply, _, ()| {
        let mut world = shared.world();
        if reply.unserved {
            world.offences.push(format!("a client asked for {} {}", call.method, call.path));
        }
        world.requests.push(call.path);
        reply.with("date", http_date(world.now() / 1000))
    };
    shared.faults.pass(call, answer, record).await
}

impl Shared {
    /// A test that panics while it holds the lock has failed already, and should say why.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, path: &str, call: &mut Call) -> Answer {
        let mut world = self.world();
        let authorization = call.header("authorization").and_then(|it| it.split_once(' '));
        if let Some((name, action)) = git::split(path) {
            let password = authorization.and_then(|(_, basic)| hosting::password(basic));
            let user = password.and_then(|token| world.tokens.get(&token).copied());
            drop(world);
            return self.git(name, action, user, call);
        }
        let bearer = authorization.filter(|it| it.0 == "Bearer").map(|it| it.1);
        let user =
            call.header("private-token").or(bearer).and_then(|token| world.tokens.get(token));
        let user = *user.ok_or_else(|| refusal(401, "401 Unauthorized"))?;
        call.credential = Some(user);
        if path == "/api/graphql" {
            return graphql::answer(&world, call);
        }
        if call.method != "GET" && world.token_limits.as_ref().is_some_and(|it| it.0 != "api") {
            return Err(Reply::json(403, &json!({"error": "insufficient_scope", "scope": "api"})));
        }
        // A slash within a project's path or a branch's name is escaped, so this comes first.
        let segments = path.strip_prefix("/api/v4/").ok_or_else(Reply::unserved)?.split('/');
        let segments: Vec<_> = segments.map(decode).collect();
        let segments: Vec<_> = segments.iter().map(String::as_str).collect();
        let reply = rest::route(&mut world, call, user, &segments)?;
        let link = reply.header("link").map(str::to_owned);
        let reply = match (hosting::conditional(call, reply), link) {
            // Only its body is held back.
            (reply, Some(link)) if reply.status == 304 => reply.with("link", link),
            (reply, _) => reply,
        };
        Ok(reply.with("ratelimit-limit", 2000).with("ratelimit-remaining", 1999))
    }

    fn git(&self, name: &str, action: &str, user: Option<u64>, call: &Call) -> Answer {
        let refuse = |status| Reply::bytes(status, "text/plain", "HTTP Basic: Access denied.\n");
        let (world, is_push) = (self.world(), git::is_push(call, action));
        let repo = match (world.find_repo(name, user), user) {
            (repo, None) if repo.is_none() || is_push => {
                return Err(refuse(401).with("www-authenticate", "Basic realm=\"GitLab\""));
            }
            (Some(repo), Some(user)) if is_push && world.role(repo, user) < DEVELOPER => {
                return Err(refuse(403));
            }
            (repo, _) => repo.ok_or_else(|| refuse(404))?,
        };
        let git = world.repos[repo].git.clone();
        drop(world);
        let reply = git.serve(call, action);
        if let Some(user) = user.filter(|_| action == "git-receive-pack") {
            self.world().notice_push(repo, user);
        }
        Ok(reply)
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub fn refusal(status: u16, message: impl Into<serde_json::Value>) -> Reply {
    Reply::json(status, &json!({"message": message.into()}))
}

pub fn found<T>(what: &str, thing: Option<T>) -> Result<T, Reply> {
    thing.ok_or_else(|| refusal(404, format!("404 {what} Not Found")))
}

pub fn list<T>(
    call: &Call,
    items: impl IntoIterator<Item = T>,
    show: impl Fn(T) -> serde_json::Value,
) -> Answer {
    call.page(PAGE_SIZES, items.into_iter().collect(), show, |page| page)
}

pub fn required<'a>(call: &'a Call, field: &str) -> Result<&'a str, Reply> {
    let missing = || Reply::json(400, &json!({"error": format!("{field} is missing")}));
    call.json[field].as_str().ok_or_else(missing)
}
