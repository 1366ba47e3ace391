//! A program's text must not become markup, a mention or a link in the tracker.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::text::{clip, is_control};

const MOST_NAMES: usize = 10;
const LONGEST_NAME: usize = 200;

pub fn escaped(text: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\\`*_<>\[\]&@~|]").expect("the pattern is valid"));
    MARKUP.replace_all(text, r"\$0").replace(is_control, " ")
}

pub fn sentence(words: &str) -> String {
    let (first, rest) = words.split_at(words.ceil_char_boundary(1));
    escaped(&format!("{}{rest}.", first.to_uppercase()))
}

pub fn code(text: &str) -> String {
    let (ticks, space) = (ticks_around(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{space}{}{space}{ticks}", text.replace(is_control, " "))
}

pub fn fenced(language: &str, text: &str) -> String {
    let fence = ticks_around(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// An item of a list, whose later lines stay inside it.
pub fn item(marker: &str, text: &str) -> String {
    let indent = |line: &str| if line.is_empty() { 0 } else { marker.len() + 1 };
    let mut lines = text.trim_end().lines();
    let first = format!("{marker} {}\n", lines.next().unwrap_or_default());
    first + &String::from_iter(lines.map(|line| format!("{}{line}\n", " ".repeat(indent(line)))))
}

fn ticks_around(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

pub fn some_of(names: &[String]) -> String {
    let more = names.len().checked_sub(MOST_NAMES).filter(|more| *more > 0);
    let named = names.iter().take(MOST_NAMES).map(|name| escaped(&clip(name, LONGEST_NAME)));
    Vec::from_iter(named.chain(more.map(|more| format!("{more} more")))).join(", ")
}
