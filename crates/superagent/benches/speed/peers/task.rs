//! The task that everyone is given, and what the model's requests say of how it was done.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Condvar, Mutex};
use std::time::Instant;

use serde_json::{Value, json};
use testkit::model::{ModelServer, Request, Say};
use testkit::script::{accept, report};

use super::tree;
use crate::rig::{median, millis};

const STEPS: usize = 20;
const MOUNTS: &str = "/proc/self/ns/mnt";

pub struct Model {
    server: ModelServer,
    round: Arc<Mutex<Round>>,
    given: AtomicUsize,
}

struct Round {
    requests: Vec<Request>,
    /// Tasks wait for one another half way, or a quick agent would never have them all at once.
    half_way: Arc<Barrier>,
    /// And at the end, since an `ask` that stands in for the daemon interrupts the others as it
    /// leaves. They may then ask again, so this counts down once.
    unfinished: Arc<(Mutex<usize>, Condvar)>,
}

impl Round {
    fn new(tasks: usize) -> Self {
        let unfinished = Arc::new((Mutex::new(tasks), Condvar::new()));
        Self { requests: Vec::new(), half_way: Arc::new(Barrier::new(tasks)), unfinished }
    }
}

impl Model {
    pub fn start() -> Self {
        let round = Arc::new(Mutex::new(Round::new(1)));
        let shared = round.clone();
        let server = ModelServer::unrecorded(move |request| {
            let (half_way, unfinished) = {
                let mut round = shared.lock().unwrap();
                round.requests.push(request.clone());
                (round.half_way.clone(), round.unfinished.clone())
            };
            if request.results().len() == STEPS / 2 && half_way.wait().is_leader() {
                tree::sample();
            }
            if request.results().len() == STEPS {
                let (mut left, changed) = (unfinished.0.lock().unwrap(), &unfinished.1);
                *left = left.saturating_sub(1);
                changed.notify_all();
                drop(changed.wait_while(left, |left| *left > 0));
            }
            answer(request)
        });
        Self { server, round, given: AtomicUsize::new(0) }
    }

    pub fn url(&self) -> String {
        self.server.openai_url()
    }

    /// Hands `work` this many requests, no two alike, to have carried out at once.
    pub fn watch(&self, tasks: usize, work: &dyn Fn(&[String])) -> Transcript {
        *self.round.lock().unwrap() = Round::new(tasks);
        let text =
            |_| format!("Run the steps of job {}.", self.given.fetch_add(1, Ordering::Relaxed));
        work(&(0..tasks).map(text).collect::<Vec<_>>());
        Transcript { tasks, requests: std::mem::take(&mut self.round.lock().unwrap().requests) }
    }
}

fn answer(request: &Request) -> Say {
    if request.is_eval() {
        return accept("Run the steps");
    }
    let Some((tool, key)) = shell(request) else { return Say::text("Steps") };
    let command = match request.results().len() + 1 {
        // Only a shell that really ran turns this into what is looked for.
        step @ ..STEPS => format!("echo step-$(({step}))-done"),
        STEPS => format!("echo step-$(({STEPS}))-done; readlink {MOUNTS}"),
        _ if request.tool_names().contains(&"report") => return report("ready", "Done."),
        _ => return Say::text("Done."),
    };
    let mut arguments = json!({key: command});
    let required = request.tool(tool)["required"].as_array();
    if required.is_some_and(|keys| keys.contains(&json!("description"))) {
        arguments["description"] = "Run a step".into();
    }
    Say::call(tool, arguments)
}

/// The shell tool and its argument. An Eval, or a request for a title, offers none.
fn shell(request: &Request) -> Option<(&'static str, &'static str)> {
    let offered = request.tool_names();
    [("bash", "command"), ("exec_command", "cmd")].into_iter().find(|it| offered.contains(&it.0))
}

/// Every request of one run, in the order of arrival.
#[derive(Default)]
pub struct Transcript {
    tasks: usize,
    requests: Vec<Request>,
}

impl Transcript {
    fn steps(&self) -> Vec<&Request> {
        self.requests.iter().filter(|request| shell(request).is_some()).collect()
    }

    /// An agent whose every command fails may still exit 0, and would look quick.
    pub fn check(&self, name: &str) {
        let steps = self.steps();
        assert!(self.tasks > 1 || steps.len() == STEPS + 1, "{name}'s steps: {steps:#?}");
        let ends = steps.iter().map(|it| it.results()).filter(|results| results.len() == STEPS);
        let results: Vec<_> = ends.flat_map(|results| (1..).zip(results)).collect();
        assert!(results.len() >= self.tasks * STEPS, "{name} did not finish every task");
        for (step, result) in results {
            assert!(result.contains(&format!("step-{step}-done")), "{name}, step {step}: {result}");
        }
    }

    /// Whether the last command saw other mounts than this process does.
    pub fn was_sandboxed(&self) -> bool {
        let seen = self.steps().last().and_then(|it| it.results().pop()).unwrap();
        assert!(seen.contains("mnt:["), "{seen}");
        !seen.contains(std::fs::read_link(MOUNTS).unwrap().to_str().unwrap())
    }

    /// Until the request that holds the results of this many commands.
    pub fn time_to_step(&self, start: Instant, results: usize) -> f64 {
        millis(self.steps()[results].arrived - start)
    }

    /// What the model's own calls and their results add to the prompt, which no cache can hold.
    pub fn growth(&self) -> f64 {
        let steps = self.steps();
        (prompt(steps[STEPS]).len() - prompt(steps[0]).len()) as f64
    }

    pub fn time_per_step(&self) -> f64 {
        let gap = |pair: &[&Request]| millis(pair[1].arrived - pair[0].answered().unwrap());
        median(self.steps().windows(2).map(gap))
    }

    pub fn bytes(&self) -> f64 {
        self.requests.iter().map(|request| request.bytes().len() as f64).sum()
    }

    /// What is left of each prompt beyond its longest common start with an earlier one.
    pub fn uncached_bytes(&self, before: &Self) -> f64 {
        let prompts: Vec<_> = before.requests.iter().chain(&self.requests).map(prompt).collect();
        let new = |at: usize| {
            let common = |earlier: &String| {
                earlier.bytes().zip(prompts[at].bytes()).take_while(|(a, b)| a == b).count()
            };
            (prompts[at].len() - prompts[..at].iter().map(common).max().unwrap_or(0)) as f64
        };
        (before.requests.len()..prompts.len()).map(new).sum()
    }
}

/// The parts of a request in the order that a provider reads them, whatever their order in the body.
fn prompt(request: &Request) -> String {
    let parts = ["tools", "instructions", "messages", "input"];
    parts.iter().filter_map(|part| request.json().get(part)).map(Value::to_string).collect()
}
