//! A Ticket's diff against its base, file by file.

use axum::extract::Path;
use daemon::control::Request;
use maud::{Markup, html};

use super::ticket;
use crate::ui::{self, Icon, Section, Tone};
use crate::{Answer, Visit, t};

/// A longer file starts folded.
const UNFOLDED_LINES: usize = 400;
const MOST_LINES: usize = 20_000;

#[derive(Debug, Default, PartialEq)]
struct File<'a> {
    name: &'a str,
    /// Its hunks or, where it has none, what git says of it.
    lines: Vec<&'a str>,
    /// What git says before its hunks, once those have begun.
    header: Vec<&'a str>,
}

/// Only the heading is live, and is fetched without the diff, since each runs git in the sandbox.
pub async fn page(v: Visit, Path(id): Path<String>) -> Answer {
    let (v, id) = (&v, v.id(&id)?);
    let ticket = ticket::find(v, id).await?;
    let standing = html! {
        div #standing data-live data-source={"/tickets/" (id) "/changes?only=heading"} {
            (ticket::heading(v, &ticket, true))
        }
    };
    if v.parameter("only").is_some() {
        return v.page(Section::Execution).titled(id).show(standing).await;
    }
    let diff = v.panel.daemon.call::<String>(Request::Diff(id)).await;
    let content = html! {
        (standing)
        @match &diff {
            Err(error) => (ui::notice(Tone::Plain, v.explain(&format!("{error:#}")))),
            Ok(diff) if diff.trim().is_empty() => (ui::empty(Icon::BRANCH, v.t("No changes", "没有改动"), v.t(
                "What the Worker changes shows here, published or not.",
                "Worker 的改动无论是否已发布，都会显示在这里。",
            ))),
            Ok(diff) => div.stack {
                @for file in files(diff) { (show(v, &file)) }
                @if diff.lines().nth(MOST_LINES).is_some() {
                    (ui::notice(Tone::Warn, ui::prose(&t!(
                        v,
                        "These are the first {MOST_LINES} lines. `superagent ticket diff {id}` prints the rest.",
                        "这里只显示前 {MOST_LINES} 行。`superagent ticket diff {id}` 会输出其余部分。",
                    ))))
                }
            },
        }
    };
    v.page(Section::Execution).titled(id).show(content).await
}

fn files(diff: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    for line in diff.lines().take(MOST_LINES) {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let name = names.rsplit_once(" b/").map_or(names, |(_, name)| name);
            files.push(File { name, ..File::default() });
        } else if let Some(file) = files.last_mut() {
            if file.header.is_empty() && line.starts_with("@@") {
                file.header = std::mem::take(&mut file.lines);
            }
            file.lines.push(line);
        }
    }
    files
}

fn show(v: &Visit, file: &File) -> Markup {
    let count = |sign| file.lines.iter().filter(|line| line.starts_with(sign)).count();
    let header = if file.header.is_empty() { &file.lines } else { &file.header };
    let said = |start: &str| header.iter().find_map(|line| line.strip_prefix(start));
    html! {
        details.card.file open[file.lines.len() <= UNFOLDED_LINES] {
            summary.row {
                code.grow { @if let Some(old) = said("rename from ") { (old) " → " } (file.name) }
                @if said("new file").is_some() { (ui::badge(Tone::Good, v.t("New", "新增"))) }
                @if said("deleted file").is_some() { (ui::badge(Tone::Bad, v.t("Deleted", "已删除"))) }
                @if let Some(mode) = said("new mode ") { (ui::badge(Tone::Warn, t!(v, "Mode {mode}", "权限 {mode}"))) }
                span.number.toned.good { "+" (count('+')) }
                span.number.toned.bad { "−" (count('-')) }
            }
            (ui::diff(&file.lines.join("\n")))
        }
    }
}

#[test]
fn a_diff_splits_into_files_without_their_headers() {
    let diff = "diff --git a/a b b/a b\nindex 1..2\n--- a/a b\n+++ b/a b\n@@ -1 +1 @@\n--- x\n+y\n\
                diff --git a/c.png b/c.png\nBinary files differ\n";
    let files: Vec<_> = files(diff).into_iter().map(|it| (it.name, it.lines)).collect();
    assert_eq!(
        files,
        [("a b", vec!["@@ -1 +1 @@", "--- x", "+y"]), ("c.png", vec!["Binary files differ"])]
    );
}
