//! A finding stays the same finding, wherever it is taken.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::write_trace;
use crate::harness::{Finish, Harness, PROBEHOST};
use crate::support::{Workdir, folder};
use crate::tally;

#[test]
fn shrinking_does_not_slide_to_another_bug_of_the_same_check() {
    for (with, signature) in
        [("with=", "answer-shows: # rows are too many"), ("with=a flood", "answer-shows: a flood")]
    {
        let harness = Harness::new();
        write_trace(&harness, &["allowed", "withheld", "allowed", "withheld"], &[]);
        let run = harness
            .mischief(&["act=judge-two-bugs", with])
            .args(["--trace", "trace.json"])
            .finish();
        let result = run.exits(1).result();
        assert_eq!(result["failure"]["signature"], signature);
        let shrunk = harness.probehost(&[
            "shrink",
            result["dir"].as_str().unwrap(),
            "--json",
            "-o",
            "r.wasm",
        ]);
        let shrunk = shrunk.exits(0).result();
        assert_eq!(
            (&shrunk["words"], &shrunk["signature"]),
            (&json!(["1. withheld"]), &json!(signature))
        );
    }
}

#[test]
fn a_summary_tells_two_bugs_of_one_check_apart() {
    let harness = Harness::new();
    let campaign = harness
        .mischief(&["act=judge-two-bugs"])
        .args(["--seeds", "1..16", "--steps", "2"])
        .finish();
    let summary = campaign
        .exits(1)
        .says("answer-shows: nothing is there")
        .says("answer-shows: # rows are too many");
    assert_eq!(summary.stderr.matches("failed  answer-shows").count(), 2);
}

#[test]
fn a_run_folder_from_another_machine_is_shrunk_with_what_is_here() {
    let workdir = Workdir::new();
    tally::write_failing_trace(&workdir);
    tally::build(&workdir, "there/tally.sh", "buggy");
    let run = tally::run(
        &workdir,
        &["--trace", "trace.json", "--bin", "there/tally.sh", "--expose", "there"],
    );
    let run = folder(&run.exits(1).result()).display().to_string();
    fs::rename(workdir.path("there"), workdir.path("here")).unwrap();
    let shrink = |flags: &[&str]| {
        workdir.probehost(&[&["shrink", &run, "-o", "repro.wasm"], flags].concat())
    };
    shrink(&[]).exits(125).says("--bin");
    shrink(&["--release", "1.0.0"]).exits(125).says("no [release]");
    shrink(&["--release", "1.0.0", "--dev", "here"]).exits(2);
    let shrunk = shrink(&["--bin", "here/tally.sh", "--isolation", "required", "--expose", "here"]);
    shrunk.exits(0).says("reproduced in 10 of 10").says("--isolation required --expose");
}

#[test]
fn shrink_refuses_a_folder_for_its_file_before_it_starts() {
    let workdir = Workdir::new();
    tally::write_failing_trace(&workdir);
    let run = tally::run(&workdir, &["--trace", "trace.json"]).exits(1).result();
    for output in [".probehost", "new/"] {
        let refused = workdir.probehost(&["shrink", run["dir"].as_str().unwrap(), "-o", output]);
        assert!(!refused.exits(2).says("it is a folder").stderr.contains("shrinking"));
    }
}

#[test]
fn a_shell_reads_the_again_line_back_exactly() {
    let harness = Harness::new();
    let with = "one  \n  it's \"two\" $HOME `x` \\ é\t\r\u{1b}[0m\n";
    let mut first = harness.program(PROBEHOST);
    first.args(["run", "mischief.wasm", "--target", "shell.toml", "--set", "act=say", "--set"]);
    let printed = first.arg(format!("with={with}")).finish().exits(1).stdout;
    let again = printed.split_once("\n  again   ").unwrap().1.split_once("\n  shrink  ").unwrap().0;
    let folder = Path::new(PROBEHOST).parent().unwrap().display();
    let script = format!("PATH='{folder}':$PATH; {again} --json");
    let result = harness.program("sh").args(["-c", &script]).finish().exits(1).result();
    assert_eq!(result["failure"]["check"], with);
}
