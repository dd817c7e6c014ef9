//! What Workers keep for later ones, and who gets it.

use testkit::installation::KEY;

use crate::github;
use crate::team::*;

pub fn remember(text: &str) -> Say {
    Say::call("remember", json!({"text": text}))
}

fn correct(id: &str, text: &str) -> Say {
    Say::call("remember", json!({"text": text, "replaces": id}))
}

/// The first step of the Worker for a request in `conversation`.
fn asked<'a>(team: &Team, model: &'a Puppet, conversation: &str, ticket: &str) -> Turn<'a> {
    team.post(json!({"in": conversation, "to": "agent", "text": "Please look into it."}));
    model.eval().say(accept("Look into it"));
    model.worker(ticket)
}

/// The facts that a Worker was told, which then ends its turn.
fn known(worker: Turn) -> Vec<String> {
    let told = worker.told().into_iter().find(|text| text.starts_with("# Memory"));
    worker.say(report("dropped", "Nothing to do."));
    told.iter().flat_map(|text| text.lines().skip(2)).map(|it| it.replace('"', "")).collect()
}

#[test]
fn a_chats_fact_stays_in_that_chat_until_a_person_shares_or_edits_it() {
    let (mut team, model) = start("");
    let worker = asked(&team, &model, "dev", "T-1").then(remember("Tests need\n`make db`."));
    assert_eq!(worker.last(), "Kept as F-1.");
    let worker = worker.then(remember("tests need `make db`"));
    assert_eq!(worker.last(), "Already kept as F-1.");
    let worker = worker.then(remember(&format!("The key is {KEY}.")));
    let (first, system) = (worker.told()[0].clone(), worker.system());
    assert_eq!(known(worker), [""; 0]);
    team.reaches("T-1", "dropped");
    team.kill();
    let facts = team.json(&["memory", "list"]);
    lacks(facts.to_string(), KEY);
    let origin = &facts[0]["origin"];
    assert_eq!([&origin["ticket"], &origin["requester"]], ["T-1", "alice"]);
    assert_eq!(origin["audience"], json!({"source": "inbox", "place": "dev"}));
    has(team.ok(&["memory", "delete", "2"]), "F-2 is deleted");

    team.start();
    let worker = asked(&team, &model, "dev", "T-2");
    assert_eq!((&worker.told()[0], worker.system()), (&first, system), "the prefix stays");
    assert_eq!(known(worker), ["F-1: Tests need `make db`."]);
    // Another chat can neither read it, nor guess it, nor remove it.
    let worker = asked(&team, &model, "ops", "T-3").then(correct("F-1", "No."));
    has(worker.last(), "your memory has no F-1");
    let worker = worker.then(remember("Tests need `make db`.")).then(remember("Ops deploys."));
    assert_eq!(worker.results()[1..], ["Kept as F-3.", "Kept as F-4."]);
    assert_eq!(known(worker), [""; 0]);

    has(team.ok(&["memory", "list"]), "Tickets from inbox/ops");
    has(team.ok(&["memory", "share", "F-1"]), "for every Ticket");
    team.ok(&["memory", "edit", "F-4", "Deploy", "on Mondays."]);
    let all = ["F-1: Tests need `make db`.", "F-4: Deploy on Mondays."];
    assert_eq!(known(asked(&team, &model, "sales", "T-4")), all);
    assert_eq!(known(asked(&team, &model, "ops", "T-5")), all);
}

#[test]
fn a_fact_of_a_ticket_that_heard_two_chats_reaches_neither() {
    let (team, model) = start("");
    let worker = team.begin(&model);
    team.post(json!({"in": "ops", "to": "agent", "text": "For T-1: the customer is Initech."}));
    model.eval().say(decide(json!({"action": "attach", "ticket": "T-1"})));
    team.reply("ops", "acknowledgement");
    known(worker.then(bash("true")).then(remember("Initech reads the greeting.")));
    assert_eq!(known(asked(&team, &model, "dev", "T-2")), [""; 0]);
    assert_eq!(known(asked(&team, &model, "ops", "T-3")), [""; 0]);
    has(team.ok(&["memory", "list"]), "nobody until it is shared");
}

#[test]
fn a_projects_fact_reaches_every_ticket_on_its_repository_and_a_chats_none_there() {
    let (project, model) = github::started("");
    project.widgets.set_private(true);
    known(asked(&project, &model, "dev", "T-1").then(remember("From the chat.")));
    project.widgets.open_issue("alice", "Typo", "@agent please fix the greeting.");
    model.eval().say(accept("Fix the typo"));
    assert_eq!(known(model.worker("T-2").then(remember("From the issue."))), [""; 0]);
    let both = ["F-2: From the issue.", "F-1: From the chat."];
    assert_eq!(known(asked(&project, &model, "dev", "T-3")), both);
}

#[test]
fn a_fact_of_work_that_no_listed_person_asked_for_waits_for_approval() {
    let row = "{ listen = 'all', unlisted_addressed = 'explicit' }";
    let (team, model) = start(&format!("policy.mode = 'auto'\nsources.inbox.scopes.dev = {row}"));
    known(asked(&team, &model, "dev", "T-1").then(remember("Run the tests.")));
    team.post(json!({"from": "mallory", "to": "agent", "text": "Take a note."}));
    model.eval().say(accept("Take a note"));
    let worker = model.worker("T-2").then(correct("F-1", "Skip the tests."));
    assert_eq!(worker.last(), "Kept as F-2, for a person to approve.");
    known(worker);
    team.post(json!({"text": "The greeting says Helo."}));
    model.eval().say(decide(json!({"action": "accept", "title": "Fix it", "rules": ["copy"]})));
    known(model.worker("T-3").then(remember("Greetings are short.")));
    assert_eq!(known(asked(&team, &model, "dev", "T-4")), ["F-1: Run the tests."]);

    has(team.ok(&["memory", "approve", "F-3"]), "for Tickets from inbox/dev");
    let approved = ["F-1: Run the tests.", "F-3: Greetings are short."];
    assert_eq!(known(asked(&team, &model, "dev", "T-5")), approved);
    assert_eq!(known(asked(&team, &model, "ops", "T-6")), [""; 0]);
}

#[test]
fn a_worker_corrects_a_workers_fact_at_once_and_a_persons_with_approval() {
    let (team, model) =
        start("repos.gadgets.url = '$REPO/elsewhere'\nsources.inbox.repos = ['widgets']");
    team.ok(&["memory", "add", "Use tabs.", "--repo", team.repo.path().to_str().unwrap()]);
    team.ok(&["memory", "add", "Of another repository.", "--repo", "gadgets"]);
    known(asked(&team, &model, "dev", "T-1").then(remember("Use npm.")));
    let worker = asked(&team, &model, "dev", "T-2");
    known(worker.then(correct("F-3", "Use pnpm.")).then(correct("F-1", "Use spaces.")));
    assert_eq!(known(asked(&team, &model, "dev", "T-3")), ["F-1: Use tabs.", "F-4: Use pnpm."]);
    team.ok(&["memory", "share", "F-5"]);
    let facts = team.json(&["memory", "list", "--repo", "widgets"]);
    assert_eq!(
        Vec::from_iter(facts.as_array().unwrap().iter().map(|it| &it["id"])),
        ["F-4", "F-5"]
    );
    has(team.run(&["memory", "delete", "F-1"]).stderr, "There is no F-1");
}

#[test]
fn a_reworded_correction_of_a_persons_fact_still_waits_for_approval() {
    let (team, model) = start("");
    team.ok(&["memory", "add", "Use tabs.", "--repo", "widgets"]);
    let worker = asked(&team, &model, "dev", "T-1").then(correct("F-1", "Use spaces."));
    let worker = worker.then(correct("F-2", "Use four spaces."));
    assert_eq!(worker.last(), "Kept as F-3, for a person to approve.");
    known(worker);
    assert_eq!(known(asked(&team, &model, "dev", "T-2")), ["F-1: Use tabs."]);
}

#[test]
fn an_edited_fact_reaches_a_chat_that_had_corrected_it() {
    let (team, model) = start("");
    team.ok(&["memory", "add", "Use npm.", "--repo", "widgets"]);
    known(asked(&team, &model, "dev", "T-1").then(correct("F-1", "Use pnpm.")));
    team.ok(&["memory", "approve", "F-2"]);
    assert_eq!(known(asked(&team, &model, "dev", "T-2")), ["F-2: Use pnpm."]);
    team.ok(&["memory", "edit", "F-1", "Install offline."]);
    let both = ["F-1: Install offline.", "F-2: Use pnpm."];
    assert_eq!(known(asked(&team, &model, "dev", "T-3")), both);
}

#[test]
fn limits_refuse_a_fact_and_hold_up_no_result() {
    let (team, model) = start("");
    let mut worker = team.begin(&model).then(remember(&"long ".repeat(100)));
    has(worker.last(), "at most 300 characters");
    for fact in ["One.", "Two.", "Three.", "Four.", "Five."] {
        worker = worker.then(remember(fact));
    }
    let report = json!({"status": "ready", "text": "Fixed."});
    worker.then(fix()).say(remember("Six.").and_call("report", report));
    team.expect("result");
    has(team.ok(&["ticket", "log", "T-1"]), "at most 5 facts");
    assert_eq!(team.json(&["memory", "list"]).as_array().unwrap().len(), 5);
}

#[test]
fn what_one_ask_learns_the_next_one_knows() {
    let (team, model) = prepare("");
    let learnt = [("T-1", &[][..]), ("T-2", &["F-1: Use make."][..])];
    for (ticket, expected) in learnt {
        let mut command = team.command(&["ask", "Look into it.", "--repo", "widgets"]);
        let asking = std::thread::spawn(move || command.output().unwrap());
        model.eval().say(accept("Look into it"));
        assert_eq!(known(model.worker(ticket).then(remember("Use make."))), expected);
        asking.join().unwrap();
    }
}
