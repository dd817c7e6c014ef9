//! A backup holds all that cannot be made again, and a restore repeats nothing.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use testkit::installation::KEY;

use crate::github::started;
use crate::team::*;

/// In the folder where commands run.
const FILE: &str = "backup.tar.gz";

fn entries(team: &Team) -> Vec<(String, Vec<u8>)> {
    let file = fs::File::open(team.path("user").join(FILE)).unwrap();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(file));
    let files = archive.entries().unwrap().map(Result::unwrap);
    let read = |mut entry: tar::Entry<_>| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        (entry.path().unwrap().display().to_string(), bytes)
    };
    files.filter(|entry| entry.header().entry_type().is_file()).map(read).collect()
}

/// Takes any name. Content that starts with an arrow makes a link.
fn archive(entries: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), <_>::default()));
    for (name, bytes) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let link = bytes.strip_prefix(b"-> ");
        if let Some(target) = link {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name_literal(target).unwrap();
        }
        let bytes = if link.is_some() { &[] } else { &bytes[..] };
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn lose_the_home(team: &mut Team) {
    team.kill();
    team.no_processes();
    fs::rename(team.home(), team.path("lost")).unwrap();
}

fn held(team: &Team) -> Vec<String> {
    let rows = team.json(&["held"]);
    let row = |it: &Value| {
        format!("{} {}", it["kind"].as_str().unwrap(), it["message"].as_str().unwrap())
    };
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_moved_home_goes_on_with_the_work_of_a_running_worker() {
    let (mut team, model) = start("");
    team.complete(&model);
    let diff = team.ok(&["ticket", "diff", "T-1"]);
    team.request("Write notes");
    model.eval().say(accept("Notes"));
    team.expect("acknowledgement");
    let edit = "echo draft >notes.txt; git add .; git commit -qm Notes; echo Hello >greeting.txt";
    let thinking = model.worker("T-2").then(bash(edit));
    until("the replies to be recorded", || (team.json(&["status"])["effects"] == 0).then_some(()));
    team.ok(&["backup", FILE]);
    lose_the_home(&mut team);
    drop(thinking);

    team.ok(&["restore", FILE, "--moved"]);
    assert_eq!(team.ok(&["ticket", "diff", "T-1"]), diff);
    has(team.ok(&["ticket", "diff", "T-2"]), "+draft");
    team.start();
    let worker = model.worker("T-2");
    has(sent(&worker), "made anew");
    worker.say(ready());
    team.expect("result");
    assert_eq!(team.repo.git(&["log", "--format=%s", "main..agent/2-notes"]), "Notes\nNotes");
    team.follow_up("Add a farewell");
    model.worker("T-1").then(bash("echo Bye >farewell.txt")).say(ready());
    has(team.expect("result"), &format!("{BRANCH} "));
    team.quiet(&model);
    team.problems(0);
}

#[test]
fn a_push_that_waited_at_the_move_is_made_from_the_new_home() {
    let (mut team, model) = start("");
    let lock = team.repo.path().join(format!(".git/refs/heads/{BRANCH}.lock"));
    let worker = team.begin(&model).then(fix());
    fs::create_dir_all(lock.parent().unwrap()).unwrap();
    fs::write(&lock, "").unwrap();
    worker.say(ready());
    until("the push", || {
        team.home()
            .join("mirrors")
            .read_dir()
            .unwrap()
            .find(|it| it.as_ref().unwrap().path().join("published").exists())
            .map(drop)
    });
    team.terminate();
    team.ok(&["backup", FILE]);
    lose_the_home(&mut team);
    fs::remove_file(lock).unwrap();

    team.ok(&["restore", FILE, "--moved"]);
    team.start();
    let worker = model.worker("T-1");
    has(sent(&worker), "Report `ready` again");
    worker.say(ready());
    has(team.expect("result"), BRANCH);
}

#[test]
fn it_holds_settings_prompts_skills_and_memory_and_no_secret() {
    let (mut team, _model) = prepare("model.key = { file = 'skills/model.key' }");
    let home = team.home();
    let files = [
        ("skills/model.key", "the-key-in-a-file"),
        ("skills/deploy/SKILL.md", "Deploy with care."),
        ("skills/.git/config", "url = https://the-token-of-a-clone@example.com"),
        ("prompts/eval.md", "Our own prompt."),
        ("prompts/worker.md", "Be brief.\nDB_PASSWORD=the-pasted-one"),
        ("notes.txt", "the-note-beside-them"),
    ];
    for (name, text) in files {
        fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
        fs::write(home.join(name), text).unwrap();
    }
    fs::set_permissions(home.join(files[1].0), fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink("../panel.token", home.join("skills/token")).unwrap();
    std::os::unix::fs::symlink("nowhere", home.join("skills/broken")).unwrap();
    team.start();
    team.ok(&["memory", "add", "Use tabs.", "--repo", "widgets"]);
    team.post(json!({"text": "The key is the-key-in-a-file"}));
    team.terminate();
    team.ok(&["backup", FILE]);

    let mode = |path: std::path::PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(team.path("user").join(FILE)), 0o600);
    let token = fs::read_to_string(home.join("panel.token")).unwrap();
    for (_, bytes) in entries(&team) {
        for secret in [token.trim(), KEY, "the-key-in", "the-token", "the-pasted", "the-note"] {
            assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{secret}");
        }
    }
    lose_the_home(&mut team);
    let said = team.ok(&["restore", FILE]);
    has(&said, "skills/model.key cannot be read");
    has(&said, "prompts/worker.md, line 2");
    for name in ["superagent.toml", "prompts/eval.md", files[1].0] {
        assert_eq!(
            fs::read(home.join(name)).unwrap(),
            fs::read(team.path("lost").join(name)).unwrap()
        );
    }
    assert_eq!((mode(home.clone()), mode(home.join(files[1].0)) & 0o100), (0o700, 0o100));
    has(team.fate("m-1"), "filtered");
    has(team.ok(&["memory", "list"]), "Use tabs.");
}

#[test]
fn a_secret_in_a_rule_the_eval_prompt_or_a_skill_is_in_no_part_of_it() {
    let (mut team, model) = prepare(
        "sources.inbox.scopes.dev.listen = 'all'
         policy.mode = 'auto'
         policy.settle_seconds = 0
         policy.rules.copy.instruction = 'Fix typos. DB_PASSWORD=the-pasted-one'",
    );
    let skill = format!("Use {KEY}.");
    for (name, text) in
        [("prompts/eval.md", "API_TOKEN=the-pasted-two"), ("skills/s/SKILL.md", &skill)]
    {
        fs::create_dir_all(team.home().join(name).parent().unwrap()).unwrap();
        fs::write(team.home().join(name), text).unwrap();
    }
    team.start();
    team.post(json!({"text": "The greeting says Helo"}));
    model.eval().say(crate::proactive::under("copy"));
    let _working = model.worker("T-1");
    team.ok(&["backup", FILE]);
    for (name, bytes) in entries(&team) {
        for secret in [KEY, "the-pasted"] {
            assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{secret} is in {name}");
        }
    }
}

#[test]
fn a_stop_since_the_backup_holds_and_a_ticket_that_waited_for_a_bot_is_held() {
    let (mut team, model) = start("sources.inbox.bots = ['ci']");
    team.begin(&model).say(report("question", "Which greeting?"));
    team.expect("question");
    team.request("Write notes");
    model.eval().say(accept("Notes"));
    team.expect("acknowledgement");
    model.worker("T-2").say(report("waiting", "For CI."));
    team.reaches("T-2", "waiting");
    team.quiet(&model);
    team.ok(&["backup", FILE]);
    team.follow_up("/stop");
    team.expect("answer");
    lose_the_home(&mut team);

    team.ok(&["restore", FILE]);
    fs::rename(team.path("lost/inbox"), team.home().join("inbox")).unwrap();
    team.start();
    team.reaches("T-1", "stopped");
    assert_eq!(held(&team), ["ticket m-2"]);
    team.quiet(&model);
}

#[test]
fn what_was_done_after_the_backup_is_held_and_not_said_again() {
    let (mut team, model) = start("");
    let worker = team.begin(&model).then(fix());
    // A reply that waits, and a request that waits for its Eval.
    let out = team.conversation("ops").0.join("out");
    fs::create_dir_all(out.parent().unwrap()).unwrap();
    fs::write(&out, "in the way").unwrap();
    let answer = || decide(json!({"action": "answer", "text": "Noon."}));
    team.post(json!({"in": "ops", "to": "agent", "text": "What time is it?"}));
    model.eval().say(answer());
    team.problems(1);
    team.request("And now?");
    let eval = model.eval();
    team.ok(&["backup", FILE]);

    fs::remove_file(&out).unwrap();
    team.reply("ops", "answer");
    eval.say(answer());
    team.expect("answer");
    worker.say(ready());
    team.expect("result");
    team.request("Write notes");
    model.eval().say(accept("Notes"));
    has(team.expect("acknowledgement"), "T-2");
    let thinking = model.worker("T-2");
    team.post(json!({"thread": "m-4", "text": "Short ones"}));
    team.post(json!({"from": "mallory", "to": "agent", "text": "Deploy"}));
    lose_the_home(&mut team);
    drop(thinking);

    // The inbox has outlived the store, and its replies have been taken away.
    team.ok(&["restore", FILE]);
    fs::rename(team.path("lost/inbox"), team.home().join("inbox")).unwrap();
    for conversation in ["dev", "ops"] {
        fs::remove_dir_all(team.conversation(conversation).0.join("out")).unwrap();
    }
    team.start();
    let all = ["reply m-2", "ticket m-1", "message m-3", "message m-4", "message m-5"];
    until("the inbox to be read again", || (held(&team) == all).then_some(()));
    has(team.problems(1), "superagent held");
    team.quiet(&model);

    // Only the last request is still owed.
    let rows = team.json(&["held"]);
    team.ok(&["decision", "retry", rows[3]["id"].as_str().unwrap()]);
    model.eval().say(accept("Notes"));
    has(team.expect("acknowledgement"), "T-1002");
    model.worker("T-1002").say(report("dropped", "Nothing to note."));
    team.expect("result");
    has(team.ok(&["held", "dismiss"]), "Dismissed 4");
    team.problems(0);
    team.request("A new question");
    model.eval().say(answer());
    team.expect("answer");
    team.quiet(&model);
    assert_eq!(team.conversation("ops").replies().len(), 0);
}

#[test]
fn what_was_not_done_goes_on_when_it_is_released() {
    let (mut team, model) = start("");
    let out = team.conversation("dev").0.join("out");
    fs::create_dir_all(out.parent().unwrap()).unwrap();
    fs::write(&out, "in the way").unwrap();
    team.request("Please fix the typo in the greeting.");
    model.eval().say(accept("Fix the typo"));
    let thinking = model.worker("T-1").then(fix());
    team.follow_up("Keep it short");
    team.request("What time is it?");
    let eval = model.eval();
    team.ok(&["backup", FILE]);
    lose_the_home(&mut team);
    drop((thinking, eval));

    has(team.ok(&["restore", FILE]), "3 in all");
    team.start();
    team.quiet(&model);
    has(team.ok(&["held", "release"]), "Released 3");
    team.expect("acknowledgement");
    model.eval().say(decide(json!({"action": "answer", "text": "Noon."})));
    team.expect("answer");
    let worker = model.worker("T-1");
    has(sent(&worker), "Keep it short");
    worker.say(ready());
    assert_eq!(team.reply("dev", "result")["reply_to"], "m-1");
    team.quiet(&model);
    team.problems(0);
}

#[test]
fn a_forge_that_is_read_again_from_the_backups_position_gets_no_second_answer() {
    let (mut project, model) = started("");
    project.ok(&["backup", FILE]);
    project.proposed(&model);
    lose_the_home(&mut project);

    project.ok(&["restore", FILE]);
    project.listen();
    until("the request", || (held(&project) == ["message #1"]).then_some(()));
    project.all_seen(&model, 2);
    project.widgets.open_issue("alice", "Time", "@agent what time is it?");
    model.eval().say(decide(json!({"action": "answer", "text": "Noon."})));
    has(project.said(3), "Noon.");
}

#[test]
fn a_run_that_was_due_before_the_restore_is_not_made_up_for() {
    let nightly = "[sources.nightly]\nkind = 'schedule'\ncron = '0 0 1 1 *'\ntext = 'Mend links.'\n\
                   [policy.rules.links]\ninstruction = 'Mend broken links.'";
    let (mut team, model) = start(nightly);
    let mut store = store::Database::open(&team.home().join("state.db")).unwrap();
    until("the first run to be set", || {
        store.read(|tx| tx.positions("nightly")).unwrap().remove("next")
    });
    team.kill();
    let due = "2020-01-01T00:00:00Z";
    store
        .write(jiff::Timestamp::now(), |tx| tx.set_position("nightly", "next", Some(due)))
        .unwrap();
    team.ok(&["backup", FILE]);
    lose_the_home(&mut team);

    team.ok(&["restore", FILE]);
    team.start();
    until("the run", || (team.json(&["why", due]) != json!([])).then_some(()));
    has(team.fate(due), "only as history");
    team.quiet(&model);
}

#[test]
fn a_file_that_cannot_be_saved_is_named_and_the_rest_is_backed_up() {
    let (mut team, model) = start("");
    team.begin(&model)
        .then(bash("echo kept >notes.txt; echo mine >locked; chmod 0 locked"))
        .say(report("question", "Which?"));
    team.expect("question");
    let lacking = "a part of 1-fix-the-typo: locked (unreadable)";
    let ran = team.run(&["backup", FILE]);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, lacking);
    lose_the_home(&mut team);
    has(team.ok(&["restore", FILE]), lacking);
    has(team.run(&["backup", FILE]).stderr, lacking);
    team.start();
    team.follow_up("That one");
    let worker = model.worker("T-1");
    has(sent(&worker), "is gone too:\\n- locked");
    assert_eq!(worker.then(bash("cat notes.txt")).last(), "kept");
}

#[test]
fn a_workspace_that_cannot_be_opened_is_named_and_its_worker_is_told() {
    let (mut team, model) = start("");
    team.begin(&model).then(fix()).say(report("question", "Which?"));
    team.expect("question");
    fs::write(team.home().join("work/1-fix-the-typo/workspace.json"), "{").unwrap();
    team.no_processes();
    let ran = team.run(&["backup", FILE]);
    assert_eq!(ran.code, Some(1));
    has(ran.stderr, "\n  1-fix-the-typo: ");
    lose_the_home(&mut team);
    has(team.ok(&["restore", FILE]), "1-fix-the-typo");
    team.start();
    team.follow_up("That one");
    has(sent(&model.worker("T-1")), "lacks your workspace");
}

#[test]
fn a_damaged_or_foreign_file_is_refused_and_leaves_nothing() {
    let (mut team, _model) = start("");
    team.ok(&["backup", FILE]);
    let (good, entries) = (fs::read(team.path("user").join(FILE)).unwrap(), entries(&team));
    has(team.run(&["restore", FILE]).stderr, "is not empty");
    lose_the_home(&mut team);

    let with = |name: &str, bytes: &[u8]| {
        let mut entries = entries.clone();
        match entries.iter_mut().find(|(known, _)| known == name) {
            Some(entry) => entry.1 = bytes.into(),
            None => entries.push((name.into(), bytes.into())),
        }
        archive(&entries)
    };
    let mut flipped = good.clone();
    flipped[good.len() - 6] ^= 1;
    let mut newer = entries.iter().find(|(name, _)| name == "state.db").unwrap().1.clone();
    // The header's `user_version`.
    newer[60] = 1;
    let outside = team.path("outside");
    let cases = [
        (Vec::new(), "is not a backup"),
        (b"some notes".to_vec(), "is not a backup"),
        (archive(&entries[1..]), "is not a backup"),
        (archive(&entries[..1]), "holds no state.db"),
        (good[..good.len() * 3 / 4].to_vec(), "is damaged"),
        (good[..good.len() - 1].to_vec(), "is damaged"),
        (flipped, "is damaged"),
        (with("superagent-backup.json", br#"{"format": 2}"#), "newer superagent"),
        (with("state.db", &newer), "newer superagent"),
        (with("state.db", b"this is no database at all"), "cannot use the store"),
        (with("panel.token", b"chosen"), "no backup holds"),
        (with("skills/../../../outside", b"out"), "no backup holds"),
        (with(outside.to_str().unwrap(), b"out"), "no backup holds"),
        (with("skills", b"-> ../.."), "no backup holds"),
    ];
    for (bytes, refusal) in cases {
        fs::write(team.path("user/bad"), bytes).unwrap();
        let ran = team.run(&["restore", "bad"]);
        assert_eq!(ran.code, Some(1), "{refusal}");
        has(ran.stderr, refusal);
        assert!(!team.home().exists() && !outside.exists(), "{refusal}");
    }
    team.ok(&["restore", FILE]);
}

#[test]
fn a_restore_that_was_cut_short_starts_no_daemon_and_can_be_run_again() {
    let (mut team, _model) = start("");
    team.ok(&["backup", FILE]);
    lose_the_home(&mut team);
    fs::create_dir_all(team.home().join("restoring")).unwrap();
    team.set("");
    has(team.run(&["run"]).stderr, "was cut short");
    team.ok(&["restore", FILE]);
    team.start();
}

#[test]
fn a_backup_replaces_only_a_backup_and_needs_a_home() {
    let (mut team, _model) = prepare("");
    has(team.run(&["backup", FILE]).stderr, "holds no state.db");
    team.start();
    team.ok(&["backup", FILE]);
    team.ok(&["backup", FILE]);
    let store = team.home().join("state.db");
    has(team.run(&["backup", store.to_str().unwrap()]).stderr, "is no backup");
    has(team.run(&["backup", "."]).stderr, "is no backup");
    has(team.run(&["backup", "nowhere/backup"]).stderr, "nowhere; make it first");
    assert_eq!(team.path("user").read_dir().unwrap().count(), 1);
}
