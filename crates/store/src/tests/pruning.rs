use domain::{Action, Fate, Filter, Message, Receipt, Spending, Strength, TicketId, TriggerId};
use jiff::{Timestamp, ToSpan};

use super::queries::add_history;
use super::summing::decide;
use super::{post, posted};
use crate::{Database, Exchange, Result, Tx, Wanted};

const GUARDED: u32 = 3;

fn day(number: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + (24 * number).hours()
}

fn chatter(tx: &Tx, id: &str, text: &str) -> Result<TriggerId> {
    let trigger = post(tx, id, id, text)?.id;
    tx.set_fate(trigger, Fate::Filtered(Filter::NotAddressed)).map(|()| trigger)
}

/// A message that Eval ignored, with a list of tools that is its own.
fn ignored(tx: &Tx, id: &str, text: &str) -> Result<()> {
    let trigger = post(tx, id, id, text)?.id;
    let decision = decide(tx, trigger, Action::Ignore, None)?;
    let eval = tx.add_eval(Spending::default(), text)?;
    let (model, system, turns) = ("model".into(), "Judge.".into(), vec![text]);
    tx.add_exchange(eval, &Exchange { model, system, tools: id.into(), turns })?;
    tx.execute("UPDATE decisions SET eval = ? WHERE id = ?", [eval.0, decision.0]).map(drop)
}

fn prune(tx: &Tx, before: Timestamp) -> Result<()> {
    let mut next = Some(TriggerId(0));
    while let Some(after) = next {
        next = tx.prune_messages(before, after, GUARDED)?;
    }
    while tx.prune_evals(before)? {}
    Ok(())
}

fn count(tx: &Tx, rows: &str) -> u64 {
    tx.value::<i64>(&format!("SELECT count(*) FROM {rows}"), []).unwrap().unsigned_abs()
}

#[test]
fn only_what_led_to_nothing_goes_and_it_is_known_when_it_comes_again() {
    let mut database = Database::in_memory().unwrap();
    let fill = |tx: &Tx| -> Result<()> {
        chatter(tx, "talk", "lunch")?;
        ignored(tx, "ignored", "lunch")?;
        let proposed = post(tx, "proposed", "proposed", "lunch")?.id;
        tx.settle(decide(tx, proposed, Action::Ignore, Some("Fix it"))?)?;
        decide(tx, post(tx, "unsettled", "unsettled", "lunch")?.id, Action::Unavailable, None)?;
        chatter(tx, "root", "lunch")?;
        tx.set_fate(post(tx, "root", "waiting", "lunch")?.id, Fate::Waiting(Strength::Explicit))?;
        ignored(tx, "last decided", "lunch")?;
        chatter(tx, "newest", "lunch").map(drop)
    };
    database.write(day(0), fill).unwrap();
    database.write(day(2), |tx| prune(tx, day(1))).unwrap();
    let check = |tx: &Tx| -> Result<()> {
        let kept = ["proposed", "unsettled", "root", "waiting", "last decided", "newest"];
        assert_eq!(posted(tx)?, kept);
        let lunch = Wanted { words: Some("lunch"), ..Wanted::default() };
        assert_eq!(tx.search(&lunch, TriggerId(i64::MAX), 100)?.len(), kept.len());
        assert_eq!((count(tx, "exchanges"), count(tx, "prompts"), count(tx, "evals")), (0, 0, 1));
        assert_eq!((tx.verdict_counts()?["ignore"], tx.verdicts_ever()?["ignore"]), (1, 2));

        let again = |source, text: &str| {
            let (place, id, from) = ("ops".into(), "talk".into(), "alice".into());
            tx.pruned_receipt(
                source,
                &Message { place, id, from, text: text.into(), ..<_>::default() },
            )
        };
        assert_eq!(again("inbox", "lunch")?, Some(Receipt::Replay));
        assert_eq!(again("inbox", "dinner")?, Some(Receipt::Conflict));
        assert_eq!(again("another", "lunch")?, None);
        Ok(())
    };
    database.read(check).unwrap();
}

#[test]
fn a_tickets_messages_stay_and_so_do_the_last_around_an_open_one() {
    let check = |tx: &Tx| -> Result<()> {
        (1..=2).try_for_each(|n| add_history(tx, n))?;
        let mut kept = posted(tx)?;
        (0..10).try_for_each(|n| chatter(tx, &format!("aside-{n}"), "lunch").map(drop))?;
        prune(tx, day(1))?;
        kept.extend(["aside-7", "aside-8", "aside-9"].map(String::from));
        assert_eq!(posted(tx)?, kept);
        Ok(())
    };
    Database::in_memory().unwrap().write(day(0), check).unwrap();
}

#[test]
fn a_transcript_is_whole_or_empty_at_every_step_of_pruning() {
    let check = |tx: &Tx| -> Result<()> {
        (1..=2).try_for_each(|n| add_history(tx, n))?;
        let (open, ended) = (TicketId(1), TicketId(2));
        for ticket in [open, ended] {
            (0..250).try_for_each(|n| tx.add_entry(ticket, &n))?;
            tx.add_note(ticket, "(delegate) bash make")?;
        }
        assert_eq!(tx.ended_with_steps(day(0))?, None);
        let mut emptied = 0;
        while let Some(ticket) = tx.ended_with_steps(day(1))? {
            assert_eq!(ticket, ended);
            emptied += u32::from(tx.empty_transcript(ticket)?);
            tx.prune_steps(ticket)?;
            assert!(tx.transcript::<serde_json::Value>(ticket)?.is_empty());
        }
        assert_eq!((emptied, count(tx, "timeline WHERE ticket = 2 AND kind = 'entry'")), (1, 0));
        assert_eq!(count(tx, "timeline WHERE ticket = 2 AND kind = 'note'"), 0);
        assert!(count(tx, "timeline WHERE ticket = 1 AND kind = 'entry'") >= 250);
        Ok(())
    };
    Database::in_memory().unwrap().write(day(0), check).unwrap();
}

#[test]
fn the_file_levels_off_and_the_counts_follow_the_rows() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut database = Database::in_memory().unwrap();
    let mut pages = Vec::new();
    for today in 0..40 {
        let fill = |tx: &Tx| -> Result<()> {
            for n in 0..60 {
                let text = Vec::from_iter((0..60).map(|_| format!("w{}", random.u16(..5_000))));
                let (id, text) = (format!("m-{today}-{n}"), text.join(" "));
                if random.bool() { ignored(tx, &id, &text)? } else { _ = chatter(tx, &id, &text)? }
            }
            Ok(())
        };
        database.write(day(today), fill).unwrap();
        let check = |tx: &Tx| -> Result<i64> {
            prune(tx, day(today - 5))?;
            let stored = count(tx, "triggers");
            assert_eq!(stored, 60 * (today as u64 + 1).min(6));
            assert_eq!(tx.fate_counts("inbox")?.values().sum::<u64>(), stored);
            assert_eq!(tx.verdict_counts()?["ignore"], count(tx, "decisions"));
            assert_eq!((count(tx, "search"), count(tx, "threads")), (stored, stored));
            tx.value("PRAGMA page_count", [])
        };
        pages.push(database.write(day(today), check).unwrap());
    }
    assert!(pages[39] < pages[19] * 11 / 10, "{pages:?}");
}

/// A row that pruning does not know of would make it fail, or be left pointing at nothing.
#[test]
fn pruning_knows_every_table_that_refers_to_what_it_deletes() {
    let sql = "SELECT DISTINCT t.name FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
               WHERE k.\"table\" IN ('triggers', 'threads', 'decisions', 'evals', 'replies')
               ORDER BY 1";
    let mut database = Database::in_memory().unwrap();
    let tables: Vec<String> = database.read(|tx| tx.all(sql, [], |row| row.get(0))).unwrap();
    let known =
        "decisions delays exchanges held inputs replies reviews subscriptions triggers unsettled";
    assert_eq!(tables.join(" "), known);
}
