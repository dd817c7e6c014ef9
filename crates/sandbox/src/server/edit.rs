//! The `edit` tool. It works on bytes, so whatever it does not replace stays exactly as it was.

use std::io::ErrorKind::NotFound;
use std::io::{self, Read};
use std::path::Path;

use memchr::memmem;

use super::files;
use crate::protocol::Reply;

const FILE_BYTES: u64 = 32 << 20;
const LISTED_MATCHES: usize = 10;
const QUOTED_LINES: usize = 30;
const QUOTED_CHARACTERS: usize = 300;

pub fn edit(repo: &Path, path: &str, old: &str, new: &str) -> Reply<String> {
    let target = repo.join(path);
    let failed = |error: io::Error| {
        let advice = if error.kind() == NotFound { "\nTo create it, use write." } else { "" };
        files::failed("edit", repo, path, &error) + advice
    };
    let mut content = Vec::new();
    files::open(&target)
        .and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut content))
        .map_err(failed)?;
    if content.len() as u64 > FILE_BYTES {
        return Err(format!(
            "Cannot edit {path}: it is over {} MiB. Use a command such as sed.",
            FILE_BYTES >> 20
        ));
    }
    let (changed, line) =
        replace(&content, old, new).map_err(|why| format!("Cannot edit {path}: {why}"))?;
    files::store(&target, &changed).map_err(failed)?;
    Ok(format!("Edited {path} at line {line}."))
}

/// The new content, and the line at which the change starts.
fn replace(content: &[u8], old: &str, new: &str) -> Reply<(Vec<u8>, usize)> {
    if old.is_empty() {
        return Err(
            "`old` is empty. Give the text to replace, or use write for a whole file.".into()
        );
    }
    if old == new {
        return Err(
            "`old` and `new` are the same. Read the file, and copy `old` from there.".into()
        );
    }
    // Models cannot see line endings, so LF stands for CRLF too, unless `old` spells one out.
    let literal = old.contains('\r');
    let kept = || (0..content.len()).filter(|&at| literal || !content[at..].starts_with(b"\r\n"));
    let text: Vec<u8> = kept().map(|at| content[at]).collect();

    let start = match matches(&text, old.as_bytes())[..] {
        [] => return Err(no_match(&text, old, new)),
        [start] => start,
        ref several => return Err(several_matches(&text, several)),
    };
    if is_made(&text, start, old, new) {
        return Err(format!(
            "line {} has `new` already, so this edit is done: go on or report. To add to it \
             again, put all of it in `old`.",
            line_at(&text, start)
        ));
    }
    // Each offset is the one just after the byte before it, so that a CRLF is never split.
    let original = |offset: usize| {
        offset.checked_sub(1).and_then(|before| kept().nth(before)).map_or(0, |at| at + 1)
    };
    let (before, after) = (&content[..original(start)], &content[original(start + old.len())..]);
    let new = match !literal && ends_in_crlf(content, before.len()) {
        true => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        false => new.into(),
    };
    Ok(([before, new.as_bytes(), after].concat(), line_at(&text, start)))
}

/// Whether `old` is found only as a part of `new`. Made twice, 0.2 to 0.25 would give 0.255.
fn is_made(text: &[u8], start: usize, old: &str, new: &str) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let splits_word = |at: usize| {
        text.get(at.wrapping_sub(1)).is_some_and(is_word) && text.get(at).is_some_and(is_word)
    };
    // An added line that only starts or ends like its neighbour is not there yet.
    let adds_lines = new.lines().count() > old.lines().count();
    let stands_at = |from: usize| {
        text[from..].starts_with(new.as_bytes())
            && !(adds_lines && (splits_word(from) || splits_word(from + new.len())))
    };
    // More indentation or another blank line may well be meant.
    new.trim() != old.trim()
        && new.find(old).and_then(|within| start.checked_sub(within)).is_some_and(stands_at)
}

/// Where `needle` starts, overlaps included, up to one more than is ever listed.
fn matches(text: &[u8], needle: &[u8]) -> Vec<usize> {
    let from = |offset: usize| Some(offset + memmem::find(text.get(offset..)?, needle)?);
    std::iter::successors(from(0), |&last| from(last + 1)).take(LISTED_MATCHES + 1).collect()
}

fn line_at(text: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..offset]).count() + 1
}

/// Whether the line at this offset ends in CRLF. An unfinished last line goes by the one before.
fn ends_in_crlf(content: &[u8], offset: usize) -> bool {
    let end = memchr::memchr(b'\n', &content[offset..]).map(|at| offset + at);
    end.or_else(|| memchr::memrchr(b'\n', content))
        .is_some_and(|end| content[..end].ends_with(b"\r"))
}

fn several_matches(text: &[u8], starts: &[usize]) -> String {
    let lines: Vec<_> =
        starts.iter().take(LISTED_MATCHES).map(|&start| line_at(text, start).to_string()).collect();
    let more = if starts.len() > LISTED_MATCHES { " and more" } else { "" };
    format!(
        "`old` matches at lines {}{more}. Include the lines around the one you mean, or change \
         them all with sed.",
        lines.join(", ")
    )
}

fn no_match(text: &[u8], old: &str, new: &str) -> String {
    if old.contains('\r') && memmem::find(text, old.replace('\r', "").as_bytes()).is_some() {
        return "`old` has CRLF line endings where the file has LF. Leave out the CR.".into();
    }
    let solid = || (0..text.len()).filter(|&at| !text[at].is_ascii_whitespace());
    let squeezed: Vec<u8> = solid().map(|at| text[at]).collect();
    let wanted: String = old.split_ascii_whitespace().collect();
    let readable = String::from_utf8_lossy(text);
    let found = memmem::find(&squeezed, wanted.as_bytes()).filter(|_| !wanted.is_empty());
    if let Some(start) = found.and_then(|at| solid().nth(at)) {
        let found = quote(&readable, line_at(text, start), old.trim());
        return format!("`old` differs in whitespace (tabs, spaces or line breaks) from {found}");
    }
    let caveat = match readable {
        std::borrow::Cow::Owned(_) => " The file is not UTF-8, so keep `old` to its ASCII parts.",
        std::borrow::Cow::Borrowed(_) => "",
    };
    let nearest = nearest(&readable, old).map(|line| quote(&readable, line, old));
    let nearest = nearest.map(|found| format!(" The nearest is {found}"));
    // Small models make an edit again and again unless they are told that it is there.
    let advice = match matches(text, new.as_bytes())[..] {
        [start] if !new.trim().is_empty() => format!(
            " Line {} has `new`, so this edit may be done already. If so, go on or report.{}",
            line_at(text, start),
            nearest.unwrap_or_default()
        ),
        _ => nearest.unwrap_or(" Nothing is like it: read the file, and copy from there.".into()),
    };
    format!("`old` was not found.{caveat}{advice}")
}

/// Where `old` would start, going by the line that is most like its longest.
fn nearest(text: &str, old: &str) -> Option<usize> {
    let (index, anchor) =
        old.lines().map(str::trim).enumerate().max_by_key(|(_, line)| line.len())?;
    let likeness = |line: &str| strsim::sorensen_dice(shortened(anchor), shortened(line.trim()));
    let (line, score) =
        text.lines().map(likeness).enumerate().min_by(|a, b| b.1.total_cmp(&a.1))?;
    (score >= 0.5).then(|| line.saturating_sub(index) + 1)
}

/// As many lines of the file as `old` has.
fn quote(text: &str, first: usize, old: &str) -> String {
    let count = old.lines().count().clamp(1, QUOTED_LINES);
    let lines: Vec<_> = text.lines().skip(first - 1).take(count).map(shortened).collect();
    format!("the text at line {first}:\n{}", lines.join("\n"))
}

fn shortened(line: &str) -> &str {
    line.char_indices().nth(QUOTED_CHARACTERS).map_or(line, |(end, _)| &line[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_and_foreign_bytes_are_kept() {
        let cases: [(&[u8], &str, &str, &[u8]); 7] = [
            (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
            (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
            (b"a\r\nb\r\n", "a\n", "", b"b\r\n"),
            (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
            (b"a\r\nb\nc\r\n", "b", "b\nb", b"a\r\nb\nb\nc\r\n"),
            (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
            (b"caf\xe9 one \xff", "one", "two", b"caf\xe9 two \xff"),
        ];
        for (content, old, new, expected) in cases {
            assert_eq!(replace(content, old, new).unwrap().0, expected, "{old:?}");
        }
    }

    #[test]
    fn a_refusal_says_what_would_help() {
        let content = b"fn main() {\n\tlet total = 1;\n\tx();\n\tx();\n}\naaa\n";
        for (old, expected) in [
            ("x();", "matches at lines 3, 4."),
            ("aa", "matches at lines 6, 6."),
            (
                "    let total = 1;",
                "whitespace (tabs, spaces or line breaks) from the text at line 2:\n\tlet total",
            ),
            (
                "{\n\tlet totals = 2;",
                "The nearest is the text at line 1:\nfn main() {\n\tlet total = 1;",
            ),
            ("}\r\naaa", "CRLF"),
            ("unheard of", "Nothing is like it"),
            ("  \t", "was not found"),
            ("", "is empty"),
        ] {
            let why = replace(content, old, "new").unwrap_err();
            assert!(why.contains(expected), "{old:?}: {why}");
        }
    }

    #[test]
    fn an_edit_is_called_done_only_if_its_text_is_there_once() {
        let is_done = |new| replace(b"a\nHello\n", "Helo", new).unwrap_err().contains("already");
        assert_eq!(["Hello", "l", "Hi", "", "\n"].map(is_done), [true, false, false, false, false]);
    }

    #[test]
    fn an_edit_that_adds_text_is_not_made_twice_unless_that_is_whitespace() {
        for (old, new, again) in [
            ("0.2", "0.25", false),
            ("tax", "# Note\ntax", false),
            ("tax", "  tax", true),
            ("0.2", "0.2\n", true),
        ] {
            let (once, _) = replace(b"tax = 0.2\r\n", old, new).unwrap();
            assert_eq!(replace(&once, old, new).is_ok(), again, "{new:?}");
        }
    }

    #[test]
    fn text_that_only_starts_or_ends_like_the_addition_is_not_taken_for_it() {
        let file = b"use food\n--\nuse bar\n";
        assert_eq!(replace(file, "--", "--\nuse b").unwrap().0, b"use food\n--\nuse b\nuse bar\n");
        assert_eq!(replace(file, "--", "od\n--").unwrap().0, b"use food\nod\n--\nuse bar\n");
        assert!(replace(b"Hello\n", "Hel", "Hell").is_err());
    }

    #[test]
    fn a_crlf_file_is_edited_like_its_lf_twin() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |most| -> String {
            (0..random.usize(0..most))
                .map(|_| random.choice(['a', 'b', 'é', ' ', '\n']).unwrap())
                .collect()
        };
        let crlf = |text: &str| text.replace('\n', "\r\n").into_bytes();
        for _ in 0..5000 {
            let (content, old, new) = (text(20) + "\n", text(5), text(5));
            let plain = replace(content.as_bytes(), &old, &new);
            let expected = content.replacen(&old, &new, 1);
            assert!(plain.iter().all(|(changed, _)| changed == expected.as_bytes()));
            assert_eq!(
                replace(&crlf(&content), &old, &new),
                plain.map(|(_, line)| (crlf(&expected), line))
            );
        }
    }
}
