//! The primary rate limit, and the conditional requests that spare it.

use std::collections::HashMap;

use serde_json::json;

use super::auth::Kind;
use super::http::{Call, Reply};
use super::state::Id;
use crate::hosting::{Fault, Matching};

const HOUR: i64 = 3600;

#[derive(Default)]
pub struct Quotas {
    /// Enterprise Server has no limit, and sends no headers, until one is set.
    pub off: bool,
    /// By user, so that all of a user's tokens share one. GraphQL counts apart.
    windows: HashMap<(Option<Id>, &'static str), Window>,
}

struct Window {
    limit: u64,
    used: u64,
    reset: i64,
}

impl Quotas {
    pub fn set(&mut self, user: Id, remaining: u64, reset: i64) {
        let limit = remaining.max(5000);
        self.off = false;
        self.windows.insert((Some(user), "core"), Window { limit, used: limit - remaining, reset });
    }

    fn window(&mut self, call: &Call, now: i64) -> &mut Window {
        let limit = if call.viewer().is_some() { 5000 } else { 60 };
        let fresh = || Window { limit, used: 0, reset: now + HOUR };
        let window = self.windows.entry((call.viewer(), resource(call))).or_insert_with(fresh);
        if window.reset <= now {
            *window = fresh();
        }
        window
    }

    pub fn refusal(&mut self, call: &Call, now: i64) -> Option<Reply> {
        let limited = !self.off && !matches!(call.kind(), Ok(Kind::Jwt { .. }));
        let window = self.window(call, now);
        (limited && window.used >= window.limit)
            .then(|| Reply::error(403, "API rate limit exceeded for this user."))
    }

    /// Counts the request if it `spends`, and says in the headers what is left.
    pub fn charge(&mut self, call: &Call, now: i64, spends: bool, reply: Reply) -> Reply {
        if self.off {
            return reply;
        }
        let window = self.window(call, now);
        window.used += u64::from(spends);
        reply
            .with("x-ratelimit-limit", window.limit)
            .with("x-ratelimit-remaining", window.limit.saturating_sub(window.used))
            .with("x-ratelimit-used", window.used)
            .with("x-ratelimit-reset", window.reset)
            .with("x-ratelimit-resource", resource(call))
    }
}

fn resource(call: &Call) -> &'static str {
    if call.path == "/graphql" { "graphql" } else { "core" }
}

impl Matching<'_> {
    /// GitHub answers 403 or 429, and does not always say how many seconds to wait.
    pub fn secondary_limit(self, status: u16, retry_after: Option<u64>) -> Fault {
        let message = "You have exceeded a secondary rate limit. Please wait a few minutes.";
        let reply = Reply::error(status, message);
        let reply = retry_after.iter().fold(reply, |reply, wait| reply.with("retry-after", wait));
        self.reply(reply)
    }

    pub fn forbid(self, message: &str) -> Fault {
        self.reply(Reply::error(403, message))
    }

    /// The limit on new content may pass for a mistake in the request.
    pub fn too_quick(self) -> Fault {
        let error = json!({"code": "custom", "message": "was submitted too quickly"});
        self.reply(Reply::invalid(error))
    }
}
