//! Passing a [`Foreign`] request to the model and its answer back, and counting what that used.

use std::time::Duration;

use bytes::Bytes;
use domain::Usage;
use reqwest::{Response, Url};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use tokio::time::timeout;

use super::BYTES_PER_TOKEN;
use super::client::{JSON, MAX_ANSWER_BYTES, Model, check_size, is_of_type, too_large};
use super::error::{Cause, Failure, ModelError};
use super::foreign::{Dialect, Foreign};
use super::wire::{Reader, count, is_blank, parse, string, wire};

const NO_RESPONSES: &str = "the agent speaks OpenAI's Responses format, which the server at \
                            `model.base_url` does not offer. Choose another provider or agent";

/// How long a stream is held back while the model has written nothing. Providers tell of an empty
/// account, a rate limit or an overflow within it too, and the asker must not hear a start first.
const HOLD: Duration = Duration::from_secs(8);

/// One request and its answer. Wherever it is broken off, [`usage`](Self::usage) holds.
pub struct Exchange {
    request: Foreign,
    /// The estimated tokens of a request that was sent and not turned down.
    sent: Option<u64>,
    answer: Option<Incoming>,
}

struct Incoming {
    model: Model,
    response: Response,
    /// `None` if the answer comes whole.
    decoder: Option<SseDecoder>,
    meter: Meter,
    /// Read, and not yet passed on.
    held: String,
    is_whole: bool,
}

/// A part of an answer, as it goes on the wire.
pub struct Piece {
    pub text: String,
    pub is_last: bool,
    /// How many calls the answer has begun so far.
    pub calls: usize,
}

impl Exchange {
    pub fn new(request: Foreign) -> Self {
        Self { request, sent: None, answer: None }
    }

    /// Returns once the answer has begun, with its content type.
    pub async fn open(&mut self, model: &Model) -> Result<&'static str, ModelError> {
        let (settings, dialect) = (model.settings(), self.request.dialect);
        dialect.fits(settings.api).map_err(ModelError::Refused)?;
        let endpoint = settings.endpoint_of(dialect).map_err(ModelError::Account)?;
        let mut body = self.request.body(settings);
        let mut retries = 0;
        loop {
            self.sent = Some(tokens(body.len()).min(settings.context_tokens));
            let mut failure = match self.begin(model, &endpoint, body.clone()).await {
                Ok(kind) => return Ok(kind),
                Err(failure) => failure,
            };
            (self.sent, self.answer) = (None, None);
            if failure.cause == Cause::StaleThinking && self.request.forget_thinking() {
                body = self.request.body(settings);
                continue;
            }
            // These are this request's own faults, and must not pause everybody's work.
            match failure.cause {
                Cause::Setting(_) => failure.cause = Cause::Refused,
                Cause::Address if dialect == Dialect::Responses => {
                    failure = Failure::refused(NO_RESPONSES);
                }
                _ => {}
            }
            model.await_retry(&failure, &mut retries).await?;
        }
    }

    async fn begin(
        &mut self,
        model: &Model,
        endpoint: &Url,
        body: Bytes,
    ) -> Result<&'static str, Failure> {
        let response = model.send(endpoint, body).await?;
        let streams = !is_of_type(&response, JSON);
        let answer = self.answer.insert(Incoming {
            model: model.clone(),
            response,
            decoder: streams.then(|| SseDecoder::with_limit(MAX_ANSWER_BYTES)),
            meter: match self.request.dialect {
                Dialect::Responses => {
                    Meter::Responses { usage: Usage::default(), bytes: 0, calls: 0 }
                }
                Dialect::Chat | Dialect::Messages => {
                    Meter::Own(wire(model.settings().api).reader())
                }
            },
            held: String::new(),
            is_whole: false,
        });
        // Only the reading of a stream can be broken off and taken up again.
        let limit = if streams { HOLD } else { Duration::MAX };
        timeout(limit, answer.hold_until_written()).await.unwrap_or(Ok(()))?;
        Ok(if streams { "text/event-stream" } else { JSON })
    }

    /// Whole events only, so that a search for credentials misses none at a seam.
    ///
    /// # Panics
    /// Before [`open`](Self::open) has succeeded.
    pub async fn next_piece(&mut self) -> Result<Piece, ModelError> {
        let answer = self.answer.as_mut().expect("the exchange is open");
        let has_held = answer.is_whole || !answer.held.is_empty();
        let text =
            if has_held { Ok(std::mem::take(&mut answer.held)) } else { answer.read().await };
        match text {
            Ok(text) => Ok(Piece { text, is_last: answer.is_whole, calls: answer.meter.calls() }),
            Err(failure) => Err(answer.model.explain(&failure)),
        }
    }

    /// As the provider told it, or else estimated. `None` if nothing is owed.
    pub fn usage(&self) -> Option<Usage> {
        let (estimate, mut usage) = (self.sent?, Usage::default());
        if let Some(Incoming { meter, is_whole, .. }) = &self.answer {
            let bytes;
            (usage, bytes) = meter.reading();
            if !is_whole || usage.output == 0 {
                usage.output = usage.output.max(tokens(bytes));
            }
        }
        if usage.input == 0 {
            usage.input = estimate;
        }
        Some(Usage { cached: usage.cached.min(usage.input), ..usage })
    }
}

fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

impl Incoming {
    async fn hold_until_written(&mut self) -> Result<(), Failure> {
        while !self.is_whole && self.meter.reading().1 == 0 {
            let text = self.read().await?;
            self.held += &text;
            check_size(self.held.len())?;
        }
        Ok(())
    }

    async fn read(&mut self) -> Result<String, Failure> {
        let Self { model, response, decoder, meter, is_whole, .. } = self;
        let Some(decoder) = decoder else {
            let body = model.read_up_to(response, MAX_ANSWER_BYTES.get()).await?;
            check_size(body.len())?;
            meter.whole(&parse(&body)?);
            *is_whole = true;
            return Ok(String::from_utf8_lossy(&body).into());
        };
        let Some(mut chunk) = model.awake(response.chunk()).await? else {
            // Some servers leave out the last event.
            *is_whole = matches!(meter, Meter::Own(reader) if reader.has_ended());
            return if *is_whole { Ok(String::new()) } else { Err(Failure::unfinished()) };
        };
        let mut text = String::new();
        while !*is_whole && let Some(event) = decoder.next(&mut chunk) {
            let SseEvent::Message(event) = event.map_err(|_| too_large())? else { continue };
            *is_whole = !is_blank(&event.data) && meter.event(event.data.trim())?;
            check_size(meter.reading().1)?;
            if event.event != "message" {
                text += &format!("event: {}\n", event.event);
            }
            text += &format!("data: {}\n\n", event.data.replace('\n', "\ndata: "));
        }
        // The asker has time limits too, and so is shown every sign of life.
        Ok(if text.is_empty() { ":\n\n".into() } else { text })
    }
}

enum Meter {
    Own(Box<dyn Reader>),
    Responses { usage: Usage, bytes: usize, calls: usize },
}

impl Meter {
    /// As [`Reader::event`].
    fn event(&mut self, data: &str) -> Result<bool, Failure> {
        let (bytes, calls) = match self {
            Self::Own(reader) => return reader.event(data),
            Self::Responses { bytes, calls, .. } => (bytes, calls),
        };
        let event = parse(data.as_bytes())?;
        *bytes += string(&event["delta"]).len();
        let is_call = string(&event["item"]["type"]).ends_with("_call");
        *calls += usize::from(is_call && event["type"] == "response.output_item.added");
        if let Some(failure) = Failure::within(&event["response"]) {
            return Err(failure);
        }
        self.whole(&event["response"]);
        Ok(matches!(string(&event["type"]), "response.completed" | "response.incomplete"))
    }

    fn whole(&mut self, body: &Value) {
        match (self, &body["usage"]) {
            (Self::Own(reader), _) => reader.whole(body),
            (Self::Responses { usage, .. }, told @ Value::Object(_)) => {
                *usage = Usage {
                    input: count(&told["input_tokens"]),
                    cached: count(&told["input_tokens_details"]["cached_tokens"]),
                    output: count(&told["output_tokens"]),
                };
            }
            (Self::Responses { .. }, _) => {}
        }
    }

    fn calls(&self) -> usize {
        match self {
            Self::Own(reader) => reader.calls(),
            Self::Responses { calls, .. } => *calls,
        }
    }

    /// What the provider has told so far, and the bytes that the model has written.
    fn reading(&self) -> (Usage, usize) {
        match self {
            Self::Own(reader) => (reader.usage(), reader.bytes()),
            Self::Responses { usage, bytes, .. } => (*usage, *bytes),
        }
    }
}
