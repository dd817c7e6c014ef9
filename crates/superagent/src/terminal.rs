//! All output. People's and models' text stays text: it cannot move the cursor or set a title.

use std::borrow::Cow;
use std::io::{BufWriter, IsTerminal, Write};
use std::time::Duration;

use domain::Usage;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::args::Format;

pub fn inert(text: &str) -> Cow<'_, str> {
    let active = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    // Most text has none, and bytes are quicker to look through. 0xc2 leads the controls above ASCII.
    let may_lead = |byte: &u8| matches!(byte, 0..=8 | 11..=31 | 0x7f | 0xc2);
    if text.as_bytes().iter().any(may_lead) && text.contains(active) {
        text.replace("\r\n", "\n").replace(active, "\u{fffd}").into()
    } else {
        text.into()
    }
}

// A reader that has gone away, such as `head`, is no error.

pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", inert(text.trim_end()));
}

pub fn aside(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(text));
}

/// Exact when piped, so that `git apply` takes it.
pub fn patch(diff: &str) {
    let mut stdout = std::io::stdout();
    let diff = if stdout.is_terminal() { inert(diff) } else { diff.into() };
    let _ = stdout.write_all(diff.as_bytes());
}

pub fn show<T: Serialize>(value: &T, format: Format, describe: impl FnOnce(&T) -> String) {
    if format.json {
        let mut stdout = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
        let written = match stdout.get_ref().is_terminal() {
            true => serde_json::to_writer_pretty(&mut stdout, value),
            false => serde_json::to_writer(&mut stdout, value),
        };
        if written.is_ok() {
            let _ = writeln!(stdout);
        }
    } else {
        print(&describe(value));
    }
}

/// Hidden where standard error is no terminal.
pub fn spinner() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {msg} {elapsed}").expect("a valid template");
    let spinner = ProgressBar::new_spinner().with_style(style);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

pub async fn busy<T>(work: impl Future<Output = T>) -> T {
    let spinner = spinner().with_message("checking");
    let outcome = work.await;
    spinner.finish_and_clear();
    outcome
}

/// Columns, each as wide as its widest cell. The last may hold several lines.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [impl AsRef<str>; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| rows.iter().map(|row| row[column].as_ref().chars().count()).max();
    let widths: Vec<_> = (0..N - 1).map(|column| width(column).unwrap_or_default()).collect();
    let indent = format!("\n{}", " ".repeat(widths.iter().map(|width| width + 2).sum()));
    let mut table = String::new();
    for row in &rows {
        let start = table.len();
        for (cell, width) in row.iter().map(AsRef::as_ref).zip(&widths) {
            table += cell;
            table += &indent[1..=width + 2 - cell.chars().count()];
        }
        for (at, line) in row[N - 1].as_ref().split('\n').enumerate() {
            table.extend([if at == 0 { "" } else { &indent }, line]);
        }
        table.truncate(start + table[start..].trim_end().len());
        table.push('\n');
    }
    table.pop();
    table
}

pub fn tokens(usage: Usage, cost: Option<f64>) -> String {
    let [total, input, cached, output] =
        [usage.total(), usage.input, usage.cached, usage.output].map(HumanCount);
    let cost = cost.map(|cost| format!(", cost {cost:.4}")).unwrap_or_default();
    format!("{total} ({input} in, of which {cached} cached; {output} out){cost}")
}

pub fn effort(steps: u64, seconds: f64) -> String {
    let whole = jiff::SignedDuration::from_secs(seconds as i64);
    let time = if seconds < 10.0 { format!("{seconds:.1}s") } else { format!("{whole:#}") };
    format!("{steps} step{} in {time}", if steps == 1 { "" } else { "s" })
}

pub fn time(at: jiff::Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
