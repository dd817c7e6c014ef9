//! The `write` tool, and what the file tools share.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::protocol::Reply;

const FOLDER_NAMES: usize = 100_000;
const NEARBY_NAMES: usize = 30;

pub fn write(repo: &Path, path: &str, content: &str) -> Reply<String> {
    store(&repo.join(path), content.as_bytes())
        .map_err(|error| failed("write", repo, path, &error))?;
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}

/// Opens a regular file. Opening a FIFO in the usual way would wait for a writer.
pub fn open(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    regular(&file.metadata()?)?;
    Ok(file)
}

/// Replaces a file whole or not at all, through links, keeping its mode. A new one gets its folders.
pub fn store(path: &Path, content: &[u8]) -> io::Result<()> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            return fs::write(path, content);
        }
        metadata => metadata?,
    };
    regular(&metadata)?;
    let path = path.canonicalize()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))
        .map_err(|error| error.kind())?;
    file.as_file_mut().write_all(content)?;
    file.as_file().set_permissions(metadata.permissions())?;
    file.persist(path)?;
    Ok(())
}

fn regular(metadata: &fs::Metadata) -> io::Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is a pipe, socket or device, not a file")),
    }
}

/// What a folder holds, in order. The name of a folder ends in a slash.
pub fn names(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        names.push(format!("{}{slash}", entry.file_name().display()));
        if names.len() > FOLDER_NAMES {
            return Err(io::Error::other(format!(
                "the folder has over {FOLDER_NAMES} entries; search it with find"
            )));
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// What is there in place of a missing file, which saves a model the step of looking.
fn nearby(repo: &Path, path: &str) -> Option<String> {
    let folder = Path::new(path).ancestors().find(|it| repo.join(it).is_dir())?;
    let names = names(&repo.join(folder)).ok().filter(|names| !names.is_empty())?;
    let shown = names[..names.len().min(NEARBY_NAMES)].join(", ");
    let more = if names.len() > NEARBY_NAMES { " and more" } else { "" };
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    Some(format!("\nThe folder {} has: {shown}{more}", folder.display()))
}

pub fn failed(action: &str, repo: &Path, path: &str, error: &io::Error) -> String {
    let root = repo.display();
    match error.kind() {
        io::ErrorKind::NotFound => {
            let nearby = nearby(repo, path).unwrap_or_default();
            format!("Cannot {action} {path}: no such file. Relative paths start at {root}.{nearby}")
        }
        io::ErrorKind::ReadOnlyFilesystem => {
            format!(
                "Cannot {action} {path}: that place is read-only. Use a path relative to {root}."
            )
        }
        _ => format!("Cannot {action} {path}: {error}."),
    }
}
