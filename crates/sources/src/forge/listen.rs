//! All the parts of listening, side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use domain::Secret;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::time::sleep;

use super::health::Health;
use super::poll::Poller;
use super::roster::Lists;
use super::{Fault, Platform, SCOPES, Webhook, compose, webhook};
use crate::{Context, Intake, Reveal, SourceError};

const LONGEST_POLL_SECONDS: u64 = 24 * 3600;

/// What any forge listens to, and how.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listening {
    /// In lower case.
    pub projects: BTreeSet<String>,
    /// Those of `allow` and `bots`.
    pub entries: BTreeSet<String>,
    /// Whether the default branch's CI is wanted. Without a row of its own, nothing could come of it.
    pub ci: bool,
    pub poll: Duration,
    pub webhook: Option<Webhook>,
}

impl Listening {
    /// An error starts with the key at fault.
    pub fn new(context: &Context, seconds: u64, webhook: Option<Webhook>) -> Result<Self, String> {
        if let Some(scope) = context.scopes.iter().find(|it| !SCOPES.contains(&it.as_str())) {
            return Err(format!("scopes.{scope} is unknown: a forge has {}", SCOPES.join(", ")));
        }
        if !(1..=LONGEST_POLL_SECONDS).contains(&seconds) {
            return Err(format!("poll_seconds must be from 1 to {LONGEST_POLL_SECONDS}"));
        }
        let complete = |Webhook { listen, secret }| {
            context.secret("webhook.secret", secret).map(|secret| Webhook { listen, secret })
        };
        Ok(Self {
            projects: context.projects.iter().map(|project| project.to_lowercase()).collect(),
            entries: &context.allow | &context.bots,
            ci: context.scopes.contains(compose::CI),
            poll: Duration::from_secs(seconds),
            webhook: webhook.map(complete).transpose()?,
        })
    }

    pub fn secret(&self) -> Option<&Secret> {
        self.webhook.as_ref().map(|webhook| &webhook.secret)
    }
}

pub struct Listener<'a> {
    pub platform: &'a dyn Platform,
    pub intake: &'a dyn Intake,
    pub listening: &'a Listening,
    pub reveal: Reveal,
    pub lists: Lists<'a>,
    pub health: Health<'a>,
}

pub async fn listen(
    platform: &dyn Platform,
    intake: &dyn Intake,
    listening: &Listening,
    reveal: Reveal,
) -> Result<Infallible, SourceError> {
    let positions = intake.positions().await?;
    let lists = Lists::new(platform, intake, listening, &positions);
    // A project that comes back starts afresh, and a login that does is looked up again.
    let is_needed = |key: &String| {
        lists.stores(key) || key.split_once(' ').is_some_and(|it| listening.projects.contains(it.0))
    };
    let obsolete: Vec<_> = positions.keys().filter(|key| !is_needed(key)).collect();
    if !obsolete.is_empty() {
        intake
            .store(Vec::new(), obsolete.into_iter().map(|key| (key.clone(), None)).collect())
            .await?;
    }

    let reporting = listening.projects.len() + 1 + usize::from(listening.webhook.is_some());
    let health = Health::new(intake, reporting);
    let listener = Listener { platform, intake, listening, reveal, lists, health };
    let pollers: Vec<_> =
        listening.projects.iter().map(|it| Poller::new(&listener, it, &positions)).collect();
    drop(positions);

    let mut parts = FuturesUnordered::new();
    parts.extend([listener.keep_lists().boxed(), listener.take_news(&pollers).boxed()]);
    parts.extend(pollers.iter().map(|poller| poller.run().boxed()));
    parts
        .extend(listening.webhook.iter().map(|it| webhook::serve(it, &listener, &pollers).boxed()));
    parts.next().await.expect("there are parts")
}

impl Listener<'_> {
    async fn keep_lists(&self) -> Result<Infallible, SourceError> {
        loop {
            let mut faults = self.lists.refresh().await?;
            if self.listening.projects.is_empty() {
                faults.push(Fault::Refused("no repository names this Source as its forge".into()));
            }
            self.health.set("lists", faults).await;
            sleep(self.listening.poll).await;
        }
    }

    /// Notifications only bring a round forward, so it is no problem when they fail.
    async fn take_news(&self, pollers: &[Poller<'_>]) -> Result<Infallible, SourceError> {
        let mut known = None;
        loop {
            let wait = match self.platform.news().await {
                Ok(news) => {
                    let mut latest = BTreeMap::<String, Timestamp>::new();
                    for (project, at) in news.latest {
                        latest.entry(project).and_modify(|it| *it = at.max(*it)).or_insert(at);
                    }
                    let before = known.replace(latest.clone()).unwrap_or_else(|| latest.clone());
                    let has_news = |it: &&Poller| latest.get(it.project) > before.get(it.project);
                    pollers.iter().filter(has_news).for_each(|poller| poller.wake.notify_one());
                    news.wait
                }
                Err(fault) if fault.passes() => self.listening.poll,
                Err(_) => return std::future::pending().await,
            };
            sleep(wait).await;
        }
    }
}
