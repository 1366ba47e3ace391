use super::grid::SCROLLBACK_ROWS;
use super::state::{MAX_CLIPBOARD_WRITES, MAX_LINKS};
use super::*;

const START: Duration = Duration::ZERO;

/// A screen of 20 by 5 after `output`, checked to be the same wherever a read splits that.
fn after(output: impl AsRef<[u8]>) -> Screen {
    let output = output.as_ref();
    let play = |split: usize| {
        let mut screen = Screen::new(20, 5);
        screen.feed(&output[..split], START);
        screen.feed(&output[split..], START);
        screen
    };
    let whole = play(0);
    for split in 1..output.len() {
        let screen = play(split);
        assert_eq!((screen.frame(), screen.state()), (whole.frame(), whole.state()), "at {split}");
    }
    assert_eq!(whole.text(), whole.frame().text());
    whole
}

#[track_caller]
fn assert_shows(output: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(after(output).text().trim_end(), expected);
}

fn first_style(output: &str) -> Style {
    after(output).frame().rows[0][0].style
}

fn answers(output: &str) -> String {
    String::from_utf8(Screen::new(20, 5).feed(output.as_bytes(), START)).unwrap()
}

#[test]
fn the_cursor_is_saved_and_restored_by_csi_s_and_u() {
    assert_shows("ab\x1b[scd\x1b[5;5Hxy\x1b[uZZ", "abZZ\n\n\n\n    xy");
}

#[test]
fn the_line_drawing_set_draws_lines() {
    assert_shows("\x1b(0lqqk\x1b(Blq", "┌──┐lq");
    assert_shows("\x1b)0x\x0ex~A\x0fx", "x│·Ax");
    assert_shows("\x1b(0\x1b7\x1b(B\x1b8q\x1b[2b", "───");
}

#[test]
fn insert_mode_pushes_text_to_the_right() {
    assert_shows("world\r\x1b[4hhello \x1b[4l", "hello world");
    assert_shows("ab\r\x1b[4h日\x1b[4lX", "日Xb");
    assert_shows("\nnext\x1b[1;20H\x1b[4hab", "                   a\nbnext");
}

#[test]
fn index_and_next_line_move_down() {
    assert_shows("a\x1bDb\x1bEc", "a\n b\nc");
}

#[test]
fn without_autowrap_a_long_line_stays_in_its_row() {
    let line = "x".repeat(29);
    assert_shows(format!("\x1b[?7l{line}z"), &format!("{}z", &line[..19]));
    assert_shows(format!("\x1b[?7l\x1b[?7h{line}"), &format!("{}\n{}", &line[..20], &line[20..]));
}

#[test]
fn tab_stops_can_be_set_and_cleared() {
    assert_shows("a\tb\tc\td", "a       b       c  d");
    assert_shows("\x1b[3g\x1b[5G\x1bH\ra\tb", "a   b");
    assert_shows("\x1b[9G\x1b[g\r\tb\x1b[2Za", "a               b");
}

#[test]
fn broken_text_shows_as_replacement_characters() {
    assert_shows(b"a\xffb\x85c\xe2\x94d\xef\xbf\xbde\xf0\x9f\x1b[mf", "a�b�c�d�e�f");
}

#[test]
fn an_underline_colour_leaves_the_attributes_alone() {
    let bold_red =
        Style { foreground: Color::Indexed(1), attributes: Style::BOLD, ..Style::default() };
    for color in ["58;2;255;0;0", "58;5;7", "58:2::255:0:0"] {
        assert_eq!(first_style(&format!("\x1b[1;31m\x1b[{color}mx")), bold_red);
        assert_eq!(first_style(&format!("\x1b[1;{color};31mx")), bold_red);
    }
    assert_eq!(first_style("\x1b[38;2;58;2;58mx").foreground, Color::Rgb(0x3a023a));
}

#[test]
fn attributes_with_colons_are_understood() {
    assert_eq!(first_style("\x1b[48:2::1:2:3mx").background, Color::Rgb(0x010203));
    assert_eq!(first_style("\x1b[4:3mx").attributes, Style::UNDERLINE);
    assert_eq!(first_style("\x1b[4m\x1b[4:0mx").attributes, 0);
}

#[test]
fn setting_margins_sends_the_cursor_home() {
    assert_shows("\x1b[3;4rx", "x");
}

#[test]
fn wide_and_combined_characters_keep_their_columns() {
    let frame = after("a日e\u{301}🙂❤\u{fe0f}b").frame();
    let spans: Vec<_> =
        frame.rows[0].iter().map(|span| (span.text.trim_end(), span.width, span.cluster)).collect();
    let expected = [
        ("a", 1, false),
        ("日", 2, true),
        ("e\u{301}", 1, true),
        ("🙂", 2, true),
        ("❤\u{fe0f}", 2, true),
        ("b", 12, false),
    ];
    assert_eq!(spans, expected);
    assert_eq!(frame.cursor, Cursor { row: 0, column: 9, visible: true });
}

#[test]
fn a_joined_emoji_takes_two_columns() {
    let family = "👨\u{200d}👩\u{200d}👧\u{200d}👦";
    let (flag, runner) = ("🏳\u{fe0f}\u{200d}🌈", "🏃🏽\u{200d}♀\u{fe0f}");
    for emoji in [family, flag, runner, "👍🏽", "☝🏽", "🇩🇪"] {
        let frame = after(format!("a{emoji}b")).frame();
        assert_eq!((frame.text().trim_end(), frame.cursor.column), (&*format!("a{emoji}b"), 4));
    }
    assert_shows("a\u{200d}b 🏽🏽", "a\u{200d}b 🏽🏽");
}

#[test]
fn an_emoji_in_the_last_cell_stays_there() {
    assert_shows("\x1b[5;20H❤\u{fe0f}\x1b[4;20Hx", &format!("\n\n\n{0:19}x\n{0:19}❤", ""));
}

#[test]
fn nothing_of_an_update_shows_until_it_ends() {
    let mut screen = after("1\r\n2\r\n3\r\n4\r\n5\r\nold\x1b[?2026h");
    let seen = |screen: &mut Screen| {
        (screen.frame(), screen.text(), screen.scrollback(), screen.state(), screen.revision())
    };
    let before = seen(&mut screen);
    assert_eq!(screen.feed(b"\r\nnew\x07\x1b[6n", START), b"\x1b[5;4R");
    assert_eq!(seen(&mut screen), before);

    screen.feed(b"\x1b[?2026l\x1b[?2026h\x1b[2J", START);
    assert_eq!(screen.text(), "3\n4\n5\nold\nnew");
    assert_eq!((screen.scrollback().as_str(), screen.state().bells), ("1\n2", 1));
    assert_ne!(screen.revision(), before.4);
}

#[test]
fn an_update_that_never_ends_shows_at_its_time_limit() {
    let mut screen = after("\x1b[?2026hlate");
    screen.feed(b"\x1b[?2026h", UPDATE_LIMIT / 2);
    assert_eq!((screen.text().trim(), screen.next_tick()), ("", Some(UPDATE_LIMIT)));
    screen.tick(UPDATE_LIMIT);
    assert_eq!((screen.text().trim(), screen.next_tick()), ("late", None));
}

#[test]
fn a_resize_during_an_update_crops_the_old_frame() {
    let mut screen = after("ab日c\x1b[?2026h\rnew");
    screen.resize(3, 2);
    assert_eq!((screen.text().as_str(), screen.frame().columns), ("ab\n", 3));
}

#[test]
fn queries_get_true_answers() {
    for (query, answer) in [
        ("\x1b[c", "\x1b[?1;2c"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[2;3H\x1b[6n", "\x1b[2;3R"),
        ("\x1b[1;20Hx\x1b[6n", "\x1b[1;20R"),
        ("\x1b[3;5r\x1b[?6h\n\x1b[6n", "\x1b[2;1R"),
        ("\x1b[18t\x1b[14t", "\x1b[8;5;20t\x1b[4;80;160t"),
        ("\x1b[?2004$p\x1b[?2004h\x1b[?2004$p", "\x1b[?2004;2$y\x1b[?2004;1$y"),
        ("\x1b[?2026$p\x1b[4$p", "\x1b[?2026;2$y\x1b[4;2$y"),
        ("\x1b]10;?\x07", "\x1b]10;rgb:e5e5/e5e5/e5e5\x07"),
        ("\x1b]11;?\x1b\\", "\x1b]11;rgb:0a0a/0a0a/0a0a\x1b\\"),
        ("\x1b]4;1;?;300;?\x07", "\x1b]4;1;rgb:cdcd/0000/0000\x07"),
    ] {
        assert_eq!(answers(query), answer, "{query:?}");
    }
    assert!(answers("\x1b[>q").starts_with("\x1bP>|probehost "));
}

#[test]
fn features_that_we_lack_are_not_claimed() {
    assert_eq!(answers("\x1b[?2027h\x1b[?2027$p"), "\x1b[?2027;0$y");
    assert_eq!(answers("\x1bP+q5463\x1b\\"), "\x1bP0+r\x1b\\");
    let unanswered = "\x1b[?u\x1b_Gi=1,a=q;AAAA\x1b\\\x1b]66;w=1;x\x1b\\\x1b]52;c;?\x07";
    assert_eq!(answers(unanswered), "");
    assert_shows(unanswered, "");
}

#[test]
fn title_bell_clipboard_and_links_can_be_read() {
    let link = "\x1b]8;id=1;http://localhost/?a;b\x1b\\the \x1b[1mdocs\x1b]8;;\x1b\\";
    let titles = "\x1b]2;a;é\x07\x1b[22t\x1b]0;other\x07\x1b[23t";
    let screen = after(format!("{titles}\x07\x1b]52;c;aGk=\x07{link}\r{link}\x1b[?1049h"));
    let expected = serde_json::json!({
        "title": "a;é", "alternate_screen": true, "bells": 1, "clipboard": ["hi"],
        "links": [{"uri": "http://localhost/?a;b", "text": "the docs"}],
    });
    assert_eq!(serde_json::to_value(screen.state()).unwrap(), expected);
}

#[test]
fn the_alternate_screen_leaves_the_main_one_and_its_scrollback_alone() {
    let mut screen = after("1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\x1b[?1049hfull\n\n");
    assert_eq!((screen.scrollback().as_str(), screen.text().trim()), ("1\n2", "full"));
    screen.feed(b"\x1b[?1049l!", START);
    assert_eq!(screen.text(), "3\n4\n5\n6\n7!");
}

#[test]
fn a_reset_restores_the_modes() {
    for reset in ["\x1bc", "\x1b[!p"] {
        assert_shows(format!("\x1b(0\x1b[4h{reset}qq\rx"), "xq");
    }
    assert_eq!(after("\x1b[?1;1004;2004h\x1bc").input_modes(), InputModes::default());
}

#[test]
fn a_flood_keeps_only_the_latest_of_everything() {
    let mut screen = Screen::new(20, 5);
    for n in 0..3000 {
        let line = format!("\x1b]52;c;aGk=\x07\x1b]8;;{n}\x07{n}\x1b]8;;\x07\r\n");
        screen.feed(line.as_bytes(), START);
    }
    let kept: Vec<String> = (2996 - SCROLLBACK_ROWS..2996).map(|n| n.to_string()).collect();
    assert_eq!(screen.scrollback(), kept.join("\n"));
    let State { clipboard, links, .. } = screen.state();
    assert_eq!((clipboard.len(), links.len()), (MAX_CLIPBOARD_WRITES, MAX_LINKS));
    assert_eq!(links[MAX_LINKS - 1].text, "2999");
}

#[test]
fn an_overlong_sequence_is_dropped_whole() {
    for (start, end) in [("\x1b]2;", "\x07"), ("\x1bP+q", "\x1b\\"), ("\x1b[", "C")] {
        let mut screen = Screen::new(20, 5);
        let output = format!("{start}{}{end}after", "1".repeat(1_100_000));
        assert_eq!(screen.feed(output.as_bytes(), START), b"");
        assert_eq!((screen.text().trim_end(), screen.state().title.as_str()), ("after", ""));
    }
}
