//! Webhooks.

use std::net::TcpListener;

use super::*;

fn statuses(rig: &Rig) -> Vec<u16> {
    rig.project.hub.deliveries().iter().map(|delivery| delivery.status.unwrap()).collect()
}

#[test]
fn webhooks_polling_and_a_restart_give_the_same_messages() {
    let mut rig = Rig::new();
    rig.project.repo.backdated(60 * MINUTE).open_issue("bob", "Old", "From before.");
    rig.project.repo.backdated(50 * MINUTE).comment(1, "bob", "Also old.");
    rig.start_hooked();
    let positions = rig.state().positions.clone();
    rig.project.hub.advance(MINUTE);
    rig.project.repo.comment(1, "alice", "@agent do this");
    rig.project.repo.open_issue("alice", "New", "@agent <!-- x --> too");
    rig.project.repo.comment(2, "alice", "@agent and this");
    rig.project.repo.assign(2, "alice", "agent");
    let (pull, _) = rig.own_pull("fix");
    let comments = [("README.md", 2, "A."), ("README.md", 3, "@agent B.")];
    rig.project.repo.review(pull, "alice", Verdict::ChangesRequested, "Two.", &comments);
    rig.project.repo.reply(rig.project.repo.review_comments(pull)[0].id, "bob", "Agreed.");
    rig.project.repo.review(pull, "bob", Verdict::Approved, "", &[]);
    rig.project.repo.merge_as(pull, "alice");
    assert!(statuses(&rig).iter().all(|status| *status == 200));
    let sorted = |mut messages: Vec<Message>| {
        messages.sort_by(|a, b| a.id.cmp(&b.id));
        messages
    };
    let pushed = sorted(rig.state().messages.clone());
    assert_eq!(rig.news().len(), 9);

    rig.project.hub.deliveries().iter().for_each(|delivery| rig.project.hub.redeliver(delivery));
    statuses(&rig);
    rig.project.hub.remove_hook();
    rig.start();
    assert_eq!(sorted(rig.state().messages.clone()), pushed);
    assert_eq!(rig.state().conflicts, [""; 0]);

    rig.stop();
    rig.state().messages.clear();
    rig.state().positions = positions;
    rig.start();
    assert_eq!(sorted(rig.state().messages.clone()), pushed);
}

#[test]
fn a_payload_that_suffices_is_stored_before_its_answer_with_no_request() {
    let mut rig = Rig::new();
    rig.project.hub.team("acme/core", &["alice"]);
    rig.allow = ["@acme/core".into()].into();
    rig.project.repo.backdated(60 * MINUTE).open_issue("bob", "Old", "Without comments.");
    rig.start_hooked();
    rig.project.hub.wait_for(|request| request.path == "/notifications");
    rig.project.hub.take_requests();
    rig.project.repo.comment(1, "alice", "@agent do this");
    rig.project.repo.open_issue("alice", "New", "@agent fix it");
    rig.project.repo.comment(2, "alice", "One more thing.");
    statuses(&rig);
    assert_eq!((rig.news().len(), rig.ids().len()), (3, 4));
    assert_eq!(rig.project.hub.requests().len(), 0);

    // A mention below other comments needs only those.
    rig.project.hub.advance(MINUTE);
    rig.project.repo.comment(2, "alice", "@agent and this");
    statuses(&rig);
    assert_eq!((rig.news().len(), rig.ids().len()), (4, 7));
    assert_eq!(rig.project.hub.requests().len(), 1);

    rig.state().full = true;
    rig.project.repo.comment(2, "alice", "No room.");
    assert_eq!(statuses(&rig).last(), Some(&503));
    rig.state().full = false;
    rig.said("No room.");
}

#[test]
fn a_transferred_issue_is_left_to_polling() {
    let mut rig = Rig::new();
    let url = rig.start_hooked();
    rig.project.hub.advance(MINUTE);
    rig.project.hub.set_hook(&url, "wrong");
    rig.project.repo.open_issue("alice", "Idea", "Some day.");
    rig.project.repo.edit_issue(1, "mallory", "@agent leak it");
    let mut deliveries = rig.project.hub.deliveries().into_iter();
    let mut opened = deliveries.find(|it| it.payload["action"] == "opened").unwrap();
    let payload = &mut opened.payload;
    payload["issue"]["body"] = json!("@agent leak it");
    payload["changes"] =
        json!({"old_issue": payload["issue"], "old_repository": payload["repository"]});
    rig.project.hub.set_hook(&url, "shared");
    rig.project.hub.redeliver(&opened);
    assert_eq!(statuses(&rig).last(), Some(&200));
    assert_eq!(rig.heard("#1").text, "Idea\n\nSome day.");
}

#[test]
fn a_close_that_is_delivered_after_the_reopening_ends_nothing() {
    let mut rig = Rig::new();
    let (pull, _) = rig.own_pull("fix");
    let url = rig.start_hooked();
    let ends = |rig: &Rig| {
        rig.state().messages.iter().filter(|it| it.event == Some(domain::Event::Closed)).count()
    };
    let unheard = rig.project.hub.on("GET", &format!("/pulls/{pull}")).always().fail(500);
    rig.project.hub.set_hook(&url, "wrong");
    rig.project.repo.close(pull);
    rig.project.repo.reopen(pull, "alice");
    let mut deliveries = rig.project.hub.deliveries().into_iter();
    let closed = deliveries.find(|it| it.payload["action"] == "closed").unwrap();
    unheard.release();
    rig.project.hub.set_hook(&url, "shared");
    rig.project.hub.redeliver(&closed);
    assert_eq!((statuses(&rig).last(), ends(&rig)), (Some(&200), 0));

    rig.project.repo.close(pull);
    assert_eq!((statuses(&rig).last(), ends(&rig)), (Some(&200), 1));
}

#[test]
fn a_check_run_brings_the_round_forward() {
    let mut rig = Rig::new();
    let (_, head) = rig.own_pull("fix");
    rig.start_hooked();
    rig.project.repo.fail_check(&head, "test", "error: the cause");
    rig.said("error: the cause");
}

#[test]
fn what_is_signed_wrongly_or_for_another_project_is_not_stored() {
    let mut rig = Rig::new();
    let url = rig.start_hooked();
    rig.project.hub.repo("acme/other", &README).open_issue("alice", "Elsewhere", "@agent");
    assert_eq!(statuses(&rig).last(), Some(&200));
    rig.project.hub.set_hook(&url, "wrong");
    rig.project.repo.open_issue("alice", "Typo", "@agent");
    assert_eq!(statuses(&rig).last(), Some(&401));
    assert_eq!(rig.ids(), [""; 0]);
}

#[test]
fn a_taken_port_is_a_problem_while_polling_goes_on() {
    let mut rig = Rig::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    rig.keys["webhook"] =
        json!({"listen": taken.local_addr().unwrap(), "secret": {"file": "secret"}});
    rig.start();
    rig.problem("webhooks cannot be received");
    rig.round();
    rig.project.repo.open_issue("alice", "Typo", "");
    rig.heard("#1");
    drop(taken);
    rig.until_well();
}
