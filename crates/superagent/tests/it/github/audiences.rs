//! A chat's content stays off the forge.

use super::{project, started};
use crate::team::*;

const ASIDE: &str = "our largest customer threatened to leave this morning unless the greeting is \
                     spelled properly by Friday";
const TRACE: &str = "panicked at src/greeting.rs line 12: expected the greeting to be spelled with \
                     two of the letter l but found one";

fn described(body: &str) -> Say {
    Say::call("report", json!({"status": "ready", "text": "Fixed.", "body": body}))
}

fn asked_in_a_chat<'a>(project: &super::Project, model: &'a Puppet) -> Turn<'a> {
    project.post(
        json!({"id": "m-1", "from": "bob", "text": ASIDE, "url": "https://chat.example/t/991"}),
    );
    project.post(json!({"thread": "m-1", "to": "agent", "text": format!("Fix this: {TRACE}")}));
    model.eval().say(accept("Fix the typo"));
    project.expect("acknowledgement");
    model.worker("T-1").then(fix())
}

#[test]
fn a_public_project_gets_no_link_or_passage_of_a_chat() {
    let (project, model) = started("");
    let mut worker = asked_in_a_chat(&project, &model);
    let shouted = format!("> **{}**", ASIDE.to_uppercase().replace(" this ", "\n> this "));
    for body in [ASIDE, &shouted, TRACE, "See https://chat.example/t/991"] {
        worker = worker.then(described(body));
        has(worker.last(), "would appear on the forge");
    }
    let worker = worker
        .then(bash(&format!("git commit -q --amend -m '{ASIDE}'")))
        .then(described("A typo."));
    has(worker.last(), "would appear on the forge");
    assert_eq!(project.widgets.branches(), ["main"]);
    worker.then(bash("git commit -q --amend -m 'Fix the greeting'")).say(described("A typo."));
    has(project.expect("result"), "/pull/1");
    assert_eq!(project.widgets.pull(1).head, "agent/1-work");
    let body = project.widgets.pull(1).body;
    for word in ["alice", "dev", "m-1"] {
        lacks(body.replace("superagent", ""), &format!(" {word}"));
    }

    // Followed on its pull request, each reply goes where its question was asked.
    project.widgets.comment(1, "alice", "Why the hurry?");
    let worker = model.worker("T-1").then(Say::call("reply", json!({"text": ASIDE})));
    has(worker.last(), "would appear on the forge");
    let worker = worker.then(report("question", ASIDE));
    has(worker.last(), "would appear on the forge");
    worker.then(Say::text(ASIDE)).say(Say::text(ASIDE));
    has(project.said(1), "cannot be shown here");
    project.all_seen(&model, 1);
}

#[test]
fn a_private_project_may_quote_what_was_said_to_the_agent_and_nothing_else() {
    let (mut project, model) = project("");
    project.widgets.set_private(true);
    project.listen();
    let worker = asked_in_a_chat(&project, &model).then(described(ASIDE));
    has(worker.last(), "would appear on the forge");
    worker.say(described(TRACE));
    project.expect("result");
    has(project.widgets.pull(1).body, TRACE);
}

#[test]
fn a_project_that_has_just_been_made_public_gets_no_branch_name_from_a_chat() {
    let (mut project, model) = project("");
    project.widgets.set_private(true);
    project.listen();
    project.widgets.open_issue("bob", "Talk", "So that it is known to be private.");
    project.rounds();
    project.request("Fix the secret launch banner");
    model.eval().say(accept("Secret launch banner"));
    model.worker("T-1").say(report("dropped", "Later."));
    assert_eq!(project.reaches("T-1", "dropped")["name"], "1-secret-launch-banner");

    project.request("Fix the secret launch date");
    let eval = model.eval();
    project.widgets.set_private(false);
    eval.say(accept("Secret launch date"));
    model.worker("T-2").then(fix()).say(ready());
    project.reaches("T-2", "review");
    assert_eq!(project.widgets.branches(), ["agent/2-work", "main"]);
}

#[test]
fn a_public_thread_learns_nothing_of_a_chats_ticket() {
    let (project, model) = started("");
    project.request("Fix the secret launch banner");
    model.eval().say(accept("Secret launch banner"));
    let chat_worker = model.worker("T-1");

    project.widgets.open_issue("alice", "Status", "@agent what is T-1 about?");
    let eval = model.eval();
    assert_eq!(eval.eval().get("tickets"), None);
    eval.say(accept("Public work"));
    let mut worker = model.worker("T-2");
    for reference in ["T-1", "G-1", "H-1", "launch"] {
        worker = worker.then(recall(reference));
    }
    lacks(sent(&worker).to_lowercase(), "secret launch");

    // The other way round is open.
    has(chat_worker.then(recall("T-2")).last(), "Public work");
}
