//! An outside agent's turn. The agent runs its own loop; the Worker lets each of its steps through,
//! serves its calls and tells it what has arrived.

use std::convert::Infallible;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use agent::{Call, Ending, Entry, Host, Rejection};
use agent_client_protocol as acp;
use agent_client_protocol::v1::schema::{
    CancelNotification, CloseSessionRequest, ContentBlock, PromptRequest, PromptResponse,
    StopReason, TextContent,
};
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::client::Client;
use super::record::{Mark, Record};
use super::relay::{Relay, Trouble};
use super::session::{Session, told};
use super::{Event, unique};
use crate::worker::host::Worker;
use crate::worker::ledger::Stop;
use crate::worker::tools::Output;

/// Below the time that agents give an MCP call, which can be as little as 30 s.
const CALL_PATIENCE: Duration = Duration::from_secs(20);
const CANCEL_PATIENCE: Duration = Duration::from_secs(60);
/// For the agent to store its session. A daemon that is ending waits only a little longer.
const FAREWELL: Duration = Duration::from_secs(3);
/// Calls between two steps. One answer makes a few.
const MAX_CALLS: u32 = 500;
/// How often last words may come back refused.
const MAX_REPORTS: u32 = 3;

const GO_ON: &str = "Go on.";
const NO_REPORT: &str = "You ended without a `report`, so nothing has reached anybody. Go on with \
                         the work, or call `report`. Otherwise your last words are sent as a \
                         `ready` report.";
const UNDER_WAY: &str =
    "This is still under way. Change nothing: the outcome will come as a message.";
const UNREAD: &str = "Not done: a message is waiting for you. End your turn to read it.";

pub struct Turn {
    client: Client,
    session: Session,
    relay: Arc<Relay>,
    record: Record,
    /// Stored, and waiting for the next prompt.
    pub untold: Vec<String>,
    /// How many turns in a row were held up before this one.
    pub failures: u32,
    /// How many texts the transcript holds, and how many of them the prompts have covered.
    told: usize,
    sent: usize,
    prompt: Option<BoxFuture<'static, Result<PromptResponse, acp::Error>>>,
    calls: u32,
    /// The turn ended within a call, whose result the agent has yet to store.
    is_in_call: bool,
    /// Excuses the agent's silence while one of its tools runs.
    excuse: JoinSet<()>,
    /// The relay and the MCP server.
    _services: JoinSet<()>,
}

impl Turn {
    pub fn new(
        client: Client,
        session: Session,
        relay: Arc<Relay>,
        record: Record,
        services: JoinSet<()>,
        told: usize,
    ) -> Self {
        Self {
            sent: session.heard,
            client,
            session,
            relay,
            record,
            untold: Vec::new(),
            failures: 0,
            told,
            prompt: None,
            calls: 0,
            is_in_call: false,
            excuse: JoinSet::new(),
            _services: services,
        }
    }

    pub async fn run(&mut self, worker: &mut Worker) -> Result<Infallible, Ending<Stop>> {
        let mut silences = 0;
        loop {
            self.hear(worker).await?;
            let ended = self.prompt(worker).await?;
            let trouble = self.relay.take_trouble();
            if !self.untold.is_empty() {
                continue;
            }
            // Some agents end as if all were well, with the model's error for their last words.
            let is_done = match (trouble, ended.map(|it| it.stop_reason)) {
                (Some(Trouble::Passing(cause)), _) => {
                    // The session is not to blame, and so is kept.
                    self.session.has_heard(worker.workspace.sandbox(), self.session.heard).await?;
                    if !self.relay.has_answered() {
                        let failures = self.failures;
                        let relapse = worker.ledger.act(move |it| {
                            it.ticket.relapse(failures);
                            Ok(())
                        });
                        relapse.await?;
                    }
                    return Err(Stop::Undelivered(cause).into());
                }
                (Some(Trouble::Rejected(why)), _) => return self.give_up(worker, why).await,
                (None, Err(error)) => {
                    let fault = format!("failed: {error}. `superagent doctor` tries it.");
                    return Err(Stop::BrokeDown(self.client.blame(&fault)).into());
                }
                (None, Ok(StopReason::Refusal)) => {
                    let why = self.client.blame("declined to go on.");
                    return self.give_up(worker, Rejection::Refused(why)).await;
                }
                // Words that a limit has cut off are no report.
                (None, Ok(reason)) => reason == StopReason::EndTurn,
            };
            silences += 1;
            let words = self.record.last_words.clone();
            if silences > 1 + MAX_REPORTS || (silences > 1 && words.is_empty()) {
                return Err(Ending::Silent(words));
            } else if silences == 1 || !is_done {
                self.tell(worker, NO_REPORT.into()).await?;
            } else {
                let arguments = json!({"status": "ready", "text": words}).to_string();
                let report = Call { id: unique(), name: "report".into(), arguments };
                self.serve(worker, report, None).await?;
            }
        }
    }

    /// The same conversation would be rejected again, so a retry starts another.
    async fn give_up(
        &mut self,
        worker: &mut Worker,
        why: Rejection,
    ) -> Result<Infallible, Ending<Stop>> {
        self.session.forget(worker.workspace.sandbox()).await?;
        Err(Ending::Rejected(why))
    }

    /// Lets the agent finish storing its session, then ends it and all that it started.
    pub async fn end(mut self) {
        self.relay.close().await;
        let farewell = async {
            let (Client { connection, events, abilities, .. }, id) =
                (&mut self.client, &self.session.id);
            if let Some(prompt) = &mut self.prompt {
                let mut held = Vec::new();
                let mut is_cancelled = false;
                loop {
                    if !is_cancelled && (!self.is_in_call || !held.is_empty()) {
                        is_cancelled = true;
                        let _ = connection.send_notification(CancelNotification::new(id.clone()));
                    }
                    tokio::select! {
                        _ = &mut *prompt => break,
                        Some(event) = events.recv() => if let Event::Step(leave) = event {
                            held.push(leave);
                        },
                    }
                }
            }
            events.close();
            if abilities.session_capabilities.close.is_some() {
                let _ = connection
                    .send_request(CloseSessionRequest::new(id.clone()))
                    .block_task()
                    .await;
            }
        };
        let _ = timeout(FAREWELL, farewell).await;
    }

    /// Ends the turn if a budget is spent.
    async fn hear(&mut self, worker: &mut Worker) -> Result<(), Stop> {
        for text in told(worker.arrivals().await?) {
            self.told += 1;
            self.untold.push(text);
        }
        Ok(())
    }

    async fn tell(&mut self, worker: &mut Worker, text: String) -> Result<(), Stop> {
        let stored = worker.store(Entry::Told { text, keep: false }).await?;
        self.told += 1;
        self.untold.extend(told(vec![stored]));
        Ok(())
    }

    /// Says what is untold, and follows the agent until it has ended its turn.
    ///
    /// The protocol has no way to speak into a turn. So news cancels it just before a step, when no
    /// command runs and no answer is lost, and comes with the next prompt.
    async fn prompt(
        &mut self,
        worker: &mut Worker,
    ) -> Result<Result<PromptResponse, acp::Error>, Stop> {
        let text =
            if self.untold.is_empty() { GO_ON.into() } else { take(&mut self.untold).join("\n\n") };
        let id = self.session.id.clone();
        let request =
            PromptRequest::new(id.clone(), vec![ContentBlock::Text(TextContent::new(text))]);
        self.prompt = Some(Box::pin(self.client.connection.send_request(request).block_task()));
        self.sent = self.told;
        let (mut held, mut deadline) = (Vec::new(), None);
        let ended = loop {
            let event = tokio::select! {
                biased;
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    let fault = "ignored `session/cancel`, and so cannot be given a new message.";
                    return Err(Stop::BrokeDown(self.client.blame(fault)));
                }
                Some(event) = self.client.events.recv() => event,
                ended = self.prompt.as_mut().expect("it was just sent") => break ended,
            };
            match event {
                Event::Ended(stop) => return Err(stop),
                Event::Update(update) => {
                    let marks = self.record.see(*update);
                    self.mark(worker, marks).await?;
                }
                Event::Call(call, caller) => self.serve(worker, call, Some(caller)).await?,
                Event::Step(leave) if leave.is_closed() => {}
                Event::Step(leave) => {
                    self.hear(worker).await?;
                    if self.untold.is_empty() {
                        self.calls = 0;
                        self.client.progressed();
                        let _ = leave.send(());
                        continue;
                    }
                    held.push(leave);
                    if deadline.is_none() {
                        deadline = Some(Instant::now() + CANCEL_PATIENCE);
                        let _ = self
                            .client
                            .connection
                            .send_notification(CancelNotification::new(id.clone()));
                    }
                }
            }
        };
        self.prompt = None;
        let marks = self.record.close();
        self.mark(worker, marks).await?;
        if ended.is_ok() {
            self.session.has_heard(worker.workspace.sandbox(), self.sent).await?;
        }
        Ok(ended)
    }

    async fn mark(&mut self, worker: &mut Worker, marks: Vec<Mark>) -> Result<(), Stop> {
        for mark in marks {
            match mark {
                Mark::Returned(call, output) => drop(worker.give(&call, output).await?),
                Mark::Answered(answer) => {
                    self.calls += 1;
                    if self.calls > MAX_CALLS {
                        return Err(Stop::Failed(self.client.blame(&format!(
                            "made over {MAX_CALLS} calls without asking the model at \
                             $SUPERAGENT_RELAY_URL. Have it use that, or choose another."
                        ))));
                    }
                    self.client.progressed();
                    // It acts on the prompt, and so has stored it.
                    if !answer.calls.is_empty() {
                        self.session.has_heard(worker.workspace.sandbox(), self.sent).await?;
                    }
                    worker.store(Entry::Answered(answer)).await?;
                }
            }
            self.excuse = JoinSet::new();
            if self.record.is_busy() {
                let minutes = worker.ledger.shared.config().settings.workers.job_minutes;
                let (limit, desk) =
                    (Duration::from_secs_f64(minutes * 60.0), worker.ledger.desk.clone());
                self.excuse
                    .spawn(async move { desk.vigil.excuse(limit, std::future::pending()).await });
            }
        }
        Ok(())
    }

    /// Runs one of the Worker's tools. A result that no `caller` waits for comes as a message.
    /// No step is let through meanwhile, so the agent spends nothing while a check runs.
    async fn serve(
        &mut self,
        worker: &mut Worker,
        mut call: Call,
        mut caller: Option<oneshot::Sender<Output>>,
    ) -> Result<(), Stop> {
        call.arguments = worker.ledger.shared.config().terms.credentials.redact(call.arguments);
        let answer = self.record.answer(vec![call.clone()]);
        self.mark(worker, vec![Mark::Answered(answer)]).await?;
        self.is_in_call = caller.is_some();
        let result = if self.untold.is_empty() {
            let unsettled = caller.is_some() && self.relay.is_crowded();
            let mut work = std::pin::pin!(worker.call_from_outside(&call, unsettled));
            match timeout(CALL_PATIENCE, &mut work).await {
                Ok(result) => result?,
                Err(_) => {
                    let _ = caller.take().map(|it| it.send(Output::done(UNDER_WAY)));
                    work.await?
                }
            }
        } else {
            worker.give(&call, Output::failure(UNREAD)).await?
        };
        self.is_in_call = false;
        let Entry::Returned { text, image, failed, .. } = result else { return Ok(()) };
        let late = format!("The outcome of your `{}`:\n{text}", call.name);
        if caller.is_none_or(|it| it.send(Output { text, image, failed }).is_err()) {
            self.tell(worker, late).await?;
        }
        Ok(())
    }
}
