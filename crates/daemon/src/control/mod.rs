//! How the command line reaches the state: through the running daemon's socket, or, when none
//! runs, by taking the home's lock itself. Both ways end in the same [`handle`].

mod client;
mod socket;
mod status;

use std::sync::Arc;

use domain::{Control, DecisionId, Fate, ThreadId, TicketId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

pub use self::client::{Client, Gone, Redactor};
pub(crate) use self::socket::{bind, serve};
pub use self::status::{State, Status};
use crate::commands::{self, Cursor, MemoryChange};
use crate::revisions::{self, Change, RevisionId};
use crate::shared::Shared;
use crate::{Problem, backup, views, watchdog, worker};

/// Each names the type of its answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// [`Health`]
    Health,
    /// `Option<String>`: only [`Health::setup`], for which no sandbox is tried.
    Setup,
    /// `()`, at next to no cost: a sign of life from the scheduler and the store's writer.
    Ping,
    /// `()`. From the keeper: why a new binary is not used, for as long as there is such a one.
    RefusedUpgrade(Option<String>),
    /// [`Cursor`]. `repo` is a configured repository's name, or an address.
    Ask { from: String, text: String, repo: String },
    /// [`Cursor`]
    Write { from: String, text: String, ticket: TicketId },
    /// [`Cursor`]
    Stop { from: String, ticket: TicketId },
    /// [`Cursor`]
    Retry { from: String, ticket: TicketId },
    /// `()`
    Withdraw { from: String, thread: ThreadId },
    /// [`views::News`], as soon as there is any.
    Watch(Cursor),
    /// `()`, once nothing more will happen without a person.
    Await(views::Work),
    /// `String`
    Diff(TicketId),
    /// `()`
    Pause(bool),
    /// [`TicketId`]
    Approve { from: String, decision: DecisionId },
    /// `()`
    Reject { from: String, decision: DecisionId },
    /// `String`: what became of the message.
    EvaluateAgain(DecisionId),
    /// [`revisions::Current`]
    Settings,
    /// [`revisions::Outcome`]
    EditSettings(Change),
    /// [`revisions::Outcome`]. Adds an entry to `sandbox.network`.
    AllowHost(String),
    /// [`revisions::Outcome`]. `base` is the latest revision that the caller has seen.
    Restore { revision: RevisionId, base: RevisionId },
    /// `()`. The Decision no longer asks for a person, and can still be approved or evaluated again.
    Dismiss(DecisionId),
    /// [`domain::memory::Fact`]
    Memory { from: String, change: MemoryChange },
    /// [`backup::Made`]
    Backup,
    /// `usize`: how many things a restore had held.
    SettleHeld(commands::Settlement),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub pid: u32,
    /// Of the running daemon, which after an upgrade may not be that of the binary.
    #[serde(default)]
    pub version: String,
    /// What set-up is missing.
    pub setup: Option<String>,
    pub problems: Vec<Problem>,
    pub model: Option<String>,
    /// Where the panel listens.
    pub panel: Option<String>,
    pub sources: Vec<String>,
    /// What the sandbox enforces here.
    pub sandbox: Option<String>,
}

/// Why a command was turned down, for whoever gave it. Any other error is a fault.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

pub(crate) async fn handle(shared: &Arc<Shared>, request: Request) -> anyhow::Result<Value> {
    Ok(match request {
        Request::Health => to_value(health(shared).await),
        Request::Setup => to_value(shared.config().models.as_ref().err()),
        Request::Ping => {
            shared.pulse.feel().await;
            to_value(shared.run(|_| Ok(())).await?)
        }
        Request::RefusedUpgrade(why) => {
            shared.report("upgrade", why);
            Ok(Value::Null)
        }
        Request::Ask { from, text, repo } => {
            let repo = name_of(shared, repo);
            to_value(shared.run(move |cx| commands::ask(cx, &from, text, repo)).await?)
        }
        Request::Write { from, text, ticket } => to_value(write(shared, ticket, from, text).await?),
        Request::Stop { from, ticket } => {
            to_value(write(shared, ticket, from, Control::Stop.to_string()).await?)
        }
        Request::Retry { from, ticket } => {
            to_value(write(shared, ticket, from, Control::Retry.to_string()).await?)
        }
        Request::Dismiss(decision) => to_value(shared.run(move |cx| cx.tx.settle(decision)).await?),
        Request::Memory { from, mut change } => {
            if let MemoryChange::Add { repo, .. } = &mut change {
                *repo = name_of(shared, std::mem::take(repo));
            }
            let changed = shared.run(move |cx| commands::change_memory(cx, &from, change));
            to_value(changed.await?.map_err(Refused)?)
        }
        Request::Backup => to_value(Box::pin(backup::make(shared)).await?),
        Request::SettleHeld(how) => {
            to_value(shared.run(move |cx| commands::settle_held(cx, how)).await?)
        }
        Request::Withdraw { from, thread } => {
            to_value(shared.run(move |cx| commands::withdraw(cx, thread, &from)).await?)
        }
        Request::Watch(cursor) => to_value(watch(shared, cursor).await?),
        Request::Await(work) => to_value(await_rest(shared, work).await?),
        Request::Diff(id) => {
            let ticket = shared.run(move |cx| cx.tx.find_ticket(id)).await?;
            let ticket = ticket.ok_or_else(|| Refused(commands::no_such(id)))?;
            let diff = Box::pin(worker::diff(shared, &ticket)).await.map_err(Refused)?;
            to_value(shared.config().terms.credentials.redact(diff))
        }
        Request::Settings => to_value(revisions::current(shared).await?),
        Request::EditSettings(change) => to_value(revisions::edit(shared, change).await?),
        Request::AllowHost(host) => to_value(revisions::allow_host(shared, host).await?),
        Request::Restore { revision, base } => {
            to_value(revisions::restore(shared, revision, base).await?)
        }
        Request::Pause(paused) => to_value(shared.run(move |cx| cx.tx.set_paused(paused)).await?),
        Request::Approve { from, decision } => {
            let approve = shared.run(move |cx| commands::approve(cx, decision, &from));
            to_value(approve.await?.map_err(Refused)?)
        }
        Request::Reject { from, decision } => {
            let reject = shared.run(move |cx| commands::reject(cx, decision, &from));
            to_value(reject.await?.map_err(Refused)?)
        }
        Request::EvaluateAgain(decision) => {
            let again = shared.run(move |cx| commands::evaluate_again(cx, decision));
            to_value(match again.await?.map_err(Refused)? {
                Fate::Filtered(filter) => format!("It is filtered now: {}.", filter.explain()),
                Fate::Delivered => "It went to the Ticket that now follows its Thread.".into(),
                _ => "It will be evaluated again.".into(),
            })
        }
    }?)
}

async fn write(
    shared: &Shared,
    to: TicketId,
    from: String,
    text: String,
) -> anyhow::Result<Cursor> {
    Ok(shared.run(move |cx| commands::write_to(cx, to, &from, text)).await?.map_err(Refused)?)
}

async fn health(shared: &Shared) -> Health {
    // No answer is the answer while the scheduler or the store's writer hangs.
    shared.pulse.feel().await;
    watchdog::examine(shared).await;
    let config = shared.config();
    let sandbox = crate::sandboxes::describe(shared).await;
    Health {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").into(),
        setup: config.models.as_ref().err().cloned(),
        problems: shared.problems.list(),
        model: config.settings.models.as_ref().map(|models| models.worker.name.clone()),
        panel: shared.panel.borrow().clone(),
        sources: config.sources.keys().cloned().collect(),
        sandbox,
    }
}

/// The name under which the settings list a repository, so that its `check` and the rest apply.
fn name_of(shared: &Shared, repo: String) -> String {
    let place = |url: &str| match std::fs::canonicalize(url) {
        Ok(path) => path.into_os_string(),
        Err(_) => url.trim_end_matches('/').trim_end_matches(".git").into(),
    };
    let config = shared.config();
    let repos = &config.settings.repos;
    let listed =
        repos.iter().find(|(_, it)| !repos.contains_key(&repo) && place(&it.url) == place(&repo));
    listed.map_or(repo, |(name, _)| name.clone())
}

async fn watch(shared: &Shared, cursor: Cursor) -> store::Result<views::News> {
    let mut progress = shared.signals.progress.subscribe();
    loop {
        let news = shared.run(move |cx| views::news(cx.tx, cursor)).await?;
        if news.cursor != cursor || !news.busy {
            return Ok(news);
        }
        let _ = progress.changed().await;
    }
}

async fn await_rest(shared: &Shared, work: views::Work) -> store::Result<()> {
    let mut progress = shared.signals.progress.subscribe();
    while shared.readers.read(move |tx| views::progress(tx, work)).await?.is_some_and(|it| it.busy)
    {
        let _ = progress.changed().await;
    }
    Ok(())
}
