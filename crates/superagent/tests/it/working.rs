//! The Worker's loop against a model and commands that misbehave.

use std::fs;

use testkit::model::ModelServer;

use crate::team::*;

fn overflow() -> Say {
    Say::error(
        400,
        json!({"error": {"message": "This model's maximum context length is 1000 tokens"}}),
    )
}

fn summary(model: &Puppet) -> Turn<'_> {
    model.next("a summary", |request| request.tool_names().is_empty())
}

#[test]
fn the_whole_job_works_over_each_api_and_earlier_bytes_never_change() {
    for (api, path) in [("deepseek", ""), ("openai", "/v1"), ("anthropic", "")] {
        let model = ModelServer::start(|request| match request.step() {
            _ if request.is_eval() => accept("Fix the typo"),
            0 => bash("cat greeting.txt").reasoning("Look first."),
            1 => fix(),
            _ => ready().reasoning("Done."),
        });
        let mut team = Team::new(&(model.url() + path), &format!("model.api = '{api}'"));
        team.start();
        team.request("Fix the typo");
        team.expect("acknowledgement");
        team.expect("result");
        let requests = model.requests();
        assert_eq!(requests.len(), 4, "{api}");
        assert_eq!(requests[3].results()[0], "Helo");
        for pair in requests[1..].windows(2) {
            let shared = pair[0].bytes().iter().zip(pair[1].bytes()).take_while(|(a, b)| a == b);
            assert!(pair[0].bytes().len() - shared.count() < 10, "{api}");
        }
    }
}

#[test]
fn each_of_several_calls_gets_one_result_in_order() {
    let (team, model) = start("");
    let calls = Say::call("write", json!({"path": "a/b.txt", "content": "one\n"}))
        .and_call("read", json!({"path": "a/b.txt", "offset": null}))
        .and_call("edit", json!({"path": "a/b.txt", "old": "two", "new": "three"}))
        .and_call("grep", json!({}))
        .and_call("bash", json!({"cmd": "ls"}))
        .and_call("bash", json!({"command": "echo out; echo err >&2; exit 3"}));
    let worker = team.begin(&model).then(calls);
    let results = worker.results();
    assert_eq!(results.len(), 6);
    has(&results[1], "one");
    has(&results[2], "a/b.txt");
    has(&results[3], "unknown variant `grep`, expected one of `bash`");
    has(&results[4], "missing field `command`");
    assert_eq!(results[5], "out\nerr\n[exit status 3]");
    has(worker.then(Say::raw_call("bash", "{\"command\": ")).last(), "no JSON object");
}

#[test]
fn a_call_that_goes_wrong_is_told_how_to_go_on() {
    let (team, model) = start("");
    let mut worker = team.begin(&model).then(fix()).then(fix());
    has(worker.last(), "Cannot edit greeting.txt: `old` was not found. Line 1 has `new`, so");
    for (tool, arguments, advice) in [
        ("read", json!({"path": "greeting.txt", "offset": 10}), "Read it with offset=1."),
        ("read", json!({"path": "src/greeting.txt"}), "AGENTS.md, greeting.txt"),
        ("read", json!({"path": "greeting.txt", "limit": -1}), "Mend `limit`."),
        ("edit", json!({"path": "NEWS.md", "old": "", "new": "Hi"}), "To create it, use write."),
        ("edit", json!({"path": "greeting.txt", "old": "l", "new": "r"}), "them all with sed"),
        ("edit", json!({"path": "greeting.txt", "old": "He", "new": "Hell"}), "this edit is done"),
        ("edit", json!({"path": "greeting.txt", "old": "He", "new": "He"}), "Read the file"),
        ("reply", json!({"text": "Hi", "to": "alice"}), "Mend `to`, or leave it out."),
    ] {
        worker = worker.then(Say::call(tool, arguments));
        has(worker.last(), advice);
    }
}

#[test]
fn ready_is_not_taken_on_the_strength_of_a_call_that_failed() {
    let (team, model) = start("");
    let blind = Say::call("edit", json!({"path": "greeting.txt", "old": "Hallo", "new": "Hello"}))
        .and_call("report", json!({"status": "ready", "text": "Fixed."}));
    let worker = team.begin(&model).then(blind);
    has(worker.last(), "Not reported");
    let both = fix().and_call("report", json!({"status": "ready", "text": "Fixed."}));
    worker.say(both.and_call("bash", json!({"command": "touch late"})));
    team.expect("result");

    team.follow_up("Is there a file named late?");
    has(model.worker("T-1").then(bash("ls late")).last(), "No such file");
}

#[test]
fn a_cut_call_never_runs_and_a_broken_stream_runs_nothing_twice() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(bash("echo cut >> log").cut());
    has(worker.last(), "cut at the output limit");
    let worker = worker.then(bash("echo once >> log").broken_stream());
    assert_eq!(worker.step(), 1, "the step is asked again");
    assert_eq!(worker.then(bash("echo once >> log; cat log")).last(), "once");
}

#[test]
fn commands_that_wait_or_flood_let_the_step_return() {
    let (team, model) = start("");
    let worker = team
        .begin(&model)
        .then(bash("cat; git log | head -0; git commit --allow-empty; sleep 600 & echo back"));
    has(worker.last(), "back");
    let worker =
        worker.then(bash("echo first; seq 300000; head -c 100 /dev/urandom; echo; echo last"));
    let output = worker.last();
    assert!(output.starts_with("first") && output.ends_with("last") && output.len() < 20_000);
    let path = output
        .split_whitespace()
        .find(|word| word.starts_with('/') && word.contains(".log"))
        .unwrap();
    let path = &path[..path.find(".log").unwrap() + 4];
    let worker = worker.then(recall(path));
    has(worker.last(), "first");
    assert_eq!(worker.then(bash(&format!("grep -ax 150000 {path}"))).last(), "150000");
}

#[test]
fn a_model_that_repeats_a_failing_call_is_told_once_and_then_blocked() {
    let (team, model) = start("");
    let mut worker = team.begin(&model).then(fix());
    for _ in 0..3 {
        lacks(sent(&worker), "repeating");
        worker = worker.then(bash("date +%N; false"));
    }
    has(worker.last(), "repeating");
    has(worker.last(), "If the work is done, report that.");
    worker.then(bash("date +%N; false")).say(bash("date +%N; false"));
    has(team.expect("problem"), "kept repeating");
    team.reaches("T-1", "blocked");
    has(team.ok(&["ticket", "diff", "T-1"]), "+Hello");
}

#[test]
fn editing_and_testing_in_turn_is_no_loop() {
    let (team, model) = start("");
    let mut worker = team.begin(&model);
    for round in 0..8 {
        worker = worker.then(bash(&format!("echo {round} > try"))).then(bash("false"));
    }
    lacks(sent(&worker), "repeating");
}

#[test]
fn a_turn_without_a_report_is_told_once_and_then_blocked() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(Say::text("All done!"));
    has(worker.last(), "end your turn with `report`");
    worker.say(Say::text("As I said, done."));
    has(team.expect("problem"), "Its last words: As I said, done.");
}

#[test]
fn compaction_keeps_the_mandate_peoples_words_and_the_state_of_the_work() {
    let (mut team, model) = start("model.context_tokens = 20000");
    let worker = team.begin(&model).then(fix());
    team.follow_up("Keep the capital H, whatever happens.");
    let worker = worker.then(report("progress", "Typo fixed; tests remain."));
    let worker = worker.then(bash("seq 2000 | sed s/^/noise/"));
    worker.say(bash("echo latest").reasoning("old thoughts").usage(14_000, 0, 10));

    let request = summary(&model);
    has(request.last(), "noise1");
    request.say(Say::text("The cause was a missing l."));
    let verify = |worker: &Turn| {
        let text = sent(worker);
        for kept in [
            "Keep greetings short.",
            "Please fix the typo in the greeting.",
            "Keep the capital H, whatever happens.",
            "The cause was a missing l.",
            "greeting.txt | 2",
            "Typo fixed; tests remain.",
            "echo latest",
        ] {
            has(&text, kept);
        }
        lacks(&text, "noise1");
        lacks(&text, "old thoughts");
    };
    let worker = model.worker("T-1");
    verify(&worker);
    team.kill();
    team.start();
    verify(&model.worker("T-1"));
}

#[test]
fn an_overflow_shrinks_once_and_never_loops() {
    let (team, model) = start("");
    team.begin(&model).then(bash("seq 2000")).say(overflow());
    summary(&model).say(overflow());
    let worker = model.worker("T-1");
    lacks(sent(&worker), "1999");
    worker.say(overflow());
    has(team.expect("problem"), "no longer fits");
    team.quiet(&model);
}

#[test]
fn a_transcript_that_the_provider_refuses_is_repaired() {
    let (team, model) = start("");
    let refusal = Say::error(400, json!({"error": {"message": "Content Exists Risk"}}));
    team.begin(&model).then(fix()).then(bash("echo poi$((1))son")).say(refusal);
    summary(&model).say(Say::text("Fixed already."));
    let worker = model.worker("T-1");
    lacks(sent(&worker), "poi1son");
    worker.say(ready());
    team.expect("result");
}

#[test]
fn skills_are_listed_by_name_and_loaded_on_request() {
    let (mut team, model) = prepare("");
    let skill = |name: &str| {
        format!("---\nname: {name}\ndescription: How to {name}\n---\nSecret steps to {name}.\n")
    };
    team.repo.commit(&[(".agents/skills/release/SKILL.md", skill("release"))]);
    fs::create_dir_all(team.home().join("skills/review")).unwrap();
    fs::write(team.home().join("skills/review/SKILL.md"), skill("review")).unwrap();
    team.start();
    let mut worker = team.begin(&model);
    lacks(sent(&worker), "Secret steps");
    for name in ["release", "review"] {
        has(sent(&worker), &format!("skill:{name}: How to {name}"));
        worker = worker.then(Say::call("recall", json!({"ref": format!("skill:{name}")})));
        has(worker.last(), &format!("Secret steps to {name}."));
    }
}

#[test]
fn read_shows_an_image_to_a_model_that_takes_them() {
    let (team, model) = start("model.images = true");
    let worker = team.begin(&model).then(bash(&format!("echo {PIXEL} | base64 -d > a.png")));
    let worker = worker.then(Say::call("read", json!({"path": "a.png"})));
    has(sent(&worker), &format!("data:image/png;base64,{PIXEL}"));
}

#[test]
fn commands_know_their_ticket() {
    let (team, model) = start("repos.widgets.env.COLOUR = 'blue'");
    let show = "echo $SUPERAGENT_TICKET $SUPERAGENT_NAME $SUPERAGENT_REPO $DSH_INBOX_CONVERSATION $COLOUR; \
                test \"$SUPERAGENT_DIR\" = \"$PWD\" -a \"$DSH_DIR\" = \"$PWD\"";
    assert_eq!(team.begin(&model).then(bash(show)).last(), "T-1 1-fix-the-typo widgets dev blue");
}

#[test]
fn past_work_of_the_conversation_can_be_searched() {
    let (team, model) = start("");
    team.complete(&model);
    team.request("Do the same for the farewell");
    model.eval().say(accept("Farewell"));
    let found = model.worker("T-2").then(recall("TYPO")).last();
    has(&found, BRANCH);
    has(&found, "Fixed the greeting.");
}

#[test]
fn a_provider_that_refuses_everything_costs_the_worker_no_memory() {
    let (team, model) = start("");
    let refusal = || Say::error(400, json!({"error": {"message": "Bad gateway rule"}}));
    team.begin(&model).then(bash("echo fin$((1))ding")).say(refusal());
    summary(&model).then(refusal()).say(refusal());
    has(team.expect("problem"), "Bad gateway rule");
    team.follow_up("/retry");
    has(sent(&model.worker("T-1")), "fin1ding");
}

#[test]
fn steps_that_cannot_even_be_summarised_are_given_up() {
    let (team, model) = start("");
    let refusal = || Say::error(400, json!({"error": {"message": "Content Exists Risk"}}));
    team.begin(&model).then(bash("echo poi$((1))son")).say(refusal());
    summary(&model).then(refusal()).say(Say::text("none"));
    lacks(sent(&model.worker("T-1")), "poi1son");
}

#[test]
fn a_changed_check_reaches_the_worker_with_its_next_turn() {
    let (team, model) = start("");
    team.begin(&model).say(report("blocked", "The check is wrong."));
    team.expect("problem");
    team.change("repos.widgets.check = 'test -e greeting.txt'");
    team.follow_up("Mended");
    has(sent(&model.worker("T-1")), "Its check is `test -e greeting.txt`");
}
