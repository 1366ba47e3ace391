//! What a TypeScript author takes for granted, in the real engine under the real host.

use serde_json::json;

use crate::support::{folder, source};
use crate::workdir::{Workdir, place};

const SOURCE: &str = include_str!("runtime.ts");

#[test]
fn the_runtime_keeps_its_promises() {
    let workdir = Workdir::new();
    workdir.succeed("new p --lang ts");
    workdir.write("p/probe.ts", SOURCE);
    let with_package = r#""dependencies": { "nanoid": "5.1.6", "loose": "file:loose" }, "private""#;
    workdir.write(
        "p/package.json",
        workdir.read("p/package.json").replace(r#""private""#, with_package),
    );
    workdir.write("p/loose/package.json", r#"{"name": "loose", "type": "module"}"#);
    workdir.write("p/loose/index.js", "export default (a, b) => a == b;");
    workdir.write("p/loose/index.d.ts", "export default function (a: string, b: string): boolean;");

    the_webs_globals_work(&workdir);
    a_long_concatenation_is_a_string_like_any_other(&workdir);
    randomness_follows_the_seed(&workdir);
    trouble_gets_its_verdict_and_the_authors_line(&workdir);
    unfinished_work_is_a_warning_with_its_line(&workdir);
}

fn unfinished_work_is_a_warning_with_its_line(workdir: &Workdir) {
    for (case, needle) in [("timed", "timed:"), ("abandoned", r#"() => "never""#)] {
        let warnings = workdir.run(&format!("p --set name={case}"), 0)["warnings"].to_string();
        assert!(warnings.contains(&place("probe.ts", SOURCE, needle)), "{case}: {warnings}");
    }
}

fn the_webs_globals_work(workdir: &Workdir) {
    let result = workdir.run("p", 0);
    let facts = json!({
        "url": "http://example.test/x/b?q=%C3%A9", "text": "é😀", "clone": 2, "counted": [1, 2],
        "caught": "failed after an await"});
    assert_eq!((&result["facts"], &result["warnings"]), (&facts, &json!([])));
    let timeline = workdir.read(folder(&result).join("timeline.jsonl"));
    assert!(timeline.contains("cut \u{fffd} has { sizes: Set (1) {1} }"), "{timeline}");
}

fn a_long_concatenation_is_a_string_like_any_other(workdir: &Workdir) {
    let facts = workdir.run("p --set name=strings", 0)["facts"].take();
    assert_eq!(facts, json!({"wrong": {}, "drawn": 1200}));
}

fn randomness_follows_the_seed(workdir: &Workdir) {
    let draw = |seed| workdir.run(&format!("p --set name=random --seed {seed}"), 0)["facts"].take();
    let (first, again, other) = (draw(1), draw(1), draw(2));
    assert_eq!(first, again);
    for index in 0..3 {
        assert_ne!(first["drawn"][index], other["drawn"][index]);
    }
}

fn trouble_gets_its_verdict_and_the_authors_line(workdir: &Workdir) {
    let at = |needle| place("probe.ts", SOURCE, needle);
    let late = format!("failed after an await ({})", at(r#"check("late""#));
    for (case, check, message) in [
        ("awaited", Some("late"), late.clone()),
        ("forgotten", Some("late"), late),
        (
            "waits",
            Some("soon"),
            format!("not yet ({}, from {})\nwaited 0.005 s", at("waits:"), at("await cases")),
        ),
        (
            "throws",
            None,
            format!("RangeError: too deep ({}, from {}", at("too deep"), at("throws:")),
        ),
        ("fileGone", Some("kept"), format!("it is lost ({}", at("fileGone:"))),
        ("fileNeverComes", Some("saved"), "late does not exist".to_owned()),
        ("mismatch", Some("counted"), "expected 2, but saw 1".to_owned()),
        ("unchecked", None, format!("expected 4, but saw 3 ({}", at("unchecked:"))),
        ("denied", None, format!("({}", at("denied:"))),
        ("asyncLook", None, "cannot be async".to_owned()),
        ("stuck", None, "nothing is left to settle".to_owned()),
    ] {
        let result =
            workdir.run(&format!("p --set name={case}"), if check.is_some() { 1 } else { 125 });
        assert_eq!(result["failure"]["check"].as_str(), check, "{result}");
        let said =
            result["failure"]["message"].as_str().or(result["error"]["message"].as_str()).unwrap();
        assert!(said.contains(&message), "{case}: no {message:?} in {said:?}");
    }
}

#[test]
fn the_host_takes_every_option_of_the_sdk() {
    let workdir = Workdir::new();
    workdir.succeed("new p --lang ts");
    workdir.write("p/probe.ts", include_str!("options.ts"));
    let toy = workdir.read(source("fixtures/toy_agent.toml"));
    workdir.write("toy.toml", toy + include_str!("options.toml"));
    let result = workdir.run("p --target toy.toml", 0);
    assert_eq!(result["facts"]["exit"], json!({"code": 4}));
}

#[test]
fn the_host_understands_every_part_of_the_sdk() {
    let workdir = Workdir::new();
    workdir.succeed("new p --lang ts");
    workdir.write("p/probe.ts", include_str!("sdk.ts"));
    assert_eq!(workdir.run("p --release 2.2.5", 0)["facts"]["finished"], true);
}
