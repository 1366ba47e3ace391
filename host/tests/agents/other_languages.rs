//! The shipped probes that are not in Rust, against the real programs.

use std::fs;

use serde_json::Value;

use crate::support::{Workdir, folder, probe};

#[test]
fn the_typescript_reconnect_probe_fails_only_offline_on_the_release_with_the_bug() {
    let (workdir, probe) = (Workdir::new(), probe("reconnect_child_family_ts"));
    for (release, offline, running) in [
        ("2.0.15", "offline=true", false),
        ("2.0.15", "offline=false", true),
        ("2.1.2", "offline=true", true),
        ("2.2.5", "offline=true", true),
    ] {
        let run = workdir.run(&probe, &["--release", release, "--set", offline]);
        let result = run.exits(if running { 0 } else { 1 }).result();
        assert_eq!(result["facts"]["rootRowRunning"], running, "{release}, {offline}");
    }
}

#[test]
fn the_typescript_gauntlet_is_small_and_finds_the_bug() {
    let probe = probe("stale_running_ts");
    assert!(fs::metadata(&probe).unwrap().len() < 3_000_000);
    let flags = ["--release", "2.0.15", "--seeds", "1..12", "--fail-fast", "--jobs", "1"];
    let mut results = Workdir::new().run(&probe, &flags).exits(1).results();
    assert_eq!(results.pop().unwrap()["failure"]["check"], "picker-matches-active");
    assert!(results.iter().all(|result| result["verdict"] == "pass"), "{results:?}");
}

#[test]
fn one_seed_takes_the_same_steps_in_typescript_and_in_rust() {
    let workdir = Workdir::new();
    let [rust, typescript] = ["stale_running", "stale_running_ts"].map(|name| {
        let run = workdir.run(&probe(name), &["--release", "2.2.5", "--seed", "5"]);
        let trace = workdir.read(folder(&run.exits(0).result()).join("trace.json"));
        serde_json::from_str::<Value>(&trace).unwrap()["steps"].take()
    });
    assert!(rust.is_array());
    assert_eq!(typescript, rust, "a change to one gauntlet must be made to the other");
}

#[test]
fn a_python_probe_needs_no_sdk() {
    let run = |setting| Workdir::new().run(&probe("hello_py"), &["--set", setting]);
    assert_eq!(run("text=héllo").exits(0).result()["facts"]["saved"], "héllo");
    // Vim takes the backspace as a key, so the file differs from what was typed.
    assert_eq!(run("text=ab\u{8}c").exits(1).result()["failure"]["check"], "text-is-saved");
}
