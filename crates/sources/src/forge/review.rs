//! A review with its inline comments is one message.

use std::time::Duration;

use domain::{Addressee, Event, Message, text};

use super::compose::{NOBODY, Place, paragraphs};
use super::{Inline, Part, Review, Verdict};

const HUNK_LINES: usize = 4;
const HUNK_LINE_CHARS: usize = 200;
/// A review and its only comment are not always dated alike.
const SLACK: Duration = Duration::from_secs(2);

/// Whether it was submitted with the review. A later reply may bear the review's id too.
pub fn belongs(inline: &Inline, Review { post: review, .. }: &Review) -> bool {
    inline.review.map(Part::Review) == Some(review.id.part)
        && inline.post.author_id() == review.author_id()
        && inline.post.created <= review.created + SLACK
}

/// `None` if it says nothing at all.
pub fn fold(place: &Place, review: &Review, inlines: &[Inline]) -> Option<Message> {
    let summary = place.comment(&review.post);
    let verdict = match (review.verdict, summary.text.is_empty(), inlines) {
        (Verdict::Commented, true, []) => return None,
        // A single comment or reply makes an empty review around itself.
        (Verdict::Commented, true, [only]) => {
            return Some(Message { at: summary.at, ..inline(place, only) });
        }
        (Verdict::Approved, true, []) => {
            return Some(Message {
                text: "Approved.".into(),
                event: Some(Event::Approval),
                ..summary
            });
        }
        (Verdict::Approved, ..) => "Approved.",
        (Verdict::ChangesRequested, ..) => "Requested changes.",
        (Verdict::Commented, ..) => "",
    };
    let comments = inlines.iter().map(|it| inline(place, it));
    let parts: Vec<_> = [summary.clone()].into_iter().chain(comments).collect();
    let addressees = || parts.iter().filter(|it| !it.text.is_empty()).map(|it| it.addressee);
    let addressee = if addressees().any(|it| it == Addressee::Agent) {
        Addressee::Agent
    } else if addressees().next().is_some() && addressees().all(|it| it == Addressee::Others) {
        Addressee::Others
    } else {
        Addressee::Nobody
    };
    let is_one_voice = parts.iter().all(|part| part.from == summary.from);
    Some(Message {
        text: paragraphs([verdict].into_iter().chain(parts.iter().map(|it| it.text.as_str()))),
        attachments: parts.iter().flat_map(|part| part.attachments.clone()).collect(),
        addressee,
        from: if is_one_voice { summary.from.clone() } else { NOBODY.into() },
        byline: parts.iter().find_map(|part| part.byline.clone()),
        ..summary
    })
}

pub fn inline(place: &Place, inline: &Inline) -> Message {
    let message = place.comment(&inline.post);
    Message { text: located(inline, &message.text), ..message }
}

/// `comment` below its file, its lines and the end of its diff hunk.
pub fn located(Inline { path, lines, hunk, .. }: &Inline, comment: &str) -> String {
    let lines = match lines {
        None => String::new(),
        Some((first, last)) if first == last => format!(":{last}"),
        Some((first, last)) => format!(":{first}-{last}"),
    };
    let mut end: Vec<_> = hunk.lines().rev().take(HUNK_LINES).collect();
    end.reverse();
    let end: Vec<_> = end.iter().map(|line| text::clip(line, HUNK_LINE_CHARS)).collect();
    let (path, hunk) = (text::line(path, 500), fenced("diff", &end.join("\n")));
    text::visible(&format!("On `{path}{lines}`:\n{hunk}{comment}"))
}

/// A code block that nothing in `code` can end, or nothing if that is empty.
pub fn fenced(language: &str, code: &str) -> String {
    if code.is_empty() {
        return String::new();
    }
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}\n")
}
