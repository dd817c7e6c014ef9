use domain::memory::*;
use domain::{Audience, Credentials, FactId};

fn chat(place: &str) -> Audience {
    Audience { source: "chat".into(), place: place.into() }
}

fn fact(id: usize, text: &str, audiences: &[&str]) -> Fact {
    let origin =
        FactOrigin { ticket: None, requester: "alice".into(), audience: None, at: <_>::default() };
    Fact {
        id: FactId(id as i64),
        repo: "widgets".into(),
        text: text.into(),
        pending: false,
        audiences: audiences.iter().map(|place| chat(place)).collect(),
        replaces: None,
        confirmed_by: None,
        origin,
    }
}

fn apply(facts: &mut Vec<Fact>, fact: Fact) -> Result<(), String> {
    let Kept { fact, obsolete } = keep(facts, fact)?;
    facts.retain(|it| it.id != fact.id && !obsolete.contains(&it.id));
    facts.push(fact);
    Ok(())
}

fn texts(facts: &[Fact], place: &str) -> Vec<String> {
    told(facts, |it| *it == chat(place)).iter().map(|fact| fact.text.clone()).collect()
}

#[test]
fn a_text_is_one_visible_line_of_bounded_length() {
    let read = |text: &str| wording(text, &Credentials::new([]));
    assert_eq!(read(" Run\r\n`make\u{200b} test`.\n").as_deref(), Ok("Run `make test`."));
    assert!(read("\u{200b} ").unwrap_err().contains("empty"));
    assert!(read(&"字".repeat(FACT_CHARS)).is_ok());
    for long in ["字".repeat(FACT_CHARS + 1), "a ".repeat(FACT_CHARS)] {
        assert!(read(&long).unwrap_err().contains("at most 300"));
    }
}

#[test]
fn a_correction_holds_only_where_it_reaches() {
    let mut facts = vec![fact(1, "old", &[])];
    for (id, text) in [(2, "new"), (3, "newer")] {
        let replaces = Some(FactId(id as i64 - 1));
        apply(&mut facts, Fact { replaces, ..fact(id, text, &["dev"]) }).unwrap();
        assert_eq!([texts(&facts, "dev"), texts(&facts, "ops")], [[text], ["old"]]);
    }
    let shared = Fact { audiences: Vec::new(), ..facts[1].clone() };
    apply(&mut facts, shared).unwrap();
    assert_eq!(facts, [fact(3, "newer", &[])]);
}

#[test]
fn a_correction_in_words_that_are_already_kept_removes_what_it_corrects() {
    let mut facts = vec![fact(1, "npm", &[])];
    for (id, text) in [(2, "pnpm"), (3, "npm")] {
        let replaces = Some(FactId(id as i64 - 1));
        apply(&mut facts, Fact { replaces, ..fact(id, text, &["dev"]) }).unwrap();
        assert_eq!(texts(&facts, "dev"), [text]);
    }
    assert_eq!(facts, [fact(1, "npm", &[])]);
}

#[test]
fn a_person_who_adds_a_workers_fact_confirms_it() {
    let mut facts = vec![fact(1, "npm", &[])];
    let confirmed = |id| Fact { confirmed_by: Some("bob".into()), ..fact(id, "npm", &[]) };
    for again in [confirmed(2), fact(3, "npm", &[])] {
        apply(&mut facts, again).unwrap();
        assert_eq!(facts, [confirmed(1)]);
    }
}

#[test]
fn a_full_shelf_takes_corrections_and_holds_up_no_other() {
    let mut facts: Vec<_> = (0..PER_SHELF).map(|n| fact(n, &n.to_string(), &["dev"])).collect();
    let more = fact(100, "more", &["dev"]);
    assert!(apply(&mut facts, more.clone()).unwrap_err().contains("is full"));
    apply(&mut facts, Fact { replaces: Some(FactId(0)), ..more }).unwrap();
    apply(&mut facts, fact(101, "for all", &[])).unwrap();
    assert_eq!(texts(&facts, "dev")[..2], ["for all", "1"]);
}

#[test]
fn a_fact_changes_nothing_for_those_whom_it_does_not_reach() {
    const READERS: [&[&str]; 4] = [&[], &["dev"], &["ops"], &["dev", "ops"]];
    for seed in 0..50 {
        let (mut random, mut facts) = (fastrand::Rng::with_seed(seed), Vec::new());
        for id in 1..150 {
            let (text, readers) = (random.u8(..60).to_string(), READERS[random.usize(..4)]);
            let replaces = (random.u8(..3) == 0).then(|| FactId(random.i64(0..id as i64)));
            let new = Fact { pending: random.u8(..4) == 0, replaces, ..fact(id, &text, readers) };
            let before = ["dev", "ops"].map(|place| (place, texts(&facts, place)));
            let _ = apply(&mut facts, new.clone());
            for (place, before) in before {
                let after = texts(&facts, place);
                let reaches = !new.pending && readers.iter().all(|it| *it == place);
                assert!(reaches || after == before, "seed {seed}, fact {id}");
                let distinct = std::collections::BTreeSet::from_iter(&after).len();
                assert!(distinct == after.len() && distinct <= 2 * PER_SHELF, "seed {seed}");
            }
        }
    }
}
