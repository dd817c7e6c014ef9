//! What needs a person, each with its action in place.

use daemon::Problem;
use daemon::views::{Attention, DecisionItem, RefusedHost, TicketItem};
use domain::{Stage, text};
use jiff::Timestamp;
use maud::{Markup, html};

use super::parts;
use super::words::{self, State};
use crate::ui::{self, Icon, Tone};
use crate::{Visit, t};

pub fn count(needs: &Attention) -> usize {
    needs.problems.len()
        + needs.tickets.len()
        + needs.hosts.len()
        + needs.decisions.len()
        + needs.facts.len()
}

pub fn list(v: &Visit, needs: &Attention) -> Markup {
    html! {
        ul.card.rows #needs {
            @for it in &needs.problems { (problem(v, it)) }
            @for it in &needs.tickets { (ticket(v, it)) }
            @for it in &needs.hosts { (host(v, it)) }
            @for it in &needs.decisions { (decision(v, it)) }
            @for it in &needs.facts { (super::memory::entry(v, it)) }
        }
    }
}

struct Need {
    key: String,
    state: State,
    title: Markup,
    since: Timestamp,
    text: Markup,
    actions: Markup,
}

impl Need {
    fn show(self, v: &Visit) -> Markup {
        html! {
            li.need id={"need-" (self.key)} {
                (self.state.glyph())
                div.about {
                    p.heading { (self.title) " " (self.state) " " span.muted { (ui::ago(v, self.since)) } }
                    (self.text)
                }
                div.actions { (self.actions) }
            }
        }
    }
}

fn problem(v: &Visit, problem: &Problem) -> Markup {
    Need {
        key: form_urlencoded::byte_serialize(problem.part.as_bytes()).collect(),
        state: State { name: v.t("Problem", "故障"), tone: Tone::Bad, icon: Icon::ALERT },
        title: html! { span.strong { (v.translate(&problem.part)) } },
        since: problem.since,
        text: html! {
            (v.explain(&problem.text))
            // The settings only say where a key is kept, and take no new one.
            @if daemon::is_service(&problem.part) {
                (ui::prose(v.t(
                    "`superagent doctor` says how to mend it.",
                    "`superagent doctor` 会说明如何修复。",
                )))
            }
        },
        actions: settings_of(&problem.part)
            .map(|it| parts::settings_at(v, &it))
            .unwrap_or_default(),
    }
    .show(v)
}

/// The table of the settings where a part's problem may be mended.
fn settings_of(part: &str) -> Option<Vec<&str>> {
    let (table, name) = part.split_once(['.', ' ']).unwrap_or((part, ""));
    match table {
        "model" | "sandbox" | "budget" | "retention" => Some(vec![table]),
        "sources" => Some(vec![table, name]),
        // The Source that a reply waits for may have left the settings.
        "replies" => Some(vec!["sources"]),
        "settings" => Some(vec!["revisions"]),
        _ => None,
    }
}

fn ticket(v: &Visit, item: &TicketItem) -> Markup {
    let TicketItem { row, report, .. } = item;
    let id = row.id;
    Need {
        key: id.to_string(),
        state: words::stage(v, row.stage, None),
        title: html! { a href={"/tickets/" (id)} { span.muted { (id) } " " span.strong { (row.title) } } },
        since: item.since,
        text: html! {
            @match (row.stage, report) {
                (Stage::Undelivered, _) => p { (words::awaited(v, row.stage).unwrap_or_default()) },
                (Stage::Review, Some(report)) => p.clip { (ui::gist(report, 200)) },
                (_, report) => (ui::prose(report.as_deref().unwrap_or_default())),
            }
            @if row.stage == Stage::Question {
                (parts::composer(id, &t!(v, "Your answer to {id}", "回答 {id}"), v.t("Answer", "回答")))
            }
        },
        actions: match row.stage {
            Stage::Question => html! {},
            Stage::Review => parts::pull_request(v, row),
            _ => html! { (parts::retry(v, id)) (parts::stop(v, id, "quiet")) },
        },
    }
    .show(v)
}

pub fn host(v: &Visit, refused: &RefusedHost) -> Markup {
    let RefusedHost { host, ticket, at } = refused;
    Need {
        key: format!("{ticket}-{host}"),
        state: State {
            name: v.t("Refused host", "主机被拒"), tone: Tone::Warn, icon: Icon::GLOBE
        },
        title: html! { span.strong { (host) } },
        since: *at,
        text: html! { p { a href={"/tickets/" (ticket)} { (t!(
            v,
            "{ticket} tried to reach it. Once allowed, every Worker can.",
            "{ticket} 试图访问它。允许之后，所有 Worker 都可以访问。",
        )) } } },
        actions: parts::allow_host(v, refused),
    }
    .show(v)
}

fn decision(v: &Visit, item: &DecisionItem) -> Markup {
    let DecisionItem { row, trigger, .. } = item;
    let said = ui::gist(&trigger.text, 160);
    Need {
        key: row.id.to_string(),
        state: words::decision(v, row),
        title: html! { a href={"/evals/" (row.id)} {
            span.muted { (row.id) } " " span.strong { (row.title.as_deref().unwrap_or(&said)) }
        } },
        since: row.at,
        text: html! { p.clip {
            @if row.would_accept {
                @for rule in &row.rules { code { (rule) } " " }
                (trigger.from) (v.t(": ", "：")) (said)
            } @else { (text::line(&row.reason, 200)) }
        } },
        actions: parts::decision_actions(v, item),
    }
    .show(v)
}
