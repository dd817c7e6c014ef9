//! Listening to one project. Each has its own rounds, so none can delay another.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use domain::{Message, Visibility};
use jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use super::compose::{self, Place};
use super::cursor::Cursor;
use super::edits::{Edits, Moment};
use super::listen::Listener;
use super::round::{Found, Heard, Round};
use super::taken::Taken;
use super::watch::Watch;
use super::{Circle, Fault, Post, Result, roster};
use crate::{Followed, SourceError};

/// However often we are woken. It also lets a timestamp's second run out between two reads.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// How much more often a project with an open Ticket is polled.
const LIVE_PACE: u32 = 4;
/// How many quiet pull requests get their turn.
const QUIET_PER_ROUND: usize = 4;
const STORED_AT_ONCE: usize = 500;

pub const START: &str = "start";
const ISSUES: &str = "issues";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Project,
    Comments,
    Inlines,
    Issues,
    Branch(String),
    Pull(String),
}

type CursorSlot = tokio::sync::Mutex<Option<Cursor>>;

pub struct Poller<'a> {
    pub listener: &'a Listener<'a>,
    pub project: &'a str,
    /// `None` until the forge has told us of the project.
    pub place: watch::Sender<Option<Place<'a>>>,
    pub wake: Notify,
    pub watch: Watch,
    /// By name, including those on their way to the store.
    positions: Mutex<BTreeMap<String, String>>,
    comments: CursorSlot,
    inlines: CursorSlot,
    issues: CursorSlot,
    taken: OnceLock<Taken>,
}

impl<'a> Poller<'a> {
    pub fn new(
        listener: &'a Listener<'a>,
        project: &'a str,
        stored: &BTreeMap<String, String>,
    ) -> Self {
        let own = |(key, value): (&String, &String)| {
            Some((key.strip_prefix(project)?.strip_prefix(' ')?.to_owned(), value.clone()))
        };
        Self {
            listener,
            project,
            place: watch::Sender::new(None),
            wake: Notify::new(),
            watch: Watch::default(),
            positions: Mutex::new(stored.iter().filter_map(own).collect()),
            comments: None.into(),
            inlines: None.into(),
            issues: None.into(),
            taken: OnceLock::new(),
        }
    }

    pub async fn run(&self) -> Result<Infallible, SourceError> {
        let Listener { platform, intake, listening, health, .. } = self.listener;
        let quick = (listening.poll / LIVE_PACE).max(SHORTEST_PAUSE);
        let (mut round, mut held) = (Round::new(), Found::default());
        let (mut polled, mut whole_round, mut is_woken) = (Instant::now(), Instant::now(), false);
        loop {
            let mut followed = round.beside(intake.followed()).await?;
            followed.retain(|it| Circle::of(&it.place).0 == self.project);
            let is_live = followed.iter().any(|it| it.live) && platform.api().has_quota_to_spare();
            let is_whole = Instant::now() >= whole_round;
            if is_whole || is_woken || is_live {
                self.poll(&mut round, followed, is_whole).await;
                polled = Instant::now();
            }
            if is_whole {
                whole_round = polled + listening.poll;
            }
            let next = whole_round.min(Instant::now() + quick);
            is_woken = loop {
                held.add(round.take());
                held = round.beside(self.store(held)).await?;
                let faults = round.faults();
                // A step that is still at work has not shown that all is well.
                if round.is_idle() || !faults.is_empty() {
                    round.beside(health.set(self.project, faults)).await;
                }
                tokio::select! {
                    () = round.late() => {}
                    () = self.wake.notified() => break true,
                    () = sleep_until(next) => break false,
                }
            };
            round.beside(sleep_until(polled + SHORTEST_PAUSE)).await;
        }
    }

    /// Comments are read before issues, so that none is stored before the opening of its Thread.
    async fn poll<'s>(
        &'s self,
        round: &mut Round<'s, Step>,
        followed: Vec<Followed>,
        is_whole: bool,
    ) {
        round.run(Step::Project, self.survey()).await;
        let Some(place) = self.place.borrow().clone() else { return };
        let taken = self.taken.get_or_init(|| Taken::new(self.time(ISSUES).unwrap_or(place.start)));
        round.run(Step::Comments, self.read_comments(place.clone())).await;
        round.run(Step::Inlines, self.read_inlines(place.clone(), taken)).await;
        let closed = followed.iter().filter(|it| it.closed).map(|it| it.thread.clone()).collect();
        round.run(Step::Issues, self.read_issues(place.clone(), closed, taken)).await;

        let pulls = followed.into_iter().filter(|it| it.pull).map(|it| it.thread).collect();
        self.watch.keep(&pulls);
        let mut branches = self.watch.bases();
        branches.extend(self.hears_ci().then(|| place.default_branch.clone()));
        for branch in &branches {
            let step = self.look_at_branch(place.clone(), branch.clone());
            round.run(Step::Branch(branch.clone()), step).await;
        }
        for thread in self.watch.due(if is_whole { QUIET_PER_ROUND } else { 0 }) {
            let step = self.look_at_pull(place.clone(), thread.clone(), taken);
            round.run(Step::Pull(thread), step).await;
        }
        round.retain(|step| match step {
            Step::Pull(thread) => pulls.contains(thread),
            Step::Branch(branch) => branches.contains(branch),
            _ => true,
        });
        round.add(self.forget_ci(&pulls));
    }

    async fn survey(&self) -> Result<Found> {
        let place = Place::survey(self.listener.platform, self.project, self.time(START)).await?;
        let mut found = Found::default();
        self.set(&mut found, START, place.start.to_string());
        self.place.send_replace(Some(place));
        Ok(found)
    }

    async fn read_comments(&self, place: Place<'_>) -> Result<Found> {
        let mut read = self.begin(&place, "comments", &self.comments).await;
        let comments = place.platform.comments(self.project, read.cursor().since).await?;
        let mut fresh: Vec<_> = comments.iter().filter(|it| read.cursor().is_new(it)).collect();
        fresh.sort_by_key(|comment| (comment.created, comment.id.part));
        let edits = Edits::of(place.platform, self.project, &fresh).await;
        for (thread, comments) in by_thread(&fresh, |comment| comment) {
            let written = |post: &&Post| Ok(place.comment(&edits.rewind(post, Moment::Written)?));
            let hear = async {
                place.with_past(comments.iter().map(written).collect::<Result<_>>()?).await
            };
            read.take(thread, hear.await);
        }
        Ok(self.end(read, comments.iter().collect()))
    }

    async fn read_inlines(&self, place: Place<'_>, taken: &Taken) -> Result<Found> {
        let mut read = self.begin(&place, "inlines", &self.inlines).await;
        let inlines = place.platform.inlines(self.project, read.cursor().since).await?;
        let fresh: Vec<_> = inlines.iter().filter(|it| read.cursor().is_new(&it.post)).collect();
        for (thread, inlines) in by_thread(&fresh, |inline| &inline.post) {
            read.take(thread, place.hear_reviews(thread, &inlines, taken).await);
        }
        Ok(self.end(read, inlines.iter().map(|inline| &inline.post).collect()))
    }

    async fn read_issues(
        &self,
        place: Place<'_>,
        closed: HashSet<String>,
        taken: &Taken,
    ) -> Result<Found> {
        let mut read = self.begin(&place, ISSUES, &self.issues).await;
        let issues = place.platform.issues(self.project, read.cursor().since).await?;
        for issue in &issues {
            let thread = &issue.post.id.thread;
            // Even if it has not changed, since its close may have been heard only just now.
            if closed.contains(thread) {
                read.take(thread, place.hear_reopening(issue, taken).await);
            }
            if !read.cursor().has_changed(&issue.post) {
                continue;
            }
            read.take(thread, place.hear_opening(issue, taken).await);
            read.take(thread, place.hear_assignments(issue, taken).await);
            if issue.is_pull {
                read.take(thread, place.hear_reviews(thread, &[], taken).await);
                self.watch.stir(|watched, _| watched == thread);
            }
        }
        Ok(self.end(read, issues.iter().map(|issue| &issue.post).collect()))
    }

    async fn begin<'s>(
        &self,
        place: &Place<'_>,
        name: &'static str,
        slot: &'s CursorSlot,
    ) -> Read<'s> {
        Read {
            name,
            slot: slot.lock().await,
            stored: self.time(name),
            start: place.start,
            began: place.platform.api().now(),
            found: Found::default(),
            failed: HashSet::new(),
        }
    }

    fn end(&self, mut read: Read, posts: Vec<&Post>) -> Found {
        let (mut found, failed) =
            (std::mem::take(&mut read.found), std::mem::take(&mut read.failed));
        if read.stored.is_none() {
            // The clock cannot tell what came before us within the second in which we started.
            for heard in found.heard.iter_mut().filter(|it| it.message.at <= Some(read.start)) {
                *heard = compose::history(heard.message.clone()).into();
            }
        }
        let began = read.began;
        if let Some(position) = read.cursor().pass(&posts, &failed, began) {
            self.set(&mut found, read.name, position.to_string());
        }
        found
    }

    pub fn position(&self, name: &str) -> Option<String> {
        self.positions.lock().unwrap().get(name).cloned()
    }

    fn time(&self, name: &str) -> Option<Timestamp> {
        self.position(name)?.parse().ok()
    }

    /// Moves a position, which is stored with what was found.
    pub fn set(&self, found: &mut Found, name: &str, value: String) {
        let before = self.positions.lock().unwrap().insert(name.to_owned(), value.clone());
        if before.as_ref() != Some(&value) {
            found.positions.insert(format!("{} {name}", self.project), Some(value));
        }
    }

    pub fn unset(&self, is_obsolete: impl Fn(&str) -> bool) -> Found {
        let mut positions = self.positions.lock().unwrap();
        let removed = positions.extract_if(.., |name, _| is_obsolete(name));
        let positions =
            removed.map(|(name, _)| (format!("{} {name}", self.project), None)).collect();
        Found { positions, ..Found::default() }
    }

    pub fn hears_ci(&self) -> bool {
        self.listener.listening.ci
    }

    /// The project as a webhook shows it, once the first round has told us the rest.
    pub async fn place_with(&self, visibility: Option<Visibility>) -> Option<Place<'a>> {
        let place = self.place.subscribe().wait_for(Option::is_some).await.ok()?.clone()?;
        Some(Place { visibility: visibility.unwrap_or(place.visibility), ..place })
    }

    /// Returns what has to wait because it is not known yet whether its sender is listed.
    pub async fn store(&self, mut found: Found) -> Result<Found, SourceError> {
        let Listener { intake, lists, .. } = self.listener;
        let mut unsure = Default::default();
        if !found.heard.is_empty() {
            let from = found.heard.iter().map(|it| &it.message).filter(|it| !it.own);
            let from = from.map(signer).filter(|it| roster::account(it).is_some()).cloned();
            unsure = lists.unsure_of(self.project, from.collect()).await?;
        }
        found.sort();
        let (held, ready): (Vec<_>, Vec<_>) = std::mem::take(&mut found.heard)
            .into_iter()
            .partition(|it| unsure.contains(signer(&it.message)));
        let in_order = |Heard { history, message }| history.into_iter().chain([message]);
        let mut messages = ready.into_iter().flat_map(in_order).peekable();
        loop {
            let batch: Vec<Message> = messages.by_ref().take(STORED_AT_ONCE).collect();
            let is_last = messages.peek().is_none();
            let mut positions = Vec::new();
            if is_last && held.is_empty() {
                positions.extend(std::mem::take(&mut found.positions));
            }
            if !batch.is_empty() || !positions.is_empty() {
                intake.store(batch, positions).await?;
            }
            if is_last {
                return Ok(Found { heard: held, ..found });
            }
        }
    }
}

/// One read of a list.
struct Read<'a> {
    name: &'static str,
    slot: tokio::sync::MutexGuard<'a, Option<Cursor>>,
    stored: Option<Timestamp>,
    start: Timestamp,
    began: Timestamp,
    found: Found,
    failed: HashSet<String>,
}

impl Read<'_> {
    fn cursor(&mut self) -> &mut Cursor {
        self.slot.get_or_insert_with(|| Cursor::new(self.stored, self.start))
    }

    /// A Thread that fails is read again next time, and holds up no other.
    fn take(&mut self, thread: &str, heard: Result<Vec<Heard>>) {
        match heard {
            Ok(heard) => self.found.heard.extend(heard),
            Err(Fault::Missing(_)) => {}
            Err(fault) => {
                self.failed.insert(thread.to_owned());
                self.found.fault.get_or_insert(fault);
            }
        }
    }
}

/// Whose being listed decides what becomes of it.
fn signer(message: &Message) -> &String {
    message.byline.as_ref().unwrap_or(&message.from)
}

fn by_thread<'a, T>(items: &[&'a T], post: fn(&T) -> &Post) -> BTreeMap<&'a str, Vec<&'a T>> {
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    for &item in items {
        threads.entry(post(item).id.thread.as_str()).or_default().push(item);
    }
    threads
}
