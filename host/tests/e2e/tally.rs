//! The small fixture target with a planted bug, and a trace that finds it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Finished, Workdir, fixture, source};

pub fn target() -> String {
    source("fixtures/tally/target.toml")
}

pub fn run(workdir: &Workdir, args: &[&str]) -> Finished {
    workdir.run(&fixture("tally"), &[&["--target", &target()], args].concat())
}

/// Writes a copy of the program that gives this version. Only `buggy` has the bug.
pub fn build(workdir: &Workdir, path: &str, version: &str) {
    let script = fs::read_to_string(source("fixtures/tally/tally.sh")).unwrap();
    let file = workdir.write(path, script.replace("VERSION=buggy", &format!("VERSION={version}")));
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn on(action: &str, counter: &str) -> Value {
    json!({"action": action, "arguments": {"counter": counter}})
}

pub fn add(counter: &str, amount: u32) -> Value {
    json!({"action": "add", "arguments": {"counter": counter, "amount": amount}})
}

pub fn write_trace(workdir: &Workdir, steps: &[Value]) {
    workdir.write(
        "trace.json",
        json!({"version": 1, "probe": "tally", "seed": 7, "steps": steps}).to_string(),
    );
}

/// The bug among other steps.
pub fn write_failing_trace(workdir: &Workdir) {
    let (a, b) = ("counter-1", "counter-2");
    let steps = [
        on("create", a),
        add(a, 3),
        on("create", b),
        add(b, 58),
        add(a, 9),
        on("clear", a),
        add(b, 2),
        on("clear", b),
        add(a, 4),
    ];
    write_trace(workdir, &steps);
}
