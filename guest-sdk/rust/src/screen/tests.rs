use super::*;
use crate::Observation;
use crate::bindings::wit::terminal;

const MENU: &str = "Save  File\nMenu\n  Save  12:30\n  Save as";

fn places(frame: &Frame, locator: Locator) -> Vec<(u16, u16)> {
    frame.find_all(&locator).iter().map(|found| (found.row, found.columns.start)).collect()
}

/// One row: `日`, `e` with an accent, ` ok `, and a bold `ok` in colour 2.
fn styled() -> Frame {
    let normal = terminal::Color::Normal;
    let plain = terminal::Style { foreground: normal, background: normal, attributes: 0 };
    let loud = terminal::Style { foreground: terminal::Color::Indexed(2), attributes: 1, ..plain };
    let span = |text: &str, width, cluster, style| terminal::Span {
        text: text.into(),
        width,
        cluster,
        style,
    };
    let row = vec![
        span("日", 2, true, plain),
        span("e\u{301}", 1, true, plain),
        span(" ok ", 4, false, plain),
        span("ok", 2, false, loud),
    ];
    let cursor = terminal::Cursor { row: 0, column: 0, visible: true };
    Frame::new(terminal::Frame { columns: 9, rows: vec![row], cursor })
}

#[test]
fn wide_and_combined_characters_keep_their_columns() {
    let frame = styled();
    assert_eq!(places(&frame, Locator::text("ok")), [(0, 4), (0, 7)]);
    assert_eq!(frame.find(&Locator::text("日e")).unwrap().columns, 0..3);
    assert_eq!(frame.cell(0, 1).unwrap().text, "日");
    assert_eq!(frame.cell(0, 9), None);
    assert_eq!(frame.text_in(&Region::new(.., 2..=5)), "e\u{301} ok");
}

#[test]
fn a_style_must_hold_for_the_whole_match() {
    let (frame, ok) = (styled(), || Locator::text("ok"));
    assert_eq!(places(&frame, ok().with(Attribute::Bold)), [(0, 7)]);
    assert_eq!(places(&frame, ok().without(Attribute::Bold)), [(0, 4)]);
    assert_eq!(places(&frame, ok().foreground(Color::Indexed(2))), [(0, 7)]);
    assert_eq!(places(&frame, ok().background(Color::Indexed(2))), []);
    assert_eq!(places(&frame, Locator::text(" ok").with(Attribute::Bold)), []);
}

#[test]
fn a_locator_narrows_by_region_anchor_and_index() {
    let (frame, save) = (Frame::from_text(MENU), || Locator::text("Save"));
    assert_eq!(places(&frame, save()), [(0, 0), (2, 2), (3, 2)]);
    assert_eq!(places(&frame, save().inside(Region::new(..3, 1..))), [(2, 2)]);
    assert_eq!(places(&frame, save().below(Locator::text("Menu")).nth(1)), [(3, 2)]);
    assert_eq!(places(&frame, save().below(Locator::text("Absent"))), []);
    let nowhere = save().inside(Region::new(.., 9..)).inside(Region::new(.., ..2));
    assert_eq!(places(&frame, nowhere), []);
}

#[test]
fn a_regex_is_anchored_to_its_region_and_never_matches_nothing() {
    let frame = Frame::from_text(MENU);
    let alone = Locator::regex("^Save$").unwrap().inside(Region::new(.., 2..8));
    assert_eq!(places(&frame, alone), [(2, 2)]);
    assert_eq!(places(&frame, Locator::regex("z*").unwrap()), []);
    assert!(Locator::regex("(").unwrap_err().message().starts_with("/(/ is not"));
}

#[test]
fn a_locator_reads_as_words() {
    let locator = Locator::text("a").with(Attribute::Bold).inside(Region::new(1.., 2..4));
    let words = locator.below(Locator::text("b")).to_string();
    assert_eq!(words, r#""a" with Bold inside rows 1.., columns 2..4 below ("b")"#);
}

#[test]
fn masks_hide_only_what_they_name() {
    let frame = Frame::from_text(MENU);
    let compare = |text| {
        let expected = Expected::new(text).inside(Region::new(1.., ..)).mask(r"\d+:\d+").unwrap();
        expected.mask_region(Region::new(3..4, 7..9)).compare(&frame)
    };
    assert_eq!(compare("Menu\n  Save  9:00\n  Save ░░\n\n"), Observation::Met(()));
    assert_eq!(compare("Menu  \r\n  Save  ░\r\n  Save ░░"), Observation::Met(()));
    let diff =
        "the screen differs (- expected, + actual):\n  Menu\n-   Load  ░\n+   Save  ░\n    Save ░░";
    assert_eq!(compare("Menu\n  Load  9:00\n  Save ░░"), Observation::Unmet(diff.into()));
}
