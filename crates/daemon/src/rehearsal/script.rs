//! Which stored messages are judged again, and which of them share an Eval.

use std::collections::{BTreeMap, HashMap};

use anyhow::ensure;
use domain::{CLI, Event, Fate, Filter, Strength, Trigger, TriggerId};
use jiff::Timestamp;
use store::Result;

use super::court::{Archive, Then};
use crate::commands::{self, Context, Eval, Settling};

const PAGE: u32 = 1_000;
/// Each has a row in memory.
const MOST_ROWS: usize = 50_000;
const FOLLOWED_UP: &str = "it went to a Ticket, as it would under any Policy";

/// One Eval, or one message that had a Decision and no longer passes the gate.
#[derive(Debug, Clone)]
pub struct Scene {
    /// When its first message came.
    pub at: Timestamp,
    pub parts: Vec<Part>,
    pub imported: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub trigger: TriggerId,
    pub admitted: Result<Strength, Filter>,
}

impl Scene {
    pub fn asks(&self) -> bool {
        self.parts.iter().any(|it| it.admitted.is_ok())
    }

    pub fn then(&self) -> Then {
        self.parts.last().map(|last| (self.at, last.trigger))
    }

    pub async fn frame(&self, archive: &Archive) -> Result<Option<Eval>> {
        let parts = self.parts.clone();
        let frame = archive.read(self.then(), move |cx| {
            let admitted = parts.iter().filter_map(|it| Some((it.trigger, it.admitted.ok()?)));
            let candidates = admitted
                .map(|(id, strength)| commands::candidate(cx, cx.tx.trigger(id)?, strength));
            let candidates = candidates.collect::<Result<Vec<_>>>()?;
            (!candidates.is_empty()).then(|| commands::frame(cx, candidates)).transpose()
        });
        frame.await
    }
}

/// How many messages there are since `since`, and their scenes, oldest first. An imported message
/// that the daemon has heard too counts as the daemon's.
pub async fn write(
    live: &Archive,
    past: &Archive,
    since: Timestamp,
    notes: &mut Vec<String>,
) -> anyhow::Result<(usize, Vec<(Archive, Scene)>)> {
    let (mut messages, mut rows, mut scenes) = (0, 0, Vec::new());
    let mut filtered = BTreeMap::<&str, usize>::new();
    for (archive, imported) in [(past, true), (live, false)] {
        let mut writer = Writer { imported, scenes: Vec::new(), open: HashMap::new() };
        let mut last = archive.read(None, move |cx| cx.tx.last_trigger_before(since)).await?;
        loop {
            let mut page = archive.read(None, move |cx| cx.tx.triggers_after(last, PAGE)).await?;
            let Some(end) = page.last() else { break };
            last = end.id;
            if imported {
                page = live.read(None, |cx| unheard(cx, page)).await?;
            }
            let cast = move |cx: &Context| {
                let cast = page.into_iter().map(|it| Ok((cast(cx, &it, imported)?, it)));
                Ok((cast.collect::<Result<Vec<_>>>()?, cx.terms.policy.settle_ms))
            };
            let (page, settle) = archive.read(None, cast).await?;
            for (role, trigger) in page {
                messages += usize::from(role != Role::Context);
                match role {
                    Role::Context => {}
                    Role::FollowUp => *filtered.entry(FOLLOWED_UP).or_default() += 1,
                    Role::Filtered(filter) => *filtered.entry(filter.explain()).or_default() += 1,
                    Role::Judged(admitted) => {
                        rows += 1;
                        writer.add(&trigger, admitted, settle);
                    }
                }
            }
            ensure!(
                rows <= MOST_ROWS,
                "Over {MOST_ROWS} messages would be judged. Choose a shorter time."
            );
        }
        scenes.extend(writer.scenes.into_iter().map(|scene| (archive.clone(), scene)));
    }
    // The likeliest reason why a rule finds nothing is that it is shown nothing.
    notes.extend(filtered.iter().map(|(why, n)| format!("{n} not judged: {why}.")));
    scenes.sort_by_key(|(_, scene)| scene.at);
    Ok((messages, scenes))
}

fn unheard(cx: &Context, imported: Vec<Trigger>) -> Result<Vec<Trigger>> {
    let mut unheard = Vec::new();
    for trigger in imported {
        let twin = cx.tx.trigger_by_message(&trigger.thread.audience, &trigger.message.id)?;
        if twin.is_none_or(|it| it.message.event.as_ref().is_some_and(Event::is_history)) {
            unheard.push(trigger);
        }
    }
    Ok(unheard)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The agent's own, the operator's, or a copy.
    Context,
    /// It went to a Ticket or with a request, as it would under any Policy.
    FollowUp,
    /// Then and now.
    Filtered(Filter),
    Judged(Result<Strength, Filter>),
}

fn cast(cx: &Context, trigger: &Trigger, imported: bool) -> Result<Role> {
    let (fate, policy) = (cx.tx.fate(trigger.id)?, &cx.terms.policy);
    let decided = !imported && !cx.tx.decisions_on(trigger.id)?.is_empty();
    let handed_back = cx.tx.returned(trigger.id)?.is_some() && policy.trusts(trigger);
    Ok(match policy.admit(trigger) {
        _ if trigger.source() == CLI
            || fate == Fate::Filtered(Filter::Own)
            || trigger.message.event.as_ref().is_some_and(Event::is_history) =>
        {
            Role::Context
        }
        _ if matches!(fate, Fate::Delivered | Fate::Filtered(Filter::Superseded)) && !decided => {
            Role::FollowUp
        }
        _ if handed_back => Role::Judged(Ok(Strength::Explicit)),
        Err(filter) if !decided => Role::Filtered(filter),
        admitted => Role::Judged(admitted),
    })
}

/// Groups inferred candidates as the daemon would have.
struct Writer {
    imported: bool,
    scenes: Vec<Scene>,
    /// The latest scene of each Source, place and Scope.
    open: HashMap<[String; 3], (usize, Settling)>,
}

impl Writer {
    fn add(&mut self, trigger: &Trigger, admitted: Result<Strength, Filter>, settle_ms: u32) {
        let (part, at) = (Part { trigger: trigger.id, admitted }, trigger.received);
        if admitted == Ok(Strength::Inferred) {
            let scope = [trigger.source(), &trigger.message.place, &trigger.message.scope];
            let scope = scope.map(str::to_owned);
            if let Some((scene, settling)) = self.open.get_mut(&scope)
                && at < settling.due
                && settling.take(at)
            {
                return self.scenes[*scene].parts.push(part);
            }
            let mut settling = Settling::since(at, settle_ms);
            settling.take(at);
            self.open.insert(scope, (self.scenes.len(), settling));
        }
        self.scenes.push(Scene { at, parts: vec![part], imported: self.imported });
    }
}
