//! The model as the sandbox sees it. Every command there can ask, so each call is a step of the
//! Ticket's: let through by its Worker, and paid for from its budget.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent::{Dialect, Exchange, Foreign, ModelError, Rejection};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use domain::{Spending, Usage};
use futures_util::stream;
use sandbox::Service;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Event, serve_each};
use crate::commands::Seat;
use crate::models::{self, Role};
use crate::shared::Shared;
use crate::worker::ledger::Ledger;

/// As many as the built-in Worker and its delegates make. More wait their turn.
const AT_ONCE: usize = 5;
const CONNECTIONS: usize = 64;
const MAX_REQUEST: usize = 32 << 20;
/// In the words by which agents know to compact their history.
const OVERFLOW: &str = "prompt is too long: it exceeds the model's maximum context length \
                        (context_length_exceeded)";

/// Why the agent's latest call has no answer.
#[derive(Clone)]
pub enum Trouble {
    Passing(String),
    Rejected(Rejection),
}

impl Trouble {
    fn of(error: &ModelError) -> Self {
        match error {
            ModelError::Overflow(_) => Self::Rejected(Rejection::Overflow),
            ModelError::Refused(why) => Self::Rejected(Rejection::Refused(why.clone())),
            ModelError::Outage { .. } | ModelError::Account(_) => Self::Passing(error.to_string()),
        }
    }
}

/// What became of a call.
enum Outcome {
    Abandoned,
    Rejected(Rejection),
    /// With the answer's last piece, or what broke it off.
    Ended(Result<String, ModelError>),
}

pub struct Relay {
    shared: Arc<Shared>,
    seat: Seat,
    key: String,
    events: mpsc::Sender<Event>,
    room: Arc<Semaphore>,
    trouble: Mutex<Option<Trouble>>,
    is_crowded: AtomicBool,
    has_answered: AtomicBool,
    calls: TaskTracker,
    closed: CancellationToken,
}

/// Takes the answer's content type.
type Head = Option<oneshot::Sender<Result<&'static str, Rejection>>>;
type Pieces = mpsc::Sender<io::Result<String>>;

impl Relay {
    pub fn new(ledger: &Ledger, key: &str, events: mpsc::Sender<Event>) -> Arc<Self> {
        Arc::new(Self {
            shared: ledger.shared.clone(),
            seat: ledger.seat,
            key: key.into(),
            events,
            room: Arc::new(Semaphore::new(AT_ONCE)),
            trouble: Mutex::default(),
            is_crowded: AtomicBool::default(),
            has_answered: AtomicBool::default(),
            calls: TaskTracker::new(),
            closed: CancellationToken::new(),
        })
    }

    pub async fn serve(self: Arc<Self>, service: Service) {
        let router = Router::new().fallback(move |request: Request| self.clone().answer(request));
        let router = router.layer(DefaultBodyLimit::max(MAX_REQUEST));
        serve_each(service, CONNECTIONS, move |client| web::converse(client, router.clone())).await;
    }

    /// Cuts off the calls under way, and returns once they are booked.
    pub async fn close(&self) {
        self.closed.cancel();
        self.calls.close();
        self.calls.wait().await;
    }

    /// Whether the latest answer that called tools called several. Agents run those at once, and
    /// may tell of one only after another has arrived here.
    pub fn is_crowded(&self) -> bool {
        self.is_crowded.load(Ordering::Relaxed)
    }

    /// Whether an answer for the agent's own loop has arrived whole.
    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    pub fn take_trouble(&self) -> Option<Trouble> {
        self.set_trouble(None)
    }

    fn set_trouble(&self, trouble: Option<Trouble>) -> Option<Trouble> {
        let mut known = self.trouble.lock().expect("nothing panics while it holds this");
        std::mem::replace(&mut known, trouble)
    }

    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let headers = request.headers();
        let header = |name: &str| headers.get(name).and_then(|it| it.to_str().ok());
        let bearer = header(AUTHORIZATION.as_str()).and_then(|it| it.strip_prefix("Bearer "));
        // Where nothing confines the sandbox, its loopback is the whole machine's.
        if ![bearer, header("x-api-key")].contains(&Some(self.key.as_str())) {
            return refusal(StatusCode::UNAUTHORIZED, "the key must be $SUPERAGENT_RELAY_KEY");
        }
        let path = request.uri().path().strip_prefix("/v1");
        let dialect = Dialect::ALL.into_iter().find(|it| Some(it.path()) == path);
        let Some(dialect) = dialect.filter(|_| request.method() == Method::POST) else {
            let only =
                "only POST to /v1/chat/completions, /v1/responses and /v1/messages is served";
            return refusal(StatusCode::NOT_FOUND, only);
        };
        let turn = self.room.clone().acquire_owned().await.expect("it is never closed");
        let read = match Bytes::from_request(request, &()).await {
            Ok(body) => Foreign::read(dialect, &body, &self.shared.config().terms.credentials)
                .map_err(Rejection::Refused),
            Err(why) if why.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(Rejection::Overflow),
            // That says nothing against the conversation.
            Err(_) => return refusal(StatusCode::BAD_REQUEST, "the request broke off"),
        };
        let request = match read {
            Ok(request) => request,
            Err(rejection) => return self.reject(rejection),
        };
        let (leave, given) = oneshot::channel();
        if self.events.send(Event::Step(leave)).await.is_err() || given.await.is_err() {
            return refusal(StatusCode::BAD_REQUEST, "this turn has been interrupted");
        }
        let ((head, begun), (pieces, mut body)) = (oneshot::channel(), mpsc::channel(4));
        // A task of its own, since the call must be booked even if the agent hangs up.
        self.calls.spawn(self.clone().call(request, Some(head), pieces, turn));
        match begun.await {
            Ok(Ok(kind)) => {
                let body = Body::from_stream(stream::poll_fn(move |cx| body.poll_recv(cx)));
                ([(CONTENT_TYPE, kind)], body).into_response()
            }
            Ok(Err(rejection)) => self.reject(rejection),
            Err(_) => refusal(StatusCode::BAD_REQUEST, "this turn is over"),
        }
    }

    fn reject(&self, rejection: Rejection) -> Response {
        self.set_trouble(Some(Trouble::Rejected(rejection.clone())));
        let why = match rejection {
            Rejection::Overflow => OVERFLOW.into(),
            Rejection::Refused(why) => self.shared.config().terms.credentials.redact(why),
        };
        refusal(StatusCode::BAD_REQUEST, &why)
    }

    async fn call(
        self: Arc<Self>,
        request: Foreign,
        mut head: Head,
        pieces: Pieces,
        _turn: OwnedSemaphorePermit,
    ) {
        // An aside may outlast the agent's turn, and says nothing of how that went.
        let matters = request.has_tools();
        let note = |trouble| matters.then(|| self.set_trouble(trouble));
        note(Some(Trouble::Passing("the agent gave up waiting for the model".into())));
        let (mut exchange, mut ledger) =
            (Exchange::new(request), Ledger::new(self.shared.clone(), self.seat));
        let outcome = tokio::select! {
            biased;
            () = self.closed.cancelled() => Outcome::Abandoned,
            () = pieces.closed() => Outcome::Abandoned,
            outcome = self.pass(&mut exchange, &ledger, &mut head, &pieces) => outcome,
        };
        // Before the answer's end, so that the next step is judged with this one paid for. A
        // rejected call is a step too, or an agent could repeat it for ever.
        let rejected = matches!(outcome, Outcome::Rejected(_)).then(Usage::default);
        if let Some(usage) = exchange.usage().or(rejected) {
            let priced =
                self.shared.config().models.as_ref().map(|it| it.price(Role::Worker, usage)).ok();
            ledger.book(priced.unwrap_or(Spending { usage, cost: None })).await;
        }
        match outcome {
            Outcome::Abandoned => {}
            Outcome::Rejected(why) => drop(head.map(|it| it.send(Err(why)))),
            Outcome::Ended(last) => {
                self.has_answered.fetch_or(matters && last.is_ok(), Ordering::Relaxed);
                note(last.as_ref().err().map(Trouble::of));
                self.closed.run_until_cancelled(pieces.send(last.map_err(io::Error::other))).await;
            }
        }
    }

    /// Passes on all of an answer but its last piece.
    async fn pass(
        &self,
        exchange: &mut Exchange,
        Ledger { desk, .. }: &Ledger,
        head: &mut Head,
        pieces: &Pieces,
    ) -> Outcome {
        let opening = models::persist(&self.shared, Role::Worker, exchange);
        match desk.vigil.excuse(Duration::MAX, opening).await {
            Ok((kind, _)) => drop(head.take().map(|it| it.send(Ok(kind)))),
            Err(why) => return Outcome::Rejected(why),
        }
        let config = self.shared.config();
        let streaming = async {
            loop {
                let piece = match exchange.next_piece().await {
                    Ok(piece) => piece,
                    Err(error) => return Outcome::Ended(Err(error)),
                };
                if piece.calls > 0 {
                    self.is_crowded.store(piece.calls > 1, Ordering::Relaxed);
                }
                let text = config.terms.credentials.redact(piece.text);
                if piece.is_last {
                    return Outcome::Ended(Ok(text));
                } else if pieces.send(Ok(text)).await.is_err() {
                    return Outcome::Abandoned;
                }
            }
        };
        desk.vigil.excuse(config.settings.watchdog.stall(), streaming).await
    }
}

/// In a shape that the clients of all three formats read.
fn refusal(status: StatusCode, why: &str) -> Response {
    let code = (why == OVERFLOW).then_some("context_length_exceeded");
    let error = json!({"type": "invalid_request_error", "code": code, "message": why});
    let body = json!({"type": "error", "error": error}).to_string();
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}
