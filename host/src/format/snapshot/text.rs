//! A screen as the text of a snapshot. This is a stored format.

use std::fmt::Write;

use serde::Deserialize;

use crate::format::target::Pattern;
use crate::screen::{Color, Cursor, Frame, Span, Style};

const MASK: char = '░';
const ATTRIBUTES: [(u32, &str); 5] = [
    (Style::BOLD, "bold"),
    (Style::DIM, "dim"),
    (Style::ITALIC, "italic"),
    (Style::UNDERLINE, "underline"),
    (Style::INVERSE, "inverse"),
];

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Options {
    styles: bool,
    cursor: bool,
    masks: Vec<Pattern>,
}

pub fn render(frame: &Frame, options: &Options) -> String {
    let rows = Vec::from_iter(frame.rows.iter().map(|spans| masked(spans, &options.masks)));
    let lines = rows.iter().map(|row| format!("{}\n", text_of(row)));
    let mut text = normalise(&String::from_iter(lines));
    // Writing to a string cannot fail.
    if options.cursor {
        let _ = match frame.cursor {
            Cursor { visible: false, .. } => writeln!(text, "--- cursor: hidden"),
            Cursor { row, column, .. } => writeln!(text, "--- cursor: row {row}, column {column}"),
        };
    }
    if options.styles {
        text += "--- styles\n";
        for (number, row) in rows.iter().enumerate() {
            let mut column = 0;
            for run in row.chunk_by(|a, b| a.1 == b.1) {
                if run[0].1 != Style::default() {
                    let (style, part) = (in_words(run[0].1), text_of(run));
                    let _ = writeln!(text, "{number}:{column} {style} \"{part}\"");
                }
                column += run.len();
            }
        }
    }
    text
}

/// Editors differ in the blanks that they leave at the end of a line and of a file.
pub(super) fn normalise(text: &str) -> String {
    let lines = Vec::from_iter(text.split('\n').map(|line| line.trim_end_matches([' ', '\t'])));
    format!("{}\n", lines.join("\n").trim_end_matches('\n'))
}

/// A row's characters with their styles, and one [`MASK`] in place of each match.
fn masked(spans: &[Span], masks: &[Pattern]) -> Vec<(char, Style)> {
    let mut row =
        Vec::from_iter(spans.iter().flat_map(|it| it.text.chars().map(|c| (c, it.style))));
    for Pattern(mask) in masks {
        let text = text_of(&row);
        let place = |byte: usize| text[..byte].chars().count();
        let matches = mask.find_iter(text.trim_end_matches(' ')).filter(|it| !it.is_empty());
        for found in Vec::from_iter(matches).into_iter().rev() {
            let (start, end) = (place(found.start()), place(found.end()));
            row[start].0 = MASK;
            row.drain(start + 1..end);
        }
    }
    // A match's length must not show in the blanks after it.
    while row.pop_if(|last| *last == (' ', Style::default())).is_some() {}
    row
}

fn text_of(characters: &[(char, Style)]) -> String {
    characters.iter().map(|(character, _)| character).collect()
}

fn in_words(Style { foreground, background, attributes }: Style) -> String {
    let color = |name, color| match color {
        Color::Normal => None,
        Color::Indexed(index) => Some(format!("{name}={index}")),
        Color::Rgb(rgb) => Some(format!("{name}=#{rgb:06x}")),
    };
    let set = ATTRIBUTES.iter().filter(|(bit, _)| attributes & bit != 0);
    let words = set.map(|(_, name)| (*name).to_owned());
    Vec::from_iter(words.chain(color("fg", foreground)).chain(color("bg", background))).join(" ")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::screen::Screen;

    fn rendered(output: &str, options: serde_json::Value) -> String {
        let mut screen = Screen::new(30, 5);
        screen.feed(output.as_bytes(), Duration::ZERO);
        render(&screen.frame(), &Options::deserialize(options).unwrap())
    }

    #[test]
    fn styles_and_the_cursor_follow_the_text() {
        let output = "\r\n日本 \x1b[1;31;48;2;0;0;255mSave\x1b[m";
        assert_eq!(rendered(output, json!({})), "\n日本 Save\n");
        assert_eq!(
            rendered(output, json!({"styles": true, "cursor": true})),
            "\n日本 Save\n--- cursor: row 1, column 9\n--- styles\n1:3 bold fg=1 bg=#0000ff \"Save\"\n"
        );
    }

    #[test]
    fn a_mask_hides_a_match_of_any_length_across_styles() {
        let options = json!({"styles": true, "masks": [r"\d+:\d+$"]});
        for output in ["é \x1b[1m9\x1b[m:59", "é \x1b[1m10\x1b[m:00"] {
            assert_eq!(rendered(output, options.clone()), "é ░\n--- styles\n0:2 bold \"░\"\n");
        }
    }
}
