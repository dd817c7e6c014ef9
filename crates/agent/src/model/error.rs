//! Why a request failed, and who can mend it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::wire::string;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// Compact the transcript and ask again.
    #[error("the conversation is too long for the model: {0}")]
    Overflow(String),
    /// May pass with time. A few quick retries have failed, or the server asks for a long `wait`.
    #[error("the model is unavailable: {cause}")]
    Outage {
        cause: String,
        wait: Option<Duration>,
        /// A rate limit or a full server, which says nothing against this request.
        is_busy: bool,
    },
    /// Only the operator can mend it. The text names the cause and the setting to fix.
    #[error("the model cannot be used: {0}")]
    Account(String),
    /// This request will not succeed as it is, though others may.
    #[error("the model refused the request: {0}")]
    Refused(String),
}

/// One failed attempt. `detail` may quote the server, and so the key.
#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
    pub retry: bool,
    /// How long the server asks us to stay away.
    pub wait: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    Overflow,
    Passing,
    /// A rate limit, or a server that has too much to do.
    Busy,
    Key,
    Funds,
    Name,
    Address,
    /// With advice on the setting that the model does not take.
    Setting(&'static str),
    /// Anthropic no longer takes a thinking block that it once gave.
    StaleThinking,
    Refused,
}

// Providers agree on no codes, so these are sought in an error's code, type and message alike.
const FUNDS: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "credit_balance",
    "credit balance",
    "spend_limit",
    "spend limit",
    "api usage limits",
    "billing_error",
    "billing_hard_limit",
];
const OVERFLOW: &[&str] = &[
    "context_length",
    "context length",
    "context_size",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "too long for this model",
    "request_too_large",
    "input token count",
    "maximum prompt length",
    "range of input length",
    "exceeded model token limit",
    "reduce the length of the messages",
];
/// The model cannot give as long an answer as `max_output_tokens` allows.
const OUTPUT_LIMIT: &[&str] =
    &["max_tokens is too large", "range of max_tokens", "maximum allowed number of output tokens"];
/// Claude models differ in whether their thinking can be turned off, or given a level.
const THINKING: &[&str] = &[
    "thinking.type.",
    "to turn thinking off",
    "adaptive thinking is not supported",
    "does not support the effort parameter",
];
const KEY: &[&str] = &["authentication_error", "invalid_api_key", "api key not valid"];
const NAME: &[&str] =
    &["model_not_found", "model not exist", "invalid model", "not a valid model", "unknown model"];
const STALE_THINKING: &[&str] = &[
    "bound to a different conversation",
    "`thinking`",
    "`redacted_thinking`",
    "thinking.signature",
];
const SETTINGS: &[(&str, &str)] = &[
    ("use 'max_completion_tokens'", "set `model.max_tokens_field` to \"max_completion_tokens\""),
    ("reasoning_effort", "set `model.reasoning` to \"off\", or leave it out"),
    ("temperature", "leave out `model.temperature`"),
    ("tool_choice", "leave out `model.tool_choice`"),
];

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        let retry = matches!(cause, Cause::Passing | Cause::Busy);
        Self { cause, detail: detail.into(), retry, wait: None }
    }

    pub fn passing(detail: impl Into<String>) -> Self {
        Self::new(Cause::Passing, detail)
    }

    pub fn refused(detail: impl Into<String>) -> Self {
        Self::new(Cause::Refused, detail)
    }

    pub fn unfinished() -> Self {
        Self::passing("the answer broke off before its end")
    }

    /// A response whose status is not a success.
    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let said = serde_json::from_str(body)
            .map_or_else(|_| body.trim().to_owned(), |body| message(&body));
        let mut failure = Self::new(cause(status, body), format!("HTTP {status}: {said}"));
        let header = |name| headers.get(name)?.to_str().ok();
        let delay = |name, unit: f64| {
            Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
        };
        failure.wait = delay("retry-after-ms", 0.001).or_else(|| delay("retry-after", 1.0));
        if let (Cause::Passing | Cause::Busy | Cause::Refused, Some(Ok(retry))) =
            (failure.cause, header("x-should-retry").map(str::parse))
        {
            failure.retry = retry;
        }
        failure
    }

    /// The error in an event or body that came with HTTP 200, if it holds one.
    pub fn within(body: &Value) -> Option<Self> {
        let error = body.get("error").filter(|error| !error.is_null())?;
        let code = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|c| (400..600).contains(c));
        let is = |kind| ["type", "code"].iter().any(|field| string(&error[field]).contains(kind));
        let kinds = [("rate_limit", 429), ("overloaded", 529), ("invalid_request_error", 400)];
        let status = code.or(kinds.iter().find(|it| is(it.0)).map(|it| it.1)).unwrap_or(500);
        Some(Self::new(cause(status, &error.to_string()), message(body)))
    }
}

fn message(body: &Value) -> String {
    let places = [&body["error"]["message"], &body["error"], &body["message"]];
    places.into_iter().find_map(Value::as_str).map_or_else(|| body.to_string(), str::to_owned)
}

fn cause(status: u16, body: &str) -> Cause {
    let body = body.to_lowercase();
    let says = |marks: &[&str]| marks.iter().any(|mark| body.contains(mark));
    match status {
        402 => Cause::Funds,
        _ if says(FUNDS) => Cause::Funds,
        // A gateway's moderation objects to this request, and not to the key.
        403 if says(&["input was flagged"]) => Cause::Refused,
        401 | 403 => Cause::Key,
        // By itself it is over the account's tokens a minute, so no wait helps.
        429 if says(&["request too large"]) => Cause::Overflow,
        429 => Cause::Busy,
        408 | 409 => Cause::Passing,
        413 => Cause::Overflow,
        _ if says(OVERFLOW) => Cause::Overflow,
        _ if says(KEY) => Cause::Key,
        _ if says(NAME) => Cause::Name,
        503 | 529 => Cause::Busy,
        500.. => Cause::Passing,
        404 if body.contains("model") => Cause::Name,
        300..=399 | 404 | 405 => Cause::Address,
        _ if says(OUTPUT_LIMIT) => Cause::Setting("lower `model.max_output_tokens`"),
        _ if says(THINKING) => Cause::Setting("leave out `model.reasoning`"),
        _ if says(STALE_THINKING) => Cause::StaleThinking,
        _ => {
            let unsupported = says(&["unsupported", "not support", "deprecated"]);
            let setting = SETTINGS.iter().find(|(mark, _)| unsupported && body.contains(mark));
            setting.map_or(Cause::Refused, |(_, advice)| Cause::Setting(advice))
        }
    }
}
