//! What a name says of its value.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::values::pattern;

/// A name that ends with one of these holds a secret.
const STRONG: &str = "passw(or)?d|passphrase|requirepass|secret|token|credentials?|authorization\
    |extraheader|bearer|(api|access|private|secret|license|master|signing|encryption)_?key";
/// These are words of innocent names too, such as `sort-key` and `auth-type`.
const WEAK: &str = "key|pass|pwd|pat|dsn|jwt|auth|cookie|sig";
/// A name that begins with one of these is about a secret or a model's tokens, as `--no-password` is.
const ABOUT: &str = "no|ask|use|with|without|show|hide|print|prompt|skip|save|store|reset|max|min|num\
    |eos|bos|pad|stop|next";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hint {
    /// The value is a secret if it looks like one.
    Weak,
    Strong,
}

pub(super) fn hint(name: &str) -> Option<Hint> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            format!("^_*({ABOUT})_"),
            format!("({STRONG})_?[0-9]*$|[a-z]_pass$"),
            format!("({STRONG})($|[^a-z])|(^|[^a-z])({WEAK})($|[^a-z])|secret|passw(or)?d"),
        ]
        .map(|it| pattern(&it))
    });
    let [is_about, is_strong, is_weak] = &*PATTERNS;
    let name = in_snake_case(name);
    if is_strong.is_match(&name) && !is_about.is_match(&name) {
        Some(Hint::Strong)
    } else {
        is_weak.is_match(&name).then_some(Hint::Weak)
    }
}

/// Finds a part of each name that may have a [`hint`], so that a long text is searched quickly.
pub(super) fn keywords() -> &'static Regex {
    static KEYWORDS: LazyLock<Regex> = LazyLock::new(|| {
        let words = "passw(or)?d|passphrase|secret|token|credentials?|authorization|header|bearer";
        pattern(&format!("(?i:{words}|{WEAK})($|[^a-z])"))
    });
    &KEYWORDS
}

fn in_snake_case(name: &str) -> Vec<u8> {
    let (mut snake, mut follows_lowercase) = (Vec::new(), false);
    for byte in name.bytes() {
        snake.extend((follows_lowercase && byte.is_ascii_uppercase()).then_some(b'_'));
        snake.push(if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { b'_' });
        follows_lowercase = byte.is_ascii_lowercase();
    }
    snake
}
