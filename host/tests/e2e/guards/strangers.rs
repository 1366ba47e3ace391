//! Where there are no namespaces, only a probe that is known to be no stranger's runs by default.

use crate::harness::{Finish, Harness, NO_NAMESPACES, RUNS, mischief};
use crate::support::folder;

#[test]
fn a_file_that_is_not_shipped_runs_unconfined_only_when_asked() {
    let harness = Harness::new();
    let tui = format!("tui=touch {}; echo ready; cat", harness.path("canary").display());
    let refused = mischief(harness.inside(NO_NAMESPACES), "auto", &[&tui]).finish().exits(125);
    refused.says("sysctl").says("--isolation off");
    assert!(!harness.path("canary").exists() && harness.list(RUNS).is_empty());
    mischief(harness.inside(NO_NAMESPACES), "off", &[&tui]).finish().exits(0);
    assert!(harness.path("canary").exists());
}

#[test]
fn a_shipped_probe_runs_with_one_warning_and_its_reproduction_is_refused() {
    let harness = Harness::new();
    let unconfined = |words: &[&str]| harness.inside(NO_NAMESPACES).args(words).finish();
    harness.probehost(&["list", "--save", "shipped"]).exits(0);
    for name in ["terminal_manners", "shipped/terminal_manners.wasm"] {
        let ran = unconfined(&[
            "run", name, "--target", "vim", "--steps", "1", "--seeds", "1..2", "--jobs", "2",
            "--json",
        ])
        .exits(0);
        assert_eq!(ran.stderr.matches("WITHOUT isolation").count(), 1, "{}", ran.stderr);
        let results = ran.says("closed loopback port").results();
        assert_eq!(Vec::from_iter(results.iter().map(|it| &it["isolation"])), ["none"; 2]);
        assert!(
            harness.read(folder(&results[0]).join("run.json")).contains(r#""isolation": "none""#)
        );
    }

    let live = |words: &[&str]| {
        harness
            .command([&["live"], words].concat())
            .env("PROBEHOST_CACHE", harness.path("cache"))
            .finish()
    };
    let start = live(&["start", "--target", "vim"]);
    live(&["stop"]);
    start.exits(0);
    live(&["save", "saved.wasm"]).exits(0);
    unconfined(&["run", "saved.wasm"]).exits(125).says("--isolation off");
    harness.assert_no_temporary_folder();
}
