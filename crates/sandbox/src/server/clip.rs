//! The two ends of a long output, which is all that a model is shown.

/// Bytes kept at each end.
pub const END: usize = 6000;
/// A cut moves this far at most to fall between lines.
const SLACK: usize = 200;

#[derive(Default)]
pub struct Ends {
    head: Vec<u8>,
    tail: Vec<u8>,
    skipped: u64,
}

impl Ends {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(END - self.head.len()));
        self.head.extend(head);
        let kept = &rest[rest.len().saturating_sub(END)..];
        let displaced = (self.tail.len() + kept.len()).saturating_sub(END);
        self.tail.drain(..displaced);
        self.tail.extend(kept);
        self.skip((displaced + rest.len() - kept.len()) as u64);
    }

    pub fn is_mid_line(&self) -> bool {
        self.tail.last().or(self.head.last()).is_some_and(|&byte| byte != b'\n')
    }

    /// Counts bytes of the middle that were never pushed.
    pub fn skip(&mut self, count: u64) {
        self.skipped += count;
    }

    /// `rest` is added to the line that marks the gap, to say where the rest is.
    pub fn text(&self, rest: &str) -> String {
        if self.skipped == 0 {
            return String::from_utf8_lossy(&[&self.head[..], &self.tail].concat()).into();
        }
        let is_break = |&byte: &u8| byte == b'\n';
        let from_head = self.head.iter().rev().take(SLACK).position(is_break);
        let from_head = from_head.unwrap_or_else(|| torn_end(&self.head));
        let from_tail = self.tail.iter().take(SLACK).position(is_break);
        let from_tail = from_tail.map_or_else(|| torn_start(&self.tail), |at| at + 1);
        let head = String::from_utf8_lossy(&self.head[..self.head.len() - from_head]);
        let tail = String::from_utf8_lossy(&self.tail[from_tail..]);
        let skipped = self.skipped + (from_head + from_tail) as u64;
        format!(
            "{}\n[{skipped} bytes left out{rest}]\n{tail}",
            head.strip_suffix('\n').unwrap_or(&head)
        )
    }
}

/// How many bytes at the end are only the start of a character.
pub fn torn_end(bytes: &[u8]) -> usize {
    bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len())
}

/// How many bytes at the start are only the end of a character.
fn torn_start(bytes: &[u8]) -> usize {
    bytes.iter().take(3).take_while(|byte| (0x80..0xc0).contains(*byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_falls_between_characters() {
        let mut ends = Ends::default();
        ends.push(format!("a{}b", "字".repeat(5000)).as_bytes());
        let kept = "字".repeat(1999);
        assert_eq!(ends.text(""), format!("a{kept}\n[3006 bytes left out]\n{kept}b"));
    }

    #[test]
    fn every_byte_is_shown_or_counted_however_it_arrives() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let text: String = (0..random.usize(0..4 * END)).map(|_| random.alphabetic()).collect();
            let mut ends = Ends::default();
            text.as_bytes().chunks(random.usize(1..3 * END)).for_each(|chunk| ends.push(chunk));
            let expected = match text.len().saturating_sub(2 * END) {
                0 => text.clone(),
                gap => format!("{}\n[{gap} bytes left out]\n{}", &text[..END], &text[END + gap..]),
            };
            assert_eq!(ends.text(""), expected);
        }
    }
}
