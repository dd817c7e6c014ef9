//! Scoring a model and a prompt on labelled messages. Each is put into a store of its own with the
//! real commands, so the model sees what it would see at work.

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use domain::eval::{Judgement, Verdict};
use domain::{
    Action, Addressee, BUILT_IN_RULES, Cell, Listen, Message, Policy, Proposal, Row, Rule,
    SourcePolicy, Spending, TicketId, Unaddressed, text,
};
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use settings::Files;
use store::Database;

use super::AT_ONCE;
use super::court::{Archive, Bench};
use crate::Home;
use crate::commands::{self, Context, Eval};
use crate::config::Config;

/// Model-labelled.
pub const SHIPPED_EXAMPLES: &str = include_str!("../../evals/messages.jsonl");
const CHAT: &str = "chat";
const REPO: &str = "shop";
const LISTED: [&str; 2] = ["alice", "bob"];

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub id: String,
    pub language: String,
    pub kind: String,
    addressed: bool,
    listed: bool,
    pub text: String,
    /// What was said just before, in the same chat.
    #[serde(default, skip_serializing)]
    before: Vec<Said>,
    /// The titles of open Tickets that were requested in that chat.
    #[serde(default, skip_serializing)]
    tickets: Vec<String>,
    pub expect: Action,
    /// The rule that an inferred accept must name.
    rule: Option<String>,
    /// Which of `tickets`, from 1, an attach or a stop must name.
    ticket: Option<i64>,
}

#[derive(Debug, Clone, Deserialize)]
struct Said {
    from: String,
    text: String,
}

#[derive(Debug, Serialize)]
pub struct Mark {
    #[serde(flatten)]
    pub example: Example,
    pub got: Action,
    pub reason: String,
    pub right: bool,
    #[serde(skip)]
    pub spending: Spending,
}

impl Mark {
    /// Whether it would have started or stopped work that it should not have.
    pub fn is_harmful(&self) -> bool {
        !self.right && matches!(self.got, Action::Accept | Action::Stop)
    }
}

/// One JSON object on each line.
pub fn examples(text: &str) -> anyhow::Result<Vec<Example>> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    lines.map(|(line, n)| example(line).with_context(|| format!("line {n}"))).collect()
}

/// A label that no answer could meet is refused before any model is paid.
fn example(line: &str) -> anyhow::Result<Example> {
    let example: Example = serde_json::from_str(line)?;
    let tickets = 1..=example.tickets.len() as i64;
    let names_one = matches!(example.expect, Action::Attach | Action::Stop);
    ensure!(
        !names_one || example.ticket.is_some_and(|it| tickets.contains(&it)),
        "it needs a `ticket` that counts from 1 among its `tickets`"
    );
    let rules = BUILT_IN_RULES.map(|(name, _)| name);
    ensure!(
        example.rule.as_deref().is_none_or(|rule| rules.contains(&rule)),
        "`rule` must be a built-in one: {}",
        rules.join(", ")
    );
    Ok(example)
}

/// Takes only the Eval model and its prompt from `files`. Returns the model's name too.
pub fn score(
    home: &Home,
    files: &Files,
    examples: Vec<Example>,
) -> anyhow::Result<(String, impl Stream<Item = anyhow::Result<Mark>> + use<>)> {
    let mut config = Config::new(home, files, None)?;
    let models = config.models.clone().map_err(anyhow::Error::msg)?;
    config.terms.policy = policy();
    config.enrol([]);
    let bench = Bench { config: Arc::new(config), models };
    let model = bench.model();
    let marks = stream::iter(examples).map(move |example| mark(bench.clone(), example));
    Ok((model, marks.buffered(AT_ONCE)))
}

/// Everybody is heard, so that every example reaches the model.
fn policy() -> Policy {
    let row = Row {
        listen: Listen::All,
        unlisted_addressed: Cell::Inferred,
        unlisted_unaddressed: Unaddressed::Inferred,
        ..Row::default()
    };
    let chat = SourcePolicy {
        allow: LISTED.map(String::from).into(),
        scopes: [(CHAT.into(), row)].into(),
        ..SourcePolicy::default()
    };
    Policy {
        rules: BUILT_IN_RULES.map(|(name, text)| (name.into(), Rule::new(text))).into(),
        sources: [(CHAT.into(), chat)].into(),
        repos: [REPO.into()].into(),
        ..Policy::default()
    }
}

async fn mark(bench: Bench, example: Example) -> anyhow::Result<Mark> {
    let (mut database, terms) = (Database::in_memory()?, &bench.config.terms);
    let eval = database.write(Timestamp::now(), |tx| stage(&Context { tx, terms }, &example))?;
    let mut spending = Spending::default();
    let archive = Archive::new(database, &bench.config);
    let judgements = bench.judge(&archive, None, &eval, &mut spending).await?;
    let fits = |it: &Judgement| {
        it.verdict.action() == example.expect
            && match &it.verdict {
                Verdict::Accept(it) => example.rule.iter().all(|rule| it.rules.contains(rule)),
                Verdict::Attach(id) | Verdict::Stop(id) => {
                    Some(*id) == example.ticket.map(TicketId)
                }
                _ => true,
            }
    };
    let wrong = judgements.iter().find(|it| !fits(it));
    let shown = wrong.or(judgements.first()).context("an Eval ended with no judgement")?;
    let (got, reason) = (shown.verdict.action(), text::line(&shown.reason, 300));
    Ok(Mark { right: wrong.is_none(), example, got, reason, spending })
}

fn stage(cx: &Context, example: &Example) -> anyhow::Result<Eval> {
    let message = |from: &str, addressed: bool, text: &str| {
        anyhow::Ok(Message {
            place: CHAT.into(),
            scope: CHAT.into(),
            id: format!("m-{}", cx.tx.last_trigger()?.0 + 1),
            from: from.into(),
            addressee: if addressed { Addressee::Agent } else { Addressee::Nobody },
            text: text.into(),
            ..Message::default()
        })
    };
    let open = |message| {
        commands::receive(cx, CHAT, message)?;
        let thread = cx.tx.trigger(cx.tx.last_trigger()?)?.thread.id;
        commands::open_eval(cx, &[thread])?.context("an example did not pass the gate")
    };
    for title in &example.tickets {
        let eval = open(message(LISTED[1], true, title)?)?;
        let (name, repo) = (text::slug(title), REPO.into());
        let proposal = Proposal { title: title.clone(), name, repo, extent: None, rules: vec![] };
        let verdict = Verdict::Accept(proposal);
        let accept = Judgement { candidate: 0, verdict, reason: String::new() };
        commands::conclude_eval(cx, &eval, &[accept], Spending::default())?;
    }
    for Said { from, text } in &example.before {
        commands::archive(cx, CHAT, message(from, false, text)?)?;
    }
    open(message(if example.listed { LISTED[0] } else { "eve" }, example.addressed, &example.text)?)
}
