//! Each check of `agent_history`, on the zoo's agent with its planted bug and without.

use serde_json::{Value, json};

use crate::support::{Workdir, source};

/// The target file of the zoo's agent, for use from any folder.
pub fn session_agent(workdir: &Workdir) -> String {
    let agent = source("fixtures/zoo/session_agent/agent.py");
    workdir.read(source("fixtures/zoo/session_agent/target.toml")).replace("./agent.py", &agent)
}

#[track_caller]
fn only_the_bug_fails(bug: &str, action: &str, arguments: Value, signature: &str) {
    let workdir = Workdir::new();
    let target = session_agent(&workdir);
    let steps = [json!({"action": action, "arguments": arguments})];
    workdir.write(
        "trace.json",
        json!({"version": 3, "probe": "agent_history", "seed": 1, "steps": steps}).to_string(),
    );
    for (switch, expected) in [(bug, json!(signature)), ("", Value::Null)] {
        workdir.write("agent.toml", target.replace("--bug=", &format!("--bug={switch}")));
        let finished =
            workdir.run("agent_history", &["--target", "agent.toml", "--trace", "trace.json"]);
        let result = finished.exits((!switch.is_empty()).into()).result();
        assert_eq!(result["failure"]["signature"], expected, "{result:#}");
    }
}

#[test]
fn a_summary_with_no_text_must_not_replace_the_history() {
    let signature = "compaction-is-safe: history is given up for a summary that has no text";
    only_the_bug_fails(
        "empty-summary",
        "compact",
        json!({"how": "asked", "summary": "reasoning"}),
        signature,
    );
}

#[test]
fn a_clock_in_the_instructions_breaks_the_cache() {
    only_the_bug_fails(
        "clock",
        "ask",
        json!({"answer": "text"}),
        "prefix-is-stable: the instructions change",
    );
}

#[test]
fn a_resume_is_blamed_only_for_a_change_that_other_turns_do_not_have() {
    let signature = "prefix-is-stable: the instructions change";
    let resume = || json!({"then": "resume"});
    only_the_bug_fails("clock", "check", resume(), signature);
    only_the_bug_fails("start-time", "check", resume(), &format!("{signature} after resuming"));
}

#[test]
fn retries_must_end_or_slow_down() {
    let signature = "requests-are-bounded: it neither gives up nor backs off";
    for bug in ["hot-retry", "steady-retry"] {
        only_the_bug_fails(bug, "outage", json!({"failure": "empty"}), signature);
    }
}

#[test]
fn a_huge_output_must_be_cut_and_not_inside_a_character() {
    let signature = "requests-are-bounded: all of a huge output is sent to the model";
    only_the_bug_fails("whole-output", "ask", json!({"answer": "huge-output"}), signature);
    let signature = "history-is-valid: the body cannot be read";
    only_the_bug_fails("half-emoji", "ask", json!({"answer": "emoji-output"}), signature);
}

#[test]
fn a_child_that_is_left_behind_must_not_hold_up_the_turn() {
    let signature = "agent-recovers: a command that has ended keeps it busy while its child lives";
    only_the_bug_fails("waits-for-child", "ask", json!({"answer": "leaves-child"}), signature);
}

#[test]
fn the_result_of_a_finished_command_survives_a_kill() {
    let signature = "history-keeps-what-happened: a finished command's result is lost after a kill";
    only_the_bug_fails(
        "late-results",
        "kill",
        json!({"answer": "parallel", "when": "running"}),
        signature,
    );
}

#[test]
fn a_cancelled_command_says_and_shows_the_same_after_a_resume() {
    for (bug, cause) in [
        ("reworded", "a tool's result says something else"),
        ("all-done", "a command that never finished comes back marked as done"),
    ] {
        let step = json!({"answer": "parallel", "when": "running"});
        only_the_bug_fails(bug, "interrupt", step, &format!("matches-resumed: {cause}"));
    }
}

#[test]
fn an_agent_may_resume_by_keys() {
    let workdir = Workdir::new();
    let target = session_agent(&workdir);
    let by_keys = r#"resume_keys = [{ type = "/resume" }, "enter"]"#;
    workdir.write("agent.toml", target.replace(r#"resume.args = ["--resume"]"#, by_keys));
    workdir.run("agent_disk", &["--target", "agent.toml"]).exits(0);
    workdir
        .write("agent.toml", target.replace(r#"resume.args = ["--resume"]"#, "resume_keys = []"));
    workdir.run("agent_disk", &["--target", "agent.toml"]).exits(1).says("matches-resumed");
}
