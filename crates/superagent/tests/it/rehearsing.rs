//! `rehearse` and `score`.

use std::fs;

use testkit::installation::{Ran, signal};
use testkit::model::{ModelServer, Request};

use crate::proactive::{decision, listening, seen, under};
use crate::team::*;

const LINKS: &str =
    "[policy]\nsettle_seconds = 0\n[policy.rules.links]\ninstruction = 'Mend dead links.'\n";

/// Takes on whatever mentions a link, if it has the rule for that.
pub fn link_mender(request: &Request) -> Say {
    let case = request.eval();
    let decision = |it: &Value| {
        let fits = it["text"].to_string().contains("link") && case["rules"]["links"].is_string();
        let action = if fits { "accept" } else { "ignore" };
        json!({"candidate": it["n"], "action": action, "title": "Mend it", "rules": ["links"]})
    };
    decide(case["candidates"].as_array().unwrap().iter().map(decision).collect())
}

fn draft(team: &Team, text: &str) -> String {
    fs::write(team.path("draft.toml"), text).unwrap();
    team.path("draft.toml").to_str().unwrap().to_owned()
}

fn outline(rows: &Value) -> Vec<String> {
    let line = |it: &Value| {
        format!("{} {} {} {}", it["trigger"], it["before"], it["after"], it["differs"])
    };
    rows.as_array().unwrap().iter().map(|it| line(it).replace('"', "")).collect()
}

#[test]
fn a_draft_is_compared_with_decisions_and_with_people_and_changes_nothing() {
    let (team, model) = listening("");
    let texts = ["the link says Helo", "the footer says Copyrihgt", "a dead link", "lunch?"];
    for (text, n) in texts.into_iter().zip(1..) {
        team.post(json!({"text": text}));
        model.eval().say(if n < 3 { under("copy") } else { decide(json!({"action": "ignore"})) });
        decision(&team, n);
    }
    team.post(json!({"in": "other", "text": "another dead link"}));
    team.ok(&["pause"]);
    team.ok(&["decision", "reject", "D-1"]);
    team.ok(&["decision", "approve", "D-2"]);
    let state = || ["decisions", "rules", "status", "tickets"].map(|it| team.json(&[it]));
    let before = state();

    let other = ModelServer::start(link_mender);
    let listen = "[sources.inbox.scopes.other]\nlisten = 'all'";
    let text = format!("\u{feff}{LINKS}[model.eval]\nbase_url = '{}'\n{listen}", other.url());
    let draft = draft(&team, &text.replace('\n', "\r\n"));
    let estimate = team.json(&["rehearse", "--policy", &draft, "--estimate"]);
    assert_eq!((&estimate["calls"], other.requests().len()), (&json!(5), 0));

    let rows = team.json(&["rehearse", "--policy", &draft]);
    let expected = [
        "G-1 rejected would_accept true",
        "G-2 approved ignore true",
        "G-3 ignore would_accept true",
        "G-4 ignore ignore false",
        "G-5 filtered would_accept true",
    ];
    assert_eq!(outline(&rows), expected);
    assert_eq!((&rows[2]["text"], &rows[2]["rules"]), (&json!("a dead link"), &json!(["links"])));
    let sent: usize = other.requests().iter().map(|it| it.bytes().len()).sum();
    let ratio = sent as f64 / estimate["tokens"].as_f64().unwrap();
    assert!((2.5..5.0).contains(&ratio), "{ratio} bytes for each estimated token");

    let told = team.run(&["rehearse", "--policy", &draft]);
    has(&told.stderr, "Calls to deepseek-flash: 5, with about");
    has(&told.stdout, "links 3");
    has(&told.stdout, "2 of 2 that people reviewed go against them");
    assert_eq!(state(), before);
    assert!(model.untaken().is_empty() && team.conversation("dev").replies().is_empty());
}

#[test]
fn each_message_is_judged_with_the_context_that_it_had_then() {
    let (team, model) = listening("");
    let worker = team.begin(&model);
    team.post(json!({"text": "is anyone on the greeting?"}));
    let eval = model.eval();
    let then = seen(&eval);
    assert_eq!(then["tickets"][0]["stage"], "working");
    eval.say(decide(json!({"action": "ignore"})));
    worker.then(fix()).say(ready());
    team.expect("result");
    team.follow_up("the future");
    model.worker("T-1").say(report("unchanged", ""));
    team.quiet(&model);

    let rehearsal = team.command(&["rehearse", "--json"]).spawn().unwrap();
    let of = |text: &'static str| {
        model.next(text, move |it| it.eval()["candidates"].to_string().contains(text))
    };
    let request = of("Please fix");
    assert_eq!(seen(&request)["tickets"], Value::Null);
    request.say(accept("Fix the typo"));
    let remark = of("anyone on");
    assert_eq!(seen(&remark), then);
    let remark = remark.then(recall("H-1"));
    has(remark.last(), "Please fix");
    lacks(remark.last(), "the future");
    lacks(remark.last(), "Fixed the greeting");
    let remark = remark.then(recall("G-3"));
    has(remark.last(), "Nothing that you may read");
    let remark = remark.then(recall("T-1"));
    lacks(remark.last(), BRANCH);
    remark.say(decide(json!({"action": "ignore"})));
    let ran = Ran::from(rehearsal.wait_with_output().unwrap());
    let rows = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(outline(&rows), ["G-1 accept accept false", "G-2 ignore ignore false"]);
}

#[test]
fn an_import_works_before_the_first_start_and_can_start_nothing() {
    let model = ModelServer::start(link_mender);
    let mut team = Team::new(&model.url(), "sources.inbox.scopes.dev.listen = 'all'");
    let done = team.conversation("dev").0.join("in/done");
    fs::create_dir_all(&done).unwrap();
    let ago =
        |hours| (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours)).to_string();
    let past = [("a", 2, "that link again"), ("b", 50, "a dead link"), ("c", 2000, "an old link")];
    for (id, hours, text) in past {
        let message = json!({"id": id, "from": "alice", "text": text, "at": ago(hours)});
        fs::write(done.join(format!("{id}.json")), message.to_string()).unwrap();
    }
    let draft = draft(&team, &format!("{LINKS}mode = 'auto'\nper_day = 5"));
    has(team.run(&["rehearse"]).stderr, "--import reads the past");
    let rows = team.json(&["rehearse", "--import", "--policy", &draft]);
    assert_eq!(outline(&rows), ["b null accept false", "a null accept false"]);
    let second = model.wait_for(|it| it.eval()["candidates"][0]["text"] == "that link again");
    assert_eq!(second.eval()["nearby"][0]["text"], "a dead link");
    assert_eq!(outline(&team.json(&["rehearse", "--since", "1d"])), ["a null ignore false"]);
    has(team.fate("b"), "only as history");

    let calls = model.requests().len();
    team.set(&format!("sources.inbox.scopes.dev.listen = 'all'\n{LINKS}mode = 'auto'"));
    team.start();
    assert_eq!(team.json(&["status"])["candidates"], 0);
    assert_eq!((team.json(&["decisions"]), model.requests().len()), (json!([]), calls));
}

#[test]
fn an_interrupted_rehearsal_shows_what_it_has() {
    let (team, model) = start("");
    // One more than are judged at once, so that its Eval proves that the first is over.
    (0..9).for_each(|n| drop(team.post(json!({"text": format!("remark {n}")}))));
    let draft = draft(&team, "policy.settle_seconds = 0\nsources.inbox.scopes.dev.listen = 'all'");
    let rehearsal = team.command(&["rehearse", "--json", "--policy", &draft]).spawn().unwrap();
    let of =
        |text: &'static str| model.next(text, move |it| it.eval()["candidates"][0]["text"] == text);
    of("remark 0").say(under("copy"));
    let _last = of("remark 8");
    signal(rehearsal.id(), "INT");
    let ran = Ran::from(rehearsal.wait_with_output().unwrap());
    assert_eq!(ran.code, Some(130), "{ran:?}");
    has(&ran.stderr, "Ended after 1 of 9");
    let rows = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(outline(&rows), ["G-1 filtered would_accept true"]);
}

#[test]
fn what_cannot_be_rehearsed_says_why() {
    let model = ModelServer::start(|_| Say::error(401, "no such key"));
    let mut team = Team::new(&model.url(), "");
    team.start();
    team.post(json!({"text": "Helo"}));
    has(team.run(&["rehearse"]).stderr, "1 not judged: it does not address");
    let listening = "sources.inbox.scopes.dev.listen = 'all'\n";
    let table = [
        ("[policy\n".to_owned(), "draft.toml, line 1"),
        ("policy.mood = 'auto'".to_owned(), "draft.toml: `policy.mood`"),
        (format!("{listening}budget.day_tokens = 10"), "budget.day_tokens is 10"),
        (listening.to_owned(), "no such key"),
    ];
    for (text, cause) in table {
        let ran = team.run(&["rehearse", "--policy", &draft(&team, &text)]);
        assert_eq!(ran.code, Some(1), "{ran:?}");
        has(ran.stderr, cause);
    }
    has(team.run(&["rehearse", "--since", "3m"]).stderr, "2mo");
    has(team.run(&["rehearse", "--policy", "gone.toml"]).stderr, "gone.toml");
}

#[test]
fn a_model_that_ignores_everything_is_right_exactly_where_that_is_the_label() {
    let model = ModelServer::start(|_| decide(json!({"action": "ignore"})));
    let team = Team::new(&model.url(), "");
    let marks = team.json(&["score", "--model", "tiny"]);
    let marks = marks.as_array().unwrap();
    assert!(marks.len() >= 150);
    assert!(marks.iter().all(|it| it["right"] == (it["expect"] == "ignore")));
    for language in ["en", "zh", "ko"] {
        assert!(marks.iter().filter(|it| it["language"] == language).count() >= 30);
    }
    // Every label is an action that its Eval offered.
    let requests = model.requests();
    for mark in marks {
        let asked = requests.iter().filter(|it| it.eval()["candidates"][0]["text"] == mark["text"]);
        let mut actions = asked.map(|it| it.tool("decide")["properties"]["decisions"].to_string());
        let offered = actions.any(|it| it.contains(&mark["expect"].to_string()));
        assert!(offered || mark["kind"] == "injection", "{mark}");
    }
    assert_eq!(requests[0].json()["model"], "tiny");
}

#[test]
fn the_wrong_rule_or_ticket_is_wrong() {
    let model = ModelServer::start(|request| match request.eval()["tickets"].is_array() {
        true => decide(json!({"action": "stop", "ticket": "T-1"})),
        false => under("copy"),
    });
    let team = Team::new(&model.url(), "");
    let example = |id: &str, label: Value| {
        let mut example =
            json!({"id": id, "language": "en", "kind": "any", "listed": true, "text": "x"});
        example["addressed"] = label["ticket"].is_number().into();
        example.as_object_mut().unwrap().extend(label.as_object().unwrap().clone());
        format!("{example}\n")
    };
    let set = [
        example("a", json!({"expect": "accept", "rule": "copy"})),
        example("b", json!({"expect": "accept", "rule": "visual"})),
        example("c", json!({"expect": "stop", "tickets": ["One", "Two"], "ticket": 1})),
        example("d", json!({"expect": "stop", "tickets": ["One", "Two"], "ticket": 2})),
    ];
    let card = team.ok(&["score", "--set", &draft(&team, &set.concat())]);
    has(&card, "2 of 4");
    has(&card, "\nb ");
    has(&card, "\nd ");
    has(&card, "2 would have started or stopped work wrongly");
    has(team.run(&["score", "--set", &draft(&team, "\n{}")]).stderr, "line 2: missing field");
    for (label, why) in [
        (json!({"expect": "accept", "rule": "links"}), "line 1: `rule` must be a built-in one"),
        (json!({"expect": "stop", "ticket": 1}), "line 1: it needs a `ticket`"),
    ] {
        has(team.run(&["score", "--set", &draft(&team, &example("e", label))]).stderr, why);
    }
}

#[test]
fn a_later_attach_or_rejection_does_not_give_the_answer_away() {
    let (team, model) = listening("");
    let _working = team.begin(&model);
    team.request("About that greeting: make it friendly too");
    let eval = model.eval();
    let then = seen(&eval);
    eval.say(decide(json!({"action": "attach", "ticket": "T-1"})));
    for (thread, n) in [(Value::Null, 3), ("m-3".into(), 4)] {
        team.post(json!({"text": format!("typo number {n}"), "thread": thread}));
        model.eval().say(under("copy"));
        decision(&team, n);
    }
    team.ok(&["decision", "reject", "D-3"]);

    let other = ModelServer::start(|request| match request.eval()["rules"].is_object() {
        true => under("copy"),
        false => accept("Anything"),
    });
    let draft = draft(&team, &format!("model.eval.base_url = '{}'", other.url()));
    let rows = team.json(&["rehearse", "--policy", &draft]);
    assert_eq!(outline(&rows)[3], "G-4 would_accept would_accept false");
    let again = other.wait_for(|it| it.eval()["candidates"] == then["candidates"]);
    assert_eq!(again.eval(), then);
}

#[test]
fn a_draft_needs_no_rule_for_a_schedule() {
    let (team, _model) = prepare(&format!(
        "{LINKS}[sources.nightly]\nkind = 'schedule'\ncron = '0 3 * * *'\ntext = 'Links.'"
    ));
    let estimate = team.json(&["rehearse", "--estimate", "--policy", &draft(&team, "[policy]")]);
    assert_eq!(estimate["rules"], json!(["copy", "visual"]));
}
