//! What is wrong right now, one entry for each part. Kept in memory, so that a full disk can be
//! reported too.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::views::Time;

/// How many parts' last problems are remembered once they are over.
const REMEMBERED: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub part: String,
    pub text: String,
    #[schemars(with = "Time")]
    pub since: Timestamp,
}

/// Whether the part is a model or a Source, whose failure makes other parts fail too.
pub fn is_service(part: &str) -> bool {
    part.starts_with("model") || part.starts_with(crate::listening::SOURCES)
}

pub struct Problems {
    state: Mutex<State>,
    /// Shared with all else that people can watch.
    changes: watch::Sender<()>,
    own_changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    now: BTreeMap<String, Problem>,
    past: Vec<Problem>,
}

impl Problems {
    pub fn new(changes: watch::Sender<()>) -> Self {
        Self { state: Mutex::default(), changes, own_changes: watch::Sender::default() }
    }

    /// Raises the part's problem, or clears it with `None`. Only a change is logged.
    pub fn set(&self, part: &str, text: Option<String>) {
        let State { now, past } = &mut *self.lock();
        match (now.get_mut(part), text) {
            (Some(problem), Some(text)) if problem.text != text => problem.text = text,
            (None, Some(text)) => {
                tracing::warn!("{part}: {text}");
                let problem = Problem { part: part.to_owned(), text, since: Timestamp::now() };
                now.insert(part.to_owned(), problem);
            }
            (Some(_), None) => {
                tracing::info!("{part}: the problem is over");
                past.retain(|problem| problem.part != part);
                past.extend(now.remove(part));
                past.drain(..past.len().saturating_sub(REMEMBERED));
            }
            (Some(_), Some(_)) | (None, None) => return,
        }
        self.changes.send_replace(());
        self.own_changes.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.own_changes.subscribe()
    }

    pub fn has(&self, part: &str) -> bool {
        self.lock().now.contains_key(part)
    }

    pub fn list(&self) -> Vec<Problem> {
        self.lock().now.values().cloned().collect()
    }

    /// Each part's last problem that is over, oldest first.
    pub fn past(&self) -> Vec<Problem> {
        self.lock().past.clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while it holds the problems")
    }
}
