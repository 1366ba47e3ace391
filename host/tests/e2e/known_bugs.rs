//! Bugs that the latest OpenCode has. Each probe must fail with its fault, and pass without it.

use crate::support::{Desk, probe};

#[track_caller]
fn only_the_fault_breaks(name: &str, check: &str, message: &str) {
    let (desk, probe) = (Desk::new(), probe(name));
    let result = desk.run(&probe, &["--release", "2.2.5"]).exits(1).says(message).result();
    assert_eq!(result["failure"]["check"], check);
    desk.run(&probe, &["--release", "2.2.5", "--set", "fault=false"]).exits(0);
}

#[test]
fn a_prompt_whose_response_is_lost_is_stored_twice() {
    only_the_fault_breaks("prompt_response_lost", "took-effect-once", "took effect 2 times");
}

#[test]
fn a_prompt_that_fails_behind_a_draft_is_lost() {
    only_the_fault_breaks("failed_prompt_behind_draft", "prompt-is-kept", "neither on screen");
}

#[test]
fn a_late_list_of_permissions_takes_the_question_away() {
    only_the_fault_breaks("stale_permission_snapshot", "question-stays", "server waits for 1");
}

#[test]
fn a_reconnect_loses_the_words_streamed_before_it() {
    only_the_fault_breaks("stream_gap", "whole-reply-shows", r#"but saw [\"charlie\"]"#);
}

#[test]
fn a_call_cut_short_by_a_crash_keeps_spinning() {
    only_the_fault_breaks("tool_after_crash", "call-stops-spinning", "no session is active");
}
