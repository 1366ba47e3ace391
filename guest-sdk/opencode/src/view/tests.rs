//! The frames were captured from OpenCode 2.2.5.

use super::View;

const QUESTION: &str = include_str!("frames/question.txt");
const QUESTION_LOST: &str = include_str!("frames/question-lost.txt");
const TOAST: &str = include_str!("frames/toast.txt");

fn differences(own: &str, fresh: &str) -> Vec<String> {
    View::parse(own, false).differences(&View::parse(fresh, false))
}

#[test]
fn a_question_is_no_part_of_the_transcript() {
    let view = View::parse(QUESTION, false);
    let rows = ["hi", "Hello.", "Build · Fake Model", "list", "Let me look.", "⠿ echo notes.txt"];
    assert_eq!(view.transcript, rows);
    assert!(view.question.unwrap().starts_with("△ Permission required\n$ echo notes.txt\n"));
    assert_eq!((view.draft, view.notice), (None, None));
}

#[test]
fn a_toast_is_lifted_off_the_rows_that_it_shares() {
    let view = View::parse(TOAST, false);
    assert_eq!(view.transcript, ["Switched agent to Build", "Switched model to Fake Model"]);
    assert!(view.notice.unwrap().starts_with("Failed to send prompt\nTransport: "));
    assert_eq!((view.draft.as_deref(), view.question), (Some("and another"), None));
}

#[test]
fn timings_spinners_and_tabs_make_no_difference() {
    let other = QUESTION.replace("440ms", "1.2s").replace('⋯', "⠹").replace("Scripted", "Other");
    assert_eq!(differences(QUESTION, &other), [""; 0]);
}

#[test]
fn each_difference_is_named() {
    let lost = ["it lacks the question that a fresh TUI asks"];
    assert_eq!(differences(QUESTION_LOST, QUESTION), lost);
    let lacking = [r#"its transcript lacks ["Hello."]"#];
    assert_eq!(differences(&QUESTION.replace("Hello.", ""), QUESTION), lacking);
    let stopped = QUESTION.replace("8.8 tok/s", "interrupted");
    assert!(differences(&stopped, QUESTION)[0].contains("Build · Fake Model · interrupted"));
    let busy = View::parse(TOAST, true).differences(&View::parse(TOAST, false));
    assert_eq!(busy, ["it is busy, but a fresh TUI is idle"]);
}
