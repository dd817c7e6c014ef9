//! Confidential issues and internal notes stay with their readers, in a public project.

use super::*;

const TITLE: &str = "Greeting lets anybody in";
const DETAIL: &str = "a customer in Norway found that the misspelled greeting is accepted as the \
                      password of every administrator";

fn started() -> (Team, Puppet, FakeGitLab) {
    let (mut team, model, lab) = project();
    listen(&mut team, &lab);
    (team, model, lab)
}

/// Starts the daemon, and waits until a whole round of polling is over.
fn listen(team: &mut Team, lab: &FakeGitLab) {
    let before = lab.requests().len();
    team.start();
    let rounds = || lab.requests()[before..].iter().filter(|it| lab.begins_round(it)).count();
    until("a round", || (rounds() > 2).then_some(()));
}

#[track_caller]
fn said(lab: &FakeGitLab, thread: &str, words: &str) {
    until(words, || lab.comments(thread).into_iter().find(|it| it.body.contains(words)));
}

fn described(title: &str, body: &str) -> Say {
    Say::call("report", json!({"status": "ready", "text": "Fixed.", "title": title, "body": body}))
}

#[test]
fn nothing_of_a_confidential_issue_reaches_a_branch_or_merge_request() {
    let (team, model, lab) = started();
    let issue = lab.open_confidential_issue("alice", TITLE, &format!("@agent {DETAIL}"));
    model.eval().say(decide(
        json!({"action": "accept", "title": "Shut the Norway hole", "name": "norway"}),
    ));
    let mut worker = model.worker("T-1").then(recall(&issue));
    has(worker.last(), DETAIL);
    worker = worker.then(fix());
    let link = format!("{}/acme/tools/Widgets/-/issues/1", lab.site());
    let bodies = [DETAIL, &link, "Fixes #1."].map(|body| ("Typo", body));
    for (title, body) in bodies.into_iter().chain([(TITLE, "A typo.")]) {
        worker = worker.then(described(title, body));
        has(worker.last(), "a confidential thread");
        worker = worker.then(bash("git commit -q --amend -m 'Fix the greeting'"));
    }
    worker.say(report("ready", "Tell Norway that it is shut."));
    said(&lab, &issue, "Tell Norway");
    said(&lab, &issue, "/-/merge_requests/1");
    team.reaches("T-1", "review");
    assert_eq!(lab.pulls()[0].branch, "agent/1-work");

    lab.comment("!1", "alice", "Why?");
    let worker = model.worker("T-1").then(Say::call("reply", json!({"text": DETAIL})));
    has(worker.last(), "would appear on the forge");
    let worker = worker.then(Say::call("hand_back", json!({"reason": DETAIL})));
    assert_eq!(sent(&worker).matches("would appear on the forge").count(), 6);
    lab.comment("!1", "alice", "/stop");
    team.reaches("T-1", "stopped");
    said(&lab, "!1", "T-1");
    let public = lab.seen_by("bob").to_lowercase();
    has(&public, "+hello");
    ["norway", "anybody", "#1"].iter().for_each(|word| lacks(&public, word));
}

#[test]
fn no_other_ticket_or_eval_learns_of_a_confidence_even_in_a_private_project() {
    let (mut team, model, lab) = project();
    lab.set_private();
    listen(&mut team, &lab);
    let secret = lab.open_confidential_issue("alice", TITLE, &format!("@agent {DETAIL}"));
    model.eval().say(accept("Shut the Norway hole"));
    let _busy = model.worker("T-1");
    let open = lab.open_issue("alice", "Typo", "");
    lab.internal_note(&open, "mallory", "@alice Norway is about to leave.");

    // Whoever opens one confidential issue cannot read another.
    let other = lab.open_confidential_issue("bob", "Mine", "");
    lab.comment(&other, "alice", "@agent what is T-1 about?");
    let eval =
        model.next("its Eval", |it| it.is_eval() && it.told().concat().contains("T-1 about"));
    assert_eq!(eval.eval().get("tickets"), None);
    lacks(sent(&eval), "Norway");

    lab.comment(&open, "alice", "@agent fix it as in T-1");
    let eval =
        model.next("its Eval", |it| it.is_eval() && it.told().concat().contains("as in T-1"));
    assert_eq!(eval.eval().get("tickets"), None);
    lacks(sent(&eval), "Norway");
    eval.say(accept("Fix the typo"));
    let mut worker = model.worker("T-2");
    for reference in [&secret, &open, "T-1", "G-1", "G-3", "H-1", "H-3", "customer"] {
        worker = worker.then(recall(reference));
    }
    has(sent(&worker), "#1 is confidential");
    lacks(sent(&worker), "Norway");
}

#[test]
fn an_internal_note_is_answered_internally_and_handed_to_no_public_ticket() {
    let (team, model, lab) = started();
    let issue = lab.open_issue("alice", "Typo", "@agent please fix the greeting.");
    model.eval().say(accept("Fix the typo"));
    let public = model.worker("T-1");

    lab.internal_note(&issue, "alice", &format!("@agent for T-1: {DETAIL}"));
    let eval = model.eval();
    has(sent(&eval), "please fix the greeting");
    eval.say(decide(json!({"action": "attach", "ticket": "T-1"})));
    model.eval().say(accept("Look into Norway"));
    model.worker("T-2").say(report("ready", "Norway is right."));
    said(&lab, &issue, "Norway is right.");

    let public = public.then(recall(&issue)).then(fix());
    lacks(sent(&public), "Norway");
    public.say(ready());
    said(&lab, &issue, "/-/merge_requests/1");
    team.quiet(&model);
    ["Norway", "T-2"].iter().for_each(|word| lacks(lab.seen_by("bob"), word));
}

#[test]
fn a_request_is_not_heard_again_when_its_issue_is_made_confidential() {
    let (mut team, model, lab) = started();
    let issue = lab.open_issue("alice", "Typo", "@agent how are you?");
    model.eval().say(decide(json!({"action": "answer", "text": "Well."})));
    said(&lab, &issue, "Well.");
    team.kill();
    lab.set_confidential(&issue, "alice", true);
    listen(&mut team, &lab);
    team.quiet(&model);
    assert_eq!(lab.comments(&issue).len(), 1);
}

#[test]
fn a_rule_starts_nothing_on_a_confidential_issue_until_a_person_approves() {
    let (mut team, model, lab) = project_with("policy = { mode = 'auto', settle_seconds = 0 }");
    listen(&mut team, &lab);
    lab.open_confidential_issue("alice", TITLE, DETAIL);
    model.eval().say(crate::proactive::under("copy"));
    team.quiet(&model);
    has(team.ok(&["why", "G-1"]), "said in confidence");
    team.ok(&["decision", "approve", "D-1"]);
    model.worker("T-1");
}

#[test]
fn a_chat_stays_out_of_public_commits_where_merge_requests_are_for_members() {
    let (mut team, model, lab) = project();
    lab.hide_merge_requests();
    listen(&mut team, &lab);
    // Hearing this is how the project becomes known.
    lab.push("alice", "idea", &[("a", "a")]);
    lab.open_pull("alice", "idea", "Idea", "@agent how are you?");
    model.eval().say(decide(json!({"action": "answer", "text": "Well."})));

    team.request(DETAIL);
    model.eval().say(accept("Shut the Norway hole"));
    let commit = |message| bash(&format!("git commit -qa --amend -m '{message}'"));
    let worker = model.worker("T-1").then(fix()).then(bash("git commit -qa --allow-empty -m x"));
    let worker = worker.then(commit(DETAIL)).then(described("Typo", "A typo."));
    has(worker.last(), "quotes a chat");
    worker.then(commit("Fix the greeting")).say(described("Typo", "A typo."));
    team.reaches("T-1", "review");
    assert_eq!(lab.pulls()[1].branch, "agent/1-work");
}
