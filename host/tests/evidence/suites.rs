//! The page of `probehost test`, which `browser.mjs` reads.

use std::time::Duration;

use probehost::format::folder::RunFolder;
use probehost::format::snapshot::Compared;
use probehost::format::suite::TestResult;
use probehost::format::target::Known;
use probehost::format::timeline::{Event, Outcome};
use probehost::report::{SuiteTest, Summary, views};
use serde_json::json;

use crate::fixture::{MARKUP, Run, fail, folder};
use crate::pages::browse;

fn test(name: &str, run: RunFolder, known: Option<&str>) -> SuiteTest {
    std::fs::write(run.dir.join("run.json"), json!(run.manifest).to_string()).unwrap();
    let known = known.map(|it| Known { signature: it.into(), reason: "It is being fixed.".into() });
    let (run, duration) = (Ok(run.result), Duration::from_secs(1));
    let again = format!("probehost test {name}");
    SuiteTest {
        result: TestResult { name: name.into(), run, runs: 1, duration, known },
        commands: Some((again.clone(), again + " --update")),
    }
}

#[test]
fn a_failed_suite_shows_both_screens_and_the_command_that_accepts_the_new_one() {
    let screen = |last: &str| format!("{}\n{last}\n", "Menu ".repeat(16));
    let (expected, actual) = (Some(screen("saved")), screen(MARKUP));
    let compared = Compared { name: "closed".into(), expected, actual, is_recorded: false };
    let differs = fail("snapshot-matches", "the screen differs from the snapshot `closed`");
    let ended = |name, outcome| Run::new(&format!("suite/{name}")).end(outcome);
    let page = folder("suite").join("test.html");
    let tests = [
        test("known.wasm", ended("known", fail("no-crash", "it crashes")), Some("no-crash: old")),
        test("gone.wasm", ended("gone", Outcome::Pass), Some("no-crash: fixed")),
        test(
            "dialog.wasm",
            Run::new("suite/dialog").event(Event::Snapshot { compared }).end(differs),
            None,
        ),
        test("crash.wasm", ended("crash", fail("no-crash", "it crashes anew")), None),
    ];
    views::html::write(&[&Summary::of_tests(&tests, &[], &[])], &page).unwrap();
    browse("suite", &page);
}
