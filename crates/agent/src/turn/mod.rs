//! The tool loop. It keeps the transcript well formed and within the context, and notices a model
//! that goes nowhere. Tools, storage and budgets are its [`Host`]'s.

mod compaction;
mod repetition;

use async_trait::async_trait;
use domain::Usage;

use self::compaction::{Gauge, Split};
pub use self::compaction::{ends, recap};
use self::repetition::{Repetition, Rut};
use crate::{Answer, Call, Entry, Tool, Transcript};

const UNFINISHED: &str = "No result: the turn ended or was cut off before this call finished. \
                          Check what it did before you repeat it.";
const CUT: &str = "Your reply was cut at the output limit, so nothing in it was run. \
                   Take smaller steps, such as writing a long file in parts.";
const NO_CALL: &str = "Text outside tool calls reaches nobody. \
                       Go on with the work, or end your turn with `report`.";
const PROBE: &str = "There is no record this time. Answer with the word none.";
const REPEATING: &str = "You are repeating steps that lead nowhere, and more of the same \
                         ends your turn. Try another way, or report what is in the way. If the \
                         work is done, report that.";

/// Why a model would not take a request as it stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rejection {
    Overflow,
    Refused(String),
}

/// Every method that returns entries has stored them first, so that a crash repeats nothing.
#[async_trait]
pub trait Host: Send {
    /// How the host ends the turn.
    type Stop: Send;

    /// Whether only [`Self::conclude`] ends the turn, which a forced call would rule out.
    const ENDS_IN_WORDS: bool = false;

    /// Tokens that a request may hold.
    fn room(&self) -> u64;

    /// Called before each step: what the model has not been told yet.
    async fn arrivals(&mut self) -> Result<Vec<Entry>, Self::Stop>;

    async fn ask(
        &mut self,
        transcript: &mut Transcript,
    ) -> Result<Result<(Answer, Usage), Rejection>, Self::Stop>;

    async fn store(&mut self, entry: Entry) -> Result<Entry, Self::Stop>;

    /// Starts the stored transcript again with `entries`.
    async fn restart(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>, Self::Stop>;

    /// Runs a call and returns its result.
    async fn call(&mut self, call: &Call) -> Result<Entry, Self::Stop>;

    /// The model called no tool. Unless this ends the turn, it is told to.
    fn conclude(&mut self, _answer: &Answer) -> Result<(), Self::Stop> {
        Ok(())
    }

    /// The state of the work, which compaction keeps verbatim.
    async fn state(&mut self) -> Result<String, Self::Stop>;
}

#[derive(Debug)]
pub enum Ending<S> {
    Stopped(S),
    Looping,
    /// Twice in a row it called no tool. Holds its last words.
    Silent(String),
    /// Even after compaction.
    Rejected(Rejection),
}

impl<S> From<S> for Ending<S> {
    fn from(stop: S) -> Self {
        Self::Stopped(stop)
    }
}

/// What stays the same through a turn.
pub struct Setup {
    pub system: String,
    pub tools: Vec<Tool>,
    /// The system prompt for summarising.
    pub compaction: String,
}

impl Setup {
    fn transcript<H: Host>(&self, entries: Vec<Entry>) -> Transcript {
        Transcript::new(self.system.clone(), self.tools.clone(), entries)
            .ending_in_words(H::ENDS_IN_WORDS)
    }
}

/// Goes on from `entries` until something ends the turn.
pub async fn take_turn<H: Host>(
    host: &mut H,
    setup: Setup,
    entries: Vec<Entry>,
) -> Ending<H::Stop> {
    let transcript = setup.transcript::<H>(entries);
    let mut turn = Turn { host, setup, transcript, gauge: Gauge::default() };
    let Err(ending) = turn.run().await;
    ending
}

struct Turn<'a, H> {
    host: &'a mut H,
    setup: Setup,
    transcript: Transcript,
    gauge: Gauge,
}

type Step<T, H> = Result<T, Ending<<H as Host>::Stop>>;

impl<H: Host> Turn<'_, H> {
    async fn run(&mut self) -> Step<std::convert::Infallible, H> {
        for result in unfinished(self.transcript.entries()) {
            self.add(result).await?;
        }
        let mut repetition = Repetition::default();
        let mut nudged = false;
        loop {
            for entry in self.host.arrivals().await? {
                repetition.hear(&entry);
                self.transcript.push(entry);
            }
            let answer = self.ask().await?;
            self.add(Entry::Answered(answer.clone())).await?;

            if answer.calls.is_empty() {
                if !answer.cut {
                    self.host.conclude(&answer)?;
                }
                if std::mem::replace(&mut nudged, true) {
                    return Err(Ending::Silent(answer.text));
                }
                self.tell(if answer.cut { CUT } else { NO_CALL }).await?;
                continue;
            }

            nudged = false;
            for call in &answer.calls {
                let result = if answer.cut {
                    self.host.store(failure(call.id.clone(), CUT)).await?
                } else {
                    self.host.call(call).await?
                };
                repetition.see(call, answer.cut, &result);
                self.transcript.push(result);
            }
            match repetition.judge() {
                Rut::None => {}
                Rut::Warn => self.tell(REPEATING).await?,
                Rut::Stuck => return Err(Ending::Looping),
            }
        }
    }

    /// Compacts at most once for one answer, so that it can never loop.
    async fn ask(&mut self) -> Step<Answer, H> {
        let mut compacted = self.gauge.is_full(self.transcript.bytes(), self.host.room());
        if compacted {
            self.compact(true).await?;
        }
        loop {
            match self.host.ask(&mut self.transcript).await? {
                Ok((answer, usage)) => {
                    self.gauge.measured(self.transcript.bytes(), usage.input);
                    return Ok(answer);
                }
                Err(rejection) if compacted => return Err(Ending::Rejected(rejection)),
                // Whatever the provider objects to may be in the latest steps, so none is kept.
                Err(rejection) => self.compact(rejection == Rejection::Overflow).await?,
            }
            compacted = true;
        }
    }

    async fn compact(&mut self, keep_latest: bool) -> Step<(), H> {
        let room = self.host.room();
        if let Some(split) = Split::of(self.transcript.entries(), room, keep_latest) {
            let summary = match self.summarise(&split.digest).await? {
                Ok(summary) => Some(summary),
                Err(Rejection::Overflow) => None,
                // The steps are given up only if they are what the provider objects to.
                Err(refusal) => match self.summarise(PROBE).await? {
                    Ok(_) => None,
                    Err(_) => return Err(Ending::Rejected(refusal)),
                },
            };
            let state = self.host.state().await?;
            let entries = self.host.restart(split.join(summary.as_deref(), &state)).await?;
            self.transcript = self.setup.transcript::<H>(entries);
        }
        self.gauge = Gauge::compacted(self.transcript.bytes());
        Ok(())
    }

    async fn summarise(&mut self, record: &str) -> Step<Result<String, Rejection>, H> {
        let record = Entry::Told { text: record.to_owned(), keep: false };
        let mut request = Transcript::new(self.setup.compaction.clone(), vec![], vec![record]);
        Ok(self.host.ask(&mut request).await?.map(|(answer, _)| answer.text))
    }

    async fn tell(&mut self, text: &str) -> Step<(), H> {
        self.add(Entry::Told { text: text.to_owned(), keep: false }).await
    }

    async fn add(&mut self, entry: Entry) -> Step<(), H> {
        let entry = self.host.store(entry).await?;
        self.transcript.push(entry);
        Ok(())
    }
}

fn failure(call: String, text: &str) -> Entry {
    Entry::Returned { call, text: text.to_owned(), image: None, failed: true }
}

/// Results for the last answer's calls that have none, which must come before anything else.
pub fn unfinished(entries: &[Entry]) -> Vec<Entry> {
    let results =
        entries.iter().rev().take_while(|it| matches!(it, Entry::Returned { .. })).count();
    match entries.iter().rev().nth(results) {
        Some(Entry::Answered(answer)) => answer
            .calls
            .iter()
            .skip(results)
            .map(|call| failure(call.id.clone(), UNFINISHED))
            .collect(),
        _ => Vec::new(),
    }
}
