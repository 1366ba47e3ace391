//! Which of the operator's files a run and its replay get.

use std::fs;

use super::secrets::{app, fail_and_shrink, probehost};
use crate::scene::Scene;

#[test]
fn a_replay_tests_todays_script_and_says_when_another_copy_differs() {
    let scene = Scene::new();
    scene.write("app.sh", app("grep -qs bug library"));
    scene.write("library", "bug");
    fail_and_shrink(&scene, "--file app.sh --file library -- sh app.sh");

    scene.write("other", "");
    probehost(&scene, "run repro.wasm --file other -- sh app.sh").exits(1);
    scene.write("library", "fixed");
    probehost(&scene, "run repro.wasm -- sh app.sh").exits(1).says("add --file library");
    probehost(&scene, "run repro.wasm --file library -- sh app.sh").exits(0);
    scene.write("app.sh", app("false"));
    probehost(&scene, "run repro.wasm -- sh app.sh").exits(0);
    fs::remove_file(scene.path("app.sh")).unwrap();
    probehost(&scene, "run repro.wasm -- sh app.sh").exits(1);
}

#[test]
fn a_target_file_gets_the_copies_and_so_does_its_replay() {
    let scene = Scene::new();
    let script = app("test -e notes.txt && test -e own.txt");
    let target = format!(
        "version = 2\nname = 'app'\nfiles.'project/own.txt' = ''\n\
         tui = {{ command = ['sh', '-c', '{script}'] }}"
    );
    scene.write("app.toml", &target);
    scene.write("notes.txt", "");
    fail_and_shrink(&scene, "--target app.toml --file notes.txt");
    fs::remove_file(scene.path("notes.txt")).unwrap();
    probehost(&scene, "run repro.wasm --target app.toml").exits(1);
    // The target's own files are today's, and not those that the reproduction was found with.
    scene.write("app.toml", target.replace("project/own.txt", "project/renamed.txt"));
    probehost(&scene, "run repro.wasm --target app.toml").exits(0);
}

#[test]
fn a_built_in_target_gets_the_copies() {
    let scene = Scene::new();
    scene.write("notes.txt", "first line");
    let read = "run mischief.wasm --target vim --file notes.txt --set act=read --set with=project/notes.txt --json";
    assert_eq!(probehost(&scene, read).exits(0).result()["facts"]["read"], "first line");
}
