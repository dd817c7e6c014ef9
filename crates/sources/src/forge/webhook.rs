//! Signed webhooks. They only make hearing quicker: polling finds whatever one of them misses.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::post;
use domain::Secret;
use futures_util::StreamExt;
use futures_util::stream::poll_fn;
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::compose::Place;
use super::listen::Listener;
use super::poll::Poller;
use super::round::{Found, Heard};
use super::taken::Taken;
use super::{Fault, Happening, PullState, Result};
use crate::{Followed, SourceError};

/// Several times the longest comment on the longest issue.
const BODY_BYTES: usize = 2 << 20;
const AT_ONCE: usize = 64;
/// A forge waits ten seconds for its answer.
const DEADLINE: Duration = Duration::from_secs(8);
const REBIND: Duration = Duration::from_secs(1);
/// Between an event and the change that it makes to its issue.
const SLACK: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    #[schemars(title = "Webhook address", description = "Optional, such as `127.0.0.1:3083`.")]
    #[schemars(extend("zh" = ["Webhook 监听地址", "可选，例如 `127.0.0.1:3083`。"]))]
    pub listen: SocketAddr,
    #[schemars(title = "Webhook secret", description = "Where it is kept.")]
    #[schemars(extend("zh" = ["Webhook 密钥", "填写它的存放位置。"]))]
    pub secret: Secret,
}

/// The text shows in the forge's list of deliveries.
type Outcome = (StatusCode, &'static str);
const LATER: Outcome = (StatusCode::SERVICE_UNAVAILABLE, "Not stored now. Polling will find it.");
const IGNORED: Outcome = (StatusCode::OK, "Nothing to store.");

struct Posted {
    headers: HeaderMap,
    body: Bytes,
    answer: oneshot::Sender<Outcome>,
}

pub async fn serve(
    webhook: &Webhook,
    listener: &Listener<'_>,
    pollers: &[Poller<'_>],
) -> Result<Infallible, SourceError> {
    loop {
        let socket = TcpListener::bind(webhook.listen)
            .await
            .map_err(|error| format!("webhooks cannot be received on {}: {error}", webhook.listen));
        let why = match (listener.reveal)(&webhook.secret).and(socket) {
            Ok(socket) => {
                listener.health.set("webhook", Vec::new()).await;
                receive(socket, webhook, listener, pollers).await;
                "the webhook listener has stopped".into()
            }
            Err(why) => why,
        };
        listener.health.set("webhook", vec![Fault::Passing(why)]).await;
        sleep(REBIND).await;
    }
}

async fn receive(
    socket: TcpListener,
    webhook: &Webhook,
    listener: &Listener<'_>,
    pollers: &[Poller<'_>],
) {
    let (queue, mut posted) = mpsc::channel(AT_ONCE);
    let slots = Arc::new(Semaphore::new(AT_ONCE));
    let handler = async move |request: Request| {
        let outcome = timeout(DEADLINE, hand_over(request, &queue, &slots)).await;
        // A connection that stayed open would outlive this listener.
        let (status, text) = outcome.ok().flatten().unwrap_or(LATER);
        (status, [(header::CONNECTION, "close")], text)
    };
    let server = web::serve(socket, Router::new().fallback_service(post(handler)));

    // One project's deliveries are stored in the order in which they came.
    let lanes: Vec<_> = pollers.iter().map(|poller| (poller, Mutex::new(()))).collect();
    let take = async |Posted { headers, body, answer }| {
        let outcome = timeout(DEADLINE, take(webhook, listener, &lanes, &headers, &body)).await;
        let _ = answer.send(outcome.unwrap_or(LATER));
    };
    let taking = poll_fn(|context| posted.poll_recv(context)).for_each_concurrent(AT_ONCE, take);
    tokio::select! {
        () = server => {}
        () = taking => {}
    }
}

async fn hand_over(
    request: Request,
    queue: &mpsc::Sender<Posted>,
    slots: &Semaphore,
) -> Option<Outcome> {
    let _slot = slots.acquire().await;
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, BODY_BYTES).await else {
        return Some((StatusCode::PAYLOAD_TOO_LARGE, "The payload is over 2 MiB, or was cut off."));
    };
    let (answer, outcome) = oneshot::channel();
    queue.send(Posted { headers: head.headers, body, answer }).await.ok()?;
    outcome.await.ok()
}

async fn take(
    webhook: &Webhook,
    Listener { platform, reveal, .. }: &Listener<'_>,
    lanes: &[(&Poller<'_>, Mutex<()>)],
    headers: &HeaderMap,
    body: &[u8],
) -> Outcome {
    let Ok(secret) = reveal(&webhook.secret) else { return LATER };
    if !platform.is_signed(headers, body, secret.expose_secret()) {
        return (StatusCode::UNAUTHORIZED, "The signature does not fit the webhook's secret.");
    }
    let delivery = match platform.delivery(headers, body) {
        Ok(Some(delivery)) => delivery,
        Ok(None) => return IGNORED,
        Err(_) => return (StatusCode::BAD_REQUEST, "Unreadable. Send application/json."),
    };
    let Some((poller, lane)) = lanes.iter().find(|(it, _)| it.project == delivery.project) else {
        return (StatusCode::OK, "No repository in the settings has this project.");
    };
    let _turn = lane.lock().await;
    let Some(place) = poller.place_with(delivery.visibility).await else { return LATER };
    let stored = match hear(poller, &place, delivery.happening).await {
        Ok(heard) if heard.is_empty() => return IGNORED,
        Ok(heard) => poller.store(Found { heard, ..Found::default() }).await.ok(),
        Err(_) => None,
    };
    if stored.is_some_and(|held| held.heard.is_empty()) {
        return (StatusCode::OK, "Stored.");
    }
    poller.wake.notify_one();
    LATER
}

async fn hear(
    poller: &Poller<'_>,
    place: &Place<'_>,
    happening: Happening,
) -> Result<Vec<Heard>, SourceError> {
    let wake_if = |matters: bool| {
        if matters {
            poller.wake.notify_one();
        }
        Vec::new()
    };
    let is_default = |branch: &str| poller.hears_ci() && branch == place.default_branch;
    Ok(match happening {
        Happening::Issue(issue) => vec![place.issue(&issue).into()],
        Happening::Pull(detail) => vec![place.opened(&detail.issue, &detail.pull.branch).into()],
        // An end that was stored before its Ticket followed the pull request would be lost on it.
        Happening::Ended(mut detail) => {
            let followed = poller.listener.intake.followed().await?;
            let is_it =
                |it: &Followed| it.place == place.project && it.thread == detail.pull.thread;
            let is_followed = followed.iter().any(|it| it.pull && is_it(it));
            // A delivery may come late, when the pull request has been reopened.
            if is_followed && detail.pull.state == PullState::Closed {
                detail = place.platform.pull(place.project, &detail.pull.thread).await?;
            }
            place.ended(&detail).filter(|_| is_followed).into_iter().map(Heard::from).collect()
        }
        Happening::Comment { comment, mut issue, is_first } => {
            let message = place.comment(&comment);
            if issue.post.updated <= comment.created + SLACK {
                issue.post.updated = comment.created;
                vec![place.below(issue, message, is_first).await?]
            } else {
                place.with_past(vec![message]).await?
            }
        }
        // The payload lacks the id of an assignment, and the comments of a review.
        Happening::Assigned { issue, to } if to == place.me.id => {
            let taken = Taken::new(place.start.max(issue.post.updated - 5 * SLACK));
            place.hear_assignments(&issue, &taken).await?
        }
        Happening::Assigned { .. } => Vec::new(),
        Happening::Review(review) => {
            place
                .hear_reviews(&review.post.id.thread, &[], &Taken::new(review.post.created))
                .await?
        }
        Happening::Inline(inline) => {
            let taken = Taken::new(inline.post.created - SLACK);
            place.hear_reviews(&inline.post.id.thread, &[&inline], &taken).await?
        }
        Happening::Changed => wake_if(true),
        Happening::Moved { thread } => wake_if(poller.watch.stir(|watched, _| watched == thread)),
        Happening::Checked { commit } => {
            let is_head = poller.watch.stir(|_, watched| watched.head == commit);
            wake_if(is_head || (poller.hears_ci() && poller.watch.is_tip(&commit)))
        }
        Happening::Pushed { branch } => {
            wake_if(is_default(&branch) || poller.watch.bases().contains(&branch))
        }
    })
}
