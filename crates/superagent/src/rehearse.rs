//! `rehearse` and `score`: trying a Policy, a prompt or a model before it runs for real.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use daemon::Home;
use daemon::rehearsal::{self, Estimate, Mark, Rehearsal, Row, SHIPPED_EXAMPLES, Summary};
use domain::{Spending, text};
use futures_util::{Stream, StreamExt};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use settings::Files;

use crate::INTERRUPTED;
use crate::args::Format;
use crate::run::Ending;
use crate::terminal::{self, table};

#[derive(clap::Args)]
pub struct Draft {
    /// Settings to try: their [policy] replaces yours, and any other setting only itself
    #[arg(long, value_name = "DRAFT.toml")]
    policy: Option<PathBuf>,
    /// An Eval prompt to try
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,
    /// Another model of the same provider to try
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    model: Option<String>,
}

#[derive(clap::Args)]
pub struct Rehearse {
    /// How far back: a span such as 12h, 30d or 2mo, or a date
    #[arg(long, default_value = "30d", value_parser = since)]
    since: Timestamp,
    /// First read that time from the Sources, as history that can never start work
    #[arg(long)]
    import: bool,
    /// Only say what it would cost
    #[arg(long)]
    estimate: bool,
    #[command(flatten)]
    draft: Draft,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Score {
    /// Your own labelled messages, in place of those that ship
    #[arg(long, value_name = "FILE.jsonl")]
    set: Option<PathBuf>,
    #[command(flatten)]
    draft: Draft,
    #[command(flatten)]
    format: Format,
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    let start = match text.parse::<Span>() {
        // Which jiff reads as minutes, and most people mean as months.
        Ok(_) if text.ends_with('m') && !text.contains('h') => None,
        Ok(span) => ZonedDateTime::now().checked_sub(span.abs()).ok(),
        Err(_) => text.parse::<Date>().and_then(|it| it.to_zoned_datetime(TimeZone::system())).ok(),
    };
    let start = start.map(|it| it.timestamp()).filter(|&start| start < Timestamp::now());
    start.ok_or("write a span such as 45min, 12h, 30d or 2mo, or a past date such as 2026-12-01")
}

impl Draft {
    fn files(&self, home: &Home) -> anyhow::Result<Files> {
        let mut files = Files::read(home.path())?;
        if let Some(path) = &self.policy {
            files = files.with_draft(home.path(), path)?;
        }
        if let Some(path) = &self.prompt {
            files = files.with_eval_prompt(path)?;
        }
        match &self.model {
            Some(name) => files.with_eval_model(name).map_err(anyhow::Error::msg),
            None => Ok(files),
        }
    }
}

pub async fn rehearse(home: &Home, args: Rehearse) -> anyhow::Result<ExitCode> {
    let (files, mut ending) = (args.draft.files(home)?, Ending::listen()?);
    let reading = ProgressBar::new_spinner();
    let progress = |count| reading.set_message(format!("Read {count} messages of the past"));
    let prepare = Rehearsal::prepare(home, &files, args.since, args.import.then_some(&progress));
    let prepared = tokio::select! {
        prepared = prepare => prepared,
        _ = ending.asked() => return Ok(INTERRUPTED.into()),
    };
    reading.finish_and_clear();
    let rehearsal = prepared?;
    let estimate = rehearsal.estimate.clone();
    if args.estimate {
        terminal::show(&estimate, args.format, |it| forecast(it, &args));
        return Ok(ExitCode::SUCCESS);
    }
    terminal::aside(&forecast(&estimate, &args));
    let (results, end) = gather(rehearsal.run()?, estimate.rows, |it| it.0.len(), ending).await;
    let (mut rows, mut spending) = (Vec::new(), Spending::default());
    for (own, spent) in results {
        rows.extend(own);
        spending += spent;
    }
    terminal::show(&rows, args.format, |rows| findings(rows, &estimate, spending));
    end
}

/// Takes what comes until the end, a failure or Ctrl-C. What has been paid for is shown either way.
async fn gather<T>(
    results: impl Stream<Item = anyhow::Result<T>>,
    total: usize,
    size: fn(&T) -> usize,
    mut ending: Ending,
) -> (Vec<T>, anyhow::Result<ExitCode>) {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(total as u64).with_style(style.expect("the template is valid"));
    let (mut results, mut gathered) = (std::pin::pin!(results), Vec::new());
    let end = loop {
        let next = tokio::select! {
            next = results.next() => next,
            _ = ending.asked() => break Ok(INTERRUPTED.into()),
        };
        match next {
            Some(Ok(result)) => {
                bar.inc(size(&result) as u64);
                gathered.push(result);
            }
            Some(Err(error)) => break Err(error),
            None => break Ok(ExitCode::SUCCESS),
        }
    };
    let done = bar.position();
    bar.finish_and_clear();
    if done < total as u64 {
        terminal::aside(&format!("Ended after {done} of {total} messages."));
    }
    (gathered, end)
}

fn forecast(estimate: &Estimate, args: &Rehearse) -> String {
    let Estimate { model, messages, calls, .. } = estimate;
    let (since, tokens) = (terminal::time(args.since), HumanCount(estimate.tokens));
    let cost = estimate.cost.map(|cost| format!(", at a cost of about {cost:.2}"));
    let mut lines =
        vec![format!("Messages since {since}: {messages}. Rules: {}.", estimate.rules.join(", "))];
    lines.extend(estimate.notes.iter().cloned());
    lines.push(match messages {
        0 if !args.import => "--import reads the past from the Sources.".into(),
        _ => {
            format!(
                "Calls to {model}: {calls}, with about {tokens} tokens{}.",
                cost.unwrap_or_default()
            )
        }
    });
    lines.join("\n")
}

fn findings(rows: &[Row], estimate: &Estimate, spending: Spending) -> String {
    let mut summary = Summary::default();
    rows.iter().for_each(|row| summary.count(row));
    let news: Vec<_> = rows.iter().filter(|it| it.is_news()).map(finding).collect();
    let header = ["", "MESSAGE", "BEFORE", "AFTER", "RULES", "TEXT AND REASON"].map(String::from);
    let mut lines = Vec::new();
    if !news.is_empty() {
        lines.push(table([header].into_iter().chain(news)) + "\n");
    }
    let Summary { judged, matched, differing, reviewed, overruled, unavailable } = summary;
    let count = |rule: &String| format!("{rule} {}", matched.get(rule).unwrap_or(&0));
    let matches: Vec<_> = estimate.rules.iter().map(count).collect();
    lines.push(format!("{judged} judged. Taken on by rule: {}.", matches.join(", ")));
    if rows.iter().any(|it| it.before.is_some()) {
        lines.push(format!("{differing} differ from what was recorded (*)."));
    }
    if reviewed > 0 {
        lines.push(format!("{overruled} of {reviewed} that people reviewed go against them (!)."));
    }
    if unavailable > 0 {
        lines.push(format!("{unavailable} got no usable answer."));
    }
    lines.push(format!("Tokens: {}", terminal::tokens(spending.usage, spending.cost)));
    lines.join("\n")
}

fn finding(row: &Row) -> [String; 6] {
    let mark = match row.differs {
        true if row.overrules_a_person() => "!",
        true => "*",
        false => "",
    };
    [
        mark.into(),
        text::line(&row.trigger, 40),
        row.before.map_or("-".into(), |it| it.to_string()),
        row.after.to_string(),
        row.rules.join(", "),
        format!("{}\n{}", text::line(&row.text, 100), text::line(&row.reason, 100)),
    ]
}

pub async fn score(home: &Home, args: Score) -> anyhow::Result<ExitCode> {
    let examples = match &args.set {
        Some(path) => rehearsal::examples(&settings::read_text(path)?)
            .with_context(|| path.display().to_string())?,
        None => rehearsal::examples(SHIPPED_EXAMPLES)?,
    };
    let total = examples.len();
    anyhow::ensure!(total > 0, "the file of --set holds no messages");
    let (model, marks) = rehearsal::score(home, &args.draft.files(home)?, examples)?;
    terminal::aside(&format!("Scoring {model} on {total} messages."));
    let (marks, end) = gather(marks, total, |_| 1, Ending::listen()?).await;
    terminal::show(&marks, args.format, |marks| report_card(marks));
    end
}

fn report_card(marks: &[Mark]) -> String {
    let wrong = marks.iter().filter(|it| !it.right).map(|Mark { example, got, .. }| {
        let (id, said) = (text::line(&example.id, 40), text::line(&example.text, 80));
        [id, example.expect.to_string(), got.to_string(), said]
    });
    let header = ["WRONG", "EXPECTED", "GOT", "TEXT"].map(String::from);
    let mut groups = BTreeMap::<_, (usize, usize)>::new();
    let mut spending = Spending::default();
    for Mark { example, right, spending: spent, .. } in marks {
        for group in [(0, example.kind.as_str()), (1, &example.language), (2, "all")] {
            let (good, all) = groups.entry(group).or_default();
            (*good, *all) = (*good + usize::from(*right), *all + 1);
        }
        spending += *spent;
    }
    let scores = groups.into_iter().map(|((_, name), (good, all))| {
        [name.to_owned(), format!("{good} of {all}"), format!("{}%", 100 * good / all)]
    });
    format!(
        "{}\n\n{}\n\n{} would have started or stopped work wrongly.\nTokens: {}",
        table([header].into_iter().chain(wrong)),
        table(scores),
        marks.iter().filter(|it| it.is_harmful()).count(),
        terminal::tokens(spending.usage, spending.cost)
    )
}
