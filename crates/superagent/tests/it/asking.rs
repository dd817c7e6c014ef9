//! `ask`: the whole job from the terminal.

use std::fs;
use std::io::Write;
use std::process::{Child, Stdio};

use testkit::installation::{KEY, Ran, signal};

use crate::team::*;

fn ask(team: &Team, arguments: &[&str]) -> Child {
    let mut command = team.command(&[&["ask", "Fix the typo"], arguments].concat());
    command.current_dir(team.repo.path()).stdin(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

#[test]
fn ask_needs_no_settings_and_no_daemon() {
    let (team, model) = prepare("");
    fs::remove_dir_all(team.home()).unwrap();
    fs::create_dir(team.repo.path().join("deep")).unwrap();
    let mut command = team.command(&["ask", "Fix", "the", "typo"]);
    command.current_dir(team.repo.path().join("deep"));
    command.envs([
        ("OPENAI_API_KEY", KEY),
        ("OPENAI_BASE_URL", &model.server.openai_url()),
        ("SUPERAGENT_MODEL", "mine"),
    ]);
    let child = command.spawn().unwrap();

    let eval = model.eval();
    assert_eq!(eval.json()["model"], "mine");
    assert_eq!(
        eval.eval()["candidates"][0],
        json!({"n": 1, "from": "olive", "strength": "explicit", "text": "Fix the typo"})
    );
    eval.say(accept("Fix the typo").usage(100, 0, 10));
    model.worker("T-1").then(fix().usage(200, 0, 20)).say(ready().usage(300, 200, 30));
    let ran = finish(child);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    has(&ran.stderr, "On it: Fix the typo");
    has(&ran.stderr, "edit greeting.txt");
    lacks(&ran.stderr, "uncommitted");
    for part in [
        BRANCH,
        "No check is configured",
        "greeting.txt | 2 +-",
        "Tokens: 660 (600 in, of which 200 cached; 60 out)",
    ] {
        has(&ran.stdout, part);
    }
    assert_eq!(team.repo.file(BRANCH, "greeting.txt"), "Hello");
    assert_eq!(team.processes(), []);
    let mode = std::os::unix::fs::MetadataExt::mode(&fs::metadata(team.home()).unwrap());
    assert_eq!(mode & 0o777, 0o700);
}

#[test]
fn ask_uses_the_running_daemon_and_the_repositorys_settings_and_puts_questions() {
    let (team, model) = start("");
    let mut child = ask(&team, &[]);
    child.stdin.take().unwrap().write_all(b"\nHello, please\n").unwrap();
    model.eval().say(accept("Fix the typo"));
    let worker = model.worker("T-1").then(report("question", "Hello or Hi?"));
    has(worker.last(), "Hello, please");
    worker.then(fix()).say(ready());
    let ran = finish(child);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    has(&ran.stdout, "Hello or Hi?");
    has(&ran.stdout, "Check: `grep -x Hello greeting.txt` passed");
    assert_eq!(team.ticket("T-1")["repo"], "widgets");
    assert_eq!(team.run(&["status"]).code, Some(0));
}

#[test]
fn ask_says_that_uncommitted_changes_stay_behind_and_leaves_them_alone() {
    let (team, model) = prepare("");
    let notes = team.repo.path().join("AGENTS.md");
    fs::write(&notes, "Half written").unwrap();
    for (ticket, flags) in [("T-1", &[][..]), ("T-2", &["--repo", "widgets"])] {
        let child = ask(&team, flags);
        model.eval().say(accept("Fix the typo"));
        model.worker(ticket).then(fix()).say(ready());
        has(finish(child).stderr, "without your uncommitted changes");
    }
    assert_eq!(team.repo.file(BRANCH, "AGENTS.md"), "Keep greetings short.");
    assert_eq!(fs::read_to_string(notes).unwrap(), "Half written");
}

#[test]
fn a_question_left_open_can_be_answered_later() {
    let (team, model) = prepare("");
    let child = ask(&team, &["--repo", "widgets"]);
    model.eval().say(accept("Fix the typo"));
    model.worker("T-1").say(report("question", "Hello or Hi?"));
    let ran = finish(child);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "superagent ticket reply T-1 --wait");

    let child = team.command(&["ticket", "reply", "T-1", "--wait", "Hello"]).spawn().unwrap();
    model.worker("T-1").then(fix()).say(ready());
    let ran = finish(child);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    has(&ran.stdout, BRANCH);
    lacks(&ran.stdout, "Hello or Hi?");
}

#[test]
fn ask_exits_0_only_on_a_result() {
    let (team, model) = prepare("");
    let child = ask(&team, &[]);
    model.eval().say(accept("Fix the typo"));
    model.worker("T-1").say(report("failed", "No idea."));
    let ran = finish(child);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "superagent ticket retry T-1");

    let child = ask(&team, &[]);
    model.eval().say(decide(json!({"action": "ignore", "text": "That is no work."})));
    let ran = finish(child);
    assert_eq!(ran.code, Some(1));
    has(ran.stdout, "That is no work.");
}

#[test]
fn ctrl_c_stops_the_ticket() {
    let (team, model) = prepare("");
    let child = ask(&team, &[]);
    model.eval().say(accept("Fix the typo"));
    let _thinking = model.worker("T-1");
    signal(child.id(), "INT");
    assert_eq!(finish(child).code, Some(130));
    assert_eq!(team.ticket("T-1")["outcome"], "stopped");
    assert_eq!(team.processes(), []);
}

#[test]
fn ask_takes_over_when_the_daemon_dies() {
    let (mut team, model) = start("");
    let child = ask(&team, &[]);
    model.eval().say(accept("Fix the typo"));
    let _lost = model.worker("T-1").then(fix());
    team.kill();
    model.worker("T-1").say(ready());
    assert_eq!(finish(child).code, Some(0));
}

#[test]
fn a_bad_key_ends_ask_with_the_cause_and_leaves_nothing_waiting() {
    let (team, model) = prepare("");
    let child = ask(&team, &[]);
    model.eval().say(Say::error(401, json!({"error": {"message": "Invalid key"}})));
    let ran = finish(child);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "MODEL_KEY");
    assert_eq!(team.json(&["status"])["candidates"], 0);
}

#[test]
fn what_is_missing_is_named() {
    let (team, _model) = prepare("");
    has(team.run(&["ask", " "]).stderr, "the text is empty");
    has(team.run(&["ask", "Fix", "--repo", "nowhere"]).stderr, "nowhere");
    fs::remove_dir_all(team.home()).unwrap();
    has(team.run(&["ask", "Fix"]).stderr, "--repo");
    let ran = finish(ask(&team, &[]));
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "DEEPSEEK_API_KEY");
}

#[test]
fn a_lost_terminal_stops_nothing_and_a_passing_daemon_takes_nobody_elses_request() {
    let (team, model) = prepare("");
    let dev = team.conversation("dev");
    dev.post(&json!({"id": "m-1", "from": "alice", "to": "agent", "text": "For the real daemon"}));
    // The tests themselves may run under `nohup`.
    let mut command = team.command_under(&["env", "--default-signal=HUP"], &["ask", "Fix it"]);
    let child = command.current_dir(team.repo.path()).spawn().unwrap();
    model.eval().say(accept("Fix the typo"));
    let _lost = model.worker("T-1").then(fix());
    signal(child.id(), "HUP");
    assert_eq!(finish(child).code, Some(1));

    let child = team.command(&["ticket", "watch", "T-1"]).spawn().unwrap();
    model.worker("T-1").say(ready());
    let ran = finish(child);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    has(ran.stdout, BRANCH);
    assert_eq!(dev.files("in").len(), 1);

    let child = team.command(&["ticket", "reply", "T-1", "--wait", "Thanks"]).spawn().unwrap();
    model.worker("T-1").say(report("unchanged", ""));
    let ran = finish(child);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    lacks(ran.stdout, "greeting.txt");
}
