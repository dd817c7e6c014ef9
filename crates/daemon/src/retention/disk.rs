//! Pruning workspaces, snapshots, sealed commits and saved work.

use std::collections::HashMap;
use std::path::PathBuf;

use domain::{Ticket, TicketId};
use jiff::Timestamp;
use settings::Retention;
use workspace::SAVED;

use super::{bytes, confinement, days_ago, owner, save_diff, ticket_of};
use crate::shared::Shared;

/// Whatever the budget, this much of the disk is kept free, or a tenth of a small one.
const SPARE_BYTES: u64 = 2 << 30;
/// A workspace that cannot be saved is tried again after so many passes.
const PASSES_BETWEEN_TRIES: u32 = 6;
/// How many Tickets one query looks at, which a page may have to wait for.
const TICKETS_AT_ONCE: usize = 500;

/// What is remembered between passes of each idle folder, for as long as it stays idle.
#[derive(Default)]
pub struct Disk(HashMap<(PathBuf, Timestamp), Known>);

#[derive(Default)]
struct Known {
    bytes: Option<u64>,
    /// Why it could not be pruned, and how many passes it is still left alone for.
    failure: Option<(String, u32)>,
}

/// A workspace or a snapshot that nothing uses, in the order in which they go.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Idle {
    /// Its Ticket is open, and so is likely to go on.
    awaited: bool,
    since: Timestamp,
    dir: PathBuf,
    /// `None` for a snapshot.
    workspace: Option<(TicketId, String)>,
}

impl Disk {
    /// Returns what is wrong.
    pub async fn prune(
        &mut self,
        shared: &Shared,
        retention: Retention,
    ) -> anyhow::Result<Vec<String>> {
        let (idle, in_use) = survey(shared).await?;
        let mut before = std::mem::take(&mut self.0);
        let mut used = 0;
        for dir in in_use {
            used += workspace::size(&dir).await?;
        }
        let cutoff = days_ago(retention.workspace_days);
        let mut young = Vec::new();
        for idle in idle {
            let key = (idle.dir.clone(), idle.since);
            let mut known = before.remove(&key).unwrap_or_default();
            if idle.since < cutoff && known.discard(shared, &idle).await {
                continue;
            }
            if known.bytes.is_none() {
                known.bytes = Some(workspace::size(&idle.dir).await?);
            }
            used += known.bytes.unwrap_or_default();
            self.0.insert(key.clone(), known);
            young.extend((idle.since >= cutoff).then_some((key, idle)));
        }

        let (free, whole) = shared.home.space()?;
        let lacking = SPARE_BYTES.min(whole / 10).saturating_sub(free);
        let mut excess = used.saturating_sub(bytes(retention.disk_gib)).max(lacking);
        for (key, idle) in young {
            let known = self.0.entry(key).or_default();
            if excess == 0 {
                known.failure = None;
            } else if known.discard(shared, &idle).await {
                excess = excess.saturating_sub(known.bytes.unwrap_or_default());
            }
        }
        prune_sealed(shared).await?;
        prune_saved(shared, days_ago(retention.transcript_days)).await?;
        let mut problems =
            Vec::from_iter(self.0.values().filter_map(|it| Some(it.failure.clone()?.0)));
        problems.sort();
        Ok(problems)
    }
}

impl Known {
    /// Returns whether it is gone, or in use again.
    async fn discard(&mut self, shared: &Shared, idle: &Idle) -> bool {
        if let Some((_, passes @ 1..)) = &mut self.failure {
            *passes -= 1;
            return false;
        }
        let discarded = match &idle.workspace {
            Some((ticket, name)) => prune_workspace(shared, *ticket, name).await,
            None => shared.workspaces.discard_snapshot(&idle.dir).map_err(Into::into),
        };
        self.failure = discarded.err().map(|error| {
            let dir = idle.dir.strip_prefix(shared.home.path()).unwrap_or(&idle.dir).display();
            let problem = format!(
                "{dir} is kept, since it cannot be pruned without loss: {error:#}\nMend that, or \
                 delete the folder if nobody needs what is in it."
            );
            (problem, PASSES_BETWEEN_TRIES)
        });
        self.failure.is_none()
    }
}

/// What is idle, and the folders that are not. One that belongs to no Ticket is left alone.
async fn survey(shared: &Shared) -> store::Result<(Vec<Idle>, Vec<PathBuf>)> {
    let (mut idle, mut in_use) = (Vec::new(), Vec::new());
    for (name, dir) in shared.workspaces.list() {
        let Some(id) = owner(&name) else { continue };
        let read = shared.readers.read(move |tx| {
            tx.find_ticket(id)?.map(|ticket| Ok((ticket, tx.standing_since(id)?))).transpose()
        });
        match read.await? {
            Some((ticket, _)) if uses(&ticket, &name) => in_use.push(dir),
            Some((ticket, since)) => {
                let awaited = ticket.outcome().is_none() && ticket.workspace() == name;
                idle.push(Idle { awaited, since, dir, workspace: Some((id, name)) });
            }
            None => {}
        }
    }
    for workspace::Snapshot { dir, unused_since } in shared.workspaces.snapshots() {
        match unused_since.and_then(|since| Timestamp::try_from(since).ok()) {
            Some(since) => idle.push(Idle { awaited: false, since, dir, workspace: None }),
            None => in_use.push(dir),
        }
    }
    idle.sort();
    Ok((idle, in_use))
}

fn uses(ticket: &Ticket, workspace: &str) -> bool {
    ticket.is_busy() && ticket.workspace() == workspace
}

/// A Worker that is launched meanwhile waits for the key, and then starts from the saved work.
async fn prune_workspace(shared: &Shared, id: TicketId, name: &str) -> anyhow::Result<()> {
    let _keeping = shared.keeping.lock().await;
    let desk = shared.signals.desk(id);
    let Ok(_key) = desk.key.try_lock() else { return Ok(()) };
    if ticket_of(shared, name).await?.is_none_or(|ticket| uses(&ticket, name)) {
        return Ok(());
    }
    let had_work = shared.workspaces.exists(name);
    shared.workspaces.prune(name, confinement(shared)).await?;
    if had_work {
        let note = format!("Its workspace was pruned, and its work is in {SAVED}/{name}.");
        // The store raises its own problem, and the work is safe without the note.
        let _ = shared.run(move |cx| cx.tx.add_note(id, &note)).await;
    }
    Ok(())
}

async fn prune_sealed(shared: &Shared) -> anyhow::Result<()> {
    let _keeping = shared.keeping.lock().await;
    let mut outcome = Ok(());
    for sealed in shared.workspaces.sealed().iter().filter(|it| shared.workspaces.is_spare(it)) {
        match save_diff(shared, sealed, &shared.home.path().join(SAVED)).await {
            Ok(()) => shared.workspaces.discard_sealed(sealed)?,
            failure => outcome = failure,
        }
    }
    outcome
}

/// After a merge or a close a Ticket goes on in a new workspace. Only a reopening takes it back.
async fn prune_saved(shared: &Shared, before: Timestamp) -> anyhow::Result<()> {
    let workspaces = &shared.workspaces;
    for names in workspaces.saved_names().chunks(TICKETS_AT_ONCE).map(<[_]>::to_vec) {
        let left_behind = shared.readers.read(move |tx| {
            let mut left_behind = Vec::new();
            for name in names {
                let Some(id) = owner(&name) else { continue };
                if tx.find_ticket(id)?.is_some_and(|ticket| !ticket.may_work_in(&name)) {
                    left_behind.push(name);
                }
            }
            Ok(left_behind)
        });
        for name in left_behind.await? {
            // What cannot be read is kept, and does not hold up the rest.
            let extent = workspaces.saved_extent(&name).ok().flatten();
            let saved = extent.and_then(|it| Timestamp::try_from(it.taken).ok());
            if saved.is_some_and(|saved| saved < before) {
                let _keeping = shared.keeping.lock().await;
                workspaces.discard_saved(&name)?;
            }
        }
    }
    Ok(())
}
