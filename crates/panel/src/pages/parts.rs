//! What several pages show alike.

use daemon::views::{
    DecisionItem, DecisionRow, RefusedHost, ReplyRow, ReplyState, TicketItem, TicketRow, TriggerRow,
};
use domain::{Action, TicketId, text};
use maud::{Markup, Render, html};

use super::words;
use crate::ui::{self, Icon, Tone, form};
use crate::{Visit, t};

/// A Ticket in a list, with whatever else is known of it.
pub fn ticket(v: &Visit, ticket: &TicketRow, more: Markup) -> Markup {
    let state = words::stage(v, ticket.stage, ticket.outcome);
    html! {
        li id=(ticket.id) { a.row href={"/tickets/" (ticket.id)} {
            span title=(state.name) { (state.glyph()) span.unseen { (state.name) } }
            span.id { (ticket.id) }
            span.grow.clip.strong { (ticket.title) }
            (more)
        } }
    }
}

pub fn tickets(v: &Visit, items: &[TicketItem], more: impl Fn(&TicketItem) -> Markup) -> Markup {
    html! {
        ul.card.rows { @for item in items {
            (ticket(v, &item.row, html! { (more(item)) span.when { (ui::ago(v, item.since)) } }))
        } }
    }
}

pub fn linked_tickets(v: &Visit, rows: &[TicketRow]) -> Markup {
    html! { @for row in rows { (ticket(v, row, words::stage(v, row.stage, row.outcome).render())) } }
}

/// The last part of a repository's address, or its name.
pub fn repo(repo: &str) -> &str {
    repo.trim_end_matches('/').rsplit('/').next().unwrap_or(repo)
}

pub fn decision(v: &Visit, decision: &DecisionRow, message: Option<&TriggerRow>) -> Markup {
    html! {
        li id=(decision.id) { a.row.tall href={"/evals/" (decision.id)} {
            span.id.wide { (decision.id) }
            span.grow {
                @if let Some(message) = message {
                    span.line { span.strong { (message.from) } " " (ui::gist(&message.text, 200)) }
                }
                span.line.muted[message.is_some()] { (text::line(&decision.reason, 200)) }
            }
            (words::decision(v, decision))
            span.when.wide { (ui::ago(v, decision.at)) }
        } }
    }
}

pub fn decision_actions(v: &Visit, item: &DecisionItem) -> Markup {
    let path = |action| format!("/evals/{}/{action}", item.row.id);
    let button = |action, class, label| {
        html! { form.inline method="post" action=(path(action)) data-stay { button class=(class) { (label) } } }
    };
    html! {
        @if item.row.would_accept { (button("approve", "primary", v.t("Approve", "批准"))) }
        @if item.row.would_accept && item.row.review.is_none() { (button("reject", "", v.t("Reject", "拒绝"))) }
        @if matches!(item.row.action, Action::Ignore | Action::Unavailable | Action::Answer) {
            (form::action(&path("retry"), v.t("Evaluate again", "重新评估")))
        }
        @if item.unsettled && !item.row.would_accept { (button("dismiss", "quiet", v.t("Dismiss", "不予处理"))) }
    }
}

/// `query`'s words are marked in each text.
pub fn triggers(v: &Visit, triggers: &[TriggerRow], query: &str) -> Markup {
    html! {
        ul.card.rows { @for trigger in triggers {
            li id=(trigger.id) { a.row.tall href={"/triggers/" (trigger.id)} {
                (avatar(&trigger.from))
                span.grow {
                    span.line { span.strong { (trigger.from) } " " span.muted { (place(&trigger.source, &trigger.place)) } }
                    span.excerpt { (marked(&ui::gist(&trigger.text, 320), query)) }
                }
                @match trigger.filter {
                    Some(filter) => (ui::badge(Tone::Plain, words::filter(v, filter).0)),
                    None => (words::fate(v, trigger.fate)),
                }
                span.when.wide { (ui::ago(v, trigger.received)) }
            } }
        } }
    }
}

fn marked(text: &str, query: &str) -> Markup {
    let (lower, query) = (text.to_ascii_lowercase(), query.to_ascii_lowercase());
    let mut hits = vec![false; text.len()];
    for word in
        query.split(|c: char| c.is_whitespace() || c == '"').filter(|it| !it.is_empty()).take(16)
    {
        for (at, _) in lower.match_indices(word) {
            hits[at..at + word.len()].fill(true);
        }
    }
    let mut rest = text;
    html! {
        @for run in hits.chunk_by(PartialEq::eq) {
            @let part = { let (part, after) = rest.split_at(run.len()); rest = after; part };
            @if run[0] { mark { (part) } } @else { (part) }
        }
    }
}

pub fn place(source: &str, place: &str) -> String {
    format!("{source} / {place}")
}

fn avatar(name: &str) -> Markup {
    html! { span.avatar aria-hidden="true" { (text::head(name, 1).to_uppercase()) } }
}

/// A person's or a bot's message.
pub fn message(v: &Visit, message: &TriggerRow, aside: Markup) -> Markup {
    let page = format!("/triggers/{}", message.id);
    html! {
        article.card.message {
            header {
                (avatar(&message.from))
                span.strong.clip title=(message.from_id) { (message.from) }
                span.muted.clip.grow { (place(&message.source, &message.place)) }
                (aside)
                a.muted href=(page) { (ui::ago(v, message.received)) }
                (outside(message.url.as_deref(), "muted", html! { span.unseen { (v.t("The original", "原文")) } }))
            }
            (ui::prose(&message.text))
            @if !message.attachments.is_empty() {
                p.muted { (v.t("Attached: ", "附件：")) (message.attachments.join(", ")) }
            }
            @if message.clipped { p { a.link href=(page) { (v.t("Show all of it", "显示全部")) } } }
        }
    }
}

pub fn reply(v: &Visit, reply: &ReplyRow) -> Markup {
    let to = &reply.to;
    html! {
        article.card.message {
            header {
                img.avatar src=(crate::assets::url("icon.svg")) alt="";
                span.strong.whole { "superagent" }
                span.muted.clip.grow { span.wide { (t!(v, "to {to}", "回复 {to}")) } }
                @match reply.state {
                    ReplyState::Sent => (words::reply(v, reply.kind)),
                    ReplyState::Pending => (ui::badge(Tone::Busy, v.t("Sending", "发送中"))),
                    ReplyState::Failed => (ui::badge(Tone::Bad, v.t("Refused by its Source", "被来源拒收"))),
                    ReplyState::Dropped => (ui::badge(Tone::Plain, v.t("Not sent", "未发送"))),
                }
                span.muted { (ui::ago(v, reply.at)) }
            }
            (ui::prose(&reply.text))
        }
    }
}

/// A link that leaves the panel, if `url` is one to the web.
pub fn outside(url: Option<&str>, class: &str, label: impl Render) -> Markup {
    html! {
        @if let Some(url) = url.filter(|url| ui::is_web_link(url)) {
            a class=(class) href=(url) rel="noreferrer" target="_blank" { (label) (Icon::OUTSIDE) }
        }
    }
}

pub fn pull_request(v: &Visit, ticket: &TicketRow) -> Markup {
    outside(ticket.pull_url.as_deref(), "button", v.t("Open pull request", "打开拉取请求"))
}

pub fn retry(v: &Visit, ticket: TicketId) -> Markup {
    form::action(&format!("/tickets/{ticket}/retry"), v.t("Retry", "重试"))
}

pub fn stop(v: &Visit, id: TicketId, class: &str) -> Markup {
    let sure =
        t!(v, "Stop {id} for good? It cannot be resumed.", "要永久停止 {id} 吗？停止后无法恢复。");
    html! {
        form.inline id={"stop-" (id)} method="post" action={"/tickets/" (id) "/stop"} data-stay data-confirm=(sure) {
            button class=(class) { (v.t("Stop", "停止")) }
        }
    }
}

/// The box for writing to a Worker.
pub fn composer(ticket: TicketId, prompt: &str, button: &str) -> Markup {
    html! {
        form.composer id={"write-" (ticket)} method="post" action={"/tickets/" (ticket) "/reply"} data-stay {
            textarea name="text" rows="1" required placeholder=(prompt) aria-label=(prompt) {}
            button.primary { (button) }
        }
    }
}

pub fn settings(v: &Visit, table: &str) -> Markup {
    settings_at(v, &[table])
}

pub fn settings_at(v: &Visit, path: &[&str]) -> Markup {
    html! { a.button href=(ui::below("/settings", path)) { (v.t("Open settings", "打开设置")) } }
}

pub fn source_page(name: &str) -> String {
    ui::below("/sources", &[name])
}

pub fn allow_host(v: &Visit, refused: &RefusedHost) -> Markup {
    html! {
        form.inline method="post" action="/settings/allow-host" data-stay {
            (form::hidden("host", &refused.host))
            button { (v.t("Allow this host", "允许此主机")) }
        }
    }
}

/// Links to the newest page and the next older one, under the same filters.
pub fn pager(v: &Visit, next: Option<&str>) -> Markup {
    let paged = v.parameter("before").is_some();
    html! {
        @if paged || next.is_some() {
            nav.actions #pager aria-label=(v.t("Pages", "分页")) {
                @if paged { a.button href=(v.with("before", "")) { (v.t("Newest", "最新")) } }
                @if let Some(next) = next {
                    a.button rel="next" href=(v.with("before", next)) { (v.t("Older", "更早")) }
                }
            }
        }
    }
}

pub fn counted(name: &str, count: u64) -> Markup {
    html! { (name) " " span.count { (ui::count(count)) } }
}

pub fn fact(name: &str, value: impl Render) -> Markup {
    html! { dt { (name) } dd { (value) } }
}

/// Policy versions and commits.
pub fn hash(hash: &str) -> Markup {
    html! { code title=(hash) { (text::head(hash, 10)) } }
}
