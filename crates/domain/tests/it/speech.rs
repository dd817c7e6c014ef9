use std::collections::BTreeSet;

use domain::{Effect, Language, Outcome, Spending, Ticket, speech};

use crate::{NOW, ended_as, in_review, with, working};

/// What no translation may lose: values filled in, commands, settings and the like.
fn facts(sentence: &str) -> BTreeSet<&str> {
    let between = |open, close| {
        sentence
            .split(open)
            .skip(1)
            .step_by(if open == close { 2 } else { 1 })
            .filter_map(move |it| it.split(close).next())
    };
    let fixed = ["/retry", "/stop", "UTC", "exit 0"].into_iter().filter(|it| sentence.contains(it));
    between('{', '}').chain(between('`', '`')).chain(fixed).collect()
}

/// It reads the source, so that a new sentence cannot be left out.
#[test]
fn every_sentence_has_the_same_facts_in_all_three_languages() {
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let parts = source.join("speech").read_dir().unwrap().map(|it| it.unwrap().path());
    let files = parts.chain([source.join("speech.rs")]);
    let texts: Vec<_> = files.map(|it| std::fs::read_to_string(it).unwrap()).collect();
    let calls: Vec<_> = texts.iter().flat_map(|it| it.split("say!(").skip(1)).collect();
    assert!(calls.len() > 40);
    for call in calls {
        let mut literals = call.split('"').skip(1).step_by(2);
        let [english, chinese, korean] = [(); 3].map(|()| literals.next().unwrap());
        assert_eq!([facts(chinese), facts(korean)], [facts(english), facts(english)], "{english}");
        if !english.split(['{', '}']).step_by(2).any(|it| it.contains(char::is_alphabetic)) {
            continue;
        }
        let scripts = [english, chinese, korean].map(|it| {
            let has =
                |range: std::ops::RangeInclusive<char>| it.chars().any(|c| range.contains(&c));
            (has('一'..='鿿'), has('가'..='힣'))
        });
        assert_eq!(scripts, [(false, false), (true, false), (false, true)], "{english}");
    }
}

#[test]
fn a_ticket_speaks_its_requesters_language() {
    let status = |mut ticket: Ticket, language| {
        ticket.language = language;
        speech::status(&ticket).replace("https://forge.example/7", "URL")
    };
    assert_eq!(status(in_review(), Language::English), "T-1 (Fix the label) waits for review. URL");
    assert_eq!(status(in_review(), Language::Chinese), "T-1（Fix the label）正在等待评审。 URL");
    assert_eq!(
        status(ended_as(Outcome::Merged), Language::Korean),
        "T-1 (Fix the label): 병합됨. URL"
    );
}

#[test]
fn giving_up_offers_only_what_would_help() {
    let closing = |effects: Vec<Effect>| match &effects[0] {
        Effect::Say { text, .. } => text.lines().last().unwrap().to_owned(),
        other => panic!("{other:?}"),
    };
    let reply = "Reply here to go on, or mention me with /retry or /stop.";
    assert_eq!(closing(working(1).fail("no disk", NOW)), reply);
    let mut ticket = with(working(1), |it| it.spend(Spending::default()));
    let retry = "The work so far is kept. Go on with /retry.";
    assert_eq!(closing(ticket.run_out("budget.ticket_steps", 1, NOW)), retry);
}
