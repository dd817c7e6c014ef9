//! The commands that only read. They open the store themselves, daemon or not.

use std::borrow::Cow;

use anyhow::{Context, ensure};
use daemon::Home;
use daemon::commands::no_such;
use daemon::views::{self, DecisionQuery, DecisionRow, LogLine, TicketPage, TicketRow, Why};
use domain::{Language, TicketId, speech, text};

use crate::args::Format;
use crate::terminal::{self, table};

pub fn tickets(home: &Home, all: bool, format: Format) -> anyhow::Result<()> {
    // The process is about to end, and freeing each row would take a tenth of its time.
    let tickets = home.database()?.read(|tx| views::tickets(tx, all))?.leak();
    terminal::show(&tickets, format, |tickets| match (tickets.is_empty(), all) {
        (true, true) => "No Tickets yet.".into(),
        (true, false) => "No open Tickets. --all lists the ended ones.".into(),
        (false, _) => {
            let rows = tickets.iter().map(|it| {
                let (id, tokens) = (it.id.to_string().into(), it.tokens.to_string().into());
                let result = it.pull_url.as_deref().or(it.branch.as_deref()).unwrap_or("-").into();
                [id, state(it).into(), result, tokens, it.title.as_str().into()]
            });
            let header = ["ID", "STAGE", "RESULT", "TOKENS", "TITLE"].map(Cow::from);
            table([header].into_iter().chain(rows))
        }
    });
    Ok(())
}

fn state(ticket: &TicketRow) -> String {
    ticket.outcome.map_or_else(|| ticket.stage.to_string(), |outcome| outcome.to_string())
}

pub fn ticket(home: &Home, id: TicketId, format: Format) -> anyhow::Result<()> {
    terminal::show(&page(home, id)?, format, describe_ticket);
    Ok(())
}

pub fn page(home: &Home, id: TicketId) -> anyhow::Result<TicketPage> {
    home.database()?.read(|tx| views::ticket(tx, id))?.with_context(|| no_such(id))
}

fn describe_ticket(page: &TicketPage) -> String {
    let TicketPage { row, mandate, delivery, .. } = page;
    let place = format!("{}/{}", mandate.audience.source, mandate.audience.place);
    let rules: Vec<_> = mandate.rule_names().map(String::as_str).collect();
    let rows = [
        ("Ticket", Some(format!("{}: {}", row.id, row.title))),
        ("Stage", Some(state(row))),
        ("Repository", Some(row.repo.clone())),
        (
            "From",
            Some(format!("{} in {place}, {}", mandate.requester, terminal::time(page.created))),
        ),
        ("Mandate", Some(format!("{}, under Policy {}", mandate.strength, mandate.policy))),
        ("Rules", (!rules.is_empty()).then(|| rules.join(", "))),
        ("May change", mandate.paths.as_ref().map(|paths| paths.join(", "))),
        ("Approved by", mandate.approver.clone()),
        ("Request", Some(text::clip(&page.request, 2_000))),
        ("Extent", mandate.extent.clone()),
        ("Report", page.report.as_ref().map(|it| format!("{}: {}", it.status, it.text))),
        ("Branch", row.branch.clone()),
        ("Pull request", row.pull_url.clone()),
        ("Changes", delivery.as_ref().map(|it| it.summary.trim_end().to_owned())),
        ("Evidence", delivery.as_ref().map(|it| speech::evidence(Language::English, it))),
        ("Tokens", Some(terminal::tokens(page.usage, page.cost))),
        ("Time", Some(terminal::effort(page.steps, page.seconds))),
    ];
    table(rows.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])))
}

pub fn lines(home: &Home, id: TicketId) -> anyhow::Result<Vec<LogLine>> {
    let mut database = home.database()?;
    ensure!(database.read(|tx| tx.find_ticket(id))?.is_some(), no_such(id));
    Ok(database.read(|tx| views::log(tx, id))?)
}

pub fn log(home: &Home, id: TicketId, format: Format) -> anyhow::Result<()> {
    terminal::show(&lines(home, id)?, format, |log| {
        table(log.iter().map(|it| [terminal::time(it.at), it.kind.to_string(), it.text.clone()]))
    });
    Ok(())
}

pub fn decisions(home: &Home, last: u32, format: Format) -> anyhow::Result<()> {
    let decisions = home.database()?.read(|tx| views::decisions(tx, last))?;
    terminal::show(&decisions, format, |decisions| match decisions.is_empty() {
        true => "No Decisions yet.".into(),
        false => describe_decisions(decisions),
    });
    Ok(())
}

pub fn unsettled(home: &Home, format: Format) -> anyhow::Result<()> {
    let query = DecisionQuery { unsettled: true, limit: Some(views::MOST_ITEMS), ..<_>::default() };
    let newest = home.database()?.read(|tx| views::decision_list(tx, &query))?.items;
    let decisions = Vec::from_iter(newest.into_iter().rev().map(|it| it.row));
    terminal::show(&decisions, format, |decisions| match decisions.is_empty() {
        true => "No Decision waits for you.".into(),
        false => format!(
            "{}\n\n`superagent why MESSAGE` has the message. Go on with `superagent decision \
             approve ID`, `reject ID` or `retry ID`.",
            describe_decisions(decisions)
        ),
    });
    Ok(())
}

fn describe_decisions(decisions: &[DecisionRow]) -> String {
    let rows = decisions.iter().map(|it| {
        let title = it.title.as_ref().map(|title| format!("{title}: ")).unwrap_or_default();
        let reason = text::line(&(title + &it.reason), 200);
        [
            it.id.to_string(),
            text::line(&it.message, 40),
            it.strength.to_string(),
            action(it),
            reason,
        ]
    });
    let header = ["ID", "MESSAGE", "STRENGTH", "ACTION", "WORK AND REASON"].map(String::from);
    table([header].into_iter().chain(rows))
}

fn action(decision: &DecisionRow) -> String {
    let verdict = decision.would_accept.then(|| "would_accept".into());
    let mut words = vec![verdict.unwrap_or_else(|| decision.action.to_string())];
    words.extend(decision.review.map(|review| format!("({review})")));
    words.extend(decision.ticket.map(|ticket| ticket.to_string()));
    words.extend((!decision.rules.is_empty()).then(|| format!("by {}", decision.rules.join(", "))));
    words.join(" ")
}

pub fn rules(home: &Home, format: Format) -> anyhow::Result<()> {
    let policy = settings::Settings::load(home.path())?.policy;
    let rules = home.database()?.read(|tx| views::rules(tx, &policy))?;
    terminal::show(&rules, format, |rules| {
        let rows = rules.iter().map(|it| {
            let [a, b, c, d, e, f] =
                [it.matched, it.approved, it.rejected, it.merged, it.closed, it.tokens]
                    .map(|count| count.to_string());
            let today = it.per_day.map(|cap| format!("{} of {cap}", it.today));
            [it.name.clone(), it.mode.to_string(), a, b, c, d, e, f, today.unwrap_or_default()]
        });
        let header = [
            "RULE", "MODE", "MATCHED", "APPROVED", "REJECTED", "MERGED", "CLOSED", "TOKENS",
            "TODAY",
        ];
        table([header.map(String::from)].into_iter().chain(rows))
    });
    Ok(())
}

pub fn why(home: &Home, message: &str, format: Format) -> anyhow::Result<()> {
    let mut found = home.database()?.read(|tx| views::why(tx, message))?;
    if found.is_empty() && message.parse::<domain::TriggerId>().is_err() {
        found = daemon::rehearsal::imported(home)?.read(|tx| views::why(tx, message))?;
    }
    if format.json || !found.is_empty() {
        terminal::show(&found, format, |found| {
            found.iter().map(describe_why).collect::<Vec<_>>().join("\n\n")
        });
    }
    ensure!(
        !found.is_empty(),
        "no message {message:?} is stored. Give its link, or an id as `superagent decisions` shows \
         them, such as '#12'.\nIf you did, it has not been heard (`superagent status` says if its \
         Source has a problem), is an inbox file in in/rejected/, or is older than \
         retention.message_days."
    );
    Ok(())
}

fn describe_why(why: &Why) -> String {
    let Why { message, from, source, place, .. } = why;
    let received = terminal::time(why.received);
    let mut rows = vec![
        ("Message", format!("{message} from {from} in {source}/{place}, {received}")),
        ("Text", text::line(&why.text, 200)),
        ("Fate", format!("{}: {}", why.fate, why.reason)),
    ];
    rows.extend(why.decisions.iter().map(|it| {
        ("Decision", format!("{} ({}) {}: {}", it.id, it.strength, action(it), it.reason))
    }));
    rows.extend(
        why.tickets.iter().map(|it| ("Ticket", format!("{} {}: {}", it.id, state(it), it.title))),
    );
    rows.extend(
        why.replies.iter().map(|it| {
            ("Reply", format!("{} ({}): {}", it.kind, it.state, text::line(&it.text, 200)))
        }),
    );
    table(rows.into_iter().map(|(name, value)| [name.to_owned(), value]))
}
