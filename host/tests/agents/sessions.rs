//! What hunts have found in the agents' handling of the disk, long sessions and headless runs.

use serde_json::Value;

use crate::support::{Workdir, source};

/// Each trace of `docs/traces`, and its signature.
pub const FINDINGS: &[(&str, &str)] = &[
    (
        "claude_exit_0_after_sigint",
        "exit-tells-outcome: the exit code is 0 after a signal has ended the turn",
    ),
    (
        "codex_empty_summary",
        "compaction-is-safe: history is given up for a summary that has no text",
    ),
    ("codex_file_emptied", "file-survives: a file is lost when its save is cut off"),
    (
        "gemini_cut_summary",
        "compaction-is-safe: history is given up for a summary that is cut short",
    ),
    (
        "gemini_exit_0_after_early_end",
        "exit-tells-outcome: the exit code is 0 after a turn that failed, for text",
    ),
    ("gemini_output_cut", "output-is-whole: the reply is cut off or missing"),
    (
        "gemini_result_lost",
        "history-keeps-what-happened: a finished command's result is lost after a kill",
    ),
    ("opencode_failed_write", "edit-is-exact: success is reported although the write failed"),
    ("opencode_long_edit", "file-survives: a file is lost when its save is cut off"),
    ("opencode_output_cut", "output-is-whole: the reply is cut off or missing"),
    ("pi_empty_summary", "compaction-is-safe: history is given up for a summary that has no text"),
    (
        "pi_exit_0_after_overflow",
        "exit-tells-outcome: the exit code is 0 after a turn that failed, for text",
    ),
    (
        "pi_exit_0_for_json",
        "exit-tells-outcome: the exit code is 0 after a turn that failed, for JSON",
    ),
    ("pi_file_emptied", "file-survives: a file is lost when its save is cut off"),
    (
        "pi_result_lost",
        "history-keeps-what-happened: a finished command's result is lost after a kill",
    ),
    (
        "pi_session_lost",
        "history-keeps-what-happened: a turn that was saved before a disk fault is lost",
    ),
    (
        "pi_stuck_after_full_disk",
        "agent-recovers: it stays busy although it is interrupted twice after an interrupt",
    ),
];

#[track_caller]
fn each_finding_still_fails(target: &str, release: &str) {
    for (name, signature) in FINDINGS.iter().filter(|(name, _)| name.starts_with(target)) {
        let (workdir, file) = (Workdir::new(), source(&format!("docs/traces/{name}.json")));
        let trace: Value = workdir.read(&file).parse().unwrap();
        let flags = ["--target", target, "--release", release, "--trace", &file];
        let result = workdir.run(trace["probe"].as_str().unwrap(), &flags).exits(1).result();
        assert_eq!(result["failure"]["signature"], *signature, "{name}");
    }
}

#[test]
fn claude() {
    each_finding_still_fails("claude", "2.1.358");
}

#[test]
fn codex() {
    each_finding_still_fails("codex", "0.177.3");
}

#[test]
fn gemini() {
    each_finding_still_fails("gemini", "0.72.0");
}

#[test]
fn opencode() {
    each_finding_still_fails("opencode", "2.2.5");
}

#[test]
fn pi() {
    each_finding_still_fails("pi", "1.10.0");
}
