//! Traces from releases in which an agent step's arguments were phrases. The files in `agent_traces/`
//! were written by such a release.

use std::collections::BTreeMap;

use probehost::format::trace::{Domain, Gauntlet, Step};
use serde_json::{Value, json};

use crate::support::{Workdir, folder, source};

#[test]
fn an_old_trace_replays_with_ids() {
    let workdir = Workdir::new();
    workdir.write_toy_agent(&[]);
    let stored = source("host/tests/e2e/agent_traces/seed_4.json");
    let result = workdir
        .run("agent_gauntlet", &["--target", "toy.toml", "--trace", &stored])
        .exits(0)
        .result();
    let replayed: Value = workdir.read(folder(&result).join("trace.json")).parse().unwrap();
    assert_eq!(result["steps"], 6);
    assert_eq!(
        replayed["steps"][1]["arguments"],
        json!({"answer": "command", "when": "result", "fault": "status-500"})
    );
}

#[test]
fn every_old_phrase_becomes_an_id_in_the_same_order() {
    let mut inspected =
        Workdir::new().probehost(&["inspect", "agent_gauntlet", "--json"]).exits(0).result();
    let gauntlet: Gauntlet = serde_json::from_value(inspected["gauntlet"].take()).unwrap();
    let stored: BTreeMap<String, BTreeMap<String, Vec<String>>> =
        serde_json::from_str(include_str!("agent_traces/choices.json")).unwrap();
    for (action, arguments) in stored {
        for (name, phrases) in arguments {
            let respell = |phrase: &String| {
                let arguments = BTreeMap::from([(name.clone(), json!(phrase))]);
                let mut step = Step::new(&action, arguments);
                gauntlet.respell(&mut step);
                step.arguments[&name].as_str().unwrap().to_owned()
            };
            let argument = gauntlet.action(&action).unwrap().argument(&name).unwrap();
            let Domain::Choice { choices } = &argument.domain else { panic!("{argument:?}") };
            let ids = Vec::from_iter(phrases.iter().map(respell));
            assert_eq!(ids, Vec::from_iter(choices.iter().filter(|it| ids.contains(it)).cloned()));
        }
    }
}
