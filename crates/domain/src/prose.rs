//! Keeps the content of a chat or a confidential Thread out of what is written elsewhere. A
//! paraphrase gets through.

use std::collections::HashSet;

use crate::{Addressee, Message, Visibility, text};

/// A run of this many bytes of letters and digits is a quotation: about 15 English words, or 24
/// Chinese or Korean characters.
const PASSAGE_BYTES: usize = 72;
/// A shorter title is a phrase that anybody might write.
const TITLE_BYTES: usize = 12;
const MESSAGE_CHARS: usize = 50_000;
/// What makes the number after it an issue's, for GitLab or for a reader.
const ISSUE_SIGNS: [&str; 6] = ["#", "gl-", "issue", "issue:", "issues/", "work_items/"];

/// Checks `prose` bound for a project or another chat against guarded messages. The error is for
/// the Worker.
pub fn check<'a>(
    prose: &str,
    readers: Visibility,
    chat: impl IntoIterator<Item = &'a Message>,
) -> Result<(), String> {
    let letters = String::from_iter(text::letters(prose));
    let passages: HashSet<_> = letters.as_bytes().windows(PASSAGE_BYTES).collect();
    let issues = issues_named(prose);
    for message in chat {
        let is_confidential = message.visibility == Visibility::Confidential;
        let origin = if is_confidential { "a confidential thread" } else { "a chat" };
        let ids = [&message.place, &message.id, &message.from].into_iter().chain(&message.url);
        if let Some(id) = ids.into_iter().find(|id| is_opaque(id) && prose.contains(*id)) {
            return Err(format!("it holds {id}, {origin}'s link or id. Leave that out"));
        }
        let number = message.thread.as_ref().and_then(|root| root.strip_prefix('#'));
        if let Some(number) = number.filter(|it| is_confidential && issues.contains(*it)) {
            return Err(format!("it holds #{number}, the number of {origin}. Leave that out"));
        }
        let is_opening = message.id.split('@').next() == message.thread.as_deref();
        if is_confidential && is_opening {
            let title = message.text.lines().next().unwrap_or_default();
            let title = String::from_iter(text::letters(title));
            if title.len() >= TITLE_BYTES && letters.contains(&title) {
                return Err(format!("it holds the title of {origin}. Use your own words"));
            }
        }
        // What was said to the agent, such as a stack trace, is meant to be used.
        let is_for_use = readers == Visibility::Private
            && message.addressee == Addressee::Agent
            && !is_confidential;
        if is_for_use || passages.is_empty() {
            continue;
        }
        let said = String::from_iter(text::letters(text::head(&message.text, MESSAGE_CHARS)));
        if let Some(at) =
            said.as_bytes().windows(PASSAGE_BYTES).position(|it| passages.contains(it))
        {
            let start = text::head(&said[said.ceil_char_boundary(at)..], 30);
            return Err(format!(
                "it quotes {origin} at length (the passage with \"{start}\"). Use your own words"
            ));
        }
    }
    Ok(())
}

fn issues_named(prose: &str) -> HashSet<String> {
    let lines = prose.lines().map(|line| match line.trim_start_matches('#') {
        heading if heading.starts_with(' ') => heading,
        _ => line,
    });
    let prose = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let after_signs = ISSUE_SIGNS.iter().flat_map(|sign| prose.split(sign).skip(1));
    let words = after_signs
        .filter_map(|rest| rest.trim_start().split(|c: char| !c.is_ascii_alphanumeric()).next());
    words.map(str::to_owned).collect()
}

/// An inbox's `dev` or `alice` is an ordinary word.
fn is_opaque(id: &str) -> bool {
    id.len() >= 8 && id.contains(|c: char| c.is_ascii_digit() || c == '_' || c == '/')
}
