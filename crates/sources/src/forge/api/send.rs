//! One exchange with the server: its token, its redirects, and what a refusal means.

use std::time::Duration;

use domain::text;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{self, HeaderMap};
use reqwest::{Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::Instant;

use super::{Call, Fault, Result, limits, text_of};

const REDIRECTS: usize = 5;

impl Call<'_> {
    /// The answer, if it is a success or a 304.
    pub(super) async fn send(&self, timeout: Duration) -> Result<Response> {
        let api = self.api;
        let mut may_renew = true;
        loop {
            let token = match self.scope {
                Some(scope) => Some(api.credentials.token(scope).await?),
                None => None,
            };
            if let Some(token) = &token {
                api.limits.lock().unwrap().check(token)?;
            }
            let response = self.follow(token.as_ref(), timeout).await?;
            let (status, headers) = (response.status(), response.headers().clone());
            let token = token.filter(|_| response.url().origin() == api.base.origin());
            if token.is_some() {
                let date =
                    text_of(&headers, "date").map(|it| DateTimeParser::new().parse_timestamp(it));
                if let Some(Ok(date)) = date {
                    *api.clock.lock().unwrap() = Some((date, Instant::now()));
                }
            }
            if status.is_success() || status == StatusCode::NOT_MODIFIED {
                if let Some(token) = &token {
                    api.limits.lock().unwrap().accepted(token, &headers);
                }
                return Ok(response);
            }
            let reason = reason(&self.whole(response, 1 << 20).await.unwrap_or_default());
            if let Some(token) = &token {
                if status == StatusCode::UNAUTHORIZED && may_renew && api.credentials.renew(token) {
                    may_renew = false;
                    continue;
                }
                let refusal = limits::Refusal { status, headers: &headers, reason: &reason };
                api.limits.lock().unwrap().refused(api.dialect.name, token, refusal, api.now())?;
            }
            return Err(self.fault(status, &headers, &reason));
        }
    }

    /// Follows redirects. The token goes to the first origin alone, and so does a write.
    async fn follow(&self, token: Option<&SecretString>, timeout: Duration) -> Result<Response> {
        let api = self.api;
        let client = api.client.get_or_try_init(|| web::client(&api.base)).await;
        let mut client = client.map_err(Fault::Passing)?.clone();
        let _slot = api.slots.acquire().await;
        let mut url = self.url.clone();
        for _ in 0..=REDIRECTS {
            let mut request = client.request(self.method.clone(), url.clone()).timeout(timeout);
            if let Some(token) = token.filter(|_| url.origin() == self.url.origin()) {
                for (name, value) in api.dialect.headers {
                    request = request.header(*name, *value);
                }
                request = request.headers(self.headers.clone()).bearer_auth(token.expose_secret());
            }
            if let Some(body) = &self.body {
                request = request.header(header::CONTENT_TYPE, "application/json");
                request = request.body(body.to_string());
            }
            let response = request.send().await.map_err(|error| api.unreachable(error))?;
            let location = text_of(response.headers(), "location").and_then(|to| url.join(to).ok());
            let Some(next) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            let is_safe = next.scheme() == "https" || next.scheme() == api.base.scheme();
            if !is_safe || (self.body.is_some() && next.origin() != self.url.origin()) {
                return Err(Fault::Refused(self.says("a redirect that is not safe to follow")));
            }
            // Another server may need the certificates or the proxy that a local forge does not.
            if next.origin() != url.origin() {
                client = web::client(&next).await.map_err(Fault::Passing)?;
            }
            url = next;
        }
        Err(Fault::Refused(self.says("too many redirects")))
    }

    fn fault(&self, status: StatusCode, headers: &HeaderMap, reason: &str) -> Fault {
        let said = self.says(format!("{} {reason}", status.as_u16()).trim_end());
        let mut words = reason.split(|c: char| !c.is_alphabetic());
        let is_frozen = words.any(|word| ["locked", "archived"].contains(&word));
        match status.as_u16() {
            403 if !is_frozen => match text_of(headers, self.api.dialect.needed_permission) {
                Some(needed) => Fault::Denied(format!("{said}; the token needs {needed}")),
                None => Fault::Denied(said),
            },
            404 | 410 => Fault::Missing(said),
            // GitHub's limit on new content. Reading may go on.
            422 if reason.contains("submitted too quickly") => Fault::Passing(said),
            408 | 429 | 500.. => Fault::Passing(said),
            _ => Fault::Refused(said),
        }
    }
}

/// What the body of a refusal says.
fn reason(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let errors = body["errors"].as_array().into_iter().flatten();
    let details = errors.map(|error| match (&error["message"], &error["field"], &error["code"]) {
        (Value::String(message), ..) => message.clone(),
        (_, Value::String(field), Value::String(code)) => format!("{field} is {code}"),
        _ => error.as_str().unwrap_or_default().to_owned(),
    });
    let said =
        ["message", "error", "error_description"].into_iter().filter_map(|key| match &body[key] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            by_field => Some(by_field.to_string()),
        });
    let parts: Vec<_> = said.chain(details).collect();
    text::line(&parts.join(": "), 300)
}
