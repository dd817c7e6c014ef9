//! `start` and `stop`: the keeper, upgrades and the log.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use testkit::installation::{KEY, signal};

use crate::team::*;

const BINARY: &str = env!("CARGO_BIN_EXE_superagent");
/// Longer than a keeper bears a suspended daemon's silence. These tests are about time passing.
const LONG_SILENCE: Duration = Duration::from_secs(8);

/// With a secret that a revision hides.
const BRIDGE: &str = "[sources.bridge]\nkind = 'command'\n\
    command = ['sh', '-c', 'echo $0 >given; exec cat', '--password=hunter22']";

/// Stops what a test leaves in the background, even if it fails.
pub struct Stopper(Command);

impl Stopper {
    pub fn of(team: &Team) -> Self {
        Self(team.command(&["stop"]))
    }
}

impl Drop for Stopper {
    fn drop(&mut self) {
        let _ = self.0.output();
    }
}

fn started(team: &Team) -> Stopper {
    let stopper = Stopper::of(team);
    has(team.ok(&["start"]), "healthy");
    stopper
}

fn pid(team: &Team, role: &str) -> u32 {
    let file = team.home().join(format!("{role}.pid"));
    until("a pid", || fs::read_to_string(&file).ok()?.trim().parse().ok())
}

fn successor(team: &Team, old: u32) -> u32 {
    let new = until("another daemon", || Some(pid(team, "daemon")).filter(|&it| it != old));
    until("it to answer", || (team.json(&["status"])["pid"] == new).then_some(new))
}

fn log(team: &Team) -> String {
    fs::read_to_string(team.home().join("logs/daemon.log")).unwrap_or_default()
}

#[track_caller]
fn logs(team: &Team, part: &str) {
    until(&format!("{part:?} in the log"), || log(team).contains(part).then_some(()));
}

/// Replaces `path` at once. Another process writes it, so that no child of this one holds it open.
pub fn script(path: &Path, body: &str) {
    let write = r#"printf '#!/bin/sh\n%s\n' "$2" >"$1~" && chmod +x "$1~" && mv "$1~" "$1""#;
    let status = Command::new("sh").args(["-c", write, "sh"]).arg(path).arg(body).status();
    assert!(status.unwrap().success());
}

/// Makes the store pass for another version's, and returns the version that it had.
pub fn shift_version(team: &Team, by: i32) -> i32 {
    let store = rusqlite::Connection::open(team.home().join("state.db")).unwrap();
    let version: i32 = store.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    store.pragma_update(None, "user_version", version + by).unwrap();
    version
}

fn await_revision(team: &Team) {
    let mut store = store::Database::reader(&team.home().join("state.db")).unwrap();
    until("a revision", || store.read(|tx| tx.latest_revision::<settings::Files>()).unwrap());
}

/// Started through a link, in whose place a test puts the next version.
fn started_by_link(team: &Team) -> Stopper {
    let (usual, link) = (team.command(&[]), team.path("superagent"));
    symlink(BINARY, &link).unwrap();
    let stopper = Stopper::of(team);
    let variables = usual.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let start = Command::new(link).arg("start").env_clear().envs(variables).output().unwrap();
    assert!(start.status.success(), "{start:?}");
    stopper
}

#[test]
fn start_leaves_one_working_daemon_and_stop_leaves_nothing() {
    let (team, model) = prepare("");
    let _stopper = started(&team);
    let keeper = rustix::process::Pid::from_raw(pid(&team, "keeper") as i32);
    assert_eq!(rustix::process::getsid(keeper).ok(), keeper, "it has left the terminal");
    team.complete(&model);
    for second in ["start", "run", "keep"] {
        let ran = team.run(&[second]);
        assert_eq!(ran.code, Some(1));
        has(ran.stderr, "already runs");
    }
    has(team.ok(&["stop"]), "Stopped");
    assert_eq!(team.run(&["status"]).code, Some(1));
    team.no_processes();
    has(log(&team), "shutting down");
    has(team.ok(&["stop"]), "No daemon is running");
}

#[test]
fn start_says_why_the_daemon_is_not_healthy() {
    let (team, _model) = prepare("");
    let _stopper = Stopper::of(&team);
    team.configure("[workers]\nmaxx = 2\n");
    let ran = team.run(&["start"]);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "line 2");
    team.no_processes();

    fs::remove_dir_all(team.home()).unwrap();
    let ran = team.run(&["start"]);
    assert_eq!(ran.code, Some(3), "{ran:?}");
    has(ran.stdout, "DEEPSEEK_API_KEY");
}

#[test]
fn a_dead_or_hung_daemon_comes_back_and_an_ask_waits_for_it() {
    let (team, model) = prepare("");
    let _stopper = started(&team);
    let mut ask = team.command(&["ask", "Fix the typo"]).spawn().unwrap();
    model.eval().say(accept("Fix the typo"));
    let mut worker = model.worker("T-1").then(fix());
    for (fault, cause) in [("KILL", "SIGKILL"), ("STOP", "did not answer")] {
        let daemon = pid(&team, "daemon");
        signal(daemon, fault);
        assert_ne!(successor(&team, daemon), ask.id());
        has(log(&team), cause);
        worker = model.worker("T-1");
    }
    worker.say(ready());
    assert!(ask.wait().unwrap().success());
}

#[test]
fn a_crash_loop_slows_down_and_ends_with_its_cause() {
    let (team, _model) = prepare(BRIDGE);
    let _stopper = started(&team);
    let daemon = pid(&team, "daemon");
    await_revision(&team);
    // The password goes with this, and the revision is of no use without it.
    team.configure("[workers]\nmaxx = 2\n");
    signal(daemon, "KILL");
    for pause in ["250ms", "500ms", "1s"] {
        logs(&team, &format!("starts again in {pause}."));
    }
    has(team.run(&["status"]).stdout, "its keeper");
    team.set("");
    has(team.problems(1), "restarts");
}

#[test]
fn a_restart_with_a_typo_in_the_settings_takes_the_last_good_ones() {
    let (team, model) = prepare(BRIDGE);
    let _stopper = started(&team);
    let (daemon, file) = (pid(&team, "daemon"), team.home().join("superagent.toml"));
    await_revision(&team);
    let good = fs::read_to_string(&file).unwrap();
    let typo = format!("{good}\n[wrokers]\n");
    team.configure(&typo);
    fs::remove_file(team.home().join("given")).ok();
    signal(daemon, "KILL");
    successor(&team, daemon);
    has(team.problems(1), "The last good settings still run");
    let given = || fs::read_to_string(team.home().join("given")).unwrap_or_default();
    until("the bridge to get its password", || given().contains("hunter22").then_some(()));
    team.complete(&model);
    team.configure(&good);
    team.problems(0);

    team.ok(&["stop"]);
    team.configure(&typo);
    for own in ["start", "run"] {
        let ran = team.run(&[own]);
        assert_eq!(ran.code, Some(1));
        has(ran.stderr, "wrokers");
    }
    let mut service = team.command(&["keep", "--service"]).spawn().unwrap();
    has(team.problems(1), "wrokers");
    team.ok(&["stop"]);
    assert!(service.wait().unwrap().success());
}

#[test]
fn the_third_restart_in_a_row_is_told_to_the_operator() {
    // Longer than the test: a daemon that keeps dying never has a problem for long.
    let (team, _model) =
        prepare("[operator]\nsource = 'inbox'\nconversation = 'ops'\nafter_seconds = 600");
    let _stopper = started(&team);
    for _ in 0..3 {
        has(team.ok(&["status"]), "healthy");
        let daemon = pid(&team, "daemon");
        signal(daemon, "KILL");
        successor(&team, daemon);
    }
    has(team.problems(1), "3 times in a row");
    has(team.reply("ops", "problem").to_string(), "keeps dying");
}

#[test]
fn a_listing_migrates_the_store_only_while_no_daemon_runs() {
    let (team, _model) = prepare("");
    let old = rusqlite::Connection::open(team.home().join("state.db")).unwrap();
    old.execute_batch(include_str!("../../../store/migrations/001-initial.sql")).unwrap();
    shift_version(&team, 1);
    let older_daemon = File::create(team.home().join("daemon.lock")).unwrap();
    older_daemon.lock().unwrap();
    has(team.run(&["tickets"]).stderr, "restart the daemon");
    team.ok(&["kept", "--check"]);
    assert_eq!(shift_version(&team, 0), 1);

    older_daemon.unlock().unwrap();
    team.ok(&["tickets"]);
    assert!(shift_version(&team, 0) > 1);
}

#[test]
#[cfg(target_os = "linux")]
fn the_store_is_copied_before_a_migration_even_where_its_path_is_not_utf8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let (team, _model) = prepare("");
    let home = team.path("homes").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir_all(&home).unwrap();
    let old = rusqlite::Connection::open(home.join("state.db")).unwrap();
    old.execute_batch(include_str!("../../../store/migrations/001-initial.sql")).unwrap();
    old.pragma_update(None, "user_version", 1).unwrap();
    let ran = team.command(&["--home"]).arg(&home).arg("tickets").output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    assert!(home.join("before-migration/state-1.db").exists());
}

#[test]
fn a_binary_that_is_too_old_for_the_store_does_not_take_over() {
    let (team, _model) = prepare("");
    let _stopper = started_by_link(&team);
    let daemon = pid(&team, "daemon");
    shift_version(&team, 1);
    script(&team.path("superagent"), &format!("exec '{BINARY}' \"$@\""));
    logs(&team, "the new binary is not used yet");
    has(log(&team), "newer superagent");
    lacks(log(&team), "shutting down");
    assert_eq!(pid(&team, "daemon"), daemon);
}

#[test]
fn stop_does_not_deny_a_daemon_whose_pid_file_is_gone() {
    let (team, _model) = start("");
    fs::remove_file(team.home().join("daemon.pid")).unwrap();
    let ran = team.run(&["stop"]);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "a daemon answers");
}

#[test]
fn a_daemon_under_nohup_outlives_the_login() {
    let (mut team, model) = prepare("");
    let run = team.command_under(&["nohup"], &["run"]);
    team.spawn_as(run);
    team.await_daemon();
    signal(team.pid(), "HUP");
    team.complete(&model);
    lacks(team.log(), "shutting down");
}

#[test]
fn time_asleep_is_not_held_against_the_daemon() {
    let (team, _model) = prepare("");
    let _stopper = started(&team);
    let (keeper, daemon) = (pid(&team, "keeper"), pid(&team, "daemon"));
    [keeper, daemon].into_iter().for_each(|it| signal(it, "STOP"));
    sleep(LONG_SILENCE);
    signal(keeper, "CONT");
    sleep(Duration::from_secs(1));
    signal(daemon, "CONT");
    assert_eq!(team.json(&["status"])["pid"], daemon);
}

#[test]
fn a_daemon_that_waits_a_while_for_the_store_is_left_alone() {
    let (team, _model) = prepare("");
    let _stopper = started(&team);
    let daemon = pid(&team, "daemon");
    let mut store = store::Database::open(&team.home().join("state.db")).unwrap();
    let hold_the_lock = |_: &store::Tx| {
        sleep(LONG_SILENCE);
        store::Result::<()>::Ok(())
    };
    store.write(jiff::Timestamp::now(), hold_the_lock).unwrap();
    assert_eq!(team.json(&["status"])["pid"], daemon);
}

#[test]
fn a_daemon_that_is_slow_to_start_but_at_work_is_left_alone() {
    let (team, _model) = prepare("");
    let _stopper = started_by_link(&team);
    let (first, busy) = (pid(&team, "daemon"), team.path("busy"));
    let spin = format!("while [ ! -e '{}' ]; do :; done", busy.display());
    let body = format!("[ \"$4\" = --check ] || {{ {spin}; }}; exec '{BINARY}' \"$@\"");
    script(&team.path("superagent"), &body);
    logs(&team, "shutting down");
    sleep(2 * LONG_SILENCE);
    fs::write(busy, "").unwrap();
    successor(&team, first);
    lacks(log(&team), "was killed");
}

#[test]
fn a_new_binary_takes_over_once_it_works() {
    let (team, model) = prepare("");
    let _stopper = started_by_link(&team);
    let _interrupted = team.begin(&model).then(fix());
    let daemon = pid(&team, "daemon");
    script(&team.path("superagent"), "echo 'needs a newer libc' >&2; exit 1");
    has(team.problems(1), "needs a newer libc");
    assert_eq!(team.json(&["status"])["pid"], daemon);

    script(&team.path("superagent"), &format!("VERSION=two exec '{BINARY}' \"$@\""));
    let daemon = successor(&team, daemon);
    has(fs::read_to_string(format!("/proc/{daemon}/environ")).unwrap(), "VERSION=two");
    model.worker("T-1").say(ready());
    team.expect("result");
}

#[test]
fn the_previous_binary_comes_back_when_the_new_one_does_not_come_up() {
    let (team, model) = prepare("");
    let _stopper = started_by_link(&team);
    let broken = r#"case "$*" in *--check) exit 0;; esac; echo 'cannot migrate' >&2; exit 1"#;
    script(&team.path("superagent"), broken);
    logs(&team, "upgrade: the new binary is not used yet");
    has(team.problems(1), "cannot migrate");
    team.complete(&model);

    let daemon = pid(&team, "daemon");
    script(&team.path("superagent"), &format!("exec '{BINARY}' \"$@\""));
    successor(&team, daemon);
    team.problems(0);
    let copy = team.home().join("previous-binary");
    until("the copy to go", || (!copy.exists()).then_some(()));
}

#[test]
fn stop_ends_a_daemon_however_it_came_to_run() {
    let (mut team, model) = start("");
    signal(team.pid(), "STOP");
    has(team.ok(&["stop"]), "Stopped");
    has(team.log(), "shutting down");
    team.kill();

    let _stopper = started(&team);
    lacks(team.ok(&["status"]), "Keeper");
    signal(pid(&team, "keeper"), "KILL");
    until("status to miss it", || team.ok(&["status"]).contains("Keeper").then_some(()));
    has(team.ok(&["stop"]), "Stopped");
    has(log(&team), "shutting down");

    let ask = team.command(&["ask", "Fix the typo"]).spawn().unwrap();
    model.eval().say(accept("Fix the typo"));
    let _thinking = model.worker("T-1");
    has(team.ok(&["stop"]), "Stopped");
    assert_eq!(ask.wait_with_output().unwrap().status.code(), Some(1));
    team.no_processes();
}

#[test]
fn a_stranger_with_an_old_pid_is_left_alone() {
    let (team, _model) = prepare("");
    let mut stranger = Command::new("sleep").arg("60").spawn().unwrap();
    for file in ["keeper.pid", "daemon.pid"] {
        fs::write(team.home().join(file), format!("{}\n", stranger.id())).unwrap();
    }
    has(team.ok(&["stop"]), "No daemon is running");
    drop(started(&team));
    assert!(stranger.try_wait().unwrap().is_none());
    stranger.kill().unwrap();
    stranger.wait().unwrap();
}

#[test]
fn a_keeper_does_not_outlive_its_home() {
    let (team, _model) = prepare("");
    let _stopper = started(&team);
    let daemon = pid(&team, "daemon");
    fs::rename(team.home(), team.path("moved")).unwrap();
    signal(daemon, "KILL");
    team.no_processes();
    assert!(!team.home().exists());
}

#[test]
fn the_log_keeps_to_its_size_and_holds_no_secret() {
    let (team, _model) =
        prepare("[sources.noisy]\nkind = 'command'\ncommand = ['./noisy']\nallow = ['alice']");
    let line = format!("{KEY} {}", "x".repeat(900));
    let noise = format!("yes '{line}' | head -n 13000 >&2; echo 'the end' >&2; exec cat");
    script(&team.home().join("noisy"), &noise);
    let _stopper = started(&team);
    logs(&team, "the end");
    let files = fs::read_dir(team.home().join("logs")).unwrap();
    let texts: Vec<_> = files.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    assert_eq!(texts.len(), 2);
    for text in texts {
        assert!(text.len() <= 5 << 20, "{} bytes", text.len());
        assert!(text.contains("[redacted] xxx") && !text.contains(KEY));
    }
}

#[test]
fn a_log_with_no_room_harms_nothing() {
    let (team, model) = prepare("");
    fs::create_dir(team.home().join("logs")).unwrap();
    symlink("/dev/full", team.home().join("logs/daemon.log")).unwrap();
    let stopper = started(&team);
    let daemon = pid(&team, "daemon");
    signal(daemon, "KILL");
    successor(&team, daemon);
    team.complete(&model);
    drop(stopper);

    let mut run = team.command(&["run"]);
    let mut run = run.stderr(File::create("/dev/full").unwrap()).spawn().unwrap();
    until("the daemon", || (team.run(&["status"]).code == Some(0)).then_some(()));
    team.ok(&["stop"]);
    assert!(run.wait().unwrap().success());
}
