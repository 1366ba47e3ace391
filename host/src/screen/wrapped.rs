//! Finds text that runs over several rows. Programs wrap inside their own borders and margins, and
//! the terminal is not told, so this goes by what a reader would see.

use std::collections::HashSet;

use unicode_width::UnicodeWidthStr;

/// As many blanks in a row as set two columns of text apart.
const GAP: &str = "  ";

/// Where a piece of the text may begin: a row, a byte of it, and a byte of the text.
type Start = (usize, usize, usize);

/// Whether `screen` shows `text`. Blanks at the ends of a piece do not count.
pub fn holds(screen: &str, text: &str) -> bool {
    let (rows, text): (Vec<&str>, _) = (screen.lines().collect(), text.trim());
    let Some(first) = text.chars().next() else { return true };
    let anywhere = rows
        .iter()
        .enumerate()
        .flat_map(|(number, row)| row.match_indices(first).map(move |(at, _)| (number, at, 0)));
    let (mut open, mut tried): (Vec<Start>, _) = (anywhere.collect(), HashSet::new());
    while let Some(start @ (number, at, done)) = open.pop() {
        let (shown, wanted) = (&rows[number][at..], &text[done..]);
        if shown.starts_with(wanted) {
            return true;
        }
        if tried.insert(start) {
            let agreeing =
                shown.char_indices().zip(wanted.chars()).take_while(|((_, a), b)| a == b);
            let lengths = agreeing.map(|((offset, c), _)| offset + c.len_utf8());
            for length in lengths.filter(|length| ends_piece(&shown[*length..])) {
                open.extend(continuations(&rows, text, start, length));
            }
        }
    }
    false
}

/// Where the text may go on after a piece of `length` bytes.
fn continuations(
    rows: &[&str],
    text: &str,
    (number, at, done): Start,
    length: usize,
) -> Vec<Start> {
    let rest = text[done + length..].trim_start();
    let next_done = text.len() - rest.len();
    let next = number + text[done + length..next_done].matches('\n').count().max(1);
    let (Some(row), Some(first)) = (rows.get(next), rest.chars().next()) else { return Vec::new() };
    // It stays in the piece's own box.
    let before = &rows[number][..at];
    let left = before.trim_end_matches(|c| !is_border(c)).width();
    let columns = left..rows[number][..at + length].width().max(before.width() + 1);
    let starts = row.match_indices(first).map(|(at, _)| at);
    starts
        .filter(|at| begins_piece(&row[..*at]) && columns.contains(&row[..*at].width()))
        .map(|at| (next, at, next_done))
        .collect()
}

fn ends_piece(after: &str) -> bool {
    after.starts_with(GAP) || after.trim_start().chars().next().is_none_or(is_border)
}

fn begins_piece(before: &str) -> bool {
    before.ends_with(GAP) || before.trim_end().chars().next_back().is_none_or(is_border)
}

/// Box drawing and blocks, and their stand-in in ASCII.
pub fn is_border(c: char) -> bool {
    matches!(c, '|' | '\u{2500}'..='\u{259f}')
}

#[cfg(test)]
mod tests {
    use super::holds;

    #[test]
    fn text_is_found_across_any_kind_of_wrap() {
        for (screen, text) in [
            ("say hello there", "hello"),
            ("$ echo abc\ndef", "echo abcdef"),
            ("│ > one two │ files\n│   three   │ a.txt", "one two three"),
            ("  ┃  日本語の     Context\n  ┃  文章です", "日本語の文章です"),
            ("tree │ a | b\n a   │ c", "a | b c"),
            ("one\n\ntwo", "one\n\ntwo"),
        ] {
            assert!(holds(screen, text), "{text:?} in\n{screen}");
        }
    }

    #[test]
    fn pieces_that_a_reader_would_not_join_are_not_joined() {
        for (screen, text) in [
            ("one and\ntwo", "one two"),
            ("one\nand two", "one two"),
            ("one\n\ntwo", "one two"),
            ("left │ one\ntwo  │", "one two"),
            ("one │\n    │ two", "one two"),
            ("one two\nthr", "one two three"),
            ("onetwo", "one two"),
        ] {
            assert!(!holds(screen, text), "{text:?} in\n{screen}");
        }
    }
}
