//! Measuring and shortening people's and models' text.

const SLUG_CHARS: usize = 40;

/// The first `chars` characters.
pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// At most `chars` characters, and a mark if there were more.
pub fn clip(text: &str, chars: usize) -> String {
    let head = head(text, chars);
    if head.len() < text.len() { format!("{head}…") } else { text.to_owned() }
}

/// [`clip`] as one line, with no control characters.
pub fn line(text: &str, chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).take(chars).collect();
    clip(&words.join(" "), chars)
}

/// Lower-case ASCII words joined by hyphens: safe in a path, a branch name and a command.
pub fn slug(text: &str) -> String {
    let mut slug = String::new();
    for word in text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if !slug.is_empty() {
            if slug.len() + word.len() >= SLUG_CHARS {
                break;
            }
            slug.push('-');
        }
        slug.push_str(head(word, SLUG_CHARS));
    }
    slug.to_ascii_lowercase()
}

/// Words, where two Chinese or Japanese characters make one. Korean is written with spaces.
pub fn words(text: &str) -> usize {
    let unspaced = |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let spaced = text.split(|c: char| c.is_whitespace() || unspaced(c));
    spaced.filter(|word| word.chars().any(char::is_alphanumeric)).count()
        + text.chars().filter(|&c| unspaced(c)).count().div_ceil(2)
}

/// Its letters and digits in lower case, which spacing and Markdown do not change.
pub(crate) fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Whether it is of a script whose words cannot be found by spaces. Korean joins particles to them.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
        || matches!(c, '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{323af}')
}

/// What two texts are compared by: words in lower case, or else pairs of characters.
pub fn terms(text: &str) -> Vec<String> {
    let chars: Vec<_> = text.chars().flat_map(char::to_lowercase).collect();
    let kind = |c: char| (c.is_alphanumeric(), is_unspaced(c));
    let runs = chars.chunk_by(|&a, &b| kind(a) == kind(b)).filter(|run| run[0].is_alphanumeric());
    let size = |run: &[char]| if is_unspaced(run[0]) { run.len().min(2) } else { run.len() };
    runs.flat_map(|run| run.windows(size(run))).map(String::from_iter).collect()
}

/// `text` without the characters that a reader cannot see but a model can read.
pub fn visible(text: &str) -> String {
    // Emoji and several scripts need one joiner or selector after a non-ASCII character. A run of
    // them can spell a hidden message.
    let shapes = |c| matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}');
    // The rest of Unicode's default ignorable code points.
    let hidden = |c: char| {
        matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}')
            || matches!(c, '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{200b}' | '\u{200e}')
            || matches!(c, '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
            || matches!(c, '\u{3164}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fff8}')
            || matches!(c, '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}')
            || matches!(c, '\u{e0000}'..='\u{e0fff}')
            || (c.is_control() && !matches!(c, '\n' | '\t'))
    };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut chars = text.chars().filter(|&c| !hidden(c)).peekable();
    let mut seen = String::with_capacity(text.len());
    let mut last = ' ';
    while let Some(c) = chars.next() {
        let joins_emoji = last == '\u{fe0f}' && c == '\u{200d}';
        let keycap = !shapes(last) && c == '\u{fe0f}' && chars.peek() == Some(&'\u{20e3}');
        if !shapes(c) || joins_emoji || keycap || !(last.is_ascii() || shapes(last)) {
            seen.push(c);
            last = c;
        }
    }
    seen
}
