//! The checks of `agent_everyday` and `agent_gauntlet`, each on a bug planted in a small agent, and on
//! the same agent without it.

use std::thread;

use serde_json::{Value, json};

use crate::support::{Finished, Workdir};

/// What the toy agent shows for a turn that has failed.
pub const NOTICE: &str = r#"// "interrupted""#;
pub const SAYS_NOTHING: (&str, &str) = (NOTICE, r#"// """#);
pub const RESUMES_EMPTY: (&str, &str) = (r#"retrieve("history")"#, "[]");

pub fn step(action: &str, arguments: Value) -> Value {
    json!({"action": action, "arguments": arguments})
}

pub fn fault(answer: &str, when: &str) -> Value {
    step("fault", json!({"answer": answer, "when": when, "fault": "status-500"}))
}

pub fn replay(changes: &[(&str, &str)], steps: &[Value]) -> Finished {
    let workdir = Workdir::new();
    workdir.write_toy_agent(changes);
    let resume = step("check", json!({"then": "resume"}));
    let steps = [steps, &[resume]].concat();
    workdir.write(
        "trace.json",
        json!({"version": 1, "probe": "agent_gauntlet", "seed": 1, "steps": steps}).to_string(),
    );
    workdir.run("agent_gauntlet", &["--target", "toy.toml", "--trace", "trace.json"])
}

#[test]
fn each_check_fails_on_its_bug_and_on_nothing_else() {
    let at_once = fault("text", "start");
    let after_a_command = fault("command", "result");
    let refusal = step("ask", json!({"answer": "refused-command"}));
    let forgets = r#"// do { pop @$history until $history->[-1]{role} eq "user"; "interrupted" }"#;
    let bugs = [
        (
            (NOTICE, forgets),
            &after_a_command,
            "history-keeps-what-happened: in the history, a command that ran is missing after a failed request",
        ),
        (
            (r#": "refused""#, ": qx($command)"),
            &refusal,
            "took-effect-once: a command runs although it is refused",
        ),
        (
            ("show $said,", r#"show "$said\n$said","#),
            &refusal,
            "reply-shows-once: the reply is shown twice after a refusal",
        ),
        (SAYS_NOTHING, &at_once, "failure-is-shown: nothing tells of an error status"),
        (
            (NOTICE, "// exit"),
            &at_once,
            "agent-recovers: it exits by itself after a failed request",
        ),
        (RESUMES_EMPTY, &refusal, "matches-resumed: a prompt is lost"),
    ];
    // Most of the time is a check's own patience, so they pass it side by side.
    thread::scope(|scope| {
        for (bug, step, signature) in bugs {
            scope.spawn(move || {
                let result = replay(&[bug], std::slice::from_ref(step)).exits(1).result();
                assert_eq!(result["failure"]["signature"], signature);
            });
        }
        replay(&[], &[at_once.clone(), after_a_command.clone(), refusal.clone()]).exits(0);
    });
}

#[test]
fn a_deliberate_behaviour_is_a_warning_with_its_reason() {
    let declared = "[[deliberate]]\nsignature = 'matches-resumed: a prompt is lost'\nreason = 'It keeps no history.'\n[agent]";
    replay(&[RESUMES_EMPTY, ("[agent]", declared)], &[]).exits(0).says("It keeps no history.");
}

#[test]
fn an_agent_that_misbehaves_undisturbed_is_taken_for_a_wrong_target_file() {
    let command = step("ask", json!({"answer": "command"}));
    replay(&[("=~ /y/", "=~ /yes/")], &[command]).exits(125).says("Check the target file");
}

#[test]
fn a_sweep_of_the_model_finds_a_silent_failure_and_says_what_it_had_no_time_for() {
    let workdir = Workdir::new();
    workdir.write_toy_agent(&[SAYS_NOTHING]);
    let sweep = |flags: &[&str]| {
        let sweep = [
            "sweep",
            "agent_everyday",
            "--target",
            "toy.toml",
            "--isolation",
            "required",
            "--jobs",
            "2",
            "--json",
        ];
        workdir.probehost(&[&sweep, flags].concat())
    };
    let results = sweep(&["--only", "^status-500 .* in prompt$"]).exits(1).results();
    let [untouched, .., failed] = &results[..] else { panic!("{results:#?}") };
    assert_eq!(untouched["verdict"], "pass");
    assert_eq!(
        failed["failure"]["signature"],
        "failure-is-shown: nothing tells of an error status"
    );
    assert_eq!(
        [&failed["faults"][0]["link"], &failed["faults"][0]["confirmed"]],
        [&json!("model"), &json!(true)]
    );
    sweep(&["--for", "1ms"]).exits(125).says("untried");
}
