//! The npm packages, installed from their files into an empty project.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::packed;
use crate::platform;
use crate::scene::{Finish, Running, Scene, descendants, eventually, mischief, wait_for_end};
use crate::support::source;
use crate::without_rust;
use crate::wrapper;

const INSTALLED: &str = "node_modules/.bin";

fn project(packages: &[String]) -> Scene {
    let scene = Scene::new();
    scene.write("package.json", r#"{ "type": "module" }"#);
    npm(&scene).arg("install").args(packages).finish().exits(0);
    scene
}

fn npm(scene: &Scene) -> Command {
    let mut npm = without_rust(scene, "npm", INSTALLED);
    npm.env("npm_config_audit", "false");
    npm
}

fn npx(scene: &Scene) -> Command {
    let mut npx = without_rust(scene, "npx", INSTALLED);
    npx.args(["--no", "--", "probehost"]);
    npx
}

#[test]
fn the_main_job_runs_and_exit_codes_come_through() {
    let scene = project(&[wrapper(), platform()]);
    assert!(!scene.read("node_modules/probehost/package.json").contains("scripts"));
    let main_job = ["run", "stale_running.wasm", "--seed", "5", "--isolation", "required"];
    npx(&scene).args(main_job).finish().exits(0).says("PASS");
    npx(&scene).args(main_job).args(["--bin", "absent"]).finish().exits(125);
    npx(&scene).args(["run", "no such.wasm"]).finish().exits(2).says("no such.wasm");
}

#[test]
fn signals_reach_the_binary_itself() {
    let scene = project(&[wrapper(), platform()]);
    for (signal, code) in [(Signal::SIGTERM, Some(130)), (Signal::SIGKILL, None)] {
        let wrapper = without_rust(&scene, "node_modules/.bin/probehost", INSTALLED);
        let (running, _) = scene.begin(&mut mischief(wrapper, "required", &["act=sleep"]));
        let processes = descendants(running.id());
        running.signal(signal);
        assert_eq!(running.finish().code, code);
        wait_for_end(&processes);
    }
}

#[test]
fn a_hunt_keeps_its_finding_though_npx_passes_on_the_ctrl_c_that_both_had() {
    let scene = project(&[wrapper(), platform()]);
    scene.compile("menus");
    let mut hunt = npx(&scene);
    // Unlike dash, bash leaves no process between npx and the program, so the signal comes twice.
    hunt.env("npm_config_script_shell", "bash").process_group(0);
    let running = Running::start(hunt.args(["hunt", "--for", "1h", "--seed", "1", "--", "./app"]));
    let is_found = || scene.list("findings").iter().any(|it| it.extension() == Some("md".as_ref()));
    eventually("a finding", || is_found().then_some(()));
    killpg(Pid::from_raw(running.id() as i32), Signal::SIGINT).unwrap();
    running.finish().exits(130).says("1 finding in");
}

#[test]
fn the_wrapper_names_the_package_that_it_lacks() {
    npx(&project(&[wrapper()])).arg("list").finish().exits(2).says("@probehost/linux-");
}

#[test]
fn the_sdk_builds_a_probe_from_node_modules() {
    let scene = project(&[wrapper(), platform()]);
    npm(&scene).args(["install", &packed("probehost-sdk-*.tgz")]).finish().exits(0);
    for file in ["probe.ts", "editor.ts", "layout.ts", "model.ts", "moves.ts", "tsconfig.json"] {
        scene.write(file, scene.read(source(&format!("probes/examples/vim_edits/{file}"))));
    }
    let run = ["run", ".", "--seed", "1", "--steps", "5", "--isolation", "required"];
    npx(&scene).args(run).finish().exits(0).says("PASS vim_edits");
}
