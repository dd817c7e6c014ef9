//! Small text helpers.

use sha2::{Digest, Sha256};

/// Shorter values, such as a local model's dummy key, occur in ordinary text by chance.
const SHORTEST_SECRET: usize = 8;

/// A name for a list of values that is safe in a path.
pub(crate) fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..12])
}

pub(crate) fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// A file that a person wrote, whichever system saved it.
pub(crate) fn written(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// The first `max` bytes as text, saying so if there were more.
pub(crate) fn head(bytes: &[u8], max: usize) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(max)]);
    if bytes.len() > max { format!("{text}\n[cut after {max} bytes]") } else { text.into_owned() }
}

/// About the last `max` bytes.
pub(crate) fn tail(text: &str, max: usize) -> &str {
    let text = text.trim();
    &text[text.ceil_char_boundary(text.len().saturating_sub(max))..]
}

/// Values that must not get out.
pub(crate) struct Secrets<'a>(Vec<&'a str>);

impl<'a> Secrets<'a> {
    pub fn new(values: impl IntoIterator<Item = &'a str>) -> Self {
        let values = values.into_iter().map(str::trim);
        Self(values.filter(|value| value.len() >= SHORTEST_SECRET).collect())
    }

    pub fn longest(&self) -> Option<usize> {
        self.0.iter().map(|secret| secret.len()).max()
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|secret| memchr::memmem::find(bytes, secret.as_bytes()).is_some())
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }
}
