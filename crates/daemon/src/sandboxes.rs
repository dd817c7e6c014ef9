//! Knows whether sandboxes can start, so that `status` need not wait for a container or a pod.

use std::sync::Arc;
use std::time::Duration;

use sandbox::{Abilities, Kind, SandboxSettings};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use crate::Stay;
use crate::shared::Shared;

/// A container or a pod that has started is not tried again for `status` within this time.
const TRUSTED: Duration = Duration::from_secs(600);
/// While something fails, so that the problem ends by itself.
const RETRY: Duration = Duration::from_secs(60);
/// How long `status` waits for machines to answer.
const BRIEFLY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Lookout {
    asked: Notify,
    /// What was last found to work, in words.
    found: watch::Sender<Option<String>>,
}

/// Tries the sandbox at the start, whenever its settings change, and when `status` asks.
pub async fn watch(shared: Arc<Shared>, stay: Stay) {
    let mut configs = shared.configs.subscribe();
    loop {
        let settings = configs.borrow_and_update().settings.sandbox.clone();
        // An `ask` is about to start a sandbox anyway, which a trial beside it would only slow.
        let is_worth_it = stay == Stay::Resident || settings.kind.is_remote();
        tokio::select! {
            () = follow(&shared, &settings), if is_worth_it => {}
            _ = configs.wait_for(|config| config.settings.sandbox != settings) => {}
        }
    }
}

async fn follow(shared: &Shared, settings: &SandboxSettings) {
    let Lookout { asked, found } = &shared.lookout;
    // Silently, since this is not the answer that `status` may be waiting for.
    found.send_if_modified(|found| {
        *found = None;
        false
    });
    let mut is_swept = false;
    loop {
        // Where this fails, so does the probe, which reports it.
        is_swept = is_swept || shared.workspaces.sweep(settings).await.is_ok();
        // Also makes the first Ticket start sooner, since the answer or the server is kept.
        let abilities = examine(shared, settings).await;
        found.send_replace(abilities.as_ref().map(Abilities::to_string));
        let all_work = abilities.is_some_and(|it| it.failures.is_empty());
        if all_work && settings.kind != Kind::Ssh {
            sleep(TRUSTED).await;
        }
        tokio::select! {
            () = asked.notified() => {}
            () = sleep(RETRY), if !all_work => {}
        }
    }
}

/// Reports what does not work as a problem.
async fn examine(shared: &Shared, settings: &SandboxSettings) -> Option<Abilities> {
    let probed = shared.workspaces.probe(settings).await;
    let failures = probed.as_ref().map_or_else(std::slice::from_ref, |it| &it.failures);
    let failures: Vec<_> = failures.iter().map(ToString::to_string).collect();
    shared.report("sandbox", (!failures.is_empty()).then(|| failures.join("\n")));
    probed.ok()
}

/// What works, as far as that is known.
pub async fn describe(shared: &Shared) -> Option<String> {
    let config = shared.config();
    let settings = &config.settings.sandbox;
    if !settings.kind.is_remote() {
        return examine(shared, settings).await.map(|abilities| abilities.to_string());
    }
    let mut found = shared.lookout.found.subscribe();
    shared.lookout.asked.notify_one();
    if settings.kind == Kind::Ssh {
        let _ = timeout(BRIEFLY, found.changed()).await;
    }
    found.borrow().clone()
}
