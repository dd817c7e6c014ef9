//! Sends a Transcript to a model and reads the answer.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use domain::{Secret, Usage};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url};
use secrecy::{ExposeSecret, SecretString};
use sse_core::{SseDecoder, SseEvent};
use tokio::sync::OnceCell;
use tokio::time;

use super::entry::{Answer, BYTES_PER_TOKEN};
use super::error::{Cause, Failure, ModelError};
use super::settings::{Api, ModelSettings};
use super::transcript::Transcript;
use super::wire::{Reader, is_blank, parse, wire};

pub(super) const JSON: &str = "application/json";
const RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A server that asks for a longer wait has an outage, which is the caller's to sit out.
const MAX_WAIT: Duration = Duration::from_secs(60);
/// How long a response may take to end after its last event, for its connection to be reused.
const LINGER: Duration = Duration::from_millis(100);
/// Several times the longest answer that any model can give.
pub(super) const MAX_ANSWER_BYTES: NonZeroUsize = NonZeroUsize::new(8 << 20).unwrap();
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_DETAIL_CHARS: usize = 600;

#[derive(Clone)]
pub struct Model {
    settings: Arc<ModelSettings>,
    endpoint: Url,
    key: Option<SecretString>,
    headers: HeaderMap,
    /// Made on first use, since it reads the system's certificates.
    http: Arc<OnceCell<Client>>,
}

impl Model {
    /// `key` is the content of `settings.key`. Does no I/O, and fails only with `Account`.
    pub fn new(settings: ModelSettings, key: Option<SecretString>) -> Result<Self, ModelError> {
        let key = key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty());
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(JSON))]);
        let (name, scheme) = match settings.api {
            Api::Deepseek | Api::Openai => (AUTHORIZATION, "Bearer "),
            Api::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
                (HeaderName::from_static("x-api-key"), "")
            }
        };
        if let Some(key) = key {
            let mut value = HeaderValue::try_from(format!("{scheme}{key}")).map_err(|_| {
                ModelError::Account(format!(
                    "the key is not one line of text; {}",
                    key_advice(&settings)
                ))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let endpoint = settings.endpoint().map_err(ModelError::Account)?;
        Ok(Self {
            settings: Arc::new(settings),
            endpoint,
            key: key.map(Into::into),
            headers,
            http: Arc::default(),
        })
    }

    pub fn settings(&self) -> &ModelSettings {
        &self.settings
    }

    /// Asks for the next answer, which may be empty, and leaves pushing it to the caller. Dropping
    /// the future ends the request and leaves `transcript` fit to be asked again.
    pub async fn ask(&self, transcript: &mut Transcript) -> Result<(Answer, Usage), ModelError> {
        let mut retries = 0;
        loop {
            let failure = match self.attempt(transcript.body(&self.settings)).await {
                Ok((answer, usage)) => return Ok(complete(answer, usage, transcript)),
                Err(failure) => failure,
            };
            if failure.cause == Cause::StaleThinking && transcript.forget_reasoning() {
                tracing::info!(
                    "asking the model again without its earlier reasoning, which it refused"
                );
                continue;
            }
            self.await_retry(&failure, &mut retries).await?;
        }
    }

    /// Fails unless another try is worth it.
    pub(super) async fn await_retry(
        &self,
        failure: &Failure,
        retries: &mut u32,
    ) -> Result<(), ModelError> {
        let wait = failure
            .wait
            .unwrap_or_else(|| FIRST_WAIT.mul_f64(0.5 + fastrand::f64()) * (1 << *retries));
        let error = self.explain(failure);
        if !failure.retry || *retries == RETRIES || wait > MAX_WAIT {
            return Err(error);
        }
        tracing::debug!(%error, ?wait, "asking the model again");
        time::sleep(wait).await;
        *retries += 1;
        Ok(())
    }

    /// Returns once an answer has begun.
    pub(super) async fn send(&self, endpoint: &Url, body: Bytes) -> Result<Response, Failure> {
        let http =
            self.http.get_or_try_init(|| web::client(endpoint)).await.map_err(Failure::passing)?;
        let request = http.post(endpoint.clone()).headers(self.headers.clone()).body(body);
        let mut response = self.awake(request.send()).await?;
        if !response.status().is_success() {
            let body = self.read_up_to(&mut response, MAX_ERROR_BYTES).await.unwrap_or_default();
            let body = String::from_utf8_lossy(&body);
            return Err(Failure::from_response(
                response.status().as_u16(),
                response.headers(),
                &body,
            ));
        }
        if is_of_type(&response, "text/html") {
            return Err(Failure::new(Cause::Address, "it answered with a web page"));
        }
        Ok(response)
    }

    async fn attempt(&self, body: Bytes) -> Result<(Answer, Usage), Failure> {
        let mut response = self.send(&self.endpoint, body).await?;
        let mut reader = wire(self.settings.api).reader();
        if is_of_type(&response, JSON) {
            let body = self.read_up_to(&mut response, MAX_ANSWER_BYTES.get()).await?;
            check_size(body.len())?;
            reader.whole(&parse(&body)?);
        } else {
            self.read_stream(&mut response, &mut *reader).await?;
        }
        reader.finish(&self.settings.name)
    }

    async fn read_stream(
        &self,
        response: &mut Response,
        reader: &mut dyn Reader,
    ) -> Result<(), Failure> {
        let mut decoder = SseDecoder::with_limit(MAX_ANSWER_BYTES);
        while let Some(mut chunk) = self.awake(response.chunk()).await? {
            while let Some(event) = decoder.next(&mut chunk) {
                let SseEvent::Message(event) = event.map_err(|_| too_large())? else { continue };
                if !is_blank(&event.data) && reader.event(event.data.trim())? {
                    _ = time::timeout(LINGER, async {
                        while let Ok(Some(_)) = response.chunk().await {}
                    })
                    .await;
                    return Ok(());
                }
                check_size(reader.bytes())?;
            }
        }
        Ok(())
    }

    /// Stops reading once it has more than `limit`.
    pub(super) async fn read_up_to(
        &self,
        response: &mut Response,
        limit: usize,
    ) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while body.len() <= limit
            && let Some(chunk) = self.awake(response.chunk()).await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// Waits for the server's next sign of life.
    pub(super) async fn awake<T>(
        &self,
        sign: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Failure> {
        let seconds = self.settings.idle_seconds;
        match time::timeout(Duration::from_secs(seconds), sign).await {
            Ok(result) => result.map_err(network),
            Err(_) => Err(Failure::passing(format!(
                "it sent nothing for {seconds} s (`model.idle_seconds`)"
            ))),
        }
    }

    /// The one place where a server's words become ours.
    pub(super) fn explain(&self, failure: &Failure) -> ModelError {
        let detail = match &self.key {
            Some(key) => &failure.detail.replace(key.expose_secret(), "[key]"),
            None => &failure.detail,
        };
        let plain = |c: char| if c.is_control() { ' ' } else { c };
        let detail: String = detail.chars().take(MAX_DETAIL_CHARS).map(plain).collect();
        let server = self.endpoint.authority();
        let account = |cause: &str, fix: &str| {
            ModelError::Account(format!("{server} {cause} ({detail}); {fix}"))
        };
        match failure.cause {
            Cause::Overflow => ModelError::Overflow(detail),
            Cause::StaleThinking | Cause::Refused => ModelError::Refused(detail),
            Cause::Passing | Cause::Busy => {
                let wait = failure.wait.filter(|wait| *wait > MAX_WAIT);
                let cause = match wait {
                    Some(wait) => format!("{server} asks to wait {} s: {detail}", wait.as_secs()),
                    None => format!("{server}: {detail}"),
                };
                ModelError::Outage { cause, wait, is_busy: failure.cause == Cause::Busy }
            }
            Cause::Key => account("denied access", &key_advice(&self.settings)),
            Cause::Funds => account(
                "has no credit or quota left",
                "top up the account of `model.key`, or raise its limit",
            ),
            Cause::Name => {
                account(&format!("has no model {:?}", self.settings.name), "check `model.name`")
            }
            Cause::Setting(advice) => account("does not take a setting", advice),
            Cause::Address => account(
                &format!("serves no model at {}", self.endpoint.path()),
                "check `model.base_url` and `model.api`",
            ),
        }
    }
}

pub(super) fn is_of_type(response: &Response, kind: &str) -> bool {
    response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|it| it.as_bytes().starts_with(kind.as_bytes()))
}

fn network(error: reqwest::Error) -> Failure {
    Failure::passing(web::cause(error))
}

pub(super) fn check_size(bytes: usize) -> Result<(), Failure> {
    if bytes > MAX_ANSWER_BYTES.get() { Err(too_large()) } else { Ok(()) }
}

pub(super) fn too_large() -> Failure {
    Failure::refused(format!("the answer is over {} MiB", MAX_ANSWER_BYTES.get() >> 20))
}

fn key_advice(settings: &ModelSettings) -> String {
    match &settings.key {
        Some(Secret::Env(name)) => format!("check `model.key`, which is read from ${name}"),
        Some(Secret::File(path)) => {
            format!("check `model.key`, which is read from {}", path.display())
        }
        None => "set `model.key`".into(),
    }
}

/// Supplies what compatible servers leave out.
fn complete(mut answer: Answer, mut usage: Usage, transcript: &Transcript) -> (Answer, Usage) {
    transcript.identify(&mut answer.calls);
    for call in answer.calls.iter_mut().filter(|call| is_blank(&call.arguments)) {
        call.arguments = "{}".into();
    }
    for (tokens, bytes) in
        [(&mut usage.input, transcript.bytes()), (&mut usage.output, answer.bytes())]
    {
        if *tokens == 0 {
            *tokens = bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        }
    }
    usage.cached = usage.cached.min(usage.input);
    (answer, usage)
}
