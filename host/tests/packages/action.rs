//! The scripts of the GitHub Action, with the variables and files that a runner gives them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::harness::{Finish, Harness, Running, eventually};
use crate::platform;
use crate::registry::Registry;
use crate::support::source;
use crate::without_rust;
use crate::wrapper;

fn step(harness: &Harness, script: &str, inputs: &[(&str, &str)]) -> Command {
    let added = fs::read_to_string(harness.path("GITHUB_PATH")).unwrap_or_default();
    step_by(without_rust(harness, "python3", added.trim_end()), harness, script, inputs)
}

fn step_by(
    mut python: Command,
    harness: &Harness,
    script: &str,
    inputs: &[(&str, &str)],
) -> Command {
    python.arg(source(&format!("action/{script}"))).env("RUNNER_TEMP", harness.path("tmp"));
    for file in ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
        python.env(file, harness.path(file));
    }
    python.envs([("SHARD", "1/1"), ("SEED", "1"), ("ARTIFACT", "probehost")]);
    python.envs(inputs.iter().copied());
    python
}

fn runner() -> Harness {
    let harness = Harness::new();
    for package in [wrapper(), platform()] {
        harness.write(
            &format!("my dist/{}", package.rsplit('/').next().unwrap()),
            fs::read(&package).unwrap(),
        );
    }
    step(&harness, "set_up.py", &[("PACKAGES", "'my dist/*.tgz'")]).finish().exits(0);
    harness
}

/// The latest value of one of the step's outputs.
fn output(harness: &Harness, name: &str) -> Option<String> {
    let outputs = fs::read_to_string(harness.path("GITHUB_OUTPUT")).ok()?;
    outputs.lines().rev().find_map(|line| Some(line.strip_prefix(&format!("{name}="))?.into()))
}

#[test]
fn the_tests_run_and_the_job_ends_as_they_do() {
    let harness = runner();
    let run =
        |probes, args| step(&harness, "run.py", &[("PROBES", probes), ("ARGS", args)]).finish();
    run("*.wasm", "--target shell.toml --set 'tui=echo ready; exec cat'").exits(0);
    assert!(harness.read("GITHUB_STEP_SUMMARY").starts_with("## probehost passed"));
    let kept = harness.list(output(&harness, "folder").unwrap());
    assert!(kept.iter().any(|folder| folder.join("result.json").exists()), "{kept:?}");

    run("absent.wasm mischief.wasm", "--target shell.toml")
        .exits(2)
        .says("absent.wasm does not exist");
    run("mischief.wasm", "--target 'shell.toml").exits(1).says("cannot read the input `args`");
    step(&harness, "set_up.py", &[("PACKAGES", "absent/*.tgz")])
        .finish()
        .exits(1)
        .says("::error::");
}

#[test]
fn the_shard_of_a_hunt_that_is_cancelled_still_reports_its_finding() {
    let harness = runner();
    harness.compile("menus");
    let inputs = [("SHARD", "2/3"), ("ARGS", "--for 1h -- ./app")];
    let running = Running::start(&mut step(&harness, "run.py", &inputs));
    let report = eventually("a finding", || {
        let files = harness.list(output(&harness, "folder")?);
        files.into_iter().find(|file| file.extension() == Some("md".as_ref()))
    });
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
    assert_eq!(output(&harness, "artifact").unwrap(), "probehost-2");
    let summary = harness.read("GITHUB_STEP_SUMMARY");
    assert!(
        summary.contains("1 finding in") && summary.contains(&harness.read(report)),
        "{summary}"
    );
}

#[test]
fn the_set_up_asks_no_registry_whatever_its_input() {
    let (harness, registry) = (Harness::new(), Registry::start());
    let set_up = |packages: &str| {
        registry
            .serve(&harness, &mut step(&harness, "set_up.py", &[("PACKAGES", packages)]))
            .finish()
    };
    let everything = set_up(&format!("'{}/*.tgz'", source("target/dist")));
    let (name, no_binary) = (set_up("probehost"), set_up(&format!("'{}'", wrapper())));
    assert_eq!(registry.requests(), [] as [&str; 0]);
    everything.exits(0);
    name.exits(1).says("takes the .tgz files");
    no_binary.exits(1).says("@probehost/linux-");
}

#[test]
fn in_a_container_the_set_up_needs_no_sudo() {
    let harness = Harness::new();
    let sudo = harness.write("bin/sudo", "#!/bin/sh\ntouch sudo-was-called\nexit 127\n");
    fs::set_permissions(sudo, PermissionsExt::from_mode(0o755)).unwrap();
    // Root in namespaces of the test's own, where a file of its own stands for the kernel's setting.
    let set_up = |mount_option: &str| {
        harness.write("kernel/apparmor_restrict_unprivileged_userns", "1");
        let script = format!(
            "mount --bind -o {mount_option} kernel /proc/sys/kernel\nPATH=$PWD/bin:$PATH exec python3 \"$0\""
        );
        let mut python = harness.program("unshare");
        python.args(["--map-root-user", "--mount", "--net", "sh", "-ec", &script]);
        step_by(python, &harness, "set_up.py", &[("PACKAGES", &format!("'{}'", platform()))])
            .finish()
    };
    set_up("rw").exits(0);
    assert_eq!(harness.read("kernel/apparmor_restrict_unprivileged_userns"), "0");
    set_up("ro").exits(0).says("::warning::cannot set kernel.apparmor");
    assert!(!harness.path("sudo-was-called").exists());
}
