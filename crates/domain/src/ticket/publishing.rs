//! A Ticket's branch and pull request, from `ready` to their end.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Effect, Outcome, Standing, Ticket};
use crate::{Address, Delivery, ReplyKind, Report, Status, speech};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    pub url: String,
    /// Its Thread's root in the repository's project, such as `#7`.
    pub root: String,
    /// Merged or closed.
    pub outcome: Option<Outcome>,
}

/// The Worker's part of a pull request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pitch {
    pub title: String,
    pub body: String,
}

/// Where a Ticket worked when its pull request was closed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Shelved {
    generation: u32,
    branch: String,
    pitch: Option<Pitch>,
    builds_on_request: bool,
}

impl Ticket {
    /// The first report's words stand, since later ones speak only of the latest round, until the
    /// Worker writes a new `body`.
    pub fn next_pitch(&self, title: &str, text: &str, body: Option<&str>) -> Pitch {
        let (title, earlier) =
            self.pitch.as_ref().map_or((title, text), |it| (&it.title, &it.body));
        Pitch { title: title.to_owned(), body: body.unwrap_or(earlier).to_owned() }
    }

    pub fn open_pull(&self) -> Option<&PullRequest> {
        self.pull.as_ref().filter(|pull| pull.outcome.is_none())
    }

    pub fn published_branch(&self) -> Option<&str> {
        self.delivery.as_ref().map(|delivery| delivery.branch.as_str())
    }

    /// What was published on the branch that is still being worked on.
    pub fn live_delivery(&self) -> Option<&Delivery> {
        self.delivery.as_ref().filter(|delivery| delivery.branch == self.branch)
    }

    /// Whether CI on `commit` speaks of work that has moved on. A commit that it does not know is
    /// a person's, which is news unless a push is about to follow it.
    pub fn has_outgrown(&self, commit: &str) -> bool {
        if self.standing == Standing::Publishing {
            return self.commits.last().is_none_or(|newest| newest != commit);
        }
        self.commits.iter().any(|own| own == commit)
            && self.live_delivery().is_none_or(|live| live.commit != commit)
    }

    /// The name of its workspace. Work after a merge or close gets a new one.
    pub fn workspace(&self) -> String {
        self.workspace_of(self.generation)
    }

    /// Whether that is its workspace, or the one that a reopening would take it back to.
    pub fn may_work_in(&self, workspace: &str) -> bool {
        let shelved = self.shelved_pull().and(self.shelved.as_ref());
        self.workspace() == workspace
            || shelved.is_some_and(|it| self.workspace_of(it.generation) == workspace)
    }

    fn workspace_of(&self, generation: u32) -> String {
        match generation {
            0 => self.name.clone(),
            generation => format!("{}-{}", self.name, generation + 1),
        }
    }

    /// Nothing is said yet: "ready" waits for the push and the pull request to be confirmed.
    pub fn publish(&mut self, text: String, delivery: Delivery, now: Timestamp) -> Vec<Effect> {
        assert!(delivery.publishable(), "a failing check publishes only a draft");
        self.report = Some(Report { status: Status::Ready, text });
        self.commits.push(delivery.commit.clone());
        self.rest(Standing::Publishing, now);
        vec![Effect::Publish(delivery)]
    }

    pub fn published(
        &mut self,
        delivery: Delivery,
        pull: Option<PullRequest>,
        now: Timestamp,
    ) -> Vec<Effect> {
        // A push that was under way when the Ticket was stopped is recorded, and nothing more.
        self.pull = pull.or(self.pull.take());
        let text = self.report.as_ref().map_or("", |report| &report.text);
        let result = speech::result(self, text, &delivery);
        let first = self.delivery.replace(delivery).is_none();
        if self.standing != Standing::Publishing {
            return Vec::new();
        }
        // Whoever drove the work on, its branch is news where it was requested.
        if first {
            self.owe(self.mandate.request);
        }
        // What came meanwhile is for it to take up, just as if it had come a moment later.
        let mut effects = self.finish(&result, now);
        effects.retain(|effect| *effect != Effect::ReturnUnread);
        effects
    }

    /// Wakes a Ticket for what came while it published: these follow-ups or, with none, a bot's
    /// message, which resumes no ended Ticket.
    pub fn take_up(&mut self, follow_ups: &[Address], now: Timestamp) {
        if self.standing == Standing::Review || !(follow_ups.is_empty() || self.is_stopped()) {
            follow_ups.iter().for_each(|&from| self.owe(from));
            self.wake(!follow_ups.is_empty(), now);
        }
    }

    /// The Worker has more to do before its work can be published.
    pub fn reopen(&mut self, now: Timestamp) {
        if self.standing == Standing::Publishing {
            self.queue(false, now);
        }
    }

    /// Takes a pull request that somebody opened for it. Returns whether it did.
    pub fn adopt(&mut self, pull: PullRequest) -> bool {
        let taken = self.open_pull().is_some() || self.is_stopped();
        if !taken {
            self.pull = Some(pull);
            let review = |it| if matches!(it, Standing::Ended(_)) { Standing::Review } else { it };
            (self.standing, self.before) = (review(self.standing), self.before.map(review));
        }
        !taken
    }

    /// A person merged or closed its pull request. Nothing more goes to that branch.
    pub fn pull_ended(&mut self, outcome: Outcome, now: Timestamp) -> Vec<Effect> {
        let Some(pull) = self.pull.as_mut().filter(|pull| pull.outcome.is_none()) else {
            return Vec::new();
        };
        pull.outcome = Some(outcome);
        if self.is_stopped() {
            return Vec::new();
        }
        self.shelved = (outcome == Outcome::Closed).then(|| Shelved {
            generation: self.generation,
            branch: self.branch.clone(),
            pitch: self.pitch.clone(),
            builds_on_request: self.builds_on_request,
        });
        let busy = self.is_busy() || self.standing == Standing::Waiting;
        let mut effects = vec![Effect::StartAfresh];
        if outcome == Outcome::Merged && busy && !self.askers.is_empty() {
            // What a person asked for did not make it into the merge, and is still wanted.
            self.move_on(now);
            // Only a Worker that could have ended in silence still may.
            self.before = self.before.map(|_| Standing::Ended(outcome));
            return effects;
        }
        if busy {
            effects.extend(self.tell(ReplyKind::Answer, &speech::ended_with_its_pull(self)));
        }
        effects.extend(self.rest(Standing::Ended(outcome), now));
        effects
    }

    /// Its closed pull request, unless another has taken its place or is about to.
    pub fn reopenable_pull(&self) -> Option<&PullRequest> {
        self.shelved_pull().filter(|_| self.standing != Standing::Publishing)
    }

    fn shelved_pull(&self) -> Option<&PullRequest> {
        let closed = self.pull.as_ref().filter(|pull| pull.outcome == Some(Outcome::Closed));
        closed.filter(|_| self.shelved.is_some() && !self.is_stopped())
    }

    /// A person reopened its pull request. It goes back to that branch, with any work in hand.
    pub fn pull_reopened(&mut self, now: Timestamp) {
        let Some(pull) = self.reopenable_pull().cloned() else { return };
        let Some(Shelved { generation, branch, pitch, builds_on_request }) = self.shelved.take()
        else {
            return;
        };
        self.abandoned = self.abandoned.max(self.generation);
        (self.generation, self.branch) = (generation, branch);
        (self.pitch, self.builds_on_request) = (pitch, builds_on_request);
        self.adopt(PullRequest { outcome: None, ..pull });
        if self.is_busy() {
            self.worked = self.worked_by(now);
            self.queue(true, now);
        }
    }

    /// With no pull request to tell of it, its branch turned out to be merged or gone. Returns
    /// whether it starts afresh, which only completed work that has just resumed does.
    pub fn branch_ended(&mut self, now: Timestamp) -> bool {
        let resumed =
            self.before == Some(Standing::Ended(Outcome::Completed)) && !self.assignment.stepped;
        let afresh = resumed && self.pull.is_none() && self.live_delivery().is_some();
        if afresh {
            self.move_on(now);
        }
        afresh
    }

    /// Goes on with the work in hand, in a new Assignment and on a new branch.
    fn move_on(&mut self, now: Timestamp) {
        self.worked = self.worked_by(now);
        self.turn_over();
        self.queue(true, now);
    }

    /// Leaves the workspace and the branch, so that later work starts from the base as it is then.
    pub(super) fn turn_over(&mut self) {
        self.generation = self.generation.max(self.abandoned) + 1;
        self.builds_on_request = false;
        self.pitch = None;
        self.signal = None;
        self.bot_rounds.clear();
        self.branch = format!("{}{}", self.branch_prefix(), self.workspace());
    }

    pub(super) fn branch_prefix(&self) -> &str {
        self.branch.rfind(&self.name).map_or("", |end| &self.branch[..end])
    }
}
