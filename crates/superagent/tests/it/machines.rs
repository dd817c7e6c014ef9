//! Whole Tickets on other machines.

use std::fs;
use std::process::Command;

use testkit::installation::KEY;
use testkit::sshd::Sshd;

use crate::team::*;

const PREPARED: &str = "[repos.widgets]
prepare = 'mkdir deps && echo installed > deps/library'
check = 'grep -x Hello greeting.txt && test -e deps/library'";

fn write(path: &str, content: &str) -> Say {
    Say::call("write", json!({"path": path, "content": content}))
}

/// Waits until the host has a checkpoint whose diff holds `text`.
fn saved(team: &Team, text: &str) {
    let folder = team.home().join("saved/1-fix-the-typo");
    until("a checkpoint", || {
        let written = |file| folder.join(file).metadata().and_then(|it| it.modified()).ok();
        let diff = fs::read_to_string(folder.join("diff")).ok()?;
        (diff.contains(text) && written("saved.json")? >= written("diff")?).then_some(())
    });
}

fn a_ticket_is_finished_and_followed_up(sandbox: &str) {
    let (mut team, model) = prepare(&format!("{PREPARED}\n{sandbox}"));
    let skill = team.home().join("skills/greet");
    fs::create_dir_all(skill.join(".git")).unwrap();
    fs::write(skill.join("SKILL.md"), "---\ndescription: How to greet\n---\n").unwrap();
    fs::write(skill.join("words.txt"), "Hello").unwrap();
    team.repo.git(&["tag", "-am", "One", "v1"]);
    team.start();

    let look = "git describe; cat deps/library; ls -A ../skills/greet; git status --short";
    let worker = team.begin(&model).then(bash(look));
    assert_eq!(worker.last(), "v1\ninstalled\nSKILL.md\nwords.txt");
    let worker = worker
        .then(bash("env | base64 -w0; echo; find .. -type f -exec cat {} + | grep -ac sk-test-"));
    let seen = worker.last();
    let (env, count) = seen.split_once('\n').unwrap();
    let env = base64::Engine::decode(&base64::engine::general_purpose::STANDARD, env).unwrap();
    lacks(String::from_utf8_lossy(&env), KEY);
    assert!(count.starts_with("0\n"), "{count}");
    let worker = worker.then(write("greeting.txt", "Hi\n")).then(ready());
    has(worker.last(), "It fails on the base too");
    worker.then(write("greeting.txt", "Hello\n")).say(ready());
    has(team.expect("result"), "passed");
    assert_eq!(team.repo.git(&["diff", "--name-only", "main", BRANCH]), "greeting.txt");

    team.quiet(&model);
    team.repo.commit(&[("news.txt", "The base has moved.\n")]);
    team.follow_up("Also merge the base.");
    let worker = model.worker("T-1");
    has(sent(&worker), "made anew");
    lacks(sent(&worker), "went away");
    let worker = worker.then(bash("git merge -q --no-edit origin/main && cat news.txt deps/*"));
    assert_eq!(worker.last(), "The base has moved.\ninstalled");
    worker.say(ready());
    team.expect("result");
    assert_eq!(team.repo.git(&["show", &format!("{BRANCH}:news.txt")]), "The base has moved.");
    assert_eq!(team.ok(&["ticket", "log", "T-1"]).matches("Preparing: ").count(), 1);
    team.quiet(&model);
}

/// `lose` gets the sandbox's host name, which names a pod or a container.
fn a_ticket_goes_on_from_its_checkpoint(sandbox: &str, lose: impl Fn(&str)) {
    let (team, model) = start(&format!("{PREPARED}\n{sandbox}"));
    let work = "sed -i s/Helo/Hello/ greeting.txt; git commit -qam Fix; echo draft > notes.txt";
    let worker = team.begin(&model).then(bash(&format!("{work}; echo $HOSTNAME")));
    saved(&team, "+draft");
    lose(&worker.last());
    let worker = worker.then(write("late.txt", "Too late\n"));
    let told = worker.told().concat();
    let (_, lost) = told.split_once("went away").expect(&told);
    has(lost, "- write late.txt");
    lacks(lost, "sed");

    let worker = worker.then(bash("git log -1 --format=%s; git status --short; cat deps/*"));
    assert_eq!(worker.last(), "Fix\n?? notes.txt\ninstalled");
    worker.say(ready());
    team.expect("result");
    let changed = team.repo.git(&["diff", "--name-only", "main", BRANCH]);
    assert_eq!(changed, "greeting.txt\nnotes.txt");
    team.quiet(&model);
}

#[test]
fn a_ticket_is_finished_over_ssh() {
    a_ticket_is_finished_and_followed_up(&Sshd::start().settings("one"));
}

#[test]
fn a_ticket_goes_on_on_another_machine() {
    let machines = [Sshd::start(), Sshd::start()];
    let settings = machines[0].settings("one") + &machines[1].machine("two");
    a_ticket_goes_on_from_its_checkpoint(&settings, |_| {
        for machine in machines.iter().filter(|it| it.trees().iter().any(|it| holds_work(it))) {
            machine.set_down(true);
            machine.cut();
        }
    });
}

fn holds_work(tree: &std::path::Path) -> bool {
    walkdir::WalkDir::new(tree).into_iter().flatten().any(|it| it.file_name() == "notes.txt")
}

#[test]
fn an_unconfined_machine_prepares_in_place() {
    let machine = Sshd::start();
    a_ticket_goes_on_from_its_checkpoint(&(machine.settings("mac") + "confined = false"), |_| {
        machine.cut();
    });
}

#[test]
fn a_killed_daemon_goes_on_from_the_checkpoint_and_shows_it_meanwhile() {
    let machine = Sshd::start();
    let (mut team, model) = start(&machine.settings("one"));
    let _thinking = team.begin(&model).then(fix());
    saved(&team, "+Hello");
    team.kill();
    until("the machine to clear up", || machine.trees().is_empty().then_some(()));
    has(team.ok(&["ticket", "diff", "T-1"]), "+Hello");
    team.start();
    model.worker("T-1").say(ready());
    team.expect("result");
}

#[test]
fn work_moves_to_a_machine_and_back_when_the_settings_change() {
    let machine = Sshd::start();
    let (team, model) = start("");
    let mut worker = team.begin(&model);
    for (place, settings) in [("here", machine.settings("one")), ("there", String::new())] {
        worker.then(bash(&format!("echo {place} >> places"))).say(report("question", "And now?"));
        team.expect("question");
        team.quiet(&model);
        team.change(&settings);
        team.follow_up("Go on.");
        worker = model.worker("T-1");
        assert_eq!(team.home().join("saved/1-fix-the-typo").exists(), place == "here");
    }
    assert_eq!(worker.then(bash("cat places")).last(), "here\nthere");
}

#[test]
fn a_repository_waits_for_a_machine_with_its_label() {
    let (plain, gpu) = (Sshd::start(), Sshd::start());
    let machines = plain.settings("plain") + &gpu.machine("gpu") + "labels = ['gpu']\nslots = 1";
    let (team, model) = start(&format!(
        "workers.max = 2\nrepos.widgets.machine = 'gpu'\nrepos.other.url = '$REPO'\n{machines}"
    ));
    let on = |repo, title| decide(json!({"action": "accept", "title": title, "repo": repo}));
    for (repo, title) in [("widgets", "Fix the typo"), ("widgets", "Another"), ("other", "Third")] {
        team.request(title);
        model.eval().say(on(repo, title));
        team.expect("acknowledgement");
    }
    // The one that waits holds none of the two slots.
    let (first, _third) = (model.worker("T-1").then(fix()), model.worker("T-3"));
    team.reaches("T-2", "queued");
    // The check needs no slot of its own.
    first.say(ready());
    team.expect("result");
    let _second = model.worker("T-2");
    has(team.ok(&["ticket", "log", "T-2"]), "Starting on gpu");
}

#[test]
fn a_worker_is_told_when_its_work_cannot_be_saved() {
    let machine = Sshd::start();
    let (team, model) = start(&machine.settings("one"));
    let unsavable = "git worktree add -q ../other && touch ../other/new";
    let mut worker = team.begin(&model).then(fix()).then(bash(unsavable)).then(ready());
    has(worker.last(), "linked worktree");
    for round in 0.. {
        if worker.told().concat().contains("would be lost with this machine") {
            break;
        }
        worker = worker.then(bash(&format!("sleep 0.{}; echo {round}", 2 + round % 5)));
    }
    worker.then(bash("rm ../other/new")).say(ready());
    team.expect("result");
}

#[test]
fn a_report_that_would_lose_work_comes_back_once() {
    let machine = Sshd::start();
    let (team, model) = start(&machine.settings("one"));
    let question = || report("question", "And now?");
    let unsavable = "git worktree add -q ../other && touch ../other/new";
    let worker = team.begin(&model).then(bash(unsavable)).then(question());
    has(sent(&worker), "Not reported. Not all of your work can be saved");
    worker.say(question());
    team.expect("question");
    has(team.expect("problem"), "linked worktree other");
}

#[test]
fn a_budget_ends_a_turn_with_all_that_can_be_saved_and_names_the_rest() {
    let machine = Sshd::start();
    let (team, model) = start(&format!("budget.ticket_tokens = 1000\n{}", machine.settings("one")));
    let work = "git worktree add -q ../other; touch ../other/new; echo kept >notes.txt";
    team.begin(&model).say(bash(work).usage(2_000, 0, 0));
    has(team.expect("problem"), "budget.ticket_tokens");
    let told = team.expect("problem");
    has(&told, "Part of T-1's work is lost");
    has(&told, "linked worktree other");

    team.ok(&["ticket", "retry", "T-1"]);
    let worker = model.worker("T-1");
    has(sent(&worker), "is gone too:");
    assert_eq!(worker.then(bash("cat notes.txt").usage(1, 0, 1)).last(), "kept");
}

#[test]
fn a_backup_holds_the_checkpoint_of_a_lost_machine() {
    let machine = Sshd::start();
    let (team, model) = start(&machine.settings("one"));
    let _thinking = team.begin(&model).then(fix());
    saved(&team, "+Hello");
    machine.cut();
    team.ok(&["backup", "backup.tar.gz"]);
    let mut tar = Command::new("tar");
    tar.arg("-xzOf").arg(team.path("user/backup.tar.gz")).arg("saved/1-fix-the-typo/diff");
    has(String::from_utf8_lossy(&tar.output().unwrap().stdout), "+Hello");
}

#[test]
fn a_waiting_ticket_shows_its_work_and_takes_a_machine_that_is_added() {
    let (full, added) = (Sshd::start(), Sshd::start());
    let machines = full.settings("full") + "slots = 1\n";
    let (team, model) = start(&machines);
    team.begin(&model).then(fix()).say(report("question", "And now?"));
    team.expect("question");
    team.quiet(&model);
    team.request("And another.");
    model.eval().say(accept("Another"));
    team.expect("acknowledgement");
    let _second = model.worker("T-2");
    team.follow_up("Go on.");
    team.reaches("T-1", "queued");
    has(team.ok(&["ticket", "diff", "T-1"]), "+Hello");
    team.change(&(machines + &added.machine("added")));
    let _first = model.worker("T-1");
    has(team.ok(&["ticket", "log", "T-1"]), "Starting on added");
}

/// The `[sandbox]` table that scripts/test-kubernetes or scripts/test-container has set up.
fn given() -> String {
    std::env::var("SUPERAGENT_TEST_SANDBOX").expect("a script of scripts/ runs this test")
}

fn run(words: &[&str]) {
    assert!(Command::new(words[0]).args(&words[1..]).status().unwrap().success(), "{words:?}");
}

#[test]
#[ignore = "needs a cluster: scripts/test-kubernetes"]
fn tickets_are_finished_in_a_pod_and_outlast_its_deletion() {
    a_ticket_is_finished_and_followed_up(&given());
    a_ticket_goes_on_from_its_checkpoint(&given(), |pod| {
        run(&["kubectl", "delete", "pod", pod, "--namespace", "superagent-sandboxes", "--now"]);
    });
}

#[test]
#[ignore = "needs Podman: scripts/test-container"]
fn tickets_are_finished_in_a_container_and_outlast_its_end() {
    a_ticket_is_finished_and_followed_up(&given());
    a_ticket_goes_on_from_its_checkpoint(&given(), |container| {
        let settings: toml::Table = given().parse().unwrap();
        run(&[settings["sandbox"]["engine"].as_str().unwrap(), "kill", container]);
    });
}
