//! The file: a tar.gz whose first entry says what it is, and whose others are files of a home.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, Entry, EntryType, Header};
use tempfile::NamedTempFile;
use workspace::SAVED;

use super::{LeftOut, SKILLS};
use crate::home::STORE;

const MANIFEST: &str = "superagent-backup.json";
const MANIFEST_BYTES: u64 = 16 << 20;
const FORMAT: u64 = 1;
/// All that a backup may put into a home.
pub const PARTS: [&str; 5] = [settings::FILE, "prompts", SKILLS, SAVED, STORE];

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    /// Of the superagent that made it.
    version: String,
    pub made: Timestamp,
    pub left_out: Vec<LeftOut>,
}

impl Manifest {
    pub fn new(made: Timestamp, left_out: Vec<LeftOut>) -> Self {
        Self { format: FORMAT, version: env!("CARGO_PKG_VERSION").into(), made, left_out }
    }
}

pub fn pack(manifest: &Manifest, stage: &Path, to: &Path) -> io::Result<()> {
    let file = BufWriter::new(File::create(to)?);
    let mut archive = Builder::new(GzEncoder::new(file, Compression::fast()));
    archive.sparse(false);
    let manifest = serde_json::to_vec_pretty(manifest)?;
    let mut header = Header::new_gnu();
    header.set_size(manifest.len() as u64);
    header.set_mode(0o600);
    archive.append_data(&mut header, MANIFEST, &manifest[..])?;
    archive.append_dir_all("", stage)?;
    archive.into_inner()?.finish()?.into_inner()?;
    Ok(())
}

/// A file of mode 0600 beside the backup's place, which it takes only when it is whole.
pub struct Draft {
    file: NamedTempFile,
    place: PathBuf,
}

impl Draft {
    pub fn new(place: &Path) -> anyhow::Result<Self> {
        let place = place.canonicalize().or_else(|_| std::path::absolute(place))?;
        if let Ok(old) = place.metadata() {
            let is_backup = || {
                open(&place)
                    .is_ok_and(|mut it| it.entries().is_ok_and(|mut all| first(&mut all).is_some()))
            };
            ensure!(
                old.is_file() && (old.len() == 0 || is_backup()),
                "it is there already and is no backup; name a new file"
            );
        }
        let folder = place.parent().context("name a file")?;
        ensure!(folder.is_dir(), "there is no folder {}; make it first", folder.display());
        Ok(Self { file: NamedTempFile::with_prefix_in(".superagent-backup", folder)?, place })
    }

    pub fn finish(mut self, archive: &Path) -> io::Result<()> {
        io::copy(&mut File::open(archive)?, self.file.as_file_mut())?;
        self.file.as_file().sync_all()?;
        self.file.persist(&self.place)?;
        self.place.parent().map_or(Ok(()), sync)
    }
}

pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn open(file: &Path) -> io::Result<Archive<GzDecoder<File>>> {
    File::open(file).map(GzDecoder::new).map(Archive::new)
}

/// The manifest's entry, if that comes first.
fn first<'a, R: Read>(entries: &mut tar::Entries<'a, R>) -> Option<Entry<'a, R>> {
    entries.next()?.ok().filter(|entry| *entry.path_bytes() == *MANIFEST.as_bytes())
}

/// Unpacks a backup into a new folder, and checks all of it against its checksum.
pub fn unpack(file: &Path, into: &Path) -> anyhow::Result<Manifest> {
    let name = file.display();
    let mut archive = open(file).with_context(|| format!("cannot read {name}"))?;
    let mut entries = archive.entries()?;
    let Some(manifest) = first(&mut entries) else {
        bail!("{name} is not a backup of superagent, or its start is damaged");
    };
    let damaged = || format!("{name} is damaged; use another backup");
    let manifest: serde_json::Value =
        serde_json::from_reader(manifest.take(MANIFEST_BYTES)).with_context(damaged)?;
    ensure!(
        manifest["format"].as_u64().is_none_or(|format| format <= FORMAT),
        "{name} was made by a newer superagent: upgrade this one"
    );
    let manifest = serde_json::from_value(manifest).with_context(damaged)?;

    let unpacked = entries.into_iter().try_for_each(|entry| place(entry?, into));
    // The checksum comes after the last entry.
    match unpacked.and_then(|()| io::copy(&mut archive.into_inner(), &mut io::sink())) {
        Ok(_) if into.join(STORE).is_file() => Ok(manifest),
        Ok(_) => bail!("{name} holds no {STORE}; use another backup"),
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            Err(error).context("the home has no room for the backup; free some space")
        }
        Err(error) => Err(error).with_context(damaged),
    }
}

/// Only plain files and folders under plain names are made, so nothing can lead out of `into`.
fn place(mut entry: Entry<impl Read>, into: &Path) -> io::Result<()> {
    let name = entry.path()?.into_owned();
    let is_part = PARTS.iter().any(|part| name.starts_with(part))
        && name.components().all(|part| matches!(part, Component::Normal(_)));
    let path = into.join(&name);
    match entry.header().entry_type() {
        EntryType::Directory if is_part => fs::create_dir_all(path),
        EntryType::Regular if is_part => {
            fs::create_dir_all(path.parent().unwrap_or(into))?;
            let mode = if entry.header().mode()? & 0o100 == 0 { 0o644 } else { 0o755 };
            let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
            io::copy(&mut entry, &mut file).map(drop)
        }
        _ => Err(io::Error::other(format!("no backup holds an entry such as {name:?}"))),
    }
}
