//! The panel over HTTP, with a million Triggers and 20,000 Tickets.
//!
//! `SUPERAGENT_BENCH_TRIGGERS` names another size, from 20,000 up, to see what grows with it.

pub mod history;

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use testkit::chat::{FakeChat, Post};
use testkit::slack::FakeSlack;

use self::history::{LONG_STEPS, MESSAGES_PER_TICKET, TRIGGERS};
use crate::Figures;
use crate::rig::{Rig, memory, millis, timed};
use crate::visitor::Visitor;

const SAMPLES: u32 = 40;
const READERS: usize = 4;

/// `#g`, `#h` and `#t` become the number of some Trigger, Thread, and Ticket or Decision.
const PAGES: &[(&str, &[&str])] = &[
    ("Overview", &["/", "/api/v1/overview"]),
    ("`/metrics`", &["/metrics"]),
    ("Sources", &["/sources", "/sources/feishu"]),
    ("Triggers", &["/triggers", "/triggers?before=G-#g", "/triggers/G-#g", "/threads/H-#h"]),
    (
        "Triggers by filter",
        &[
            "/triggers?source=slack&before=G-#g",
            "/triggers?source=feishu&filter=unlisted_addressed",
            "/triggers?fate=evaluated&sender=Person+7",
            "/triggers?place=C0000000001&fate=filtered",
        ],
    ),
    (
        "search",
        &[
            "/triggers?q=login",
            "/triggers?q=the+deploy+failed&before=G-#g",
            "/triggers?q=登录",
            "/triggers?q=登录失败&source=feishu",
            "/triggers?q=的",
            "/triggers?q=버튼",
            "/triggers?q=nowhere",
            "/triggers?q=G-#g",
        ],
    ),
    ("search for common words that never meet", &["/triggers?q=the+的"]),
    (
        "Evals",
        &["/evals", "/evals?verdict=accept&before=D-#t", "/evals?unsettled=true", "/evals/D-#t"],
    ),
    ("Execution", &["/tickets", "/tickets?outcome=completed&before=T-#t", "/tickets/T-#t"]),
];

fn somewhere(path: &str) -> String {
    let triggers = history::size();
    let pick = |among: u32| fastrand::u32(2..=among).to_string();
    path.replace("#g", &pick(triggers))
        .replace("#h", &pick(triggers / 3))
        .replace("#t", &pick(triggers / MESSAGES_PER_TICKET))
}

/// At the 95th percentile.
fn time(visitor: &Visitor, path: &str) -> f64 {
    percentile(95, (0..SAMPLES).map(|_| timed(|| _ = visitor.read(&somewhere(path)))))
}

pub fn panel(figures: &mut Figures) {
    let triggers = history::size();
    let chat = FakeSlack::start();
    let alice = chat.person("Alice");
    let group = chat.group("dev", &[&alice]);
    let mut rig =
        Rig::new(1, &format!("[sources.slack]\n{}\nallow = ['{}']", chat.settings(), alice.id));
    rig.agent.env = chat.secrets();

    let store = rig.agent.home().join("state.db");
    let filling = timed(|| history::fill(&store, triggers));
    let what = format!("{triggers} Triggers and {} Tickets", triggers / MESSAGES_PER_TICKET);
    figures.add(&format!("Storing {what}"), filling / 1e3, "s", None);
    let megabytes = store.metadata().unwrap().len() as f64 / 1e6;
    figures.add("Their store", megabytes, "MB", (triggers == TRIGGERS).then_some(489.0));

    rig.agent.start();
    chat.wait_until_connected();
    let visitor = Visitor::of(&rig.agent);

    for (name, paths) in PAGES {
        let slowest = paths.iter().map(|path| time(&visitor, path)).fold(0.0, f64::max);
        figures.add(
            &format!("Panel, {name}: slowest view, 95th percentile"),
            slowest,
            "ms",
            Some(50.0),
        );
    }
    long_transcript(figures, &visitor);
    live(figures, &rig, &visitor);

    let stop = AtomicBool::new(false);
    let browse = || {
        let paths = PAGES.iter().flat_map(|(_, paths)| *paths).cycle();
        paths
            .take_while(|_| !stop.load(Ordering::Relaxed))
            .for_each(|path| _ = visitor.read(&somewhere(path)));
    };
    // The first 6,000 commits set off a merge of the whole search index, and see it through.
    for (readers, who) in [
        (0, "its index being merged, no reader"),
        (READERS, "its index being merged, 4 readers who never pause"),
        (0, "no reader"),
        (READERS, "4 readers who never pause"),
    ] {
        let times = std::thread::scope(|scope| {
            stop.store(false, Ordering::Relaxed);
            (0..readers).for_each(|_| _ = scope.spawn(browse));
            let before = chat.wait_until_acknowledged().len();
            let chatter = (0..3_000).map(|n| Post::text(format!("登录 chatter, number {n}")));
            chat.burst(&group, &alice, chatter.collect(), Duration::from_millis(1));
            let times = chat.wait_until_acknowledged().split_off(before);
            stop.store(true, Ordering::Relaxed);
            times
        });
        let row =
            format!("With that history and {who}: 1,000 chat events a second, 99th percentile");
        figures.add(&row, percentile(99, times.into_iter().map(millis)), "ms", Some(20.0));
    }
    figures.add(
        "Resident after all that",
        memory(rig.agent.pid(), "status", "VmRSS:"),
        "MiB",
        None,
    );
}

fn long_transcript(figures: &mut Figures, visitor: &Visitor) {
    figures.add(
        "Panel: a 2,000-step Ticket opens",
        time(visitor, "/tickets/T-1"),
        "ms",
        Some(200.0),
    );
    let (mut cursor, mut steps, mut pages) = (0, 0, 0.0);
    loop {
        let mut page = String::new();
        let path = format!("/api/v1/tickets/T-1/timeline?limit=1000&after={cursor}");
        pages += timed(|| page = visitor.read(&path));
        let page: Value = serde_json::from_str(&page).unwrap();
        let moments = page["moments"].as_array().unwrap();
        steps += moments.iter().filter(|it| it["kind"] == "answered").count();
        cursor = page["cursor"].as_u64().unwrap();
        if page["more"] == false {
            break;
        }
    }
    assert_eq!(steps, LONG_STEPS as usize);
    figures.add("API: every page of its timeline", pages, "ms", None);
}

/// As a browser does it: an event says that something changed, and the page is fetched again.
fn live(figures: &mut Figures, rig: &Rig, visitor: &Visitor) {
    let lines = BufReader::new(visitor.open("/events").into_reader()).lines();
    let mut events = lines.map(Result::unwrap).filter(|line| line.starts_with("data:"));
    events.next();
    let times = (0..SAMPLES).map(|n| {
        let text = format!("Just a remark, number {n}.");
        let posted = rig.post(json!({"text": text}));
        events.find(|_| visitor.read("/triggers").contains(&text)).expect("an event");
        millis(posted.elapsed())
    });
    let row = "Panel: inbox file to an open page that shows it, 95th percentile";
    figures.add(row, percentile(95, times), "ms", Some(100.0));
}

fn percentile(rank: usize, samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.collect();
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * rank).div_ceil(100) - 1]
}
