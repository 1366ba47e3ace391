//! From a failing run to a one-file reproduction.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Desk, fixture, folder};
use crate::tally;

fn smallest() -> Value {
    json!(["1. create counter-2", "2. add 50 to counter-2", "3. clear counter-2", "4. verify"])
}

/// Runs the failing trace, and gives its folder.
fn failing_run(desk: &Desk, args: &[&str]) -> String {
    tally::write_failing_trace(desk);
    let run =
        ["run", &fixture("tally"), "--target", &tally::target(), "--trace", "trace.json", "--json"];
    folder(&desk.probehost(&[&run[..], args].concat()).exits(1).result()).display().to_string()
}

#[test]
fn a_failure_shrinks_to_a_file_that_replays_and_can_be_shrunk_again() {
    let desk = Desk::new();
    // With `strict`, the shortest traces end in error, which must not count as failing.
    let run = failing_run(&desk, &["--set", "strict=true"]);
    let shrunk = desk.probehost(&["shrink", &run, "--json", "-o", "repro.wasm"]).exits(0).result();
    assert_eq!(
        (&shrunk["words"], &shrunk["reproduced"], &shrunk["runs"]),
        (&smallest(), &json!(10), &json!(10))
    );
    desk.probehost(&["inspect", "repro.wasm"])
        .exits(0)
        .says("2. add 50 to counter-2")
        .says("strict=true");

    let replayed = desk.run("repro.wasm", &["--target", &tally::target()]).exits(1).result();
    assert_eq!(
        (&replayed["steps"], &replayed["failure"]["check"]),
        (&json!(4), &json!("total-is-right"))
    );
    tally::build(&desk, "fixed.sh", "fixed");
    desk.run("repro.wasm", &["--target", &tally::target(), "--bin", "fixed.sh"])
        .exits(0)
        .says("failed total-is-right on tally buggy");

    let again =
        desk.probehost(&["shrink", folder(&replayed).to_str().unwrap(), "-o", "again.wasm"]);
    again.exits(0).says("3. clear counter-2").says("reproduced in 10 of 10 runs");
    assert_eq!(
        std::fs::read(desk.path("again.wasm")).unwrap(),
        std::fs::read(desk.path("repro.wasm")).unwrap()
    );
}

#[test]
fn a_bug_that_shows_every_other_time_shrinks_as_far() {
    let desk = Desk::new();
    // The coin outlives each run, which takes a target that is not confined.
    let run = failing_run(
        &desk,
        &["--isolation", "off", "--set", &format!("coin={}", desk.path("coin").display())],
    );
    let shrunk = desk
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
    let desk = Desk::new();
    let run = failing_run(&desk, &[]);
    desk.probehost(&["shrink", &run, "--budget", "1ms", "-o", "repro.wasm"])
        .exits(0)
        .says("10 steps of 10")
        .says("stopped early");
    desk.run("repro.wasm", &["--target", &tally::target()]).exits(1);
}

#[test]
fn on_an_interrupt_the_best_so_far_is_written() {
    let desk = Desk::new();
    let run = failing_run(&desk, &[]);
    let mut command = desk.command(["shrink", &run, "--jobs", "1", "-o", "repro.wasm"]);
    let mut shrink = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(shrink.stderr.take().unwrap()).lines().map(Result::unwrap);
    progress.find(|line| line.contains("steps after")).unwrap();
    kill(Pid::from_raw(shrink.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(shrink.wait().unwrap().code(), Some(0));
    let replayed = desk.run("repro.wasm", &["--target", &tally::target()]).exits(1).result();
    assert!(replayed["steps"].as_u64().unwrap() < 10);
}

#[test]
fn a_run_that_passed_cannot_be_shrunk() {
    let desk = Desk::new();
    let passed = folder(&tally::run(&desk, &["--steps", "1"]).exits(0).result());
    desk.probehost(&["shrink", passed.to_str().unwrap(), "-o", "repro.wasm"])
        .exits(2)
        .says("verdict is pass");
    assert!(!desk.path("repro.wasm").exists());
}
