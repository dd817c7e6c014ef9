//! Shares the machines' slots among Tickets.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::{Remote, Ssh};
use crate::probe::visit;
use crate::{Error, Machine, Result, SandboxSettings, Site, lock};

/// For this long a machine that has failed is the last to be chosen.
const REST: Duration = Duration::from_secs(60);

/// By the machine's name, so that it outlasts a change of the settings.
static LOADS: Mutex<BTreeMap<String, Load>> = Mutex::new(BTreeMap::new());
static FREED: Notify = Notify::const_new();

#[derive(Default, Clone, Copy)]
struct Load {
    taken: u32,
    failed: Option<Instant>,
}

pub struct Slot(String);

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&LOADS).entry(self.0.clone()).and_modify(|load| load.taken -= 1);
        FREED.notify_waiters();
    }
}

/// A slot on a machine where a sandbox has just started. Fails only when every machine has.
pub async fn reserve(
    settings: &SandboxSettings,
    server: &Path,
    label: Option<&str>,
) -> Result<Site> {
    let machines: Vec<_> = settings.machines.iter().filter(|(_, it)| it.fits(label)).collect();
    if machines.is_empty() {
        let wanted = label.map(|label| format!(" with the label {label:?}")).unwrap_or_default();
        return Err(Error::Unavailable(format!("sandbox.machines lists no machine{wanted}")));
    }
    let (mut failures, mut retry) = (BTreeMap::new(), Instant::now() + REST);
    while failures.len() < machines.len() {
        let freed = FREED.notified();
        let untried = machines.iter().copied().filter(|(name, _)| !failures.contains_key(*name));
        let Some((slot, ssh)) = take(untried) else {
            if timeout_at(retry, freed).await.is_err() {
                (failures, retry) = (BTreeMap::new(), Instant::now() + REST);
            }
            continue;
        };
        let name = ssh.name.clone();
        let site = Site::at(Remote::Machine(ssh), Some(slot));
        let visited = visit(&site, settings, server).await;
        let failed = visited.is_err().then(Instant::now);
        lock(&LOADS).entry(name.clone()).and_modify(|load| load.failed = failed);
        match visited {
            Ok(()) => return Ok(site),
            Err(error) => failures.insert(name, error),
        };
    }
    Err(Error::of_all(failures.into_values().collect()))
}

/// The least busy, for its size, of those that have room.
fn take<'a>(machines: impl Iterator<Item = (&'a String, &'a Machine)>) -> Option<(Slot, Ssh)> {
    let mut loads = lock(&LOADS);
    let ranked = machines.filter_map(|(name, machine)| {
        let Load { taken, failed } = loads.get(name).copied().unwrap_or_default();
        let is_resting = failed.is_some_and(|at| at.elapsed() < REST);
        let share = (u64::from(taken) << 32) / u64::from(machine.slots.get());
        (taken < machine.slots.get()).then_some(((is_resting, share), name, machine))
    });
    let (_, name, machine) = ranked.min_by_key(|&(rank, ..)| rank)?;
    loads.entry(name.clone()).or_default().taken += 1;
    Some((Slot(name.clone()), Ssh { name: name.clone(), machine: machine.clone() }))
}
