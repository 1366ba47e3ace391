//! A run has all that it was given, and no file that is stored has a secret.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::harness::{Finish, Harness, PROBEHOST, Running, eventually};
use crate::support::{Finished, folder};

const CANARY: &str = "canary-4711";
/// Passes once the screen says `fine`, and fails if the program exits first.
const JUDGE: &str = "--set tui=unused --set act=tui-until --set with=fine --json";

/// The words of `line` hold no spaces.
pub fn probehost(harness: &Harness, line: &str) -> Finished {
    harness.program(PROBEHOST).args(line.split_whitespace()).finish()
}

/// A run of `mischief` that fails, and its reproduction `repro.wasm`.
#[track_caller]
pub fn fail_and_shrink(harness: &Harness, target: &str) -> (Value, Finished) {
    let run = format!("run mischief.wasm --isolation required {JUDGE} {target}");
    let result = probehost(harness, &run).exits(1).result();
    let shrink = format!("shrink {} -o repro.wasm", folder(&result).display());
    (result, probehost(harness, &shrink).exits(0))
}

/// A program that exits if the shell's `condition` holds.
pub fn app(condition: &str) -> String {
    format!("echo started; if {condition}; then exit 3; fi; echo fine; cat")
}

/// A repository at `work`, with a canary in each kind of private file.
fn repository(harness: &Harness) {
    harness.program("git").args(["init", "-q", "--template=", "work"]).finish().exits(0);
    let config = harness.read("work/.git/config");
    harness.write(
        "work/.git/config",
        format!("{config}[remote \"a\"]\nurl = https://me:{CANARY}-git@host/a\n"),
    );
    harness.write("work/.gitignore", "*.log\n/build/\n");
    harness.write("work/.git/info/exclude", "mine.txt\n");
    for file in [".env", "src/.env.local", "src/debug.log", "build/deep/out.js", "mine.txt"] {
        harness.write(&format!("work/{file}"), format!("API_KEY={CANARY}-{}\n", file.len()));
    }
    harness.write("work/src/needed.txt", "needed");
    harness.write("work/src/spare.txt", "spare-contents");
}

fn holds(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| holds(&entry.unwrap().path(), text)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text),
    }
}

#[track_caller]
fn assert_stores_no_canary(harness: &Harness) {
    for stored in [".probehost", "repro.wasm"] {
        assert!(!holds(&harness.path(stored), CANARY), "{stored} has the canary");
    }
}

#[test]
fn a_reproduction_carries_only_the_public_files_that_it_needs() {
    let harness = Harness::new();
    repository(&harness);
    harness.write("app.sh", app("test -e work/src/needed.txt"));
    fail_and_shrink(&harness, "--file work -- sh app.sh");
    assert_stores_no_canary(&harness);
    assert!(!holds(&harness.path("repro.wasm"), "spare-contents"));
    probehost(&harness, "inspect repro.wasm").exits(0).says(
        "work/.env, work/.git, work/build, work/mine.txt, work/src/.env.local, work/src/debug.log",
    );

    fs::remove_dir_all(harness.path("work")).unwrap();
    probehost(&harness, "run repro.wasm -- sh app.sh").exits(1);
    harness.write("app.sh", app("false"));
    probehost(&harness, "run repro.wasm -- sh app.sh").exits(0);
}

#[test]
fn the_findings_of_a_hunt_hold_no_secret() {
    let harness = Harness::new();
    repository(&harness);
    let crashes_on_a_line = "#include <stdio.h>\n\
        int main(void) { puts(\"ready\"); getchar(); return *(volatile int *)0; }";
    harness.write("main.c", crashes_on_a_line);
    harness.program("cc").args(["main.c", "-o", "work/app"]).finish().exits(0);
    let hunt = format!("hunt --for 1h --seed 1 --jobs 1 --file . -- env API_KEY={CANARY} ./app");
    let mut command = harness.program(PROBEHOST);
    let running = Running::start(command.current_dir(harness.path("work")).args(hunt.split(' ')));
    let is_report = |file: &PathBuf| file.extension().is_some_and(|end| end == "md");
    eventually("a finding", || harness.list("work/findings").into_iter().find(is_report));
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
    assert!(!holds(&harness.path("work/findings"), CANARY));
}

#[test]
fn a_secret_that_the_program_shows_is_masked() {
    let harness = Harness::new();
    repository(&harness);
    harness.write("app.sh", "cat work/.env work/.git/config work/src/.env.local; echo fine; cat");
    let ran = probehost(&harness, &format!("run mischief.wasm {JUDGE} --file work -- sh app.sh"));
    let run = harness.path(folder(&ran.exits(0).result()));
    assert!(holds(&run, "API_KEY=***") && !holds(&run, CANARY));
}

#[test]
fn a_replay_that_lacks_a_needed_file_asks_for_it() {
    let harness = Harness::new();
    repository(&harness);
    harness.write("app.sh", app("test -e work/.env"));
    fail_and_shrink(&harness, "--file work -- sh app.sh").1.says("--file work");
    assert_stores_no_canary(&harness);
    probehost(&harness, "run repro.wasm -- sh app.sh")
        .exits(125)
        .says("(work/.env); give them with --file");
    probehost(&harness, "run repro.wasm --file work -- sh app.sh").exits(1);
    assert_stores_no_canary(&harness);
}

#[test]
fn a_script_in_a_private_folder_does_not_stand_for_the_rest_of_it() {
    let harness = Harness::new();
    repository(&harness);
    harness.write("work/build/app.sh", app("test -e work/build/deep/out.js"));
    fail_and_shrink(&harness, "--file work -- sh work/build/app.sh");
    probehost(&harness, "run repro.wasm -- sh work/build/app.sh").exits(125).says("(work/build)");
}

#[test]
fn only_a_file_that_is_named_by_itself_is_stored_although_it_is_private() {
    let harness = Harness::new();
    repository(&harness);
    for (files, is_stored) in [
        ("--file work --file work/.env", true),
        ("--file work/src/debug.log", true),
        ("--file work/build/deep", false),
        ("--file work/.git", false),
        ("--file work/.git/config", false),
    ] {
        let ran =
            probehost(&harness, &format!("run mischief.wasm --json {files} -- true")).exits(0);
        assert_eq!(holds(&harness.path(folder(&ran.result())), CANARY), is_stored, "{files}");
    }
}

#[test]
fn a_target_file_is_stored_without_its_secrets() {
    let harness = Harness::new();
    let script = format!("echo $API_KEY; {}", app("test ${#API_KEY} = 11"));
    let target = format!(
        "version = 2\nname = 'app'\nenv.API_KEY = '{CANARY}'\nfiles.'home/key' = 'key: {CANARY}'\n\
         http.headers.Authorization = 'Bearer {CANARY}-too'\n\
         tui = {{ command = ['sh', '-c', '{script}'] }}"
    );
    harness.write("app.toml", target);
    fail_and_shrink(&harness, "--target app.toml").1.says("--target app.toml");
    probehost(&harness, "run repro.wasm --target app.toml").exits(1);
    probehost(&harness, "inspect repro.wasm --save-target saved.toml").exits(0);
    probehost(&harness, "run repro.wasm --target saved.toml")
        .exits(125)
        .says("API_KEY, Authorization");
    assert_stores_no_canary(&harness);
}

#[test]
fn a_secret_on_the_command_line_is_not_stored() {
    let harness = Harness::new();
    harness.write("app.sh", app("true"));
    fail_and_shrink(&harness, &format!("--file app.sh -- env API_KEY={CANARY} sh app.sh"));
    assert_stores_no_canary(&harness);
}
