//! A Worker whose loop is another program's: an agent in the sandbox that speaks the Agent Client
//! Protocol. It gets the model from a relay and the Worker's tools from an MCP server, both served
//! from here, so that neither a key nor any authority has to go inside.

mod client;
mod launch;
mod mcp;
mod record;
mod relay;
mod session;
mod turn;

use std::path::PathBuf;
use std::time::Duration;

use agent::{Call, Ending, Entry, Host, ModelSettings, Setup};
use agent_client_protocol::v1::schema::SessionUpdate;
use sandbox::{Sandbox, Service};
use settings::Agent;
use tokio::io::DuplexStream;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use self::client::Client;
use self::record::Record;
use self::relay::Relay;
pub use self::session::drop_session;
use self::session::{Session, told};
pub use self::turn::Turn;
use super::hands::survive;
use super::host::Worker;
use super::ledger::Stop;
use super::tools::Output;

const PROMPT: &str = include_str!("../../../prompts/outside.md");
/// For each answer of an agent that is starting, unless the watchdog has less.
const PATIENCE: Duration = Duration::from_mins(2);
const QUEUED_EVENTS: usize = 16;

/// What a [`Turn`] hears from the sandbox.
pub enum Event {
    Update(Box<SessionUpdate>),
    /// A model call waits for leave.
    Step(oneshot::Sender<()>),
    Call(Call, oneshot::Sender<Output>),
    Ended(Stop),
}

/// Goes on from `entries` until something ends the turn. Whatever is left in `turn` must be ended,
/// even if this is cancelled.
pub async fn take_turn(
    worker: &mut Worker,
    agent: &Agent,
    setup: Setup,
    entries: Vec<Entry>,
    turn: &mut Option<Box<Turn>>,
) -> Ending<Stop> {
    let begun = match begin(worker, agent, setup, entries).await {
        Ok(begun) => begun,
        Err(stop) => return stop.into(),
    };
    let Err(ending) = turn.insert(Box::new(begun)).run(worker).await;
    ending
}

async fn begin(
    worker: &mut Worker,
    agent: &Agent,
    setup: Setup,
    mut entries: Vec<Entry>,
) -> Result<Turn, Stop> {
    for result in agent::unfinished(&entries) {
        entries.push(worker.store(result).await?);
    }
    let (config, workspace) = (worker.ledger.shared.config(), worker.workspace.clone());
    let (sandbox, key) = (workspace.sandbox(), unique() + &unique());
    let models = config.settings.models.as_ref();
    let model = &models.ok_or_else(|| Stop::Undelivered("no model is set up".into()))?.worker;

    let listen = async || survive(sandbox.listen().await)?.map_err(Stop::Undelivered);
    let (for_model, for_tools) = (listen().await?, listen().await?);
    let (port, server) = (for_model.port(), mcp::address(for_tools.port(), &key));
    let events = mpsc::channel(QUEUED_EVENTS);
    let (relay, mut services) =
        (Relay::new(&worker.ledger, &key, events.0.clone()), JoinSet::new());
    services.spawn(relay.clone().serve(for_model));
    services.spawn(mcp::serve(for_tools, key.clone(), setup.tools, events.0.clone()));

    let patience = PATIENCE.min(config.settings.watchdog.stall() / 2);
    let mut client = Client::start(sandbox, agent, model, (port, &key), events, patience).await?;
    worker.ledger.desk.vigil.stir();
    let count = entries.iter().filter(|it| matches!(it, Entry::Told { .. })).count();
    let session = Session::open(&mut client, sandbox, server, count).await?;

    let (how, untold): (_, Vec<_>) = if session.heard > 0 {
        ("resumes its session", told(entries).skip(session.heard).collect())
    } else {
        let texts = agent::recap(entries, worker.room(), &worker.state().await?);
        let texts = [setup.system, PROMPT.into()].into_iter().chain(told(texts));
        ("starts a session", texts.map(|it| config.terms.credentials.redact(it)).collect())
    };
    let note = client.blame(how);
    let noted = worker.ledger.act(|it| it.note(note).map(|()| it.ticket.assignment().failures));
    let failures = noted.await?;
    let record = Record::new(config.terms.credentials.clone());
    let mut turn = Turn::new(client, session, relay, record, services, count);
    (turn.untold, turn.failures) = (untold, failures);
    Ok(turn)
}

/// Starts the agent with no model behind it, and greets it. The error names the fix.
pub async fn try_out(
    sandbox: &Sandbox,
    agent: &Agent,
    model: &ModelSettings,
    patience: Duration,
) -> Result<(), String> {
    let (events, nowhere) = (mpsc::channel(QUEUED_EVENTS), sandbox.listen().await);
    let port = nowhere.map_err(|error| error.to_string())?.port();
    match Client::start(sandbox, agent, model, (port, "none"), events, patience).await {
        Ok(_) | Err(Stop::Over) => Ok(()),
        Err(
            Stop::Undelivered(why) | Stop::BrokeDown(why) | Stop::Blocked(why) | Stop::Failed(why),
        ) => Err(why),
    }
}

/// Serves up to `most` clients at once, and hangs up on the rest. Dropping it ends them all.
async fn serve_each<F>(mut service: Service, most: usize, serve: impl Fn(DuplexStream) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut clients = JoinSet::new();
    while let Some(client) = service.accept().await {
        while clients.try_join_next().is_some() {}
        if clients.len() < most {
            clients.spawn(serve(client));
        }
    }
}

/// For the agent's settings and sessions, outside the repository.
fn folder(sandbox: &Sandbox) -> PathBuf {
    sandbox.dir().with_file_name("home").join(".agent")
}

fn unique() -> String {
    format!("{:016x}", getrandom::u64().expect("the system has randomness"))
}
