//! Traces, as runs write them and as people edit them.

use serde_json::json;

use crate::support::{Workdir, fixture, folder};
use crate::tally::{self, add, on};

#[test]
fn a_replay_takes_the_same_steps_as_its_seed() {
    let workdir = Workdir::new();
    let rolled = tally::run(&workdir, &["--seed", "3"]).result();
    let trace = folder(&rolled).join("trace.json");
    let replayed = tally::run(&workdir, &["--trace", trace.to_str().unwrap()]).result();
    assert_eq!(workdir.read(folder(&replayed).join("trace.json")), workdir.read(trace));
    assert_eq!((&replayed["verdict"], &replayed["steps"]), (&rolled["verdict"], &rolled["steps"]));
}

#[test]
fn a_step_that_is_no_longer_allowed_is_skipped_and_reported() {
    let workdir = Workdir::new();
    tally::write_trace(&workdir, &[on("create", "kept"), add("deleted", 5), add("kept", 5)]);
    let result = tally::run(&workdir, &["--trace", "trace.json"])
        .exits(0)
        .says("step 2 of the trace")
        .result();
    assert_eq!(result["steps"], 3, "two steps and the final verification");
    assert!(result["warnings"][0].as_str().unwrap().contains("add 5 to deleted"));
}

#[test]
fn a_trace_that_does_not_fit_is_refused_before_anything_runs() {
    let workdir = Workdir::new();
    let refused = || tally::run(&workdir, &["--trace", "trace.json"]).exits(2);
    tally::write_trace(&workdir, &[on("create", "a"), json!({"action": "substract"})]);
    refused().says("step 2: unknown action `substract`");
    tally::write_trace(&workdir, &[on("create", "a"), add("a", 1), add("a", 61)]);
    refused().says("step 3: `add` needs `amount` to be an integer from 1 to 60");
    workdir.write("trace.json", r#"{"version": 1, "probe": "other", "seed": 1}"#);
    refused().says("it is for the probe other, not tally");
    assert!(!workdir.path(".probehost").exists());
}

#[test]
fn a_failure_prints_a_command_that_fails_again() {
    let workdir = Workdir::new();
    let run = [
        "run",
        &fixture("tally"),
        "--target",
        &tally::target(),
        "--out",
        "my runs",
        "--set",
        "strict=false",
    ];
    let campaign =
        workdir.probehost(&[&run[..], &["--seeds", "1..99", "--fail-fast", "--json"]].concat());
    let seed = campaign.results().last().unwrap()["seed"].to_string();
    let first =
        workdir.probehost(&[&run[..], &["--seed", &seed]].concat()).exits(1).says("FAIL tally");
    let again =
        first.stdout.lines().find_map(|line| line.strip_prefix("  again   probehost ")).unwrap();
    let again: Vec<_> = again.split(' ').collect();
    workdir.probehost(&again).exits(1).says(&format!("seed {seed} ")).says("total-is-right");
}
