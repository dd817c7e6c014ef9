//! Every sentence that the host itself says to people, in each of its languages. A cause that
//! comes from git, a model or the system is passed on as it is.

use crate::{Hold, Language, Outcome, Stage, Ticket, text};

/// The most words in a chat message.
pub const CHAT_WORDS: usize = 100;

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
mod results;
mod setbacks;

pub use self::results::*;
pub use self::setbacks::*;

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
