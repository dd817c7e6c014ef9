//! Opening a Ticket's workspace, for its Worker or to look at its work.

use std::time::Duration;

use domain::{Stage, Ticket, Visibility};
use sandbox::Site;
use secrecy::ExposeSecret;
use sources::{Pull, PullState, SourceError};
use tokio::time::timeout;
use workspace::{Spec, Start, Workspace};

use super::continuity;
use super::ledger::{Ledger, Stop};
use crate::project::Project;
use crate::shared::{Desk, Shared};
use crate::{commands, retention};

/// How long a look at the work waits for a Worker that is starting or ending, and a Worker for a
/// machine before it says so.
const PATIENCE: Duration = Duration::from_secs(5);
/// More than a first clone, a checkout and `prepare` may take together.
const OPENING: Duration = Duration::from_mins(90);
const NO_SLOT: &str = "Waiting for a machine.";

/// A Ticket from a chat is named on the word of the store, and its project may be public by now.
pub async fn settle_name(
    ledger: &mut Ledger,
    ticket: Ticket,
    project: &Project,
) -> Result<Ticket, Stop> {
    let thread = ticket.mandate().request.thread;
    let thread = ledger.act(move |it| it.cx.tx.find_thread(thread)).await?;
    if !thread.is_some_and(|it| it.is_in_chat()) {
        return Ok(ticket);
    }
    let visibility = project.forge().visibility(&project.path).await?;
    let settle = ledger.act(move |it| {
        commands::note_visibility(it.cx, &it.ticket, visibility)?;
        if commands::is_exposed(it.cx, &it.ticket.mandate().repo)? {
            it.ticket.conceal_name();
        }
        Ok(it.ticket.clone())
    });
    settle.await
}

/// The caller holds the key of the Ticket's desk.
pub async fn open(
    ledger: &mut Ledger,
    ticket: &Ticket,
    project: Option<&Project>,
) -> Result<Workspace, Stop> {
    let (shared, desk) = (ledger.shared.clone(), ledger.desk.clone());
    let progress = |line: &str| {
        let (shared, id, line) = (shared.clone(), ticket.id, line.to_owned());
        tokio::spawn(async move {
            shared.run(move |cx| cx.tx.add_note(id, &cx.terms.credentials.redact(line))).await
        });
    };
    // It comes first, since a login may not last as long as the wait.
    let (site, mut spec) = {
        let mut reserve = std::pin::pin!(reserve(&shared, ticket));
        match timeout(PATIENCE, &mut reserve).await {
            Ok(reserved) => reserved?,
            Err(_) => {
                progress(NO_SLOT);
                desk.vigil.excuse(Duration::MAX, reserve).await?
            }
        }
    };
    if let Some(project) = project {
        spec.login = Some(project.login().await?);
        spec.start = start(ledger, ticket, project).await?;
    }
    if let Some(saved) = shared.workspaces.saved_extent(&spec.name)?.filter(|_| ticket.steps > 0) {
        ledger.act(move |it| continuity::tell_of_revival(it, saved)).await?;
    }
    if site.is_remote() {
        progress(&format!("Starting on {site}."));
    }
    let open = async {
        let opened = Box::pin(shared.workspaces.open_at(site, spec, &progress)).await;
        // Git cannot tell a token that will be replaced from access that will never come. The
        // forge can.
        if let (Err(workspace::Error::Final(_)), Some(project)) = (&opened, project)
            && let Err(SourceError::Passing(cause)) = project.forge().access(&project.path).await
        {
            return Err(Stop::Undelivered(cause));
        }
        let workspace = opened?;
        // Our own Worker has the files checked out during its first model call. Only once, or a
        // checkout that keeps failing would cost a call each time.
        if ticket.steps > 0 {
            workspace.fill().await?;
        }
        Ok(workspace)
    };
    desk.vigil.excuse(OPENING, open).await
}

/// The checkout that [`open`] has put off, if any. Waiting for it is no stall.
pub async fn fill(desk: &Desk, workspace: &Workspace) -> workspace::Result<()> {
    desk.vigil.excuse(OPENING, workspace.fill()).await
}

/// Waits for a place under the settings of the moment, since machines are added and taken away.
async fn reserve(shared: &Shared, ticket: &Ticket) -> Result<(Site, Spec), Stop> {
    let mut configs = shared.configs.subscribe();
    loop {
        let sandbox = shared.config().settings.sandbox.clone();
        let spec = spec(shared, ticket).map_err(Stop::Failed)?;
        let site = tokio::select! {
            site = shared.workspaces.reserve(&spec) => site?,
            _ = configs.wait_for(|it| it.settings.sandbox != sandbox) => continue,
        };
        return Ok((site, spec));
    }
}

/// A request made on an open pull request starts from the head that it had when it was heard.
async fn start(
    ledger: &mut Ledger,
    ticket: &Ticket,
    project: &Project,
) -> Result<Option<Start>, Stop> {
    if ticket.steps > 0 {
        return Ok(None);
    }
    let request = ticket.mandate().request.thread;
    let thread = ledger.act(move |it| it.cx.tx.find_thread(request)).await?;
    let Some(thread) = thread.filter(|it| it.visibility != Visibility::Chat) else {
        return Ok(None);
    };
    let pull = project.forge().pull(&project.path, &thread.root).await?;
    let Some(Pull { state: PullState::Open, head, head_ref, base, .. }) = pull else {
        return Ok(None);
    };
    let heard = ledger.act(|it| {
        it.ticket.builds_on_request = true;
        commands::heard_head(it.cx, &it.cx.tx.trigger(it.ticket.mandate().request.trigger)?)
    });
    Ok(Some(Start { reference: head_ref, commit: heard.await?.unwrap_or(head), base }))
}

fn spec(shared: &Shared, ticket: &Ticket) -> Result<Spec, String> {
    let config = shared.config();
    let mandate = ticket.mandate();
    let repo = config.repo(mandate)?;
    let mut variables = vec![
        ("TICKET".to_owned(), ticket.id.to_string()),
        ("NAME".to_owned(), ticket.name.clone()),
        ("REPO".to_owned(), mandate.repo.clone()),
    ];
    let source = config.sources.get(&mandate.audience.source);
    variables.extend(source.into_iter().flat_map(|it| it.environment(&mandate.audience.place)));
    let env = variables.iter().flat_map(|(name, value)| {
        ["SUPERAGENT_", "DSH_"].map(|prefix| (format!("{prefix}{name}"), value.clone()))
    });

    let prepare_secrets = repo.prepare_secrets.iter().map(|(name, secret)| {
        settings::reveal(secret).map(|value| (name.clone(), value.expose_secret().to_owned()))
    });
    let mut sandbox = config.settings.sandbox.clone();
    sandbox.image = repo.image.clone().or(sandbox.image);
    sandbox.command.extend(
        config.settings.agents.of(&mandate.repo).into_iter().flat_map(|it| it.command.clone()),
    );
    Ok(Spec {
        name: ticket.workspace(),
        branch: ticket.branch.clone(),
        sandbox,
        env: env.collect(),
        hide: crate::config::hidden(&config.settings, &shared.home),
        prepare_secrets: prepare_secrets.collect::<Result<_, _>>()?,
        login: None,
        start: None,
        paths: mandate.paths.clone(),
        repo,
    })
}

/// A Ticket's work against its base: what was published or, until it is done, what it has so far.
pub async fn diff(shared: &Shared, ticket: &Ticket) -> Result<String, String> {
    let text = |result: workspace::Result<String>| result.map_err(|error| error.to_string());
    let done = matches!(ticket.stage(), Stage::Review | Stage::Ended) && !ticket.is_stopped();
    if let Some(delivery) = ticket.delivery.as_ref().filter(|_| done) {
        let repo = shared.config().repo(ticket.mandate())?;
        return text(
            shared.workspaces.diff(&repo, delivery.base.as_deref(), &delivery.commit).await,
        );
    }
    if ticket.steps == 0 {
        return Ok(String::new());
    }
    let desk = shared.signals.desk(ticket.id);
    let live = desk.workspace.lock().expect("nothing panics while it holds this").upgrade();
    if let Some(workspace) = live {
        return text(workspace.pending_diff().await);
    }
    let waited = timeout(PATIENCE, desk.key.lock()).await;
    // Even without the key, which a Worker holds for as long as it waits for a machine.
    if shared.workspaces.is_saved(&ticket.workspace()) {
        return text(shared.workspaces.saved_diff(&ticket.workspace()));
    }
    let _key = waited.map_err(|_| format!("{} is starting just now. Try again.", ticket.id))?;
    let confinement = retention::confinement(shared);
    let workspace = shared.workspaces.reopen(&ticket.workspace(), confinement).await;
    let Some(workspace) = workspace.map_err(|error| error.to_string())? else {
        return Ok(String::new());
    };
    let diff = workspace.pending_diff().await;
    workspace.close().await;
    text(diff)
}
