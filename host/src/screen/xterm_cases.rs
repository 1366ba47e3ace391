//! Small outputs, and what xterm shows after them on a screen of 5 by 4. `|` ends a row.

use super::*;

#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    ("pending wrap, then BS", "abcde\x08X", "abcXe"),
    ("pending wrap, then CUB", "abcde\x1b[2DX", "abXde"),
    ("pending wrap, then LF", "abcde\nX", "abcde|    X"),
    ("pending wrap, then CUD", "abcde\x1b[BX", "abcde|    X"),
    ("pending wrap, then CUU", "\r\nabcde\x1b[AX", "    X|abcde"),
    ("pending wrap, then RI", "\r\nabcde\x1bMX", "    X|abcde"),
    ("pending wrap, then VPA", "abcde\x1b[3dX", "abcde||    X"),
    ("pending wrap, then ICH", "abcde\x1b[@", "abcd"),
    ("pending wrap, then ECH", "abcde\x1b[X", "abcd"),
    ("pending wrap, then DCH", "abcde\x1b[P", "abcd"),
    ("IL returns to column 0", "ab\x1b[LX", "X|ab"),
    ("DL returns to column 0", "ab\r\ncd\x1b[A\x1b[MX", "Xd"),
    ("CUD from above the region stops at its bottom", "\x1b[2;3r\x1b[9BX", "||X"),
    ("CUU from below the region stops at its top", "\x1b[2;3r\x1b[4H\x1b[9AX", "|X"),
    ("DECSTBM homes the cursor to the screen's top", "\x1b[2;3rX", "X"),
    ("an invalid DECSTBM is ignored", "ab\x1b[3;2rX", "abX"),
    ("REP wraps past the row", "a\x1b[7b", "aaaaa|aaa"),
    ("insert mode goes on after a wrap", "\r\nxy\x1b[1;5H\x1b[4hAB", "    A|Bxy"),
    ("mode 47 keeps the cursor", "ab\x1b[?47hX", "  X"),
    ("mode 1049 keeps the cursor on entry", "ab\x1b[?1049hX", "  X"),
    ("newline mode", "\x1b[20ha\nb", "a|b"),
    ("reverse wrap", "\x1b[?45habcdef\x08\x08X", "abcdX|f"),
    ("REP after a control repeats nothing", "a\r\n\x1b[2bX", "a|X"),
    ("REP in insert mode, over a wrap", "\r\nxy\x1b[1;4H\x1b[4hA\x1b[2b", "   AA|Axy"),
    ("pending wrap, then EL", "abcde\x1b[KX", "abcdX"),
    ("pending wrap, then ED", "abcde\x1b[J", "abcd"),
    ("a style keeps a pending wrap", "abcde\x1b[1mX", "abcde|X"),
    ("a saved cursor keeps a pending wrap", "abcde\x1b7\x1b[H\x1b8X", "abcde|X"),
    ("RI above the region does not scroll it", "\r\nab\x1b[2;3r\x1bMX", "X|ab"),
    ("IL outside the region does nothing", "\x1b[2;3rab\x1b[LX", "abX"),
    ("VPA counts from the origin", "\x1b[2;3r\x1b[?6h\x1b[2dX\x1b[9dY", "||XY"),
    ("VPR passes a margin", "\x1b[1;2r\x1b[9eX", "|||X"),
    ("both screens have the margins", "\x1b[1;2r\x1b[?1049ha\r\nb\r\nc", "b|c"),
    ("each screen saves its own cursor", "a\x1b[?1049h\x1b[3;3H\x1b7\x1b[?1049lX", "aX"),
    ("REP after a style repeats nothing", "a\x1b[1m\x1b[2bX", "aX"),
    ("reverse wrap stops at a line that did not wrap", "\x1b[?45ha\r\n\x08X", "a|X"),
    ("REP takes a mark along", "e\u{301}\x1b[b", "e\u{301}e\u{301}"),
    ("G2 and G3 are shifted in, for good or once", "\x1b*0\x1b+A\x1bNqq\x1bo##", "─q££"),
    ("DECALN fills the screen", "\x1b#8X", "XEEEE|EEEEE|EEEEE|EEEEE"),
    ("SL and SR shift every row", "abc\r\nde\x1b[ @\x1b[2 A", "  bc|  e"),
];

#[test]
fn the_screen_is_xterms_however_the_output_is_split() {
    for (name, output, expected) in CASES {
        for read in [1, 3, usize::MAX] {
            let mut screen = Screen::new(5, 4);
            for bytes in output.as_bytes().chunks(read) {
                screen.feed(bytes, Duration::ZERO);
            }
            assert_eq!(screen.text().trim_end().replace('\n', "|"), *expected, "{name}");
        }
    }
}

#[test]
fn a_screen_of_one_cell_scrolls() {
    let mut screen = Screen::new(1, 1);
    screen.feed("ab日c".as_bytes(), Duration::ZERO);
    assert_eq!([screen.scrollback(), screen.text()], ["a\nb", "c"]);
}

#[test]
fn kittys_flags_are_a_stack_for_each_screen_and_exist_only_if_offered() {
    let output =
        b"\x1b[>1u\x1b[>3u\x1b[=4;2u\x1b[?u\x1b[?1049h\x1b[?u\x1b[>8u\x1b[?1049l\x1b[<u\x1b[?u";
    let mut screen = Screen::new(5, 4);
    assert_eq!(
        (screen.feed(output, Duration::ZERO), screen.settings().keyboard_flags),
        (vec![], 0)
    );
    screen.offer_kitty_keyboard();
    assert_eq!(screen.feed(output, Duration::ZERO), b"\x1b[?7u\x1b[?0u\x1b[?1u");
}
