//! Text for people to read and copy.

use std::borrow::Cow;

/// Implements `Display` for enums, with the names under which their variants are stored.
macro_rules! display_as_stored {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                serde::Serialize::serialize(self, out)
            }
        }
    )+};
}
pub(crate) use display_as_stored;

/// Whether a terminal would act on it, or it would reorder the text around it.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Defuses the control characters in text from a probe or a target. Lines and tabs stay.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c| is_control(c) && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// Spells out, as JSON may, the control characters that JSON does not have to escape.
pub fn escape_controls(json: &str) -> Cow<'_, str> {
    let is_raw = |c: char| c > ' ' && is_control(c);
    if !json.contains(is_raw) {
        return json.into();
    }
    let escape = |c: char| if is_raw(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    json.chars().map(escape).collect()
}

/// Keeps at most `bytes` of a text, and marks a cut with `…`.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(bytes)) {
        (whole, "") => whole.into(),
        (start, _) => format!("{start}…").into(),
    }
}

/// [`clip`], which also says how much is missing.
pub fn clip_and_count(text: &str, bytes: usize) -> String {
    match text.len() - text.floor_char_boundary(bytes) {
        0 => text.to_owned(),
        missing => format!("{} ({missing} more bytes)", clip(text, bytes)),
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

/// Joins words so that a shell reads them back. Control characters are spelled out, because a
/// terminal would act on them and they could not be copied.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| shell_word(word.as_ref())).collect::<Vec<_>>().join(" ")
}

fn shell_word(word: &str) -> String {
    let quote = |text: &str| shlex::try_quote(text).expect("a NUL is spelled out").into_owned();
    let (mut quoted, mut copied) = (String::new(), 0);
    for (at, control) in word.match_indices(|c: char| is_control(c) && c != '\n') {
        let octal: String = control.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        quoted += &format!("{}\"$(printf '{octal}')\"", quote(&word[copied..at]));
        copied = at + control.len();
    }
    quoted + &quote(&word[copied..])
}

/// The words of three letters or more.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() >= 3)
}
