//! What must hold for any output at all. The seed is fixed; `PROPTEST_CASES` asks for more cases.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use unicode_width::UnicodeWidthChar;

use super::*;
use crate::util::fixed_cases::fixed_cases;

#[rustfmt::skip]
const TEXT: &[&str] = &[
    "a", "lqk", "some words ", "日", "本語", "🙂", "❤", "#", "\u{fe0f}", "\u{fe0e}", "\u{301}",
    "\u{200d}", "\u{fffd}", "\u{85}", "\r", "\n", "\r\n", "\t", "\x08", "\x07", "\x0e", "\x0f",
    "\x18", "\x7f", "🏽", "☝", "❤\u{fe0f}", "👨\u{200d}👩",
];
/// What follows an ESC: whole sequences, and the starts and ends of strings.
#[rustfmt::skip]
const ESCAPES: &[&str] = &[
    "", "7", "8", "D", "E", "H", "M", "c", "(0", "(B", ")0", "[", "[!p", "[4h", "[4l", "[6n", "\\",
    "]2;", "]8;;x\x07", "]8;;\x07", "]52;c;aGk=", "]11;?", "P+q", "_G", "[58;5;1m", "[38;5;58;1m",
    "[4:3m", "[K", "6", "9", "#8", "[2 @", "['}", "[20h", "[41m", "[38;2;1m", "[8m", "[38;5;9m", "[#{", "[#}",
    "[?6;7;1049s", "[?6;7;1049r", "]11;#123\x07",
];
const MODES: &[u16] = &[1, 6, 7, 25, 45, 47, 1045, 1047, 1048, 1049, 2026];

pub(super) fn output() -> impl Strategy<Value = Vec<u8>> {
    let action = select(b"@ABCDEFGHIJKLMPSTXZ`abdefgmrsu".as_slice()).prop_map(char::from);
    let number = || prop_oneof![12 => 0..7u32, 1 => select(&[58, 999][..])];
    let sequence = prop_oneof![
        8 => select(TEXT).prop_map(str::to_owned),
        2 => select(ESCAPES).prop_map(|rest| format!("\x1b{rest}")),
        4 => (number(), number(), action).prop_map(|(a, b, action)| format!("\x1b[{a};{b}{action}")),
        1 => (select(MODES), select(&['h', 'l'][..])).prop_map(|(n, to)| format!("\x1b[?{n}{to}")),
    ];
    let piece =
        prop_oneof![15 => sequence.prop_map(String::into_bytes), 1 => vec(any::<u8>(), 1..4)];
    vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

/// Small, so that much happens at the edges.
pub(super) fn size() -> impl Strategy<Value = (u16, u16)> {
    (0..10u16, 0..6u16)
}

/// All that can be learnt from a screen that is fed these reads, before and after its time limit.
pub(super) fn observe<'a>(
    (columns, rows): (u16, u16),
    reads: impl IntoIterator<Item = &'a [u8]>,
) -> impl PartialEq + std::fmt::Debug {
    let mut screen = Screen::new(columns, rows);
    let answers: Vec<u8> =
        reads.into_iter().flat_map(|read| screen.feed(read, Duration::ZERO)).collect();
    let seen = [Duration::ZERO, UPDATE_LIMIT].map(|now| {
        screen.tick(now);
        (screen.frame(), screen.scrollback(), screen.state(), screen.input_modes())
    });
    (answers, seen, screen.leftovers())
}

fn assert_well_formed(screen: &Screen) {
    let (frame, (columns, rows)) = (screen.frame(), screen.size());
    assert_eq!(screen.text(), frame.text());
    assert_eq!((frame.columns, frame.rows.len()), (columns, rows.into()));
    assert!(frame.cursor.row < rows && frame.cursor.column < columns);
    for spans in &frame.rows {
        assert_eq!(spans.iter().map(|span| span.width).sum::<u16>(), columns);
        for span in spans.iter().filter(|span| !span.cluster) {
            assert_eq!(span.text.chars().count(), usize::from(span.width));
            assert!(span.text.chars().all(|c| c.width() == Some(1)), "{span:?}");
        }
    }
}

proptest! {
    #![proptest_config(fixed_cases(256))]

    #[test]
    fn where_reads_split_the_output_makes_no_difference(
        size in size(), output in output(), split: Index,
    ) {
        let whole = observe(size, vec![&output[..]]);
        let (first, second) = output.split_at(split.index(output.len() + 1));
        prop_assert_eq!(&observe(size, vec![first, second]), &whole);
        prop_assert_eq!(&observe(size, output.chunks(1).collect::<Vec<_>>()), &whole);
    }

    #[test]
    fn any_output_and_resizes_leave_a_well_formed_frame(steps in vec((size(), output()), 1..5)) {
        let mut screen = Screen::new(8, 4);
        for ((columns, rows), output) in steps {
            screen.resize(columns, rows);
            assert_well_formed(&screen);
            let before = (screen.revision(), screen.frame());
            screen.feed(&output, Duration::ZERO);
            assert_well_formed(&screen);
            prop_assert!(screen.revision() != before.0 || screen.frame() == before.1);
        }
    }

    #[test]
    fn decoding_in_pieces_is_the_same_as_decoding_at_once(output in output(), piece in 1..5usize) {
        let output = [&output[..], b"."].concat();
        let mut stream = Utf8Stream::default();
        let text: String = output.chunks(piece).map(|piece| stream.decode(piece)).collect();
        prop_assert_eq!(text, String::from_utf8_lossy(&output));
    }
}
