//! What works and what does not, for people and, by exit status and JSON, for scripts.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::Context;
use daemon::Home;
use daemon::control::Gone;
use daemon::doctor::{self, Check};
use serde::Serialize;
use sources::setup::{Condition, Finding};

use crate::args::Format;
use crate::role::Role;
use crate::service::environment;
use crate::{log, status, terminal};

/// Set in a process that has taken the service's variables.
const AS_SERVICE: &str = "SUPERAGENT_AS_SERVICE";

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
}

pub async fn doctor(home: &Home, seconds: u64, format: Format) -> ExitCode {
    let unread = take_services_variables(home).err().map(|error| Check {
        part: "secrets".into(),
        finding: Finding::failed(
            format!("{error:#}"),
            "Correct that. Until then, only this shell's variables are tried.",
        ),
    });
    let parts = doctor::examine(home, Duration::from_secs(seconds));
    let (mut checks, daemon) = terminal::busy(async { tokio::join!(parts, daemon(home)) }).await;
    checks.extend(unread);
    checks.extend(daemon.into_iter().map(|finding| Check { part: "daemon".into(), finding }));
    if !format.json {
        drop_echoes(&mut checks);
    }
    let failed = checks.iter().filter(|check| check.has_failed()).count();
    terminal::show(&Report { ok: failed == 0, checks }, format, |report| {
        let verdict = match failed {
            0 => "Nothing failed.".into(),
            _ => format!("{failed} of {} checks failed.", report.checks.len()),
        };
        format!("{}\n\n{verdict}", describe(&report.checks))
    });
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A model or a Source that fails also makes its repositories, the secrets and the daemon fail. A
/// person needs to read that once, where its fix is.
fn drop_echoes(checks: &mut Vec<Check>) {
    let is_cause = |it: &Check| daemon::is_service(&it.part);
    let causes = checks.iter().filter(|it| it.has_failed() && is_cause(it));
    let causes =
        Vec::from_iter(causes.map(|it| (format!("{}: ", it.part), it.finding.text.clone())));
    checks.retain(|it| {
        let text = &it.finding.text;
        is_cause(it) || !causes.iter().any(|(part, cause)| text == cause || text.starts_with(part))
    });
}

/// If a service saved any, starts this command again with them, as its keeper starts the daemon.
/// So the settings, git and the sandbox go by them too.
fn take_services_variables(home: &Home) -> anyhow::Result<()> {
    // Somebody else's file must not choose the programs that this user, perhaps root, runs.
    let (path, user) = (environment::path(home), rustix::process::geteuid().as_raw());
    let is_own = path.metadata().is_ok_and(|file| file.uid() == user);
    if !is_own || std::env::var_os(AS_SERVICE).is_some() {
        return Ok(());
    }
    let error = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .envs(environment::load(home)?)
        .env("SUPERAGENT_HOME", home.path())
        .env(AS_SERVICE, "1")
        .exec();
    Err(error).with_context(|| format!("cannot use {}", path.display()))
}

/// What a daemon knows of itself. Its environment may differ from this one.
async fn daemon(home: &Home) -> Vec<Finding> {
    let (is_kept, log) = (Role::Keeper.is_held(home), log::path(home));
    let log = log.display();
    let health = match status::health(home).await {
        Ok(health) => health,
        Err(_) if is_kept => {
            let fix = format!("Remove the cause, which is at the end of {log}.");
            return vec![Finding::failed(
                "its keeper runs, but it keeps ending or does not answer",
                fix,
            )];
        }
        Err(error) if error.is::<Gone>() => {
            return vec![Finding::ok("not running; `superagent start` starts it")];
        }
        Err(_) => {
            let fix = "Run `superagent stop`, then `superagent start`.";
            return vec![Finding::failed("it runs, but does not answer", fix)];
        }
    };
    let setup = health.setup.map(|setup| {
        Finding::failed(setup, "Run `superagent init`, whose secret files a daemon can read.")
    });
    let more = if is_kept { log.to_string() } else { "Its standard error".into() };
    let problems = health.problems.iter().map(|problem| {
        let fix = format!("Remove that cause, and this clears by itself. {more} has more.");
        Finding::failed(format!("{}: {}", problem.part, problem.text), fix)
    });
    let running = Finding::ok(format!("running as process {}", health.pid));
    [running].into_iter().chain(setup).chain(problems).collect()
}

pub fn describe(checks: &[Check]) -> String {
    terminal::table(checks.iter().map(|Check { part, finding }| {
        let state = match finding.state {
            Condition::Ok => "ok",
            Condition::Warning => "warning",
            Condition::Failed => "FAILED",
        };
        let fix = finding.fix.as_ref().map(|fix| format!("\nFix: {fix}")).unwrap_or_default();
        [state.into(), part.clone(), format!("{}{fix}", finding.text.trim_end())]
    }))
}
