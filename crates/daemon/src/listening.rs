//! Keeps each configured Source listening, and each apart from the others' faults.

use std::collections::{BTreeMap, HashMap};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use async_trait::async_trait;
use domain::{Message, Receipt, Roster, back_off};
use futures_util::FutureExt;
use sources::{Followed, Intake, Source, SourceError};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use crate::commands::{self, Context};
use crate::config::Config;
use crate::shared::Shared;
use crate::watchdog::BUG;

/// With a Source's name, the part whose problem it is when that cannot listen.
pub const SOURCES: &str = "sources.";

/// Follows the settings: a Source that changes is started again, and no other.
pub async fn supervise(shared: Arc<Shared>) {
    let mut configs = shared.configs.subscribe();
    let mut listeners = HashMap::<String, (Arc<dyn Source>, AbortOnDropHandle<()>)>::new();
    loop {
        let config = configs.borrow_and_update().clone();
        listeners.retain(|name, (source, _)| {
            let same = config.sources.get(name).is_some_and(|it| Arc::ptr_eq(it, source));
            if !same {
                shared.report(&part(name), None);
            }
            same
        });
        for (name, source) in &config.sources {
            listeners.entry(name.clone()).or_insert_with(|| {
                let (failures, has_reported, activity) = Default::default();
                let (shared, name) = (shared.clone(), name.clone());
                let door = Door { shared, name, failures, has_reported, activity };
                let task = tokio::spawn(listen(source.clone(), door));
                (source.clone(), AbortOnDropHandle::new(task))
            });
        }
        drop(config);
        let _ = configs.changed().await;
    }
}

async fn listen(source: Arc<dyn Source>, door: Door) {
    loop {
        door.has_reported.store(false, Ordering::Relaxed);
        let cause = tokio::select! {
            end = AssertUnwindSafe(source.listen(&door)).catch_unwind() => match end {
                Ok(Err(error)) => error.to_string(),
                Err(_) => BUG.into(),
            },
            () = door.silence() => {
                // A quiet Source and a deaf one look alike. Listening anew costs the first a few
                // requests, and makes the second read what it missed.
                if door.has_reported.load(Ordering::Relaxed) {
                    tracing::debug!("{} is silent, and is started again", part(&door.name));
                    continue;
                }
                "it hangs before it starts to listen (`watchdog.silent_minutes`)".into()
            }
        };
        door.shared.report(&part(&door.name), Some(cause));
        let failures = door.failures.fetch_add(1, Ordering::Relaxed) + 1;
        tokio::time::sleep(back_off(failures)).await;
    }
}

fn part(source: &str) -> String {
    format!("{SOURCES}{source}")
}

struct Door {
    shared: Arc<Shared>,
    name: String,
    /// Since the last time that messages were stored.
    failures: AtomicU32,
    /// Whether it has said how it is since it last started to listen.
    has_reported: AtomicBool,
    /// It has handed something over, or has begun a round of polling.
    activity: Notify,
}

impl Door {
    async fn silence(&self) {
        let limit = || self.shared.config().settings.watchdog.silence();
        while tokio::time::timeout(limit(), self.activity.notified()).await.is_ok() {}
    }

    async fn run<T: Send + 'static>(
        &self,
        command: impl FnOnce(&Context, &str) -> store::Result<T> + Send + 'static,
    ) -> Result<T, SourceError> {
        let name = self.name.clone();
        let outcome = self.shared.run(move |cx| command(cx, &name)).await;
        outcome.map_err(|error| SourceError::Passing(error.to_string()))
    }
}

#[async_trait]
impl Intake for Door {
    async fn store(
        &self,
        messages: Vec<Message>,
        positions: Vec<(String, Option<String>)>,
    ) -> Result<Vec<Receipt>, SourceError> {
        self.activity.notify_one();
        let receive = self.run(move |cx, name| {
            for (key, value) in positions {
                cx.tx.set_position(name, &key, value.as_deref())?;
            }
            messages.into_iter().map(|message| commands::receive(cx, name, message)).collect()
        });
        let receipts = receive.await?;
        self.failures.store(0, Ordering::Relaxed);
        Ok(receipts)
    }

    async fn positions(&self) -> Result<BTreeMap<String, String>, SourceError> {
        self.run(|cx, name| cx.tx.positions(name)).await
    }

    async fn followed(&self) -> Result<Vec<Followed>, SourceError> {
        self.activity.notify_one();
        self.run(commands::followed).await
    }

    async fn enrol(&self, roster: Roster) -> Result<(), SourceError> {
        let config = self.shared.config();
        if config.terms.policy.sources.get(&self.name).is_none_or(|it| it.roster == roster) {
            return Ok(());
        }
        let stored = roster.clone();
        self.run(move |cx, name| cx.tx.set_roster(name, &stored)).await?;
        let enrol =
            |config: &mut Arc<Config>| Arc::make_mut(config).enrol([(self.name.clone(), roster)]);
        self.shared.configs.send_modify(enrol);
        self.run(|cx, _| commands::adopt_policy(cx)).await
    }

    async fn health(&self, problem: Option<String>) {
        self.has_reported.store(true, Ordering::Relaxed);
        self.shared.report(&part(&self.name), problem);
        // Its token may have been replaced, and the new one must be kept out of text too.
        self.shared.reload.notify_one();
    }
}
