use std::fs;
use std::path::Path;

use probehost::format::folder::{FaultResult, RunFolder, RunResult};
use probehost::format::timeline::Outcome;
use probehost::format::trace::FaultAction::{self, *};
use probehost::format::trace::PlantedFault;
use probehost::report::{Summary, SweepTable, compare, views};
use serde_json::json;

use crate::fixture::{Run, fail, folder, manifest};

pub fn result(seed: u64, outcome: Outcome) -> RunResult {
    RunResult { seed, ..RunFolder::without_timeline(Path::new("run"), manifest(), outcome).result }
}

fn faulted(action: FaultAction, fired: bool, confirmed: bool, outcome: Outcome) -> RunResult {
    let planted = PlantedFault::new(action, "POST", "/orders/{id}", Some("checkout"));
    RunResult { faults: vec![FaultResult { planted, fired, confirmed }], ..result(1, outcome) }
}

/// An untouched run, then one route with every kind of cell, then a long one that has one run.
pub fn sweep() -> Vec<RunResult> {
    let mut long = faulted(DropRequest, true, false, Outcome::Pass);
    let fault = &mut long.faults[0].planted;
    *fault = PlantedFault::new(DropRequest, "POST", &"/a-long-path".repeat(5), None);
    vec![
        result(1, Outcome::Pass),
        faulted(DropRequest, true, false, Outcome::Pass),
        faulted(DropResponse, true, false, fail("once", "stored twice")),
        faulted(DropResponse, true, true, fail("once", "stored twice")),
        faulted(LateRequest, false, false, Outcome::Pass),
        faulted(LateResponse, true, false, Outcome::Pass),
        faulted(LateResponse, true, false, fail("fresh", "it is stale")),
        faulted(Status503, true, false, Outcome::error("no <server>\u{1b}[0m\u{ffff}\nlog")),
        long,
    ]
}

#[test]
fn a_summary_groups_failures_errors_repeats_and_coverage() {
    let mut results = vec![
        result(9, fail("common", "on seed 9")),
        result(2, fail("common", "on seed 2")),
        result(2, fail("common", "on seed 2")),
        result(2, Outcome::Pass),
        result(3, fail("a-rare-one", "on three")),
        result(4, Outcome::error("no binary\nlog of four")),
        result(5, Outcome::error("no binary\nlog of five")),
        result(2, Outcome::Pass),
    ];
    results[7].target.version = "2.0".into();
    results[0].coverage = [("a".into(), 2), ("b".into(), 0), ("c".into(), 0)].into();
    results[1].coverage = [("a".into(), 3), ("b".into(), 1), ("c".into(), 0)].into();
    let expected = "8 runs: 2 passed, 4 failed, 2 in error
  failed  common: on seed #
          3 runs, seeds 2, 9
  shrink  probehost shrink run -o repro.wasm
  failed  a-rare-one: on three
          1 run, seed 3
  shrink  probehost shrink run -o repro.wasm
  error   no binary
          2 runs, seeds 4, 5
  repeat  failed 2 of 3: lost_order on 1.0, seed 2
  covered a 5
  covered b 1
  never reached c
  page    all.html";
    assert_eq!(views::text::of(&Summary::of_runs(&results, &[]), "all.html".as_ref()), expected);
}

#[test]
fn a_fault_that_never_fired_is_no_pass_and_a_pass_hides_no_failure() {
    let grid = SweepTable::of(&sweep());
    assert!(
        Summary::of_runs(&sweep(), &[]).headline.ends_with(", 1 with a fault that never fired")
    );
    let expected = "                                                  \
                                                  drop      drop      late      late      status
                                                  request   response  request   response  503
checkout
  POST /orders/{id}                               pass      FAIL 1    unfired   fail? 2   ERROR
set-up
  POST /a-long-path/a-long-path/a-long-path/a-long-path/a-long-path
                                                  pass      -         -         -         -

FAIL: failed, and is a finding    fail?: failed, unconfirmed
unfired: the fault never fired, which is not a pass    -: not run
1: once: stored twice
2: fresh: it is stale
";
    assert_eq!(grid.to_string(), expected);
}

#[test]
fn junit_tells_failures_errors_and_unfired_faults_apart() {
    let path = folder("junit").join("junit.xml");
    views::junit::write(&[&Summary::of_runs(&sweep(), &[])], &path).unwrap();
    let xml = fs::read_to_string(path).unwrap();
    let counts =
        ["<testcase ", "<failure ", "<error ", "<skipped "].map(|it| xml.matches(it).count());
    assert_eq!(counts, [9, 3, 1, 1], "{xml}");
    assert!(xml.contains(r#"<failure message="stored twice" type="once">"#), "{xml}");
    assert!(xml.contains("drop-response POST /orders/{id} in checkout, run 2"), "{xml}");
    assert!(xml.contains("no &lt;server&gt;") && !xml.contains(['\u{1b}', '\u{ffff}']), "{xml}");
}

#[test]
fn a_markdown_table_keeps_its_shape_whatever_the_facts_hold() {
    let (mut before, mut after) = (Run::new("markdown-before"), Run::new("markdown-after"));
    before.manifest.label = Some("<b>old|one".into());
    after.manifest.target.version = "2.0".into();
    before.fact("same", json!(true)).fact("a|b\nc", json!("x|`y`\n"));
    after.fact("new", json!(1)).fact("same", json!(true));
    let runs = [before.end(fail("order-shown", "")), after.end(Outcome::Pass)];
    let expected = r#"| Fact | \<b\>old\|one: shop 1.0 | shop 2.0 |
| --- | --- | --- |
| verdict | **fail** `order-shown` | **pass** |
| `same` | `true` | `true` |
| **`a\|b c`** | `` "x\|`y`\n" `` | not stated |
| **`new`** | not stated | `1` |
"#;
    assert_eq!(compare::markdown(&runs), expected);
}
