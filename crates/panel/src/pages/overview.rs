//! Does anything need me, and is all well?

use daemon::views::{FOR_A_PERSON, Overview, SourceState};
use domain::CLI;
use maud::{Markup, html};

use super::{attention, chart, parts, request, words};
use crate::ui::{self, Icon, Section, Tone};
use crate::{Answer, Visit, t};

pub async fn page(v: Visit) -> Answer {
    let v = &v;
    let overview = v.panel.daemon.overview().await.map_err(|error| v.broken(error))?;
    let repos = request::repos(v);
    let ready = overview.setup.is_none() && !repos.is_empty();
    let content = html! {
        @if !ready { div #setup { (setup(v, &overview, !repos.is_empty())) } }
        @if ready || attention::count(&overview.attention) > 0 { div #attention { (needs(v, &overview)) } }
        div.split #now {
            (ui::section(v.t("In progress", "进行中"), html! {
                div #progress { (progress(v, &overview)) }
                @if ready { (request::form(v, &repos, 1)) }
            }))
            (ui::section(v.t("Health", "健康状况"), health(v, &overview)))
        }
        @if overview.days.iter().any(|day| day.requests + day.tokens > 0) {
            div #month { (ui::section(v.t("The last 30 days", "最近 30 天"), chart::charts(v, &overview.days))) }
        }
    };
    v.page(Section::Overview).live().show(content).await
}

fn needs(v: &Visit, overview: &Overview) -> Markup {
    let (shown, metrics) = (&overview.attention, &overview.metrics);
    if attention::count(shown) == 0 {
        return html! { p.calm { span.glyph.good { (Icon::DONE) } (v.t("Nothing needs you.", "没有需要你处理的事。")) } };
    }
    let waiting: u64 = FOR_A_PERSON.iter().filter_map(|it| metrics.tickets.stages.get(it)).sum();
    let tickets = waiting.saturating_sub(shown.tickets.len() as u64);
    let decisions =
        metrics.unsettled.values().sum::<u64>().saturating_sub(shown.decisions.len() as u64);
    let facts = u64::from(metrics.pending_facts).saturating_sub(shown.facts.len() as u64);
    let hosts = metrics.refused_hosts.saturating_sub(shown.hosts.len()) as u64;
    ui::section(
        v.t("Needs you", "需要你处理"),
        html! {
            (attention::list(v, shown))
            @if tickets + hosts + decisions + facts > 0 { p.actions {
                @if tickets > 0 { a.link href="/tickets" { (t!(v, "More Tickets: {tickets}", "还有 {tickets} 个工单")) } }
                @if hosts > 0 { span.muted { (t!(v, "More refused hosts: {hosts}", "还有 {hosts} 个被拒的主机")) } }
                @if decisions > 0 {
                    a.link href="/evals?unsettled=true" { (t!(v, "More Decisions: {decisions}", "还有 {decisions} 个决定")) }
                }
                @if facts > 0 { a.link href="/memory" { (t!(v, "More facts: {facts}", "还有 {facts} 条记忆")) } }
            } }
        },
    )
}

fn setup(v: &Visit, overview: &Overview, has_repo: bool) -> Markup {
    let step = |done: bool, table: &str, title: &str, hint: &str| {
        html! {
            li.need {
                @if done { span.glyph.good { (Icon::DONE) } } @else { span.glyph.plain { (Icon::QUEUED) } }
                div.about { p.heading { span.strong { (title) } } @if !done { (v.explain(hint)) } }
                div.actions { @if !done { (parts::settings(v, table)) } }
            }
        }
    };
    let has_model = v.panel.daemon.settings().models.is_some();
    let has_source = overview.metrics.sources.iter().any(|it| it.name != CLI && it.kind.is_some());
    let steps = html! {
        ol.card.rows {
            (step(overview.setup.is_none(), "model", v.t("Choose a model", "选择模型"), overview.setup.as_deref().filter(|_| has_model).unwrap_or(v.t(
                "Add `[model]` to the settings, or start superagent with `DEEPSEEK_API_KEY`, `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`.",
                "在设置中添加 `[model]`，或在启动 superagent 时提供 `DEEPSEEK_API_KEY`、`ANTHROPIC_API_KEY` 或 `OPENAI_API_KEY`。",
            ))))
            (step(has_repo, "repos", v.t("Add a repository", "添加仓库"), v.t(
                "Name it under `[repos]`, or run `superagent ask` inside one.",
                "在 `[repos]` 下添加，或在某个仓库里运行 `superagent ask`。",
            )))
            (step(has_source, "sources", v.t("Connect a Source", "连接来源"), v.t(
                "A forge, a chat or an inbox folder, so that your team can ask where it already talks.",
                "代码平台、聊天工具或收件箱文件夹，让团队在平时交流的地方提出请求。",
            )))
        }
    };
    ui::section(v.t("Get started", "开始使用"), steps)
}

fn progress(v: &Visit, overview: &Overview) -> Markup {
    let candidates = overview.metrics.candidates;
    html! {
        @if overview.in_progress.is_empty() {
            p.card.row.muted { (v.t("No Worker is running.", "没有正在运行的 Worker。")) }
        } @else {
            (parts::tickets(v, &overview.in_progress, |it| html! {
                span.muted.whole.wide { (words::stage(v, it.row.stage, None).name) }
            }))
        }
        @if candidates > 0 {
            p.aside { a.muted href="/triggers?fate=waiting" {
                (t!(v, "Messages that wait for Eval: {candidates}", "{candidates} 条消息等待评估"))
            } }
        }
    }
}

fn health(v: &Visit, overview: &Overview) -> Markup {
    let metrics = &overview.metrics;
    let (used, budget) = (metrics.today.tokens, metrics.day_tokens);
    let dot = |tone: Tone, name: &str| html! { span class={"dot " (tone.class())} role="img" aria-label=(name) title=(name) {} };
    html! {
        ul.card.rows.compact {
            @for source in metrics.sources.iter().filter(|it| it.state != SourceState::Removed && it.name != CLI) {
                @let state = words::source(v, source.state);
                li { a.row href=(parts::source_page(&source.name)) {
                    (dot(state.tone, state.name))
                    span.grow.clip { (source.name) }
                    @if source.state == SourceState::Failing { (state) }
                    @else if let Some(last) = &source.last_message { span.muted { (ui::ago(v, last.received)) } }
                } }
            }
            @for model in &overview.models {
                li.row {
                    @match model.problem {
                        Some(_) => (dot(Tone::Bad, v.t("Failing", "故障"))),
                        None => (dot(Tone::Good, v.t("No problem", "正常"))),
                    }
                    span.whole { @if model.role == "eval" { (v.t("Eval model", "评估模型")) } @else { (v.t("Worker model", "Worker 模型")) } }
                    span.grow.clip.muted.end { (model.name) }
                }
            }
            li.row {
                span.whole { (v.t("Today's tokens", "今日 Token")) }
                progress.grow max=(budget) value=(used) aria-label=(v.t("Of the daily budget", "每日预算用量")) {}
                span.muted.number { (ui::count(used)) " / " (ui::count(budget)) }
            }
        }
    }
}
