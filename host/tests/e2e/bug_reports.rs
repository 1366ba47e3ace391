//! `NAME.md`: a maintainer can follow it with no probehost, and it is fit to be published.

use std::fs;

use regex::Regex;
use serde_json::{Value, json};

use crate::findings::record;
use crate::harness::{Finish, Harness};

fn press(key: char) -> Value {
    json!({"action": "press", "arguments": {"key": key}})
}

/// The report that a hunt writes for `fixtures/four_keys.c`, from a committed text with these steps.
fn report(harness: &Harness, steps: Vec<Value>) -> String {
    harness.compile("four_keys");
    harness.write("notes.txt", "it's 100%\n");
    let text = json!({"version": 1, "check": "no-crash", "rate": {"failures": 10, "runs": 10},
        "found_on": {"name": "app", "version": "1"}, "target": {"command": ["./app", "notes.txt"]},
        "trace": {"version": 4, "probe": "explore", "seed": 1, "steps": steps},
        "files": {"project/notes.txt": {"named": true, "text": ["it's 100%\n"]}}});
    fs::create_dir(harness.path("findings")).unwrap();
    harness.write("findings/crash.probe.json", text.to_string());
    let hunt = ["hunt", "--for", "1s", "--probe", "explore", "--isolation", "required"];
    harness
        .probehost(&[&hunt[..], &["--file", "notes.txt", "--", "./app", "notes.txt"]].concat())
        .exits(1);
    harness.read("findings/crash.md")
}

#[test]
fn its_commands_and_keys_show_the_bug() {
    let harness = Harness::new();
    let change =
        json!({"action": "content", "arguments": {"file": "notes.txt", "how": "not-utf8"}});
    let report = report(&harness, [change].into_iter().chain("WXYZ".chars().map(press)).collect());
    let title = record(&harness)["findings"][0]["title"].as_str().unwrap().to_owned();
    assert!(
        title.starts_with("app crashes when ") && title.contains("you press W X Y Z"),
        "{title}"
    );
    assert!(report.starts_with(&format!("# {title}\n")), "{report}");
    assert!(!report.contains(harness.path("").to_str().unwrap().trim_end_matches('/')), "{report}");

    let (steps, _) = report.split_once("## Expected").unwrap();
    let all = |pattern: &str| {
        Vec::from_iter(Regex::new(pattern).unwrap().captures_iter(steps).map(|it| it[1].to_owned()))
    };
    let (commands, keys) = (all(r"(?s)```sh\n(.*?)```").concat(), all(r"Press `(.)`").concat());
    fs::remove_file(harness.path("notes.txt")).unwrap();
    let script = format!("printf {keys} | {{\n{commands}}} >/dev/null; echo exit $?");
    harness
        .program("sh")
        .args(["-c", &script])
        .env("TMPDIR", harness.path(""))
        .finish()
        .says("exit 139");
    let made = fs::read(harness.path("notes.txt")).unwrap();
    assert!(made.starts_with(b"it's 100%\xe9\xff"), "{}", made.escape_ascii());
}

#[test]
fn thousands_of_steps_fit_into_a_tracker() {
    let harness = Harness::new();
    let report = report(&harness, ("a".repeat(2000) + "WXYZ").chars().map(press).collect());
    assert!(report.len() < 20_000, "{} bytes", report.len());
    assert!(report.starts_with("# app crashes after a long run of steps\n"), "{report}");
    assert!(report.contains("Take 1904 steps, which only the reproduction lists."), "{report}");
}
