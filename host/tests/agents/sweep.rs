//! `sweep` on the real OpenCode, narrowed to a few faults, and what can be done with a finding.

use serde_json::{Value, json};

use crate::support::{Workdir, folder, probe};

const LATEST: [&str; 2] = ["--release", "2.2.5"];
const PROMPT: &str = "/api/session/{id}/prompt";

#[test]
fn a_sweep_confirms_a_bug_that_its_trace_and_its_packed_file_reproduce() {
    let (workdir, everyday) = (Workdir::new(), probe("everyday"));
    let sweep = ["sweep", &everyday, "--json", "--isolation", "required", "--jobs", "2"];
    let only = ["--only", "^drop-.* POST .*/prompt in second prompt$"];
    let swept = workdir.probehost(&[&sweep[..], &LATEST, &only].concat()).exits(1);

    let row = swept.stderr.lines().find(|line| line.starts_with(&format!("  POST {PROMPT}")));
    let cells: Vec<_> = row.expect(&swept.stderr).split_whitespace().skip(2).collect();
    assert_eq!(cells, ["pass", "FAIL", "1", "-", "-", "-"]);
    let results = swept.results();
    assert_eq!((&results[0]["verdict"], &results[0]["faults"]), (&json!("pass"), &Value::Null));
    let (failed, passed): (Vec<_>, Vec<_>) =
        results[1..].iter().partition(|result| result["verdict"] == "fail");
    let fault = |action, confirmed| {
        json!({"action": action, "method": "POST", "path": PROMPT, "phase": "second prompt",
            "link": "tui", "occurrence": 1, "fired": true, "confirmed": confirmed})
    };
    let faults =
        |runs: &[&Value]| Value::from_iter(runs.iter().map(|run| run["faults"][0].clone()));
    assert_eq!(faults(&passed), json!([fault("drop-request", false)]));
    assert_eq!(
        faults(&failed),
        json!([fault("drop-response", true), fault("drop-response", true)])
    );

    let finding = folder(failed[0]).display().to_string();
    let trace = ["--trace", &format!("{finding}/trace.json")];
    let replayed = workdir.run(&everyday, &[LATEST, trace].concat());
    workdir.probehost(&["shrink", &finding, "--budget", "1s", "-o", "repro.wasm"]).exits(0);
    for run in [replayed, workdir.run("repro.wasm", &LATEST)] {
        let result = run.exits(1).says("took effect 2 times").result();
        assert_eq!(result["failure"]["check"], "took-effect-once");
        assert_eq!(result["faults"][0]["fired"], true);
    }
}
