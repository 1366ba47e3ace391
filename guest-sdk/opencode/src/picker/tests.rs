//! The frames were captured from OpenCode 2.2.5 at 120×40, with the project's path renamed.

use probehost_sdk::screen::Frame;

use super::*;

const UNFILTERED: &str = include_str!("frames/unfiltered.txt");
const FILTERED: &str = include_str!("frames/filtered.txt");
/// root-1 is idle with a queued prompt, so its tab spins and its row does not.
const TAB_STRIP_DISAGREES: &str = include_str!("frames/tab-strip-disagrees.txt");
const NO_PICKER: &str = include_str!("frames/no-picker.txt");

fn view(screen: &str) -> Option<PickerView> {
    PickerView::parse(&Frame::from_text(screen))
}

fn spinners(screen: &str) -> [Option<bool>; 3] {
    ["root-1", "root-2", "root-3"].map(|title| view(screen).unwrap().is_running(title).ok())
}

fn compare(screen: &str, root: &str, active: &[&str]) -> Result<Comparison> {
    let family = active.iter().map(|title| title.to_string()).collect();
    Comparison::new(view(screen), &BTreeMap::from([(root.to_owned(), family)]))
}

#[test]
fn each_row_has_its_own_spinner() {
    assert_eq!(view(FILTERED).unwrap().filter, "root-");
    assert_eq!(spinners(FILTERED), [Some(true), Some(true), Some(false)]);
}

#[test]
fn a_spinner_in_the_tab_strip_is_not_the_pickers() {
    assert!(TAB_STRIP_DISAGREES.starts_with(" ⠼ root-1"));
    assert_eq!(spinners(TAB_STRIP_DISAGREES), [Some(false); 3]);
}

#[test]
fn a_root_that_only_the_tab_strip_shows_is_an_error() {
    assert_eq!(spinners(UNFILTERED), [None, Some(true), Some(false)]);
    assert_eq!(compare(UNFILTERED, "root-1", &[]).unwrap_err().check(), None);
}

#[test]
fn projects_are_not_sessions() {
    assert_eq!(view(UNFILTERED).unwrap().rows.len(), 2);
}

#[test]
fn a_title_must_match_whole_and_once() {
    assert!(view(FILTERED).unwrap().is_running("root").is_err());
    assert_eq!(spinners(&FILTERED.replace("root-3", "root-2")), [Some(true), None, None]);
}

#[test]
fn the_page_beside_the_dialog_is_not_read() {
    let beside = FILTERED.replace("                    root-3", "  ⠋ root-3 Open     root-3");
    assert_ne!(beside, FILTERED);
    assert_eq!(view(&beside), view(FILTERED));
}

#[test]
fn a_marker_that_hides_the_spinner_is_an_error() {
    assert_eq!(spinners(&FILTERED.replace("  root-3", "! root-3"))[2], None);
}

#[test]
fn a_page_without_the_picker_is_an_error() {
    assert_eq!(view(NO_PICKER), None);
    assert_eq!(compare(NO_PICKER, "root-1", &[]).unwrap_err().check(), None);
}

#[test]
fn a_spinner_left_on_for_an_idle_root_disagrees() {
    assert!(compare(FILTERED, "root-2", &["child-1"]).unwrap().agrees());
    let stuck = compare(FILTERED, "root-2", &[]).unwrap();
    assert_eq!(stuck.disagreements(), ["root-2 is running in the picker, but idle on the server"]);
}

#[test]
fn a_missing_spinner_for_an_active_family_disagrees() {
    assert!(compare(FILTERED, "root-3", &[]).unwrap().agrees());
    let missing = compare(FILTERED, "root-3", &["child-1"]).unwrap();
    let expected = "root-3 is idle in the picker, but active on the server through child-1";
    assert_eq!(missing.disagreements(), [expected]);
}
