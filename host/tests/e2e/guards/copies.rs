//! Which of the operator's files a run and its replay get.

use std::fs;

use super::secrets::{app, fail_and_shrink, probehost};
use crate::harness::Harness;

#[test]
fn a_replay_tests_todays_script_and_says_when_another_copy_differs() {
    let harness = Harness::new();
    harness.write("app.sh", app("grep -qs bug library"));
    harness.write("library", "bug");
    fail_and_shrink(&harness, "--file app.sh --file library -- sh app.sh");

    harness.write("other", "");
    probehost(&harness, "run repro.wasm --file other -- sh app.sh").exits(1);
    harness.write("library", "fixed");
    probehost(&harness, "run repro.wasm -- sh app.sh").exits(1).says("add --file library");
    probehost(&harness, "run repro.wasm --file library -- sh app.sh").exits(0);
    harness.write("app.sh", app("false"));
    probehost(&harness, "run repro.wasm -- sh app.sh").exits(0);
    fs::remove_file(harness.path("app.sh")).unwrap();
    probehost(&harness, "run repro.wasm -- sh app.sh").exits(1);
}

#[test]
fn a_target_file_gets_the_copies_and_so_does_its_replay() {
    let harness = Harness::new();
    let script = app("test -e notes.txt && test -e own.txt");
    let target = format!(
        "version = 2\nname = 'app'\nfiles.'project/own.txt' = ''\n\
         tui = {{ command = ['sh', '-c', '{script}'] }}"
    );
    harness.write("app.toml", &target);
    harness.write("notes.txt", "");
    fail_and_shrink(&harness, "--target app.toml --file notes.txt");
    fs::remove_file(harness.path("notes.txt")).unwrap();
    probehost(&harness, "run repro.wasm --target app.toml").exits(1);
    // The target's own files are today's, and not those that the reproduction was found with.
    harness.write("app.toml", target.replace("project/own.txt", "project/renamed.txt"));
    probehost(&harness, "run repro.wasm --target app.toml").exits(0);
}

#[test]
fn a_built_in_target_gets_the_copies() {
    let harness = Harness::new();
    harness.write("notes.txt", "first line");
    let read = "run mischief.wasm --target vim --file notes.txt --set act=read --set with=project/notes.txt --json";
    assert_eq!(probehost(&harness, read).exits(0).result()["facts"]["read"], "first line");
}
