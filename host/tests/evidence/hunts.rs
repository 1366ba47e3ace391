//! The pages of hunts, which `browser.mjs` reads.

use std::fs;
use std::path::Path;

use probehost::format::findings::{ErrorGroup, Findings};
use probehost::format::folder::Verdict;
use probehost::report::{Summary, render_in_hunt, views};
use serde_json::{Value, json};

use crate::fixture::{MARKUP, fail, folder};
use crate::pages::{browse, lost_order};

/// `own` has the keys in which it differs from a new and steady finding.
fn finding(name: &str, own: Value) -> Value {
    let mut finding = json!({"name": name, "status": "new", "check": "order-shown",
        "message": "the order is missing\nIts last output:\nno orders",
        "signature": format!("order-shown: it loses order {name}"), "expected": "An order shows.",
        "title": format!("shop loses order {name}"), "steps": ["place an order", MARKUP], "runs": 10, "reproduced": 10,
        "needs_its_faults": true, "shrunk": true, "found_after_ms": 7000, "command": format!("probehost run {name}.wasm")});
    finding.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    finding
}

/// `held` says in how many of its cases each check held.
fn hunt(name: &str, program: &str, held: Value, mut findings: Vec<Value>) -> Findings {
    let (dir, target) = (folder(name), json!({"name": program, "version": "1.0"}));
    for finding in &mut findings {
        finding["found_on"] = target.clone();
        let own = finding["name"].as_str().unwrap();
        let run = lost_order(&format!("{name}/{own}"), fail("order-shown", ""));
        render_in_hunt(&run, &dir.join(Findings::PAGE)).unwrap();
        fs::write(dir.join(format!("{own}.md")), format!("# Report {own}\n\n    1.  a step"))
            .unwrap();
    }
    let held = held.as_object().unwrap();
    let case = |index: u64| {
        let checks = held.iter().filter(|(_, cases)| cases.as_u64() > Some(index));
        let checks = Vec::from_iter(checks.map(|(check, _)| check));
        (format!("seed {index}"), json!({"outcome": "held", "checks": checks}))
    };
    let explore = json!({"cases": Value::from_iter((0..32).map(case)), "first_pass": {"1/1": ["left"]},
        "checks": Vec::from_iter(held.keys()), "order": {}, "summary": "It presses random keys.",
        "expects": {"order-shown": "An order shows."}});
    let ledgers =
        json!({program: {"build": "1.0", "probes": {"explore": explore}, "duration_ms": 300_000}});
    let effort = json!({"duration_ms": 120_000, "runs": {"explore": 32}, "steps": 90,
        "screens": ["Main menu"], "unusable": [], "errors": []});
    let record = json!({"version": 3, "target": target, "seed": 1, "effort": effort,
        "findings": findings, "ledgers": ledgers});
    fs::write(dir.join(Findings::RECORD), record.to_string()).unwrap();
    Findings::open(&dir).unwrap()
}

fn browse_hunts(scenario: &str, hunts: &[&Findings]) {
    let page = hunts[0].dir.join(Findings::PAGE);
    views::html::write(&[&Summary::of_hunts(hunts)], &page).unwrap();
    browse(scenario, &page);
}

#[test]
fn a_hunt_with_no_finding_says_what_it_covered() {
    let held = json!({"no-crash": 31, "order-shown": 2, "file-survives": 0});
    browse_hunts("emptyHunt", &[&hunt("empty-hunt", "shop", held, Vec::new())]);
}

#[test]
fn merged_shards_lead_with_the_worst_and_have_each_finding_once() {
    let flaky = || finding("b", json!({"reproduced": 4}));
    let first = vec![
        finding("a", json!({"severity": "minor", "status": "still-there", "shrunk": false})),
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
fn a_finding_of_thousands_of_steps_has_its_stack_and_buttons_on_the_first_screen() {
    let steps = Vec::from_iter((1..=2863).map(|number| format!("press key {number}")));
    let long = finding("a", json!({"steps": steps, "shrunk": false}));
    let hunt = hunt("long-finding", "shop", json!({}), vec![long]);
    views::html::write(&[&Summary::of_hunts(&[&hunt])], &hunt.dir.join(Findings::PAGE)).unwrap();

    // The links between its pages must not depend on where the folder was made.
    let moved = folder("long-finding-moved").join("elsewhere");
    fs::rename(&hunt.dir, &moved).unwrap();
    browse("longFinding", &moved.join(Findings::PAGE));
}

#[test]
fn known_gone_and_lesser_findings_are_in_every_view_and_fail_none() {
    let findings = vec![
        finding("a", json!({"known": "It waits for a release.", "shrunk": false})),
        finding("b", json!({"known": "It was old.", "status": "gone"})),
        finding("c", json!({"severity": "minor", "below_fail_on": true, "reproduced": 0})),
    ];
    let hunt = hunt("tolerated", "shop", json!({}), findings);
    browse_hunts("tolerated", &[&hunt]);

    let (summary, file) = (Summary::of_hunts(&[&hunt]), hunt.dir.join("junit.xml"));
    assert_eq!(summary.verdict(), Verdict::Pass);
    assert_eq!(summary.headline, "1 finding in 32 runs (1 below --fail-on), and 1 known bug");
    views::junit::write(&[&summary], &file).unwrap();
    let junit = fs::read_to_string(file).unwrap();
    let outcomes = ["<failure", "<error", "<skipped"].map(|it| junit.matches(it).count());
    assert_eq!(outcomes, [0, 0, 2], "{junit}");
    let caveats = [(0, "not shrunk"), (2, "never came back")];
    for view in [junit, views::text::of(&summary, "page".as_ref())] {
        for (index, caveat) in caveats {
            let name = format!("{} ({caveat})", hunt.record.findings[index].title);
            assert!(view.contains(&name), "{name} is not in {view}");
        }
    }
}

#[test]
fn a_table_of_targets_never_shows_untested_as_good_and_says_whose_error_it_is() {
    let bug = finding("a", json!({"shrunk": false}));
    let shop = hunt("shop", "shop", json!({"order-shown": 9, "no-crash": 31}), vec![bug]);
    let mut till = hunt("till", "till", json!({"order-shown": 1, "no-crash": 0}), Vec::new());
    till.record.ledgers.get_mut("till").unwrap().only_named_probes = true;
    let (text, evidence) = ("it never became ready".into(), "runs/a".into());
    till.record.effort.errors.push(ErrorGroup { text, detail: String::new(), times: 2, evidence });
    browse_hunts("matrix", &[&shop, &till]);

    let beside: &Path = shop.dir.parent().unwrap();
    let matrix = Summary::of_hunts(&[&shop, &till]).matrix.unwrap();
    let rows = [
        "| Check | shop 1.0 (1 case left) | till 1.0 (partial: only explore; 1 case left) |",
        "| --- | --- | --- |",
        "| `order-shown` | **[major: shop loses order a (not shrunk)](shop/a.md)** | held in 1 case |",
        "| `no-crash` | held in 31 cases | *not tested* |",
    ];
    assert_eq!(Vec::from_iter(views::markdown::table(&matrix, beside).lines()), rows);
}
