//! Scripted situations around the pull request of a Ticket that was requested in a chat.

use daemon::commands::{self, Attempt, Viewer};
use domain::{
    Delivery, Event, Evidence, Message, Outcome, Pitch, PullRequest, Stage, Status, TicketId,
    Visibility,
};
use store::{Content, Outbound, ReplyId};

use crate::cases::{H1, Rig, accept};
use crate::record::passage;
use crate::settings::{FORGE, PUBLIC, forges};

impl Rig {
    /// Its title is a passage of the chat.
    fn publishing() -> Self {
        let mut rig = Self::new();
        let policy = &mut rig.terms.policy;
        policy.forges = forges();
        policy.sources.insert(FORGE.into(), policy.sources["inbox"].clone());
        rig.write("alice", "m-1", &passage(1));
        rig.judge(H1, [accept(&passage(1))]);
        rig.publish("first");
        rig
    }

    fn publish(&mut self, commit: &str) {
        let delivery = Delivery {
            branch: self.ticket(1).branch,
            base_branch: "main".into(),
            base: None,
            commit: commit.into(),
            summary: String::new(),
            evidence: Evidence::NoCheck,
            draft: false,
        };
        let pitch = Pitch { title: "A fix".into(), body: "Done.".into() };
        self.step(1, |it| it.publish("Done.".into(), delivery, Some(pitch))).unwrap();
    }

    fn pushed(&mut self, root: Option<&str>) -> Stage {
        let pull = root.map(|it| PullRequest { url: it.into(), root: it.into(), outcome: None });
        self.run(|cx| {
            let mut effects = cx.tx.due_effects(10)?.into_iter();
            let push = effects.find(|it| matches!(it.outbound, Outbound::Publish(..))).unwrap();
            commands::record_attempt(cx, &push, &Attempt::Pushed(pull))
        });
        self.ticket(1).stage()
    }

    fn on_pull(&mut self, root: &str, text: &str, event: Option<Event>) {
        let message = Message {
            place: PUBLIC.into(),
            visibility: Visibility::Public,
            id: format!("c-{}", self.run(|cx| cx.tx.last_trigger())),
            thread: Some(root.into()),
            from: "alice".into(),
            text: text.into(),
            event,
            ..Message::default()
        };
        self.run(|cx| commands::receive(cx, FORGE, message));
    }
}

fn ci(commit: &str) -> Option<Event> {
    Some(Event::Ci { commit: commit.into() })
}

#[test]
fn what_is_heard_before_the_pull_request_is_recorded_still_counts() {
    let table = [
        (None, Stage::Queued),
        (ci("first"), Stage::Queued),
        (Some(Event::Conflict), Stage::Queued),
        (Some(Event::Merged), Stage::Ended),
        (Some(Event::Approval), Stage::Review),
        (Some(Event::History), Stage::Review),
    ];
    for (event, stage) in table {
        let mut rig = Rig::publishing();
        rig.on_pull("#7", "look", event.clone());
        assert_eq!(rig.pushed(Some("#7")), stage, "{event:?}");
        assert_eq!(rig.said(), ["acknowledgement", "result"]);
    }
}

#[test]
fn what_is_heard_during_a_later_push_wakes_it_unless_it_is_about_the_old_head() {
    let table = [
        (None, Stage::Queued),
        (ci("second"), Stage::Queued),
        (Some(Event::Conflict), Stage::Queued),
        (ci("first"), Stage::Review),
    ];
    for (event, stage) in table {
        let mut rig = Rig::publishing();
        rig.pushed(Some("#7"));
        rig.on_pull("#7", "red", ci("first"));
        rig.publish("second");
        rig.on_pull("#7", "look", event.clone());
        assert_eq!(rig.pushed(Some("#7")), stage, "{event:?}");
        assert_eq!(rig.run(|cx| cx.tx.waiting_count()), 0);
    }
}

#[test]
fn a_follow_up_during_a_push_with_no_forge_costs_no_eval() {
    let mut rig = Rig::publishing();
    rig.write("alice", "m-2", "and this");
    assert_eq!(rig.pushed(None), Stage::Queued);
    assert_eq!(rig.run(|cx| cx.tx.waiting_count()), 0);
}

#[test]
fn after_a_close_only_a_pull_request_from_the_new_branch_is_adopted() {
    let mut rig = Rig::publishing();
    let old = rig.ticket(1).branch;
    rig.pushed(Some("#7"));
    rig.on_pull("#7", "", Some(Event::Closed));
    rig.on_pull("#8", "", Some(Event::Opened { branch: old }));
    assert_eq!(rig.ticket(1).outcome(), Some(Outcome::Closed));
    let branch = rig.ticket(1).branch;
    rig.on_pull("#9", "", Some(Event::Opened { branch }));
    assert_eq!(rig.ticket(1).open_pull().unwrap().root, "#9");
}

#[test]
fn a_reopening_takes_work_in_hand_back_and_no_workspace_is_fresh_twice() {
    let mut rig = Rig::publishing();
    rig.pushed(Some("#7"));
    let old = rig.ticket(1);
    rig.on_pull("#7", "", Some(Event::Closed));
    rig.on_pull("#7", "/retry", None);
    rig.report(1, Status::Progress);
    let afresh = rig.ticket(1);
    rig.on_pull("#7", "", Some(Event::Reopened));
    let back = rig.ticket(1);
    assert_eq!((&back.branch, back.workspace()), (&old.branch, old.workspace()));
    assert_eq!((back.stage(), &back.pitch), (Stage::Queued, &old.pitch));
    assert!(!back.runs(afresh.assignment().number));

    rig.on_pull("#7", "", Some(Event::Closed));
    assert!(![old.workspace(), afresh.workspace()].contains(&rig.ticket(1).workspace()));
}

#[test]
fn the_work_of_a_closed_pull_request_is_wanted_until_that_is_merged() {
    let mut rig = Rig::publishing();
    rig.pushed(Some("#7"));
    let workspace = rig.ticket(1).workspace();
    let wanted = [Event::Closed, Event::Reopened, Event::Merged].map(|event| {
        rig.on_pull("#7", "", Some(event));
        rig.ticket(1).may_work_in(&workspace)
    });
    assert_eq!(wanted, [true, true, false]);
}

#[test]
fn the_last_notice_of_a_close_a_reopening_and_a_merge_is_of_the_fresh_checkout() {
    let mut rig = Rig::publishing();
    rig.pushed(Some("#7"));
    for event in [Event::Closed, Event::Reopened, Event::Merged] {
        rig.on_pull("#7", "", Some(event));
    }
    let last = rig.run(|cx| cx.tx.read_inputs(TicketId(1))).pop().unwrap().content;
    assert!(matches!(&last, Content::Notice(it) if it.contains("fresh checkout")), "{last:?}");
}

#[test]
fn a_pull_request_that_another_has_replaced_is_not_followed_again() {
    let mut rig = Rig::publishing();
    rig.pushed(Some("#7"));
    rig.on_pull("#7", "", Some(Event::Closed));
    let branch = rig.ticket(1).branch;
    rig.on_pull("#9", "", Some(Event::Opened { branch }));
    let replaced = rig.ticket(1);
    rig.on_pull("#7", "", Some(Event::Reopened));
    assert_eq!(rig.ticket(1), replaced);
}

#[test]
fn a_title_from_a_chat_stays_off_the_pull_request_even_in_a_stop() {
    let mut rig = Rig::publishing();
    rig.pushed(Some("#7"));
    rig.on_pull("#7", "more", None);
    rig.report(1, Status::Progress);
    let thread = rig.run(|cx| cx.tx.trigger(cx.tx.last_trigger()?)).thread;
    let viewer = Viewer::Eval { thread: thread.clone(), repos: vec!["widgets".into()] };
    let card = rig.run(|cx| commands::recall(cx, &viewer, "T-1")).unwrap();
    assert!(card.contains("A fix") && !card.contains(&passage(1)), "{card}");

    rig.on_pull("#7", "/stop", None);
    let replies = rig.run(|cx| cx.tx.replies_in(thread.id, ReplyId::default()));
    assert_eq!(replies[0].reply.text, "Stopped T-1: …\n\n_Written by an automated agent._");
}
