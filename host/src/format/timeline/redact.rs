//! Keeps secrets out of the evidence, also where a read, a wrapped row or a colour splits one.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use memchr::memchr_iter;
use parking_lot::RwLock;
use regex::bytes::Regex;
use serde_json::Value;

use crate::format::secrets::{self, Syntax, is_random};
use crate::screen::Frame;

/// What a stored step has in place of a secret. A probe that types the words of a screen never types it.
pub const REDACTED_IN_STEP: &str = "<REDACTED>";

/// If a chunk ends with fewer bytes of a secret than this, that is probably chance and reveals
/// nothing.
const MIN_MASKED_PREFIX: usize = 4;
/// The same for the start of a secret that a program has cut short.
const MIN_CLIPPED_PREFIX: usize = 16;
const TAIL_BYTES: usize = 256;
const LONGEST_TAIL: usize = 16 << 10;
const LONGEST_GAP: usize = 1024;
/// Each costs time in every later search.
const MOST_LEARNED: usize = 100;

/// Masks secrets with `*`, byte for byte, so that columns stay where they were.
///
/// It knows the secrets that it is given, and finds others by their form and place. It remembers
/// those, since a screen may later show one in pieces. Its clones share what they know.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Arc<RwLock<BTreeSet<Vec<u8>>>>,
    given: usize,
    /// The last bytes of the stream, kept to find a secret that continues in the next chunk.
    tail: Vec<u8>,
}

/// Bytes to mask, with the start of the text that gave them away.
type Piece = (usize, Range<usize>);

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let forms = secrets.into_iter().filter(|secret| !secret.is_empty()).flat_map(|secret| {
            let json = Value::from(&*secret).to_string();
            [json.as_bytes()[1..json.len() - 1].to_vec(), secret.into_bytes()]
        });
        let secrets = BTreeSet::from_iter(forms);
        Self { given: secrets.len(), secrets: Arc::new(secrets.into()), tail: Vec::new() }
    }

    /// Masks a text that is whole. JSON stays JSON.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let ranges = self.ranges(text);
        if ranges.is_empty() {
            return text.into();
        }
        let mut masked = text.as_bytes().to_vec();
        ranges.into_iter().for_each(|range| masked[range].fill(b'*'));
        String::from_utf8_lossy(&masked).into_owned().into()
    }

    /// The text of a step. Stars would be replayed as if nothing were missing, so it gets a marker.
    pub fn step(&self, text: &str) -> String {
        secrets::replace(text, self.ranges(text), REDACTED_IN_STEP)
    }

    pub fn frame(&self, frame: &mut Frame) {
        let rows = frame.rows.iter().map(|row| String::from_iter(row.iter().map(|it| &*it.text)));
        let (ranges, mut at) = (self.ranges(&Vec::from_iter(rows).join("\n")), 0);
        for row in frame.rows.iter_mut().filter(|_| !ranges.is_empty()) {
            for span in row {
                let is_secret = |offset| ranges.iter().any(|it| it.contains(&(at + offset)));
                let masked =
                    span.text.char_indices().map(|(i, c)| if is_secret(i) { '*' } else { c });
                let masked = masked.collect();
                at += std::mem::replace(&mut span.text, masked).len();
            }
            at += 1;
        }
    }

    /// Masks the next chunk of a stream. Nothing is held back, so recordings keep their timing.
    pub fn chunk(&mut self, chunk: &[u8]) -> Vec<u8> {
        let seen = self.tail.len();
        let joined = [&self.tail[..], chunk].concat();
        let (mut masked, usual) = (chunk.to_vec(), joined.len().saturating_sub(TAIL_BYTES));
        let mut kept = usual;
        for (start, range) in self.pieces(&joined, true) {
            masked[range.start.saturating_sub(seen)..range.end.saturating_sub(seen)].fill(b'*');
            if range.end > usual {
                kept = kept.min(start);
            }
        }
        self.tail = joined[kept.max(joined.len().saturating_sub(LONGEST_TAIL))..].to_vec();
        masked
    }

    fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        let whole = |(_, range): Piece| {
            text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end)
        };
        self.pieces(text.as_bytes(), false).into_iter().map(whole).collect()
    }

    fn pieces(&self, text: &[u8], may_go_on: bool) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for found in secrets::find(text, Syntax::Output) {
            let (value, is_whole) = (&text[found.value.clone()], found.value.end < text.len());
            if (is_whole || !may_go_on) && is_random(&String::from_utf8_lossy(value)) {
                let mut secrets = self.secrets.write();
                if secrets.len() < self.given + MOST_LEARNED {
                    secrets.insert(value.to_vec());
                }
            }
            pieces.push((found.start, found.value));
        }
        for secret in self.secrets.read().iter() {
            for start in memchr_iter(secret[0], text) {
                let parts = occurrence(text, start, secret, may_go_on);
                pieces.extend(parts.into_iter().map(|part| (start, part)));
            }
        }
        pieces
    }
}

/// The parts of `secret` if the text shows it from `start` on, and otherwise none.
fn occurrence(text: &[u8], start: usize, secret: &[u8], may_go_on: bool) -> Vec<Range<usize>> {
    let (mut parts, mut at, mut matched) = (Vec::new(), start, 0);
    loop {
        let length = text[at..].iter().zip(&secret[matched..]).take_while(|(a, b)| a == b).count();
        let gap =
            if matched + length < secret.len() { gap_length(&text[at + length..]) } else { 0 };
        if length > 0 && (gap > 0 || matched + length >= MIN_MASKED_PREFIX.min(secret.len())) {
            parts.push(at..at + length);
        }
        (at, matched) = (at + length + gap, matched + length);
        if gap == 0 {
            break;
        }
    }
    let is_secret = matched == secret.len()
        || (may_go_on && at == text.len() && matched >= MIN_MASKED_PREFIX)
        || (matched >= MIN_CLIPPED_PREFIX
            && is_random(&String::from_utf8_lossy(&secret[..matched])));
    if is_secret { parts } else { Vec::new() }
}

/// The length of the escape sequence or the line break that the text begins with, as it is or in
/// JSON, together with the blanks and borders around it.
fn gap_length(text: &[u8]) -> usize {
    static GAP: LazyLock<Regex> = LazyLock::new(|| {
        let (blank, split) =
            (r"[ |]|\xe2[\x94-\x96].", r"[\r\n]|\\[rn]|(\x1b|\\u001b)[\[(][0-9;:?]*[A-Za-z]");
        Regex::new(&format!("(?-u)^({blank})*({split})({blank}|{split})*"))
            .expect("the pattern is valid")
    });
    match text {
        [b' ', next, ..] if next.is_ascii_alphanumeric() => 0,
        [b' ' | b'|' | b'\r' | b'\n' | b'\\' | 0x1b | 0xe2, ..] => {
            GAP.find(&text[..text.len().min(LONGEST_GAP)]).map_or(0, |gap| gap.end())
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::screen::Screen;

    fn knowing(secret: &str) -> Redactor {
        Redactor::new([secret.to_owned()])
    }

    #[test]
    fn a_secret_is_masked_wherever_the_stream_splits() {
        let stream = b"login s3cr3t-value done";
        for split in 0..stream.len() {
            let mut redactor = knowing("s3cr3t-value");
            let out = [redactor.chunk(&stream[..split]), redactor.chunk(&stream[split..])].concat();
            let out = String::from_utf8(out).unwrap();
            assert!(out.starts_with("login ") && out.ends_with("********* done"), "{out}");
            assert_eq!(out.len(), stream.len());
        }
    }

    #[test]
    fn a_secret_is_masked_where_it_is_wrapped_coloured_escaped_or_cut_short() {
        for (secret, text, masked) in [
            ("s3cr3t-value", "│ s3cr3t │\n│ -value │", "│ ****** │\n│ ****** │"),
            ("s3cr3t-value", "s\x1b[1m3cr3t-value", "*\x1b[1m***********"),
            ("s3\"cr3t", r#"{"a": "s3\"cr3t"}"#, r#"{"a": "********"}"#),
            ("a1b2c3d4e5f6g7h8i9j0", "a1b2c3d4e5f6g7h8i…", "*****************…"),
            ("s3cr3t-value", "s3cr3t -value, s3cr3t", "s3cr3t -value, s3cr3t"),
        ] {
            assert_eq!(knowing(secret).text(text), masked);
        }
    }

    #[test]
    fn a_token_that_was_printed_is_masked_on_a_screen_that_wraps_it() {
        let (mut redactor, mut screen) = (Redactor::default(), Screen::new(20, 4));
        let output = format!("it is ghp_{} now", "A1B2".repeat(9));
        assert!(!redactor.chunk(output.as_bytes()).contains(&b'A'));
        screen.feed(output.as_bytes(), Duration::ZERO);
        let mut frame = screen.frame();
        redactor.frame(&mut frame);
        assert_eq!(frame.text().replace(['*', '\n'], ""), "it is  now");
    }

    #[test]
    fn a_private_key_is_masked_line_by_line_as_it_arrives() {
        let mut redactor = Redactor::default();
        redactor.chunk(format!("-----BEGIN {} KEY-----\r\n", "PRIVATE").as_bytes());
        for number in 0..30 {
            let masked = redactor.chunk(format!("{number:A>64}\r\n").as_bytes());
            assert_eq!(masked, format!("{}\r\n", "*".repeat(64)).as_bytes());
        }
    }
}
