//! Traces from releases in which an agent step's arguments were phrases. The files in `agent_traces/`
//! were written by such a release.

use std::collections::BTreeMap;

use probehost::format::trace::{Domain, Gauntlet, Step};
use serde_json::{Value, json};

use crate::support::{Workdir, folder, source};

#[test]
fn an_old_trace_and_its_seed_both_give_the_same_steps_with_ids() {
    let workdir = Workdir::new();
    workdir.write_toy_agent(&[]);
    let stored = source("host/tests/e2e/agent_traces/seed_4.json");
    let steps = |plan: [&str; 2]| {
        let args = [["--target", "toy.toml"], plan].concat();
        let result = workdir.run("agent_gauntlet", &args).exits(0).result();
        workdir.read(folder(&result).join("trace.json")).parse::<Value>().unwrap()["steps"].take()
    };
    let replayed = steps(["--trace", &stored]);
    assert_eq!(
        replayed[1]["arguments"],
        json!({"answer": "command", "when": "result", "fault": "status-500"})
    );
    assert_eq!(replayed, steps(["--seed", "4"]));
}

/// A seed picks a choice by its place in the list, so the places must stay too.
#[test]
fn every_old_phrase_becomes_the_id_in_its_place() {
    let mut inspected =
        Workdir::new().probehost(&["inspect", "agent_gauntlet", "--json"]).exits(0).result();
    let gauntlet: Gauntlet = serde_json::from_value(inspected["gauntlet"].take()).unwrap();
    let stored: BTreeMap<String, BTreeMap<String, Vec<String>>> =
        serde_json::from_str(include_str!("agent_traces/choices.json")).unwrap();
    for (action, arguments) in stored {
        for (name, phrases) in arguments {
            let respell = |phrase: &String| {
                let arguments = BTreeMap::from([(name.clone(), json!(phrase))]);
                let mut step = Step { action: action.clone(), arguments };
                gauntlet.respell(&mut step);
                step.arguments[&name].as_str().unwrap().to_owned()
            };
            let argument = gauntlet.action(&action).unwrap().argument(&name).unwrap();
            let Domain::Choice { choices } = &argument.domain else { panic!("{argument:?}") };
            assert_eq!(Vec::from_iter(phrases.iter().map(respell)), *choices);
        }
    }
}
