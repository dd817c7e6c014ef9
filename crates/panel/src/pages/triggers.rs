//! Every message, found by its words, its link or its id, and what became of it.

use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use daemon::views::{self, FateKind, TriggerDetail, TriggerQuery};
use maud::{Markup, html};

use super::parts::{self, fact};
use super::words;
use crate::ui::{self, Icon, Section, form};
use crate::{Answer, Visit};

/// Conversations may share an id, but hardly more than this many.
const NAMESAKES: usize = 10;

pub async fn list(v: Visit) -> Answer {
    let v = &v;
    let query: TriggerQuery = v.query()?;
    let words = query.q.as_deref().unwrap_or_default().trim().to_owned();
    let (wanted, name) = (query.clone(), words.clone());
    let (found, named, page) = v
        .read(move |tx| {
            let named = if name.is_empty() { Vec::new() } else { views::why(tx, &name)? };
            let named = named
                .iter()
                .take(NAMESAKES)
                .filter_map(|it| views::trigger(tx, it.trigger).transpose());
            let named = named.collect::<Result<Vec<_>, _>>()?;
            Ok((views::triggers(tx, &wanted)?, named, page_of(tx, &name)?))
        })
        .await?;
    if let Some(page) = page.filter(|_| named.is_empty()) {
        return Ok(Redirect::to(&page).into_response());
    }
    let sources = v.panel.daemon.sources().await.map_err(|error| v.broken(error))?;
    let content = html! {
        div.stack {
            (search(v, &query, sources.iter().map(|it| it.name.as_str())))
            @for it in &named { div.stack.found id={"found-" (it.message.id)} { (story(v, it)) } }
            @if !found.items.is_empty() {
                div #messages { (parts::triggers(v, &found.items, &words)) }
            } @else if named.is_empty() {
                div #nothing { (nothing(v, &words)) }
            }
            (parts::pager(v, found.next.as_deref()))
        }
    };
    v.page(Section::Triggers).live().show(content).await
}

/// The page of what another kind of id names, if that exists.
fn page_of(tx: &store::Tx, id: &str) -> store::Result<Option<String>> {
    Ok(if let Ok(id) = id.parse() {
        views::ticket(tx, id)?.map(|_| format!("/tickets/{id}"))
    } else if let Ok(id) = id.parse() {
        views::decision(tx, id)?.map(|_| format!("/evals/{id}"))
    } else if let Ok(id) = id.parse() {
        views::thread(tx, id, &<_>::default())?.map(|_| format!("/threads/{id}"))
    } else {
        None
    })
}

fn search<'a>(v: &Visit, query: &TriggerQuery, sources: impl Iterator<Item = &'a str>) -> Markup {
    let prompt = v.t("Search, or paste a link or an id", "搜索，或粘贴链接或 ID");
    let chosen = |name| v.parameter(name).unwrap_or_default();
    let sources =
        [("", v.t("All Sources", "全部来源"))].into_iter().chain(sources.map(|it| (it, it)));
    let fates = [FateKind::Waiting, FateKind::Evaluated, FateKind::Delivered, FateKind::Filtered];
    let fates = fates.map(|it| (it.to_string(), words::fate(v, it).name));
    let fates = [(String::new(), v.t("Any fate", "全部去向"))].into_iter().chain(fates);
    let narrowed = [
        ("place", query.place.clone()),
        ("sender", query.sender.clone()),
        ("thread", query.thread.map(|it| it.to_string())),
        ("filter", query.filter.map(|it| words::filter(v, it).0.to_owned())),
    ];
    html! {
        form.search #search role="search" action="/triggers" {
            label.words {
                (Icon::SEARCH)
                input type="search" name="q" value=(chosen("q")) placeholder=(prompt) aria-label=(prompt) aria-keyshortcuts="/" autocomplete="off";
            }
            label { span.unseen { (v.t("Source", "来源")) } (form::select("source", &chosen("source"), sources)) }
            label { span.unseen { (v.t("Fate", "去向")) } (form::select("fate", &chosen("fate"), fates)) }
            @for (name, label) in narrowed {
                @if let Some(label) = label {
                    (form::hidden(name, chosen(name)))
                    a.button href=(v.with(name, "")) title=(v.t("Remove this filter", "移除此筛选")) { (label) (Icon::CROSS) }
                }
            }
            button { (v.t("Search", "搜索")) }
        }
    }
}

fn nothing(v: &Visit, words: &str) -> Markup {
    let (title, hint) = if ui::is_web_link(words) {
        (
            v.t("No message has this link", "没有消息对应这个链接"),
            v.t(
                "Check that a Source covers that place. A Feishu link names no message, so search by its words.",
                "请检查是否有来源覆盖那个位置。飞书链接不含消息 ID，请改用消息中的文字搜索。",
            ),
        )
    } else if v.uri.query().is_some() {
        (
            v.t("No message fits", "没有符合条件的消息"),
            v.t("Try fewer words or filters.", "试试减少关键词或筛选条件。"),
        )
    } else {
        (
            v.t("No message yet", "还没有消息"),
            v.t(
                "Everything that a Source hears shows here, with what became of it.",
                "来源收到的每条消息及其去向都会显示在这里。",
            ),
        )
    };
    ui::empty(Icon::MESSAGE, title, hint)
}

fn story(v: &Visit, TriggerDetail { message, why }: &TriggerDetail) -> Markup {
    let fate = words::fate(v, message.fate);
    let reason = match (message.filter, message.fate) {
        (Some(filter), _) if why.reason == filter.explain() => words::filter(v, filter).1,
        (_, FateKind::Evaluated) => v.t("it passed the gate", "它通过了准入规则"),
        (_, FateKind::Waiting) => v.t("its Thread is yet to be judged", "它所在的话题尚待评估"),
        _ => &why.reason,
    };
    html! {
        (parts::message(v, message, html! {}))
        (ui::section(v.t("What became of it", "它的去向"), html! {
            ul.card.rows {
                li.row { (fate) div.grow.sentence { (v.explain(reason)) } }
                @for decision in &why.decisions { (parts::decision(v, decision, None)) }
                (parts::linked_tickets(v, &why.tickets))
                li { a.row.muted href={"/threads/" (message.thread)} {
                    (Icon::MESSAGE) (v.t("The whole Thread, with its replies", "整个话题及其回复"))
                } }
            }
        }))
    }
}

pub async fn page(v: Visit, Path(id): Path<String>) -> Answer {
    let (v, id) = (&v, v.id(&id)?);
    let detail = v.read(move |tx| views::trigger(tx, id)).await?.ok_or_else(|| v.not_found())?;
    let message = &detail.message;
    let others = |name, value: &str| {
        html! { a.link href=(ui::href("/triggers", [("source", &*message.source), (name, value)])) { (value) } }
    };
    let content = html! {
        div.split {
            div.sections { (story(v, &detail)) }
            dl.facts.about {
                (fact(v.t("Source", "来源"), html! { a.link href=(parts::source_page(&message.source)) { (message.source) } }))
                (fact(v.t("Place", "位置"), others("place", &message.place)))
                @if !detail.why.scope.is_empty() { (fact(v.t("Scope", "范围"), &detail.why.scope)) }
                (fact(v.t("Sender", "发送者"), others("sender", &message.from_id)))
                (fact(v.t("Thread", "话题"), html! { a.link href={"/threads/" (message.thread)} { (message.thread) } }))
                (fact(v.t("Its own id", "原始 ID"), html! { code { (message.message) } }))
            }
        }
    };
    v.page(Section::Triggers).titled(id).live().show(content).await
}
