//! A helper with a fresh context, in the Worker's workspace and on its Ticket's budget. It can
//! speak to nobody but the Worker, and its transcript is not kept.

use std::sync::Arc;
use std::time::Duration;

use agent::{Answer, Call, Ending, Entry, Host, Rejection, Setup, Transcript, take_turn};
use async_trait::async_trait;
use domain::{Usage, text};
use tokio::time::timeout;
use workspace::Workspace;

use super::jobs::Current;
use super::ledger::{Ledger, Stop};
use super::tools::{self, Output, Request};
use super::{hands, orientation};
use crate::commands::redacted;
use crate::views::describe_call;

const ANSWER_CHARS: usize = 12_000;

struct Delegate {
    ledger: Ledger,
    workspace: Arc<Workspace>,
    current: Current,
}

enum End {
    Answer(Output),
    Stop(Stop),
}

impl From<Stop> for End {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

pub async fn run(
    ledger: Ledger,
    workspace: Arc<Workspace>,
    current: Current,
    task: String,
) -> Result<Output, Stop> {
    let (setup, entries) = {
        let config = ledger.shared.config();
        let (system, compaction) =
            (config.prompts.delegate.clone(), config.prompts.compaction.clone());
        let texts = [orientation::describe(workspace.facts()), format!("Your task:\n{task}")];
        let entries = texts.map(|text| redacted(&config.terms, Entry::Told { text, keep: true }));
        (Setup { system, tools: tools::for_hands(), compaction }, entries.into())
    };
    let mut delegate = Delegate { ledger, workspace, current };
    let why = match take_turn(&mut delegate, setup, entries).await {
        Ending::Stopped(End::Answer(output)) => return Ok(output),
        Ending::Stopped(End::Stop(stop)) => return Err(stop),
        Ending::Looping => "It kept repeating itself.",
        Ending::Silent(_) => "Its answer was too long.",
        Ending::Rejected(_) => "The model would not take its request.",
    };
    Ok(Output::failure(why))
}

impl Delegate {
    /// Nobody writes to a delegate, so it simply waits for its commands.
    async fn bash(&self, command: &str) -> Result<Output, Stop> {
        let started = hands::start(&self.ledger.shared, self.workspace.sandbox(), command).await?;
        let mut job = match started {
            Ok(job) => job,
            Err(why) => return Ok(Output::failure(why)),
        };
        *self.current.lock().expect("nothing panics while it holds this") = Some(job.id);
        let minutes = self.ledger.shared.config().settings.workers.job_minutes;
        let limit = Duration::from_secs_f64(minutes * 60.0);
        if let Ok(ended) = self.ledger.desk.vigil.excuse(limit, timeout(limit, job.wait())).await {
            return hands::ended(ended);
        }
        let _ = hands::survive(self.workspace.sandbox().stop(job.id).await)?;
        let output = hands::ended(job.wait().await)?.text;
        Ok(Output::failure(format!("{output}\n[Stopped after {minutes} min.]")))
    }

    fn clean(&self, entry: Entry) -> Entry {
        redacted(&self.ledger.shared.config().terms, entry)
    }
}

#[async_trait]
impl Host for Delegate {
    type Stop = End;

    const ENDS_IN_WORDS: bool = true;

    fn room(&self) -> u64 {
        self.ledger.room()
    }

    async fn arrivals(&mut self) -> Result<Vec<Entry>, End> {
        if self.ledger.act(|it| it.affords_a_step()).await? {
            Ok(Vec::new())
        } else {
            Err(End::Answer(Output::failure("The budget ran out before it was done.")))
        }
    }

    async fn ask(
        &mut self,
        transcript: &mut Transcript,
    ) -> Result<Result<(Answer, Usage), Rejection>, End> {
        Ok(self.ledger.ask(transcript).await)
    }

    /// People can still see what it did, and what it spent is booked.
    async fn store(&mut self, entry: Entry) -> Result<Entry, End> {
        let calls = if let Entry::Answered(answer) = &entry { &answer.calls[..] } else { &[] };
        let notes: Vec<_> =
            calls.iter().map(|it| format!("(delegate) {}", describe_call(it))).collect();
        self.ledger.act(|it| notes.into_iter().try_for_each(|note| it.note(note))).await?;
        Ok(entry)
    }

    async fn restart(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>, End> {
        Ok(entries.into_iter().map(|entry| self.clean(entry)).collect())
    }

    async fn call(&mut self, call: &Call) -> Result<Entry, End> {
        let output = match Request::read(call) {
            Ok(Request::Bash { command }) => self.bash(&command).await?,
            Ok(request) => hands::use_files(self.workspace.sandbox(), request).await?,
            Err(why) => Output::failure(why),
        };
        self.workspace.checkpoint();
        Ok(self.clean(output.answering(call.id.clone())))
    }

    fn conclude(&mut self, answer: &Answer) -> Result<(), End> {
        Err(End::Answer(if answer.text.trim().is_empty() {
            Output::failure("It ended without an answer.")
        } else {
            Output::done(text::clip(&answer.text, ANSWER_CHARS))
        }))
    }

    async fn state(&mut self) -> Result<String, End> {
        let base = self.workspace.facts().base.as_deref();
        Ok(hands::changes(self.workspace.sandbox(), base).await?)
    }
}
