//! A small gauntlet and random traces, for tests.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Gauntlet, Step, Trace};

pub fn gauntlet() -> Gauntlet {
    serde_json::from_value(json!({"steps": 20, "last": "verify", "actions": [
        {"name": "open", "words": "open {file}", "weight": 2, "arguments": [{"name": "file", "type": "new"}]},
        {"name": "write", "weight": 2, "optional": true, "arguments": [
            {"name": "file", "type": "reference"},
            {"name": "mode", "type": "choice", "choices": ["plain", "sync"]},
            {"name": "size", "type": "integer", "min": 1, "max": 100}]},
        {"name": "crash", "weight": 1, "optional": true},
        {"name": "verify", "weight": 1}]}))
    .unwrap()
}

pub fn step(action: &str, arguments: Value) -> Step {
    Step::new(action, serde_json::from_value(arguments).unwrap())
}

pub fn trace(steps: Vec<Step>) -> Trace {
    Trace::new("files", 1, Default::default()).with_steps(steps)
}

pub fn traces() -> impl Strategy<Value = Trace> {
    let values = || {
        let value = prop_oneof![any::<i32>().prop_map(Value::from), ".*".prop_map(Value::from)];
        prop::collection::btree_map(".*", value, 0..3)
    };
    let steps = (".*", values()).prop_map(|(action, arguments)| Step::new(action, arguments));
    (".*", any::<u64>(), values(), prop::collection::vec(steps, 0..5)).prop_map(
        |(probe, seed, parameters, steps)| Trace::new(&probe, seed, parameters).with_steps(steps),
    )
}
