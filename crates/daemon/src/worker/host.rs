//! The Worker: what each of its tools does.

use std::sync::Arc;
use std::time::Duration;

use agent::{Answer, Call, Entry, Host, Rejection, Transcript};
use async_trait::async_trait;
use domain::{
    Delivery, InputKind, Language, Pitch, Report, Status, Ticket, TriggerId, Usage, speech, text,
};
use tokio::time::{sleep, timeout};
use workspace::Workspace;

use super::delivery::{self, Checks, Setback};
use super::jobs::Jobs;
use super::ledger::{Ledger, Stop};
use super::review::Reviewer;
use super::tools::{Output, Reporting, Request};
use super::{bench, continuity, delegate, hands, recall};
use crate::commands::{Assigned, Refusable};
use crate::project::Project;
use crate::shared::Desk;

/// How long a command may keep the Worker from its next step.
const FOREGROUND: Duration = Duration::from_secs(5);
const EMPTY: &str = "Not sent: `text` is empty.";

pub struct Worker {
    pub ledger: Ledger,
    pub workspace: Arc<Workspace>,
    pub project: Option<Project>,
    /// The turn ended with a `ready` report, whose checkpoint holds all of the work.
    pub is_sealed: bool,
    desk: Arc<Desk>,
    jobs: Jobs,
    checks: Checks,
    reviewer: Reviewer,
    title: String,
    language: Language,
    /// Others may have moved its published branch, or the base, since it last looked.
    stale: bool,
    /// A message was sent back for its length, so the next one goes out whatever its length.
    bounced: bool,
    /// A report was sent back since the work could not be saved, so the next one goes out anyway.
    warned: bool,
    /// An earlier call of the current answer failed or still runs, unknown to the model.
    unsettled: bool,
}

impl Worker {
    pub fn new(
        ledger: Ledger,
        workspace: Arc<Workspace>,
        desk: Arc<Desk>,
        project: Option<Project>,
        ticket: &Ticket,
    ) -> Self {
        Self {
            ledger,
            workspace,
            jobs: Jobs::new(desk.jobs.clone()),
            desk,
            checks: Checks::default(),
            reviewer: Reviewer::new(),
            title: ticket.title.clone(),
            language: ticket.language,
            stale: ticket.live_delivery().is_some(),
            project,
            is_sealed: false,
            bounced: false,
            warned: false,
            unsettled: false,
        }
    }

    pub async fn end(self) -> Ledger {
        let (ticket, jobs) = (self.ledger.seat.ticket, self.jobs.list());
        self.jobs.abandon().await;
        if !jobs.is_empty() {
            let notice = format!("These were ended with your last turn:\n{jobs}");
            let _ = self.ledger.shared.run(move |cx| cx.tx.add_notice(ticket, &notice)).await;
        }
        self.ledger
    }

    /// Acts and stores the call's result in one transaction, so that a crash cannot part them.
    async fn settle(
        &mut self,
        call: &Call,
        act: impl FnOnce(&mut Assigned) -> store::Result<Output> + Send + 'static,
    ) -> Result<Entry, Stop> {
        let (call, number) = (call.id.clone(), self.ledger.seat.number);
        let refused = self.workspace.sandbox().refused_hosts();
        let settle = self.ledger.act(move |it| {
            let entry = act(it)?.answering(call);
            let entry = it.store(entry)?;
            refused.iter().try_for_each(|host| it.cx.tx.add_refusal(it.ticket.id, host))?;
            Ok((entry, it.ticket.runs(number)))
        });
        let (entry, goes_on) = settle.await?;
        self.workspace.checkpoint();
        self.unsettled |= matches!(entry, Entry::Returned { failed: true, .. });
        if goes_on { Ok(entry) } else { Err(Stop::Over) }
    }

    /// [`Self::settle`] for something to be sent, once it has been through its checks.
    async fn send<T: Send + 'static>(
        &mut self,
        call: &Call,
        checked: Result<T, Setback>,
        act: impl FnOnce(&mut Assigned, T) -> Refusable<()> + Send + 'static,
    ) -> Result<Entry, Stop> {
        match checked {
            Ok(it) => {
                self.settle(call, |ticket| Ok(act(ticket, it)?.map(|()| "Done.".into()).into()))
                    .await
            }
            Err(Setback::Refused(why)) => self.give(call, Output::failure(why)).await,
            Err(Setback::Stop(stop)) => Err(stop),
        }
    }

    /// For a caller that knows best whether the model has seen the results of its other calls.
    pub async fn call_from_outside(&mut self, call: &Call, unsettled: bool) -> Result<Entry, Stop> {
        self.unsettled = unsettled;
        self.call(call).await
    }

    pub async fn give(&mut self, call: &Call, output: Output) -> Result<Entry, Stop> {
        self.settle(call, |_| Ok(output)).await
    }

    async fn bash(&mut self, command: &str) -> Result<Output, Stop> {
        if let Err(why) = self.jobs.room(false) {
            return Ok(Output::failure(why));
        }
        let sandbox = self.workspace.sandbox();
        let mut job = match hands::start(&self.ledger.shared, sandbox, command).await? {
            Ok(job) => job,
            Err(why) => return Ok(Output::failure(why)),
        };
        if let Ok(ended) = self.desk.vigil.excuse(FOREGROUND, timeout(FOREGROUND, job.wait())).await
        {
            return hands::ended(ended);
        }
        let (id, so_far) = (job.id, hands::survive(sandbox.output(job.id).await)?);
        self.jobs.add_command(command, job);
        self.unsettled = true;
        // The whole output comes with the job's end, so its last lines are enough here.
        let so_far = so_far.unwrap_or_default();
        let latest = &so_far[so_far.ceil_char_boundary(so_far.len().saturating_sub(1_000))..];
        let running =
            format!("{latest}\n[Still running as job {id}. Its end will come as a message.]");
        Ok(Output::done(running.trim_start()))
    }

    fn delegate(&mut self, task: String) -> Result<String, String> {
        self.jobs.room(true)?;
        let ledger = Ledger::new(self.ledger.shared.clone(), self.ledger.seat);
        let workspace = self.workspace.clone();
        let work = |current| delegate::run(ledger, workspace, current, task.clone());
        let id = self.jobs.add_delegate(&task, work);
        Ok(format!("Started as job {id}. Its answer will come as a message."))
    }

    /// The Worker rests until Eval has decided, which may well be to stop it.
    async fn hand_back(&mut self, reason: String, to: Option<TriggerId>) -> Result<Output, Stop> {
        let trigger = match self.ledger.act(move |it| it.hand_back(&reason, to)).await? {
            Ok(trigger) => trigger,
            Err(why) => return Ok(Output::failure(why)),
        };
        loop {
            if let Some(outcome) = self.ledger.act(move |it| it.handed_back(trigger)).await? {
                return Ok(Output::done(outcome));
            }
            self.desk.vigil.excuse(Duration::MAX, self.desk.wake.notified()).await;
        }
    }

    /// Sends a message back if it is empty, or once if it is too long for a chat.
    async fn vet(&mut self, message: &str) -> Result<(), Setback> {
        if message.trim().is_empty() {
            return Err(Setback::Refused(EMPTY.into()));
        }
        let (words, most) = (text::words(message), speech::CHAT_WORDS);
        self.bounced =
            words > most && !self.bounced && self.ledger.act(|it| it.speaks_in_chat()).await?;
        if self.bounced {
            return Err(Setback::Refused(format!(
                "Not sent: {words} words, and a chat message holds {most}. Shorten it; send it \
                 again as it is only if an explanation was asked for."
            )));
        }
        Ok(())
    }

    /// Sends a report back once if the end of the turn would lose work.
    async fn secure(&mut self) -> Result<(), Setback> {
        if !self.warned
            && let Err(workspace::Error::Final(why)) = self.workspace.checkpoint_now().await
        {
            self.warned = true;
            return Err(Setback::Refused(format!("Not reported. {}", continuity::warning(&why))));
        }
        Ok(())
    }

    async fn report(&mut self, call: &Call, report: Reporting) -> Result<Entry, Stop> {
        let checked = match report.status {
            Status::Waiting if self.jobs.any() => {
                let entry = self.give(call, Output::done("Waiting.")).await?;
                return self.await_news().await.map(|()| entry);
            }
            Status::Progress => Ok(None),
            Status::Waiting | Status::Unchanged => self.secure().await.map(|()| None),
            Status::Ready => self.ready(&report).await,
            _ => match self.secure().await {
                Ok(()) => self.vet(&report.text).await.map(|()| None),
                Err(setback) => Err(setback),
            },
        };
        let Reporting { status, text, .. } = report;
        let is_sealed = status == Status::Ready && checked.is_ok();
        let sent = self.send(call, checked, move |it, checked| match checked {
            Some((delivery, pitch)) => it.publish(text, delivery, pitch),
            None => it.report(Report { status, text }),
        });
        let sent = sent.await;
        // A report that is refused leaves the turn going, and the files may change again.
        self.is_sealed = is_sealed && sent.is_err();
        sent
    }

    /// What there is to publish, if anything. The cheap refusals come before the check.
    async fn ready(
        &mut self,
        report: &Reporting,
    ) -> Result<Option<(Delivery, Option<Pitch>)>, Setback> {
        let refusal = if self.unsettled {
            Some("Not reported: first see the results of your other calls.".into())
        } else if self.jobs.any() {
            let jobs = self.jobs.list();
            Some(format!("Not reported: jobs may still change files. Wait, or stop them.\n{jobs}"))
        } else {
            report.text.trim().is_empty().then(|| EMPTY.into())
        };
        refusal.map_or(Ok(()), |why| Err(Setback::Refused(why)))?;
        let title = text::line(report.title.as_ref().unwrap_or(&self.title), 100);
        // A result with no change is the answer that was asked for, and may be long.
        let Some(change) = delivery::seal(&mut self.ledger, &self.workspace, &title).await? else {
            return Ok(None);
        };
        self.vet(&report.text).await?;
        let mut pitch = None;
        if let Some(project) = &self.project {
            let commits = change.messages.clone();
            pitch = Some(delivery::pitch(&mut self.ledger, project, title, report, commits).await?);
        }
        let delivery =
            self.checks.run(&mut self.ledger, &self.workspace, change, report.draft).await?;
        Ok(Some((delivery, pitch)))
    }

    /// Brings in what others pushed, so that a conflict or a person's commits can be merged.
    async fn refresh(&mut self) -> Result<Option<Entry>, Stop> {
        let target = Project::target(self.project.as_ref()).await?;
        let refreshed = self.workspace.refresh(&target).await?;
        if refreshed.ended && self.ledger.act(|it| Ok(it.start_afresh())).await? {
            return Err(Stop::Over);
        }
        let mut news = Vec::new();
        if refreshed.base_moved {
            let base = &self.workspace.facts().base_branch;
            news.push(format!("The base has moved. If that conflicts, `git merge origin/{base}`."));
        }
        if let Some(theirs) = refreshed.theirs {
            news.push(format!("A person pushed to your branch. First `git merge {theirs}`."));
        }
        Ok((!news.is_empty()).then(|| Entry::Told { text: news.join("\n"), keep: false }))
    }

    /// Waits, with no model call, for a job's end or an Input.
    async fn await_news(&mut self) -> Result<(), Stop> {
        let minutes = self.ledger.shared.config().settings.workers.job_minutes;
        let mut limit = std::pin::pin!(sleep(Duration::from_secs_f64(minutes * 60.0)));
        let waits = |it: &mut Assigned| {
            it.ticket.await_job();
            Ok(!it.has_news()?)
        };
        while self.ledger.act(waits).await? {
            // A delegate is bounded by the budget, and each of its commands by this same limit.
            let only_commands = self.jobs.delegates() == 0;
            // Delegates show for themselves that they are alive.
            let excused = if only_commands { Duration::MAX } else { Duration::ZERO };
            tokio::select! {
                ended = self.desk.vigil.excuse(excused, self.jobs.wait()) => return ended,
                () = self.desk.wake.notified() => {}
                () = &mut limit, if only_commands => return Err(Stop::Blocked(speech::jobs_outlived(self.language, minutes))),
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Host for Worker {
    type Stop = Stop;

    fn room(&self) -> u64 {
        self.ledger.room()
    }

    async fn arrivals(&mut self) -> Result<Vec<Entry>, Stop> {
        self.unsettled = false;
        self.reviewer.before_step(&mut self.ledger).await?;
        let mut news = self.jobs.take_news()?;
        if !news.is_empty() {
            self.workspace.checkpoint();
        }
        let signalled = |it: &mut Assigned| it.cx.tx.has_unread(it.ticket.id, InputKind::Signal);
        if std::mem::take(&mut self.stale)
            || (self.project.is_some() && self.ledger.act(signalled).await?)
        {
            news.extend(self.refresh().await?);
        }
        self.ledger.act(|it| it.begin_step(news)).await?.ok_or(Stop::Over)
    }

    async fn ask(
        &mut self,
        transcript: &mut Transcript,
    ) -> Result<Result<(Answer, Usage), Rejection>, Stop> {
        let fill = bench::fill(&self.desk, &self.workspace);
        // The call is seen out even if the checkout fails, so that what it cost is booked.
        let (answer, filled) = tokio::join!(self.ledger.ask(transcript), fill);
        Ok(filled.map(|()| answer)?)
    }

    async fn store(&mut self, entry: Entry) -> Result<Entry, Stop> {
        self.ledger.act(|it| it.store(entry)).await
    }

    async fn restart(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>, Stop> {
        self.ledger.act(|it| it.restart(entries)).await
    }

    async fn call(&mut self, call: &Call) -> Result<Entry, Stop> {
        let output = match Request::read(call) {
            Err(why) => Output::failure(why),
            Ok(Request::Bash { command }) => self.bash(&command).await?,
            Ok(Request::Job { id, action }) => {
                self.jobs.act(self.workspace.sandbox(), &id, action).await?
            }
            Ok(Request::Delegate { task }) => self.delegate(task).into(),
            Ok(Request::HandBack { reason, to }) => self.hand_back(reason, to).await?,
            Ok(Request::Recall { r#ref, follow }) => {
                let (project, follow) = (self.project.as_ref(), follow == Some(true));
                recall::recall(&mut self.ledger, &self.workspace, project, r#ref, follow).await?
            }
            Ok(Request::Reply { text, to }) => {
                let checked = self.vet(&text).await;
                return self.send(call, checked, move |it, ()| it.reply(text, to)).await;
            }
            Ok(Request::Remember { text, replaces }) => {
                // No report depends on a fact's having been kept, so a refusal is no failure.
                let words = |(Ok(words) | Err(words)): Result<String, String>| Output::done(words);
                return self.settle(call, move |it| it.remember(&text, replaces).map(words)).await;
            }
            Ok(Request::Report(report)) => return self.report(call, report).await,
            Ok(files) => hands::use_files(self.workspace.sandbox(), files).await?,
        };
        self.give(call, output).await
    }

    async fn state(&mut self) -> Result<String, Stop> {
        bench::fill(&self.desk, &self.workspace).await?;
        let base = self.workspace.facts().base.as_deref();
        let mut state = hands::changes(self.workspace.sandbox(), base).await?;
        if let Some(Report { status, text }) =
            self.ledger.act(|it| Ok(it.ticket.report.clone())).await?
        {
            state += &format!("\nYour last report ({status}): {text}");
        }
        if self.jobs.any() {
            state += &format!("\nRunning:\n{}", self.jobs.list());
        }
        Ok(state)
    }
}
