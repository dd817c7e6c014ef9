//! Work that is held up or given up: why, and how to go on.

use crate::{CLI, Language, Stage, Ticket, text};

const CAUSE_CHARS: usize = 1_000;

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
