//! Outside agents: a scripted one for the many cases, and the real ones in `real`.

mod faults;
mod real;
mod relay;

use testkit::installed;

use crate::team::*;

/// `way` is how the scripted agent takes up a session. Neither of its files is on the PATH.
fn scripted(way: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/outside/agent.cts");
    format!("workers.command = {}\n", json!([installed::path("bin/node"), script, way]))
}

fn with_agent(settings: &str) -> (Team, Puppet) {
    start(&(scripted("resume") + settings))
}

fn mend() -> Say {
    bash("sed -i s/Helo/Hello/ greeting.txt")
}

fn log(team: &Team) -> String {
    team.ok(&["ticket", "log", "T-1"])
}

#[test]
fn a_ticket_is_checked_published_and_shown() {
    let (team, model) = with_agent("");
    let worker = team.begin(&model);
    assert_eq!(worker.tool_names(), ["bash", "recall", "reply", "hand_back", "remember", "report"]);
    for part in ["senior engineer", "Keep greetings short.", "Please fix the typo"] {
        has(worker.last(), part);
    }
    let worker = worker.then(recall("G-1"));
    has(worker.last(), "Please fix the typo");
    let worker = worker.then(Say::call("remember", json!({"text": "Greetings are in one file."})));

    let worker = worker.then(bash("echo Hallo | tee greeting.txt")).then(ready());
    has(worker.last(), "Not published: `grep -x Hello greeting.txt` failed");
    assert_eq!(team.repo.branches(), ["main"]);
    has(log(&team), "tee greeting.txt");

    let again = json!({"command": "echo Hello >greeting.txt; echo $((6 * 7))th"});
    worker.then(Say::text("Once more.").and_call("bash", again)).say(ready());
    has(team.expect("result"), "Fixed the greeting.");
    assert_eq!(team.repo.file(BRANCH, "greeting.txt").trim(), "Hello");
    has(team.ok(&["memory", "list"]), "Greetings are in one file.");
    let log = log(&team);
    for (part, times) in [("Once more.", 1), ("42th", 1), (r#""status":"ready""#, 2), ("mcp__", 0)]
    {
        assert_eq!(log.matches(part).count(), times, "{part} in:\n{log}");
    }
    team.quiet(&model);
    team.no_processes();
    assert_eq!(team.ticket("T-1")["steps"], 6);
    lacks(team.log(), "scripted");
}

#[test]
fn follow_ups_reach_the_next_step_and_stop_ends_everything() {
    let (team, model) = with_agent("");
    let worker = team.begin(&model);
    team.follow_up("What was the typo?");
    let worker = worker.then(bash("echo kept"));
    assert_eq!(worker.last(), "Follow-up G-2 from \"alice\":\nWhat was the typo?");
    assert_eq!(worker.results(), ["kept\n"]);
    let worker = worker.then(Say::call("reply", json!({"text": "A missing l."})));
    assert_eq!(team.reply("dev", "answer")["reply_to"], "m-2");

    team.follow_up("Also, what day is it?");
    let worker = worker.then(ready());
    has(&worker.results()[2], "a new message has arrived");
    worker.say(Say::call("hand_back", json!({"reason": "Not this Ticket's."})));
    model.eval().say(decide(json!({"action": "answer", "text": "Monday."})));
    team.expect("answer");
    let worker = model.worker("T-1");
    has(sent(&worker), "dealt with elsewhere");

    worker.say(bash("sleep 600"));
    until("the command", || team.processes().iter().any(|it| it.1 == "sleep 600 ").then_some(()));
    team.ok(&["ticket", "stop", "T-1"]);
    team.reaches("T-1", "stopped");
    team.no_processes();
}

#[test]
fn silence_is_asked_about_once_and_then_is_the_report() {
    let (team, model) = with_agent("");
    let worker = team.begin(&model).then(bash("echo Hallo >greeting.txt")).then(Say::text("Done."));
    has(worker.last(), "You ended without a `report`");
    let worker = worker.then(Say::text("I was about to").cut());
    has(worker.last(), "You ended without a `report`");
    let worker = worker.then(Say::text("Really done."));
    has(worker.last(), "`grep -x Hello greeting.txt` failed");
    worker.then(bash("echo Hello >greeting.txt")).say(Say::text("It says Hello now."));
    has(team.expect("result"), "It says Hello now.");
    assert_eq!(team.repo.file(BRANCH, "greeting.txt").trim(), "Hello");
}

#[test]
fn a_report_does_not_overtake_the_calls_beside_it() {
    let (team, model) = with_agent("");
    let both = mend().and_call("report", json!({"status": "ready", "text": "Fixed."}));
    let worker = team.begin(&model).then(both);
    has(worker.last(), "first see the results of your other calls");
    worker.say(ready());
    team.expect("result");
    assert_eq!(team.repo.file(BRANCH, "greeting.txt").trim(), "Hello");
}

#[test]
fn a_check_that_outlasts_the_call_comes_as_a_message() {
    let (team, model) =
        with_agent("repos.widgets.check = 'test ! -e slow || { sleep 21; false; }'");
    let worker = team.begin(&model).then(bash("touch slow"));
    worker.say(ready());
    until("the check", || log(&team).contains("Checking").then_some(()));
    let worker = model.worker("T-1");
    has(&worker.results()[1], "still under way");
    has(worker.last(), "The outcome of your `report`:\nNot published");
    worker.then(bash("mv slow quick")).say(ready());
    team.expect("result");
    team.quiet(&model);
}

#[test]
fn a_later_turn_takes_up_the_session_or_else_gets_a_recap() {
    for way in ["resume", "load", "never"] {
        let (team, model) = start(&scripted(way));
        team.begin(&model).then(mend()).say(report("question", "Hello or Hi?"));
        team.expect("question");
        team.no_processes();
        team.follow_up("Hello, please");
        let worker = model.worker("T-1");
        if way == "never" {
            assert_eq!(worker.step(), 0);
            for part in ["Please fix the typo", "s/Helo/Hello/", "Hello or Hi?", "M greeting.txt"] {
                has(worker.last(), part);
            }
            assert!(worker.last().ends_with("Hello, please"));
        } else {
            assert_eq!(worker.last(), "Follow-up G-2 from \"alice\":\nHello, please");
            has(&worker.told()[0], "Please fix the typo");
        }
        worker.say(ready());
        team.expect("result");
        lacks(log(&team), "Replayed history.");
    }
}

#[test]
fn a_session_is_not_resumed_after_a_turn_of_the_built_in_worker() {
    let (team, model) = with_agent("");
    let mut worker = team.begin(&model);
    for (word, next) in [("first", String::new()), ("second", scripted("resume"))] {
        worker.then(bash(&format!("touch {word}"))).say(report("question", "And now?"));
        team.expect("question");
        team.quiet(&model);
        team.change(&next);
        team.follow_up("Go on.");
        worker = model.worker("T-1");
    }
    assert_eq!(worker.step(), 0);
    has(worker.last(), "touch second");
}

#[test]
fn work_goes_on_after_the_daemon_is_killed() {
    let (mut team, model) = with_agent("");
    let worker = team.begin(&model).then(mend());
    team.follow_up("Keep it short");
    let worker = worker.then(bash("true"));
    team.kill();
    drop(worker);
    team.no_processes();
    team.start();
    let worker = model.worker("T-1");
    assert_eq!(worker.step(), 2, "the same session");
    has(worker.last(), "Keep it short");
    worker.say(ready());
    team.expect("result");
    assert_eq!(team.repo.file(BRANCH, "greeting.txt").trim(), "Hello");
    team.quiet(&model);
}

#[test]
fn on_a_machine_that_is_lost_a_new_session_goes_on_from_the_checkpoint() {
    let sshd = testkit::sshd::Sshd::start();
    let (team, model) = with_agent(&sshd.settings("far"));
    let worker = team.begin(&model).then(mend());
    let saved = team.home().join("saved/1-fix-the-typo");
    until("the checkpoint", || {
        let mut files = std::fs::read_dir(&saved).ok()?.flatten();
        let holds_it = |text: String| text.contains("+Hello");
        files.any(|it| std::fs::read_to_string(it.path()).is_ok_and(holds_it)).then_some(())
    });
    sshd.cut();
    let next = model.worker("T-1");
    drop(worker);
    assert_eq!(next.step(), 0);
    for part in ["Please fix the typo", "s/Helo/Hello/", "made anew"] {
        has(next.last(), part);
    }
    next.say(ready());
    team.expect("result");
    assert_eq!(team.repo.file(BRANCH, "greeting.txt").trim(), "Hello");
}

#[test]
fn a_repository_can_keep_the_built_in_worker() {
    let (team, model) = start("workers.agent = 'codex'\nrepos.widgets.agent = 'builtin'");
    team.complete(&model);
}
