//! Tells the operator's conversation of the problems that last, and of their end.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use domain::speech::notices::{self, Trouble};
use domain::{Audience, Reply, ReplyKind, Stage, TicketId, back_off};
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use settings::Conversation;
use store::{Happening, MOMENTS_OF_A_TRY, Outbound, Tx};
use tokio::time::{Instant, timeout};

use super::episodes::Episodes;
use crate::effects::{PUSHES, REPLIES};
use crate::listening::SOURCES;
use crate::shared::Shared;
use crate::watchdog::RESTARTS;
use crate::{Problem, watchdog};

/// The name of the lane, of the mark, and of the part whose problem it is when posting fails.
const OPERATOR: &str = "operator";
/// Then a notice no longer waits for the store.
const STORE_PATIENCE: Duration = Duration::from_secs(5);

/// The problems that a conversation has heard of, and not yet of their end.
#[derive(Clone, Serialize, Deserialize)]
struct Told {
    to: Audience,
    troubles: BTreeSet<Trouble>,
}

pub async fn alert(shared: Arc<Shared>) {
    let mut configs = shared.configs.subscribe();
    loop {
        let named = configs.borrow_and_update().settings.operator.conversation.clone();
        let watch = async {
            match &named {
                Some(conversation) => keep_told(&shared, conversation).await,
                None => std::future::pending().await,
            }
        };
        let moved = async {
            let _ = configs.wait_for(|it| it.settings.operator.conversation != named).await;
        };
        tokio::select! {
            never = watch => match never {},
            () = moved => {}
        }
    }
}

async fn keep_told(
    shared: &Shared,
    Conversation { audience, language }: &Conversation,
) -> Infallible {
    let (mut problems, mut configs) = (shared.problems.subscribe(), shared.configs.subscribe());
    let told = shared.insist(|cx| cx.tx.mark::<Told>(OPERATOR)).await;
    let told = told.filter(|it| it.to == *audience).map(|it| it.troubles);
    let mut episodes = Episodes::new(told.unwrap_or_default());
    let (mut observed, mut unsent, mut unstored) = (Instant::now(), Vec::new(), false);
    loop {
        let present = troubles(shared).await;
        let after = shared.config().settings.operator.after;
        let passed = std::mem::replace(&mut observed, Instant::now()).elapsed();
        let news = episodes.observe(passed, &present, after);
        let messages = [
            (&news.begun, ReplyKind::Problem, notices::troubled(*language, &news.begun)),
            (&news.over, ReplyKind::Recovery, notices::recovered(*language, &news.over)),
        ];
        for (_, kind, text) in messages.into_iter().filter(|(list, ..)| !list.is_empty()) {
            let text = shared.config().terms.credentials.redact(text);
            unsent.push(Reply::notice(&audience.place, kind, text, Timestamp::now()));
            unstored = true;
        }
        if unstored {
            let told = Told { to: audience.clone(), troubles: episodes.told() };
            unstored = !hand_over(shared, told, &mut unsent).await;
        }
        if unstored {
            // Its own failure changes the problems, which must not bring the next try forward.
            tokio::time::sleep(back_off(1)).await;
            continue;
        }
        let changed = async {
            tokio::select! {
                _ = problems.changed() => {}
                _ = configs.changed() => {}
            }
        };
        let _ = timeout(episodes.due(after).unwrap_or(Duration::MAX), changed).await;
    }
}

/// Stores `told` with the notices' effects, and returns whether that worked. A store that fails is
/// what most needs telling, so then they are sent without it. Their ids keep each from showing twice.
async fn hand_over(shared: &Shared, told: Told, unsent: &mut Vec<Reply>) -> bool {
    let (name, notices) = (told.to.source.clone(), unsent.clone());
    let store = shared.run(move |cx| record(cx.tx, &told, notices));
    if let Ok(Ok(())) = timeout(STORE_PATIENCE, store).await {
        unsent.clear();
        return true;
    }
    let source = shared.config().sources.get(&name).cloned();
    while let (Some(source), Some(notice)) = (&source, unsent.first())
        && let Ok(Ok(_)) = watchdog::in_time(shared, 0, source.send(notice)).await
    {
        unsent.remove(0);
    }
    false
}

fn record(tx: &Tx, told: &Told, notices: Vec<Reply>) -> store::Result<()> {
    for notice in notices {
        tx.add_effect(OPERATOR, None, &Outbound::Notice(told.to.source.clone(), notice.into()))?;
    }
    tx.set_mark(OPERATOR, told)
}

/// What fails for the very cause that a Source gives, such as a dead token, is that Source's trouble.
async fn troubles(shared: &Shared) -> BTreeSet<Trouble> {
    let problems = shared.problems.list();
    let of_sources = problems.iter().filter(|it| it.part.starts_with(SOURCES));
    let causes: Vec<String> = of_sources.map(|it| it.text.clone()).collect();
    let mut troubles = BTreeSet::new();
    for problem in problems {
        let is_explained = match trouble(&problem) {
            Trouble::Replies(_) | Trouble::Pushes => gives_any(&problem.text, &causes),
            Trouble::Workers if !causes.is_empty() => {
                let causes = causes.clone();
                let read = shared.readers.read(move |tx| all_held_up_by(tx, &causes));
                matches!(timeout(STORE_PATIENCE, read).await, Ok(Ok(true)))
            }
            _ => false,
        };
        if !is_explained && problem.part != OPERATOR {
            troubles.insert(trouble(&problem));
        }
    }
    troubles.extend(shared.config().models.is_err().then_some(Trouble::Model));
    troubles
}

fn gives_any(text: &str, causes: &[String]) -> bool {
    causes.iter().any(|cause| text.ends_with(cause.as_str()))
}

/// Why a Ticket cannot start is only in its notes.
fn all_held_up_by(tx: &Tx, causes: &[String]) -> store::Result<bool> {
    for id in tx.tickets_in(&Stage::Undelivered.to_string(), TicketId(i64::MAX), u32::MAX)? {
        let latest = tx.timeline_before::<IgnoredAny>(id, i64::MAX, MOMENTS_OF_A_TRY)?;
        let is_explained = latest.iter().any(|it| match &it.happening {
            Happening::Note(note) => gives_any(note, causes),
            _ => false,
        });
        if !is_explained {
            return Ok(false);
        }
    }
    Ok(true)
}

/// What follows a slash in a part's name is a place, which is not for other conversations.
fn trouble(Problem { part, text, .. }: &Problem) -> Trouble {
    let part = part.split('/').next().unwrap_or_default();
    if let Some(source) = part.strip_prefix(SOURCES) {
        return Trouble::Source(source.into());
    }
    if let Some(source) = part.strip_prefix(REPLIES) {
        return Trouble::Replies(source.into());
    }
    match part {
        "disk" => Trouble::Disk,
        "store" if *text == store::Error::Full.to_string() => Trouble::Disk,
        "store" => Trouble::Store,
        "settings" => Trouble::Settings,
        "model" | "model.eval" | "model.worker" => Trouble::Model,
        "budget" => Trouble::Budget,
        "sandbox" => Trouble::Sandbox,
        "workers" => Trouble::Workers,
        RESTARTS => Trouble::Restarts,
        PUSHES => Trouble::Pushes,
        other => Trouble::Other(other.into()),
    }
}
