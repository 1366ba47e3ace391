//! A run has all that it was given, and no file that is stored has a secret.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::harness::{Finish, Harness, PROBEHOST, Running, eventually};
use crate::live::Session;
use crate::support::{Finished, folder};

pub const CANARY: &str = "canary-4711";
/// Passes once the screen says `fine`, and fails if the program exits first.
pub const JUDGE: &str = "--set tui=unused --set act=tui-until --set with=fine --json";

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

pub fn holds(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| holds(&entry.unwrap().path(), text)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text),
    }
}

#[track_caller]
pub fn assert_stores_no_canary(harness: &Harness) {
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
        "work/.env, work/.git, work/.gitignore, work/build, work/mine.txt, work/src/.env.local, work/src/debug.log",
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

/// A token of a well-known form. It is put together here, so that no scanner reports this file.
fn token() -> String {
    format!("ghp_{}", "Canary4711".repeat(9))
}

#[track_caller]
fn assert_shows_no_canary(harness: &Harness, said: &Finished, stored: &[&str]) {
    for canary in [CANARY, "Canary4711"] {
        assert!(!format!("{}{}", said.stdout, said.stderr).contains(canary), "{said:#?}");
        stored
            .iter()
            .for_each(|it| assert!(!holds(&harness.path(it), canary), "{it} has {canary}"));
    }
}

/// Shows its arguments, and crashes on `x` if none of them has lost its secret.
const SHOWS_ITS_ARGUMENTS: &str = r#"#include <stdio.h>
    #include <string.h>
    int main(int count, char **words) {
        int is_whole = 1;
        for (int i = 1; i < count; i++) puts(words[i]), is_whole &= !strstr(words[i], "REDACTED");
        for (int key; (key = getchar()) != EOF;) if (is_whole) *(volatile int *)0 = key;
    }"#;

#[test]
fn secrets_in_flags_urls_and_tokens_reach_the_program_and_nothing_else() {
    let harness = Harness::new();
    harness.write("main.c", SHOWS_ITS_ARGUMENTS);
    harness.program("cc").args(["main.c", "-o", "app"]).finish().exits(0);
    let command = format!(
        "-- ./app --api-key={CANARY}a --password {CANARY}b -u me:{CANARY}c db://me:{CANARY}d@host/ \
         http://host/?token={CANARY}e {} --keymap=vi --max-tokens 100",
        token()
    );
    let hunt =
        format!("hunt --for 1ms --seed 1 --jobs 1 --probe explore --junit junit.xml {command}");
    let first = probehost(&harness, &hunt).exits(1);
    assert_shows_no_canary(&harness, &first, &["findings", "junit.xml"]);
    let second = probehost(&harness, &hunt).exits(1).says("still there");
    assert_shows_no_canary(&harness, &second, &["findings", "junit.xml"]);
    let tested = probehost(&harness, &format!("test --json --junit junit.xml {command}")).exits(1);
    assert_shows_no_canary(&harness, &tested, &[".probehost", "junit.xml"]);

    let record: Value = serde_json::from_str(&harness.read("findings/hunt.json")).unwrap();
    let again = shlex::split(record["findings"][0]["command"].as_str().unwrap()).unwrap();
    assert!(again.join(" ").ends_with("REDACTED --keymap=vi --max-tokens 100"), "{again:?}");
    harness.program(PROBEHOST).args(&again[1..]).finish().exits(125).says("--api-key, --password");

    let shrink = format!("shrink {} -o repro.wasm", folder(&tested.results()[0]).display());
    probehost(&harness, &shrink).exits(125).says("in the command after `--`");
    let shrunk = probehost(&harness, &format!("{shrink} {command}")).exits(0);
    assert_shows_no_canary(&harness, &shrunk, &["repro.wasm"]);
}

#[test]
fn a_pass_without_a_secret_that_only_its_form_gave_away_is_an_error() {
    let harness = Harness::new();
    harness.write("app.sh", app("test ${#1} -gt 40"));
    let (_, shrunk) = fail_and_shrink_with(&harness, &format!("-- sh app.sh {}", token()));
    assert_shows_no_canary(
        &harness,
        &shrunk.says("-- sh app.sh REDACTED"),
        &[".probehost", "repro.wasm"],
    );
    probehost(&harness, "run repro.wasm -- sh app.sh REDACTED").exits(125).says("proves nothing");
}

/// [`fail_and_shrink`], with the command given to both.
fn fail_and_shrink_with(harness: &Harness, command: &str) -> (Value, Finished) {
    let result =
        probehost(harness, &format!("run mischief.wasm {JUDGE} {command}")).exits(1).result();
    let shrink = format!("shrink {} -o repro.wasm {command}", folder(&result).display());
    (result, probehost(harness, &shrink).exits(0))
}

#[test]
fn a_copy_loses_its_secrets_and_a_replay_without_them_asks_for_it() {
    let harness = Harness::new();
    harness.write("work/settings.yaml", format!("theme: kept-dark\npassword: {CANARY}\n"));
    harness.write(
        "app.sh",
        format!("# {}\n{}", token(), app("! grep -q REDACTED work/settings.yaml && test -d work")),
    );
    let (_, shrunk) = fail_and_shrink(&harness, "--file work -- sh app.sh");
    assert_shows_no_canary(&harness, &shrunk.says("--file work"), &[".probehost", "repro.wasm"]);
    assert!(holds(&harness.path("repro.wasm"), "kept-dark"));
    probehost(&harness, "run repro.wasm -- sh app.sh").exits(125).says("(work/settings.yaml)");
    probehost(&harness, "run repro.wasm --file work -- sh app.sh").exits(1);
    harness.write("app.sh", app("false"));
    probehost(&harness, "run repro.wasm --file work -- sh app.sh").exits(0);
}

#[test]
fn a_secret_in_a_parameter_is_not_stored_and_its_replay_asks_for_it() {
    let harness = Harness::new();
    let set = format!("tui=a='db://me:{CANARY}@host'; echo ready ${{#a}} $a; cat");
    let ran = harness.mischief(&[&set, "act=tui-until", "with=ready 24"]).finish().exits(0);
    assert_shows_no_canary(&harness, &ran, &[".probehost"]);
    let trace = folder(&ran.result()).join("trace.json").display().to_string();
    let replay = || harness.mischief(&["with=ready"]);
    replay().args(["--trace", &trace]).finish().exits(125).says("--set tui=VALUE");
    replay().args(["--trace", &trace, "--set", &set]).finish().exits(0);
}

#[test]
fn a_live_run_shows_and_saves_no_secret_and_its_replay_does_not_pass_without_one() {
    let session = Session::new();
    let key = format!("--api-key={CANARY}");
    let command = ["--", "sh", "-c", "echo $0; cat", &key];
    session.live(&[&["start", "--isolation", "required"], &command[..]].concat()).exits(0);
    let shown = session.live(&["expect", "api-key"]).exits(0).says("--api-key=***");
    assert_shows_no_canary(&session, &shown, &[]);
    // It is longer than a row.
    let typed = session.live(&["type", &token()]).exits(0);
    session.live(&["save", "probes/typed.wasm"]).exits(0);
    session.live(&["snapshot", "typed"]).exits(0);
    session.live(&["save", "code/typed.ts"]).exits(0);
    session.live(&["stop"]).exits(0);
    assert_shows_no_canary(&session, &typed, &[".probehost", "probes", "code"]);
    assert!(session.read("code/typed.ts").contains("throw new Error"));
    session.probehost(&[&["test"], &command[..]].concat()).exits(125).says("<REDACTED>");
}
