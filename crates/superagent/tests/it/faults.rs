//! A full disk, broken settings and a revoked token: a clear problem, no loss, and no restart.

use std::fs;

use crate::github::project;
use crate::team::*;

#[test]
fn a_full_disk_holds_messages_and_work_until_there_is_room() {
    let (mut team, model) = prepare("");
    let home = team.start_on_small_disk();
    let worker = team.begin(&model).then(fix());
    let problems =
        || team.json(&["status", "--home", home.to_str().unwrap()])["problems"].to_string();

    // Something else fills the disk, and takes the store's reserve too.
    fs::remove_file(home.join("reserve")).unwrap();
    fs::write(home.join("junk"), vec![0; 32 << 20]).unwrap_err();
    let dev = team.conversation("dev");
    let log = "A long pasted log.\n".repeat(40_000);
    dev.post(&json!({"id": "late", "from": "alice", "thread": "m-1", "text": format!("Keep it short.\n{log}")}));
    until("the problem", || problems().contains("free some space").then_some(()));
    assert_eq!(dev.files("in").len(), 1);
    worker.say(bash("echo went on"));
    let backup = team.run(&["backup", "backup.tar.gz", "--home", home.to_str().unwrap()]);
    assert_eq!((backup.code, team.path("user").read_dir().unwrap().count()), (Some(1), 0));

    fs::remove_file(home.join("junk")).unwrap();
    until("the message to be taken", || dev.files("in").is_empty().then_some(()));
    let mut worker = model.worker("T-1");
    if !sent(&worker).contains("Keep it short.") {
        worker = worker.then(bash("true"));
    }
    assert_eq!(sent(&worker).matches("Keep it short.").count(), 1);
    worker.say(ready());
    team.expect("result");
    assert_eq!(team.repo.file(BRANCH, "greeting.txt"), "Hello");
    until("the problem to end", || (problems() == "[]").then_some(()));
    assert_eq!(dev.replies().len(), 2);
}

#[test]
fn corrupt_settings_are_a_problem_until_they_are_mended_and_work_goes_on() {
    let (team, model) = start("");
    let file = team.home().join("superagent.toml");
    let good = fs::read(&file).unwrap();
    let mut worker = team.begin(&model).then(fix());
    let cut = good.iter().rposition(|&byte| byte == b'"').unwrap();
    for bad in [&good[..cut], &[0; 4096], &[0xc3, 0x28, 0xff, 0x80]] {
        fs::write(team.path("next.toml"), bad).unwrap();
        fs::rename(team.path("next.toml"), &file).unwrap();
        let problem = team.problems(1);
        has(&problem, "superagent.toml");
        has(&problem, "The last good settings still run");
        let id = team.follow_up("Keep it short");
        worker = worker.then(bash("true"));
        has(team.fate(&id), "as a follow-up (read)");
        team.set("");
        team.problems(0);
    }
    worker.say(ready());
    team.expect("result");
    team.quiet(&model);
}

#[test]
fn a_token_that_is_revoked_during_work_delays_its_result_and_loses_nothing() {
    let (mut project, model) = project("");
    let (file, token) = (project.home().join("hub.token"), project.hub.token("agent"));
    fs::write(&file, &token).unwrap();
    project.set_up("token = { file = 'hub.token' }");
    project.listen();
    let worker = project.mention(&model).then(fix());

    project.hub.revoke(&token);
    worker.say(ready());
    let problem = project.problems(1);
    has(&problem, "refuses the credentials");
    lacks(&problem, &token);
    project.reaches("T-1", "undelivered");

    fs::write(&file, project.hub.token("agent")).unwrap();
    model.worker("T-1").say(ready());
    has(project.said(1), "/pull/2");
    assert_eq!(project.widgets.file(&project.widgets.pull(2).head_sha, "greeting.txt"), "Hello\n");
    project.problems(0);
    project.all_seen(&model, 2);
}

#[test]
fn a_reply_whose_source_has_left_the_settings_is_a_problem_and_waits_a_day() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(fix());
    let settings = fs::read_to_string(team.home().join("superagent.toml")).unwrap();
    let mut settings: toml::Table = settings.parse().unwrap();
    settings.remove("sources");
    team.configure(&settings.to_string());
    until("no Source", || (team.json(&["status"])["sources"] == json!([])).then_some(()));
    worker.say(ready());
    has(team.problems(1), "no longer have [sources.inbox]");

    let store = rusqlite::Connection::open(team.home().join("state.db")).unwrap();
    let age = "UPDATE replies SET body = json_set(body, '$.at', '2020-01-01T00:00:00Z')";
    store.execute(age, []).unwrap();
    let log = || team.ok(&["ticket", "log", "T-1"]);
    until("it to be given up", || log().contains("result to alice (failed)").then_some(()));
    team.set("");
    has(team.expect("problem"), "T-1");
    team.problems(0);
}
