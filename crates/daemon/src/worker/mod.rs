//! One Assignment: open the workspace, let the Worker take its turn, record how that ended.

mod bench;
mod continuity;
mod delegate;
mod delivery;
mod hands;
mod host;
mod jobs;
mod ledger;
mod orientation;
mod outside;
mod recall;
mod review;
mod tools;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use agent::{Ending, Entry, Rejection, Setup, take_turn};
use domain::{Language, speech};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

pub use self::bench::diff;
use self::host::Worker;
use self::ledger::{Ledger, Stop};
pub use self::outside::try_out;
use crate::commands::{self, Seat};
use crate::shared::Shared;
use crate::watchdog::{BUG, Vigil};

/// After `cancel` the store is left as it is: the Ticket was stopped, or the daemon is ending.
pub async fn run(shared: Arc<Shared>, seat: Seat, cancel: CancellationToken) {
    shared.home.reserve();
    let desk = shared.signals.desk(seat.ticket);
    let mut ledger = Ledger::new(shared.clone(), seat);
    let opening = async {
        let key = desk.key.lock().await;
        let mut ticket = ledger.act(|it| Ok(it.ticket.clone())).await?;
        let project = shared.config().project(ticket.mandate());
        if let Some(project) = project.as_ref().filter(|_| ticket.steps == 0) {
            ticket = bench::settle_name(&mut ledger, ticket, project).await?;
        }
        let open = bench::open(&mut ledger, &ticket, project.as_ref());
        let workspace = Arc::new(watched(&shared, &desk.vigil, ticket.language, open).await??);
        Ok((key, ticket, project, workspace))
    };
    let (_key, ticket, project, workspace) = match cancel.run_until_cancelled(opening).await {
        Some(Ok(opened)) => opened,
        Some(Err(stop)) => {
            cancel.run_until_cancelled(ledger.end_with(stop)).await;
            return;
        }
        None => return,
    };
    *desk.workspace.lock().expect("nothing panics while it holds this") =
        Arc::downgrade(&workspace);

    let mut worker = Worker::new(ledger, workspace.clone(), desk.clone(), project, &ticket);
    let mut outside = None;
    let turn = async {
        let turn = turn(&mut worker, &ticket.mandate().repo, &mut outside);
        tokio::select! {
            ending = watched(&shared, &desk.vigil, ticket.language, turn) => ending,
            never = continuity::keep(&shared, ticket.id, &workspace) => match never {},
        }
    };
    let ending =
        cancel.run_until_cancelled(turn).await.map(|it| it.unwrap_or_else(Ending::Stopped));
    if let Some(turn) = outside {
        Box::pin(turn.end()).await;
    }
    let is_sealed = worker.is_sealed;
    let ledger = worker.end().await;
    let saved = if is_sealed { Ok(()) } else { workspace.checkpoint_now().await };
    // Otherwise a `ticket diff` still has it, and dropping that ends the sandbox.
    if let Some(workspace) = Arc::into_inner(workspace) {
        workspace.close().await;
    }
    if let Some(stop) = ending.and_then(|ending| unreported(ending, ticket.language)) {
        cancel.run_until_cancelled(ledger.end_with(stop)).await;
    }
    if let Err(error) = saved {
        continuity::tell_of_loss(&shared, ticket.id, error).await;
    }
}

/// Cuts `work` off if it panics, or stops making progress.
fn watched<T>(
    shared: &Shared,
    vigil: &Vigil,
    language: Language,
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T, Stop>> {
    let limits = shared.config().settings.watchdog;
    // Boxed first, or each layer around it would hold another copy of its state.
    let work = AssertUnwindSafe(Box::pin(work)).catch_unwind();
    async move {
        let cause = tokio::select! {
            outcome = work => match outcome {
                Ok(value) => return Ok(value),
                Err(_) => BUG.into(),
            },
            () = vigil.lapse(limits.stall()) => speech::stalled(language, limits.stall_minutes),
        };
        tracing::warn!("a Worker's turn is cut off: {cause}");
        Err(Stop::BrokeDown(cause))
    }
}

async fn turn(
    worker: &mut Worker,
    repo: &str,
    outside: &mut Option<Box<outside::Turn>>,
) -> Ending<Stop> {
    let facts = worker.workspace.facts();
    let (branch, on_forge) = (facts.branch.clone(), worker.project.is_some());
    let mut repository = orientation::describe(facts);
    if on_forge {
        repository += &orientation::forge(facts);
    }
    let notes = orientation::notes(facts);
    let load = worker.ledger.act(move |it| {
        it.ticket.branch = branch;
        let mut entries: Vec<Entry> = it.cx.tx.transcript(it.ticket.id)?;
        let brief = entries.is_empty().then(|| commands::brief(it.cx, &it.ticket)).transpose()?;
        // What Tickets on one repository share comes first, where a prefix cache can serve it. It is
        // said again when it has changed, as with another check or a newer base.
        let repository =
            commands::redacted(it.cx.terms, Entry::Told { text: repository, keep: true });
        if !entries.contains(&repository) {
            notes.into_iter().try_for_each(|note| it.note(note))?;
            for entry in agent::unfinished(&entries).into_iter().chain([repository]) {
                entries.push(it.store(entry)?);
            }
        }
        if let Some(brief) = brief {
            for text in commands::remembered(it.cx, &it.ticket)?.into_iter().chain([brief]) {
                entries.push(it.store(Entry::Told { text, keep: true })?);
            }
        }
        Ok(entries)
    });
    let entries = match load.await {
        Ok(entries) => entries,
        Err(stop) => return Ending::Stopped(stop),
    };
    let setup = {
        let prompts = &worker.ledger.shared.config().prompts;
        let (system, compaction) = (prompts.worker.clone(), prompts.compaction.clone());
        Setup { system, tools: tools::for_worker(on_forge), compaction }
    };
    let agent = worker.ledger.shared.config().settings.agents.of(repo).cloned();
    match agent {
        None => {
            if entries.iter().any(|it| matches!(it, Entry::Answered(_))) {
                outside::drop_session(worker.workspace.sandbox()).await;
            }
            take_turn(worker, setup, entries).await
        }
        Some(agent) => match bench::fill(&worker.ledger.desk, &worker.workspace).await {
            Ok(()) => Box::pin(outside::take_turn(worker, &agent, setup, entries, outside)).await,
            Err(error) => Ending::Stopped(error.into()),
        },
    }
}

/// An ending that the store does not know of yet.
fn unreported(ending: Ending<Stop>, language: Language) -> Option<Stop> {
    Some(match ending {
        Ending::Stopped(Stop::Over) => return None,
        Ending::Stopped(stop) => stop,
        Ending::Looping => Stop::Blocked(speech::looping(language)),
        Ending::Silent(words) => Stop::Blocked(speech::no_report(language, &words)),
        Ending::Rejected(Rejection::Overflow) => Stop::Blocked(speech::overflowing(language)),
        Ending::Rejected(Rejection::Refused(cause)) => {
            Stop::Failed(speech::model_refused(language, &cause))
        }
    })
}
