//! Carries out stored effects. Each is safe to repeat, so a crash before its end is recorded
//! only means that it runs again.

use std::sync::Arc;

use domain::{Delivery, Outcome, PullRequest, Reply, Ticket, TicketId, TriggerId, speech};
use jiff::{SignedDuration, Timestamp};
use sources::{Proposal, PullState, Source, SourceError};
use store::{EffectId, Outbound, ReplyId, StoredEffect};
use workspace::Published;

use crate::commands::{self, Attempt};
use crate::project::Project;
use crate::shared::Shared;
use crate::watchdog::{self, STRIKES};

/// The part whose problem it is when pushes keep failing.
pub const PUSHES: &str = "pushes";
/// With a Source, a slash and a place, the part whose problem it is when a reply fails.
pub const REPLIES: &str = "replies to ";
/// How long a reply waits for a Source that has left the settings.
const SOURCE_AWAITED: SignedDuration = SignedDuration::from_hours(24);

/// `None` if the effect was dropped since it was picked, as when its Ticket was stopped.
type Tried = Result<Option<Attempt>, SourceError>;

pub async fn carry_out(shared: Arc<Shared>, effect: StoredEffect) {
    let tried = match &effect.outbound {
        Outbound::Reply(reply) => send(&shared, &effect, *reply).await,
        Outbound::Notice(source, notice) => post(&shared, &effect, source, notice).await,
        Outbound::React(trigger) => in_time(&shared, &effect, react(&shared, *trigger)).await,
        Outbound::Publish(ticket, delivery) => {
            let tried = publish(&shared, effect.id, *ticket, delivery);
            in_time(&shared, &effect, tried).await.inspect_err(|error| {
                if effect.failures + 1 >= STRIKES {
                    shared.report(PUSHES, Some(format!("cannot publish {ticket}: {error}")));
                }
            })
        }
    };
    let attempt = match tried {
        Ok(Some(attempt)) => attempt,
        Ok(None) => return,
        Err(SourceError::Passing(cause)) => Attempt::Passing(cause),
        Err(SourceError::Final(cause)) => Attempt::Final(cause),
    };
    shared.insist(move |cx| commands::record_attempt(cx, &effect, &attempt)).await;
}

/// A try that hangs is given up, which is as safe as a crash.
async fn in_time<T>(
    shared: &Shared,
    effect: &StoredEffect,
    attempt: impl Future<Output = Result<T, SourceError>>,
) -> Result<T, SourceError> {
    watchdog::in_time(shared, effect.failures, attempt).await.map_err(SourceError::Passing)?
}

async fn stands(shared: &Shared, effect: EffectId) -> bool {
    shared.insist(move |cx| cx.tx.effect_stands(effect)).await
}

/// What is for a Source that is gone waits, in case it comes back.
fn source(shared: &Shared, name: &str) -> Result<Arc<dyn Source>, SourceError> {
    let gone = || SourceError::Passing(format!("the settings no longer have [sources.{name}]"));
    shared.config().sources.get(name).cloned().ok_or_else(gone)
}

async fn send(shared: &Shared, effect: &StoredEffect, reply: ReplyId) -> Tried {
    let id = effect.id;
    let load = shared.insist(move |cx| {
        let stored = cx.tx.reply(reply)?;
        let thread = cx.tx.find_thread(stored.to.thread)?;
        Ok(thread.zip(cx.tx.effect_stands(id)?.then_some(stored.reply)))
    });
    let Some((thread, reply)) = load.await else { return Ok(None) };
    let name = thread.audience.source;
    let sent = match source(shared, &name) {
        Ok(source) => in_time(shared, effect, source.send(&reply)).await,
        Err(gone) if Timestamp::now().duration_since(reply.at) > SOURCE_AWAITED => {
            Err(SourceError::Final(gone.to_string()))
        }
        Err(gone) => Err(gone),
    };
    let problem = sent.as_ref().err().map(|error| format!("cannot send a reply: {error}"));
    shared.report(&format!("{REPLIES}{name}/{}", reply.place), problem);
    sent.map(|message| Some(Attempt::Sent(message)))
}

/// A refusal may end too, as when the agent is let into the chat. So a notice is tried for as long
/// as the settings name its conversation.
async fn post(shared: &Shared, effect: &StoredEffect, name: &str, notice: &Reply) -> Tried {
    let config = shared.config();
    let settings::Operator { conversation, digest, .. } = &config.settings.operator;
    let mut named = conversation.iter().chain(digest.iter().map(|it| &it.conversation));
    if !named.any(|it| it.audience.source == name && it.audience.place == notice.place) {
        shared.report(&effect.lane, None);
        return Err(SourceError::Final("the settings no longer name its conversation".into()));
    }
    let sent = in_time(shared, effect, source(shared, name)?.send(notice)).await;
    let problem = |error| format!("cannot post in {name}/{}: {error}", notice.place);
    shared.report(&effect.lane, sent.as_ref().err().map(problem));
    Ok(Some(sent.map_or_else(|error| Attempt::Passing(error.to_string()), Attempt::Sent)))
}

async fn react(shared: &Shared, trigger: TriggerId) -> Tried {
    let trigger = shared.insist(move |cx| cx.tx.trigger(trigger)).await;
    source(shared, trigger.source())?.react(&trigger.message.place, &trigger.message.id).await?;
    Ok(Some(Attempt::Sent(trigger.message.id)))
}

async fn publish(shared: &Shared, effect: EffectId, id: TicketId, delivery: &Delivery) -> Tried {
    let ticket = shared.insist(move |cx| cx.tx.ticket(id)).await;
    let config = shared.config();
    let repo = config.repo(ticket.mandate()).map_err(SourceError::Final)?;
    let project = config.project(ticket.mandate());
    let target = Project::target(project.as_ref()).await?;
    // Its end may not have been heard yet, and nothing may go to a branch that was merged.
    if let (Some(project), Some(pull)) = (&project, ticket.open_pull()) {
        match project.forge().pull(&project.path, &pull.root).await?.map(|pull| pull.state) {
            Some(PullState::Open) => {}
            Some(PullState::Merged) => return Ok(Some(Attempt::PullEnded(Outcome::Merged))),
            Some(PullState::Closed) | None => return Ok(Some(Attempt::PullEnded(Outcome::Closed))),
        }
    }
    if !stands(shared, effect).await {
        return Ok(None);
    }
    match shared.workspaces.publish(&repo, &delivery.branch, &delivery.commit, &target).await {
        Ok(Published::Pushed) => {}
        Ok(Published::Diverged { theirs }) => return Ok(Some(Attempt::Diverged(theirs))),
        Err(workspace::Error::Passing(cause)) => return Err(SourceError::Passing(cause)),
        Err(workspace::Error::Final(cause)) => return Err(SourceError::Final(cause)),
    }
    let pull = match project {
        Some(project) if stands(shared, effect).await => {
            Some(propose(shared, &project, &ticket, delivery).await?)
        }
        _ => None,
    };
    Ok(Some(Attempt::Pushed(pull)))
}

async fn propose(
    shared: &Shared,
    project: &Project,
    ticket: &Ticket,
    delivery: &Delivery,
) -> Result<PullRequest, SourceError> {
    let request = ticket.mandate().request.trigger;
    let request = shared.insist(move |cx| cx.tx.trigger(request)).await;
    let pitch = ticket.next_pitch(&ticket.title, "", None);
    let body = speech::description(ticket, &request, &pitch.body, delivery);
    let proposal = Proposal {
        branch: delivery.branch.clone(),
        base: delivery.base_branch.clone(),
        title: pitch.title,
        body: shared.config().terms.credentials.redact(body),
        draft: delivery.draft,
    };
    let pull = project.forge().propose(&project.path, &proposal).await?;
    Ok(PullRequest { url: pull.url, root: pull.thread, outcome: None })
}
