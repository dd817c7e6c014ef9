//! The command line, and nothing of the rules.

mod args;
mod ask;
mod background;
mod backup;
mod doctor;
mod init;
mod keeper;
mod listings;
mod log;
mod manual;
mod mcp;
mod memory;
mod orders;
mod panel;
mod rehearse;
mod role;
mod run;
mod service;
mod status;
mod terminal;

use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use daemon::{Home, Start};
use tokio::runtime::Builder;

use self::args::{Args, Command, ServiceCommand};
use self::log::Log;

/// Below the operator's own home folder.
const USUAL_HOME: &str = ".superagent";
const ERROR_MARK: &str = "superagent: ";
/// As shells report Ctrl-C.
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    // First, so that a sandbox's command server starts fast and stays small.
    if std::env::args_os().nth(1).is_some_and(|first| first == sandbox::SERVE) {
        return sandbox::serve();
    }
    start(Args::parse()).unwrap_or_else(|error| {
        terminal::aside(&format!("{ERROR_MARK}{error:#}"));
        ExitCode::FAILURE
    })
}

/// What another superagent process gave as its error.
fn cause_in(stderr: &[u8]) -> Option<String> {
    let said = String::from_utf8_lossy(stderr);
    Some(said.trim().trim_start_matches(ERROR_MARK).to_owned()).filter(|it| !it.is_empty())
}

fn start(Args { home, command }: Args) -> anyhow::Result<ExitCode> {
    let home = home.or_else(|| Some(std::env::home_dir()?.join(USUAL_HOME)));
    let home = Home::new(&home.context("there is no home folder; name one with --home")?)?;
    // The daemon's own work is light, and its keeper's next to none; more threads would only cost
    // memory.
    let runtime = match command {
        Command::Keep { .. } => Builder::new_current_thread().enable_all().build()?,
        _ => Builder::new_multi_thread().worker_threads(2).enable_all().build()?,
    };
    let outcome = runtime.block_on(dispatch(&home, command));
    // A blocking call, such as a slow lookup, must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(home: &Home, command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Ask { text, repo } => return ask::ask(home, text.join(" "), repo).await,
        Command::Init(flags) => return init::init(home, &flags).await,
        Command::Doctor { timeout, format } => {
            return Ok(doctor::doctor(home, timeout, format).await);
        }
        Command::Status { format } => return status::status(home, format).await,
        Command::Ticket(command) => return orders::ticket(home, command).await,
        Command::Run => run::run(home, Log::StandardError, Start::Attended).await?,
        Command::Start => return background::start(home).await,
        Command::Stop => background::stop(home).await?,
        Command::Service(ServiceCommand::Install) => return service::install(home).await,
        Command::Service(ServiceCommand::Uninstall) => service::uninstall(home).await?,
        Command::Keep { service } => keeper::keep(home, service).await?,
        Command::Kept { check: false, restarts } => {
            let start = restarts.map_or(Start::Attended, |restarts| Start::Unattended { restarts });
            run::run(home, Log::File(log::path(home)), start).await?;
        }
        Command::Kept { check: true, .. } => {
            settings::Settings::load(home.path())?;
            home.vet_store()?;
        }
        Command::Mcp => mcp::serve(home).await?,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(&folder)?,
        Command::Panel => panel::open(home).await?,
        Command::Tickets { all, format } => listings::tickets(home, all, format)?,
        Command::Decisions { unsettled: true, format, .. } => listings::unsettled(home, format)?,
        Command::Decisions { last, format, .. } => listings::decisions(home, last, format)?,
        Command::Rehearse(args) => return rehearse::rehearse(home, args).await,
        Command::Score(args) => return rehearse::score(home, args).await,
        Command::Rules { format } => listings::rules(home, format)?,
        Command::Why { message, format } => listings::why(home, &message, format)?,
        Command::Memory(command) => memory::run(home, command).await?,
        Command::Backup { file } => backup::backup(home, &file).await?,
        Command::Restore { file, moved } => backup::restore(home, &file, moved)?,
        Command::Held { command, format } => backup::held(home, command, format).await?,
        Command::Pause => orders::pause(home).await?,
        Command::Resume => orders::resume(home).await?,
        Command::Decision(command) => orders::decision(home, command).await?,
    }
    Ok(ExitCode::SUCCESS)
}

fn said(text: String) -> anyhow::Result<String> {
    anyhow::ensure!(!text.trim().is_empty(), "the text is empty; say what you want done");
    Ok(text)
}

/// The name that the operator's messages go under. Their authority comes from the home.
fn operator() -> String {
    std::env::var("USER")
        .or_else(|_| std::env::var("LOGNAME"))
        .unwrap_or_else(|_| "operator".into())
}
