//! Runs that tested nothing.

use serde_json::{Value, json};

use super::write_trace;
use crate::harness::{Finish, Harness, PROBEHOST, SERVE, error_of};
use crate::support::{Finished, Workdir, fixture, folder, source};
use crate::tally::{self, add, on};

fn dropped(link: &str, path: &str, occurrence: u32) -> Value {
    json!({"link": link, "method": "POST", "path": path, "occurrence": occurrence, "action": "drop-request"})
}

/// Replays the faults against a TUI that posts to each of the URLs.
fn replay(faults: &[Value], urls: &[&str]) -> Finished {
    let harness = Harness::new();
    write_trace(&harness, &[], faults);
    let tui = format!("tui=perl ask.pl POST {}; echo ready; cat", urls.join(" POST "));
    harness.mischief(&[SERVE, &tui, "act=tui-read"]).args(["--trace", "trace.json"]).finish()
}

#[test]
fn a_fault_that_never_fires_is_an_error_that_names_the_nearest_requests() {
    let urls = ["$SERVER/far/away", "$SERVER/orders/send"];
    let result = replay(&[dropped("tui", "/order/send", 1)], &urls).exits(125).result();
    let lines: Vec<_> = error_of(&result).lines().collect();
    assert!(lines[0].ends_with("drop-request POST /order/send in set-up"), "{lines:?}");
    assert_eq!(lines[2], "  POST /orders/send on tui-1 in set-up, 1 time");
    assert_eq!(result["faults"][0]["fired"], false);
}

#[test]
fn each_fault_hits_its_own_link_and_occurrence_and_all_must_fire() {
    let faults = [
        dropped("tui-1", "/a", 2),
        dropped("model", "/v1/chat/completions", 1),
        dropped("mcp", "/mcp", 1),
    ];
    let urls = [
        "$SERVER/a",
        "$SERVER/a",
        "$SERVER/a",
        "$MODEL/chat/completions",
        "$MODEL/chat/completions",
        "$MCP",
    ];
    let result = replay(&faults, &urls).exits(0).says("200 599 200 599 400 599 asked").result();
    assert_eq!(result["faults"][1]["link"], "model");
    replay(&faults, &urls[..5]).exits(125).says("drop-request POST /mcp on mcp in set-up");
}

#[test]
fn a_sweep_in_which_no_fault_fires_is_an_error() {
    let harness = Harness::new();
    // The route is new in each run.
    let tui = "tui=perl ask.pl GET $SERVER/$(date +%N); echo ready; cat";
    let mut sweep = harness.program(PROBEHOST);
    sweep.args(["sweep", "mischief.wasm", "--target", "shell.toml", "--isolation", "required"]);
    let swept = sweep.args(["--set", SERVE, "--set", tui, "--set", "act=steps"]).finish();
    swept.exits(125).says("UNFIRED").says("0 in error").says("no fault fired");
}

#[test]
fn a_trace_whose_steps_are_all_skipped_is_an_error() {
    let workdir = Workdir::new();
    tally::write_trace(
        &workdir,
        &[add("gone", 5), json!({"action": "verify"}), on("clear", "gone")],
    );
    tally::run(&workdir, &["--trace", "trace.json"])
        .exits(125)
        .says("all skipped")
        .says("add 5 to gone");
}

#[test]
fn a_reproduction_with_a_skipped_step_is_an_error() {
    let harness = Harness::new();
    write_trace(&harness, &["allowed", "withheld"], &[]);
    let failed = harness.mischief(&["act=judge-two-bugs"]).args(["--trace", "trace.json"]).finish();
    let run = folder(&failed.exits(1).result()).display().to_string();
    harness.probehost(&["shrink", &run, "--budget", "1ms", "-o", "mischief.wasm"]).exits(0);
    harness.mischief(&["act=steps"]).finish().exits(125).says("step 2 of the reproduction");
    harness.mischief(&["act=steps"]).args(["--trace", "trace.json"]).finish().exits(0);
}

#[test]
fn a_probe_that_passes_without_taking_its_steps_is_an_error() {
    let harness = Harness::new();
    write_trace(&harness, &["allowed", "allowed"], &[]);
    let run = |act, flags: [&str; 2]| harness.mischief(&[act]).args(flags).finish();
    run("act=pass", ["--trace", "trace.json"]).exits(125).says("never asked for a step");
    for flags in [["--trace", "trace.json"], ["--steps", "2"]] {
        run("act=judge-one-step", flags).exits(125).says("left its loop after 1 step");
    }
    assert_eq!(
        run("act=judge-one-step", ["--steps", "1"]).exits(0).result()["warnings"],
        json!([])
    );
}

#[test]
fn a_seeded_run_that_asks_for_no_step_warns_and_its_campaign_says_so_once() {
    let harness = Harness::new();
    let campaign = harness.mischief(&[]).args(["--seeds", "1..3"]).finish().exits(0);
    let warning = "the probe never asked for a step, so it took none of the seed's";
    let summary =
        campaign.says(&format!("warning {warning}\n          3 runs, seeds 1, 2, 3")).stderr;
    let page = summary.lines().find_map(|line| line.strip_prefix("  page    ")).unwrap();
    assert_eq!(harness.read(page).matches(warning).count(), 1);
}

#[test]
fn a_reproduction_that_was_found_with_a_target_file_needs_it() {
    let workdir = Workdir::new();
    // It has the name of a built-in target, which must not take its place.
    let text = "version = 1\nname = 'vim'\nenv.OWN = '1'\n# my own\n";
    workdir.write("my.toml", text);
    let found = |target| {
        let run = workdir.run(
            &fixture("mischief"),
            &["--target", target, "--set", "act=say", "--set", "with=bug"],
        );
        let run = folder(&run.exits(1).result()).display().to_string();
        workdir.probehost(&["shrink", &run, "-o", "repro.wasm"]).exits(0);
    };
    found("my.toml");
    workdir.run("repro.wasm", &[]).exits(2).says("--target").says("--save-target");
    let save = || workdir.probehost(&["inspect", "repro.wasm", "--save-target", "saved.toml"]);
    save().exits(0).says("# my own");
    save().exits(2).says("saved.toml");
    assert_eq!(workdir.read("saved.toml"), text);
    workdir.run("repro.wasm", &["--target", "saved.toml"]).exits(1);

    found("vim");
    assert_eq!(workdir.run("repro.wasm", &[]).exits(1).result()["target"]["name"], "vim");
}

#[test]
fn a_failure_that_never_comes_back_is_not_shrunk() {
    let workdir = Workdir::new();
    tally::write_failing_trace(&workdir);
    tally::build(&workdir, "tally.sh", "buggy");
    let run =
        tally::run(&workdir, &["--trace", "trace.json", "--bin", "tally.sh"]).exits(1).result();
    tally::build(&workdir, "tally.sh", "fixed");
    let shrink = ["shrink", run["dir"].as_str().unwrap(), "-o", "repro.wasm"];
    workdir.probehost(&shrink).exits(125).says("never came back in 12 replays");
    assert!(!workdir.path("repro.wasm").exists());
    workdir
        .probehost(&[&shrink[..], &["--bin", &source("fixtures/tally/tally.sh")]].concat())
        .exits(0);
}
