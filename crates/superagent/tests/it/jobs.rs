//! Long commands, delegates and slots.

use crate::team::*;

/// Runs until the Worker makes the file `go`.
const LONG: &str = "echo started; until test -e go; do sleep 0.05; done; echo finished";

fn job_id(result: &str) -> &str {
    result.split("as job ").nth(1).and_then(|rest| rest.split('.').next()).expect(result)
}

fn delegate(model: &Puppet) -> Turn<'_> {
    model.next("a delegate", |request| request.tool_names() == ["bash", "read", "write", "edit"])
}

fn sleeping(team: &Team) -> bool {
    team.processes().iter().any(|(_, command)| command.starts_with("sleep 600"))
}

#[test]
fn a_long_command_becomes_a_job_and_waiting_for_it_costs_no_call() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(bash(LONG));
    let id = job_id(&worker.last()).to_owned();
    let worker = worker.then(Say::call("job", json!({"id": id, "action": "output"})));
    has(worker.last(), "started");
    worker.say(report("waiting", ""));
    team.reaches("T-1", "waiting");
    assert!(model.untaken().is_empty());

    team.follow_up("How is it going?");
    let worker = model.worker("T-1");
    has(worker.last(), "How is it going?");
    assert_eq!(team.ticket("T-1")["stage"], "working");
    let mut worker = worker.then(bash("touch go"));
    if !worker.last().contains("finished") {
        worker = worker.then(report("waiting", ""));
    }
    has(worker.last(), &format!("Job {id} (echo started;"));
    has(worker.last(), "succeeded:\n> started\n> finished");
}

#[test]
fn stopping_a_job_kills_its_whole_tree() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(bash("(setsid sleep 600 &); sleep 600"));
    assert!(sleeping(&team));
    let id: u64 = job_id(&worker.last()).parse().unwrap();
    let worker = worker.then(Say::call("job", json!({"id": id, "action": "stop"})));
    until("the tree to die", || (!sleeping(&team)).then_some(()));
    has(
        worker.then(Say::call("job", json!({"id": id, "action": "output"}))).last(),
        "No job is running",
    );
}

#[test]
fn a_job_that_outlives_its_turn_too_long_is_killed_and_a_person_is_told() {
    let (team, model) = start("workers.job_minutes = 0.01");
    team.begin(&model).then(bash("sleep 600")).say(report("waiting", ""));
    has(team.expect("problem"), "still running after 0.01 min");
    team.no_processes();
    team.follow_up("Go on");
    has(sent(&model.worker("T-1")), "ended with your last turn");
}

#[test]
fn a_delegate_has_a_fresh_context_the_same_workspace_and_the_tickets_budget() {
    let (team, model) = start("");
    let worker =
        team.begin(&model).then(Say::call("delegate", json!({"task": "Mend greeting.txt"})));
    let helper = delegate(&model);
    has(helper.last(), "Mend greeting.txt");
    lacks(sent(&helper), "Please fix the typo");
    let worker = worker.then(ready());
    has(worker.last(), "job d1");
    worker.say(report("waiting", ""));

    let helper = helper.then(report("ready", "I speak for the Ticket"));
    has(helper.last(), "You do not have this tool");
    helper.then(fix()).say(Say::text("Mended line 1.").usage(50_000, 0, 0));
    let worker = model.worker("T-1");
    has(worker.last(), "Mended line 1.");
    worker.say(ready());
    team.expect("result");
    let ticket = team.ticket("T-1");
    assert_eq!(ticket["steps"], 7);
    assert!(ticket["tokens"].as_u64() > Some(50_000));
    has(team.ok(&["ticket", "log", "T-1"]), "(delegate) edit greeting.txt");
}

#[test]
fn a_delegate_may_answer_in_words_where_calls_are_required() {
    let (team, model) = start("model.tool_choice = 'required'\nmodel.reasoning = 'off'");
    let worker = team.begin(&model).then(Say::call("delegate", json!({"task": "Look"})));
    assert_eq!(worker.json()["tool_choice"], "required");
    assert!(delegate(&model).json()["tool_choice"].is_null());
}

#[test]
fn a_delegate_that_says_nothing_has_failed() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(Say::call("delegate", json!({"task": "Look"})));
    delegate(&model).say(Say::text(""));
    has(worker.then(report("waiting", "")).last(), "Job d1 (Look) failed");
}

#[test]
fn stopping_a_delegate_ends_its_command() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(Say::call("delegate", json!({"task": "Wait"})));
    delegate(&model).say(bash("sleep 600"));
    until("its command", || sleeping(&team).then_some(()));
    let _worker = worker.then(Say::call("job", json!({"id": "d1", "action": "stop"})));
    until("its command to die", || (!sleeping(&team)).then_some(()));
}

#[test]
fn slots_are_refilled_in_order_and_one_more_is_kept_for_a_person() {
    let (team, model) = start("workers.max = 1");
    team.begin(&model).say(report("question", "Hello or Hi?"));
    for title in ["Second", "Third", "Fourth"] {
        team.request(title);
        model.eval().say(accept(title));
    }
    let second = model.worker("T-2");
    team.reaches("T-4", "queued");
    assert_eq!(team.ticket("T-3")["stage"], "queued");

    team.follow_up("Hello");
    model.worker("T-1").say(report("dropped", "Nothing to do."));
    team.reaches("T-1", "dropped");
    assert_eq!(team.ticket("T-3")["stage"], "queued", "the extra slot is only for a person");

    second.say(report("dropped", "Nothing to do."));
    let _third = model.worker("T-3");
    assert_eq!(team.ticket("T-4")["stage"], "queued");
    team.change("workers.max = 2");
    model.worker("T-4");
}

#[test]
fn a_lost_sandbox_is_undelivered_and_comes_back_with_its_files() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(fix());
    for (pid, _) in team.processes() {
        let _ =
            std::process::Command::new("sh").args(["-c", &format!("kill -9 {pid} 2>&-")]).status();
    }
    worker.say(bash("true"));
    until("the hold-up", || team.ok(&["ticket", "log", "T-1"]).contains("Held up").then_some(()));
    let worker = model.worker("T-1");
    has(worker.last(), "No result");
    worker.say(ready());
    team.expect("result");
    team.quiet(&model);
}

#[test]
fn ready_waits_for_jobs_and_prose_does_not_wait_for_them() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(fix()).then(bash("sleep 600"));
    let id = job_id(&worker.last()).to_owned();
    let worker = worker.then(Say::text("All done."));
    has(worker.last(), "end your turn with `report`");
    let worker = worker.then(ready());
    has(worker.last(), &format!("job {id}: sleep 600"));
    worker.then(Say::call("job", json!({"id": id, "action": "stop"}))).say(ready());
    team.expect("result");
}

#[test]
fn a_slow_command_that_keeps_failing_is_a_loop_too() {
    let (team, model) = start("");
    let mut worker = team.begin(&model);
    for _ in 0..3 {
        lacks(sent(&worker), "repeating");
        worker = worker.then(bash("sleep 6; date +%N; false")).then(report("waiting", ""));
    }
    has(sent(&worker), "repeating");
}

#[test]
fn the_job_limit_ends_a_delegates_command_and_not_the_delegate() {
    let (team, model) = start("workers.job_minutes = 0.01");
    team.begin(&model)
        .then(Say::call("delegate", json!({"task": "Wait"})))
        .say(report("waiting", ""));
    let helper = delegate(&model).then(bash("sleep 600")).then(bash("sleep 601"));
    has(helper.last(), "Stopped after 0.01 min");
    helper.say(Say::text("It hangs."));
    has(model.worker("T-1").last(), "It hangs.");
}
