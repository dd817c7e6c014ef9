//! What surrounds every page.

use axum::response::IntoResponse;
use daemon::views::{FOR_A_PERSON, Metrics};
use domain::Stage;
use maud::{DOCTYPE, Markup, html};

use super::{Icon, form};
use crate::{Answer, Visit, assets};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Overview,
    Sources,
    Triggers,
    Evals,
    Execution,
    Memory,
    Settings,
}

impl Section {
    const SHOWN: &[Self] = &[
        Self::Overview,
        Self::Sources,
        Self::Triggers,
        Self::Evals,
        Self::Execution,
        Self::Memory,
        Self::Settings,
    ];

    fn entry(self, v: &Visit) -> (&'static str, &'static str, Icon) {
        match self {
            Self::Overview => ("/", v.t("Overview", "概览"), Icon::OVERVIEW),
            Self::Sources => ("/sources", v.t("Sources", "来源"), Icon::SOURCE),
            Self::Triggers => ("/triggers", v.t("Triggers", "触发"), Icon::MESSAGE),
            Self::Evals => ("/evals", v.t("Evals", "评估"), Icon::EVAL),
            Self::Execution => ("/tickets", v.t("Execution", "执行"), Icon::TICKET),
            Self::Memory => ("/memory", v.t("Memory", "记忆"), Icon::NOTE),
            Self::Settings => ("/settings", v.t("Settings", "设置"), Icon::SETTINGS),
        }
    }
}

/// `v.page(Section::Evals).titled("D-7").live().show(content).await`
pub struct Page<'a> {
    visit: &'a Visit,
    section: Section,
    title: Option<String>,
    live: bool,
}

impl Page<'_> {
    /// For a page below its section's own.
    pub fn titled(self, title: impl ToString) -> Self {
        Self { title: Some(title.to_string()), ..self }
    }

    /// Its content follows the daemon. Give an `id` to whatever may move among its siblings.
    pub fn live(self) -> Self {
        Self { live: true, ..self }
    }

    pub async fn show(self, content: Markup) -> Answer {
        let v = self.visit;
        let metrics = v.panel.daemon.metrics().await.map_err(|error| v.broken(error))?;
        let (path, section, _) = self.section.entry(v);
        let title = self.title.as_deref().unwrap_or(section);
        let request = v.t("New request", "新请求");
        let body = html! {
            a.skip href="#main" { (v.t("Skip to the content", "跳到正文")) }
            div.app {
                aside.side { div {
                    (brand())
                    (navigation(v, self.section, &metrics))
                    (preferences(v, true))
                } }
                main #main tabindex="-1" {
                    div.top #top data-live {
                        @if self.title.is_some() {
                            a href=(path) { (section) } span aria-hidden="true" { "/" }
                        }
                        h1.clip { (title) }
                        (pause(v, metrics.paused))
                        a.button href="/request" aria-keyshortcuts="n" aria-label=(request) { (Icon::PLUS) span.wide { (request) } }
                    }
                    div.banner.bad #offline role="status" hidden {
                        (Icon::ALERT)
                        (v.t(
                            "The connection to the daemon is lost, so this may be out of date.",
                            "与守护进程的连接已断开，页面内容可能已过期。",
                        ))
                    }
                    div.banner.warn #signed-out role="status" hidden {
                        (Icon::LEAVE)
                        span { (v.t("You are signed out. Get a new link with ", "登录已失效。获取新链接：")) code { "superagent panel" } }
                    }
                    div #paused role="status" data-live { @if metrics.paused {
                        div.banner.warn { (Icon::PAUSE) (v.t(
                            "Paused. Messages are still taken, and running Workers finish their turn.",
                            "已暂停。消息仍会接收，运行中的 Worker 会完成当前回合。",
                        )) }
                    } }
                    div #content data-live[self.live] { (content) }
                }
            }
        };
        Ok(document(v, title, body).into_response())
    }
}

impl Visit {
    pub fn page(&self, section: Section) -> Page<'_> {
        Page { visit: self, section, title: None, live: false }
    }

    /// A page that shows nothing of the daemon, and so suits a stranger too.
    pub fn bare(&self, title: &str, content: Markup) -> Markup {
        let body = html! {
            main.bare {
                (brand())
                div.card.stack { h1 { (title) } (content) }
                (preferences(self, false))
            }
        };
        document(self, title, body)
    }
}

fn document(v: &Visit, title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang=(v.t("en", "zh-CN")) data-theme=[v.theme] {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · superagent" }
                link rel="icon" href=(assets::url("icon.svg"));
                link rel="stylesheet" href=(assets::url("panel.css"));
                script type="module" src=(assets::url("panel.js")) {}
            }
            body { (body) }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/" { img src=(assets::url("icon.svg")) alt="" width="20" height="20"; "superagent" } }
}

fn navigation(v: &Visit, current: Section, metrics: &Metrics) -> Markup {
    let stages = &metrics.tickets.stages;
    let tickets: u64 = FOR_A_PERSON.iter().map(|stage| stages[stage]).sum();
    let others = (metrics.faults + metrics.refused_hosts) as u64 + u64::from(metrics.pending_facts);
    let needs = tickets + metrics.unsettled.values().sum::<u64>() + others;
    html! {
        nav #sections aria-label=(v.t("Sections", "栏目")) data-live {
            @for &section in Section::SHOWN {
                @let (path, name, icon) = section.entry(v);
                @let count = match section {
                    Section::Overview => needs,
                    Section::Execution => stages.values().sum::<u64>() - stages[&Stage::Ended],
                    _ => 0,
                };
                a href=(path) aria-current=[(section == current).then_some("true")] {
                    (icon) (name)
                    @if count > 0 { span.count.urgent[section == Section::Overview] { (super::count(count)) } }
                }
            }
        }
    }
}

fn pause(v: &Visit, paused: bool) -> Markup {
    if paused {
        form::action("/resume", html! { (Icon::PLAY) (v.t("Resume", "继续")) })
    } else {
        form::action("/pause", html! { (Icon::PAUSE) (v.t("Pause", "暂停")) })
    }
}

fn preferences(v: &Visit, signed_in: bool) -> Markup {
    let (next, icon, theme) = match v.theme {
        None => ("light", Icon::SCREEN, v.t("Theme: as the system", "主题：跟随系统")),
        Some("light") => ("dark", Icon::SUN, v.t("Theme: light", "主题：浅色")),
        Some(_) => ("system", Icon::MOON, v.t("Theme: dark", "主题：深色")),
    };
    let (other, leave) = (v.t("zh", "en"), v.t("Sign out", "退出登录"));
    html! {
        div.preferences {
            form method="post" action="/preferences" {
                button.quiet name="language" value=(other) lang=(other) { (v.t("中文", "English")) }
            }
            form method="post" action="/preferences" {
                button.quiet name="theme" value=(next) title=(theme) aria-label=(theme) { (icon) }
            }
            @if signed_in {
                form method="post" action="/sign-out" {
                    button.quiet title=(leave) aria-label=(leave) { (Icon::LEAVE) }
                }
            }
        }
    }
}
