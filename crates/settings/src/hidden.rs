//! Secrets that somebody pasted into a comment, a command, an `env` table or a prompt. What is
//! stored or shown has a mark in the place of each, and the mark turns back when a file is written.

use std::collections::HashMap;
use std::sync::LazyLock;

use domain::Credentials;
use regex_lite::{Captures, Regex};
use sha2::{Digest, Sha256};

const NAME: &str = r"(?i:(?:token|secret|password|passwd|passphrase|apikey|(?:\b|_)(?:pass|pwd|key|auth|credentials?|cookie|dsn))(?:[_-]\w+)?|密码|密钥|令牌)";

/// In each, the group that matches is the secret.
static SHAPES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r"PRIVATE KEY-----([^-]+)-----END".into(),
        r#"://[^\s/:@"']*:([^\s/@"'\\]+)@"#.into(),
        format!(r#"{NAME}["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\\n]|\\.)+)"[ \t]*(?m:[,}}#\r]|$)|'([^'\n]+)')"#),
        format!(
            r#"(?:{NAME}(?:=\\?["']?|[ \t]*(?:[:：=]| is |是)[ \t]*["']?)|Bearer )([!#%&*+./\w@^~=-]{{6,}})"#
        ),
        r"\b((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|npm_|hf_|AKIA)[\w-]{16,})".into(),
    ]
    .map(|pattern: String| Regex::new(&pattern).expect("a valid pattern"))
});
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w+]{24,}").expect("valid"));
/// An image's digest and a machine's public key look random, and a restore must bring them back.
static PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
    let key = r"(?:ssh|ecdsa)-[\w-]+ AAAA[\w+/=]+(?: [\w.-]+@[\w.()-]+)?";
    Regex::new(&format!("@sha256:[0-9a-f]{{64}}|{key}")).expect("valid")
});
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\(?:[\\btnfre]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})").expect("valid")
});
/// It is valid wherever TOML takes a word, a bare key included.
static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new("HIDDEN_[0-9a-f]{8}").expect("valid"));

pub struct Hider {
    credentials: Credentials,
    /// A secret that the store does not hold, so that a mark is no help in guessing a password.
    key: String,
    hidden: HashMap<String, String>,
}

impl Hider {
    pub fn new(credentials: Credentials, key: String) -> Self {
        Self { credentials, key, hidden: HashMap::new() }
    }

    pub fn hide(&mut self, text: &str) -> String {
        let known = self.credentials.values().flat_map(|value| text.match_indices(value));
        let mut spans: Vec<_> = known.map(|(at, value)| at..at + value.len()).collect();
        // The `n` of `\n` is no part of the word after it, and a mark in its place is not TOML.
        let searched = ESCAPE.replace_all(text, |escape: &Captures| "\\".repeat(escape[0].len()));
        let shaped = SHAPES.iter().flat_map(|shape| shape.captures_iter(&searched));
        let shaped = shaped.filter_map(|found| {
            let secret = found.iter().skip(1).flatten().next()?;
            // As in "the key is missing".
            let is_prose = !found[0].contains(['=', '@', '"', '\''])
                && secret.as_str().trim_end_matches('.').chars().all(char::is_alphabetic);
            (!is_prose).then_some(secret)
        });
        let random = LONG_WORD.find_iter(&searched).filter(|word| looks_random(word.as_str()));
        let guessed = shaped.chain(random).filter(|it| !has_mark(it.as_str()));
        let public: Vec<_> = PUBLIC.find_iter(&searched).map(|it| it.range()).collect();
        let guessed = guessed
            .map(|it| it.range())
            .filter(|span| !public.iter().any(|it| it.start <= span.start && span.end <= it.end));
        spans.extend(guessed);
        spans.sort_by_key(|span| span.start);

        let (mut shown, mut from) = (String::new(), 0);
        let mut spans = spans.into_iter().peekable();
        while let Some(mut span) = spans.next() {
            while let Some(next) = spans.next_if(|next| next.start <= span.end) {
                span.end = span.end.max(next.end);
            }
            shown += &text[from..span.start];
            from = span.end;
            shown += &self.mark(&text[span]);
        }
        shown + &text[from..]
    }

    /// Each mark, with what it has taken the place of.
    pub fn into_hidden(self) -> HashMap<String, String> {
        self.hidden
    }

    /// Puts back what this has hidden. Other marks stay.
    pub fn unhide(&self, text: &str) -> String {
        let secret =
            |mark: &Captures| self.hidden.get(&mark[0]).map_or(&mark[0], |it| it).to_owned();
        MARK.replace_all(text, secret).into_owned()
    }

    fn mark(&mut self, secret: &str) -> String {
        let hash = Sha256::new().chain_update(secret).chain_update(&self.key).finalize();
        let mark =
            format!("HIDDEN_{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]));
        self.hidden.insert(mark.clone(), secret.into());
        mark
    }
}

pub fn has_mark(text: &str) -> bool {
    MARK.is_match(text)
}

/// The ids of chats and people have a prefix and only one case, and stay readable.
fn looks_random(word: &str) -> bool {
    let has = |class: fn(&u8) -> bool| word.as_bytes().iter().any(class);
    (has(u8::is_ascii_digit) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase))
        || (word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
