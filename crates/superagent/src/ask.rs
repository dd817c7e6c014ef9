//! One job from request to result, watched from the terminal.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use daemon::Home;
use daemon::commands::Cursor;
use daemon::control::{Client, Gone, Health, Request};
use daemon::views::{LogKind, News, TicketPage};
use domain::{Outcome, ReplyKind, Stage, TicketId};
use indicatif::ProgressBar;
use settings::Settings;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout, timeout_at};

use crate::run::{self, Ending};
use crate::terminal::{self, spinner};
use crate::{INTERRUPTED, operator, said};

/// How long work may be held up before a process that is its own daemon gives up on it.
const PATIENCE: Duration = Duration::from_secs(300);
/// Lines that follow one another this closely were pasted together.
const PASTE: Duration = Duration::from_millis(50);
const UNCOMMITTED: &str = "The work starts without your uncommitted changes. If it needs them, \
                           press Ctrl-C, commit them and ask again.";

pub async fn ask(home: &Home, text: String, repo: Option<String>) -> anyhow::Result<ExitCode> {
    let (text, repo) = (said(text)?, choose(home, repo).await?);
    // Beside the work, since git looks at every file.
    let warn = async {
        let named = Settings::load(home.path()).ok().and_then(|mut it| it.repos.remove(&repo));
        if workspace::has_uncommitted(named.as_ref().map_or(&repo, |it| &it.url), home.path()).await
        {
            terminal::aside(UNCOMMITTED);
        }
    };
    let request = Request::Ask { from: operator(), text, repo: repo.clone() };
    tokio::join!(join(home, request), warn).0
}

/// A name from the settings, or an address.
pub async fn choose(home: &Home, repo: Option<String>) -> anyhow::Result<String> {
    // Broken settings are the daemon's to report: it may be running on the last good ones.
    let names: Vec<_> =
        Settings::load(home.path()).into_iter().flat_map(|it| it.repos.into_keys()).collect();
    let here = std::env::current_dir()?;
    match repo {
        Some(name) if names.contains(&name) => Ok(name),
        Some(place) => Ok(workspace::locate(&place, &here).await?),
        None => match (workspace::locate(".", &here).await, names.as_slice()) {
            (Ok(current), _) => Ok(current),
            (Err(_), [only]) => Ok(only.clone()),
            (Err(error), _) => Err(error).context("name a repository with --repo"),
        },
    }
}

/// Sends a request that is answered with a [`Cursor`], and watches what comes of it.
pub async fn join(home: &Home, request: Request) -> anyhow::Result<ExitCode> {
    let mut ending = Ending::listen()?;
    let client = run::reach(home).await?;
    match client.call::<Option<String>>(Request::Setup).await? {
        Some(setup) if client.is_remote() => {
            bail!("the running daemon, which has its own environment, says: {setup}")
        }
        Some(setup) => bail!(setup),
        None => {}
    }
    let own = matches!(request, Request::Ask { .. });
    let cursor: Cursor = client.call(request).await?;
    let client = run::stand_in(home, client).await?;
    let mut watcher =
        Watcher { home, client, own, spinner: spinner(), lines: None, tickets: Vec::new() };
    let outcome = tokio::select! {
        outcome = watcher.watch(cursor) => outcome,
        by_key = ending.asked() => Ok(if by_key && own { Exit::Cancelled } else { Exit::Left }),
    };
    watcher.spinner.finish_and_clear();
    let outcome = watcher.leave(outcome, cursor).await;
    watcher.client.close().await;
    outcome
}

enum Exit {
    Result,
    NoResult,
    /// By Ctrl-C.
    Cancelled,
    /// The work is not over: it is held up, or the terminal has gone.
    Left,
}

struct Watcher<'a> {
    home: &'a Home,
    client: Client,
    /// This process made the request.
    own: bool,
    spinner: ProgressBar,
    /// Standard input, once a question has needed it.
    lines: Option<mpsc::UnboundedReceiver<String>>,
    tickets: Vec<TicketPage>,
}

impl Watcher<'_> {
    async fn watch(&mut self, mut cursor: Cursor) -> anyhow::Result<Exit> {
        let mut has_result = false;
        let mut held_until = None;
        loop {
            let news = self.news(cursor);
            let news = match held_until {
                Some(deadline) => timeout_at(deadline, news).await.ok(),
                None => Some(news.await),
            };
            let Some(News { cursor: next, steps, replies, tickets, busy }) = news.transpose()?
            else {
                return Ok(Exit::Left);
            };
            (cursor, self.tickets) = (next, tickets);
            for step in steps {
                held_until = held_until.filter(|_| step.kind != LogKind::Call);
                let mark = if step.kind == LogKind::Failure { "    ! " } else { "  " };
                self.aside(&format!("{mark}{}", step.text));
            }
            for reply in replies {
                has_result |= reply.kind == ReplyKind::Result;
                match reply.kind {
                    ReplyKind::Acknowledgement => self.aside(&reply.text),
                    // While it is still busy, a problem says that the work has to wait.
                    ReplyKind::Problem if busy && !self.client.is_remote() => {
                        self.explain_hold().await?;
                        if self.tickets.is_empty() {
                            return Ok(Exit::Left);
                        }
                        held_until.get_or_insert(Instant::now() + PATIENCE);
                    }
                    ReplyKind::Problem => {
                        self.aside(&reply.text);
                        self.explain_hold().await?;
                    }
                    _ => {
                        self.spinner.suspend(|| terminal::print(&format!("\n{}", reply.text)));
                    }
                }
            }
            let asking = self.tickets.iter().find(|it| it.row.stage == Stage::Question);
            if busy {
                let stages: Vec<_> =
                    self.tickets.iter().map(|it| it.row.stage.to_string()).collect();
                self.spinner.set_message(if stages.is_empty() {
                    "judging".into()
                } else {
                    stages.join(", ")
                });
            } else if !self.answer(asking.map(|it| it.row.id)).await? {
                return Ok(self.finish(has_result));
            }
        }
    }

    /// A follow-up that needed nothing has succeeded, though it gets no result.
    fn finish(&self, has_result: bool) -> Exit {
        self.spinner.finish_and_clear();
        self.tickets.iter().for_each(|ticket| summarise(ticket, has_result));
        let done = |it: &TicketPage| {
            it.row.stage == Stage::Review || it.row.outcome.is_some_and(|it| it != Outcome::Stopped)
        };
        if (has_result || !self.own) && self.tickets.iter().all(done) {
            Exit::Result
        } else {
            Exit::NoResult
        }
    }

    async fn leave(
        &self,
        outcome: anyhow::Result<Exit>,
        cursor: Cursor,
    ) -> anyhow::Result<ExitCode> {
        let outcome = outcome?;
        // Not even judged, it would start by surprise with the next daemon.
        let stranded = self.own && self.tickets.is_empty() && !self.client.is_remote();
        if matches!((&outcome, stranded), (Exit::Cancelled, _) | (Exit::Left, true)) {
            let withdraw = Request::Withdraw { from: operator(), thread: cursor.thread };
            self.client.call::<()>(withdraw).await?;
            terminal::aside("The request is withdrawn.");
        } else if matches!(outcome, Exit::Left) {
            for id in self.tickets.iter().map(|it| it.row.id) {
                terminal::aside(&format!(
                    "{id} is kept. Go on with `superagent ticket watch {id}`."
                ));
            }
        }
        Ok(match outcome {
            Exit::Result => ExitCode::SUCCESS,
            Exit::NoResult | Exit::Left => ExitCode::FAILURE,
            Exit::Cancelled => ExitCode::from(INTERRUPTED),
        })
    }

    /// If the daemon goes away, this process takes its place, and the work goes on.
    async fn news(&mut self, cursor: Cursor) -> anyhow::Result<News> {
        loop {
            match self.client.call(Request::Watch(cursor)).await {
                Err(error) if error.is::<Gone>() => {
                    self.client = run::stand_in(self.home, run::reach(self.home).await?).await?
                }
                news => return news,
            }
        }
    }

    async fn explain_hold(&self) -> anyhow::Result<()> {
        holds(self.home, &self.client).await?.iter().for_each(|hold| self.aside(hold));
        Ok(())
    }

    /// Returns whether there was a question, and it got an answer.
    async fn answer(&mut self, asking: Option<TicketId>) -> anyhow::Result<bool> {
        let Some(ticket) = asking else { return Ok(false) };
        self.spinner.finish_and_clear();
        terminal::aside(&format!("Your answer for {ticket}:"));
        let lines = self.lines.get_or_insert_with(standard_input);
        let mut text = String::new();
        while text.trim().is_empty() {
            let Some(line) = lines.recv().await else {
                terminal::aside(&format!(
                    "None given. Answer with: superagent ticket reply {ticket} --wait TEXT"
                ));
                return Ok(false);
            };
            text = line;
        }
        // From a pipe, each line answers one question.
        while std::io::stdin().is_terminal()
            && let Ok(Some(line)) = timeout(PASTE, lines.recv()).await
        {
            text = format!("{text}\n{line}");
        }
        self.client.call::<Cursor>(Request::Write { from: operator(), text, ticket }).await?;
        self.spinner = spinner();
        Ok(true)
    }

    fn aside(&self, text: &str) {
        self.spinner.suspend(|| terminal::aside(text));
    }
}

/// Requesters are told only that they must wait. The operator may know why.
pub async fn holds(home: &Home, client: &Client) -> anyhow::Result<Vec<String>> {
    let health: Health = client.call(Request::Health).await?;
    let holds =
        health.problems.iter().filter(|it| it.part.starts_with("model") || it.part == "budget");
    let paused = home.database()?.read(|tx| tx.paused())?;
    let pause = paused.then(|| "superagent is paused; `superagent resume` goes on.".into());
    Ok(holds.map(|problem| format!("{}: {}", problem.part, problem.text)).chain(pause).collect())
}

fn standard_input() -> mpsc::UnboundedReceiver<String> {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
    });
    lines
}

fn summarise(ticket: &TicketPage, with_changes: bool) {
    let delivery = ticket.delivery.as_ref().filter(|_| with_changes);
    let changes = delivery.map(|it| format!("\n{}\n", it.summary.trim_end()));
    terminal::print(&format!(
        "{}\nTokens: {}. {} took {}.",
        changes.unwrap_or_default(),
        terminal::tokens(ticket.usage, ticket.cost),
        ticket.row.id,
        terminal::effort(ticket.steps, ticket.seconds),
    ));
}
