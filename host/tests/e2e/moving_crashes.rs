//! A crash on overwritten memory moves as it shrinks. That is one finding, while two bugs are two.

use std::fs;

use serde_json::json;

use crate::findings::record;
use crate::harness::Harness;

/// How many steps each finding has, once a hunt has shrunk a crash of `fixtures/stray_write.c`.
fn steps_of_findings(places: &str) -> Vec<usize> {
    let harness = Harness::new();
    harness.compile("stray_write");
    let keys = format!("ʘ{}ʘ", "a".repeat(100));
    let press = |key: char| json!({"action": "press", "arguments": {"key": key}});
    let steps = Vec::from_iter(keys.chars().map(press));
    let text = json!({"version": 1, "check": "no-crash", "rate": {"failures": 10, "runs": 10},
        "may_shrink": true, "found_on": {"name": "app", "version": "1"},
        "target": {"command": ["./app", places]},
        "trace": {"version": 4, "probe": "explore", "seed": 1, "steps": steps}});
    fs::create_dir(harness.path("findings")).unwrap();
    harness.write("findings/crash.probe.json", text.to_string());
    let hunt = ["hunt", "--for", "1s", "--probe", "explore", "--isolation", "required"];
    harness.probehost(&[&hunt[..], &["--", "./app", places]].concat()).exits(1);
    let record = record(&harness);
    let findings = record["findings"].as_array().unwrap().iter();
    findings.map(|it| it["steps"].as_array().unwrap().len()).collect()
}

#[test]
fn a_crash_in_many_places_is_one_short_finding() {
    let steps = steps_of_findings("7");
    assert!(matches!(steps[..], [..=10]), "{steps:?}");
}

#[test]
fn a_second_crash_that_fewer_steps_meet_is_a_finding_of_its_own() {
    let steps = steps_of_findings("2");
    assert!(matches!(steps[..], [..=10, ..=10]), "{steps:?}");
}
