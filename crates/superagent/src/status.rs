//! How the daemon is, for people and, by exit status, for scripts.

use std::process::ExitCode;
use std::time::Duration;

use daemon::Home;
use daemon::control::{Client, Gone, Health, Request, State, Status};
use daemon::views;
use indicatif::HumanCount;

use crate::args::Format;
use crate::role::Role;
use crate::{log, terminal};

const PATIENCE: Duration = Duration::from_secs(5);

pub async fn status(home: &Home, format: Format) -> anyhow::Result<ExitCode> {
    let health = health(home).await.ok();
    if health.is_none()
        && let Err(error) = settings::Settings::load(home.path())
    {
        terminal::aside(&error.to_string());
    }
    let status = Status::new(health, home.database()?.read(views::workload)?);
    terminal::show(&status, format, |status| describe(home, status));
    Ok(ExitCode::from(status.state as u8))
}

/// The error is [`Gone`] if no daemon listens.
pub async fn health(home: &Home) -> anyhow::Result<Health> {
    tokio::time::timeout(PATIENCE, Client::remote(home).call(Request::Health)).await?
}

/// Whether a daemon shows a sign of life. Even a refusal is one.
pub async fn answers(home: &Home) -> bool {
    !Client::remote(home).call::<()>(Request::Ping).await.is_err_and(|error| error.is::<Gone>())
}

fn describe(home: &Home, Status { state, health, workload }: &Status) -> String {
    let is_kept = Role::Keeper.is_held(home);
    let headline = match state {
        State::Healthy => "healthy",
        State::NotRunning if is_kept => "not answering; its keeper is at it, and the log says more",
        State::NotRunning => "not running, or not answering; `superagent start` starts it",
        State::Faulty => "running, with a problem; `superagent doctor` says how to mend it",
        State::WaitingForSetup => "waiting for set-up",
    };
    let mut rows = vec![("Daemon", headline.to_owned())];
    if let Some(health) = health {
        rows.extend(health.setup.iter().map(|setup| ("Set-up", setup.clone())));
        rows.extend(health.problems.iter().map(|it| {
            ("Problem", format!("{} (since {}): {}", it.part, terminal::time(it.since), it.text))
        }));
        if !is_kept && Role::Keeper.has_led(home, health.pid) {
            let gone = "gone, so a crash is not mended; `superagent stop`, then `superagent start`";
            rows.push(("Keeper", gone.into()));
        }
        rows.push(("Version", health.version.clone()));
        rows.extend(health.model.iter().map(|model| ("Model", model.clone())));
        rows.extend(health.panel.iter().map(|address| ("Panel", address.clone())));
        rows.push(("Sources", or_none(health.sources.join(", "))));
        rows.extend(health.sandbox.iter().map(|sandbox| ("Sandbox", sandbox.clone())));
    }
    rows.extend(is_kept.then(|| ("Log", log::path(home).display().to_string())));
    if workload.paused {
        rows.push(("Paused", "yes; `superagent resume` goes on".into()));
    }
    let tickets = workload.tickets.iter().map(|(stage, count)| format!("{count} {stage}"));
    rows.push(("Tickets", or_none(tickets.collect::<Vec<_>>().join(", "))));
    if workload.would_accept > 0 {
        let how = "`superagent decisions --unsettled` shows what";
        rows.push(("Decisions", format!("{} to approve or reject; {how}", workload.would_accept)));
    }
    if workload.candidates + workload.effects > 0 {
        let (judge, send) = (workload.candidates, workload.effects);
        rows.push(("Backlog", format!("{judge} to judge, {send} to send")));
    }
    rows.push(("Today", format!("{} tokens of the budget", HumanCount(workload.today.tokens))));
    terminal::table(rows.into_iter().map(|(name, value)| [name.to_owned(), value]))
}

fn or_none(list: String) -> String {
    if list.is_empty() { "none".into() } else { list }
}
