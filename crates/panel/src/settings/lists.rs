//! The tables that the operator names: Sources and their Scopes, repositories and rules.

use daemon::revisions::Current;
use domain::Mode;
use maud::{Markup, html};
use serde_json::Value;

use super::field::plain;
use super::place::NEW;
use super::schema::Kind;
use super::{Frame, current, heading, href, tables};
use crate::ui::{self, Icon, Tone};
use crate::{Answer, Visit, t};

fn entries(table: &Value) -> impl Iterator<Item = (&str, &Value)> {
    table.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

fn add(label: &str, path: &[&str]) -> Markup {
    html! { a.button href=(href(&[path, &[NEW]].concat())) { (Icon::PLUS) (label) } }
}

fn row(v: &Visit, current: &Current, path: &[&str], about: &str, end: Markup) -> Markup {
    let is_here = |at: &[String]| at.iter().zip(path).all(|(a, b)| a == b);
    html! {
        a.row href=(href(path)) {
            strong.name { (path[path.len() - 1]) }
            span.grow.clip.muted { (about) }
            @if current.secrets.iter().any(|it| it.problem.is_some() && is_here(&it.path)) {
                (ui::badge(Tone::Warn, v.t("Secret missing", "缺少密钥")))
            }
            (end)
        }
    }
}

pub async fn sources(v: Visit) -> Answer {
    let (v, current) = (&v, &current(&v).await?);
    let (title, sources) = (v.t("Sources", "来源"), &current.values["sources"]);
    let about = v.t(
        "Where superagent listens and answers, and to whom.",
        "superagent 在哪里听取和回复，以及听谁的。",
    );
    let content = html! {
        (heading(title, about, html! {}))
        @if entries(sources).next().is_none() {
            (ui::empty(Icon::SOURCE, v.t("No Source yet", "还没有来源"), v.t(
                "Until you add one, requests come only from this panel and the command line.",
                "添加之前，请求只能来自这个面板和命令行。",
            )))
        } @else {
            div.card.rows { @for (name, source) in entries(sources) {
                @let kind = Kind::named(&plain(&source["kind"])).map(|it| it.words(v).0);
                @let n = source["allow"].as_array().map_or(0, Vec::len);
                (row(v, current, &["sources", name], &kind.unwrap_or_default(), html! {
                    span.count { (t!(v, "{n} allowed", "允许 {n} 项")) }
                }))
            } }
        }
        section.section {
            h3 { (v.t("Add a Source", "添加来源")) }
            div.kinds { @for kind in Kind::all() {
                @let (title, about) = kind.words(v);
                a.card href={(href(&["sources", NEW])) "?kind=" (kind.name)} {
                    strong { (Icon::PLUS) (title) } span.hint { (about) }
                }
            } }
        }
    };
    Frame { v, current, tab: "sources", title: title.into(), live: true }.show(content).await
}

pub async fn repos(v: Visit) -> Answer {
    let (v, current) = (&v, &current(&v).await?);
    let (title, repos) = (v.t("Repositories", "仓库"), &current.values["repos"]);
    let about = v.t(
        "What can be worked on, and how the work is checked.",
        "可以在哪些仓库工作，以及如何检查结果。",
    );
    let content = html! {
        (heading(title, about, add(v.t("Add a repository", "添加仓库"), &["repos"])))
        @if entries(repos).next().is_none() {
            (ui::empty(Icon::TICKET, v.t("No repository yet", "还没有仓库"), v.t(
                "Add a git url or a folder. How to prepare and check it is found out from its files.",
                "添加一个 git 地址或文件夹，准备和检查命令会根据其中的文件自动确定。",
            )))
        } @else {
            div.card.rows { @for (name, repo) in entries(repos) {
                (row(v, current, &["repos", name], &plain(&repo["url"]), html! { span.count { (plain(&repo["forge"])) } }))
            } }
        }
    };
    Frame { v, current, tab: "repos", title: title.into(), live: true }.show(content).await
}

pub fn rules(v: &Visit, current: &Current) -> Markup {
    let (written, usual) =
        (&current.values["policy"]["rules"], &current.defaults["policy"]["rules"]);
    let built_in = entries(usual).filter(|(_, rule)| rule.get("instruction").is_some());
    let names = built_in
        .chain(entries(written).filter(|(name, _)| usual[name].get("instruction").is_none()));
    let policy = &v.panel.daemon.settings().policy;
    let about = v.t("What may be taken on without being asked.", "哪些工作可以不经请求就接手。");
    html! {
        (heading(v.t("Rules", "规则"), about, add(v.t("Add a rule", "添加规则"), &["policy", "rules"])))
        div.card.rows { @for (name, rule) in names {
            @let instruction = written[name].get("instruction").unwrap_or(&rule["instruction"]);
            (row(v, current, &["policy", "rules", name], &plain(instruction), match policy.rules.get(name).map(|it| policy.mode_of(it)) {
                Some(Mode::Auto) => ui::badge(Tone::Good, v.t("Auto", "自动")),
                Some(Mode::Observe) => ui::badge(Tone::Review, v.t("Observe", "观察")),
                Some(Mode::Off) | None => ui::badge(Tone::Plain, v.t("Off", "关闭")),
            }))
        } }
    }
}

pub fn machines(v: &Visit, current: &Current) -> Markup {
    let machines = &current.values["sandbox"]["machines"];
    let about =
        v.t("Where Tickets run when the kind is ssh.", "类型为 ssh 时，工单在这些机器上运行。");
    html! {
        (heading(v.t("Machines", "机器"), about, add(v.t("Add a machine", "添加机器"), &["sandbox", "machines"])))
        @if entries(machines).next().is_some() {
            div.card.rows { @for (name, machine) in entries(machines) {
                (row(v, current, &["sandbox", "machines", name], &plain(&machine["host"]), html! {}))
            } }
        }
    }
}

pub fn admission(v: &Visit, current: &Current, source: &str, kind: &Kind) -> Markup {
    let written = &current.values["sources"][source]["scopes"];
    let usual = &current.defaults["sources"][&kind.name]["scopes"];
    let mut names = kind.scopes();
    let others =
        entries(written).map(|(name, _)| name.to_owned()).filter(|name| !names.contains(name));
    names.extend(others.collect::<Vec<_>>());
    let fields = tables::scope(v);
    let cells = |name: &str| {
        html! {
            @for field in &fields {
                @let default = &usual.get(name).unwrap_or(&usual["*"])[&field.key];
                @let default = if default.is_null() { &field.default } else { default };
                @let own = written[name].get(&field.key);
                @let words = field.words(own.unwrap_or(default)).replace('\n', ", ");
                td.muted[own.is_none()] { (if words.is_empty() { v.t("None", "无") } else { &words }) }
            }
        }
    };
    let title = v.t("Admission table", "准入表");
    let about = v.t(
        "What becomes of a message, by its Scope and its sender. Defaults are grey.",
        "按范围和发送者决定如何处理消息。灰色为默认值。",
    );
    let action = html! { @if !kind.is_forge { (add(v.t("Add a Scope", "添加范围"), &["sources", source, "scopes"])) } };
    html! {
        (heading(title, about, action))
        div.card.admission role="group" aria-label=(title) tabindex="0" { table {
            thead { tr {
                th scope="col" { (v.t("Scope", "范围")) }
                @for field in &fields { th scope="col" { (field.label) } }
            } }
            tbody {
                @for name in &names { tr {
                    th scope="row" { a.link href=(href(&["sources", source, "scopes", name])) { (name) } }
                    (cells(name))
                } }
                @if kind.scopes().is_empty() { tr { th scope="row" { (v.t("Any other", "其他")) } (cells("*")) } }
            }
        } }
    }
}
