//! `agent_tour` and the general checks, on a small agent whose target file each test changes.

use crate::support::{Finished, Workdir, fixture, source};

/// The tour of the toy agent, with `old` replaced by `new` in its target file.
fn tour(old: &str, new: &str) -> Finished {
    let workdir = Workdir::new();
    workdir.write_toy_agent(&[(old, new)]);
    workdir.run("agent_tour", &["--target", "toy.toml"])
}

#[test]
fn the_tour_passes_and_says_what_an_agent_lacks() {
    let result = tour("resume.args", "# resume.args").exits(0).result();
    assert_eq!(result["facts"]["exit"]["code"], 4);
    let warnings = result["warnings"].to_string();
    assert!(warnings.contains("the target `toy` does not offer `resume`"), "{warnings}");
}

#[test]
fn the_tour_fails_an_agent_that_is_broken() {
    for (old, new, check) in [
        (r#"retrieve("history")"#, "[]", "resume-keeps-the-conversation"),
        ("qx($command)", "qx($command; $command)", "command-runs-once"),
        (r#"show "May I?";"#, r#"qx($command); show "May I?";"#, "command-waits-for-approval"),
        ("content => $result", r#"content => "ok""#, "model-gets-the-result"),
    ] {
        assert_eq!(tour(old, new).exits(1).result()["failure"]["check"], check);
    }
}

#[test]
fn a_side_call_that_the_target_file_does_not_know_raises_no_false_alarm() {
    let known = "[[model.side_calls]]\nmatch.system_message = \"Give a title\"\ntext = \"A title\"";
    let ask = r#"ask({ role => "system", content => "Give a title." }, { role => "user", content => $prompt });"#;
    let workdir = Workdir::new();
    let target = workdir.read(source("fixtures/toy_agent.toml")).replace(known, "");
    let late = r#"eval { ask({ role => "user", content => "A title for: $prompt" }) }; store"#;
    workdir.write("toy.toml", target.replace(ask, "").replace("store $", &format!("{late} $")));
    workdir
        .run("agent_tour", &["--target", "toy.toml"])
        .exits(0)
        .says("If it is a side call, add it");
}

#[test]
fn the_tour_needs_an_agent() {
    Workdir::new()
        .run("agent_tour", &[])
        .exits(125)
        .says("has no [agent]; pass an agent with --target");
}

#[test]
fn a_broken_history_fails_a_run_only_when_asked_and_then_its_replay_too() {
    let (workdir, target) = (Workdir::new(), source("fixtures/toy_agent.toml"));
    let calls = r#"calls=[["llm.route", "go on"], ["agent.start"], ["agent.prompt", "forget it", "true"],
        ["agent.approve"], ["llm.wait-for-gate"], ["choices.next-step"], ["choices.next-step"]]"#;
    let run = |more: &[&str]| {
        workdir.run(&fixture("parity"), &[&["--target", &target, "--set", calls], more].concat())
    };
    run(&[]).exits(0).says("--check history-is-valid would fail");
    let result = run(&["--check", "all"]).exits(1).result();
    assert_eq!(result["failure"]["signature"], "history-is-valid: a call has no result");
    let trace = format!("{}/trace.json", result["dir"].as_str().unwrap());
    run(&["--trace", &trace]).exits(1).says("history-is-valid");
    run(&["--check", "history"]).exits(2).says("the checks are no-crash");
}

/// A refusal lists what would have been accepted, so the manual is held to the real lists.
#[test]
fn the_manual_has_every_key_and_an_example_that_is_read() {
    let workdir = Workdir::new();
    let manual = workdir.read(source("docs/agents.md"));
    let example = manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
    assert!(example.lines().count() <= 40);
    workdir.write("acme.toml", example);
    workdir
        .run("agent_tour", &["--target", "acme.toml", "--bin", "absent"])
        .exits(125)
        .says("cannot use the binary");
    for section in ["agent", "model"] {
        workdir.write("wrong.toml", format!("version = 2\nname = 'wrong'\n{section}.wrong = 1"));
        let refusal = workdir.run("agent_tour", &["--target", "wrong.toml"]).exits(2).stderr;
        for key in refusal.rsplit_once("expected").unwrap().1.split('`').skip(1).step_by(2) {
            assert!(manual.contains(&format!("`{section}.{key}`")), "{section}.{key} is missing");
        }
    }
}
