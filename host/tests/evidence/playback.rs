use std::time::Duration;

use crate::fixture::{Run, append, folder};

use probehost::screen::playback::Playback;

#[test]
fn a_growing_recording_is_followed_through_half_written_lines() {
    let path = folder("growing").join("tui.cast");
    append(&path, "");
    let mut playback = Playback::open(&path).unwrap();
    let mut grow = |text: &str| {
        append(&path, text);
        (playback.catch_up().unwrap(), playback.screen().text())
    };
    assert!(!grow("{\"version\":2,\"wid").0);
    assert_eq!(grow("th\":10,\"height\":2}\n[0.1,\"o\",\"on"), (true, "\n".into()));
    assert_eq!(grow("e\"]\n[0.2,\"m\",\"a mark\"]\n"), (true, "one\n".into()));
    assert_eq!(grow(""), (false, "one\n".into()));
    assert_eq!(grow("[0.3,\"r\",\"10x3\"]\n"), (true, "one\n\n".into()));
}

#[test]
fn an_update_that_never_ends_shows_when_the_screen_gives_up_on_it() {
    let mut run = Run::new("unended-update");
    run.launch("tui").print("tui", "old");
    run.at(100.0).print("tui", "\x1b[?2026h new");
    let mut playback = Playback::open(&run.cast("tui")).unwrap();
    playback.play_until(Duration::from_millis(200)).unwrap();
    assert_eq!(playback.screen().text().trim(), "old");
    let release = playback.next_time().unwrap().unwrap();
    playback.play_until(release).unwrap();
    assert_eq!(playback.screen().text().trim(), "old new");
    assert_eq!(playback.next_time().unwrap(), None);
}

#[test]
fn a_damaged_line_is_named() {
    for line in ["nonsense", "[-1,\"o\",\"x\"]", "[1,\"r\",\"60000x2\"]", "[1,\"r\",\"wide\"]"] {
        let run = Run::new("damaged-line");
        append(&run.launch("tui").cast("tui"), &format!("{line}\n"));
        let error = Playback::open(&run.cast("tui")).unwrap().catch_up().unwrap_err();
        assert!(error.to_string().ends_with("tui.cast, line 3"), "{line}: {error}");
    }
}
