//! The real commands over the real store, driven by a seeded world in place of the daemon's tasks.
//!
//! Each run has a stormy part, in which anything may happen and fail, and a calm one, in which all
//! that was asked for must get done. The invariants are checked after every transaction.
//!
//! Apart from that, [`cases`] and [`pull_cases`] hold scripted situations.
//!
//! `SUPERAGENT_SIM_RUNS=2000` runs longer, and `SUPERAGENT_SIM_SEED=17` replays one run.

mod calm;
mod cases;
mod effects;
mod evals;
mod forge;
mod invariants;
mod people;
mod pull_cases;
mod record;
mod settings;
mod version_1;
mod views;
mod workers;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use domain::{Ticket, TicketId};

use crate::world::World;

const RUNS: u64 = 16;
const STORMY_STEPS: usize = 500;

/// What the runs must get to between them, so that the test cannot pass by doing nothing.
const GOALS: &[(&str, &str)] = &[
    ("stage", "undelivered question review blocked failed queued waiting working ended"),
    ("outcome", "completed merged closed dropped stopped"),
    ("action", "accept attach answer stop ignore unavailable"),
    ("mandate", "explicit inferred approved"),
    ("report", "progress waiting question ready blocked failed dropped unchanged"),
    ("worker", "publish reply hand_back recall follow compact job stale refused out_of_budget"),
    ("input", "follow_up signal held context"),
    ("receipt", "New Replay Conflict"),
    ("fate", "Own History parked returned"),
    ("control", "/stop /retry /status"),
    ("eval", "refused discarded again shared"),
    ("effect", "sent reacted pull_ended pushed diverged postponed given_up unrecorded dropped"),
    ("pull", "adopted caught_up taken_up resumed from_chat ended_while_busy ended_after_stop"),
    ("prose", "refused quoted turned_public"),
    ("hold", "Paused Model DayBudget"),
    ("world", "restart rollback extra_slot resumed shared redacted"),
];

#[test]
fn the_invariants_hold_and_work_gets_done() {
    let number = |name| {
        let value = std::env::var(name).ok()?;
        Some(value.parse::<u64>().unwrap_or_else(|_| panic!("{name} must be a whole number")))
    };
    if let Some(seed) = number("SUPERAGENT_SIM_SEED") {
        run_all(seed..seed + 1);
        return;
    }
    let mut runs = number("SUPERAGENT_SIM_RUNS").unwrap_or(RUNS);
    let mut reached = run_all(0..runs);
    let goals = GOALS.iter().flat_map(|(kind, all)| all.split(' ').map(|it| (*kind, it.into())));
    let goals: Reached = goals.collect();
    // Any change to the rules deals every run anew, and a rare goal may then take a few more.
    while !goals.is_subset(&reached) && runs < 16 * RUNS {
        reached.extend(run_all(runs..runs + 4));
        runs += 4;
    }
    let missed: Vec<_> = goals.difference(&reached).collect();
    assert!(missed.is_empty(), "none of {runs} runs reached {missed:?}");
}

type Reached = BTreeSet<(&'static str, String)>;

/// Spreads the seeds over the processors, and ends at the first run that fails.
fn run_all(seeds: Range<u64>) -> Reached {
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let mut reached = Reached::new();
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
        {
            reached.extend(run(seed).inspect_err(|_| next.store(seeds.end, Ordering::Relaxed))?);
        }
        Ok(reached)
    };
    let processors = std::thread::available_parallelism().map_or(1, usize::from);
    let results: Result<Vec<_>, String> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..processors).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    results.unwrap_or_else(|failure| panic!("{failure}")).into_iter().flatten().collect()
}

fn run(seed: u64) -> Result<Reached, String> {
    let mut world = World::new(seed);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        (0..STORMY_STEPS).for_each(|_| world.stormy_step());
        world.calm_down();
    }));
    let Err(panic) = outcome else { return Ok(world.record.reached) };
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
    let shown = if std::env::var_os("SUPERAGENT_SIM_SEED").is_some() { usize::MAX } else { 40 };
    let steps = world.log[world.log.len().saturating_sub(shown)..].join("\n");
    Err(format!("The last steps:\n{steps}\n\n{message}\nReplay with SUPERAGENT_SIM_SEED={seed}"))
}

fn all_tickets(tx: &store::Tx) -> store::Result<Vec<Ticket>> {
    (1..=tx.last_ticket()?.0).map(|id| tx.ticket(TicketId(id))).collect()
}
