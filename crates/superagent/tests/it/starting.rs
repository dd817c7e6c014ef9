//! A new Ticket's files are checked out while its model thinks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::team::*;

/// A team whose `git checkout` first runs `before`, in which `$sign` names a file of the test's.
fn with_checkout(before: &str) -> (Team, Puppet) {
    let (mut team, model) = prepare("");
    let bin = team.path("tools");
    fs::create_dir(&bin).unwrap();
    let git = format!(
        "#!/bin/sh\nsign={}/sign\ncase \"$*\" in *' checkout '*) {before} ;; esac\n\
         PATH=${{PATH#*:}} exec git \"$@\"\n",
        bin.display()
    );
    fs::write(bin.join("git"), git).unwrap();
    fs::set_permissions(bin.join("git"), fs::Permissions::from_mode(0o755)).unwrap();
    team.env.push(("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())));
    team.start();
    (team, model)
}

const HELD: &str = "until [ -e $sign ]; do sleep 0.02; done";

#[test]
fn the_model_is_asked_before_the_checkout_ends_and_its_command_waits() {
    let (team, model) = with_checkout(HELD);
    team.begin(&model).say(bash("cat greeting.txt"));
    fs::write(team.path("tools/sign"), "").unwrap();
    assert_eq!(model.worker("T-1").last(), "Helo");
}

#[test]
fn a_kill_during_the_checkout_loses_nothing() {
    let (mut team, model) = with_checkout(HELD);
    team.begin(&model).say(fix());
    team.kill();
    team.no_processes();
    fs::write(team.path("tools/sign"), "").unwrap();
    team.start();
    model.worker("T-1").then(fix()).say(ready());
    has(team.expect("result"), BRANCH);
}

#[test]
fn a_checkout_that_keeps_failing_costs_one_model_call() {
    let (team, model) = with_checkout("[ -e $sign ] || { echo 'Bad object' >&2; exit 1; }");
    team.begin(&model).say(fix());
    has(team.expect("problem"), "Bad object");
    team.follow_up("/retry");
    team.expect("acknowledgement");
    has(team.expect("problem"), "Bad object");
    team.quiet(&model);
    assert_eq!(team.ticket("T-1")["steps"], 1);

    fs::write(team.path("tools/sign"), "").unwrap();
    team.follow_up("/retry");
    team.expect("acknowledgement");
    model.worker("T-1").then(fix()).say(ready());
    team.expect("result");
}
