//! Every sentence that the host itself says to people, in each of its languages. A cause that
//! comes from git, a model or the system is passed on as it is.

use crate::{
    CLI, Delivery, Evidence, Hold, Language, Outcome, Stage, Strength, Ticket, Trigger, text,
};

/// The most words in a chat message.
pub const CHAT_WORDS: usize = 100;
const CAUSE_CHARS: usize = 1_000;

macro_rules! say {
    ($language:expr, $english:literal, $chinese:literal, $korean:literal) => {
        match $language {
            Language::English => format!($english),
            Language::Chinese => format!($chinese),
            Language::Korean => format!($korean),
        }
    };
}

pub mod notices;

pub fn accepted(Ticket { id, title, language, .. }: &Ticket) -> String {
    say!(
        language,
        "On it: {title} ({id})",
        "收到，开始处理：{title}（{id}）",
        "작업을 시작합니다: {title} ({id})"
    )
}

pub fn attached(language: Language, Ticket { id, title, .. }: &Ticket) -> String {
    say!(
        language,
        "Added to {id}: {title}",
        "已补充到 {id}：{title}",
        "{id}에 추가했습니다: {title}"
    )
}

/// Stands for the title of work that was asked for in confidence.
pub fn discreet_title(language: Language) -> String {
    say!(language, "Requested change", "请求的改动", "요청된 변경")
}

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

/// Ends everything that is posted on a forge.
pub fn automated(language: Language) -> String {
    say!(
        language,
        "_Written by an automated agent._",
        "_由自动化智能体撰写。_",
        "_자동화된 에이전트가 작성했습니다._"
    )
}

/// Stands in for a message that would have taken a chat's content elsewhere.
pub fn withheld(Ticket { id, language, .. }: &Ticket) -> String {
    say!(
        language,
        "There is news of {id} that cannot be shown here, because it quotes a chat.",
        "{id} 有新进展，但其中引用了聊天内容，不能在此显示。",
        "{id}에 새 소식이 있지만 채팅 내용을 인용하고 있어 여기에는 표시할 수 없습니다."
    )
}

/// Stands in for a message that its Source refused, as a chat's content filter may.
pub fn refused(language: Language, ticket: Option<&Ticket>) -> String {
    let status = ticket.map(|ticket| format!(" {}", status(ticket).replace(&ticket.title, "…")));
    let status = status.unwrap_or_default();
    say!(
        language,
        "My message could not be posted here; the operator can read it.{status}",
        "我的消息未能发到这里，管理员可以查看其内容。{status}",
        "제 메시지를 여기에 올리지 못했습니다. 운영자가 내용을 확인할 수 있습니다.{status}"
    )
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

pub fn gave_up(ticket: &Ticket, why: &str) -> String {
    let (id, language) = (ticket.id, ticket.language);
    let what = match ticket.stage() {
        Stage::Failed => say!(
            language,
            "{id} failed: {why}",
            "{id} 处理失败：{why}",
            "{id} 작업이 실패했습니다: {why}"
        ),
        _ => say!(
            language,
            "{id} is blocked: {why}",
            "{id} 受阻：{why}",
            "{id} 작업을 더 진행할 수 없습니다: {why}"
        ),
    };
    let reply = format!("`superagent ticket reply {id} TEXT`");
    let retry = retry_command(ticket);
    let go_on = if ticket.mandate().audience.source == CLI {
        say!(
            language,
            "Go on with {retry} or {reply}.",
            "可用 {retry} 或 {reply} 继续。",
            "{retry} 또는 {reply} 명령으로 계속하세요."
        )
    } else {
        say!(
            language,
            "Reply here to go on, or mention me with /retry or /stop.",
            "在此回复即可继续，也可以提及我并写上 /retry 或 /stop。",
            "여기에 답장하면 계속 진행하며, 저를 멘션하고 /retry 또는 /stop을 보낼 수도 있습니다."
        )
    };
    format!("{what}\n\n{}{go_on}", kept(ticket))
}

/// `why` is from [`budget_spent`]. A reply would not help here.
pub fn out_of_budget(ticket: &Ticket, why: &str) -> String {
    let (id, kept, retry) = (ticket.id, kept(ticket), retry_command(ticket));
    say!(
        ticket.language,
        "{id} is blocked: {why}\n\n{kept}Go on with {retry}.",
        "{id} 受阻：{why}\n\n{kept}可用 {retry} 继续。",
        "{id} 작업을 더 진행할 수 없습니다: {why}\n\n{kept}{retry} 명령으로 계속하세요."
    )
}

fn kept(ticket: &Ticket) -> String {
    if ticket.steps == 0 {
        return String::new();
    }
    say!(
        ticket.language,
        "The work so far is kept. ",
        "已有的工作都已保留。",
        "지금까지의 작업은 보관되어 있습니다. "
    )
}

fn retry_command(ticket: &Ticket) -> String {
    if ticket.mandate().audience.source == CLI {
        format!("`superagent ticket retry {}`", ticket.id)
    } else {
        "/retry".into()
    }
}

pub fn undelivered(Ticket { id, language, .. }: &Ticket, cause: &str) -> String {
    let cause = text::clip(cause, CAUSE_CHARS);
    say!(
        language,
        "{id} is held up, and I will keep trying: {cause}",
        "{id} 暂时受阻，我会继续重试：{cause}",
        "{id} 작업이 지연되고 있습니다. 계속 시도하겠습니다: {cause}"
    )
}

pub fn work_lost(Ticket { id, language, .. }: &Ticket, cause: &str) -> String {
    let cause = text::clip(cause, CAUSE_CHARS);
    say!(
        language,
        "Part of {id}'s work is lost, and the rest is kept: {cause}",
        "{id} 的部分工作已丢失，其余已保留：{cause}",
        "{id} 작업의 일부가 유실되었고 나머지는 보관되었습니다: {cause}"
    )
}

pub fn budget_spent(language: Language, setting: &str, limit: u64) -> String {
    say!(
        language,
        "It used up its budget ({setting} = {limit}). Only a retry grants another round.",
        "预算已用完（{setting} = {limit}）。只有重试才能获得新一轮预算。",
        "예산을 모두 사용했습니다 ({setting} = {limit}). 재시도해야만 예산이 다시 주어집니다."
    )
}

pub fn looping(language: Language) -> String {
    say!(
        language,
        "The model kept repeating the same steps.",
        "模型一直在重复相同的步骤。",
        "모델이 같은 단계를 계속 반복했습니다."
    )
}

pub fn no_report(language: Language, last_words: &str) -> String {
    let words = text::line(last_words, 300);
    let words = if words.is_empty() { "-" } else { &words };
    say!(
        language,
        "The model stopped without a report. Its last words: {words}",
        "模型没有汇报就停止了。最后的输出：{words}",
        "모델이 보고 없이 멈췄습니다. 마지막 응답: {words}"
    )
}

pub fn overflowing(language: Language) -> String {
    say!(
        language,
        "The work no longer fits the model's context, even after shortening it. The operator \
         should check `model.context_tokens`.",
        "即使压缩之后，内容仍超出模型的上下文。请管理员检查 `model.context_tokens`。",
        "내용을 줄인 뒤에도 모델의 컨텍스트를 초과합니다. 운영자가 `model.context_tokens` 설정을 확인해야 합니다."
    )
}

/// `cause` is whole, since credentials have yet to be taken out of it.
pub fn model_refused(language: Language, cause: &str) -> String {
    say!(
        language,
        "The model refused the request: {cause}",
        "模型拒绝了请求：{cause}",
        "모델이 요청을 거부했습니다: {cause}"
    )
}

pub fn jobs_outlived(language: Language, minutes: f64) -> String {
    say!(
        language,
        "Its background commands were still running after {minutes} min, so I ended them.",
        "后台命令运行 {minutes} 分钟后仍未结束，我已将其终止。",
        "백그라운드 명령이 {minutes}분이 지나도 끝나지 않아 종료했습니다."
    )
}

pub fn stalled(language: Language, minutes: f64) -> String {
    say!(
        language,
        "It made no progress for {minutes} min (watchdog.stall_minutes).",
        "已有 {minutes} 分钟没有任何进展（watchdog.stall_minutes）。",
        "{minutes}분 동안 진행이 없었습니다 (watchdog.stall_minutes)."
    )
}

pub fn paused_to_ask(Ticket { id, language, .. }: &Ticket, question: &str) -> String {
    say!(
        language,
        "I paused {id} to check with you. {question}",
        "{id} 已暂停，想先和你确认：{question}",
        "확인이 필요해 {id} 작업을 잠시 멈췄습니다. {question}"
    )
}

pub fn push_failed(language: Language, cause: &str) -> String {
    let cause = text::clip(cause, CAUSE_CHARS);
    say!(
        language,
        "The work is done, but I could not publish it: {cause}",
        "工作已完成，但未能发布：{cause}",
        "작업은 끝났지만 게시하지 못했습니다: {cause}"
    )
}

pub fn ended_with_its_pull(Ticket { id, language, .. }: &Ticket) -> String {
    say!(
        language,
        "The change was merged or closed, so {id} has ended. Mention me to go on.",
        "改动已合并或关闭，{id} 随之结束。如需继续，请 @ 我。",
        "변경 사항이 병합되었거나 닫혀서 {id} 작업을 종료했습니다. 계속하려면 저를 멘션해 주세요."
    )
}

pub fn stopped(Ticket { id, title, language, .. }: &Ticket) -> String {
    say!(
        language,
        "Stopped {id}: {title}",
        "已停止 {id}：{title}",
        "{id} 작업을 중지했습니다: {title}"
    )
}

pub fn already_ended(Ticket { id, language, .. }: &Ticket) -> String {
    say!(
        language,
        "{id} has already ended, so there is nothing to stop.",
        "{id} 已经结束，无需停止。",
        "{id} 작업은 이미 끝나서 중지할 것이 없습니다."
    )
}

pub fn stays_stopped(Ticket { id, language, .. }: &Ticket) -> String {
    say!(
        language,
        "{id} was stopped and never resumes. Ask again to start afresh.",
        "{id} 已被停止，不会再恢复。如有需要，请重新提出。",
        "{id} 작업은 중지되어 재개되지 않습니다. 필요하면 새로 요청해 주세요."
    )
}

pub fn no_longer_granted(Ticket { id, language, .. }: &Ticket) -> String {
    say!(
        language,
        "The rules no longer allow {id}, so it cannot resume. Ask for the work anew.",
        "现行规则不再允许 {id}，因此无法恢复。请重新提出。",
        "현재 규칙이 {id} 작업을 허용하지 않아 재개할 수 없습니다. 새로 요청해 주세요."
    )
}

pub fn retrying(Ticket { id, title, language, .. }: &Ticket) -> String {
    say!(
        language,
        "Trying {id} again: {title}",
        "正在重试 {id}：{title}",
        "{id} 작업을 다시 시도합니다: {title}"
    )
}

pub fn nothing_to_retry(Ticket { id, language, .. }: &Ticket) -> String {
    say!(
        language,
        "{id} is under way, so there is nothing to retry.",
        "{id} 正在进行，无需重试。",
        "{id} 작업은 진행 중이라 재시도할 것이 없습니다."
    )
}

fn state(language: Language, ticket: &Ticket) -> String {
    match (ticket.stage(), ticket.outcome()) {
        (_, Some(Outcome::Completed)) => say!(language, "is done", "已完成", "완료"),
        (_, Some(Outcome::Merged)) => say!(language, "was merged", "已合并", "병합됨"),
        (_, Some(Outcome::Closed)) => say!(language, "was closed", "已关闭", "닫힘"),
        (_, Some(Outcome::Dropped)) => say!(language, "needed no work", "无需处理", "할 일 없음"),
        (_, Some(Outcome::Stopped)) => say!(language, "was stopped", "已停止", "중지됨"),
        (Stage::Undelivered, _) => {
            say!(
                language,
                "could not start, and I keep trying",
                "未能启动，仍在重试",
                "시작하지 못해 재시도 중"
            )
        }
        (Stage::Question, _) => {
            say!(language, "waits for an answer", "正在等待回答", "답변 대기 중")
        }
        (Stage::Review, _) => say!(language, "waits for review", "正在等待评审", "리뷰 대기 중"),
        (Stage::Blocked, _) => say!(language, "is blocked", "受阻", "진행 불가"),
        (Stage::Failed, _) => say!(language, "failed", "已失败", "실패"),
        (Stage::Queued, _) => say!(language, "waits for its turn", "正在排队", "차례 대기 중"),
        (Stage::Waiting, _) => say!(language, "is waiting", "正在等待", "대기 중"),
        (Stage::Working | Stage::Ended, _) => {
            say!(language, "is being worked on", "正在处理", "작업 중")
        }
    }
}

pub fn status(ticket: &Ticket) -> String {
    let Ticket { id, title, language, .. } = ticket;
    let state = state(*language, ticket);
    let place = ticket.pull.as_ref().map(|pull| pull.url.as_str()).or(ticket.published_branch());
    let place = place.map(|place| format!(" {place}")).unwrap_or_default();
    say!(
        language,
        "{id} ({title}) {state}.{place}",
        "{id}（{title}）{state}。{place}",
        "{id} ({title}): {state}.{place}"
    )
}

pub fn ignored(language: Language, reason: &str) -> String {
    let reason = text::line(reason, 300);
    let line = say!(
        language,
        "I will not act on this. {reason}",
        "我不会处理这条消息。{reason}",
        "이 요청은 처리하지 않겠습니다. {reason}"
    );
    line.trim_end().to_owned()
}

pub fn unavailable(language: Language) -> String {
    say!(
        language,
        "I could not judge this request, because the model gave no usable answer. Nothing was \
         started; please ask again.",
        "模型没有给出可用的回答，我无法判断这个请求。尚未开始任何工作，请再提一次。",
        "모델이 유효한 답변을 주지 않아 이 요청을 판단하지 못했습니다. 아무것도 시작하지 않았으니 다시 요청해 주세요."
    )
}

pub fn perhaps_edited(language: Language) -> String {
    say!(
        language,
        "I have not acted on this, because I cannot tell whether somebody else has edited it. If \
         it says what you want, mention me in a new comment and say so.",
        "我无法确认这段内容是否被他人编辑过，因此没有处理。如果内容无误，请在新评论中提及我并确认。",
        "다른 사람이 이 글을 수정했는지 알 수 없어 처리하지 않았습니다. 내용이 맞다면 새 댓글에서 저를 멘션하고 확인해 주세요."
    )
}

pub fn delayed(language: Language, hold: Hold) -> String {
    let cause = match hold {
        Hold::Paused => say!(
            language,
            "The operator has paused me.",
            "管理员已暂停我的工作。",
            "운영자가 작업을 일시 중지했습니다."
        ),
        Hold::Model => say!(
            language,
            "I cannot use my model right now.",
            "我暂时无法使用模型。",
            "지금은 모델을 사용할 수 없습니다."
        ),
        Hold::DayBudget => say!(
            language,
            "Today's budget is spent; a new day starts at midnight UTC.",
            "今天的预算已用完，将在 UTC 零点重置。",
            "오늘 예산을 모두 사용했으며 UTC 자정에 초기화됩니다."
        ),
    };
    say!(
        language,
        "{cause} Your request is kept and will go on by itself.",
        "{cause}你的请求已保留，之后会自动继续。",
        "{cause} 요청은 보관되어 있으며 나중에 자동으로 재개됩니다."
    )
}
