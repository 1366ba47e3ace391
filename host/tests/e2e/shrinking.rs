//! From a failing run to a one-file reproduction.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Workdir, fixture, folder};
use crate::tally;

fn smallest() -> Value {
    json!(["1. create counter-2", "2. add 50 to counter-2", "3. clear counter-2", "4. verify"])
}

/// Runs the failing trace, and gives its folder.
fn failing_run(workdir: &Workdir, args: &[&str]) -> String {
    tally::write_failing_trace(workdir);
    let run =
        ["run", &fixture("tally"), "--target", &tally::target(), "--trace", "trace.json", "--json"];
    folder(&workdir.probehost(&[&run[..], args].concat()).exits(1).result()).display().to_string()
}

#[test]
fn a_failure_shrinks_to_a_file_that_replays_and_can_be_shrunk_again() {
    let workdir = Workdir::new();
    // With `strict`, the shortest traces end in error, which must not count as failing.
    let run = failing_run(&workdir, &["--set", "strict=true"]);
    let shrunk =
        workdir.probehost(&["shrink", &run, "--json", "-o", "repro.wasm"]).exits(0).result();
    assert_eq!(
        (&shrunk["words"], &shrunk["reproduced"], &shrunk["runs"]),
        (&smallest(), &json!(10), &json!(10))
    );
    workdir
        .probehost(&["inspect", "repro.wasm"])
        .exits(0)
        .says("2. add 50 to counter-2")
        .says("strict=true");

    let replayed = workdir.run("repro.wasm", &["--target", &tally::target()]).exits(1).result();
    assert_eq!(
        (&replayed["steps"], &replayed["failure"]["check"]),
        (&json!(4), &json!("total-is-right"))
    );
    tally::build(&workdir, "fixed.sh", "fixed");
    workdir
        .run("repro.wasm", &["--target", &tally::target(), "--bin", "fixed.sh"])
        .exits(0)
        .says("failed total-is-right on tally buggy");

    let again =
        workdir.probehost(&["shrink", folder(&replayed).to_str().unwrap(), "-o", "again.wasm"]);
    again.exits(0).says("3. clear counter-2").says("reproduced in 10 of 10 runs");
    assert_eq!(
        std::fs::read(workdir.path("again.wasm")).unwrap(),
        std::fs::read(workdir.path("repro.wasm")).unwrap()
    );
}

#[test]
fn a_bug_that_shows_every_other_time_shrinks_as_far() {
    let workdir = Workdir::new();
    // The coin outlives each run, which takes a target that is not confined.
    let run = failing_run(
        &workdir,
        &["--isolation", "off", "--set", &format!("coin={}", workdir.path("coin").display())],
    );
    let shrunk = workdir
        .probehost(&["shrink", &run, "--jobs", "1", "--json", "-o", "repro.wasm"])
        .exits(0)
        .result();
    assert_eq!(
        (&shrunk["words"], &shrunk["reproduced"], &shrunk["runs"]),
        (&smallest(), &json!(5), &json!(10))
    );
}

#[test]
fn at_the_budget_the_best_so_far_is_written() {
    let workdir = Workdir::new();
    let run = failing_run(&workdir, &[]);
    workdir
        .probehost(&["shrink", &run, "--budget", "1ms", "-o", "repro.wasm"])
        .exits(0)
        .says("10 steps of 10")
        .says("stopped early");
    workdir.run("repro.wasm", &["--target", &tally::target()]).exits(1);
}

#[test]
fn on_an_interrupt_the_best_so_far_is_written() {
    let workdir = Workdir::new();
    let run = failing_run(&workdir, &[]);
    let mut command = workdir.command(["shrink", &run, "--jobs", "1", "-o", "repro.wasm"]);
    let mut shrink = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(shrink.stderr.take().unwrap()).lines().map(Result::unwrap);
    progress.find(|line| line.contains("steps after")).unwrap();
    kill(Pid::from_raw(shrink.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(shrink.wait().unwrap().code(), Some(0));
    let replayed = workdir.run("repro.wasm", &["--target", &tally::target()]).exits(1).result();
    assert!(replayed["steps"].as_u64().unwrap() < 10);
}

#[test]
fn a_run_that_passed_cannot_be_shrunk() {
    let workdir = Workdir::new();
    let passed = folder(&tally::run(&workdir, &["--steps", "1"]).exits(0).result());
    workdir
        .probehost(&["shrink", passed.to_str().unwrap(), "-o", "repro.wasm"])
        .exits(2)
        .says("verdict is pass");
    assert!(!workdir.path("repro.wasm").exists());
}
