//! What the daemon asks at every message, step or pass must not cost more as history grows. The
//! cost is counted in steps of SQLite's virtual machine, which shows a long walk along an index as
//! plainly as a scan of a table.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use domain::{
    Action, Decision, DecisionId, Fate, Filter, InputKind, Mandate, Proposal, Rank, Reach, Reply,
    ReplyKind, Report, Returned, Status, Strength, ThreadId, Ticket, TicketId, TriggerId,
};
use jiff::Timestamp;

use super::summing::decide;
use super::{ops, post};
use crate::{
    Database, FateKind, Outbound, ReplyId, ReplyState, Result, StoredReply, Tx, Verdict, Wanted,
};

const G: TriggerId = TriggerId(1);
const H: ThreadId = ThreadId(1);
const T: TicketId = TicketId(1);
const LAST: TriggerId = TriggerId(i64::MAX);

/// A request with all that it leaves behind, and some talk in the first Thread. The first Ticket
/// stays open and has a long life; the others have ended.
pub(super) fn add_history(tx: &Tx, n: u32) -> Result<()> {
    let id = format!("m-{n}");
    let request = post(tx, &id, &id, "fix it")?;
    tx.set_fate(request.id, Fate::Evaluated)?;
    let proposal = Proposal {
        title: "Fix it".into(),
        name: "fix".into(),
        repo: "widgets".into(),
        extent: None,
        rules: Vec::new(),
    };
    let mandate = Mandate {
        request: request.address(),
        requester: "alice".into(),
        audience: ops(),
        strength: Strength::Explicit,
        approver: None,
        repo: "widgets".into(),
        extent: None,
        rules: Vec::new(),
        paths: None,
        policy: String::new(),
    };
    let (mut ticket, _) =
        Ticket::accept(tx.next_ticket_id()?, &proposal, mandate, Default::default(), "", tx.now());
    if ticket.id != T {
        ticket
            .take_report(Report { status: Status::Ready, text: "Done".into() }, tx.now())
            .unwrap();
    }
    tx.save_ticket(&ticket)?;
    tx.subscribe(request.thread.id, ticket.id, &Reach::Whole)?;
    let decision = Decision {
        trigger: request.id,
        action: Action::Accept,
        strength: Strength::Explicit,
        reason: String::new(),
        proposal: Some(proposal),
        ticket: Some(ticket.id),
        policy: String::new(),
    };
    tx.add_decision(None, &decision)?;
    tx.note_delay(request.id)?;
    let reply = Reply {
        id: format!("r-{n}"),
        place: ops().place,
        thread: id.clone(),
        reply_to: id,
        to: "alice".into(),
        kind: ReplyKind::Result,
        text: "Done".into(),
        at: tx.now(),
        ticket: None,
        branch: None,
    };
    let (id, to, state) = (ReplyId(n.into()), request.address(), ReplyState::Sent);
    tx.add_reply(&StoredReply { id, to, ticket: Some(ticket.id), state, reply })?;

    let talk = post(tx, "m-1", &format!("talk-{n}"), "hm")?;
    tx.set_fate(talk.id, Fate::Delivered)?;
    tx.add_input(ticket.id, InputKind::FollowUp, talk.id)?;
    tx.add_notice(T, "news")?;
    tx.read_inputs(T)?;
    tx.add_entry(ticket.id, &"a step")?;
    tx.add_compaction(T, &["so far"])
}

macro_rules! queries {
    ($tx:ident: $($query:expr,)*) => {
        &[$((stringify!($query), |$tx| $query.map(drop))),*]
    };
}

type Query = (&'static str, fn(&Tx) -> Result<()>);

const HOT: &[Query] = queries![tx:
    post(tx, "m-1", "new", "hello"),
    tx.trigger(G),
    tx.trigger_by_message(&ops(), "unknown"),
    tx.triggers_named("https://chat.example/m-2"),
    tx.last_trigger(),
    tx.find_thread(H),
    tx.thread_before(H, LAST, 8),
    tx.thread_before(ThreadId(2), LAST, 8),
    tx.place_before(&ops(), LAST, 5),
    tx.opening(&tx.trigger(G)?.thread, LAST),
    tx.neighbours(&tx.trigger(TriggerId(3))?),
    tx.set_fate(G, Fate::Filtered(Filter::Own)),
    tx.set_returned(G, &Returned { by: T, reason: None }),
    tx.next_undecided(H, TriggerId(0)),
    tx.waiting_threads(16),
    tx.waiting_inferred(16),
    tx.waiting_untold(),
    tx.waiting_count(),
    tx.decisions_on(G),
    tx.decisions(5),
    tx.find_decision(DecisionId(1)),
    tx.last_policy(),
    tx.next_ticket_id(),
    tx.save_ticket(&tx.ticket(T)?),
    tx.open_tickets(),
    tx.open_tickets_on(&["widgets".into()], 8),
    tx.tickets_from(&ops(), "", 4),
    tx.tickets_from(&ops(), "no such words", 8),
    tx.running(),
    tx.running_on(&["widgets".into()]),
    tx.running_tickets(),
    tx.take_untold(),
    tx.next_pending(Rank::Person, &[]),
    tx.next_pending(Rank::Inferred, &["gadgets"]),
    tx.next_redelivery(),
    tx.subscribers(H),
    tx.reach(H, T),
    tx.threads_heard(TicketId(2)),
    tx.unread_follow_ups(TicketId(2)),
    tx.unsubscribe(T),
    tx.add_notice(T, "more news"),
    tx.has_unread(T, InputKind::FollowUp),
    tx.read_inputs(T),
    tx.follow_ups_read(T),
    tx.withdraw_follow_ups(TicketId(2)),
    tx.inputs_of(G),
    tx.add_entry(T, &"a step"),
    tx.timeline_before::<String>(T, i64::MAX, 5),
    tx.transcript::<String>(T),
    tx.transcript::<String>(TicketId(2)),
    tx.timeline::<String>(T, tx.last_moment()? - 1),
    tx.last_active(TicketId(2)),
    tx.last_reply(),
    tx.reply_by_message(&ops(), "unknown"),
    tx.reply_sent(ReplyId(1), "theirs"),
    tx.replies_to(G),
    tx.replies_in(H, ReplyId(0)),
    tx.replies_of(T),
    tx.add_effect("H-1", Some(T), &Outbound::Reply(ReplyId(1))),
    tx.due_effects(128),
    tx.next_effect(),
    tx.drop_effects(T),
    tx.today(),
    tx.paused(),
];

const NEWEST: DecisionId = DecisionId(i64::MAX);

/// All that the panel's pages ask. Some find a full page, and some nothing.
const BROWSED: &[Query] = queries![tx:
    tx.search(&Wanted::default(), LAST, 5),
    tx.search(&Wanted { words: Some("fix it"), ..Wanted::default() }, LAST, 5),
    tx.search(&Wanted { words: Some("fix 登录"), ..Wanted::default() }, LAST, 5),
    tx.search(&Wanted { source: Some("inbox"), ..Wanted::default() }, TriggerId(9), 5),
    tx.search(&Wanted { sender: Some("alice"), thread: Some(H), ..Wanted::default() }, LAST, 5),
    tx.search(&Wanted { fate: Some(FateKind::Filtered), ..Wanted::default() }, LAST, 5),
    tx.decisions_before(None, None, false, NEWEST, 5),
    tx.decisions_before(Some(Verdict::Accept), None, false, NEWEST, 5),
    tx.decisions_before(Some(Verdict::Stop), None, false, NEWEST, 5),
    tx.decisions_before(None, Some(Strength::Inferred), false, NEWEST, 5),
    tx.decisions_before(Some(Verdict::Accept), Some(Strength::Inferred), false, NEWEST, 5),
    tx.decisions_before(None, None, true, NEWEST, 5),
    tx.decisions_before(Some(Verdict::WouldAccept), None, true, NEWEST, 5),
    tx.is_unsettled(DecisionId(1)),
    tx.eval_of::<String>(DecisionId(1)),
    tx.tickets_in("completed", TicketId(i64::MAX), 5),
    tx.tickets_in("question", TicketId(i64::MAX), 5),
    tx.tickets_on(H, 5),
    tx.standing_since(T),
    tx.subscriptions(T),
    tx.scenes_after(T, 0, 5),
    tx.scenes_before(T, i64::MAX, 5),
    tx.scenes_before(TicketId(2), i64::MAX, 5),
    tx.scene::<String, ()>(T, 1),
    tx.last_check::<()>(T),
    tx.refusals_of(T, 5),
    tx.open_refusals(5),
    tx.heard_sources(),
    tx.fate_counts("inbox"),
    tx.state_counts(),
    tx.verdict_counts(),
    tx.unsettled_counts(),
    tx.day_counts(jiff::civil::date(1970, 1, 1)),
];

type History = fn(&Tx, u32) -> Result<()>;

fn costs(queries: &[Query], add: History, requests: u32) -> Vec<u64> {
    let mut database = Database::in_memory().unwrap();
    let now = Timestamp::UNIX_EPOCH;
    database.write(now, |tx| (1..=requests).try_for_each(|n| add(tx, n))).unwrap();
    let steps = Arc::new(AtomicU64::new(0));
    let counter = steps.clone();
    let count = move || counter.fetch_add(1, Ordering::Relaxed) == u64::MAX;
    database.connection.progress_handler(1, Some(count)).unwrap();
    let cost = |(_, query): &Query| {
        database.write(now, query).unwrap();
        steps.swap(0, Ordering::Relaxed)
    };
    queries.iter().map(cost).collect()
}

#[test]
fn hot_queries_cost_the_same_after_a_long_history() {
    assert_none_grows(HOT, add_history, 210, 500, 0);
}

#[test]
fn browsing_costs_the_same_after_a_long_history() {
    // A search reads a page of the index more here and there, at three steps each.
    assert_none_grows(BROWSED, add_history, 10, 500, 9);
}

#[test]
fn settling_costs_the_same_however_much_is_unsettled() {
    const SETTLING: &[Query] = queries![tx:
        tx.settle_repeats(post(tx, "again", "again", "typo 2")?.id),
        tx.settle_beside(post(tx, "m-3", "more", "and this")?.address()),
    ];
    let offer = |tx: &Tx, n| {
        let id = format!("m-{n}");
        let trigger = post(tx, &id, &id, &format!("typo {n}"))?;
        decide(tx, trigger.id, Action::Ignore, Some("Fix it")).map(drop)
    };
    assert_none_grows(SETTLING, offer, 10, 500, 9);
}

#[test]
fn listing_every_ticket_parses_no_body() {
    let explain = format!("EXPLAIN {}", crate::listing::ALL_ROWS);
    let opcodes = |tx: &Tx| tx.all(&explain, [], |row| row.get::<_, String>("opcode"));
    let opcodes = Database::in_memory().unwrap().read(opcodes).unwrap();
    assert!(!opcodes.iter().any(|it| it.contains("Func") || it.contains("Sort")), "{opcodes:?}");
}

fn assert_none_grows(queries: &[Query], add: History, few: u32, many: u32, slack: u64) {
    let (short, long) = (costs(queries, add, few), costs(queries, add, many));
    assert!(short.iter().all(|&steps| steps > 0));
    let grown: Vec<_> = (queries.iter().zip(short).zip(long))
        .filter(|((_, short), long)| *long > short + slack)
        .map(|(((name, _), short), long)| format!("{name}: from {short} to {long} steps"))
        .collect();
    assert!(grown.is_empty(), "{grown:#?}");
}

#[test]
fn a_pending_ticket_is_read_for_a_hold_only_once_after_each_change() {
    let untold = |tx: &Tx| tx.take_untold().map(|it| it.len());
    let counts = Database::in_memory().unwrap().write(Timestamp::UNIX_EPOCH, |tx| {
        add_history(tx, 1)?;
        let (first, second) = (untold(tx)?, untold(tx)?);
        tx.save_ticket(&tx.ticket(T)?)?;
        Result::<_>::Ok([first, second, untold(tx)?])
    });
    assert_eq!(counts.unwrap(), [1, 0, 1]);
}
