//! Filling an empty home from a backup: all of it, or nothing.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Context, bail};
use jiff::Timestamp;
use settings::Files;
use store::Database;
use walkdir::WalkDir;

use super::LeftOut;
use super::archive::{self, Manifest, PARTS, sync};
use crate::home::{LOCK, RESTORING, STORE};
use crate::{Home, commands};

pub struct Restored {
    pub made: Timestamp,
    pub left_out: Vec<LeftOut>,
    /// What has to be put right before the daemon can work, such as each secret that is missing.
    pub missing: Vec<String>,
}

/// With `moved`, the operator vouches that the old daemon did nothing after the backup.
pub fn restore(home: &Home, file: &Path, moved: bool) -> anyhow::Result<Restored> {
    let (dir, is_new) = (home.path(), !home.path().exists());
    ensure_empty(home)?;
    let lock = home.lock_to_restore()?;
    let _lock = lock.with_context(|| format!("another superagent is using {}", dir.display()))?;
    ensure_empty(home)?;
    let filled = clear(dir).map_err(Into::into).and_then(|()| fill(dir, file, moved));
    if filled.is_err() {
        // If this fails too, `restoring` still keeps the daemon out.
        let _ = clear(dir).and_then(|()| fs::remove_file(dir.join(LOCK)));
        let _ = is_new.then(|| fs::remove_dir(dir));
    }
    let Manifest { made, left_out, .. } = filled?;
    Ok(Restored { made, left_out, missing: missing(dir) })
}

/// An inbox may have outlived the rest, and a restore that was cut short counts as none.
fn ensure_empty(home: &Home) -> anyhow::Result<()> {
    let names = home.names().unwrap_or_default();
    let leftovers = if names.iter().any(|name| name == RESTORING) { &PARTS[..] } else { &[] };
    let harmless = [&[LOCK, "inbox", RESTORING], leftovers].concat();
    match names.iter().find(|name| harmless.iter().all(|harmless| name != harmless)) {
        Some(name) => bail!(
            "{} is not empty (it holds {}); run `superagent stop` and move it away, or name \
             another home with --home",
            home.path().display(),
            name.display()
        ),
        None => Ok(()),
    }
}

fn clear(dir: &Path) -> io::Result<()> {
    for path in PARTS.into_iter().chain([RESTORING]).map(|name| dir.join(name)) {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(path)?,
            Ok(_) => fs::remove_file(path)?,
            Err(_) => {}
        }
    }
    Ok(())
}

fn fill(dir: &Path, file: &Path, moved: bool) -> anyhow::Result<Manifest> {
    let stage = dir.join(RESTORING);
    fs::create_dir(&stage)?;
    let manifest = archive::unpack(file, &stage)?;
    let adapt = || {
        store::verify(&stage.join(STORE))?;
        Database::open(&stage.join(STORE))?.write(Timestamp::now(), |tx| {
            let mut lost = manifest.left_out.iter().filter_map(|it| it.ticket);
            lost.try_for_each(|ticket| commands::note_lost_work(tx, ticket))?;
            match moved {
                true => commands::go_on_after_move(tx),
                false => commands::hold_unfinished(tx, manifest.made),
            }
        })
    };
    adapt().with_context(|| format!("cannot use the store in {}", file.display()))?;
    // Closing the store empties its log into it, unless there is no room.
    if stage.join(format!("{STORE}-wal")).exists() {
        bail!("the home has no room for the backup; free some space");
    }

    WalkDir::new(&stage).into_iter().try_for_each(|entry| sync(entry?.path()))?;
    sync(dir)?;
    for part in PARTS.into_iter().filter(|part| stage.join(part).exists()) {
        fs::rename(stage.join(part), dir.join(part))?;
    }
    sync(dir)?;
    fs::remove_dir_all(stage)?;
    sync(dir)?;
    Ok(manifest)
}

fn missing(dir: &Path) -> Vec<String> {
    let files = match Files::read(dir) {
        Ok(files) => files,
        Err(error) => return vec![error.to_string()],
    };
    let mut missing = match files.settings(dir) {
        Ok(settings) => {
            let unread = settings.secrets().into_iter().filter_map(|it| settings::reveal(it).err());
            let no_model =
                "no model is set: export its key where superagent starts, or fill in [model]";
            unread.chain(settings.models.is_none().then(|| no_model.into())).collect()
        }
        Err(error) => vec![error.to_string()],
    };
    let prompts = files.prompts.iter().map(|(prompt, text)| (prompt.file(), text));
    for (name, text) in [(settings::FILE.to_owned(), &files.toml)].into_iter().chain(prompts) {
        let marked = text.lines().zip(1..).filter(|(line, _)| settings::has_mark(line));
        missing.extend(marked.map(|(_, number)| {
            format!(
                "{name}, line {number} has a HIDDEN_ mark: put back the secret that it stands for"
            )
        }));
    }
    missing
}
