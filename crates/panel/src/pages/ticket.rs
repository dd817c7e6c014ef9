//! One Ticket: where it stands, its timeline, and the ways to act on it.

use axum::extract::Path;
use daemon::views::{self, TicketDetail, TimelineQuery};
use domain::{Outcome, Stage, TicketId};
use maud::{Markup, html};

use super::parts::{self, fact};
use super::{attention, steps, timeline, words};
use crate::ui::{self, Section};
use crate::{Answer, Failure, Visit, t};

/// How far an open page's timeline grows before it links to the rest.
const MOST_MOMENTS: u32 = 1_000;
/// More moments than this are several screens.
const LONG: usize = 60;

pub async fn find(v: &Visit, id: TicketId) -> Result<TicketDetail, Failure> {
    v.panel.daemon.ticket(id).await.map_err(|error| v.broken(error))?.ok_or_else(|| v.not_found())
}

pub async fn page(v: Visit, Path(id): Path<String>) -> Answer {
    let (v, id, query) = (&v, v.id(&id)?, v.query::<TimelineQuery>()?);
    let ticket = find(v, id).await?;
    let newest = query.before.is_none() && query.after.is_none();
    let story =
        v.read(move |tx| views::timeline(tx, id, &query)).await?.ok_or_else(|| v.not_found())?;
    // Refreshed from the same start, so that no step slides away under its reader.
    let start = story.moments.first().map_or(0, |first| first.id - 1);
    let source = newest.then(|| format!("/tickets/{id}?after={start}&limit={MOST_MOMENTS}"));
    let row = &ticket.page.row;
    let content = html! {
        (heading(v, &ticket, false))
        div.split #ticket data-source=[source] {
            div.stack {
                @if !ticket.refused_hosts.is_empty() {
                    ul.card.rows #hosts { @for host in &ticket.refused_hosts { (attention::host(v, host)) } }
                }
                @if story.earlier.is_some() || story.moments.len() > LONG {
                    p.actions #earlier {
                        @if let Some(before) = story.earlier { a.button href={"?before=" (before)} { (v.t("Earlier steps", "更早的步骤")) } }
                        a.button.quiet href="#end" { (v.t("Skip to the end", "跳到末尾")) }
                    }
                }
                (timeline::list(v, id, &story.moments, row.stage == Stage::Working && !story.more))
                span.unseen #end {}
                @if story.more {
                    p.actions #later {
                        a.button href={"?after=" (story.cursor)} { (v.t("Later steps", "之后的步骤")) }
                        a.button href={"/tickets/" (id)} { (v.t("Newest", "最新")) }
                    }
                }
                @if row.outcome != Some(Outcome::Stopped) {
                    div.docked #write { (parts::composer(id, v.t("Write to the Worker", "给 Worker 留言"), v.t("Send", "发送"))) }
                }
            }
            (about(v, &ticket))
        }
    };
    v.page(Section::Execution).titled(id).live().show(content).await
}

pub fn heading(v: &Visit, ticket: &TicketDetail, on_changes: bool) -> Markup {
    let row = &ticket.page.row;
    let id = row.id;
    let stuck = matches!(row.stage, Stage::Blocked | Stage::Failed);
    let state = words::stage(v, row.stage, row.outcome);
    let tabs = [
        (format!("/tickets/{id}"), html! { (v.t("Timeline", "时间线")) }, !on_changes),
        (format!("/tickets/{id}/changes"), html! { (v.t("Changes", "改动")) }, on_changes),
    ];
    html! {
        div.stack #heading {
            div.headline {
                h2 { (row.title) " " (state) }
                div.actions {
                    (parts::pull_request(v, row))
                    @if stuck || row.stage == Stage::Undelivered { (parts::retry(v, id)) }
                    @if row.outcome.is_none() { (parts::stop(v, id, "danger")) }
                }
            }
            @if let Some(report) = ticket.page.report.as_ref().filter(|_| stuck || row.stage == Stage::Question) {
                (ui::notice(state.tone, ui::prose(&report.text)))
            }
            @if let Some(awaited) = words::awaited(v, row.stage) { p.muted #awaited { (awaited) } }
            (ui::tabs(v.t("Views of this Ticket", "工单视图"), tabs))
        }
    }
}

fn about(v: &Visit, ticket: &TicketDetail) -> Markup {
    let page = &ticket.page;
    let usage = page.usage;
    let cached = (usage.cached * 100).checked_div(usage.input).unwrap_or_default();
    html! {
        div.sections.about {
            dl.facts {
                (fact(v.t("Requester", "请求人"), &page.mandate.requester))
                (fact(v.t("Accepted", "接受于"), ui::ago(v, page.created)))
                (fact(v.t("Repository", "仓库"), html! { span title=(page.row.repo) { (parts::repo(&page.row.repo)) } }))
                @if let Some(branch) = &page.row.branch { (fact(v.t("Branch", "分支"), html! { code { (branch) } })) }
                @if let Some(check) = &ticket.check { (fact(v.t("Check", "检查"), steps::check_state(v, check))) }
            }
            @if !ticket.jobs.is_empty() {
                div #jobs { (ui::section(v.t("Jobs", "后台任务"), html! {
                    @for job in &ticket.jobs {
                        p.job { span.dot.busy.pulse {} code.grow.clip title=(job.what) { (job.what) } span.muted { (ui::ago(v, job.since)) } }
                    }
                })) }
            }
            div #usage { (ui::section(v.t("Usage", "用量"), html! { dl.facts {
                (fact(v.t("Steps", "步数"), page.steps))
                (fact(v.t("Time", "用时"), ui::duration(v, page.seconds)))
                (fact(v.t("Tokens in", "输入 Token"), html! {
                    (ui::count(usage.input))
                    @if cached > 0 { " " span.muted { (t!(v, "{cached}% cached", "{cached}% 命中缓存")) } }
                }))
                (fact(v.t("Tokens out", "输出 Token"), ui::count(usage.output)))
                @if let Some(cost) = page.cost { (fact(v.t("Cost", "费用"), format!("{cost:.4}"))) }
            } })) }
            div #threads { (ui::section(v.t("Threads", "话题"), html! {
                @for thread in &ticket.threads {
                    a.line href={"/threads/" (thread.id)} { span.muted { (thread.id) } " " (parts::place(&thread.source, &thread.place)) @if thread.visibility != domain::Visibility::Chat { (thread.root) } }
                }
            })) }
        }
    }
}
