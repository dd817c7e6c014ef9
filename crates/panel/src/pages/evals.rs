//! Decisions, each with its reason and exactly what the model saw.

use axum::extract::Path;
use daemon::views::{self, DecisionDetail, DecisionQuery, EvalDetail, Event};
use maud::{Markup, html};

use super::parts::{self, fact};
use super::{steps, words};
use crate::ui::{self, Icon, Section};
use crate::{Answer, Visit};

pub async fn list(v: Visit) -> Answer {
    let v = &v;
    let query: DecisionQuery = v.query()?;
    let wanted = query.clone();
    let page = v.read(move |tx| views::decision_list(tx, &wanted)).await?;
    let metrics = v.panel.daemon.metrics().await.map_err(|error| v.broken(error))?;
    let counts = v.read(views::decision_counts).await?;
    let (all, open) = (counts.values().sum(), metrics.unsettled.values().sum());
    let mut tabs = vec![
        (
            "/evals".to_owned(),
            parts::counted(v.t("All", "全部"), all),
            query.verdict.is_none() && !query.unsettled,
        ),
        (
            "/evals?unsettled=true".to_owned(),
            parts::counted(v.t("Needs you", "需要你处理"), open),
            query.unsettled,
        ),
    ];
    tabs.extend(counts.iter().map(|(&verdict, &count)| {
        let name = parts::counted(words::verdict(v, verdict).name, count);
        (format!("/evals?verdict={verdict}"), name, query.verdict == Some(verdict))
    }));
    let content = html! {
        div.stack {
            div.actions {
                a.button href="/rehearsal" { (v.t("Rehearse", "演练")) }
                a.button href="/settings/policy" { (v.t("Rules and their record", "规则及其记录")) }
            }
            @if all > 0 { (ui::tabs(v.t("Kinds of Decision", "决定的类型"), tabs)) }
            @if page.items.is_empty() {
                (ui::empty(Icon::EVAL, v.t("No Decision here", "这里没有决定"), v.t(
                    "Each message that passes the gate is judged once. The Decision shows here, with its reason.",
                    "每条通过准入规则的消息都会被评估一次，决定及其理由会显示在这里。",
                )))
            } @else {
                ul.card.rows #decisions { @for item in &page.items { (parts::decision(v, &item.row, Some(&item.trigger))) } }
            }
            (parts::pager(v, page.next.as_deref()))
        }
    };
    v.page(Section::Evals).live().show(content).await
}

pub async fn page(v: Visit, Path(id): Path<String>) -> Answer {
    let (v, id) = (&v, v.id(&id)?);
    let detail = v.read(move |tx| views::decision(tx, id)).await?.ok_or_else(|| v.not_found())?;
    let (row, message) = (&detail.item.row, &detail.item.trigger);
    let trigger = message.id;
    let why =
        v.read(move |tx| views::trigger(tx, trigger)).await?.ok_or_else(|| v.not_found())?.why;
    let others: Vec<_> = why.decisions.iter().filter(|it| it.id != id).collect();
    let state = words::decision(v, row);
    let content = html! {
        div.headline {
            h2 { (row.title.as_deref().unwrap_or(state.name)) }
            div.actions {
                @if detail.item.unsettled || why.tickets.is_empty() && message.fate == views::FateKind::Evaluated {
                    (parts::decision_actions(v, &detail.item))
                }
            }
        }
        div.split {
            div.sections {
                (parts::message(v, message, html! { (words::fate(v, message.fate)) }))
                (ui::section(v.t("Reason", "理由"), ui::prose(&row.reason)))
                @if !others.is_empty() || !why.tickets.is_empty() {
                    div #related { (ui::section(v.t("From the same message", "来自同一条消息"), html! { ul.card.rows {
                        @for other in others { (parts::decision(v, other, None)) }
                        (parts::linked_tickets(v, &why.tickets))
                    } })) }
                }
                @if let Some(eval) = &detail.eval {
                    div #seen { (ui::section(v.t("What the model saw", "模型看到的内容"), seen(v, eval))) }
                }
            }
            (about(v, &detail))
        }
    };
    v.page(Section::Evals).titled(id).live().show(content).await
}

fn about(v: &Visit, DecisionDetail { item, proposal, eval }: &DecisionDetail) -> Markup {
    let row = &item.row;
    html! {
        dl.facts.about {
            (fact(v.t("Decision", "决定"), words::decision(v, row)))
            @if let Some(person) = &row.reviewer { (fact(v.t("By", "操作人"), person)) }
            (fact(v.t("Made", "时间"), ui::ago(v, row.at)))
            (fact(v.t("Strength", "强度"), words::strength(v, row.strength)))
            @if !row.rules.is_empty() { (fact(v.t("Rules", "规则"), row.rules.join(", "))) }
            @if let Some(proposal) = proposal {
                (fact(v.t("Repository", "仓库"), &proposal.repo))
                @if let Some(extent) = &proposal.extent { (fact(v.t("Extent", "工作范围"), extent)) }
            }
            (fact(v.t("Policy", "策略版本"), parts::hash(&row.policy)))
            @if let Some(eval) = eval {
                @if let Some(model) = &eval.model { (fact(v.t("Model", "模型"), model)) }
                (fact(v.t("Tokens", "Token"), ui::count(eval.usage.total())))
                @if let Some(cost) = eval.cost { (fact(v.t("Cost", "费用"), format!("{cost:.4}"))) }
            }
        }
    }
}

fn seen(v: &Visit, eval: &EvalDetail) -> Markup {
    let fold = |name: &str, body: Markup| steps::fold(html! { span.grow.clip { (name) } }, body);
    let laid_out = serde_json::from_str(&eval.seen).map(|it: serde_json::Value| format!("{it:#}"));
    html! {
        div.card.folds {
            @if let Some(system) = &eval.system { (fold(v.t("The prompt", "提示词"), ui::code(system))) }
            @if let Some(tools) = &eval.tools { (fold(v.t("The tools", "工具"), ui::code(&format!("{tools:#}")))) }
            @if let Ok(text) = laid_out { (fold(v.t("The case", "待评估的内容"), ui::code(&text))) }
            (fold(v.t("The case, byte for byte", "待评估的内容（原样）"), ui::code(&eval.seen)))
            @for turn in &eval.turns {
                @match turn {
                    Event::Answered { text, calls } => (fold(v.t("Its answer", "模型的回答"), html! {
                        @if !text.is_empty() { (ui::code(text)) }
                        @for call in calls { p { code { (call.name) } } (steps::arguments(call)) }
                    })),
                    Event::Told { text } | Event::Returned { text, .. } => (fold(v.t("Told in return", "返回给模型的内容"), ui::code(text))),
                    _ => {},
                }
            }
        }
    }
}
