//! The other way: from what a person's own terminal sends, to the names of the keys.

use std::sync::LazyLock;

use super::{KEYS, encode};
use crate::screen::InputModes;

#[derive(Debug, PartialEq)]
pub enum Typed {
    Text(String),
    Key(String),
}

/// Each key's bytes and name, the longest first. Where keys share bytes, the plainest comes first.
static CODES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let named = KEYS.iter().map(|(names, _)| names[0].to_owned());
    let keys = Vec::from_iter(
        named.chain(('a'..='z').chain("[\\]^_`{|}~".chars()).chain('!'..='@').map(String::from)),
    );
    let mut codes = Vec::new();
    for modifiers in ["", "ctrl+", "shift+", "alt+", "ctrl+shift+", "alt+shift+", "ctrl+alt+"] {
        for (key, application_cursor) in keys.iter().flat_map(|key| [(key, false), (key, true)]) {
            let name = format!("{modifiers}{key}");
            let bytes = encode(&name, InputModes { application_cursor, ..InputModes::default() });
            let code = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
            codes.extend(
                code.filter(|code| code.starts_with(char::is_control)).map(|code| (code, name)),
            );
        }
    }
    codes.sort_by_key(|(code, _)| std::cmp::Reverse(code.len()));
    codes
});

/// A terminal sends a key's bytes in one write, so one read never ends inside a key.
pub fn decode(mut input: &str) -> Vec<Typed> {
    let mut typed = Vec::new();
    while !input.is_empty() {
        let (text, rest) = input.split_at(input.find(char::is_control).unwrap_or(input.len()));
        typed.extend((!text.is_empty()).then(|| Typed::Text(text.to_owned())));
        let key = CODES.iter().find(|(code, _)| rest.starts_with(code));
        typed.extend(key.map(|(_, name)| Typed::Key(name.clone())));
        input = &rest[key.map_or(rest.ceil_char_boundary(1), |(code, _)| code.len())..];
    }
    typed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_keys_are_told_apart_and_named_plainly() {
        let words = decode("hé\r\t\x1b[A\x1bOB\x1b[1;5C\x0f\x1bx\x7f\x1d\x1b").into_iter();
        let words = Vec::from_iter(words.map(|(Typed::Text(it) | Typed::Key(it))| it));
        let expected = "hé enter tab up down ctrl+right ctrl+o alt+x backspace ctrl+] escape";
        assert_eq!(words, Vec::from_iter(expected.split(' ')));
    }
}
