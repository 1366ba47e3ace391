//! Keeps the two SDKs from drifting: each runs the scenarios of `parity.txt`.

use std::collections::BTreeSet;

use serde_json::{Deserializer, Value, json};

use crate::compatibility::functions;
use crate::support::{Workdir, fixture, folder, source};

struct Row {
    /// The function, and then its arguments.
    call: Vec<Value>,
    expected: Value,
}

fn scenarios() -> impl Iterator<Item = (&'static str, Vec<Row>)> {
    let row = |line: &str| {
        let (call, expected) = line.split_once(" => ").unwrap_or((line, "null"));
        let (function, arguments) = call.split_once(' ').unwrap_or((call, ""));
        let arguments = Deserializer::from_str(arguments).into_iter().map(|it| it.expect(line));
        let call = [json!(function)].into_iter().chain(arguments).collect();
        Row { call, expected: expected.parse().expect(line) }
    };
    include_str!("parity.txt").split("\n== ").skip(1).map(move |scenario| {
        let (name, rows) = scenario.split_once('\n').unwrap();
        (name, rows.lines().map(row).collect())
    })
}

/// Checks each row, and gives what else the run left that the SDKs must agree on.
fn run(probe: &str, name: &str, rows: &[Row]) -> Value {
    let target = if name == "an agent" { "toy_agent.toml" } else { "mischief/target.toml" };
    let (workdir, target) = (Workdir::new(), source(&format!("fixtures/{target}")));
    let calls = format!("calls={}", Value::from_iter(rows.iter().map(|row| row.call.clone())));
    let result = workdir
        .run(&fixture(probe), &["--target", &target, "--seed", "1", "--set", &calls])
        .result();
    for (index, Row { call, expected }) in rows.iter().enumerate() {
        let outcome = result["facts"].get(index.to_string());
        assert_eq!(outcome, Some(expected), "{probe}, {name}: {}\n{result:#}", json!(call));
    }
    let proof: Value = workdir.read(folder(&result).join("proof.json")).parse().unwrap();
    let timeline = workdir.read(folder(&result).join("timeline.jsonl"));
    let events = timeline.lines().map(|line| line.parse::<Value>().unwrap());
    let told =
        events.filter(|it| ["log", "mark", "screenshot"].iter().any(|kind| it["kind"] == *kind));
    // That one tells of the machine's load at the time, which no SDK has a part in.
    let warnings = result["warnings"].as_array().into_iter().flatten().flat_map(Value::as_str);
    let warnings = Vec::from_iter(warnings.filter(|it| !it.contains("starved of CPU")));
    json!({
        "verdict": result["verdict"], "signature": result["failure"]["signature"],
        "timed_out": result["failure"]["timed_out"],
        "facts": result["facts"], "coverage": result["coverage"], "warnings": warnings,
        "attachments": proof["attachments"],
        "told": Vec::from_iter(told.map(|it| json!([it["text"], it["name"]]))),
    })
}

#[test]
fn both_sdks_give_each_scenarios_outcomes() {
    for (name, rows) in scenarios() {
        let [rust, typescript] = ["parity", "parity_ts"].map(|probe| run(probe, name, &rows));
        assert_ne!(rust["verdict"], "error", "{name}");
        assert_eq!(rust["timed_out"] == true, name == "a wait of its own", "{name}");
        assert_eq!(rust, typescript, "{name}");
    }
}

#[test]
fn every_function_of_the_wit_is_in_a_scenario() {
    let rows = scenarios().flat_map(|(_, rows)| rows);
    let called = BTreeSet::from_iter(rows.map(|row| row.call[0].as_str().unwrap().to_owned()));
    let all = functions(source("wit").as_ref());
    assert!(all.contains("terminal.press"));
    assert_eq!(Vec::from_iter(all.difference(&called)), [""; 0], "add these to parity.txt");
}
