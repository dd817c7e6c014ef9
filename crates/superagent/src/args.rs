use std::path::PathBuf;
use std::str::FromStr;

use clap::{Parser, Subcommand};
use domain::{DecisionId, TicketId};

/// A self-hosted coding teammate: a request becomes a checked branch and a reply.
#[derive(Parser)]
#[command(name = "superagent", version)]
pub struct Args {
    /// The folder with the settings and all state [default: ~/.superagent]
    #[arg(long, global = true, env = "SUPERAGENT_HOME", value_name = "DIR")]
    pub home: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Do one job from request to branch, showing progress
    Ask {
        /// What you want done
        #[arg(required = true)]
        text: Vec<String>,
        /// A folder, a URL or a name from the settings [default: the current repository]
        #[arg(long, value_name = "PATH_OR_URL")]
        repo: Option<String>,
    },
    /// Set up the model, a repository and where people ask; run it again to change one
    Init(Box<crate::init::Flags>),
    /// Try every part, and say how to fix what fails: exit 0 if nothing does
    Doctor {
        /// How long each check may take
        #[arg(long, default_value_t = daemon::doctor::SECONDS, value_name = "SECONDS")]
        #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
        timeout: u64,
        #[command(flatten)]
        format: Format,
    },
    /// Run the daemon in the foreground
    Run,
    /// Run the daemon in the background and keep it alive; exits as `status` does
    Start,
    /// End the daemon and its keeper, however they were started
    Stop,
    /// Have systemd or launchd start the daemon
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Be the keeper, for `start` or a service manager
    #[command(hide = true)]
    Keep {
        /// Give the daemon the variables that `service install` saved
        #[arg(long)]
        service: bool,
    },
    /// Be a keeper's daemon
    #[command(hide = true)]
    Kept {
        /// Only see whether this binary accepts the settings and the store
        #[arg(long)]
        check: bool,
        /// Nobody waits for this start, and so many daemons in a row have failed before it
        #[arg(long, env = crate::keeper::RESTARTS)]
        restarts: Option<u32>,
    },
    /// Say how the daemon is: exit 0 healthy, 1 not running, 2 faulty, 3 waiting for set-up
    Status {
        #[command(flatten)]
        format: Format,
    },
    /// Print and open a link that signs a browser in to the panel
    Panel,
    /// List the open Tickets
    Tickets {
        /// Ended ones too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Look at or act on one Ticket
    #[command(subcommand)]
    Ticket(TicketCommand),
    /// List what Eval decided
    Decisions {
        /// How many of the newest
        #[arg(long, default_value_t = 1000, value_name = "N")]
        last: u32,
        /// Only those that wait for you: would_accept and unavailable
        #[arg(long, conflicts_with = "last")]
        unsettled: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Act on one Decision
    #[command(subcommand)]
    Decision(DecisionCommand),
    /// List the rules, each with its record
    Rules {
        #[command(flatten)]
        format: Format,
    },
    /// Judge past messages again under a draft Policy, prompt or model; changes and sends nothing
    Rehearse(crate::rehearse::Rehearse),
    /// Score the Eval model on labelled messages
    Score(crate::rehearse::Score),
    /// Say what became of a message, and by which rule
    Why {
        #[arg(value_name = "MESSAGE_ID_OR_URL")]
        message: String,
        #[command(flatten)]
        format: Format,
    },
    /// See and change the facts that Workers start with
    #[command(subcommand)]
    Memory(crate::memory::MemoryCommand),
    /// Hold Evals and launches; messages are still taken
    Pause,
    /// End a pause
    Resume,
    /// Write the store, settings, prompts, skills and unpublished work to one file, without secrets
    Backup { file: PathBuf },
    /// Fill an empty home from a backup
    Restore {
        file: PathBuf,
        /// The old daemon was stopped before the backup and has not run since, so hold nothing
        #[arg(long)]
        moved: bool,
    },
    /// List what a restore holds because it may have been done already
    #[command(args_conflicts_with_subcommands = true)]
    Held {
        #[command(subcommand)]
        command: Option<HeldCommand>,
        #[command(flatten)]
        format: Format,
    },
    /// Serve MCP on standard input and output, so that another agent can hand over work
    Mcp,
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Install and start a service of this account, with this shell's PATH and secrets
    Install,
    /// Stop and remove it; the home is kept
    Uninstall,
}

#[derive(Subcommand)]
pub enum HeldCommand {
    /// Let all of it go on
    Release,
    /// Take all of it as done
    Dismiss,
}

#[derive(Subcommand)]
pub enum TicketCommand {
    /// Its Mandate, stage, result, tokens and time
    Show {
        #[arg(value_parser = ticket)]
        id: TicketId,
        #[command(flatten)]
        format: Format,
    },
    /// Every step and reply
    Log {
        #[arg(value_parser = ticket)]
        id: TicketId,
        #[command(flatten)]
        format: Format,
    },
    /// Its changes against the base, published or not
    Diff {
        #[arg(value_parser = ticket)]
        id: TicketId,
    },
    /// Show its progress until it has a result or needs a person, as `ask` does
    Watch {
        #[arg(value_parser = ticket)]
        id: TicketId,
    },
    /// End it for good
    Stop {
        #[arg(value_parser = ticket)]
        id: TicketId,
    },
    /// Go on with the same transcript and workspace, and a new round of budget
    Retry {
        #[arg(value_parser = ticket)]
        id: TicketId,
        /// Show progress until the result, as `ask` does
        #[arg(long)]
        wait: bool,
    },
    /// Answer its question, or send a follow-up
    Reply {
        #[arg(value_parser = ticket)]
        id: TicketId,
        #[arg(required = true)]
        text: Vec<String>,
        /// Show progress until the result, as `ask` does
        #[arg(long)]
        wait: bool,
    },
}

#[derive(Subcommand)]
pub enum DecisionCommand {
    /// Accept a would_accept in your name
    Approve {
        #[arg(value_parser = decision)]
        id: DecisionId,
    },
    /// Record that a would_accept was wrong
    Reject {
        #[arg(value_parser = decision)]
        id: DecisionId,
    },
    /// Evaluate its message again
    Retry {
        #[arg(value_parser = decision)]
        id: DecisionId,
    },
}

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print one JSON value and nothing else
    #[arg(long)]
    pub json: bool,
}

/// `T-12`, `12`, or the short name `12-fix-save-label`.
pub fn ticket(text: &str) -> Result<TicketId, String> {
    id(text, TicketId)
}

fn decision(text: &str) -> Result<DecisionId, String> {
    id(text, DecisionId)
}

pub fn id<T: FromStr<Err = String>>(text: &str, from_number: fn(i64) -> T) -> Result<T, String> {
    let number = text.split('-').next().and_then(|first| first.parse().ok());
    number.map_or_else(|| text.parse(), |number| Ok(from_number(number)))
}
