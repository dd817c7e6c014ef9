//! The `read` tool: a page of text, a folder's names, or an image.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use base64::Engine;

use super::{clip, files};
use crate::Content;
use crate::protocol::Reply;

const PAGE_LINES: u64 = 2000;
const PAGE_BYTES: usize = 40_000;
const LINE_BYTES: usize = 4000;
/// How far into a file lines are counted.
const REACH: u64 = 1 << 30;
/// Encoded, this makes the 5 MB that model providers accept.
const IMAGE_BYTES: u64 = 3_750_000;

pub fn read(repo: &Path, path: &str, offset: Option<u64>, limit: Option<u64>) -> Reply<Content> {
    // Models send 0 for "from the start" and for "no limit".
    let (first, limit) =
        (offset.unwrap_or(1).max(1), limit.filter(|&limit| limit > 0).unwrap_or(PAGE_LINES));
    content(&repo.join(path), first, limit)
        .map_err(|error| files::failed("read", repo, path, &error))
}

fn content(path: &Path, first: u64, limit: u64) -> io::Result<Content> {
    if path.is_dir() {
        let listing: String = files::names(path)?.into_iter().map(|name| name + "\n").collect();
        return page(listing.as_bytes(), first, limit).map(Content::Text);
    }
    let file = files::open(path)?;
    let size = file.metadata()?.len();
    let mut reader = BufReader::new(file);
    let start = reader.fill_buf()?;
    if let Some(media_type) = image_type(start) {
        if size > IMAGE_BYTES {
            return Err(io::Error::other(format!(
                "the image has {size} bytes and the limit is {IMAGE_BYTES}; scale it down or crop it first"
            )));
        }
        let mut image = Vec::new();
        reader.take(IMAGE_BYTES).read_to_end(&mut image)?;
        let base64 = base64::engine::general_purpose::STANDARD.encode(image);
        return Ok(Content::Image { media_type: media_type.into(), base64 });
    }
    if start.contains(&0) {
        return Err(io::Error::other(format!(
            "it is binary or UTF-16 ({size} bytes); look at it with a command such as file, od or iconv"
        )));
    }
    page(reader, first, limit).map(Content::Text)
}

fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Lines are given as they are, without numbers, so that they can be passed to `edit`.
fn page(reader: impl BufRead, first: u64, limit: u64) -> io::Result<String> {
    let mut reader = reader.take(REACH);
    let mut next = 1;
    while next < first && reader.skip_until(b'\n')? > 0 {
        next += 1;
    }
    let mut text = String::new();
    while next >= first && next - first < limit && text.len() < PAGE_BYTES {
        let Some(line) = line(&mut reader)? else { break };
        text += &line;
        next += 1;
    }

    let last = next - 1;
    if !reader.fill_buf()?.is_empty() {
        text += &format!("[Lines {first}-{last}. Read on with offset={next}.]");
    } else if reader.limit() == 0 {
        text += "[read stops after the first GiB of a file. Use tail or grep for the rest.]";
    } else if last == 0 {
        text += "[Empty.]";
    } else if text.is_empty() {
        return Err(io::Error::other(format!(
            "offset {first} is past the last line, {last}. Read it with offset=1"
        )));
    }
    Ok(text)
}

fn line(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if reader.take(LINE_BYTES as u64).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    if !bytes.ends_with(b"\n") && reader.fill_buf()?.starts_with(b"\n") {
        reader.read_until(b'\n', &mut bytes)?;
    }
    let rest = if bytes.ends_with(b"\n") { 0 } else { reader.skip_until(b'\n')? };
    let torn = if rest > 0 { clip::torn_end(&bytes) } else { 0 };
    let mut line = String::from_utf8_lossy(&bytes[..bytes.len() - torn]).into_owned();
    if rest > 0 {
        line += &format!("[{} more bytes in this line; use cut or grep -o]\n", torn + rest);
    }
    Ok(Some(line))
}
