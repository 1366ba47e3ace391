//! What `make dist` leaves, used as by someone with no Rust and no checkout.

mod action;
#[allow(dead_code, reason = "the other tests of the binary use the rest")]
#[path = "../e2e/harness.rs"]
mod harness;
mod npm;
mod registry;
#[allow(dead_code, reason = "the other tests of the binary use the rest")]
#[path = "../e2e/support.rs"]
mod support;

use std::env;
use std::process::Command;

use harness::{Finish, Harness};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The one file of `target/dist` that matches.
fn packed(pattern: &str) -> String {
    let mut files = glob::glob(&format!("{}/{pattern}", support::source("target/dist"))).unwrap();
    files.next().expect(pattern).unwrap().display().to_string()
}

fn wrapper() -> String {
    packed(&format!("probehost-{VERSION}.tgz"))
}

fn platform() -> String {
    packed("probehost-linux-*.tgz")
}

/// A program that finds installed packages on its `PATH`, and no Rust.
fn without_rust(harness: &Harness, program: &str, installed: &str) -> Command {
    let path = env::var_os("PATH").unwrap();
    let has_rust = |folder: &std::path::PathBuf| folder.join("rustup").exists();
    let path = env::split_paths(&path).filter(|folder| !has_rust(folder));
    let mut command = harness.program(program);
    command.env("PATH", env::join_paths(path.chain([harness.path(installed)])).unwrap());
    command
}

#[test]
fn the_tarball_has_right_checksums_and_a_binary_that_needs_no_other_file() {
    let harness = Harness::new();
    let unpack = ["--strip-components=1", "-xzf", &packed("*.tar.gz")];
    harness.program("tar").args(unpack).finish().exits(0);
    harness.program("sha256sum").args(["--check", "SHA256SUMS"]).finish().exits(0);
    assert!(harness.read("licences/THIRD-PARTY.txt").contains("LESSER GENERAL PUBLIC LICENSE"));

    let alone = ["--map-root-user", "--root=.", "/probehost", "--version"];
    harness.program("unshare").args(alone).finish().exits(0).says(VERSION);
}

#[test]
fn the_package_of_the_static_binary_has_glibcs_notice() {
    let read = ["-xOzf", &platform(), "package/licences/THIRD-PARTY.txt"];
    let notices = Harness::new().program("tar").args(read).finish().exits(0);
    notices.says("The GNU C Library. Copyright").says("LESSER GENERAL PUBLIC LICENSE");
}

/// `findings` is where a hunt writes by default, and the README's first command is a hunt.
#[test]
fn our_traces_are_not_where_a_hunt_in_the_checkout_writes() {
    let page = std::fs::read_to_string(support::source("docs/findings.md")).unwrap();
    let traces = page.split("--trace ").skip(1).filter_map(|rest| rest.split_once(".json"));
    let traces = Vec::from_iter(traces.map(|(path, _)| path).filter(|it| !it.ends_with("NAME")));
    assert!(!traces.is_empty());
    for trace in traces {
        assert!(!trace.starts_with("findings/"), "{trace}");
        support::source(&format!("{trace}.json"));
    }
}
