//! One Eval: candidates go to the model, and its checked answer becomes Decisions.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use agent::{Answer, Call, Entry, Rejection, Tool, Transcript};
use async_trait::async_trait;
use domain::eval::{ATTEMPTS, Judgement};
use domain::{Spending, ThreadId};
use serde::Deserialize;
use serde_json::json;
use store::Exchange;

use crate::commands::{self, Eval, Viewer, redacted};
use crate::config::Config;
use crate::models::{self, Role};
use crate::shared::Shared;

/// Steps spent on `recall` before they count as failed attempts.
const RECALLS: u32 = 4;

/// Where an Eval is held: at work, or in a rehearsal.
#[async_trait]
pub trait Court: Sync {
    type Stop;

    async fn ask(
        &self,
        transcript: &mut Transcript,
    ) -> Result<Result<(Answer, Spending), Rejection>, Self::Stop>;

    async fn recall(
        &self,
        viewer: Viewer,
        reference: String,
    ) -> Result<Result<String, String>, Self::Stop>;
}

#[async_trait]
impl Court for Shared {
    type Stop = Infallible;

    async fn ask(
        &self,
        transcript: &mut Transcript,
    ) -> Result<Result<(Answer, Spending), Rejection>, Infallible> {
        Ok(models::ask(self, Role::Eval, transcript).await)
    }

    async fn recall(
        &self,
        viewer: Viewer,
        reference: String,
    ) -> Result<Result<String, String>, Infallible> {
        Ok(self.insist(move |cx| commands::recall(cx, &viewer, &reference)).await)
    }
}

pub async fn run(shared: Arc<Shared>, threads: Vec<ThreadId>) {
    let mut configs = shared.configs.subscribe();
    let Some(mut eval) = shared.insist(move |cx| commands::open_eval(cx, &threads)).await else {
        return;
    };
    let mut spending = Spending::default();
    let config = shared.config();
    let mut transcript = transcript(&config, &eval);
    let outdated = async {
        let _ = configs.wait_for(|config| config.terms.version != eval.policy).await;
    };
    let judgements = tokio::select! {
        Ok(judgements) = judge(&*shared, &eval, &mut transcript, &mut spending) => judgements,
        () = outdated => Vec::new(),
    };
    eval.exchange = Some(exchange(&config, &eval, &transcript));
    shared.insist(move |cx| commands::conclude_eval(cx, &eval, &judgements, spending)).await;
}

/// The first request.
pub fn transcript(config: &Config, eval: &Eval) -> Transcript {
    Transcript::new(config.prompts.eval.clone(), tools(eval), vec![told(eval.seen.clone())])
}

fn told(text: String) -> Entry {
    Entry::Told { text, keep: false }
}

/// What is kept of the request beside its first message.
fn exchange(config: &Config, eval: &Eval, transcript: &Transcript) -> Exchange<Entry> {
    let tool = |Tool { name, description, parameters }| json!({"name": name, "description": description, "parameters": parameters});
    Exchange {
        model: config.settings.models.as_ref().map(|it| it.eval.name.clone()).unwrap_or_default(),
        system: config.terms.credentials.redact(config.prompts.eval.clone()),
        tools: tools(eval).into_iter().map(tool).collect(),
        turns: transcript.entries()[1..]
            .iter()
            .map(|it| redacted(&config.terms, it.clone()))
            .collect(),
    }
}

pub async fn judge<C: Court>(
    court: &C,
    eval: &Eval,
    transcript: &mut Transcript,
    spending: &mut Spending,
) -> Result<Vec<Judgement>, C::Stop> {
    let (mut failures, mut recalls) = (0, 0);
    let mut fault = String::new();
    while failures < ATTEMPTS {
        let answer = match court.ask(transcript).await? {
            Ok((answer, spent)) => {
                *spending += spent;
                answer
            }
            Err(rejection) => {
                failures += 1;
                fault = match rejection {
                    Rejection::Overflow => "The request does not fit the model's context.".into(),
                    Rejection::Refused(cause) => cause,
                };
                continue;
            }
        };
        fault = match decided(finished(&answer)).map(|arguments| eval.case.check(&arguments)) {
            Some(Ok(judgements)) => {
                transcript.push(Entry::Answered(answer));
                return Ok(judgements);
            }
            Some(Err(why)) => format!("{why} Call `decide` again, with every candidate."),
            None if answer.cut => {
                "Your reply was cut at the output limit. Call `decide`, briefly.".into()
            }
            None => "Answer by calling `decide`, with a decision for every candidate.".into(),
        };
        let may_recall = !answer.cut && recalls < RECALLS;
        let recalled = |call: &Call| may_recall && call.name == "recall";
        let calls = answer.calls.clone();
        transcript.push(Entry::Answered(answer));
        if calls.is_empty() {
            transcript.push(told(fault.clone()));
        }
        if !calls.is_empty() && calls.iter().all(recalled) {
            recalls += 1;
        } else {
            failures += 1;
        }
        for call in calls {
            let result = if recalled(&call) {
                recall(court, eval, &call).await?
            } else {
                Err(fault.clone())
            };
            let failed = result.is_err();
            let text = result.unwrap_or_else(|why| why);
            transcript.push(Entry::Returned { call: call.id, text, image: None, failed });
        }
    }
    let cause = format!("No usable answer in {ATTEMPTS} attempts. The last: {fault}");
    Ok(eval.case.unavailable(&cause))
}

/// The calls that count. A cut answer may lack a decision, unless it had begun to repeat itself,
/// which small models do until the limit.
fn finished(answer: &Answer) -> &[Call] {
    if !answer.cut {
        return &answer.calls;
    }
    let mut said = HashSet::new();
    let repeat = answer.calls.iter().position(|call| !said.insert((&call.name, &call.arguments)));
    &answer.calls[..repeat.unwrap_or(0)]
}

/// The arguments of `decide`. Some models make one call for each candidate; those are joined.
fn decided(calls: &[Call]) -> Option<String> {
    #[derive(Deserialize)]
    struct Part {
        decisions: Vec<serde_json::Value>,
    }
    let mut decisions = Vec::new();
    let mut calls = calls.iter().filter(|call| call.name == "decide").peekable();
    calls.peek()?;
    for call in calls {
        match serde_json::from_str::<Part>(&call.arguments) {
            Ok(part) => decisions.extend(part.decisions),
            Err(_) => return Some(call.arguments.clone()),
        }
    }
    Some(json!({"decisions": decisions}).to_string())
}

async fn recall<C: Court>(
    court: &C,
    eval: &Eval,
    call: &Call,
) -> Result<Result<String, String>, C::Stop> {
    #[derive(Deserialize)]
    struct Arguments {
        r#ref: String,
    }
    let viewer = Viewer::Eval { thread: eval.thread.clone(), repos: eval.case.repos.clone() };
    match serde_json::from_str(&call.arguments) {
        Ok(Arguments { r#ref }) => court.recall(viewer, r#ref).await,
        Err(error) => Ok(Err(format!("The arguments do not fit the schema: {error}."))),
    }
}

fn tools(eval: &Eval) -> Vec<Tool> {
    let decide = Tool {
        name: "decide",
        description: "Records a decision for every candidate.".into(),
        parameters: eval.case.schema(),
    };
    let recall = Tool {
        name: "recall",
        description: "Shows more of a message, thread or Ticket. Use it only if you cannot decide \
                      without."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": {"ref": {"type": "string", "description": "Such as G-12, H-3 or T-4"}},
            "required": ["ref"],
        }),
    };
    [decide].into_iter().chain(eval.has_more.then_some(recall)).collect()
}
