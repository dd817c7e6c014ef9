//! Guided set-up: questions fill a draft, `doctor`'s checks try it, and one plan writes it.

mod draft;
mod flags;
mod model;
mod operator;
mod questions;
mod repo;
mod source;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use daemon::Home;
use daemon::doctor::{Check, Part};
use sources::SourceKind;
use sources::setup::{Condition, quoted};

use self::draft::Draft;
pub use self::flags::Flags;
use self::flags::{Answers, ModelFlags, kinds, list};
use self::questions::{Cancelled, Questions};
use self::repo::Repo;
use self::source::{patiently, title};
use crate::doctor::describe;
use crate::{INTERRUPTED, USUAL_HOME, status, terminal};

struct Setup {
    draft: Draft,
    questions: Questions,
    purpose: Purpose,
    /// The steps that were last shown, which a second try need not repeat.
    steps: Vec<String>,
}

#[derive(PartialEq)]
enum Purpose {
    /// Nothing was set up before.
    Begin,
    /// Flags name what is to be different.
    Change,
    /// Secrets are lost, and only they are asked for.
    Mend,
    /// The operator chose to go over something that is set up already.
    Review,
}

/// What this run is about. All else stays as it is.
struct Agenda {
    model: bool,
    repo: bool,
    /// `None` while they are still to be chosen.
    sources: Option<Vec<(SourceKind, Answers)>>,
}

pub async fn init(home: &Home, flags: &Flags) -> Result<ExitCode> {
    // A prompt reads Ctrl-C as a key. During a check it is a signal.
    let outcome = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => Err(Cancelled.into()),
        outcome = prepare(home, flags) => outcome,
    };
    let (setup, sources) = match outcome {
        Ok(Some(accepted)) => accepted,
        Ok(None) => {
            terminal::print("Nothing to change. `superagent init --help` lists what can be.");
            return Ok(ExitCode::SUCCESS);
        }
        Err(error) if error.is::<Cancelled>() => {
            terminal::aside(&format!("\n{error}"));
            return Ok(ExitCode::from(INTERRUPTED));
        }
        Err(error) => return Err(error),
    };
    setup.draft.write()?;
    terminal::print(&tokio::select! {
        _ = tokio::signal::ctrl_c() => "\nWritten. `superagent doctor` checks everything.".into(),
        farewell = setup.farewell(home, &sources) => farewell?,
    });
    Ok(ExitCode::SUCCESS)
}

/// The accepted set-up and the Sources that are new in it, unless it changes nothing.
async fn prepare(home: &Home, flags: &Flags) -> Result<Option<(Setup, Vec<String>)>> {
    let attended = !flags.yes && std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let mut setup = Setup {
        draft: Draft::open(home)?,
        questions: Questions::new(attended),
        purpose: Purpose::Change,
        steps: Vec::new(),
    };
    let sources = setup.interview(flags).await?;
    let Some(plan) = setup.draft.plan()? else { return Ok(None) };
    terminal::print(&format!("\nThe plan\n\n{plan}"));
    terminal::print("");
    ensure!(attended || flags.yes, "nothing was written. To accept this plan, add --yes");
    ensure!(setup.questions.confirm("Write this?")?, Cancelled);
    Ok(Some((setup, sources)))
}

impl Setup {
    fn reviews(&self) -> bool {
        self.purpose == Purpose::Review
    }

    /// Returns the names of the Sources that it added.
    async fn interview(&mut self, flags: &Flags) -> Result<Vec<String>> {
        let agenda = self.agenda(flags)?;
        if let Some(hosts) = &flags.network {
            self.set_hosts(list(hosts))?;
        }
        let is_new_forge = |kind: SourceKind| kind.is_forge() && self.source_name(kind).is_none();
        let needs_repo =
            agenda.repo || agenda.sources.iter().flatten().any(|it| is_new_forge(it.0));
        let repo = match needs_repo {
            true => Some(self.choose_repo(flags.repo.as_deref()).await?),
            false => None,
        };
        if agenda.model {
            self.model(&flags.model).await?;
        }
        let mut added = Vec::new();
        for (kind, given) in self.choose_sources(agenda.sources, repo.as_ref())? {
            let is_new = self.source_name(kind).is_none();
            let name = self.source(kind, &given, repo.as_ref()).await?;
            if kind.is_chat() && (is_new || self.reviews()) && flags.operator.is_none() {
                self.offer_operator(&name)?;
            }
            added.extend(is_new.then_some(name));
        }
        if let Some(given) = &flags.operator {
            self.operator(given)?;
        }
        if let Some(repo) = &repo {
            self.try_repo(&repo.name).await?;
            if agenda.repo || repo.is_new {
                self.commands(repo, flags).await?;
            }
        }
        Ok(added)
    }

    /// The first run is about everything. A later one is about what its flags name, else about
    /// the secrets that are lost, else about one thing that the operator chooses.
    fn agenda(&mut self, flags: &Flags) -> Result<Agenda> {
        let named = flags.sources.0.clone();
        if ["model", "repos", "sources"].iter().all(|table| self.draft.get(&[table]).is_null()) {
            self.purpose = Purpose::Begin;
            if self.questions.attended {
                terminal::aside("Nothing is written until you accept the plan. Ctrl-C stops.\n");
            }
            return Ok(Agenda {
                model: true,
                repo: true,
                sources: Some(named).filter(|it| !it.is_empty()),
            });
        }
        let model = flags.model != ModelFlags::default();
        let repo = [&flags.repo, &flags.prepare, &flags.check].iter().any(|it| it.is_some());
        let other = flags.network.is_some() || flags.operator.is_some();
        if model || repo || other || !named.is_empty() {
            return Ok(Agenda { model, repo, sources: Some(named) });
        }
        let model = self.draft.lacks_secret(&["model", "key"]);
        let lost = kinds().filter(|(kind, _)| !self.lost_secrets(*kind).is_empty());
        let lost = Vec::from_iter(lost.map(|(kind, _)| (kind, Answers::default())));
        if model || !lost.is_empty() {
            self.purpose = Purpose::Mend;
            terminal::aside("Some secrets are missing, and are asked for again.");
        }
        if self.purpose == Purpose::Mend || !self.questions.attended {
            return Ok(Agenda { model, repo: false, sources: Some(lost) });
        }
        self.purpose = Purpose::Review;
        let kinds: Vec<_> = kinds().map(|(kind, _)| kind).collect();
        let titles = ["The model".into(), "A repository".into()].into_iter();
        let titles = titles.chain(kinds.iter().map(|&kind| title(kind))).collect();
        let chosen = self.questions.choose("What do you want to set up or change?", titles)?;
        let source = chosen.checked_sub(2).map(|at| (kinds[at], Answers::default()));
        Ok(Agenda { model: chosen == 0, repo: chosen == 1, sources: Some(Vec::from_iter(source)) })
    }

    fn choose_sources(
        &self,
        named: Option<Vec<(SourceKind, Answers)>>,
        repo: Option<&Repo>,
    ) -> Result<Vec<(SourceKind, Answers)>> {
        let mut kinds: Vec<_> = kinds().collect();
        let hosts = |kind| repo.is_some_and(|repo| repo.is_new && self.hosts(kind, repo));
        if let Some(mut named) = named {
            // A new repository joins the forge that is set up for its server.
            let mut known =
                kinds.iter().map(|it| it.0).filter(|&it| self.source_name(it).is_some());
            let forge =
                known.find(|&kind| hosts(kind)).filter(|&kind| named.iter().all(|it| it.0 != kind));
            named.extend(forge.map(|kind| (kind, Answers::default())));
            return Ok(named);
        }
        let has_host = repo.and_then(|it| sources::host_of(it.place.remote.as_ref()?)).is_some();
        kinds.retain(|(kind, _)| has_host || !kind.is_forge());
        // The default is the repository's forge, or else what needs no account.
        kinds.sort_by_key(|(kind, guide)| (!hosts(*kind), !guide.ways.is_empty()));
        let titles = kinds.iter().map(|(kind, _)| title(*kind)).collect();
        let ticked = self.questions.tick("Where will people ask for work?", titles, &[0])?;
        Ok(ticked.into_iter().map(|at| (kinds[at].0, Answers::default())).collect())
    }

    /// Takes `step` and tries the part that it names, until that works or the operator is content.
    /// `step` is told whether this is its first time.
    async fn until_sound(
        &mut self,
        mut step: impl AsyncFnMut(&mut Self, bool) -> Result<Part>,
    ) -> Result<()> {
        let start = self.draft.clone();
        self.questions.forget();
        let mut answered = step(self, true).await;
        loop {
            let tried = match answered {
                Ok(part) => {
                    self.draft.examine(std::slice::from_ref(&part)).await.map(|it| (part, it))
                }
                Err(error) => Err(error),
            };
            let part = match tried {
                Ok((part, mut checks)) => {
                    for check in &mut checks {
                        check.finding.fix.take_if(|fix| fix.contains("`superagent init`"));
                    }
                    terminal::aside(&describe(&checks));
                    if !checks.iter().any(Check::has_failed) {
                        return Ok(());
                    }
                    ensure!(self.questions.attended, "a check failed, so nothing was written");
                    Some(part)
                }
                Err(error) if error.is::<Cancelled>() || !self.questions.attended => {
                    return Err(error);
                }
                Err(error) => {
                    terminal::aside(&format!("{error:#}"));
                    None
                }
            };
            let options: &[&str] = match part {
                Some(_) => &["Answer again", "Check again; I have fixed it", "Keep it as it is"],
                None => &["Answer again", "Stop"],
            };
            let options = options.iter().map(|&it| it.into()).collect();
            answered = match (self.questions.choose("What now?", options)?, part) {
                (0, _) => {
                    self.draft = start.clone();
                    step(self, false).await
                }
                (_, None) => Err(anyhow!(Cancelled)),
                (1, Some(part)) => Ok(part),
                (_, Some(_)) => return Ok(()),
            };
        }
    }

    /// What stands in the way on this machine, and what to do next.
    async fn farewell(&self, home: &Home, sources: &[String]) -> Result<String> {
        let start = match status::health(home).await {
            Ok(_) => "The running daemon takes the new settings by itself.",
            Err(_) => "Start it: superagent start",
        };
        if self.purpose != Purpose::Begin && sources.is_empty() {
            return Ok(format!("Written. {start}"));
        }
        let mut checks = self.draft.examine(&[Part::Sandbox, Part::Disk]).await?;
        checks.retain(|check| check.finding.state != Condition::Ok);
        let trouble =
            if checks.is_empty() { String::new() } else { format!("{}\n\n", describe(&checks)) };

        let mut steps = vec![start.to_owned()];
        for name in sources {
            let allow = self.draft.list(&["sources", name, "allow"]);
            steps.extend(match allow.first() {
                Some(sender) => {
                    patiently(self.draft.source(name)?.invitation(sender)).await.flatten()
                }
                None => Some(format!(
                    "`sources.{name}.allow` lists nobody: add those who may ask there."
                )),
            });
        }
        steps.extend(self.draft.settings()?.repos.keys().next().map(|repo| {
            let repo = quoted(repo.as_ref());
            format!("From a terminal: superagent ask --repo {repo} \"Fix the typo in the README\"")
        }));
        let steps = numbered(steps);
        let elsewhere = std::env::home_dir().is_none_or(|it| it.join(USUAL_HOME) != home.path());
        let elsewhere = match elsewhere && variable("SUPERAGENT_HOME").is_none() {
            true => "\nGive each command the same --home.",
            false => "",
        };
        Ok(format!(
            "Written.\n\n{trouble}Next:\n{steps}\n\n`superagent panel` shows the work, and \
             `superagent doctor` checks everything again.{elsewhere}"
        ))
    }
}

fn numbered(steps: Vec<String>) -> String {
    terminal::table(steps.into_iter().zip(1..).map(|(step, number)| [format!("{number}."), step]))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// `wanted`, with a number added if that is taken.
fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let others = (2..).map(|number| format!("{wanted}-{number}"));
    let mut names = std::iter::once(wanted.to_owned()).chain(others);
    names.find(|name| !is_taken(name)).expect("numbers do not run out")
}
