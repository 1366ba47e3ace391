//! The pages of hunts, which `browser.mjs` reads.

use std::fs;
use std::path::Path;

use probehost::format::findings::Findings;
use probehost::report::{Matrix, render, write_hunt_page};
use serde_json::{Value, json};

use crate::fixture::{MARKUP, fail, folder};
use crate::pages::{browse, lost_order};

/// `own` has the keys in which it differs from a new and steady finding.
fn finding(name: &str, own: Value) -> Value {
    let mut finding = json!({"name": name, "status": "new", "check": "order-shown",
        "message": "the order is missing\nIts last output:\nno orders",
        "signature": format!("order-shown: it loses order {name}"), "expected": "An order shows.",
        "files": [], "steps": ["place an order", MARKUP], "runs": 10, "reproduced": 10,
        "needs_its_faults": true, "found_after_ms": 7000, "command": format!("probehost run {name}.wasm")});
    finding.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    finding
}

/// `held` says in how many of its cases each check held.
fn hunt(name: &str, program: &str, held: Value, mut findings: Vec<Value>) -> Findings {
    let (dir, target) = (folder(name), json!({"name": program, "version": "1.0"}));
    for finding in &mut findings {
        finding["found_on"] = target.clone();
        let own = finding["name"].as_str().unwrap();
        render(&lost_order(&format!("{name}/{own}"), fail("order-shown", ""))).unwrap();
        fs::write(dir.join(format!("{own}.md")), format!("# Report {own}")).unwrap();
    }
    let held = held.as_object().unwrap();
    let case = |index: u64| {
        let checks = held.iter().filter(|(_, cases)| cases.as_u64() > Some(index));
        let checks = Vec::from_iter(checks.map(|(check, _)| check));
        (format!("seed {index}"), json!({"outcome": "held", "checks": checks}))
    };
    let explore = json!({"cases": Value::from_iter((0..32).map(case)), "first_pass": {"1/1": ["left"]},
        "checks": Vec::from_iter(held.keys()), "order": {}});
    let ledgers = json!({program: {"build": "1.0", "probes": {"explore": explore}}});
    let effort = json!({"duration_ms": 1, "runs": {"explore": 32}, "steps": 90,
        "screens": ["Main menu"], "unusable": [], "errors": []});
    let record = json!({"version": 3, "target": target, "seed": 1, "effort": effort,
        "findings": findings, "ledgers": ledgers});
    fs::write(dir.join(Findings::RECORD), record.to_string()).unwrap();
    Findings::open(&dir).unwrap()
}

fn browse_hunts(scenario: &str, hunts: &[&Findings]) {
    let page = hunts[0].dir.join(Findings::PAGE);
    write_hunt_page(hunts, &[], &page).unwrap();
    browse(scenario, &page);
}

#[test]
fn a_hunt_with_no_finding_says_what_it_covered() {
    let held = json!({"no-crash": 31, "file-survives": 0});
    browse_hunts("emptyHunt", &[&hunt("empty-hunt", "shop", held, Vec::new())]);
}

#[test]
fn merged_shards_lead_with_the_worst_and_have_each_finding_once() {
    let flaky = || finding("b", json!({"reproduced": 4}));
    let first = vec![
        finding("a", json!({"severity": "minor", "status": "still-there"})),
        flaky(),
        finding("c", json!({"status": "gone"})),
    ];
    let second = vec![
        flaky(),
        finding("d", json!({"severity": "critical"})),
        finding(
            "e",
            json!({"status": "unconfirmed", "reproduced": 0, "note": "no replay showed it"}),
        ),
        finding("f", json!({"status": "unchecked", "note": "its replays ended in error"})),
    ];
    let shards =
        [hunt("shard-1", "shop", json!({}), first), hunt("shard-2", "shop", json!({}), second)];
    browse_hunts("fullHunt", &shards.each_ref());
}

#[test]
fn hunts_of_two_targets_make_a_table_that_never_shows_untested_as_good() {
    let bug = finding("a", json!({}));
    let shop = hunt("shop", "shop", json!({"order-shown": 9, "no-crash": 31}), vec![bug]);
    let till = hunt("till", "till", json!({"order-shown": 1, "no-crash": 0}), Vec::new());
    browse_hunts("matrix", &[&shop, &till]);

    let beside: &Path = shop.dir.parent().unwrap();
    let markdown = Matrix::of(&[&shop, &till]).unwrap().markdown(beside);
    let rows = [
        "| `order-shown` | 1 bug: **[major](shop/a.md)** | held in 1 case |",
        "| `no-crash` | held in 31 cases | *not tested* |",
    ];
    assert_eq!(Vec::from_iter(markdown.lines().skip(2)), rows);
}
