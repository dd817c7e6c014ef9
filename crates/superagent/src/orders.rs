//! What the operator tells the daemon to do. With none running, it is stored for the next.

use std::process::ExitCode;

use daemon::Home;
use daemon::control::{Client, Request};
use domain::{Control, TicketId};

use crate::args::{DecisionCommand, TicketCommand};
use crate::{ask, listings, operator, said, terminal};

pub async fn pause(home: &Home) -> anyhow::Result<()> {
    Client::open(home).await?.call::<()>(Request::Pause(true)).await?;
    terminal::print("Paused. Messages are still taken, and running Workers finish their turn.");
    Ok(())
}

pub async fn resume(home: &Home) -> anyhow::Result<()> {
    give(home, Request::Pause(false), |()| "Resumed.".into()).await
}

pub async fn decision(home: &Home, command: DecisionCommand) -> anyhow::Result<()> {
    match command {
        DecisionCommand::Approve { id } => {
            let approve = Request::Approve { from: operator(), decision: id };
            give(home, approve, |ticket: TicketId| format!("Accepted as {ticket}.")).await
        }
        DecisionCommand::Reject { id } => {
            let reject = Request::Reject { from: operator(), decision: id };
            Client::open(home).await?.call::<()>(reject).await?;
            terminal::print(&format!("{id} is rejected."));
            Ok(())
        }
        DecisionCommand::Retry { id } => {
            give(home, Request::EvaluateAgain(id), |outcome: String| outcome).await
        }
    }
}

pub async fn ticket(home: &Home, command: TicketCommand) -> anyhow::Result<ExitCode> {
    let (ticket, text, wait, done) = match command {
        TicketCommand::Show { id, format } => {
            return listings::ticket(home, id, format).map(|()| ExitCode::SUCCESS);
        }
        TicketCommand::Log { id, format } => {
            return listings::log(home, id, format).map(|()| ExitCode::SUCCESS);
        }
        TicketCommand::Diff { id } => {
            terminal::patch(&Client::open(home).await?.call::<String>(Request::Diff(id)).await?);
            return Ok(ExitCode::SUCCESS);
        }
        TicketCommand::Watch { id } => (id, Control::Status.to_string(), true, ""),
        TicketCommand::Stop { id } => (id, Control::Stop.to_string(), false, "is stopped"),
        TicketCommand::Retry { id, wait } => {
            (id, Control::Retry.to_string(), wait, "is queued again")
        }
        TicketCommand::Reply { id, text, wait } => {
            (id, said(text.join(" "))?, wait, "has your message")
        }
    };
    let write = Request::Write { from: operator(), text, ticket };
    if wait {
        return ask::join(home, write).await;
    }
    give(home, write, |_: serde::de::IgnoredAny| format!("{ticket} {done}.")).await?;
    Ok(ExitCode::SUCCESS)
}

/// Gives a command whose effects are the daemon's to carry out.
pub async fn give<T: serde::de::DeserializeOwned>(
    home: &Home,
    request: Request,
    describe: impl FnOnce(T) -> String,
) -> anyhow::Result<()> {
    let client = Client::open(home).await?;
    terminal::print(&describe(client.call(request).await?));
    if !client.is_remote() {
        terminal::aside(
            "No daemon is running. What follows from this waits for `superagent start`.",
        );
    }
    Ok(())
}
