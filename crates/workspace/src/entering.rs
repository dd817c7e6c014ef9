//! Starting the sandbox of a workspace that has been worked in, or that lives on another machine.

use std::path::Path;

use sandbox::{Layer, Sandbox};

use crate::checkout::Checkout;
use crate::error::{Error, Result};
use crate::opening::{RECORD, Record};
use crate::prepare::Prepare;
use crate::publish::Branch;
use crate::setup::Setup;
use crate::{files, saved, snapshot};

/// Makes a workspace from its saved work, which goes only once the workspace is safely stored.
pub(crate) async fn revive(
    setup: &Setup,
    dir: &Path,
    snapshot: Option<&Path>,
    record: &Record,
) -> Result<()> {
    let sandbox = snapshot::start(setup, dir, snapshot, setup.start()).await?;
    let unpacked = saved::unpack(&setup.checkout(&sandbox)).await;
    sandbox.close().await;
    unpacked?;
    snapshot::flush(dir).await?;
    files::save(&dir.join(RECORD), record)?;
    files::sync(vec![dir.join(RECORD), dir.into()]).await?;
    files::discard(&setup.home.saved, &setup.home.saved.join(&setup.spec.name))
}

pub(crate) async fn enter(setup: &Setup, dir: &Path, snapshot: Option<&Path>) -> Result<Sandbox> {
    let root = existing_layer(dir, snapshot)?;
    let sandbox = Sandbox::start(setup.plan(dir, root, &setup.mirror.shared())).await?;
    setup.checkout(&sandbox).unlock().await?;
    Ok(sandbox)
}

fn existing_layer(dir: &Path, snapshot: Option<&Path>) -> Result<Layer> {
    match snapshot::layer(dir, snapshot) {
        Layer::Overlay { lower, .. } if !lower.exists() => Err(Error::Final(format!(
            "{} holds only its changes to {}, which is gone: restore that, or move the workspace \
             away to start afresh",
            dir.display(),
            lower.display()
        ))),
        layer => Ok(layer),
    }
}

/// A new checkout on the site's machine, and why the detected `prepare` failed there, if it did.
pub(crate) async fn remote(
    setup: &Setup,
    dir: &Path,
    snapshot: Option<&Path>,
    progress: &(dyn Fn(&str) + Send + Sync),
) -> Result<(Sandbox, Option<String>)> {
    let sandbox = snapshot::start(setup, dir, snapshot, setup.start()).await?;
    let command = setup.survey.prepare.as_deref().filter(|_| setup.base.commit.is_some());
    let mut unprepared = None;
    if let Some(command) = command.filter(|_| setup.prepares_in_place()) {
        let prepare = Prepare { setup, command };
        let attempt = async {
            let outcome = prepare.run_in(&sandbox, &dir.join("prepare.log"), progress).await?;
            let checkout = setup.checkout(&sandbox);
            checkout.move_to(setup.start(), Some(&setup.branch), &setup.upstream()?).await?;
            Ok(outcome)
        };
        unprepared = prepare.excusing(Box::pin(attempt)).await?;
    }
    sandbox.narrow_network();
    Ok((sandbox, unprepared))
}

/// Lays the saved work over a new remote checkout. `seen` is the upstream commit that it may build on.
pub(crate) async fn resume(checkout: &Checkout<'_>, seen: Option<&str>) -> Result<()> {
    let theirs = Branch::load(&checkout.setup.mirror, &checkout.setup.branch)?.theirs;
    checkout.supply(&[seen, theirs.as_deref()]).await?;
    saved::unpack(checkout).await?;
    checkout.unlock().await
}
