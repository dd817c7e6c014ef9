//! Running it: status, settings and the listings.

use std::fs;

use crate::team::*;

#[test]
fn status_tells_its_state_by_exit_status() {
    let (mut team, _model) = prepare("");
    assert_eq!(team.run(&["status"]).code, Some(1));
    team.configure("[sources.inbox]\nkind = 'inbox'\nallow = ['alice']\n");
    team.start();
    let ran = team.run(&["status"]);
    assert_eq!(ran.code, Some(3));
    has(ran.stdout, "DEEPSEEK_API_KEY");
    team.request("Hello");
    has(team.expect("problem"), "Your request is kept");
    team.change("");
    has(team.ok(&["status"]), "bubblewrap");
}

#[test]
fn invalid_settings_are_reported_while_the_last_good_ones_run() {
    let (mut team, model) = start("");
    team.configure("[workers]\n\nmaxx = 2\n");
    let problem = team.problems(1);
    for part in ["superagent.toml", "3", "maxx", "`max`"] {
        has(&problem, part);
    }
    assert_eq!(team.run(&["status"]).code, Some(2));
    team.complete(&model);

    team.terminate();
    let ran = team.run(&["run"]);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "maxx");
    has(team.ok(&["tickets", "--all"]), "Fix the typo");
}

#[test]
fn a_source_and_a_prompt_apply_without_a_restart() {
    let (team, model) = start("");
    fs::create_dir_all(team.home().join("prompts")).unwrap();
    fs::write(team.home().join("prompts/eval.md"), "Our own prompt.").unwrap();
    team.change("[sources.second]\nkind = 'inbox'\nroot = 'second'\nallow = ['carol']");
    let second = testkit::inbox::Conversation(team.home().join("second/talk"));
    second.post(&json!({"id": "1", "from": "carol", "to": "agent", "text": "Hello"}));
    assert_eq!(model.eval().system(), "Our own prompt.");
}

#[test]
fn a_second_daemon_on_one_home_is_refused() {
    let (team, _model) = start("");
    let ran = team.run(&["run"]);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "already runs");
    team.ok(&["status"]);
}

#[test]
fn listings_are_the_same_with_and_without_the_daemon() {
    let (mut team, model) = start("");
    team.complete(&model);
    team.quiet(&model);
    let listings = |team: &Team| {
        let commands = [
            &["tickets", "--all"][..],
            &["decisions"],
            &["why", "m-1"],
            &["ticket", "show", "T-1"],
            &["ticket", "log", "T-1"],
        ];
        (
            commands.map(|command| (team.json(command), team.ok(command))),
            team.ok(&["ticket", "diff", "1-fix-the-typo"]),
        )
    };
    let before = listings(&team);
    team.kill();
    assert_eq!(listings(&team), before);

    let mut ticket = team.json(&["tickets", "--all"])[0].clone();
    assert!(ticket["tokens"].take().is_u64());
    assert_eq!(
        ticket,
        json!({"id": "T-1", "name": "1-fix-the-typo", "title": "Fix the typo", "stage": "ended",
               "outcome": "completed", "repo": "widgets", "branch": BRANCH, "pull_url": null, "tokens": null})
    );
    assert_eq!(team.json(&["tickets"]), json!([]));
    assert_eq!(team.ok(&["ticket", "show", "T-1", "--json"]).lines().count(), 1);
}

#[test]
fn listings_make_no_home_and_name_what_is_not_there() {
    let (team, _model) = prepare("");
    let elsewhere = team.path("elsewhere");
    let home = elsewhere.to_str().unwrap();
    assert_eq!(team.json(&["--home", home, "tickets"]), json!([]));
    assert_eq!(team.json(&["decisions", "--home", home]), json!([]));
    assert!(!elsewhere.exists());
    has(team.run(&["ticket", "show", "T-7"]).stderr, "There is no T-7");
    has(team.run(&["ticket", "stop", "T-7"]).stderr, "There is no T-7");
    has(team.run(&["ticket", "show", "seven"]).stderr, "look like T-12");
    has(team.run(&["why", "m-7"]).stderr, "in/rejected");
}

#[test]
fn a_command_given_with_no_daemon_is_kept_for_the_next() {
    let (mut team, model) = start("");
    let _thinking = team.begin(&model);
    team.kill();
    has(team.run(&["ticket", "stop", "T-1"]).stderr, "No daemon is running");
    team.start();
    has(team.expect("answer"), "Stopped T-1");
    team.quiet(&model);
}

#[test]
fn a_home_may_be_deep_and_oddly_named() {
    let (team, model) = prepare("");
    let home = team.path(&format!("my home, 家: {}", "deep/".repeat(30)));
    fs::create_dir_all(&home).unwrap();
    let settings = fs::read_to_string(team.home().join("superagent.toml")).unwrap();
    fs::write(
        home.join("superagent.toml"),
        settings.replace("check =", "prepare = 'true'\ncheck ="),
    )
    .unwrap();
    let home = home.to_str().unwrap();
    let mut ask = team.command(&["--home", home, "ask", "Fix the typo"]).spawn().unwrap();
    model.eval().say(accept("Fix the typo"));
    let worker = model.worker("T-1");
    team.ok(&["--home", home, "status"]);
    worker.then(fix()).say(ready());
    assert!(ask.wait().unwrap().success());
}

#[test]
fn a_folder_of_other_files_is_not_made_a_home() {
    let (team, _model) = prepare("");
    let ran = team.run(&["--home", team.repo.path().to_str().unwrap(), "pause"]);
    has(ran.stderr, "it holds other files");
    assert_eq!(team.repo.git(&["status", "--short"]), "");
}

#[test]
fn a_worker_that_fills_the_disk_gets_a_step_to_free_it() {
    let (mut team, model) = prepare("");
    team.start_on_small_disk();

    let worker = team.begin(&model).then(fix()).then(bash("head -c 50000000 /dev/zero > junk"));
    worker.then(bash("rm junk")).say(ready());
    team.expect("result");
    has(team.log(), "the disk is full");
    assert_eq!(team.repo.git(&["diff", "--name-only", "main", BRANCH]), "greeting.txt");
}

#[test]
fn status_works_where_the_daemons_session_began_outside_its_pid_namespace() {
    let (team, _model) = prepare("sandbox.kind = 'none'");
    let script = r#""$0" run & while "$0" status; [ $? = 1 ] && kill -0 $!; do :; done"#;
    let unshare = ["unshare", "--user", "--map-current-user", "--pid", "--fork", "--mount-proc"];
    let wrapper = [&unshare[..], &["--kill-child", "sh", "-c", script]].concat();
    let output = team.command_under(&wrapper, &[]).output().unwrap();
    has(String::from_utf8_lossy(&output.stdout), "healthy");
}
