//! Skips lines that scroll off the screen and out of the scrollback within one read.
//!
//! Putting characters into cells is most of what a flood costs, and nobody could ever see these.
//! The result is exactly that of drawing them.

use memchr::memmem;

use super::grid::SCROLLBACK_ROWS;

const LINE_END: &[u8] = b"\r\n";

/// Splits a [`Token::Plain`](super::scan::Token) run into the styles that its unseen start leaves
/// in force, and the rest. It is only right for a screen that scrolls as a whole.
pub fn skip_unseen_lines(run: &str, rows: u16) -> Option<(String, &str)> {
    // One screenful takes the cursor to the bottom, and the others push out all that came before.
    let kept_lines = 2 * usize::from(rows) + SCROLLBACK_ROWS + 2;
    if run.len() < kept_lines * LINE_END.len() {
        return None;
    }
    let (unseen, kept) =
        run.split_at(memmem::rfind_iter(run.as_bytes(), LINE_END).nth(kept_lines)?);
    let mut styles = String::new();
    for piece in pieces(unseen) {
        match piece? {
            "[m" | "[0m" => styles.replace_range(.., "\x1b[m"),
            style if style.ends_with('m') => styles.extend(["\x1b", style]),
            _ => {}
        }
    }
    pieces(kept).all(|piece| piece.is_some()).then_some((styles, kept))
}

/// Each sequence, without its ESC. `None` stands for a sequence that does
/// more than set a style or erase within the row.
fn pieces(run: &str) -> impl Iterator<Item = Option<&str>> {
    run.split('\x1b').skip(1).map(|part| {
        let action = part.bytes().position(|byte| byte.is_ascii_alphabetic())?;
        matches!(part.as_bytes()[action], b'm' | b'K').then(|| &part[..=action])
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::super::properties::{observe, output, size};
    use super::*;
    use crate::util::fixed_cases::fixed_cases;

    const LINES: usize = SCROLLBACK_ROWS + 50;

    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "a", "some words ", "日本", "\u{301}", "\r", "\n", "\x1b[m", "\x1b[0m", "\x1b[1m", "\x1b[7m",
        "\x1b[38;5;0m", "\x1b[42m", "\x1b[K", "\x1b[1K",
    ];

    fn line() -> impl Strategy<Value = String> {
        vec(select(PIECES), 0..5).prop_map(|pieces| pieces.concat() + "\r\n")
    }

    /// Reads this short are never shortened.
    fn assert_same_as_drawing(size: (u16, u16), output: &[u8]) {
        let drawn = observe(size, output.chunks(1000).collect::<Vec<_>>());
        assert!(observe(size, vec![output]) == drawn, "the screens differ");
    }

    #[test]
    fn only_the_styles_since_the_last_reset_are_left_of_the_start() {
        let run = "\x1b[4mgone\x1b[0m\x1b[1m\x1b[K\x1b[31m".to_owned() + &"line\r\n".repeat(LINES);
        let (styles, kept) = skip_unseen_lines(&run, 4).unwrap();
        assert_eq!(styles, "\x1b[m\x1b[1m\x1b[31m");
        assert!(kept.starts_with("\r\nline") && kept.len() < run.len());
    }

    #[test]
    fn what_outlasts_the_scrolling_is_still_drawn() {
        for (before, line, after) in [
            ("\x1b[3;4rabove the margin\r\n", "x\r\n", ""),
            ("\x1b[1;2r\x1b[4Hbelow", "x\r\n", ""),
            ("\x1b[?25llong first line\r\n", "x\r\n\x1b[A", ""),
            ("repeated", "\r\n", "\x1b[3b"),
        ] {
            let output = [before, &line.repeat(LINES), after].concat();
            assert_same_as_drawing((20, 4), output.as_bytes());
        }
    }

    proptest! {
        #![proptest_config(fixed_cases(64))]

        #[test]
        fn a_flood_leaves_what_drawing_every_line_would(
            size in size(), before in output(), first in line(), line in line(), after in output(),
        ) {
            let numbered: String = (0..LINES).map(|number| format!("{number}{line}")).collect();
            let output = [&before, first.as_bytes(), numbered.as_bytes(), &after].concat();
            assert_same_as_drawing(size, &output);
        }
    }
}
