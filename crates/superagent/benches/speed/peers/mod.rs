//! superagent beside DeepSeek Harness, Codex and opencode: one model, one task, one repository.
//!
//! `scripts/bench-peers` installs them, and runs this with no network but loopback.

mod acp;
mod contenders;
mod task;
mod tree;

use std::path::Path;
use std::time::Instant;

use walkdir::WalkDir;

use self::contenders::{Arena, Contender};
use self::task::{Model, Transcript};
use crate::rig::{MIB, median};
use crate::{Figures, shown};

const TIMED_RUNS: usize = 5;
const AT_ONCE: usize = 8;

/// How many times better superagent must be than the best peer, and than DeepSeek Harness.
type Targets = [Option<f64>; 2];
const NONE: Targets = [None, None];
const TWICE: Targets = [Some(2.0), None];
const TENFOLD: Targets = [Some(2.0), Some(10.0)];

struct Row {
    what: &'static str,
    value: f64,
    targets: Targets,
}

pub fn peers(figures: &mut Figures) {
    let model = Model::start();
    let arena = Arena::new(&model.url(), AT_ONCE);
    let contenders = arena.contenders();
    let (columns, sandboxed): (Vec<_>, Vec<_>) =
        contenders.iter().map(|contender| measure(contender, &model)).unzip();
    assert!(sandboxed[0], "superagent ran without its sandbox");

    let names = contenders.map(|it| it.name);
    println!("| What | {} | Times better than the best | Than {} |", names.join(" | "), names[1]);
    println!("|---|---|---|---|---|---|---|");
    for (at, Row { what, value: ours, targets }) in columns[0].iter().enumerate() {
        let values: Vec<_> = columns.iter().map(|column| column[at].value).collect();
        let best = values[1..].iter().copied().fold(f64::INFINITY, f64::min);
        let mut cells: Vec<_> = values.iter().copied().map(shown).collect();
        for (theirs, target) in [best, values[1]].into_iter().zip(targets) {
            let ratio = theirs / ours;
            let verdict = target.map(|it| format!(" (target {it}{})", figures.judge(ratio < it)));
            cells.push(shown(ratio) + &verdict.unwrap_or_default());
        }
        println!("| {what} | {} |", cells.join(" | "));
    }
    let sandboxed: Vec<_> = sandboxed.iter().map(|&it| if it { "yes" } else { "no" }).collect();
    println!("| Commands ran in a sandbox | {} | | |", sandboxed.join(" | "));
}

/// Its rows, and whether its commands ran in a sandbox.
fn measure(contender: &Contender, model: &Model) -> (Vec<Row>, bool) {
    eprintln!("Measuring {}", contender.name);
    let run = |tasks: usize, work: &dyn Fn(&[String])| {
        let transcript = model.watch(tasks, work);
        tree::end_all();
        transcript.check(contender.name);
        transcript
    };
    let alone = |tasks: &[String]| contender.run_commands(tasks);

    // The first run fills caches and makes what each keeps in its home.
    let mut previous = run(1, &alone);
    let mut timings = Vec::new();
    for _ in 0..TIMED_RUNS {
        let start = Instant::now();
        let transcript = run(1, &alone);
        timings.push([
            transcript.time_to_step(start, 0),
            transcript.time_to_step(start, 1),
            transcript.time_per_step(),
            transcript.bytes(),
            transcript.uncached_bytes(&Transcript::default()),
            transcript.uncached_bytes(&previous),
            transcript.growth(),
        ]);
        previous = transcript;
    }
    let [start, output, step, bytes, cold, warm, growth] =
        std::array::from_fn(|at| median(timings.iter().map(|timing| timing[at])));

    // Weighing slows a process down, so these runs are not timed.
    let weigh = |tasks, work: &dyn Fn(&[String])| tree::peak_during(|| _ = run(tasks, work));
    let one = weigh(1, &alone);
    let apart = weigh(AT_ONCE, &alone);
    let together = weigh(AT_ONCE, &|tasks| contender.run_in_one_server(tasks));

    let rows = [
        ("Start to first Worker request, ms", start, TENFOLD),
        ("Start to the first command's output, ms", output, NONE),
        ("A step, ms", step, TWICE),
        ("Bytes sent over 20 steps", bytes, TWICE),
        ("Those beyond a prefix cache that starts empty", cold, TWICE),
        ("Those beyond one that holds the previous task", warm, TWICE),
        ("Of those, the 20 calls and their results", growth, NONE),
        ("Peak memory with 1 task, MiB", one, TENFOLD),
        ("With 8 tasks at once, the lower of the next two, MiB", apart.min(together), TENFOLD),
        ("As 8 commands, MiB", apart, NONE),
        ("In one server, MiB", together, NONE),
        ("Installed size, MiB", size(&contender.installed), TWICE),
    ];
    let rows = rows.map(|(what, value, targets)| Row { what, value, targets });
    (rows.into(), previous.was_sandboxed())
}

fn size(path: &Path) -> f64 {
    let entries = WalkDir::new(path).into_iter().map(|entry| entry.unwrap().metadata().unwrap());
    entries.filter(|it| it.is_file()).map(|it| it.len() as f64).sum::<f64>() / MIB
}
