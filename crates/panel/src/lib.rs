//! The web pages and the HTTP API. They give the daemon the same commands as the command line, and
//! show its views. Nothing here knows SQL or a rule of the domain.

mod api;
mod assets;
mod guard;
mod keys;
mod live;
mod pages;
mod phrases;
mod server;
mod settings;
mod sign_in;
mod ui;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};

use self::keys::Keys;
pub use self::server::serve;
pub use self::sign_in::sign_in_link;
use self::visit::{Answer, Failure, Visit};

/// The state of every route.
#[derive(Clone)]
struct Panel {
    daemon: daemon::Handle,
    /// The name that commands go under. Their authority comes from the token.
    operator: String,
    keys: Arc<Keys>,
}

/// The guard stands before whatever is merged here, and limits its bodies.
fn router(panel: Panel) -> Router {
    Router::new()
        .merge(api::routes())
        .merge(pages::routes())
        .merge(settings::routes())
        .route("/healthz", get(async || "ok\n"))
        .route("/assets/{name}", get(assets::serve))
        .route("/events", get(live::events))
        .route("/preferences", post(visit::prefer))
        .route("/sign-in", get(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .method_not_allowed_fallback(async |v: Visit| v.wrong_method())
        .fallback(async |v: Visit| v.not_found())
        .layer(DefaultBodyLimit::disable())
        .layer(axum::middleware::from_fn_with_state(panel.clone(), guard::guard))
        .with_state(panel)
}
