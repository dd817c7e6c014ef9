//! From `ready` to a commit with the host's own evidence.

use std::collections::HashMap;
use std::time::Duration;

use domain::{Delivery, Evidence, Pitch, Visibility, text};
use workspace::{Change, Checked, Sealed, Workspace};

use super::ledger::{Ledger, Stop};
use super::tools::Reporting;
use crate::commands;
use crate::project::Project;
use crate::views::Check;

/// What a check may take beside its own limit: `prepare` can run twice first.
const PREPARING: Duration = Duration::from_mins(20);

/// Why something that the Worker wanted to send does not go out.
pub enum Setback {
    /// The Worker can mend it.
    Refused(String),
    Stop(Stop),
}

impl<E: Into<Stop>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Stop(error.into())
    }
}

/// Commits what is left, and brings the commits out of the sandbox. `None` if there is nothing
/// beyond what is already published.
pub async fn seal(
    ledger: &mut Ledger,
    workspace: &Workspace,
    title: &str,
) -> Result<Option<Change>, Setback> {
    let config = ledger.shared.config();
    let credentials: Vec<_> = config.terms.credentials.values().collect();
    let change = match workspace.seal(title, &credentials).await? {
        Sealed::Nothing => return Ok(None),
        Sealed::Refused(why) => return Err(Setback::Refused(format!("Not published: {why}"))),
        Sealed::Commit(change) => change,
    };
    let published = ledger.act(|it| Ok(it.ticket.live_delivery().cloned())).await?;
    let known = published.is_some_and(|it| it.commit == change.commit && !it.draft);
    Ok((!known).then_some(change))
}

/// The pull request's words, if they and the commit messages may go to the forge.
pub async fn pitch(
    ledger: &mut Ledger,
    project: &Project,
    title: String,
    report: &Reporting,
    commits: String,
) -> Result<Pitch, Setback> {
    let visibility = project.forge().visibility(&project.path).await?;
    let (text, body) = (report.text.clone(), report.body.clone());
    let guarded = ledger.act(move |it| {
        commands::note_visibility(it.cx, &it.ticket, visibility)?;
        // An answer to those who asked in confidence is no description for everybody else.
        let asked_in = it.cx.tx.visibility(&it.ticket.mandate().audience)?;
        let text = if asked_in == Some(Visibility::Confidential) { "" } else { &text };
        let pitch = it.ticket.next_pitch(&title, text, body.as_deref());
        Ok(it.guard_pitch(&pitch, &commits)?.map(|()| pitch))
    });
    let advice = "That goes for `title`, `body`, `text` and the messages of unpublished commits.";
    guarded.await?.map_err(|why| Setback::Refused(format!("{why} {advice}")))
}

/// The results of this turn's checks, by commit. A check may take ten minutes.
#[derive(Default)]
pub struct Checks(HashMap<String, Option<Checked>>);

impl Checks {
    pub async fn run(
        &mut self,
        ledger: &mut Ledger,
        workspace: &Workspace,
        change: Change,
        draft: bool,
    ) -> Result<Delivery, Setback> {
        let (Change { commit, base, summary, .. }, facts) = (change, workspace.facts());
        let delivery = |evidence| Delivery {
            branch: facts.branch.clone(),
            base_branch: facts.base_branch.clone(),
            base: base.clone(),
            commit: commit.clone(),
            summary,
            evidence,
            draft,
        };
        // Saying `ready` again on the same commit asks for another try at a flaky test.
        if !draft && self.0.get(&commit).is_some_and(|it| it.as_ref().is_some_and(|it| !it.passed))
        {
            self.0.remove(&commit);
        }
        let is_new = !self.0.contains_key(&commit);
        let checked = self.of(ledger, workspace, &commit).await?;
        if let Some(checked) = checked.clone().filter(|_| is_new) {
            record(ledger, checked).await?;
        }
        let Checked { command, status, output, .. } = match checked {
            None => return Ok(delivery(Evidence::NoCheck)),
            Some(Checked { passed: true, command, .. }) => {
                return Ok(delivery(Evidence::Passed { command }));
            }
            Some(failed) => failed,
        };
        let failure = format!("Not published: `{command}` failed ({status}).\n{output}");
        if ledger.act(|it| it.has_news()).await? {
            return Err(Setback::Refused(failure));
        }
        let base_fails = match &base {
            Some(base) => self.of(ledger, workspace, base).await?.is_some_and(|it| !it.passed),
            None => false,
        };
        let advice = if base_fails {
            "It fails on the base too. If none of this is yours to fix, report `ready` with \
             draft = true and say so."
        } else {
            "It passes on the base. Fix the cause, then report again."
        };
        let delivery = delivery(Evidence::Failed { command, status, base_fails });
        if delivery.publishable() {
            Ok(delivery)
        } else {
            Err(Setback::Refused(format!("{failure}\n{advice}")))
        }
    }

    async fn of(
        &mut self,
        ledger: &mut Ledger,
        workspace: &Workspace,
        commit: &str,
    ) -> Result<Option<Checked>, Stop> {
        if let Some(known) = self.0.get(commit) {
            return Ok(known.clone());
        }
        if let Some(command) = &workspace.facts().check {
            let note = format!("Checking {}: {command}", text::head(commit, 10));
            ledger.act(|it| it.note(note)).await?;
        }
        let mandate = ledger.act(|it| Ok(it.ticket.mandate().clone())).await?;
        let minutes = ledger.shared.config().repo(&mandate).map_or(0, |it| it.check_minutes.get());
        let limit = Duration::from_mins(minutes.into()) + PREPARING;
        let checked = ledger.desk.vigil.excuse(limit, Box::pin(workspace.check(commit))).await?;
        self.0.insert(commit.to_owned(), checked.clone());
        Ok(checked)
    }
}

/// Keeps a check's output for people.
async fn record(ledger: &mut Ledger, checked: Checked) -> Result<(), Stop> {
    let Checked { command, commit, passed, status, output, seconds } = checked;
    let record = ledger.act(move |it| {
        let [command, output] = [command, output].map(|text| it.cx.terms.credentials.redact(text));
        let check = Check { command, commit, passed, status, output, seconds };
        it.cx.tx.add_check(it.ticket.id, &check)
    });
    record.await
}
