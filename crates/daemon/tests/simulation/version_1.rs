//! A store as version 1 left it, with rows in every table and every form of stored JSON. Each later
//! migration, and each change to a stored type, must keep it readable. Once it is released, the dump
//! never changes.

use agent::Entry;
use domain::{Fate, Filter, Strength, ThreadId, TicketId, TriggerId};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use store::{Database, Happening, ReplyId, Tx};

const DUMP: &str = include_str!("version-1.sql");

/// The JSON in a column of the dump, before any migration.
fn dumped(query: &str) -> Vec<Value> {
    let connection = rusqlite::Connection::open_in_memory().unwrap();
    connection.execute_batch(DUMP).unwrap();
    let mut statement = connection.prepare(query).unwrap();
    let rows = statement.query_map([], |row| row.get::<_, String>(0)).unwrap();
    rows.map(|text| serde_json::from_str(&text.unwrap()).unwrap()).collect()
}

/// Later versions may add fields, but lose none.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().all(|(key, it)| holds(&now[key], it))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[track_caller]
fn assert_whole(read: impl IntoIterator<Item = impl Serialize>, query: &str) {
    let (now, then) = (json!(Vec::from_iter(read)), dumped(query));
    assert!(!then.is_empty(), "{query} finds nothing");
    assert!(holds(&now, &json!(then)), "{query}\nwas {}\n is {now}", json!(then));
}

fn with_migrated_store(check: impl FnOnce(&Tx) -> store::Result<()>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(DUMP).unwrap();
    let sql = "SELECT json_quote(max(day) || 'T23:59:59Z') FROM days";
    let later_that_day: Timestamp = serde_json::from_value(dumped(sql).remove(0)).unwrap();
    Database::open(&path).unwrap().write(later_that_day, check).unwrap();
}

#[test]
fn messages_decisions_and_replies_read_back_whole() {
    with_migrated_store(|tx| {
        let ids: Vec<_> = (1..=tx.last_trigger()?.0).map(TriggerId).collect();
        let each = |read: fn(&Tx, TriggerId) -> Value| ids.iter().map(move |&id| read(tx, id));
        assert_whole(
            each(|tx, id| {
                let it = tx.trigger(id).unwrap().message;
                let (addressee, at) =
                    (it.addressee.to_string(), it.at.map(|at| at.as_millisecond()));
                json!([
                    [
                        it.place,
                        it.visibility,
                        it.scope,
                        it.id,
                        it.thread,
                        it.reply_to,
                        it.from,
                        it.name
                    ],
                    [u8::from(it.bot), u8::from(it.own), addressee, at, it.url, it.repo, it.text],
                    [it.event, it.attachments],
                ])
            }),
            "SELECT json_array(
                 json_array(s.name, visibility, scope, message_id, root, reply_to, sender, g.name),
                 json_array(bot, own, addressee, at, url, repo, text),
                 json_array(json(event), json(coalesce(attached, '[]'))))
             FROM triggers g JOIN threads h ON h.id = thread JOIN places s ON s.id = g.place
             ORDER BY g.id",
        );
        let returned = each(|tx, id| json!(tx.returned(id).unwrap()));
        assert_whole(returned, "SELECT coalesce(returned, 'null') FROM triggers ORDER BY id");
        let fates = ids.iter().map(|&id| tx.fate(id)).collect::<Result<Vec<_>, _>>()?;
        let filtered = Fate::Filtered(Filter::UnlistedBot);
        let waiting = Fate::Waiting(Strength::Explicit);
        for fate in [filtered, waiting, Fate::Parked, Fate::Evaluated, Fate::Delivered] {
            assert!(fates.contains(&fate), "no message is {fate:?}");
        }
        assert_whole(
            ids.iter().flat_map(|&id| tx.inputs_of(id).unwrap()).map(|it| it.kind.to_string()),
            "SELECT json_quote(kind) FROM inputs WHERE trigger IS NOT NULL ORDER BY trigger, id",
        );

        let decisions = tx.decisions(u32::MAX)?.into_iter().map(|it| it.decision);
        assert_whole(decisions, "SELECT body FROM decisions ORDER BY id");
        let replies = (1..=tx.last_reply()?.0).map(|id| tx.reply(ReplyId(id)).unwrap());
        assert_whole(
            replies.map(|it| (it.state, it.reply)),
            "SELECT json_array(state, json(body)) FROM replies ORDER BY id",
        );
        let effects = tx.due_effects(u32::MAX)?.into_iter().map(|it| it.outbound);
        assert_whole(
            effects,
            "SELECT body FROM effects WHERE id IN (SELECT min(id) FROM effects GROUP BY lane)
             ORDER BY due, id",
        );
        Ok(())
    });
}

#[test]
fn tickets_and_their_transcripts_read_back_whole() {
    with_migrated_store(|tx| {
        let tickets = crate::all_tickets(tx)?;
        assert_whole(&tickets, "SELECT body FROM tickets ORDER BY id");
        let stages = tickets.iter().map(|it| it.stage());
        assert_whole(stages, "SELECT json_quote(stage) FROM tickets ORDER BY id");
        let threads = dumped("SELECT json_quote(id) FROM threads ORDER BY id");
        let subscribers =
            threads.iter().flat_map(|id| tx.subscribers(ThreadId(id.as_i64().unwrap())).unwrap());
        let reaches = subscribers.map(|(_, reach)| reach);
        assert_whole(reaches, "SELECT reach FROM subscriptions ORDER BY thread, ticket");

        let moments = tx.timeline::<Entry>(TicketId(1), 0)?.into_iter();
        let moments = moments.map(|moment| match moment.happening {
            Happening::Entry(entry) => json!(entry),
            Happening::Compacted(entries) => json!(entries),
            Happening::Note(note) => json!(note),
        });
        assert_whole(moments, "SELECT body FROM timeline ORDER BY id");
        assert_eq!(tx.transcript::<Entry>(TicketId(1))?.len(), 2);
        Ok(())
    });
}

#[test]
fn the_policy_the_day_and_the_switches_read_back_whole() {
    with_migrated_store(|tx| {
        assert_whole(tx.last_policy()?, "SELECT body FROM policies");
        assert_whole(tx.rosters()?, "SELECT json_array(source, json(body)) FROM rosters");
        assert_whole(tx.positions("forge")?, "SELECT json_array(key, value) FROM positions");
        assert_whole(
            [tx.today()?],
            "SELECT json_object('tokens', tokens, 'inferred', inferred) FROM days
             ORDER BY day DESC LIMIT 1",
        );
        assert!(tx.paused()? && tx.waiting_count()? > 0);
        Ok(())
    });
}

/// Each of these is somewhere in the dump, as a JSON key or value.
const FORMS: &str = "history approval ci conflict opened merged closed whole senders context \
                     working waiting publishing question review blocked failed completed dropped \
                     stopped pending running no_check passed reply react publish";

fn lacks(dump: &str) -> Vec<&'static str> {
    let forms = FORMS.split(' ').filter(|form| !dump.contains(&format!("\"{form}\"")));
    let tables = include_str!("../../../store/migrations/001-initial.sql").split("CREATE TABLE ");
    let tables = tables.skip(1).filter_map(|it| it.split(' ').next());
    let empty = tables.filter(|table| !dump.contains(&format!("INSERT INTO {table} ")));
    let fates = ["'unlisted_bot'", "'waiting','explicit'", "'parked',NULL"];
    forms.chain(empty).chain(fates.into_iter().filter(|it| !dump.contains(it))).collect()
}

#[test]
fn the_dump_has_every_table_and_form() {
    assert_eq!(lacks(DUMP), [""; 0]);
}
