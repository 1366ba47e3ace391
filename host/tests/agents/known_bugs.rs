//! Bugs that the latest agents have. Each of OpenCode's probes must fail with its fault, and pass without it.

use serde_json::json;

use crate::support::{Workdir, probe, source};
use crate::{edits, sessions};

#[track_caller]
fn only_the_fault_breaks(name: &str, check: &str, message: &str) {
    let (workdir, probe) = (Workdir::new(), probe(name));
    let result = workdir.run(&probe, &["--release", "2.2.5"]).exits(1).says(message).result();
    assert_eq!(result["failure"]["check"], check);
    workdir.run(&probe, &["--release", "2.2.5", "--set", "fault=false"]).exits(0);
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

/// So many depend on timing, and `make soak` replays them.
const IN_THE_SOAK: usize = 3;
const FINDINGS: [(&str, &str); 6] = [
    ("blank_session", "took-effect-once: sending began more than one session"),
    ("interrupt_fails_silently", "took-effect-once: interrupting had no effect"),
    ("question_never_shown", "matches-fresh-tui: a question is missing"),
    ("split_reply", "matches-fresh-tui: the transcript breaks its lines elsewhere"),
    ("thrown_out_of_session", "matches-fresh-tui: the TUI has left its session"),
    ("transcript_not_refetched", "matches-fresh-tui: the transcript has other text"),
];

#[test]
fn every_finding_still_fails_with_its_own_signature() {
    let traces = std::fs::read_dir(source("docs/traces")).unwrap();
    assert_eq!(
        traces.count(),
        FINDINGS.len()
            + GEMINIS.len()
            + edits::FINDINGS.len()
            + sessions::FINDINGS.len()
            + IN_THE_SOAK,
        "replay each finding here or in the soak"
    );
    for (name, signature) in FINDINGS {
        let trace = source(&format!("docs/traces/{name}.json"));
        let run =
            Workdir::new().run(&probe("everyday"), &["--release", "2.2.5", "--trace", &trace]);
        assert_eq!(run.exits(1).result()["failure"]["signature"], signature, "{name}");
    }
}

const GEMINIS: [(&str, &str); 5] = [
    (
        "gemini_resume_differs",
        "matches-resumed: a tool call that the live conversation had dropped comes back",
    ),
    ("gemini_result_without_call", "history-is-valid: a result has no call"),
    (
        "gemini_command_forgotten",
        "history-keeps-what-happened: in the history, a command that ran is missing after an interrupt",
    ),
    (
        "gemini_joined_reply",
        "reply-shows-once: the reply is joined to an abandoned try after a failed request",
    ),
    (
        "gemini_mcp_session_lost",
        "agent-recovers: an MCP server that works again stays out of reach",
    ),
];

#[test]
fn what_a_hunt_found_in_gemini_still_fails() {
    for (name, signature) in GEMINIS {
        let trace = source(&format!("docs/traces/{name}.json"));
        let run = Workdir::new().run(
            "agent_gauntlet",
            &["--target", "gemini", "--release", "0.72.0", "--trace", &trace],
        );
        assert_eq!(run.exits(1).result()["failure"]["signature"], signature, "{name}");
    }
}

#[test]
fn a_planted_fault_of_the_mcp_server_is_not_blamed_on_the_target_file() {
    let (workdir, (_, signature)) = (Workdir::new(), GEMINIS[4]);
    let fault = json!({
        "link": "mcp", "phase": "mcp", "method": "POST", "path": "/mcp", "at": "start",
        "occurrence": 1, "action": "forget-session"
    });
    let trace = json!({
        "version": 4, "probe": "agent_everyday", "seed": 1, "faults": [fault],
        "steps": [{"action": "ask", "arguments": {"answer": "mcp-call"}}]
    });
    workdir.write("trace.json", trace.to_string());
    let run = |target: &[&str]| {
        workdir.run("agent_everyday", &[target, &["--trace", "trace.json"]].concat())
    };
    let lost = run(&["--target", "gemini", "--release", "0.72.0"]).exits(1);
    assert_eq!(lost.result()["failure"]["signature"], signature);
    run(&["--target", "codex"]).exits(0);
}
