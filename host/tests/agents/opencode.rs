//! The shipped probes against released, unmodified OpenCode.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Workdir, fixture, folder, probe, source};

const BUGGY: &str = "2.0.15";
const FIXED: [&str; 2] = ["2.1.2", "2.2.5"];
const LATEST: &str = "2.2.5";

fn run(name: &str, release: &str, args: &[&str], exit: i32) -> Value {
    let result = Workdir::new()
        .run(&probe(name), &[&["--release", release], args].concat())
        .exits(exit)
        .result();
    assert_eq!(result["target"], json!({"name": "opencode", "version": release}));
    result
}

#[test]
fn smoke_passes_and_leaves_a_whole_run_folder() {
    let workdir = Workdir::new();
    let finished =
        workdir.run(&probe("smoke"), &["--release", LATEST]).exits(0).says("opencode 2.2.5  /");
    let result = finished.result();
    let dir = folder(&result);
    assert_eq!(
        serde_json::from_str::<Value>(&workdir.read(dir.join("result.json"))).unwrap(),
        result
    );
    for file in [
        "proof.json",
        "trace.json",
        "timeline.jsonl",
        "report.html",
        "server.log",
        "probe.wasm",
        "target.toml",
    ] {
        assert!(workdir.path(&dir).join(file).exists(), "{file} is missing");
    }
    assert!(workdir.read(dir.join("tui-1.cast")).contains("scripted"));
    assert_eq!(fs::read_dir(workdir.path(dir.join("screenshots"))).unwrap().count(), 1);
}

#[test]
fn a_child_started_offline_leaves_its_root_idle_on_the_buggy_release() {
    let result = run("reconnect_child_family", BUGGY, &[], 1);
    assert_eq!(result["facts"], json!({"rootRowRunning": false}));
    assert_eq!(result["failure"]["check"], "picker-matches-active");
}

#[test]
fn a_child_started_offline_marks_its_root_on_fixed_releases() {
    for release in FIXED {
        assert_eq!(
            run("reconnect_child_family", release, &[], 0)["facts"],
            json!({"rootRowRunning": true})
        );
    }
}

#[test]
fn a_child_started_online_marks_its_root_on_every_release() {
    for release in [BUGGY].iter().chain(&FIXED) {
        let result = run("reconnect_child_family", release, &["--set", "offline=false"], 0);
        assert_eq!(result["facts"], json!({"rootRowRunning": true}));
    }
}

#[test]
fn a_spinner_left_on_for_an_idle_root_fails_the_same_check() {
    let result =
        Workdir::new().run(&fixture("stuck_spinner"), &["--release", LATEST]).exits(1).result();
    assert_eq!(result["failure"]["check"], "picker-matches-active");
    assert_eq!(result["facts"], json!({"rootRowRunning": true}));
}

#[test]
fn two_passing_runs_of_one_seed_write_the_same_trace() {
    let workdir = Workdir::new();
    let args = ["--release", LATEST, "--seed", "5", "--steps", "15", "--repeat", "2"];
    let results = workdir.run(&probe("stale_running"), &args).exits(0).results();
    let traces: Vec<_> =
        results.iter().map(|result| workdir.read(folder(result).join("trace.json"))).collect();
    assert_eq!(traces[0], traces[1]);
    assert_eq!(results[0]["steps"], 15);
}

#[test]
fn a_shrunk_trace_fails_on_the_buggy_release_and_passes_on_the_latest() {
    let trace = ["--trace", &source("probes/opencode/stale_running/shrunk.json")];
    let result = run("stale_running", BUGGY, &trace, 1);
    assert_eq!(result["failure"]["check"], "picker-matches-active");
    assert_eq!(run("stale_running", LATEST, &trace, 0)["coverage"]["verified-running-root"], 1);
}

fn parent_woke() -> Value {
    json!({"childCompleted": true, "parentResumed": true, "parentNotifications": 1, "backgroundMarker": "absent"})
}

#[test]
fn an_evicted_parent_never_wakes_on_the_buggy_release() {
    let asleep = json!({"childCompleted": true, "parentResumed": false, "parentNotifications": 0,
        "backgroundMarker": "completed-unacknowledged"});
    assert_eq!(run("subagent_eviction", BUGGY, &[], 1)["facts"], asleep);
    assert_eq!(run("subagent_eviction", BUGGY, &["--set", "expect=bug"], 0)["facts"], asleep);
}

#[test]
fn an_evicted_parent_wakes_once_on_fixed_releases() {
    for release in FIXED {
        assert_eq!(run("subagent_eviction", release, &[], 0)["facts"], parent_woke());
    }
    assert_eq!(
        run("subagent_eviction", LATEST, &["--set", "expect=bug"], 1)["facts"],
        parent_woke()
    );
}

#[test]
fn without_the_eviction_the_parent_wakes_whatever_is_expected() {
    let control = ["--set", "evict=false", "--set", "expect=bug"];
    assert_eq!(run("subagent_eviction", BUGGY, &control, 0)["facts"], parent_woke());
}

#[test]
fn a_tui_outlasts_a_server_that_boots_too_slowly_for_it() {
    let workdir = Workdir::new();
    // Longer than the TUI waits for its first answer.
    let slow = r#"["sh", "-c", 'sleep 7; exec "$0" "$@"', "{bin}", "serve", "--hostname""#;
    let target = fs::read_to_string(source("host/targets/opencode.toml")).unwrap();
    workdir.write("slow.toml", target.replace(r#"["{bin}", "serve", "--hostname""#, slow));
    for name in ["stale_running", "stale_running_ts"] {
        let flags = "--target slow.toml --release 2.2.5 --set restarts=off --steps 1";
        let result = workdir.run(&probe(name), &Vec::from_iter(flags.split(' '))).exits(0).result();
        let timeline = workdir.read(folder(&result).join("timeline.jsonl"));
        assert_eq!(timeline.matches("tui-1 started").count(), 2);
    }
}

#[test]
fn both_sdks_judge_long_prompts_refusals_and_nested_children_fairly() {
    let too_deep = "error: OpenCode refused to start too deep: Subagent depth limit reached (2). \
        Increase \"experimental.subagent_depth\" to allow nested subagents.";
    let expected = json!({
        "long": "pass", "wide": "pass", "allowed": "pass",
        "refused": "took-effect-once: allowing the permission refused it instead",
        "unknown agent": "error: OpenCode refused to start stranger: Unknown agent: nobody",
        "nested": true, "too deep": too_deep, "snapshots": true,
    });
    for name in ["opencode_sdk", "opencode_sdk_ts"] {
        let workdir = Workdir::new();
        let result = workdir.run(&fixture(name), &["--release", LATEST]).exits(0).result();
        assert_eq!(result["facts"], expected, "{name}");
        assert!(
            !workdir.read(folder(&result).join("timeline.jsonl")).contains("with nothing to do")
        );
        assert!(!workdir.read(folder(&result).join("logs/01-opencode.log")).is_empty());
    }
}

#[test]
fn the_main_job_passes_in_an_empty_folder() {
    let workdir = Workdir::new();
    workdir
        .probehost(&["run", "stale_running.wasm", "--seed", "5", "--isolation", "required"])
        .exits(0)
        .says("PASS stale_running");
}
