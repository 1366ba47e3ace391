//! Plays the same output to our terminal and to tmux, and compares text, cursor and styles.
//!
//! `record.py` makes the recordings. `docs/terminal.md` lists where the two differ on purpose.

mod tmux;

use std::fs;
use std::time::Duration;

use probehost::screen::{Frame, Screen, Style};
use regex::Regex;
use serde_json::Value;

use tmux::Tmux;

struct Pair {
    ours: Screen,
    tmux: Tmux,
}

impl Pair {
    fn new(columns: u16, rows: u16) -> Self {
        Self { ours: Screen::new(columns, rows), tmux: Tmux::start(columns, rows) }
    }

    fn feed(&mut self, output: &str) {
        self.ours.feed(output.as_bytes(), Duration::ZERO);
        self.tmux.feed(output);
    }

    fn assert_same(&self, place: &str) {
        let (frame, capture) = (self.ours.frame(), self.tmux.capture());
        let (ours, theirs) = (self.ours.text(), plain_text(&capture));
        assert!(ours == theirs, "{place}\n--- ours\n{ours}\n--- tmux\n{theirs}");

        // tmux counts a cursor that is about to wrap as past the last column.
        let number = |format| self.tmux.show(format).parse::<u16>().unwrap();
        let theirs = (number("#{cursor_y}"), number("#{cursor_x}").min(frame.columns - 1));
        assert_eq!((frame.cursor.row, frame.cursor.column), theirs, "the cursor, {place}");

        let mut redrawn = Screen::new(frame.columns, frame.rows.len() as u16);
        redrawn.feed(format!("\x1b)0{}", capture.replace('\n', "\r\n")).as_bytes(), Duration::ZERO);
        for (ours, theirs) in styled_characters(&frame).zip(styled_characters(&redrawn.frame())) {
            assert_eq!(ours, theirs, "a style, {place}");
        }
    }
}

/// A capture in the form of [`Screen::text`], made without the code under test.
fn plain_text(capture: &str) -> String {
    let mut text = String::new();
    let mut draws_lines = false;
    for c in Regex::new("\x1b\\[[0-9;:]*m").unwrap().replace_all(capture, "").chars() {
        match (c, "jklmnqtuvwx".find(c).filter(|_| draws_lines)) {
            ('\x0e' | '\x0f', _) => draws_lines = c == '\x0e',
            (_, Some(index)) => text.extend("┘┐┌└┼─├┤┴┬│".chars().nth(index)),
            (_, None) => text.push(c),
        }
    }
    text.split('\n').map(|row| row.trim_end_matches(' ')).collect::<Vec<_>>().join("\n")
}

/// Blanks are left out, because tmux does not capture them all.
fn styled_characters(frame: &Frame) -> impl Iterator<Item = (char, Style)> {
    let spans = frame.rows.iter().flatten();
    spans.flat_map(|span| span.text.chars().filter(|&c| c != ' ').map(|c| (c, span.style)))
}

/// Compares at each marker of a recording.
fn compare(name: &str) {
    let path = format!("{}/tests/differential/recordings/{name}.cast", env!("CARGO_MANIFEST_DIR"));
    let cast = fs::read_to_string(path).unwrap();
    let (header, events) = cast.split_once('\n').unwrap();
    let header: Value = serde_json::from_str(header).unwrap();
    let size = |key: &str| header[key].as_u64().unwrap() as u16;
    let mut pair = Pair::new(size("width"), size("height"));
    let mut screens = Vec::new();
    for line in events.lines() {
        match serde_json::from_str::<(f64, char, String)>(line).unwrap() {
            (_, 'o', output) => pair.feed(&output),
            (_, 'r', size) => {
                let (columns, rows) = size.split_once('x').unwrap();
                let (columns, rows) = (columns.parse().unwrap(), rows.parse().unwrap());
                pair.ours.resize(columns, rows);
                pair.tmux.resize(columns, rows);
            }
            (_, _, marker) => {
                pair.assert_same(&format!("{name} at `{marker}`"));
                screens.push(pair.ours.text());
            }
        }
    }
    screens.dedup();
    assert!(screens.len() >= 5, "{name} has only {} different screens", screens.len());
}

#[test]
fn opencode_looks_as_in_tmux() {
    compare("opencode");
}

#[test]
fn vim_looks_as_in_tmux() {
    compare("vim");
}

#[test]
fn less_looks_as_in_tmux() {
    compare("less");
}

#[test]
fn htop_looks_as_in_tmux() {
    compare("htop");
}

#[test]
fn nano_looks_as_in_tmux() {
    compare("nano");
}

#[test]
fn dialog_looks_as_in_tmux() {
    compare("dialog");
}

#[test]
fn mended_sequences_look_as_in_tmux() {
    let mut pair = Pair::new(20, 6);
    for output in [
        "ab\x1b[scd\x1b[5;5Hxy\x1b[uZZ",
        "\x1b(0lqqk\x1b(B \x1b)0x\x0ex\x0fx",
        "world\r\x1b[4hhello \x1b[4l",
        "a\x1bDb\x1bEc",
        "\x1b[?7labcdefghijklmnopqrstuvwxyz\x1b[?7h",
        "\x1b[3g\x1b[5G\x1bH\ra\x1b[9G\x1b[Zb",
        "a\u{fffd}b",
        "\x1b[1;31m\x1b[58;2;255;0;0ma\x1b[38:2::1:2:3;4:3mb",
        "\x1b[3;5rhome\x1b[?6horigin\n\n\nscrolled",
        "one\r\ntwo\x1b[?1049hthree",
    ] {
        pair.feed(&format!("\x1bc{output}"));
        pair.assert_same(&format!("{output:?}"));
    }
}
