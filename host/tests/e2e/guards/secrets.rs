//! A run has all that it was given, and no file that is stored has a secret.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::scene::{Finish, PROBEHOST, Running, Scene, eventually};
use crate::support::{Finished, folder};

const CANARY: &str = "canary-4711";
/// Passes once the screen says `fine`, and fails if the program exits first.
const JUDGE: &str = "--set tui=unused --set act=tui-until --set with=fine --json";

/// The words of `line` hold no spaces.
pub fn probehost(scene: &Scene, line: &str) -> Finished {
    scene.program(PROBEHOST).args(line.split_whitespace()).finish()
}

/// A run of `mischief` that fails, and its reproduction `repro.wasm`.
#[track_caller]
pub fn fail_and_shrink(scene: &Scene, target: &str) -> (Value, Finished) {
    let run = format!("run mischief.wasm --isolation required {JUDGE} {target}");
    let result = probehost(scene, &run).exits(1).result();
    let shrink = format!("shrink {} -o repro.wasm", folder(&result).display());
    (result, probehost(scene, &shrink).exits(0))
}

/// A program that exits if the shell's `condition` holds.
pub fn app(condition: &str) -> String {
    format!("echo started; if {condition}; then exit 3; fi; echo fine; cat")
}

/// A repository at `work`, with a canary in each kind of private file.
fn repository(scene: &Scene) {
    scene.program("git").args(["init", "-q", "--template=", "work"]).finish().exits(0);
    let config = scene.read("work/.git/config");
    scene.write(
        "work/.git/config",
        format!("{config}[remote \"a\"]\nurl = https://me:{CANARY}-git@host/a\n"),
    );
    scene.write("work/.gitignore", "*.log\n/build/\n");
    scene.write("work/.git/info/exclude", "mine.txt\n");
    for file in [".env", "src/.env.local", "src/debug.log", "build/deep/out.js", "mine.txt"] {
        scene.write(&format!("work/{file}"), format!("API_KEY={CANARY}-{}\n", file.len()));
    }
    scene.write("work/src/needed.txt", "needed");
    scene.write("work/src/spare.txt", "spare-contents");
}

fn holds(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| holds(&entry.unwrap().path(), text)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text),
    }
}

#[track_caller]
fn assert_stores_no_canary(scene: &Scene) {
    for stored in [".probehost", "repro.wasm"] {
        assert!(!holds(&scene.path(stored), CANARY), "{stored} has the canary");
    }
}

#[test]
fn a_reproduction_carries_only_the_public_files_that_it_needs() {
    let scene = Scene::new();
    repository(&scene);
    scene.write("app.sh", app("test -e work/src/needed.txt"));
    fail_and_shrink(&scene, "--file work -- sh app.sh");
    assert_stores_no_canary(&scene);
    assert!(!holds(&scene.path("repro.wasm"), "spare-contents"));
    probehost(&scene, "inspect repro.wasm").exits(0).says(
        "work/.env, work/.git, work/build, work/mine.txt, work/src/.env.local, work/src/debug.log",
    );

    fs::remove_dir_all(scene.path("work")).unwrap();
    probehost(&scene, "run repro.wasm -- sh app.sh").exits(1);
    scene.write("app.sh", app("false"));
    probehost(&scene, "run repro.wasm -- sh app.sh").exits(0);
}

#[test]
fn the_findings_of_a_hunt_hold_no_secret() {
    let scene = Scene::new();
    repository(&scene);
    let crashes_on_a_line = "#include <stdio.h>\n\
        int main(void) { puts(\"ready\"); getchar(); return *(volatile int *)0; }";
    scene.write("main.c", crashes_on_a_line);
    scene.program("cc").args(["main.c", "-o", "work/app"]).finish().exits(0);
    let hunt = format!("hunt --for 1h --seed 1 --jobs 1 --file . -- env API_KEY={CANARY} ./app");
    let mut command = scene.program(PROBEHOST);
    let running = Running::start(command.current_dir(scene.path("work")).args(hunt.split(' ')));
    let is_report = |file: &PathBuf| file.extension().is_some_and(|end| end == "md");
    eventually("a finding", || scene.list("work/findings").into_iter().find(is_report));
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
    assert!(!holds(&scene.path("work/findings"), CANARY));
}

#[test]
fn a_secret_that_the_program_shows_is_masked() {
    let scene = Scene::new();
    repository(&scene);
    scene.write("app.sh", "cat work/.env work/.git/config work/src/.env.local; echo fine; cat");
    let ran = probehost(&scene, &format!("run mischief.wasm {JUDGE} --file work -- sh app.sh"));
    let run = scene.path(folder(&ran.exits(0).result()));
    assert!(holds(&run, "API_KEY=***") && !holds(&run, CANARY));
}

#[test]
fn a_replay_that_lacks_a_needed_file_asks_for_it() {
    let scene = Scene::new();
    repository(&scene);
    scene.write("app.sh", app("test -e work/.env"));
    fail_and_shrink(&scene, "--file work -- sh app.sh").1.says("--file work");
    assert_stores_no_canary(&scene);
    probehost(&scene, "run repro.wasm -- sh app.sh")
        .exits(125)
        .says("(work/.env); give them with --file");
    probehost(&scene, "run repro.wasm --file work -- sh app.sh").exits(1);
    assert_stores_no_canary(&scene);
}

#[test]
fn a_script_in_a_private_folder_does_not_stand_for_the_rest_of_it() {
    let scene = Scene::new();
    repository(&scene);
    scene.write("work/build/app.sh", app("test -e work/build/deep/out.js"));
    fail_and_shrink(&scene, "--file work -- sh work/build/app.sh");
    probehost(&scene, "run repro.wasm -- sh work/build/app.sh").exits(125).says("(work/build)");
}

#[test]
fn only_a_file_that_is_named_by_itself_is_stored_although_it_is_private() {
    let scene = Scene::new();
    repository(&scene);
    for (files, is_stored) in [
        ("--file work --file work/.env", true),
        ("--file work/src/debug.log", true),
        ("--file work/build/deep", false),
        ("--file work/.git", false),
        ("--file work/.git/config", false),
    ] {
        let ran = probehost(&scene, &format!("run mischief.wasm --json {files} -- true")).exits(0);
        assert_eq!(holds(&scene.path(folder(&ran.result())), CANARY), is_stored, "{files}");
    }
}

#[test]
fn a_target_file_is_stored_without_its_secrets() {
    let scene = Scene::new();
    let script = format!("echo $API_KEY; {}", app("test ${#API_KEY} = 11"));
    let target = format!(
        "version = 2\nname = 'app'\nenv.API_KEY = '{CANARY}'\nfiles.'home/key' = 'key: {CANARY}'\n\
         http.headers.Authorization = 'Bearer {CANARY}-too'\n\
         tui = {{ command = ['sh', '-c', '{script}'] }}"
    );
    scene.write("app.toml", target);
    fail_and_shrink(&scene, "--target app.toml").1.says("--target app.toml");
    probehost(&scene, "run repro.wasm --target app.toml").exits(1);
    probehost(&scene, "inspect repro.wasm --save-target saved.toml").exits(0);
    probehost(&scene, "run repro.wasm --target saved.toml")
        .exits(125)
        .says("API_KEY, Authorization");
    assert_stores_no_canary(&scene);
}

#[test]
fn a_secret_on_the_command_line_is_not_stored() {
    let scene = Scene::new();
    scene.write("app.sh", app("true"));
    fail_and_shrink(&scene, &format!("--file app.sh -- env API_KEY={CANARY} sh app.sh"));
    assert_stores_no_canary(&scene);
}
