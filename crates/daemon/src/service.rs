//! The daemon's life: start, follow the settings, shut down.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::shared::Shared;
use crate::{
    backup, commands, control, listening, notices, retention, revisions, sandboxes, scheduler,
    watchdog,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stay {
    Resident,
    /// For one `ask`. It listens to no Source, since it would leave their requests half done.
    Passing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// A person waits, and hears at once of invalid settings.
    Attended,
    /// Nobody would hear of a failure, so the last good settings stand in for invalid ones.
    Unattended {
        /// How many daemons in a row have died or hung before this one.
        restarts: u32,
    },
}

pub struct Daemon {
    pub(crate) shared: Arc<Shared>,
    shutdown: CancellationToken,
    scheduler: JoinHandle<()>,
    /// Tasks that lose nothing when they are dropped.
    services: JoinSet<()>,
}

impl Daemon {
    /// Takes up whatever the last run left, however that ended.
    pub(crate) fn start(shared: Arc<Shared>, stay: Stay) -> anyhow::Result<Self> {
        let changes = Arc::new(Mutex::new(settings::watch(shared.home.path())));
        let socket = Arc::new(control::bind(&shared.home)?);
        shared.pulse.start();
        let mut services = JoinSet::new();
        services
            .spawn(keep(shared.clone(), "control", move |it| control::serve(it, socket.clone())));
        services.spawn(keep(shared.clone(), "settings", move |it| {
            follow_settings(it, changes.clone())
        }));
        services.spawn(keep(shared.clone(), "sandboxes", move |it| sandboxes::watch(it, stay)));
        services.spawn(keep(shared.clone(), "pruning", retention::run));
        services.spawn(keep(shared.clone(), "held", backup::report_held));
        if stay == Stay::Resident {
            services.spawn(keep(shared.clone(), "listening", listening::supervise));
            services.spawn(keep(shared.clone(), "patrol", watchdog::patrol));
            services.spawn(keep(shared.clone(), "alerts", notices::alert));
            services.spawn(keep(shared.clone(), "digest", notices::digest));
        }
        let shutdown = CancellationToken::new();
        let scheduler = tokio::spawn(scheduler::run(shared.clone(), shutdown.clone()));
        Ok(Self { shared, shutdown, scheduler, services })
    }

    /// Stops taking messages, lets replies under way finish, and closes every sandbox. Unfinished
    /// work goes on at the next start.
    pub async fn shut_down(mut self) {
        self.services.shutdown().await;
        self.shutdown.cancel();
        let _ = self.scheduler.await;
        // The next start does the same, so a failure here loses nothing.
        let _ = self.shared.run(commands::interrupt_all).await;
    }
}

/// Runs a service, and starts it again whenever it dies.
pub(crate) async fn keep<F: Future<Output = ()>>(
    shared: Arc<Shared>,
    name: &'static str,
    mut service: impl FnMut(Arc<Shared>) -> F,
) {
    while let Err(pause) = watchdog::survive(&shared, name, service(shared.clone())).await {
        tokio::time::sleep(pause).await;
    }
}

/// `changes` outlives it, so that none is missed while it is started again.
async fn follow_settings(shared: Arc<Shared>, changes: Arc<Mutex<settings::Changes>>) {
    let mut changes = changes.lock().await;
    revisions::catch_up(&shared).await;
    loop {
        tokio::select! {
            () = changes.next() => {}
            // An emptied file is valid settings, so this too must wait for its writer.
            () = shared.reload.notified() => if changes.is_pending() {
                continue;
            },
        }
        revisions::reload(&shared).await;
    }
}
