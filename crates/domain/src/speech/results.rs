//! Finished work: its result, its evidence and its pull request.

use super::automated;
use crate::{Delivery, Evidence, Language, Strength, Ticket, Trigger, text};

pub fn result(ticket: &Ticket, text: &str, delivery: &Delivery) -> String {
    let (language, branch) = (ticket.language, &delivery.branch);
    let draft = draft_mark(language, delivery);
    let place = match ticket.open_pull().map(|pull| &pull.url) {
        Some(url) => say!(language, "For review: {url}", "请评审：{url}", "리뷰 요청: {url}"),
        None => say!(language, "Branch: {branch}", "分支：{branch}", "브랜치: {branch}"),
    };
    let totals = delivery.summary.lines().last().unwrap_or_default().trim();
    format!("{draft}{text}\n\n{place} ({totals})\n{}", evidence(language, delivery))
}

fn draft_mark(language: Language, delivery: &Delivery) -> String {
    if !delivery.draft {
        return String::new();
    }
    say!(
        language,
        "Draft, not ready to merge: ",
        "草稿，尚不能合并：",
        "초안이며 아직 병합할 수 없습니다: "
    )
}

pub fn evidence(language: Language, delivery: &Delivery) -> String {
    let commit = text::head(&delivery.commit, 10);
    match &delivery.evidence {
        Evidence::NoCheck => say!(
            language,
            "No check is configured, so {commit} was not checked.",
            "未配置检查命令，因此 {commit} 未经检查。",
            "검사가 설정되어 있지 않아 {commit} 커밋은 검사하지 않았습니다."
        ),
        Evidence::Passed { command } => say!(
            language,
            "Check: `{command}` passed on {commit} (exit 0).",
            "检查：`{command}` 在 {commit} 上通过（exit 0）。",
            "검사: `{command}` 명령이 {commit} 커밋에서 통과했습니다 (exit 0)."
        ),
        Evidence::Failed { command, status, base_fails: true } => say!(
            language,
            "Check: `{command}` failed on {commit} ({status}). It fails on the base too.",
            "检查：`{command}` 在 {commit} 上失败（{status}）。在基线上同样失败。",
            "검사: `{command}` 명령이 {commit} 커밋에서 실패했습니다 ({status}). 기준 커밋에서도 실패합니다."
        ),
        Evidence::Failed { command, status, base_fails: false } => say!(
            language,
            "Check: `{command}` failed on {commit} ({status}). It passes on the base.",
            "检查：`{command}` 在 {commit} 上失败（{status}）。在基线上可以通过。",
            "검사: `{command}` 명령이 {commit} 커밋에서 실패했습니다 ({status}). 기준 커밋에서는 통과합니다."
        ),
    }
}

/// The host's part of a pull request's description. It links a request only on the forge itself.
pub fn description(ticket: &Ticket, request: &Trigger, body: &str, delivery: &Delivery) -> String {
    let (language, id, thread) = (ticket.language, ticket.id, &request.thread.root);
    let mut lines = vec![evidence(language, delivery)];
    let is_here = !request.thread.visibility.is_guarded();
    lines.extend(origin(ticket, is_here.then_some(thread)));
    if ticket.builds_on_request {
        lines.push(say!(
            language,
            "It builds on {thread} and holds its commits.",
            "本改动基于 {thread}，并包含其提交。",
            "{thread}의 변경 사항을 기반으로 하며 해당 커밋을 포함합니다."
        ));
    }
    let draft = draft_mark(language, delivery);
    let signature = automated(language);
    format!("{draft}{}\n\n---\n\n{}\n\n{signature} {id}", body.trim(), lines.join("\n"))
}

/// A reviewer must know whether anybody asked for the work.
fn origin(ticket: &Ticket, thread: Option<&String>) -> Option<String> {
    let (language, mandate) = (ticket.language, ticket.mandate());
    if mandate.strength == Strength::Explicit && mandate.approver.is_none() {
        let thread = thread?;
        return Some(say!(
            language,
            "Requested in {thread}.",
            "需求来自 {thread}。",
            "{thread}에서 요청되었습니다."
        ));
    }
    let rules = Vec::from_iter(mandate.rule_names().map(|name| format!("`{name}`"))).join(", ");
    let seen = thread.map(|thread| {
        say!(language, " Noticed in {thread}.", "问题见 {thread}。", " {thread}에서 발견했습니다.")
    });
    let seen = seen.unwrap_or_default();
    Some(say!(
        language,
        "Taken on unasked, under the rule {rules}.{seen}",
        "未经请求，依据规则 {rules} 主动接手。{seen}",
        "요청 없이 {rules} 규칙에 따라 맡은 작업입니다.{seen}"
    ))
}

/// The host says so, because a model may claim a change that it did not make.
pub fn result_without_change(ticket: &Ticket, text: &str) -> String {
    match ticket.live_delivery().map(|delivery| &delivery.branch) {
        Some(branch) => say!(
            ticket.language,
            "{text}\n\nNothing new was pushed to {branch}.",
            "{text}\n\n没有向 {branch} 推送新内容。",
            "{text}\n\n{branch}에 새로 푸시한 내용은 없습니다."
        ),
        None => say!(
            ticket.language,
            "{text}\n\nNo files were changed.",
            "{text}\n\n没有改动任何文件。",
            "{text}\n\n변경된 파일은 없습니다."
        ),
    }
}
