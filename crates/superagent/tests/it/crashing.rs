//! The daemon may end at any instant, and loses and repeats nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use testkit::model::{ModelServer, Request};

use crate::team::*;

#[test]
fn interrupted_work_goes_on_from_its_transcript_with_a_note_of_what_was_cut_off() {
    let (mut team, model) = start("");
    let worker = team.begin(&model).then(fix());
    worker.say(
        bash("echo ran >> ~/count; sleep 600")
            .and_call("bash", json!({"command": "echo ran >> ~/count"})),
    );
    until("the command", || {
        team.processes().into_iter().find(|(_, it)| it.starts_with("sleep 600"))
    });
    team.follow_up("Unread at the crash");
    team.kill();
    team.no_processes();

    team.start();
    let worker = model.worker("T-1");
    has(&worker.results()[1], "cut off");
    has(sent(&worker), "was restarted");
    assert_eq!(sent(&worker).matches("Unread at the crash").count(), 1);
    let worker = worker.then(bash("cat ~/count"));
    assert_eq!(worker.last(), "ran");
    worker.say(ready());
    team.expect("result");
    team.quiet(&model);
}

#[test]
fn a_shutdown_closes_the_sandboxes_and_the_oldest_work_resumes_first() {
    let (mut team, model) = start("");
    let first = team.begin(&model).then(bash("sleep 600 >/dev/null 2>&1 &"));
    team.request("Second");
    model.eval().say(accept("Second"));
    let second = model.worker("T-2");
    assert_eq!(team.terminate(), Some(0));
    assert_eq!(team.processes(), []);
    assert_eq!(team.ticket("T-1")["stage"], "queued");
    drop((first, second));

    team.set("workers.max = 1");
    team.start();
    let _resumed = model.worker("T-1");
    assert_eq!(team.ticket("T-2")["stage"], "queued");
}

#[test]
fn messages_that_came_while_it_was_down_are_taken_at_the_start() {
    let (mut team, model) = prepare("");
    team.conversation("dev")
        .post(&json!({"id": "early", "from": "alice", "to": "agent", "text": "Hello"}));
    team.start();
    assert_eq!(model.eval().eval()["candidates"][0]["text"], "Hello");
}

/// Goes by what it finds in its transcript, as a real model does after an interruption.
fn diligent(request: &Request) -> Say {
    if request.is_eval() {
        return accept(request.eval()["candidates"][0]["text"].as_str().unwrap());
    }
    let results = request.results();
    let done = |step: &str| results.iter().any(|result| result == step);
    if !done("wrote") {
        bash("echo $SUPERAGENT_NAME > name.txt; echo wrote")
    } else if !done("fixed") {
        bash("echo Hello > greeting.txt; echo fixed")
    } else {
        ready()
    }
}

/// For the moments of kills. A failure shows its seed.
pub fn random() -> fastrand::Rng {
    let seed = std::env::var("SUPERAGENT_CRASH_SEED")
        .map_or_else(|_| fastrand::u64(..), |it| it.parse().unwrap());
    println!("SUPERAGENT_CRASH_SEED={seed}");
    fastrand::Rng::with_seed(seed)
}

#[test]
fn two_hundred_kills_during_fifty_requests_lose_and_repeat_nothing() {
    const REQUESTS: usize = 50;
    const KILLS: usize = 200;
    let mut random = random();
    let model = ModelServer::start(diligent);
    let mut team = Team::new(&model.url(), "");
    let dev = team.conversation("dev");

    let mut while_busy = 0;
    for kill in 0..KILLS {
        team.spawn();
        let posted = kill * REQUESTS / KILLS + 1;
        if kill % (KILLS / REQUESTS) == 0 {
            dev.post(&json!({"id": format!("m-{posted}"), "from": "alice", "to": "agent", "text": format!("Job {posted}")}));
        }
        // The moment of the kill, not a wait for anything. It widens as a backlog builds up, so
        // that kills fall in every phase however fast the machine is.
        let open = posted - dev.replies().iter().filter(|reply| reply["kind"] == "result").count();
        std::thread::sleep(Duration::from_micros(random.u64(..40_000 * (open as u64 + 1))));
        team.kill();
        while_busy += usize::from(dev.replies().len() < 2 * posted);
    }
    let under_fire = dev.replies().iter().filter(|reply| reply["kind"] == "result").count();
    println!("{while_busy} kills found work open, and {under_fire} requests ended between kills");
    assert!(while_busy > KILLS / 2 && under_fire > 0, "the kills missed the work");
    team.no_processes();

    team.start();
    // One wait for each, since a slow machine has both the longest backlog and the slowest work.
    for count in 1..=2 * REQUESTS {
        until(&format!("reply {count}"), || (dev.files("out").len() >= count).then_some(()));
    }
    until("every request to end", || {
        let status = team.json(&["status"]);
        let idle =
            status["tickets"] == json!({}) && status["effects"] == 0 && status["candidates"] == 0;
        (idle && dev.files("in").is_empty()).then_some(())
    });
    team.kill();
    team.no_processes();

    let mut replies = BTreeMap::<String, Vec<Value>>::new();
    for reply in dev.replies() {
        replies.entry(reply["reply_to"].as_str().unwrap().into()).or_default().push(reply);
    }
    assert_eq!(replies.len(), REQUESTS);
    for (request, replies) in replies {
        let kinds: Vec<_> = replies.iter().map(|reply| &reply["kind"]).collect();
        assert_eq!(kinds, ["acknowledgement", "result"], "{request}: {replies:#?}");
        let branch = replies[1]["branch"].as_str().unwrap();
        assert!(branch.ends_with(&request.replace("m-", "-job-")), "{request}: {branch}");
        assert_eq!(format!("agent/{}", team.repo.file(branch, "name.txt")), branch);
        assert_eq!(team.repo.git(&["rev-list", "--count", &format!("main..{branch}")]), "1");
    }
    assert_eq!(team.repo.branches().len(), REQUESTS + 1);
    assert_eq!(model.requests().iter().find_map(Request::fault), None);
    team.repo.git(&["fsck", "--strict", "--no-dangling"]);
}
