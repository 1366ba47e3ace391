//! A verdict stands without a person reading the evidence.

mod explanations;
mod false_failures;
mod false_passes;
mod identity;
mod later_builds;
mod starvation;
mod timeouts;

use serde_json::{Value, json};

use crate::harness::Harness;

/// Writes `trace.json` for `mischief`.
fn write_trace(harness: &Harness, actions: &[&str], faults: &[Value]) {
    let steps = Vec::from_iter(actions.iter().map(|action| json!({"action": action})));
    let trace =
        json!({"version": 2, "probe": "mischief", "seed": 1, "steps": steps, "faults": faults});
    harness.write("trace.json", trace.to_string());
}

/// The message of a result whose verdict must be `fail`.
#[track_caller]
fn failure_of(result: &Value) -> &str {
    assert_eq!(result["verdict"], "fail", "{result:#}");
    result["failure"]["message"].as_str().unwrap()
}
