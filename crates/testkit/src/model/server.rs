//! The HTTP server that runs a script.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::request::{Flavour, Request};
use super::say::Say;
use super::{render, rules};
use crate::PATIENCE;
use crate::loopback::Loopback;

const KEEP_ALIVE: Duration = Duration::from_millis(50);

/// Runs on threads of its own until dropped. If its script panicked, the drop fails the test.
pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
    _loopback: Loopback,
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Say + Send + Sync>,
    recording: bool,
    requests: Mutex<Vec<Request>>,
    changed: Condvar,
    panic: OnceLock<String>,
}

impl ModelServer {
    /// The script may block to hold an answer back; other requests go on meanwhile.
    pub fn start(script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> Self {
        Self::launch(Box::new(script), true)
    }

    /// For benchmarks: requests are neither kept nor checked, and are parsed only if the script reads them.
    pub fn unrecorded(script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> Self {
        Self::launch(Box::new(script), false)
    }

    /// The `base_url` for the `deepseek` and `anthropic` apis.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The `base_url` for the `openai` api, and for the Responses API.
    pub fn openai_url(&self) -> String {
        format!("{}/v1", self.url())
    }

    /// Every request so far, answered or not, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The first request that fits, past or future. Panics at last with those that did not.
    #[track_caller]
    pub fn wait_for(&self, fits: impl Fn(&Request) -> bool) -> Request {
        let mut found = None;
        let waiting = |requests: &mut Vec<Request>| {
            found = requests.iter().find(|request| fits(request)).cloned();
            found.is_none() && self.shared.panic.get().is_none()
        };
        drop(self.shared.changed.wait_timeout_while(
            self.shared.requests.lock().unwrap(),
            PATIENCE,
            waiting,
        ));
        let Some(request) = found else {
            let why = self.shared.panic.get().map_or("no such request came", String::as_str);
            panic!("{why}; the model got {:#?}", self.requests());
        };
        request
    }

    fn launch(script: Box<dyn Fn(&Request) -> Say + Send + Sync>, recording: bool) -> Self {
        let shared = Arc::new(Shared {
            script,
            recording,
            requests: Mutex::default(),
            changed: Condvar::new(),
            panic: OnceLock::new(),
        });
        let route = |flavour| {
            post(move |State(shared), ConnectInfo(peer), head: Parts, body: Bytes| {
                serve(shared, Request::new(flavour, peer, head, body))
            })
        };
        let app = Router::new()
            .route("/chat/completions", route(Flavour::Deepseek))
            .route("/v1/chat/completions", route(Flavour::Openai))
            .route("/v1/responses", route(Flavour::Responses))
            .route("/v1/messages", route(Flavour::Anthropic))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let loopback = Loopback::start();
        let (address, serve) = loopback.bind();
        serve(app);
        Self { address, shared, _loopback: loopback }
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        if let Some(panic) = self.shared.panic.get().filter(|_| !thread::panicking()) {
            panic!("{panic}");
        }
    }
}

impl Shared {
    fn respond(&self, request: &Request) -> Response {
        let fault = self.recording.then(|| rules::check(request).err()).flatten();
        let response =
            response(request, fault.as_deref().map_or_else(|| (self.script)(request), invalid));
        request.mark_answered(fault);
        response
    }
}

async fn serve(shared: Arc<Shared>, request: Request) -> Response {
    if shared.recording {
        shared.requests.lock().unwrap().push(request.clone());
        shared.changed.notify_all();
    }
    let running = tokio::task::spawn_blocking({
        let (shared, request) = (shared.clone(), request.clone());
        move || shared.respond(&request)
    });
    let response = running.await.unwrap_or_else(|error| {
        let say = invalid("the model's script panicked");
        if error.is_panic() {
            shared.panic.get_or_init(|| format!("the model's script failed: {error}"));
        }
        response(&request, say)
    });
    // Holding the lock means that no waiter is between its check and its sleep.
    let _requests = shared.requests.lock();
    shared.changed.notify_all();
    response
}

fn invalid(fault: &str) -> Say {
    Say::error(
        400,
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": fault}}),
    )
}

fn response(request: &Request, mut say: Say) -> Response {
    let mut response = if let Some((status, body)) = say.raw.take() {
        (StatusCode::from_u16(status).unwrap(), [(CONTENT_TYPE, "application/json")], body)
            .into_response()
    } else {
        let queue =
            stream::iter(0..say.queued.as_millis() / KEEP_ALIVE.as_millis()).then(|_| async {
                tokio::time::sleep(KEEP_ALIVE).await;
                ": keep-alive\n\n".to_owned()
            });
        let events =
            queue.chain(stream::iter(render::events(request, &say))).map(Ok::<_, Infallible>);
        ([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response()
    };
    for (name, value) in say.headers {
        response.headers_mut().insert(HeaderName::try_from(name).unwrap(), value.parse().unwrap());
    }
    response
}
