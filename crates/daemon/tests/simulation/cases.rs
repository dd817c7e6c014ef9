//! Situations that chance seldom builds, or whose right outcome is more than an invariant.

use daemon::commands::{self, Assigned, Context, Seat, Terms, Viewer};
use domain::{
    Addressee, Budget, DecisionId, Fate, InputKind, Message, Outcome, Policy, Report, SourcePolicy,
    Spending, Status, ThreadId, Ticket, TicketId, TriggerId,
};
use jiff::Timestamp;
use serde_json::{Value, json};
use store::{Database, ReplyId, ReplyState, Signal};

use crate::settings::{CREDENTIAL, names, terms};

pub const H1: ThreadId = ThreadId(1);

pub struct Rig {
    database: Database,
    pub terms: Terms,
}

impl Rig {
    pub fn new() -> Self {
        let inbox = SourcePolicy { allow: names(&["alice", "bob"]), ..SourcePolicy::default() };
        let sources = [("inbox".into(), inbox)].into();
        let policy = Policy { sources, repos: names(&["widgets"]), ..Policy::default() };
        Self {
            database: Database::in_memory().unwrap(),
            terms: terms(policy, Budget::default(), 4),
        }
    }

    /// alice has asked for these, in one message.
    pub fn with_tickets(titles: &[&str]) -> Self {
        let mut rig = Self::new();
        rig.write("alice", "m-1", "fix these");
        rig.judge(H1, titles.iter().map(|title| accept(title)));
        rig
    }

    pub fn run<T>(&mut self, command: impl FnOnce(&Context) -> store::Result<T>) -> T {
        let terms = &self.terms;
        self.database.write(Timestamp::UNIX_EPOCH, |tx| command(&Context { tx, terms })).unwrap()
    }

    /// In the Thread of `m-1`. Only that one addresses the agent.
    pub fn write(&mut self, from: &str, id: &str, text: &str) -> TriggerId {
        let message = Message {
            place: "ops".into(),
            scope: "ops".into(),
            id: id.into(),
            thread: Some("m-1".into()),
            reply_to: None,
            from: from.into(),
            bot: false,
            addressee: if id == "m-1" { Addressee::Agent } else { Addressee::Nobody },
            text: text.into(),
            ..Message::default()
        };
        self.run(|cx| commands::receive(cx, "inbox", message).and(cx.tx.last_trigger()))
    }

    /// With no decision, the Eval ends as unavailable.
    pub fn judge(&mut self, thread: ThreadId, decisions: impl IntoIterator<Item = Value>) {
        let eval = self.run(|cx| commands::open_eval(cx, &[thread])).unwrap();
        let judgements = match Vec::from_iter(decisions) {
            none if none.is_empty() => eval.case.unavailable("No answer."),
            decisions => eval.case.check(&json!({"decisions": decisions}).to_string()).unwrap(),
        };
        self.run(|cx| commands::conclude_eval(cx, &eval, &judgements, Spending::default()));
    }

    /// One step of a Ticket's Worker, which is launched if need be.
    pub fn step<T>(&mut self, id: i64, act: impl FnOnce(&mut Assigned) -> store::Result<T>) -> T {
        let number = self.ticket(id).assignment().number;
        self.run(|cx| commands::plan(cx, true, 1));
        let step = |it: &mut Assigned| it.begin_step(Vec::new()).and_then(|_| act(it));
        self.run(|cx| Seat { ticket: TicketId(id), number }.take(cx, None, step)).unwrap()
    }

    pub fn report(&mut self, id: i64, status: Status) {
        self.step(id, |it| it.report(Report { status, text: "Done.".into() })).unwrap();
    }

    pub fn ticket(&mut self, id: i64) -> Ticket {
        self.run(|cx| cx.tx.ticket(TicketId(id)))
    }

    fn fate(&mut self, trigger: TriggerId) -> Fate {
        self.run(|cx| cx.tx.fate(trigger))
    }

    pub fn said(&mut self) -> Vec<String> {
        let replies = self.run(|cx| cx.tx.replies_in(H1, ReplyId::default()));
        replies.iter().map(|it| it.reply.kind.to_string()).collect()
    }
}

pub fn accept(title: &str) -> Value {
    json!({"candidate": 1, "action": "accept", "title": title})
}

fn attach(ticket: &str) -> Value {
    json!({"candidate": 1, "action": "attach", "ticket": ticket})
}

#[test]
fn a_request_with_three_quick_corrections_is_one_ticket_that_gets_them_all() {
    let mut rig = Rig::new();
    rig.write("alice", "m-1", "make it red");
    let mut corrections = vec![rig.write("alice", "m-2", "no, blue")];
    let eval = rig.run(|cx| commands::open_eval(cx, &[H1])).unwrap();
    corrections.extend(["m-3", "m-4"].map(|id| rig.write("alice", id, "no, green")));
    let judgements = eval.case.check(&json!({"decisions": [accept("Red")]}).to_string()).unwrap();
    rig.run(|cx| commands::conclude_eval(cx, &eval, &judgements, Spending::default()));

    for correction in corrections {
        let inputs = rig.run(|cx| cx.tx.inputs_of(correction));
        let inputs: Vec<_> = inputs.iter().map(|it| (it.ticket, it.kind)).collect();
        assert_eq!(inputs, [(TicketId(1), InputKind::FollowUp)]);
    }
    assert_eq!(rig.said(), ["acknowledgement"]);
}

#[test]
fn thanks_on_an_ended_ticket_gets_no_reply() {
    let mut rig = Rig::with_tickets(&["One"]);
    rig.report(1, Status::Ready);
    rig.write("alice", "m-2", "thanks");
    rig.report(1, Status::Unchanged);
    assert_eq!(rig.ticket(1).outcome(), Some(Outcome::Completed));
    assert_eq!(rig.said(), ["acknowledgement", "result"]);
}

#[test]
fn a_follow_up_that_eval_has_settled_does_not_return_through_a_second_ticket() {
    let mut rig = Rig::with_tickets(&["One", "Two"]);
    let follow_up = rig.write("alice", "m-2", "and a third thing");
    rig.step(1, |it| it.hand_back("Other work.", None)).unwrap();
    rig.judge(H1, [accept("Three")]);
    rig.run(|cx| commands::write_to(cx, TicketId(2), "root", "/stop".into())).unwrap();
    assert_eq!(rig.fate(follow_up), Fate::Evaluated);
}

#[test]
fn a_worker_is_woken_when_the_gate_filters_what_it_handed_back() {
    let mut rig = Rig::with_tickets(&["One"]);
    let follow_up = rig.write("bob", "m-2", "and another thing");
    rig.step(1, |it| it.hand_back("Other work.", None)).unwrap();
    rig.terms.policy.sources.get_mut("inbox").unwrap().allow.remove("bob");
    let signals = rig.run(|cx| commands::open_eval(cx, &[H1]).map(|_| cx.tx.take_signals()));
    assert!(matches!(rig.fate(follow_up), Fate::Filtered(_)));
    assert!(signals.contains(&Signal::Ticket(TicketId(1))));
}

#[test]
fn withdrawing_an_ask_stops_only_what_it_started() {
    let mut rig = Rig::with_tickets(&["One"]);
    let ask = rig.run(|cx| commands::ask(cx, "root", "T-1, and more".into(), "widgets".into()));
    rig.judge(ask.thread, [attach("T-1"), accept("More")]);
    rig.run(|cx| commands::withdraw(cx, ask.thread, "root"));
    assert_eq!([1, 2].map(|id| rig.ticket(id).is_stopped()), [false, true]);
}

#[test]
fn an_unavailable_hand_back_can_be_evaluated_again() {
    let mut rig = Rig::with_tickets(&["One"]);
    let ask = rig.run(|cx| commands::ask(cx, "root", "like T-1".into(), "widgets".into()));
    rig.judge(ask.thread, [attach("T-1")]);
    assert!(rig.run(|cx| commands::evaluate_again(cx, DecisionId(2))).is_err());
    rig.step(1, |it| it.hand_back("Other work.", None)).unwrap();
    rig.judge(ask.thread, []);
    let again = rig.run(|cx| commands::evaluate_again(cx, DecisionId(3)));
    assert!(matches!(again, Ok(Fate::Waiting(_))), "{again:?}");
}

#[test]
fn an_echo_under_a_shared_account_does_not_pass_for_that_person() {
    let mut rig = Rig::with_tickets(&["One"]);
    let own = rig.run(|cx| cx.tx.reply(ReplyId(1))).reply;
    rig.write("alice", &own.id, &own.text);
    let viewer = Viewer::of(&rig.ticket(1));
    let thread = rig.run(|cx| commands::recall(cx, &viewer, "H-1")).unwrap();
    let request = json!({"ref": "G-1", "from": "alice", "text": "fix these"});
    let thread: Value = serde_json::from_str(&thread).unwrap();
    assert_eq!(thread["messages"], json!([request, {"agent": own.text}]));
}

#[test]
fn a_stop_from_elsewhere_is_confirmed_where_it_drops_an_unsent_result() {
    let mut rig = Rig::with_tickets(&["One"]);
    rig.report(1, Status::Ready);
    for text in ["one more thing", "/stop"] {
        rig.run(|cx| commands::write_to(cx, TicketId(1), "root", text.into())).unwrap();
    }
    let replies = rig.run(|cx| cx.tx.replies_in(H1, ReplyId::default()));
    let unsent = replies.iter().filter(|it| it.state == ReplyState::Pending);
    assert_eq!(Vec::from_iter(unsent.map(|it| &it.reply.text)), ["Stopped T-1: One"]);
}

#[test]
fn an_attach_from_another_audience_shares_no_answer_that_was_given_there() {
    let mut rig = Rig::with_tickets(&["One"]);
    let ask = rig.run(|cx| commands::ask(cx, "root", "like T-1".into(), "widgets".into()));
    let answer = json!({"candidate": 1, "action": "answer", "text": "What others said here."});
    rig.judge(ask.thread, [attach("T-1"), answer]);
    let viewer = Viewer::of(&rig.ticket(1));
    let thread = rig.run(|cx| commands::recall(cx, &viewer, &ask.thread.to_string())).unwrap();
    assert!(thread.contains("like T-1") && !thread.contains("others"), "{thread}");
}

#[test]
fn clipping_a_cause_leaves_no_part_of_a_credential() {
    let mut rig = Rig::with_tickets(&["One"]);
    let cause = format!("{}{CREDENTIAL}", "x".repeat(985));
    // The third failure in a row is the one that people are told of.
    rig.step(1, |it| (0..3).try_for_each(|_| it.undelivered(&cause)));
    let told = rig.run(|cx| cx.tx.reply(ReplyId(2))).reply.text;
    assert!(told.ends_with("x[redacted]"), "{told}");
}

#[test]
fn thanks_does_not_block_a_ticket_whose_budget_is_exactly_spent() {
    let mut rig = Rig::with_tickets(&["One"]);
    rig.terms.budget.ticket_steps = 1;
    rig.step(1, |it| {
        it.ticket.spend(Spending::default());
        it.report(Report { status: Status::Ready, text: "Done.".into() }).map(Result::unwrap)
    });
    rig.write("alice", "m-2", "thanks");
    rig.report(1, Status::Unchanged);
    assert_eq!(rig.ticket(1).outcome(), Some(Outcome::Completed));
    assert_eq!(rig.said(), ["acknowledgement", "result"]);
}

#[test]
fn a_stopped_ticket_gets_no_notice() {
    let mut rig = Rig::with_tickets(&["One", "Two"]);
    rig.run(|cx| commands::write_to(cx, TicketId(1), "root", "/stop".into())).unwrap();
    let noticed = [1, 2].map(TicketId).map(|id| {
        rig.run(|cx| cx.tx.add_notice(id, "News.").and(cx.tx.has_unread(id, InputKind::Notice)))
    });
    assert_eq!(noticed, [false, true]);
}

#[test]
fn a_refusal_is_clipped_only_after_its_credentials_are_gone() {
    for length in [985, 1_955] {
        let mut rig = Rig::with_tickets(&["One"]);
        let cause = format!("{}{CREDENTIAL}", "x".repeat(length));
        rig.step(1, |it| {
            it.fail(&domain::speech::model_refused(it.ticket.language, &cause));
            Ok(())
        });
        let told = rig.run(|cx| cx.tx.reply(ReplyId(2))).reply.text;
        assert!(told.contains("x[redacted]"), "{told}");
    }
}

#[test]
fn a_hold_is_told_only_to_those_whom_it_holds_up() {
    let mut rig = Rig::with_tickets(&["One"]);
    rig.run(|cx| commands::tell_candidates(cx, domain::Hold::Model));
    assert_eq!(rig.said(), ["acknowledgement"]);
    let ask = rig.run(|cx| commands::ask(cx, "root", "more".into(), "widgets".into()));
    rig.run(|cx| commands::tell_askers(cx, domain::Hold::Model));
    assert_eq!(rig.said(), ["acknowledgement", "problem"]);
    assert!(rig.run(|cx| cx.tx.replies_in(ask.thread, ReplyId::default())).is_empty());
}

#[test]
fn a_ticket_that_cannot_start_for_days_notes_each_cause_once() {
    let mut rig = Rig::with_tickets(&["Fix it"]);
    let id = TicketId(1);
    for cause in [["No route."; 50], ["No such host."; 50]].concat() {
        rig.run(|cx| {
            let mut ticket = cx.tx.ticket(id)?;
            ticket.launch(cx.tx.now());
            cx.tx.save_ticket(&ticket)?;
            cx.tx.add_note(id, "Fetching widgets")?;
            Seat { ticket: id, number: 1 }.take(cx, None, |it| it.undelivered(cause))
        });
    }
    let log = rig.run(|cx| daemon::views::log(cx.tx, id));
    let notes = log.iter().filter(|it| it.kind == daemon::views::LogKind::Note);
    let ends: Vec<_> = notes.filter_map(|it| it.text.rsplit(": ").next()).collect();
    assert_eq!(ends, ["Fetching widgets", "No route.", "No such host."]);
}
