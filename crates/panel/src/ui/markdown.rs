//! Markdown from anybody, as markup that can do nothing but link to the web.

use domain::text;
use maud::{Markup, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};

/// What is nested deeper is shown as its text alone.
const DEPTH: usize = 24;
/// Markdown takes a line such as `[ERROR]: timeout` for a link's definition, and shows none of it.
/// So the parser gets a noncharacter between these two.
const DEFINING: &str = "]:";
const PARTED: &str = "]\u{fdd0}:";

type Events<'a> = TextMergeStream<'a, Parser<'a>>;

/// What surrounds an element.
#[derive(Clone, Copy, Default)]
struct Within {
    depth: usize,
    table_head: bool,
    /// A link or code, where an address is only text.
    literal: bool,
}

fn parse(text: &str) -> Events<'_> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    TextMergeStream::new(Parser::new_ext(text, options))
}

pub fn prose(text: &str) -> Markup {
    let text = text.replace(DEFINING, PARTED);
    let mut inner = children(&mut parse(&text), Within::default());
    inner.0 = inner.0.replace(PARTED, DEFINING);
    html! { div.prose dir="auto" { (inner) } }
}

/// Its first words as one line, without their markup.
pub fn gist(markdown: &str, chars: usize) -> String {
    let mut words = String::new();
    let start = text::head(markdown, 2 * chars).replace(DEFINING, PARTED);
    for event in parse(&start) {
        words += match &event {
            Event::Text(it) | Event::Code(it) | Event::Html(it) | Event::InlineHtml(it) => it,
            Event::Start(_) | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => "",
            _ => " ",
        };
    }
    text::line(&words.replace(PARTED, DEFINING), chars)
}

pub fn is_web_link(url: &str) -> bool {
    let scheme = url.split_once("://").map_or("", |(scheme, _)| scheme);
    scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http")
}

/// Everything up to the end of the element that is open.
fn children(events: &mut Events, within: Within) -> Markup {
    let mut all = html! {};
    let mut flattened = 0;
    while let Some(event) = events.next() {
        let part = match event {
            Event::Start(_) if within.depth == DEPTH => {
                flattened += 1;
                continue;
            }
            Event::End(_) if flattened > 0 => {
                flattened -= 1;
                continue;
            }
            Event::End(_) => break,
            Event::Start(tag) => {
                let literal =
                    matches!(tag, Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_));
                let inside = Within {
                    depth: within.depth + 1,
                    table_head: tag == Tag::TableHead,
                    literal: within.literal || literal,
                };
                element(&tag, children(events, inside), within.table_head)
            }
            Event::Text(text) if !within.literal => linked(&text.replace(PARTED, DEFINING)),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => html! { (*text) },
            Event::Code(text) => html! { code { (*text) } },
            Event::SoftBreak | Event::HardBreak => html! { br; },
            Event::Rule => html! { hr; },
            _ => continue,
        };
        all.0.push_str(&part.0);
    }
    all
}

/// Makes links of the addresses that stand by themselves.
fn linked(text: &str) -> Markup {
    html! {
        @for part in text.split_inclusive(|c: char| !c.is_ascii_graphic() || "()<>\"".contains(c)) {
            @let url = part.trim_end_matches(|c: char| !(c.is_ascii_alphanumeric() || "/=_-".contains(c)));
            @if is_web_link(url) { a href=(url) rel="noreferrer" { (url) } (part[url.len()..]) } @else { (part) }
        }
    }
}

fn element(tag: &Tag, inner: Markup, in_head: bool) -> Markup {
    html! {
        @match tag {
            Tag::Paragraph => p { (inner) },
            // A message has no say in the page's outline.
            Tag::Heading { .. } => p { strong { (inner) } },
            Tag::BlockQuote(_) => blockquote { (inner) },
            Tag::CodeBlock(_) | Tag::HtmlBlock => pre.code tabindex="0" { (inner) },
            Tag::List(Some(start)) => ol start=(start) { (inner) },
            Tag::List(None) => ul { (inner) },
            Tag::Item => li { (inner) },
            Tag::Table(_) => table { (inner) },
            Tag::TableHead | Tag::TableRow => tr { (inner) },
            Tag::TableCell if in_head => th { (inner) },
            Tag::TableCell => td { (inner) },
            Tag::Emphasis => em { (inner) },
            Tag::Strong => strong { (inner) },
            Tag::Strikethrough => del { (inner) },
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_web_link(dest_url) => {
                a href=(**dest_url) title=(**dest_url) rel="noreferrer" {
                    @if inner.0.is_empty() { (**dest_url) } @else { (inner) }
                }
            },
            _ => (inner),
        }
    }
}

#[cfg(test)]
mod tests {
    use testkit::fuzz;

    use super::*;

    #[test]
    fn markup_stays_text_and_only_web_links_are_links() {
        let text = "<script>a</script>\n\n<b>b</b> [c](javascript:alert(1)) [d](/pause) \
                    ![e](https://example.com/e.png) [f](<https://example.com/\"x>) **g**";
        let html = prose(text).0;
        for part in ["&lt;script&gt;", "&lt;b&gt;b", " c d ", ">e</a>", "/&quot;x", "<strong>g"] {
            assert!(html.contains(part), "{part} is not in {html}");
        }
        assert!(!html.contains("<img") && !html.contains("javascript"), "{html}");
    }

    #[test]
    fn an_address_is_a_link_except_in_code() {
        let html =
            prose("见：https://a.example/b_c_d。(http://e.example/f). `https://g.example`").0;
        assert!(html.contains(">https://a.example/b_c_d</a>。"), "{html}");
        assert!(html.contains(">http://e.example/f</a>). <code>https://g"), "{html}");
    }

    #[test]
    fn a_line_that_looks_like_a_links_definition_is_shown() {
        let text = "[ERROR]: timeout\n\n[ERROR]: http://[::1]:80/a\n\n`a[0]: b`";
        let html = prose(text).0;
        for part in ["<p>[ERROR]: timeout</p>", ">http://[::1]:80/a</a>", "<code>a[0]: b</code>"] {
            assert!(html.contains(part), "{part} is not in {html}");
        }
        assert_eq!(gist(text, 80), "[ERROR]: timeout [ERROR]: http://[::1]:80/a a[0]: b");
    }

    #[test]
    fn a_gist_is_the_words_alone() {
        assert_eq!(
            gist("# Title\n\nIt reads `Hello`, **now**.\nMore", 27),
            "Title It reads Hello, now. …"
        );
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        let html = prose(&format!("{}deep\n\nafter", "> ".repeat(50_000))).0;
        assert_eq!(html.matches("<blockquote>").count(), DEPTH);
        assert!(html.contains("deep") && html.ends_with("<p>after</p></div>"));
    }

    #[test]
    fn any_text_gives_only_known_elements_in_pairs_and_links_to_the_web() {
        const KNOWN: &str = "div p strong em del code pre blockquote ol ul li table tr th td a";
        let pieces = [fuzz::MARKDOWN, &["<script>", "](javascript:a)", "\n-|-\n"]].concat();
        for text in fuzz::texts(&pieces, 16, 5_000) {
            let (html, mut open) = (prose(&text).0, Vec::new());
            for tag in html.split('<').skip(1).map(|it| it.split_once('>').unwrap().0) {
                match tag.split(' ').next().unwrap() {
                    "br" | "hr" => {}
                    end if end.starts_with('/') => assert_eq!(open.pop(), Some(&end[1..])),
                    name => {
                        assert!(KNOWN.split(' ').any(|it| it == name), "{text:?}");
                        assert!(name != "a" || tag.starts_with("a href=\"http"), "{text:?}");
                        open.push(name);
                    }
                }
            }
            assert!(open.is_empty() && !gist(&text, 20).contains('\n'), "{text:?}");
        }
        fuzz::assert_linear(&pieces, |text| drop(prose(text)));
    }
}
