//! How long one thing takes to lead to the next.

use std::time::Instant;

use serde_json::json;
use testkit::model::Say;
use testkit::script::{accept, bash, report};
use testkit::until;

use crate::Figures;
use crate::rig::{BINARY, MIB, Rig, Step, median, millis, sample_file};

const FILES: usize = 1_000;
const RUNS: usize = 21;

pub fn pipeline(figures: &mut Figures) {
    let rig = Rig::start(FILES, "");
    let fixed = |step: &Step| {
        let tools = step.request.json()["tools"].to_string();
        (step.request.system().chars().count() + tools.chars().count()) as f64
    };
    let [mut heard, mut started, mut ran, mut delivered] = [const { Vec::new() }; 4];
    let mut prompts = [0.0; 2];
    for run in 1..=RUNS + 1 {
        let posted = rig.request();
        let eval = rig.next();
        heard.push(eval.since(posted));
        prompts[0] = fixed(&eval);
        let accepted = eval.say(accept("Fix the typo"));
        let worker = rig.next();
        started.push(worker.since(accepted));
        prompts[1] = fixed(&worker);
        worker.say(bash("echo Hello > greeting.txt"));
        let worker = rig.next();
        ran.push(worker.since(accepted));
        let reported = worker.say(report("ready", "Fixed."));
        delivered.push(millis(rig.replied(2 * run) - reported));
        rig.settle();
    }
    assert_eq!(rig.repo.branches().len(), RUNS + 2);
    let cold = ran.remove(0);
    figures.add("Inbox file to Eval request", median(heard), "ms", Some(20.0));
    figures.add("Accept to first Worker request, 1,000 files", median(started), "ms", Some(150.0));
    figures.add("Accept to its first command's output", median(ran), "ms", Some(150.0));
    figures.add("The same for a repository's first Ticket", cold, "ms", None);
    figures.add("`ready` to result: commit, check, push, reply", median(delivered), "ms", None);
    figures.add("Eval's prompt and tools", prompts[0], "characters", Some(5_000.0));
    figures.add("Worker's prompt and tools", prompts[1], "characters", Some(7_500.0));
}

pub fn steps(figures: &mut Figures) {
    let rig = Rig::start(FILES, "");
    let run = |say: &dyn Fn(usize) -> Say, expected: &str| {
        rig.accepted();
        let mut step = rig.next();
        let mut times = Vec::new();
        for n in 1..=305 {
            let answered = step.say(say(n));
            step = rig.next();
            times.push(step.since(answered));
        }
        assert!(step.request.last().contains(expected), "{}", step.request.last());
        rig.drop_ticket(step);
        times
    };
    let times = run(&|n| bash(&format!("echo step-$(({n}))")), "step-305");
    figures.add("A step that runs `echo`, stored durably", median(times), "ms", Some(5.0));

    // Each step adds about 1.3 KB, so the last request holds some 450 KB.
    let read = |n| Say::call("read", json!({"path": sample_file(n)}));
    let times = run(&read, "value_59");
    let around = |step: usize| median(times[step - 5..step + 5].iter().copied());
    figures.add("A step that reads a file", around(10), "ms", None);
    let name = "Step 300 over step 10, sending the longer request included";
    figures.add(name, around(300) / around(10), "times", Some(2.0));
}

pub fn ask(figures: &mut Figures) {
    let rig = Rig::new(FILES, "");
    let times = (0..RUNS).map(|_| {
        let start = Instant::now();
        let mut ask =
            rig.agent.command(&["ask", "Fix the typo", "--repo", "widgets"]).spawn().unwrap();
        rig.next().say(accept("Fix the typo"));
        let worker = rig.next();
        let time = worker.since(start);
        worker.say(report("dropped", "Nothing to do."));
        assert!(ask.wait().unwrap().success());
        time
    });
    figures.add("`ask` with no daemon: start to first Worker request", median(times), "ms", None);
    let size = std::fs::metadata(BINARY).unwrap().len() as f64 / MIB;
    figures.add("The binary", size, "MiB", None);
}

pub fn freed_slot(figures: &mut Figures) {
    let rig = Rig::start(FILES, "[workers]\nmax = 1");
    rig.accepted();
    let mut worker = rig.next();
    for _ in 0..RUNS {
        rig.accepted();
    }
    rig.replied(RUNS + 1);
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let freed = worker.say(report("dropped", "Nothing to do."));
        worker = rig.next();
        times.push(worker.since(freed));
    }
    figures.add(
        "A freed slot to the next Worker's first request",
        median(times),
        "ms",
        Some(150.0),
    );
}

pub fn follow_up_during_a_job(figures: &mut Figures) {
    let rig = Rig::start(FILES, "");
    rig.accepted();
    rig.next().say(bash("sleep 600"));
    let mut worker = rig.next();
    let mut times = Vec::new();
    for _ in 0..RUNS {
        worker.say(report("waiting", ""));
        until("it to wait", || {
            (rig.agent.json(&["tickets"])[0]["stage"] == "waiting").then_some(())
        });
        let posted = rig.post(json!({"thread": "m-1", "text": "How is it going?"}));
        worker = rig.next();
        times.push(worker.since(posted));
    }
    figures.add("A follow-up to a Worker that waits on a job", median(times), "ms", Some(50.0));
}

pub fn warm_start(figures: &mut Figures) {
    let prepare = "prepare = 'sleep 60; mkdir deps; cd deps; seq 3000000 | split -l 100 -a 4'";
    let rig = Rig::start(FILES, prepare);
    rig.accepted();
    rig.drop_ticket(rig.next());
    let times = (0..5).map(|run| {
        rig.repo.commit(&[("moved.txt", format!("The base moved {run} times.\n"))]);
        let accepted = rig.accepted();
        let worker = rig.next();
        let time = worker.since(accepted);
        worker.say(bash("ls deps | wc -l"));
        let worker = rig.next();
        assert_eq!(worker.request.last(), "30000");
        rig.drop_ticket(worker);
        time
    });
    let name = "Accept to first request after a 60 s `prepare` of 30,000 files, base moved";
    figures.add(name, median(times), "ms", Some(1_000.0));
}
