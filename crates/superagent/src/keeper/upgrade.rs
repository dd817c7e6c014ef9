//! Waiting for a new binary that works, and telling the operator of one that does not.

use std::path::Path;

use anyhow::bail;
use daemon::Home;
use daemon::control::{Client, Request};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::binary::{self, Edition};
use super::vigil::BEAT;
use super::{LONGEST_PAUSE, ended};

/// Returns once there is a new binary that is whole, runs, and accepts the settings and the store.
/// Until then the old daemon is the better one. `known` is the edition that runs, unless there is a
/// `failure` of it.
pub async fn until_upgraded(
    home: &Home,
    binary: &Path,
    known: Edition,
    failure: Option<String>,
    mut check: Command,
) {
    let (mut last, mut refused) = (known, None);
    let (mut why, mut told) = (failure.clone(), None);
    loop {
        if why != told && tell(home, binary, why.as_deref()).await {
            told.clone_from(&why);
        }
        sleep(BEAT).await;
        let now = binary::edition(binary);
        if now == known {
            why.clone_from(&failure);
        }
        if std::mem::replace(&mut last, now) != now || now == known || now.is_none() {
            continue;
        }
        let Err(error) = passes(&mut check).await else {
            return tracing::info!("keeper: restarting the daemon from the new binary");
        };
        why = Some(format!("{error:#}"));
        if std::mem::replace(&mut refused, now) == now {
            sleep(5 * BEAT).await;
        }
    }
}

async fn passes(check: &mut Command) -> anyhow::Result<()> {
    let output = timeout(LONGEST_PAUSE, check.output()).await??;
    if !output.status.success() {
        bail!("it {}", ended(output.status, &output.stderr));
    }
    Ok(())
}

/// Raises or clears the daemon's problem. Returns whether it has heard.
async fn tell(home: &Home, binary: &Path, why: Option<&str>) -> bool {
    let problem = why.map(|why| {
        format!(
            "the new binary is not used yet: {why}\nThe one before it still runs. Put a good one \
             at {}, or mend the cause and `touch` this one.",
            binary.display()
        )
    });
    Client::remote(home).call::<()>(Request::RefusedUpgrade(problem)).await.is_ok()
}
