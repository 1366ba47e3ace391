//! `probehost test`, with snapshots, known bugs and a project's own target file.

use std::fs;

use serde_json::Value;

use crate::live::Session;
use crate::support::{Finished, source};

const TARGET: &str = r#"version = 3
name = "viewer"
copy = ["notes.txt"]

[binary]
name = "./app"

[tui]
command = ["{bin}", "--bug=", "notes.txt"]
ready = "Quit"
"#;
const UPDATE: &str = "test probes/dialog.wasm --update --isolation required";
const SNAPSHOT: &str = "probes/dialog.snapshots/closed.txt";

/// The zoo's viewer, with a saved test that opens its dialog and closes it.
pub fn project() -> Session {
    let project = Session::new();
    let mut compile = project.program("cc");
    compile.args([&source("fixtures/zoo/viewer/main.c"), "-o", "app"]);
    assert!(compile.status().unwrap().success());
    project.write("notes.txt", "saved at 09:15\n");
    project.write("probehost.toml", TARGET);
    project.live(&["start", "--isolation", "required"]).exits(0).says("saved at 09:15");
    project.live(&["press", "x"]).exits(0);
    project.live(&["press", "x"]).exits(0);
    project.live(&["snapshot", "closed", "--cursor", "--mask", r"\d+:\d+"]).exits(0);
    project.live(&["save", "probes/dialog.wasm"]).exits(0);
    project.live(&["stop"]).exits(0);
    project
}

pub fn test(project: &Session, flags: &[&str]) -> Finished {
    project.probehost(&[&["test", "--isolation", "required"], flags].concat())
}

pub fn plant(project: &Session, bug: &str, more: &str) {
    project.write("probehost.toml", TARGET.replace("--bug=", &format!("--bug={bug}")) + more);
}

#[test]
fn a_leftover_row_fails_a_snapshot_until_it_is_updated() {
    let project = project();
    project.write("notes.txt", "saved at 7:00\n");
    test(&project, &[]).exits(0).says("PASS probes/dialog.wasm");

    plant(&project, "leftover", "");
    let before = project.read(SNAPSHOT);
    let failed = test(&project, &["--junit", "junit.xml"]).exits(1);
    failed
        .says("differs from the snapshot `closed`")
        .says("+------+")
        .says(&format!("update  probehost {UPDATE}\n"));
    assert_eq!(project.read(SNAPSHOT), before);
    let junit = project.read("junit.xml");
    assert!(["<failure", "classname=", "time="].iter().all(|it| junit.contains(it)), "{junit}");

    project.write("probes/dialog.snapshots/old.txt", "");
    let updated = test(&project, &["--update"]).exits(0);
    updated.says(&format!("wrote   {SNAPSHOT}")).says("unused  probes/dialog.snapshots/old.txt");
    assert!(project.read(SNAPSHOT).contains("+------+"));
    test(&project, &[]).exits(0);
}

#[test]
fn a_missing_snapshot_fails_and_only_update_writes_it() {
    let project = project();
    let before = project.read(SNAPSHOT);
    fs::remove_file(project.path(SNAPSHOT)).unwrap();
    test(&project, &[]).exits(1).says("there is no snapshot `closed`");
    assert!(!project.path(SNAPSHOT).exists());
    test(&project, &["--update"]).exits(0);
    assert_eq!(project.read(SNAPSHOT), before);
}

#[test]
fn a_built_probe_carries_its_snapshots_in_one_file() {
    let project = project();
    project.probehost(&["build", "probes/dialog.wasm", "-o", "shared.wasm"]).exits(0);
    fs::remove_dir_all(project.path("probes")).unwrap();
    test(&project, &["shared.wasm"]).exits(0);
    plant(&project, "leftover", "");
    test(&project, &["shared.wasm"]).exits(1);
}

#[test]
fn a_known_bug_fails_no_suite_and_its_going_is_told() {
    let project = project();
    plant(&project, "leftover", "");
    let failed = test(&project, &["--json"]).exits(1).result();
    let signature = &failed["failure"]["signature"];
    let shrink = ["shrink", failed["dir"].as_str().unwrap(), "-o", "leftover.wasm"];
    project.probehost(&shrink).exits(0);

    let known = format!("[[known]]\nsignature = {signature}\nreason = 'It is being redrawn.'\n");
    plant(&project, "leftover", &known);
    test(&project, &["leftover.wasm"]).exits(0).says("KNOWN").says("It is being redrawn.");
    plant(&project, "", &known);
    test(&project, &["leftover.wasm"]).exits(0).says("take it off the known bugs");
}

#[test]
fn a_test_that_cannot_be_judged_stops_no_other_and_none_at_all_is_bad_usage() {
    let project = project();
    project.write("probes/broken.wasm", "no probe");
    let results = test(&project, &["--json"]).exits(125).results();
    let verdicts = Vec::from_iter(results.iter().map(|it| &it["status"]));
    assert!(
        ["pass", "error"].map(Value::from).iter().all(|it| verdicts.contains(&it)),
        "{results:?}"
    );

    fs::remove_dir_all(project.path("probes")).unwrap();
    test(&project, &[]).exits(2).says("there is no test");
    test(&project, &["absent"]).exits(2).says("absent does not exist");
}

#[test]
fn a_second_hunt_goes_on_where_the_first_stopped_and_says_what_it_covered() {
    let project = project();
    let left = |code, text| {
        let hunt = ["hunt", "--for", "1ms", "--jobs", "1", "--probe", "terminal_manners"];
        let program = ["--file", "notes.txt", "--", "./app", "--bug=", "notes.txt"];
        project.probehost(&[&hunt[..], &program].concat()).exits(code).says(text);
        let record: Value = serde_json::from_str(&project.read("findings/hunt.json")).unwrap();
        record["cases"]["left"].as_u64().unwrap()
    };
    // The first case needs keys that end the program, and a command names none.
    left(125, "no case was exercised");
    assert!(left(0, "no-crash, in 1 case") > left(0, "no-crash, in 2 cases"));
}
