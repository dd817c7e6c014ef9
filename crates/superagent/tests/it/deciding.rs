//! Eval: what it is shown, what it may decide, and what follows.

use crate::team::*;

const LISTENING: &str = "sources.inbox.scopes.dev.listen = 'all'\npolicy.settle_seconds = 0\n";

fn fields(eval: &Turn) -> Value {
    eval.tool("decide")["properties"]["decisions"]["items"]["properties"].clone()
}

fn names(fields: &Value) -> Vec<&str> {
    fields.as_object().unwrap().keys().map(String::as_str).collect()
}

fn inferred_accept() -> Say {
    decide(json!({"action": "accept", "title": "Fix the typo", "rules": ["copy"]}))
}

#[test]
fn the_tools_offer_only_what_applies() {
    let (team, model) = start("");
    team.request("Fix the typo");
    let eval = model.eval();
    assert_eq!(eval.tool_names(), ["decide"]);
    assert_eq!(
        names(&fields(&eval)),
        ["candidate", "action", "reason", "title", "name", "extent", "text"]
    );
    assert_eq!(fields(&eval)["action"]["enum"], json!(["accept", "answer", "ignore"]));
    eval.say(accept("Fix the typo"));
    let _working = model.worker("T-1");

    team.change("repos.gadgets.url = '$REPO'");
    team.request("And another thing");
    let eval = model.eval();
    assert_eq!(eval.tool_names(), ["decide", "recall"]);
    assert_eq!(fields(&eval)["repo"]["enum"], json!(["gadgets", "widgets"]));
    assert_eq!(fields(&eval)["ticket"]["enum"], json!(["T-1"]));
    assert_eq!(
        fields(&eval)["action"]["enum"],
        json!(["accept", "attach", "answer", "stop", "ignore"])
    );
}

#[test]
fn a_wrong_answer_is_explained_and_asked_again() {
    let (team, model) = start("");
    team.request("Fix the typo");
    let eval =
        model.eval().then(decide(json!({"action": "accept", "title": "x", "repo": "myrepo"})));
    has(eval.last(), "`repo` must be one of: widgets");
    let eval = eval.then(decide(json!({"action": "stop", "ticket": "T-9"})));
    has(eval.last(), "stop is not allowed");
    eval.say(accept("Fix the typo"));
    team.expect("acknowledgement");
    assert_eq!(team.json(&["decisions"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_cut_answer_counts_only_if_it_had_begun_to_repeat_itself() {
    let (team, model) = start("");
    team.request("Fix the typo, and explain the check");
    let accept =
        |title| json!({"decisions": [{"candidate": 1, "action": "accept", "title": title}]});
    let both = || Say::call("decide", accept("Fix")).and_call("decide", accept("Explain"));
    let eval = model.eval().then(both().cut());
    has(eval.last(), "cut at the output limit");
    eval.say(both().and_call("decide", accept("Fix")).cut());
    team.expect("acknowledgement");
    assert_eq!(team.json(&["decisions"]).as_array().unwrap().len(), 2);
}

#[test]
fn three_unusable_answers_are_unavailable_told_once_and_can_be_judged_again() {
    let (team, model) = start("");
    team.request("Fix the typo");
    let fail = || {
        let eval = model.eval().then(Say::text("Sure, I will fix it."));
        has(eval.last(), "calling `decide`");
        let eval = eval.then(Say::raw_call("decide", "{\"decisions\": [{"));
        has(eval.last(), "do not fit");
        eval.say(decide(json!([])));
    };
    fail();
    has(team.expect("problem"), "please ask again");
    let decision = &team.json(&["decisions"])[0];
    assert_eq!(decision["action"], "unavailable");
    has(decision["reason"].to_string(), "Candidate 1 has no decision");

    team.ok(&["decision", "retry", "D-1"]);
    fail();
    team.quiet(&model);
    team.ok(&["decision", "retry", "D-2"]);
    model.eval().say(accept("Fix the typo"));
    team.expect("acknowledgement");
    has(team.run(&["decision", "retry", "D-1"]).stderr, "already gone to T-1");
}

#[test]
fn an_ignored_request_is_told_why() {
    let (team, model) = start("");
    team.request("Order pizza");
    model.eval().say(decide(json!({"action": "ignore", "reason": "Not work on a repository."})));
    assert_eq!(team.expect("answer"), "I will not act on this. Not work on a repository.");
    team.quiet(&model);
}

#[test]
fn corrections_during_the_eval_reach_the_one_ticket() {
    let (team, model) = start("");
    team.request("Fix the typo");
    let eval = model.eval();
    team.follow_up("first correction");
    team.post(json!({"reply_to": "m-2", "to": "agent", "text": "second correction"}));
    team.post(json!({"reply_to": "m-1", "from": "bob", "text": "third correction"}));
    assert!(model.untaken().is_empty(), "a Thread has one Eval at a time");
    eval.say(accept("Fix the typo"));

    let worker = model.worker("T-1");
    for correction in ["first", "second", "third"] {
        has(sent(&worker), &format!("{correction} correction"));
    }
    worker.then(fix()).say(ready());
    team.expect("acknowledgement");
    assert_eq!(team.reply("dev", "result")["reply_to"], "m-1");
    team.quiet(&model);
}

#[test]
fn a_correction_in_the_same_batch_makes_no_second_ticket_whatever_the_model_says() {
    let (team, model) = start("");
    team.ok(&["pause"]);
    team.request("Fix the typo");
    team.post(json!({"thread": "m-1", "to": "agent", "text": "I mean the greeting"}));
    team.ok(&["resume"]);
    model.eval().say(decide(json!([
        {"action": "accept", "title": "Fix the typo"},
        {"candidate": 2, "action": "accept", "title": "Fix the greeting"},
    ])));
    has(model.worker("T-1").last(), "I mean the greeting");
    assert_eq!(team.json(&["tickets"]).as_array().unwrap().len(), 1);
}

#[test]
fn one_message_may_hold_two_requests() {
    let (team, model) = start("");
    team.request("Fix the typo, and explain the build");
    model.eval().say(decide(json!([
        {"action": "accept", "title": "Fix the typo", "extent": "the typo"},
        {"action": "accept", "title": "Explain the build", "extent": "the explanation"},
    ])));
    has(model.worker("T-1").last(), "covers only: the typo");
    has(model.worker("T-2").last(), "covers only: the explanation");
}

#[test]
fn threads_are_judged_at_the_same_time() {
    let (team, model) = start("");
    team.request("One");
    team.request("Two");
    let (_slow, quick) = (model.eval(), model.eval());
    quick.say(decide(json!({"action": "answer", "text": "Done"})));
    team.expect("answer");
}

#[test]
fn observe_records_what_it_would_accept_and_a_person_may_approve_it() {
    let (team, model) = start(LISTENING);
    team.post(json!({"text": "The greeting says Helo."}));
    let eval = model.eval();
    assert_eq!(fields(&eval)["action"]["enum"], json!(["accept", "ignore"]));
    has(eval.eval()["rules"]["copy"].to_string(), "typo");
    eval.say(inferred_accept());
    team.quiet(&model);
    let decision = &team.json(&["decisions"])[0];
    let expected = json!({"id": "D-1", "action": "ignore", "strength": "inferred", "would_accept": true, "rules": ["copy"], "ticket": null});
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&decision[field], value));

    has(team.ok(&["decision", "approve", "D-1"]), "T-1");
    has(team.run(&["decision", "approve", "D-1"]).stderr, "already gone to T-1");
    model.worker("T-1").then(fix()).say(ready());
    team.expect("result");
    assert_eq!(team.ticket("T-1")["mandate"]["approver"], "olive");
}

#[test]
fn an_inferred_candidate_can_only_be_accepted_under_a_rule_or_ignored() {
    let (team, model) = start(&format!("{LISTENING}policy.mode = 'auto'"));
    team.post(json!({"text": "The greeting says Helo."}));
    let eval = model.eval().then(decide(json!({"action": "answer", "text": "So it does."})));
    has(eval.last(), "choose among accept, ignore");
    let eval = eval.then(decide(json!({"action": "accept", "title": "x", "rules": ["anything"]})));
    has(eval.last(), "must be one of: copy, visual");
    eval.say(inferred_accept());

    let worker = model.worker("T-1");
    has(worker.last(), "Nobody asked for this");
    worker.then(fix()).say(ready());
    // No acknowledgement came before it.
    team.expect("result");
    team.quiet(&model);
}

#[test]
fn inferred_work_without_a_result_says_nothing() {
    let (team, model) = start(&format!("{LISTENING}policy.mode = 'auto'"));
    for (ticket, status) in [("T-1", "dropped"), ("T-2", "failed"), ("T-3", "question")] {
        team.post(json!({"text": format!("The greeting says Helo, and {status}.")}));
        model.eval().say(inferred_accept());
        model.worker(ticket).say(report(status, "Hm."));
        team.reaches(ticket, status);
    }
    team.quiet(&model);
}

#[test]
fn a_policy_change_discards_a_running_eval() {
    let (team, model) = start("");
    team.request("Fix the typo");
    team.post(json!({"from": "bob", "to": "agent", "text": "Fix mine"}));
    let stale = [model.eval(), model.eval()];
    team.change("sources.inbox.allow = ['bob']");
    let again = model.eval();
    assert_eq!(again.eval()["candidates"][0]["from"], "bob");
    stale.into_iter().for_each(|eval| eval.say(accept("Stale")));
    again.say(decide(json!({"action": "answer", "text": "Fresh"})));
    assert_eq!(team.expect("answer"), "Fresh");
    team.quiet(&model);
    has(team.fate("m-1"), "filtered");
    assert_eq!(team.json(&["tickets", "--all"]), json!([]));
}

#[test]
fn long_text_is_clipped_and_recall_gives_the_rest() {
    let (team, model) = start("");
    team.request(&format!("{} the end", "word ".repeat(1_000)));
    let eval = model.eval();
    let text = eval.eval()["candidates"][0]["text"].to_string();
    has(&text, "[more: recall G-1@2000]");
    lacks(&text, "the end");
    let eval = eval.then(recall("G-1@2000"));
    has(eval.last(), "the end");
    has(eval.last(), r#""thread":"H-1""#);
}

#[test]
fn a_scope_offers_only_its_repositories() {
    let (team, model) =
        start("repos.gadgets.url = '$REPO'\nsources.inbox.scopes.dev.repos = ['gadgets']");
    team.request("Fix the typo");
    let eval =
        model.eval().then(decide(json!({"action": "accept", "title": "x", "repo": "widgets"})));
    has(eval.last(), "must be one of: gadgets");
}

#[test]
fn fixed_prompts_stay_within_their_limits() {
    let (team, model) = start(&format!("{LISTENING}repos.gadgets.url = '$REPO'"));
    let fixed = |turn: &Turn| {
        turn.system().chars().count() + turn.json()["tools"].to_string().chars().count()
    };
    team.request("Fix the typo");
    model.eval().say(decide(json!({"action": "accept", "title": "Fix", "repo": "widgets"})));
    let worker = model.worker("T-1");
    assert!(fixed(&worker) <= 7_500, "{}", fixed(&worker));

    // The fullest Eval: both strengths, several repositories and a Ticket.
    team.ok(&["pause"]);
    let root = team.request("Another");
    team.post(json!({"thread": root, "text": "Chatter"}));
    team.ok(&["resume"]);
    let eval = model.eval();
    assert_eq!(names(&fields(&eval)).len(), 10);
    assert!(fixed(&eval) <= 5_000, "{}", fixed(&eval));
}
