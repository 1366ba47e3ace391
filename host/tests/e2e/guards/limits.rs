//! Each limit ends a run that goes over it, and names itself and how to raise it.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{Finish, Harness, SERVE, descendants, error_of};
use crate::support::folder;

#[track_caller]
fn assert_reaches(name: &str, value: &str, settings: &[&str]) {
    let harness = Harness::new();
    let ran = harness.mischief(settings).args(["--limit", &format!("{name}={value}")]).finish();
    let result = ran.exits(125).result();
    let told = format!("the `{name}` limit of {value} was reached; raise it with --limit {name}=");
    assert!(error_of(&result).contains(&told), "{result:#}");
    harness.assert_no_temporary_folder();
}

/// As [`assert_reaches`], for an act that is modest enough to pass with the default.
#[track_caller]
fn assert_reaches_only_when_lowered(name: &str, value: &str, settings: &[&str]) {
    assert_reaches(name, value, settings);
    Harness::new().mischief(settings).finish().exits(0);
}

#[test]
fn a_probe_file_over_the_limit_is_refused() {
    let ran = Harness::new().mischief(&[]).args(["--limit", "probe-size=1KiB"]).finish();
    ran.exits(2).says("mischief.wasm is too large").says("--limit probe-size=2KiB");
}

#[test]
fn guest_memory_is_limited() {
    assert_reaches_only_when_lowered("memory", "32MiB", &["act=hog"]);
}

#[test]
fn printing_and_logging_are_limited() {
    assert_reaches("output", "64KiB", &["act=print"]);
    assert_reaches("output", "64KiB", &["act=log"]);
}

#[test]
fn open_terminals_are_limited_unless_raised() {
    assert_reaches("terminals", "20", &["act=terminals"]);
    Harness::new().mischief(&["act=terminals"]).finish().exits(125).says("`terminals` limit of 16");
}

#[test]
fn handles_are_limited_in_the_rig_and_in_wasi() {
    assert_reaches("handles", "50", &["act=routes"]);
    assert_reaches("handles", "0", &["act=print"]);
}

#[test]
fn an_http_body_is_limited() {
    assert_reaches_only_when_lowered("http-body", "1MiB", &[SERVE, "act=get", "with=/large"]);
}

#[test]
fn one_calls_arguments_are_limited() {
    assert_reaches_only_when_lowered("http-body", "1MiB", &["act=large-argument"]);
}

#[test]
fn the_scripts_that_the_host_keeps_are_limited() {
    assert_reaches("input", "4MiB", &["act=large-routes"]);
}

#[test]
fn small_arguments_cannot_swell_to_fill_the_hosts_memory() {
    let harness = Harness::new();
    let mut command = harness.mischief(&[SERVE, "tui=echo ready; cat", "act=tui-regexes"]);
    let ran = command.args(["--limit", "memory=16MiB", "--limit", "host-memory=64MiB"]).finish();
    let result = ran.exits(125).says("the `host-memory` limit of 64MiB was reached").result();
    assert_eq!(result["facts"]["began"], true);
}

#[test]
fn the_bytes_that_a_proxy_holds_are_limited() {
    let tui = "tui=echo ready; read go; perl -MIO::Socket::INET -e \
        '$s = IO::Socket::INET->new(q(127.0.0.1:{proxy_port})); print $s q(x) x 1e6; sleep'; cat";
    assert_reaches("proxy-buffer", "64KiB", &[SERVE, tui, "act=tui-blackhole"]);
}

#[test]
fn workspace_writes_are_limited() {
    assert_reaches_only_when_lowered("workspace", "64KiB", &["act=write", "with=file"]);
}

#[test]
fn a_long_verdict_is_clipped_and_stays_a_failure() {
    let ran = Harness::new().mischief(&["act=large-verdict"]).finish().exits(1);
    assert!(ran.stdout.len() < 70_000, "{} bytes", ran.stdout.len());
    ran.says("é… (").says(" more bytes)");
}

#[test]
fn only_the_first_skipped_steps_are_warnings() {
    let harness = Harness::new();
    let steps = [json!({"action": "withheld"}), json!({"action": "allowed"})];
    let steps: Vec<_> = steps.iter().cycle().take(200).collect();
    let trace = json!({"version": 1, "probe": "mischief", "seed": 1, "steps": steps});
    harness.write("trace.json", trace.to_string());
    let ran = harness.mischief(&["act=steps"]).args(["--trace", "trace.json"]).finish().exits(0);
    let result = ran.says("more steps were skipped, from step 41 on").result();
    assert_eq!((result["warnings"].as_array().unwrap().len(), &result["steps"]), (21, &json!(100)));
}

#[test]
fn evidence_ends_at_its_limit_and_the_run_goes_on() {
    let harness = Harness::new();
    // A single line of "ready" could scroll away before the host has looked.
    let tui = "tui=yes ready | head -c 1000000; echo finished; cat";
    let mut command = harness.mischief(&[tui, "act=tui-until", "with=finished"]);
    let ran = command.args(["--limit", "evidence=64KiB"]).finish().exits(0);
    let result = ran.says("the `evidence` limit of 64KiB was reached").result();
    assert!(harness.read(folder(&result).join("tui-1.cast")).len() <= 64 << 10);
}

#[test]
fn a_flood_of_the_terminal_and_the_log_does_not_stay_in_memory() {
    const FLOOD_MIB: u64 = 64;
    let harness = Harness::new();
    let flood = format!("yes $(printf %0150d 0) | head -c {FLOOD_MIB}M");
    // The server floods first, so both floods are over once the TUI is ready.
    let settings =
        [format!("server={flood}; exec perl serve.pl"), format!("tui={flood}; echo ready; cat")];
    let mut command = harness.mischief(&[&settings[0], &settings[1], "act=wait"]);
    let (running, _) = harness.begin(command.args(["--limit", "evidence=1MiB"]));

    let peak_mib = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10)
    };
    let peak = descendants(running.id()).iter().flat_map(peak_mib).max().unwrap();
    assert!(peak < FLOOD_MIB, "a process of the run grew to {peak} MiB");
    running.signal(Signal::SIGTERM);
    running.finish().exits(130);
}
