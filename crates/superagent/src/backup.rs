//! `backup`, `restore`, and what a restore holds.

use std::path::Path;

use anyhow::ensure;
use daemon::Home;
use daemon::backup::{self, LeftOut, Restored};
use daemon::commands::Settlement;
use daemon::control::Request;
use daemon::views::{self, HeldRow};
use indicatif::HumanBytes;

use crate::args::{Format, HeldCommand};
use crate::{orders, terminal};

const HOW_TO_SETTLE: &str = "Look in each conversation. `ticket retry` and `decision retry` let one \
                             go on; `held release` or `held dismiss` settles all the rest.";

pub async fn backup(home: &Home, file: &Path) -> anyhow::Result<()> {
    let left_out = backup::write(home, file).await?;
    terminal::print(&format!("Wrote {} ({}).", file.display(), HumanBytes(file.metadata()?.len())));
    ensure!(left_out.is_empty(), "{}", describe(&left_out));
    Ok(())
}

fn describe(left_out: &[LeftOut]) -> String {
    let lines = left_out.iter().map(|it| format!("\n  {}: {}", it.what, it.why));
    format!("the backup lacks this work:{}", String::from_iter(lines))
}

pub fn restore(home: &Home, file: &Path, moved: bool) -> anyhow::Result<()> {
    let Restored { made, left_out, missing } = backup::restore(home, file, moved)?;
    let (place, made) = (home.path().display(), terminal::time(made));
    terminal::print(&format!("Restored {place} as of {made}."));
    if !left_out.is_empty() {
        terminal::print(&format!("\nBut {}", describe(&left_out)));
    }
    if !missing.is_empty() {
        terminal::print(&format!(
            "\nA backup holds no secrets. Missing:\n  {}\n`superagent init` asks again for each key \
             and token that it was given.",
            missing.join("\n  ")
        ));
    }
    if !moved {
        let count = home.database()?.read(|tx| tx.held())?.len();
        terminal::print(&format!(
            "\nSo that nothing is said twice, what was unfinished then is held ({count} in all), as \
             will be the requests that were made from then until now. Start the daemon, let its \
             Sources catch up, and run `superagent held`."
        ));
    } else {
        terminal::print("\nAll work goes on with `superagent start`.");
    }
    Ok(())
}

pub async fn held(home: &Home, command: Option<HeldCommand>, format: Format) -> anyhow::Result<()> {
    let (how, done) = match command {
        Some(HeldCommand::Release) => (Settlement::Release, "Released"),
        Some(HeldCommand::Dismiss) => (Settlement::Dismiss, "Dismissed"),
        None => {
            terminal::show(&home.database()?.read(views::held)?, format, |rows| list(rows));
            return Ok(());
        }
    };
    orders::give(home, Request::SettleHeld(how), |count: usize| format!("{done} {count}.")).await
}

fn list(rows: &[HeldRow]) -> String {
    if rows.is_empty() {
        return "Nothing is held.".into();
    }
    let cells = rows.iter().map(|HeldRow { kind, id, source, place, message, url, text }| {
        let place = url.clone().unwrap_or_else(|| format!("{source}/{place} {message}"));
        [(*kind).to_owned(), id.clone(), place, text.clone()]
    });
    format!("{}\n\n{HOW_TO_SETTLE}", terminal::table(cells))
}
