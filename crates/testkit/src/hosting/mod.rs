//! What the fake forges share: a server on loopback, fault switches, real git and webhooks.

mod faults;
pub mod git;
mod hook;
mod http;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::request::Parts;
use axum::response::Response;

pub use self::faults::{Fault, Faults, Matching};
pub use self::hook::{Delivery, Hook};
pub use self::http::{Answer, Call, Reply, conditional, http_date, password};
use crate::loopback::Loopback;

/// Returns the URL. `complain` is told when `serve` panics.
pub fn listen<Serving: Future<Output = Reply> + Send + 'static>(
    loopback: &Loopback,
    serve: impl Fn(Parts, Bytes) -> Serving + Clone + Send + Sync + 'static,
    complain: impl Fn(String) + Clone + Send + Sync + 'static,
) -> String {
    // A task of its own goes on when the sender hangs up, as the real server would.
    let handler = move |head: Parts, body: Bytes| async move {
        response(tokio::spawn(serve(head, body)).await.unwrap_or_else(|error| {
            if error.is_panic() {
                complain(format!("the fake forge failed: {error}"));
            }
            Reply::empty(500)
        }))
    };
    let (address, answer_with) = loopback.bind();
    answer_with(Router::new().fallback(handler).layer(DefaultBodyLimit::disable()));
    format!("http://{address}")
}

fn response(reply: Reply) -> Response {
    let head = Response::builder().status(reply.status);
    let head = reply.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
    head.body(Body::from(reply.body)).unwrap()
}
