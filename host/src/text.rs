//! Text for people to read and copy.

use std::borrow::Cow;

/// Keeps at most `bytes` of a text, and marks a cut with `…`.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(bytes)) {
        (whole, "") => whole.into(),
        (start, _) => format!("{start}…").into(),
    }
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// A text with single spaces in place of its line breaks and runs of blanks.
pub fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `1 step`, `2 steps`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Joins words so that a shell reads them back.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| {
        let quoted = shlex::Quoter::new().allow_nul(true).quote(word);
        quoted.expect("only a NUL cannot be quoted").into_owned()
    };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
