//! Budgets, outages and pauses: work waits, and nothing is lost or said twice.

use std::fs;

use testkit::model::ModelServer;

use crate::team::*;

fn outage() -> Say {
    Say::error(503, "overloaded").header("retry-after-ms", "0")
}

#[test]
fn a_ticket_is_warned_then_blocked_and_a_retry_grants_another_round() {
    let (team, model) = start("budget.ticket_tokens = 1000");
    // Cached input counts a tenth.
    let worker = team.begin(&model).then(fix().usage(5_000, 5_000, 0));
    lacks(sent(&worker), "80%");
    let worker = worker.then(bash("echo 1").usage(300, 0, 0));
    has(worker.last(), "80% of this Ticket's budget. Report `ready` soon. If work is left then");
    worker.say(bash("echo 2").usage(100, 0, 100));
    has(team.expect("problem"), "budget.ticket_tokens = 1000");
    team.follow_up("Go on");
    has(team.expect("problem"), "Only a retry");
    team.quiet(&model);

    team.follow_up("/retry");
    team.expect("acknowledgement");
    model.worker("T-1").say(ready());
    team.expect("result");
}

#[test]
fn steps_are_limited_too() {
    let (team, model) = start("budget.ticket_steps = 2");
    team.begin(&model).then(bash("echo 1")).say(bash("echo 2"));
    has(team.expect("problem"), "budget.ticket_steps = 2");
}

#[test]
fn a_spent_day_pauses_all_model_work_until_the_settings_change() {
    let (team, model) = start("budget.day_tokens = 10000");
    team.begin(&model).say(fix().usage(10_000, 0, 0));
    has(team.expect("problem"), "Today's budget is spent");
    has(team.problems(1), "budget.day_tokens");
    team.request("Another");
    has(team.expect("problem"), "Your request is kept");
    team.reaches("T-1", "queued");
    assert!(model.untaken().is_empty());

    team.change("budget.day_tokens = 50000");
    model.worker("T-1").say(ready());
    team.expect("result");
    model.eval().say(decide(json!({"action": "answer", "text": "Here."})));
    team.expect("answer");
    team.problems(0);
    team.quiet(&model);
}

#[test]
fn inferred_work_gets_a_fifth_of_the_day() {
    let (team, model) = start(
        "budget.day_tokens = 10000\npolicy.settle_seconds = 0\nsources.inbox.scopes.dev.listen = 'all'",
    );
    team.post(json!({"text": "Chatter"}));
    model.eval().say(decide(json!({"action": "ignore"})).usage(2_000, 0, 0));
    team.quiet(&model);
    let waiting = team.post(json!({"text": "More chatter"}));
    team.request("A request");
    let eval = model.eval();
    assert_eq!(eval.eval()["candidates"][0]["text"], "A request");
    has(team.fate(&waiting), "waiting");
    assert!(model.untaken().is_empty());
}

#[test]
fn a_bad_key_is_one_problem_and_work_goes_on_once_it_is_replaced() {
    let model = ModelServer::start(|request| match request.header("authorization") {
        Some("Bearer the-new-key") if request.is_eval() => {
            decide(json!({"action": "answer", "text": "Here."}))
        }
        _ => Say::error(401, json!({"error": {"message": "Invalid key the-old-key"}})),
    });
    let mut team = Team::new(&model.url(), "model.key = { file = 'model.key' }");
    fs::write(team.home().join("model.key"), "the-old-key\n").unwrap();
    team.start();
    for _ in 0..5 {
        team.request("Hello");
        has(team.expect("problem"), "I cannot use my model");
    }
    lacks(team.problems(1), "the-old-key");
    assert_eq!(team.run(&["status"]).code, Some(2));

    fs::write(team.home().join("model.key"), "the-new-key\n").unwrap();
    for _ in 0..5 {
        team.expect("answer");
    }
    team.problems(0);
    let refused = model.requests().len() - 5;
    assert!(refused < 5, "{refused} requests with a key known to be bad");
}

#[test]
fn an_outage_uses_up_no_attempt_and_commands_work_meanwhile() {
    let (team, model) = start("");
    let mut worker = team.begin(&model).then(fix());
    let first = worker.bytes().to_vec();
    for _ in 0..4 {
        worker = worker.then(outage());
    }
    has(team.problems(1), "503");
    team.follow_up("/status");
    team.expect("answer");
    assert_eq!(worker.bytes(), first);
    worker.say(ready());
    // So short an outage was not worth a message.
    team.expect("result");
    team.problems(0);
}

#[test]
fn a_request_that_fails_while_others_succeed_is_at_fault_unless_it_meets_a_rate_limit() {
    for (status, is_kept) in [(429, true), (500, false)] {
        let (team, model) = start("");
        let failure = || Say::error(status, "not now").header("x-should-retry", "false");
        let mut worker = team.begin(&model).then(fix());
        let first = worker.bytes().to_vec();
        for _ in 0..3 {
            team.request("Hello");
            let eval = model.eval();
            worker.say(failure());
            team.problems(1);
            eval.say(decide(json!({"action": "answer", "text": "Here."})));
            team.expect("answer");
            worker = model.worker("T-1");
        }
        worker.say(failure());
        let next = model.next("the same request, or one for a summary", |_| true);
        assert_eq!(next.bytes() == first, is_kept, "{status}");
    }
}

#[test]
fn a_long_wait_that_the_server_asks_for_is_kept_and_told_at_once() {
    let (team, model) = start("");
    team.begin(&model).say(Say::error(429, "slow down").header("retry-after", "3600"));
    assert_eq!(team.reply("dev", "problem")["ticket_id"], "T-1");
    has(team.problems(1), "asks to wait 3600 s");
    // Time has to pass: an ordinary outage would be tried again by then.
    std::thread::sleep(domain::back_off(1) * 3 / 2);
    assert!(model.untaken().is_empty());
}

#[test]
fn an_empty_account_is_told_once() {
    let (team, model) = start("");
    let empty = || Say::error(402, json!({"error": {"message": "Insufficient Balance"}}));
    let worker = team.begin(&model).then(empty());
    assert_eq!(team.reply("dev", "problem")["ticket_id"], "T-1");
    worker.then(empty()).then(fix()).say(ready());
    team.expect("result");
    team.quiet(&model);
}

#[test]
fn a_pause_holds_evals_and_launches_and_outlasts_a_restart() {
    let (mut team, model) = start("workers.max = 1");
    let running = team.begin(&model);
    team.request("Second");
    model.eval().say(accept("Second"));
    team.expect("acknowledgement");
    team.ok(&["pause"]);
    has(team.expect("problem"), "paused");
    running.then(fix()).say(ready());
    team.expect("result");
    team.request("Third");
    has(team.expect("problem"), "paused");

    team.terminate();
    team.start();
    assert_eq!(team.json(&["status"])["paused"], true);
    assert_eq!(team.ticket("T-2")["stage"], "queued");
    assert!(model.untaken().is_empty());
    team.ok(&["resume"]);
    let (_worker, _eval) = (model.worker("T-2"), model.eval());
    assert_eq!(team.conversation("dev").replies().len(), 5);
}

#[test]
fn a_ticket_shows_tokens_cache_hits_money_and_time() {
    let (team, model) = start("model.prices = { input = 2.0, cached = 0.5, output = 10.0 }");
    team.request("Fix the typo");
    model.eval().say(accept("Fix the typo").usage(1_000, 0, 100));
    model.worker("T-1").then(fix().usage(2_000, 0, 200)).say(ready().usage(3_000, 2_000, 100));
    team.reaches("T-1", "completed");
    let shown = team.ok(&["ticket", "show", "T-1"]);
    has(&shown, "6,400 (6,000 in, of which 2,000 cached; 400 out), cost 0.0130");
    has(&shown, "2 steps in");
    assert!(team.ticket("T-1")["seconds"].as_f64() > Some(0.0));
}
