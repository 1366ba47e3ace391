//! Finds the values that stand under a secret's name: in assignments, flags, headers, settings and
//! the query of a URL.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::found::{Found, Syntax};
use super::names::{Hint, hint, keywords};
use super::values::{
    REDACTED, is_distinctive, is_mixed, is_ordinary, is_random, names_a_variable, pattern,
};

/// How far before a name we look for the quote or the line that it is in.
const CONTEXT_BYTES: usize = 400;
/// A longer value is cut here, so that a text with no line breaks is not read again for each name.
const LONGEST_VALUE: usize = 16 << 10;

/// How a value is tied to its name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tie {
    Equals,
    Colon,
    Blank,
    /// `?name=value`.
    Query,
    /// `<name>value<`.
    Element,
}

struct Setting<'a> {
    name: &'a str,
    hint: Hint,
    tie: Tie,
    is_quoted: bool,
    /// Whether nothing but an indent, `export` or the like is before it in its line.
    begins_line: bool,
}

pub(super) fn find(text: &[u8], syntax: Syntax) -> Vec<Found> {
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let (mut found, mut searched) = (Vec::new(), 0);
    while let Some(keyword) = keywords().find_at(text, searched) {
        let at = keyword.start();
        let start = at - text[searched..at].iter().rev().take_while(|it| is_of_name(it)).count();
        searched = at + text[at..].iter().take_while(|it| is_of_name(it)).count();
        found.extend(value_of(text, start..searched, syntax));
    }
    found
}

fn value_of(text: &[u8], name: Range<usize>, syntax: Syntax) -> Option<Found> {
    static TIE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"^(?:(?:\\*["']\]?)?[ \t]*(?::=|=>|=|:)[ \t]*|[ \t]+|>)(?:\\*["'])?"#)
    });
    static LINE_START: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[ \t#;-]*((export|set|ENV|ARG) +|//\S*:)?$"));
    let tied = TIE.find(&text[name.end..])?.as_bytes();
    let before = &text[name.start.saturating_sub(CONTEXT_BYTES)..name.start];
    let line = before.rsplit(|byte| *byte == b'\n').next()?;
    let tie = match (line.last(), tied) {
        (Some(b'?' | b'&'), b"=") => Tie::Query,
        (Some(b'<'), b">") => Tie::Element,
        _ if tied.contains(&b'=') => Tie::Equals,
        _ if tied.contains(&b':') => Tie::Colon,
        _ if tied.starts_with(b">") => return None,
        _ => Tie::Blank,
    };
    let quote = tied.last().filter(|byte| b"\"'".contains(byte));
    let start = name.end + tied.len();
    // In `printf "Password: "`, the quote ends the name's own string.
    let is_closing = |quote| {
        let others = line.iter().chain(&tied[..tied.len() - 1]);
        others.filter(|byte| *byte == quote).count() % 2 == 1
    };
    if syntax != Syntax::Output && quote.is_some_and(is_closing) && !tied.contains(&b'\\') {
        return None;
    }
    let shown = str::from_utf8(&text[name.clone()]).ok()?;
    let (is_quoted, begins_line) = (quote.is_some(), LINE_START.is_match(line));
    let setting = Setting { name: shown, hint: hint(shown)?, tie, is_quoted, begins_line };
    let rest = &text[start..text.len().min(start + LONGEST_VALUE)];
    let length = match quote.filter(|_| syntax != Syntax::Output) {
        Some(quote) => quoted_length(rest, *quote, tied.ends_with(&[b'\\', *quote])),
        None => setting.bare_length(rest, syntax),
    };
    let value = without_scheme(text, start..start + length);
    let said = String::from_utf8_lossy(&text[value.clone()]);
    let is_secret = if value.start > start && setting.hint == Hint::Strong {
        syntax == Syntax::Command || (is_distinctive(&said) && !names_a_variable(&said))
    } else {
        setting.is_secret(&said, syntax)
    };
    let is_whole = text.get(value.end).is_none_or(|next| next & 0xc0 != 0x80);
    (is_secret && is_whole).then(|| Found { name: shown.to_owned(), start: name.start, value })
}

/// The part of a header's value that follows a scheme such as `Bearer`.
pub(super) fn without_scheme(text: &[u8], value: Range<usize>) -> Range<usize> {
    value.start + scheme_length(&text[value.clone()])..value.end
}

fn scheme_length(value: &[u8]) -> usize {
    static SCHEME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^(authorization: *)?(basic|bearer|token) +"));
    SCHEME.find(value).map_or(0, |scheme| scheme.end())
}

/// `is_nested` tells that the quotes are escaped themselves, as those of JSON in a string are.
fn quoted_length(rest: &[u8], quote: u8, is_nested: bool) -> usize {
    let mut length = 0;
    while let Some(&byte) = rest.get(length).filter(|byte| ![quote, b'\n'].contains(byte)) {
        match (byte, rest.get(length + 1)) {
            (b'\\', _) if is_nested => break,
            (b'\\', Some(b'"' | b'\\')) if quote == b'"' => length += 2,
            _ => length += 1,
        }
    }
    length
}

impl Setting<'_> {
    fn bare_length(&self, rest: &[u8], syntax: Syntax) -> usize {
        let scheme = scheme_length(rest);
        let rest = &rest[scheme..];
        let until = |ends: &[u8]| {
            rest.iter().take_while(|byte| !byte.is_ascii_control() && !ends.contains(byte)).count()
        };
        let length = match (self.tie, syntax) {
            (_, Syntax::Output) => {
                let is_plain =
                    |byte: &&u8| byte.is_ascii_alphanumeric() || b"_+/=.~%-".contains(byte);
                rest.iter().take_while(is_plain).count()
            }
            (Tie::Query, _) => until(b" &#\"'\\<>()[]`;,"),
            (Tie::Element, _) => until(b"<"),
            (Tie::Colon, Syntax::Command) if self.is_cookie() => until(b"\"'\\"),
            (Tie::Equals | Tie::Colon, Syntax::Settings) if self.begins_line => {
                let line = &rest[..until(b"")];
                let comment = line.windows(2).position(|it| it == b" #");
                line[..comment.unwrap_or(line.len())].trim_ascii_end().len()
            }
            (Tie::Colon, _) => until(b" ;&|\"'\\,}"),
            _ => until(b" ;&|\"'\\"),
        };
        scheme + length
    }

    fn is_cookie(&self) -> bool {
        self.name.eq_ignore_ascii_case("cookie")
    }

    fn is_secret(&self, value: &str, syntax: Syntax) -> bool {
        let Self { name, hint, tie, is_quoted, begins_line } = *self;
        let (is_flag, is_strong) = (name.starts_with('-'), hint == Hint::Strong);
        let is_variable = tie == Tie::Equals && !is_flag && !name.contains(char::is_lowercase);
        if tie == Tie::Blank && !is_flag {
            // A bearer token, or a line of `.netrc`. Anything else is prose.
            let has_no_sign =
                ["bearer", "password", "requirepass"].contains(&&*name.to_lowercase());
            let is_in_code = matches!(syntax, Syntax::Code | Syntax::Output);
            return has_no_sign && if is_in_code { is_random(value) } else { is_unusual(value) };
        }
        match syntax {
            Syntax::Command if self.is_cookie() && tie == Tie::Colon => value.contains('='),
            Syntax::Command if tie == Tie::Blank => is_secret_argument(hint, value),
            Syntax::Command => is_variable || is_secret_flag(hint, value),
            _ if is_ordinary(value) || names_a_variable(value) => false,
            _ if value.eq_ignore_ascii_case(name) => false,
            Syntax::Output => (is_strong || tie == Tie::Query) && is_random(value),
            _ if value.contains(' ') && (tie != Tie::Equals || syntax == Syntax::Code) => false,
            Syntax::Code if !is_quoted && tie != Tie::Query => false,
            Syntax::Settings if is_strong && tie != Tie::Blank && (is_quoted || begins_line) => {
                value.len() >= 4 && !is_keyword(value)
            }
            _ if is_strong || is_variable => is_distinctive(value),
            _ => is_random(value),
        }
    }
}

/// Whether `value` is a secret in `--flag=value`.
pub(super) fn is_secret_flag(hint: Hint, value: &str) -> bool {
    value == REDACTED || (!is_ordinary(value) && (hint == Hint::Strong || is_unusual(value)))
}

/// The same for `--flag value`, in which the value may as well be the next flag.
pub(super) fn is_secret_argument(hint: Hint, value: &str) -> bool {
    let is_flag = value.starts_with("--") || (value.starts_with('-') && !is_random(value));
    !is_flag && is_secret_flag(hint, value)
}

fn is_unusual(value: &str) -> bool {
    !is_ordinary(value) && (is_random(value) || (value.len() >= 8 && is_mixed(value)))
}

/// Whether it is a word of a schema or a switch.
fn is_keyword(value: &str) -> bool {
    let words =
        "null none auto string required optional include omit same-origin latest read write";
    words.split(' ').any(|word| word.eq_ignore_ascii_case(value))
}
