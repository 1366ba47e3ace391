//! The npm packages, installed from their files into an empty project.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::harness::{Finish, Harness, Running, descendants, eventually, mischief, wait_for_end};
use crate::packed;
use crate::platform;
use crate::support::source;
use crate::without_rust;
use crate::wrapper;

const INSTALLED: &str = "node_modules/.bin";

fn project(packages: &[String]) -> Harness {
    let harness = Harness::new();
    harness.write("package.json", r#"{ "type": "module" }"#);
    npm(&harness).arg("install").args(packages).finish().exits(0);
    harness
}

fn npm(harness: &Harness) -> Command {
    let mut npm = without_rust(harness, "npm", INSTALLED);
    npm.env("npm_config_audit", "false");
    npm
}

fn npx(harness: &Harness) -> Command {
    let mut npx = without_rust(harness, "npx", INSTALLED);
    npx.args(["--no", "--", "probehost"]);
    npx
}

#[test]
fn the_main_job_runs_and_exit_codes_come_through() {
    let harness = project(&[wrapper(), platform()]);
    assert!(!harness.read("node_modules/probehost/package.json").contains("scripts"));
    let main_job = ["run", "stale_running.wasm", "--seed", "5", "--isolation", "required"];
    npx(&harness).args(main_job).finish().exits(0).says("PASS");
    npx(&harness).args(main_job).args(["--bin", "absent"]).finish().exits(125);
    npx(&harness).args(["run", "no such.wasm"]).finish().exits(2).says("no such.wasm");
}

#[test]
fn signals_reach_the_binary_itself() {
    let harness = project(&[wrapper(), platform()]);
    for (signal, code) in [(Signal::SIGTERM, Some(130)), (Signal::SIGKILL, None)] {
        let wrapper = without_rust(&harness, "node_modules/.bin/probehost", INSTALLED);
        let (running, _) = harness.begin(&mut mischief(wrapper, "required", &["act=sleep"]));
        let processes = descendants(running.id());
        running.signal(signal);
        assert_eq!(running.finish().code, code);
        wait_for_end(&processes);
    }
}

#[test]
fn a_hunt_keeps_its_finding_though_npx_passes_on_the_ctrl_c_that_both_had() {
    let harness = project(&[wrapper(), platform()]);
    harness.compile("menus");
    let mut hunt = npx(&harness);
    // Unlike dash, bash leaves no process between npx and the program, so the signal comes twice.
    hunt.env("npm_config_script_shell", "bash").process_group(0);
    let running = Running::start(hunt.args(["hunt", "--for", "1h", "--seed", "1", "--", "./app"]));
    let is_found =
        || harness.list("findings").iter().any(|it| it.extension() == Some("md".as_ref()));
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
    let harness = project(&[wrapper(), platform()]);
    npm(&harness).args(["install", &packed("probehost-sdk-*.tgz")]).finish().exits(0);
    for file in ["probe.ts", "editor.ts", "layout.ts", "model.ts", "moves.ts", "tsconfig.json"] {
        harness.write(file, harness.read(source(&format!("probes/examples/vim_edits/{file}"))));
    }
    let run = ["run", ".", "--seed", "1", "--steps", "5", "--isolation", "required"];
    npx(&harness).args(run).finish().exits(0).says("PASS vim_edits");
}
