//! Requests to a forge's API: conditional, paged, within its limits, and with the token kept home.

mod cache;
mod limits;
mod paging;
mod send;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Response, StatusCode, Url};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use self::cache::Cache;
use self::limits::Limits;
pub use self::paging::Paging;
use super::{Fault, Result};

const TIMEOUT: Duration = Duration::from_secs(20);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const IN_FLIGHT: usize = 32;
/// A page of a hundred of the longest comments fits.
const ANSWER_BYTES: usize = 64 << 20;
/// How long a forge may go on with a write whose sender has died.
const AFTERMATH: Duration = Duration::from_secs(3);

#[async_trait]
pub trait Credentials: Send + Sync {
    /// The token for what is under `scope`: a project, a team, or anything if it is empty.
    async fn token(&self, scope: &str) -> Result<SecretString>;

    /// The server has refused this token. Returns whether a new one can be had at once.
    fn renew(&self, _refused: &SecretString) -> bool {
        false
    }
}

/// How one kind of forge wants to be asked.
pub struct Dialect {
    pub name: &'static str,
    pub headers: &'static [(&'static str, &'static str)],
    /// The parameter that sets the size of a page, and its highest value.
    pub page_size: (&'static str, usize),
    pub paging: Paging,
    /// The header that names what a token lacks.
    pub needed_permission: &'static str,
}

pub struct Api {
    dialect: &'static Dialect,
    base: Url,
    credentials: Arc<dyn Credentials>,
    client: OnceCell<Client>,
    slots: Semaphore,
    cache: Mutex<Cache>,
    limits: Mutex<Limits>,
    /// The `Date` of the latest answer, and when that came.
    clock: Mutex<Option<(Timestamp, Instant)>>,
    /// When this was made.
    pub since: Timestamp,
}

impl Api {
    pub fn new(dialect: &'static Dialect, base: Url, credentials: Arc<dyn Credentials>) -> Self {
        Self {
            dialect,
            base,
            credentials,
            client: OnceCell::new(),
            slots: Semaphore::new(IN_FLIGHT),
            cache: Mutex::default(),
            limits: Mutex::default(),
            clock: Mutex::default(),
            since: Timestamp::now(),
        }
    }

    /// Each part of `path` is escaped, so no name can reach outside it.
    pub fn at<'a>(&'a self, scope: &'a str, path: &str) -> Call<'a> {
        Call { scope: Some(scope), ..self.outside(self.base.clone()) }.under(path.split('/'))
    }

    /// A request that carries no token.
    pub fn outside(&self, url: Url) -> Call<'_> {
        Call {
            api: self,
            url,
            scope: None,
            method: Method::GET,
            headers: HeaderMap::new(),
            body: None,
        }
    }

    /// By the server's clock, which dates all that it lists. Ours may be off.
    pub fn now(&self) -> Timestamp {
        self.clock.lock().unwrap().map_or_else(Timestamp::now, |(date, seen)| date + seen.elapsed())
    }

    /// Waits until what an earlier process was writing when it died has landed, and can be found.
    pub async fn outwait_predecessor(&self) {
        let left = Timestamp::now().duration_until(self.since + AFTERMATH);
        tokio::time::sleep(Duration::try_from(left).unwrap_or_default().min(AFTERMATH)).await;
    }

    pub fn has_quota_to_spare(&self) -> bool {
        !self.limits.lock().unwrap().is_scarce
    }

    fn unreachable(&self, error: reqwest::Error) -> Fault {
        Fault::Passing(format!("{} did not answer: {}", self.dialect.name, web::cause(error)))
    }
}

#[derive(Clone)]
pub struct Call<'a> {
    api: &'a Api,
    url: Url,
    scope: Option<&'a str>,
    method: Method,
    headers: HeaderMap,
    body: Option<Value>,
}

pub struct Answer<T> {
    pub value: T,
    /// Those of this very answer, even if it was a 304.
    pub headers: HeaderMap,
    next: Option<Url>,
    is_unchanged: bool,
}

impl Call<'_> {
    /// Adds to the path. A slash within a segment is escaped too.
    pub fn under<'s>(mut self, segments: impl IntoIterator<Item = &'s str>) -> Self {
        if let Ok(mut path) = self.url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        self
    }

    pub fn query(mut self, key: &str, value: impl ToString) -> Self {
        self.url.query_pairs_mut().append_pair(key, &value.to_string());
        self
    }

    /// Without the token.
    pub fn anonymous(self) -> Self {
        Self { scope: None, ..self }
    }

    pub fn accept(mut self, media_type: &'static str) -> Self {
        self.headers.insert(header::ACCEPT, HeaderValue::from_static(media_type));
        self
    }

    pub async fn get<T: DeserializeOwned + Clone + Send + Sync + 'static>(self) -> Result<T> {
        Ok(self.answer().await?.value)
    }

    /// Asks only for what has changed, and otherwise answers as the last time.
    pub async fn answer<T>(mut self) -> Result<Answer<T>>
    where
        T: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        let known = self.api.cache.lock().unwrap().get::<T>(&self.url);
        self.headers.extend(known.iter().map(|known| known.condition.clone()));
        let response = self.send(TIMEOUT).await?;
        let headers = response.headers().clone();
        let next = paging::next_page(&headers).and_then(|next| self.url.join(next).ok());
        if let (StatusCode::NOT_MODIFIED, Some(known)) = (response.status(), known) {
            // A page that stays the same may have got another behind it.
            let (value, next) = (known.value.clone(), next.or_else(|| known.next.clone()));
            return Ok(Answer { value, headers, next, is_unchanged: true });
        }
        let body = self.whole(response, ANSWER_BYTES).await?;
        let value: T = self.parse(&body)?;
        self.api.cache.lock().unwrap().put(&self.url, &headers, &value, &next, body.len());
        Ok(Answer { value, headers, next, is_unchanged: false })
    }

    /// Makes or changes something, once: what to do if the answer is lost is for the caller to know.
    pub async fn write<T: DeserializeOwned>(self, method: Method, body: Value) -> Result<T> {
        let turn = self.api.limits.lock().unwrap().turn_to_write();
        tokio::time::sleep_until(turn).await;
        Self { method, ..self }.exchange(body).await
    }

    /// A POST that makes nothing which people see.
    pub async fn ask<T: DeserializeOwned>(self, body: Value) -> Result<T> {
        Self { method: Method::POST, ..self }.exchange(body).await
    }

    /// [`Self::ask`], where a rate limit may come as a success whose body tells of it.
    pub async fn ask_minding<T: DeserializeOwned>(
        self,
        body: Value,
        is_limited: fn(&T) -> bool,
    ) -> Result<T> {
        let call = Self { method: Method::POST, body: Some(body), ..self };
        let response = call.send(TIMEOUT).await?;
        let headers = &response.headers().clone();
        let answer = call.parse(&call.whole(response, ANSWER_BYTES).await?)?;
        if let (Self { api, scope: Some(scope), .. }, true) = (call, is_limited(&answer)) {
            let token = api.credentials.token(scope).await?;
            let refusal =
                limits::Refusal { status: StatusCode::TOO_MANY_REQUESTS, headers, reason: "" };
            api.limits.lock().unwrap().refused(api.dialect.name, &token, refusal, api.now())?;
        }
        Ok(answer)
    }

    async fn exchange<T: DeserializeOwned>(self, body: Value) -> Result<T> {
        Self { body: Some(body), ..self }.fresh().await
    }

    /// Neither taken from the cache nor kept there.
    pub async fn fresh<T: DeserializeOwned>(self) -> Result<T> {
        let response = self.send(TIMEOUT).await?;
        self.parse(&self.whole(response, ANSWER_BYTES).await?)
    }

    pub async fn download(self, limit: usize) -> Result<Vec<u8>> {
        self.whole(self.send(DOWNLOAD_TIMEOUT).await?, limit).await
    }

    /// The last `limit` bytes, as text.
    pub async fn tail(self, limit: usize) -> Result<String> {
        let mut response = self.send(DOWNLOAD_TIMEOUT).await?;
        let mut tail = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|it| self.api.unreachable(it))? {
            tail.extend_from_slice(&chunk);
            if tail.len() > 2 * limit {
                tail.drain(..tail.len() - limit);
            }
        }
        Ok(String::from_utf8_lossy(&tail[tail.len().saturating_sub(limit)..]).into_owned())
    }

    async fn whole(&self, mut response: Response, limit: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|it| self.api.unreachable(it))? {
            body.extend_from_slice(&chunk);
            if body.len() > limit {
                return Err(Fault::Refused(self.says(&format!("more than {} MiB", limit >> 20))));
            }
        }
        Ok(body)
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T> {
        // serde's own message may quote the answer, which may hold a token.
        serde_json::from_slice(body).map_err(|_| Fault::Passing(self.says("an unexpected body")))
    }

    fn says(&self, what: &str) -> String {
        format!(
            "{} answered {} {} with {what}",
            self.api.dialect.name,
            self.method,
            self.url.path()
        )
    }
}

pub fn text_of<'a>(headers: &'a HeaderMap, name: &'static str) -> Option<&'a str> {
    headers.get(HeaderName::from_static(name))?.to_str().ok()
}
