//! What is old is pruned, and nothing is lost by it.

use std::fs;
use std::time::Duration;

use testkit::model::{ModelServer, Request};

use crate::team::*;

/// A tenth of a second.
const NO_WORKSPACES: &str = "retention.workspace_days = 1e-6";
const WORK: &str = "work/1-fix-the-typo";

#[track_caller]
fn gone(team: &Team, path: &str) {
    until(&format!("{path} to be pruned"), || (!team.home().join(path).exists()).then_some(()));
}

/// How many entries the folders that `pattern` names hold.
fn entries(team: &Team, pattern: &str) -> usize {
    let mut list = std::process::Command::new("sh");
    let listed = list.args(["-c", &format!("ls -d {pattern}/*")]).current_dir(team.home()).output();
    String::from_utf8(listed.unwrap().stdout).unwrap().lines().count()
}

#[test]
fn a_pruned_ticket_still_shows_its_diff_and_resumes_on_its_branch() {
    let prepare = "repos.widgets.prepare = 'echo installed >deps'";
    let (team, model) = start(prepare);
    team.complete(&model);
    let diff = team.ok(&["ticket", "diff", "T-1"]);
    let held = || entries(&team, "mirrors/*/sealed") + entries(&team, "snapshots/*/*/tree");
    assert!(held() > 1);
    team.change(&format!("{prepare}\n{NO_WORKSPACES}"));
    gone(&team, WORK);
    until("the snapshot and the sealed commit to go", || (held() == 0).then_some(()));
    assert_eq!(team.ok(&["ticket", "diff", "T-1"]), diff);
    has(team.ok(&["ticket", "log", "T-1"]), "was pruned");

    team.follow_up("Add a farewell");
    let worker = model.worker("T-1");
    has(sent(&worker), "made anew");
    lacks(sent(&worker), "A person pushed");
    let worker = worker.then(bash("cat deps greeting.txt; echo Bye >farewell.txt"));
    assert_eq!(worker.last(), "installed\nHello");
    worker.say(ready());
    has(team.expect("result"), BRANCH);
    assert_eq!(team.repo.git(&["rev-list", "--count", &format!("main..{BRANCH}")]), "2");
    team.quiet(&model);
}

#[test]
fn saved_work_goes_with_the_steps_only_if_its_branch_was_merged() {
    let (team, model) = start("");
    team.complete(&model);
    team.repo.git(&["merge", "-q", BRANCH]);
    team.follow_up("Add a farewell");
    model.worker("T-1").then(bash("echo Bye >farewell.txt")).say(report("dropped", "Not now."));
    team.expect("result");
    team.change(NO_WORKSPACES);
    gone(&team, WORK);
    gone(&team, &format!("{WORK}-2"));
    assert!(team.home().join("saved/1-fix-the-typo").exists());

    team.change(&format!("{NO_WORKSPACES}\nretention.transcript_days = 1e-6"));
    gone(&team, "saved/1-fix-the-typo");
    team.follow_up("Now");
    assert_eq!(model.worker("T-1").then(bash("cat farewell.txt")).last(), "Bye");
}

#[test]
fn unpublished_work_is_saved_first_and_work_in_hand_is_never_pruned() {
    let (team, model) = start(NO_WORKSPACES);
    let edit = "echo draft >notes.txt; git add .; git commit -qm Notes; echo Hello >greeting.txt";
    let first = team.begin(&model).then(bash(edit));
    team.request("Another");
    model.eval().say(accept("Another"));
    team.expect("acknowledgement");
    model.worker("T-2").say(report("dropped", "Nothing to do."));
    team.expect("result");
    gone(&team, "work/2-another");
    assert!(team.home().join(WORK).exists());

    first.say(report("question", "Formal or not?"));
    team.expect("question");
    gone(&team, WORK);
    let diff = team.ok(&["ticket", "diff", "T-1"]);
    has(&diff, "+draft");
    has(&diff, "+Hello");
    assert!(!team.home().join(WORK).exists());
    team.follow_up("Not formal");
    model.worker("T-1").say(ready());
    team.expect("result");
    assert_eq!(
        team.repo.git(&["log", "--format=%s", &format!("main..{BRANCH}")]),
        "Fix the typo\nNotes"
    );
}

#[test]
fn a_workspace_that_cannot_be_saved_is_kept_and_is_a_problem() {
    let (team, model) = start(NO_WORKSPACES);
    let worker = team.begin(&model).then(bash("echo mine >locked; chmod 0 locked"));
    worker.say(report("question", "Which?"));
    team.expect("question");
    has(team.problems(1), &format!("{WORK} is kept"));
    team.follow_up("That one");
    let worker = model.worker("T-1").then(bash("chmod 600 locked; cat locked"));
    assert_eq!(worker.last(), "mine");
    worker.say(report("dropped", "Nothing to do."));
    gone(&team, WORK);
    team.problems(0);
}

#[test]
fn over_the_budget_ended_tickets_go_first_and_no_more_than_must() {
    let (team, model) = start("");
    for (n, status) in [(1, "question"), (2, "dropped"), (3, "dropped")] {
        team.request("Build it");
        model.eval().say(accept("Build"));
        let worker = model.worker(&format!("T-{n}"));
        worker.then(bash("head -c 4000000 /dev/urandom >~/built")).say(report(status, "Well?"));
        team.reaches(&format!("T-{n}"), status);
    }
    team.no_processes();
    team.change("retention.disk_gib = 0.009");
    gone(&team, "work/2-build");
    // A backup waits for the workspace that is being pruned.
    team.ok(&["backup", "backup.tar.gz"]);
    assert_eq!(entries(&team, "work"), 2);
    team.change("retention.disk_gib = 0.005");
    gone(&team, "work/3-build");
    assert!(team.home().join("work/1-build").exists());
}

#[test]
fn a_pruned_message_starts_nothing_when_it_comes_again() {
    let (team, model) = start("");
    let question = json!({"id": "old", "to": "agent", "text": "What time is it?"});
    for message in [question.clone(), json!({"id": "new", "to": "agent", "text": "And now?"})] {
        team.post(message);
        model.eval().say(decide(json!({"action": "answer", "text": "Noon."})));
        team.expect("answer");
    }
    team.quiet(&model);
    team.change("retention.message_days = 1e-6");
    let dev = team.conversation("dev");
    until("the files to be pruned", || dev.files("in/done").is_empty().then_some(()));
    until("the message to be pruned", || (team.json(&["why", "old"]) == json!([])).then_some(()));
    has(team.run(&["why", "old"]).stderr, "retention.message_days");

    team.post(question);
    team.quiet(&model);
    team.post(json!({"id": "old", "to": "agent", "text": "Something else"}));
    assert_eq!(dev.files("in/rejected").len(), 1);
    assert_eq!(dev.replies().len(), 2);
}

#[test]
fn a_store_over_its_budget_loses_its_oldest_messages_early() {
    let (mut team, _model) = prepare("");
    let mut store = store::Database::open(&team.home().join("state.db")).unwrap();
    for days in (1..=40).rev() {
        let at = jiff::Timestamp::now() - Duration::from_hours(24 * days);
        let talk = store.write(at, |tx| {
            let dev = domain::Audience { source: "inbox".into(), place: "dev".into() };
            let (id, text) = (format!("day-{days}"), "talk ".repeat(20_000));
            tx.open_place(&dev, Default::default())?;
            let thread = tx.open_thread(&dev, &id)?;
            let trigger = tx.add_trigger(thread, domain::Message { id, text, ..<_>::default() })?;
            tx.set_fate(trigger.id, domain::Fate::Filtered(domain::Filter::NotAddressed))
        });
        talk.unwrap();
    }
    team.start();
    team.change("retention.store_gib = 0.002");
    until("room", || (team.json(&["why", "day-12"]) == json!([])).then_some(()));
    has(team.fate("day-11"), "filtered");

    team.change("retention.store_gib = 0.00001");
    has(team.problems(1), "raise that setting");
    team.change("");
    team.problems(0);
}

#[test]
fn a_ticket_whose_steps_are_pruned_resumes_from_its_request_and_its_last_report() {
    let (team, model) = start("retention.transcript_days = 1e-6");
    team.begin(&model).then(bash("echo a long step")).then(fix()).say(ready());
    team.expect("result");
    let log = || team.ok(&["ticket", "log", "T-1"]);
    until("the steps to be pruned", || (!log().contains("a long step")).then_some(()));
    has(log(), "Its steps were pruned");

    team.follow_up("Add a farewell");
    let worker = model.worker("T-1");
    for part in [
        "Please fix the typo",
        "Keep greetings short",
        "Your last report: Fixed the greeting.",
        "Add a farewell",
    ] {
        has(sent(&worker), part);
    }
    worker.then(bash("echo Bye >farewell.txt")).say(ready());
    has(team.expect("result"), BRANCH);
}

#[test]
fn an_age_of_zero_is_refused_since_it_reads_as_no_limit() {
    let (team, _model) = prepare("retention.message_days = 0");
    has(team.run(&["run"]).stderr, "`retention.message_days` must be above 0");
}

/// Writes a file for each round that it was told of, once, and commits every other one.
fn in_rounds(request: &Request) -> Say {
    if request.is_eval() {
        return accept("Fix the typo");
    }
    let (told, results) = (request.told().concat(), request.results());
    let mut rounds = (0..).take_while(|round| told.contains(&format!("Round {round}.")));
    match rounds.find(|round| !results.contains(&format!("did {round}"))) {
        Some(round) if round % 2 == 0 => bash(&format!("touch {round}.txt; echo did {round}")),
        Some(round) => bash(&format!(
            "touch {round}.txt; git add .; git commit -qm Round >/dev/null; echo did {round}"
        )),
        None => report("question", "What next?"),
    }
}

#[test]
fn a_kill_at_any_instant_of_pruning_or_resuming_loses_nothing() {
    const ROUNDS: usize = 10;
    let mut random = fastrand::Rng::with_seed(8);
    let model = ModelServer::start(in_rounds);
    let mut team = Team::new(&model.url(), "");
    team.start();
    team.request("Round 0.");
    let mut kill_within = |team: &mut Team, time: Duration| {
        // The moment of the kill, not a wait for anything.
        std::thread::sleep(time.mul_f64(random.f64()));
        team.kill();
        team.no_processes();
        team.set("");
        team.start();
    };
    let mut pruning = Duration::ZERO;
    for round in 1..=ROUNDS {
        team.reaches("T-1", "question");
        team.no_processes();
        team.change("retention.workspace_days = 1e-9");
        if round % 3 == 1 {
            let began = std::time::Instant::now();
            gone(&team, WORK);
            pruning = began.elapsed();
        } else {
            kill_within(&mut team, pruning.mul_f64(1.2));
        }
        let diff = team.ok(&["ticket", "diff", "T-1"]);
        assert_eq!(diff.matches("new file").count(), round, "{diff}");
        team.follow_up(&format!("Round {round}."));
        kill_within(&mut team, pruning);
    }
    team.reaches("T-1", "question");
    let files = fs::read_dir(team.home().join(WORK).join("tree/repo")).unwrap().count();
    assert_eq!(files, ROUNDS + 1 + FILES.len() + 1);
}
