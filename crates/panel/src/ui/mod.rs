//! The parts that pages are made of. Their looks are in `assets/panel.css`.
//!
//! `maud` escapes all that it is given, and nothing here or elsewhere hands it raw markup. The
//! content security policy allows no `style` attribute and no inline script.

pub mod form;
mod icon;
mod layout;
mod markdown;
mod quantity;

use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use self::icon::Icon;
pub use self::layout::Section;
pub use self::markdown::{gist, is_web_link, prose};
pub use self::quantity::{ago, clock, count, duration};

/// A colour with a meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    /// It is under way.
    Busy,
    Good,
    /// It waits for a person's answer.
    Warn,
    Bad,
    /// It waits for a person's judgement.
    Review,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Busy => "busy",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Review => "review",
        }
    }
}

pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span class={"badge " (tone.class())} { (text) } }
}

pub fn notice(tone: Tone, content: impl Render) -> Markup {
    let role = if tone == Tone::Bad { "alert" } else { "status" };
    html! { div class={"notice " (tone.class())} role=(role) { (content) } }
}

/// A heading and what belongs under it.
pub fn section(title: impl Render, content: Markup) -> Markup {
    html! { section.section { h2 { (title) } (content) } }
}

/// What a list shows when it has nothing: what would be here, and how to get it.
pub fn empty(icon: Icon, title: &str, hint: impl Render) -> Markup {
    html! { div.empty { (icon) p.title { (title) } div.hint { (hint) } } }
}

/// Links to the views of one page, each with whether it is the current one.
pub fn tabs(label: &str, tabs: impl IntoIterator<Item = (String, Markup, bool)>) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for (href, name, current) in tabs {
                a href=(href) aria-current=[current.then_some("page")] { (name) }
            }
        }
    }
}

/// Text exactly as it is. It may scroll, so the keyboard can reach it.
pub fn code(text: &str) -> Markup {
    html! { pre.code tabindex="0" { (text) } }
}

/// The lines of a unified diff, numbered as in the new file where a hunk's header tells how.
pub fn diff(text: &str) -> Markup {
    let mut numbers: Option<std::ops::RangeFrom<u64>> = None;
    let lines = text.lines().map(|line| {
        let mut count = || numbers.as_mut().and_then(Iterator::next).map(|it| it.to_string());
        let (class, number) = match line.as_bytes().first() {
            Some(b'+') => (Some("added"), count()),
            Some(b'-') => (Some("removed"), numbers.is_some().then(String::new)),
            Some(b' ') => (None, count()),
            Some(b'@') => {
                let start = line.split_once(" +").and_then(|(_, new)| new.split([',', ' ']).next());
                numbers = start.and_then(|it| it.parse::<u32>().ok()).map(|it| it.into()..);
                (Some("hunk"), None)
            }
            _ => (None, None),
        };
        html! { span class=[class] data-line=[number] { (line) "\n" } }
    });
    html! { pre.code.diff tabindex="0" { @for line in lines { (line) } } }
}

/// A path that goes on with names, which may hold any character.
pub fn below(path: &str, names: &[impl AsRef<str>]) -> String {
    const SPECIAL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    let part = |it: &str| format!("/{}", utf8_percent_encode(it, SPECIAL));
    names.iter().fold(path.into(), |path, it| path + &part(it.as_ref()))
}

/// A path with those of the parameters that have a value.
pub fn href<T: AsRef<str>>(path: &str, query: impl IntoIterator<Item = (T, T)>) -> String {
    let query = query.into_iter().filter(|(_, value)| !value.as_ref().is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}
