//! Finds secrets in text: by the name that they stand under, by their place, and by their form.
//!
//! A miss leaks a secret, and a wrong hit makes a replay incomplete. So the weaker the name, and the
//! more prose or code the text holds, the more a value must look like a secret itself.

mod find;
mod forms;
mod found;
mod named;
mod names;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

pub use find::{find, find_in_variable, find_in_words};
pub use forms::holds_private_key;
pub use found::{Found, Syntax};
pub use values::{REDACTED, is_distinctive, is_random};

/// `text` with `marker` in place of each range, or of each group of ranges that overlap.
pub fn replace(text: &str, ranges: impl IntoIterator<Item = Range<usize>>, marker: &str) -> String {
    let mut ranges = Vec::from_iter(ranges);
    ranges.sort_by_key(|range| range.start);
    let (mut replaced, mut copied) = (String::new(), None);
    for Range { start, end } in ranges {
        if copied.is_none_or(|copied| start >= copied) {
            replaced += &text[copied.unwrap_or(0)..start];
            replaced += marker;
        }
        copied = copied.max(Some(end));
    }
    replaced + &text[copied.unwrap_or(0)..]
}
