//! What bounds a Worker: `[workers]`, `[sandbox]` and `[budget]`.

use domain::Budget;
use sandbox::{Kind, Machine, SandboxSettings};
use serde::{Deserialize, Serialize};

use crate::paths::Paths;
use crate::table::{Fault, Table};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workers {
    pub max: usize,
    pub branch_prefix: String,
    pub blocked_commands: Vec<String>,
    /// How long a Worker may wait for a job.
    pub job_minutes: f64,
}

impl Default for Workers {
    fn default() -> Self {
        Self {
            max: 4,
            branch_prefix: "agent/".into(),
            blocked_commands: Vec::new(),
            job_minutes: 30.0,
        }
    }
}

pub fn read(table: &Table) -> Result<Workers, Fault> {
    let workers: Workers = table.rest()?;
    let (key, why) = if !(1..=10_000).contains(&workers.max) {
        ("max", "must be from 1 to 10000. To hold all work, run `superagent pause`")
    } else if !is_branch_prefix(&workers.branch_prefix) {
        (
            "branch_prefix",
            "cannot start a git branch's name. Use at most 100 bytes such as \"agent/\", with no \
             space, `..`, `//` or any of ~^:?*[\\, and no dash, dot or slash at the start",
        )
    } else if workers.blocked_commands.iter().any(|command| command.trim().is_empty()) {
        ("blocked_commands", "holds an empty command: remove it")
    } else if !(0.0..=10_080.0).contains(&workers.job_minutes) {
        ("job_minutes", "must be from 0 to 10080, which is a week")
    } else {
        return Ok(workers);
    };
    Err(table.fault_in(key, why))
}

/// The rules of `git check-ref-format --branch`, for a name that a Ticket's short name completes.
fn is_branch_prefix(prefix: &str) -> bool {
    let is_part =
        |part: &str| !(part.is_empty() || part.starts_with('.') || part.ends_with(".lock"));
    prefix.len() <= 100
        && !prefix.starts_with('-')
        && !prefix.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && !prefix.contains("..")
        && !prefix.contains("@{")
        && format!("{prefix}1").split('/').all(is_part)
}

pub fn sandbox(mut table: Table, paths: &Paths) -> Result<SandboxSettings, Fault> {
    let machines = table.table("machines")?;
    let mut sandbox: SandboxSettings = table.rest()?;
    for folder in &mut sandbox.read {
        *folder = paths.resolve(folder).map_err(|why| table.fault_in("read", why))?;
    }
    for (name, table) in machines.named()? {
        sandbox.machines.insert(name, machine(&table, paths)?);
    }
    let is_name = |it: &str| !it.is_empty() && !it.contains(char::is_whitespace);
    match sandbox.kind {
        Kind::Ssh if sandbox.machines.is_empty() => {
            Err(table
                .fault_in("kind", "needs a machine: add [sandbox.machines.NAME] with its `host`"))
        }
        Kind::Container | Kind::Kubernetes if !sandbox.image.as_deref().is_some_and(is_name) => {
            Err(table.fault_in("image", "must name an image that has bash, git and tar"))
        }
        Kind::Kubernetes if !is_name(&sandbox.namespace) => {
            Err(table.fault_in("namespace", "must name a namespace"))
        }
        _ => Ok(sandbox),
    }
}

fn machine(table: &Table, paths: &Paths) -> Result<Machine, Fault> {
    let mut machine: Machine = table.rest()?;
    let host = &machine.host;
    // An IPv6 address has more than one colon.
    let has_port = host.matches(':').count() == 1;
    if host.is_empty() || has_port || host.starts_with('-') || host.contains(char::is_whitespace) {
        return Err(table.fault_in("host", "must be `host` or `user@host`; a port goes in `port`"));
    }
    if let Some(file) = &mut machine.identity_file {
        *file = paths.resolve(file).map_err(|why| table.fault_in("identity_file", why))?;
    }
    Ok(machine)
}

pub fn budget(table: &Table) -> Result<Budget, Fault> {
    let budget: Budget = table.rest()?;
    let limits = [
        ("ticket_tokens", budget.ticket_tokens),
        ("ticket_steps", budget.ticket_steps),
        ("day_tokens", budget.day_tokens),
    ];
    match limits.iter().find(|(_, limit)| *limit == 0) {
        Some((key, _)) => Err(table.fault_in(key, "must be 1 or more: 0 would allow no work")),
        None => Ok(budget),
    }
}
