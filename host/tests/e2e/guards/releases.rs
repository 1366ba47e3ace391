//! Finding and fetching the target's binary, and the cache. A script stands in for npm.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::harness::{Finish, Harness, PROBEHOST, Running, descendants, eventually, wait_for_end};
use crate::support::probe;

/// It notes each call, and holds on for as long as the file `hold` exists.
const NPM: &str = r#"#!/bin/sh
workdir=${0%/bin/npm}
for spec; do :; done
case $spec in
  app@1.0.0) ;;
  app@2.0.0) echo "npm error code ENOTFOUND" >&2; exit 1 ;;
  app@3.0.0) head -c 100 "$workdir/app.tgz" > app.tgz; exit ;;
  *) echo "npm error code ETARGET" >&2; exit 1 ;;
esac
head -c 100 "$workdir/app.tgz" > app.tgz
echo "$spec" >> "$workdir/fetches"
while [ -e "$workdir/hold" ]; do sleep 0.05; done
cp "$workdir/app.tgz" .
"#;

pub struct Registry(pub Harness);

impl Registry {
    pub fn new() -> Self {
        let harness = Harness::new();
        harness.write(
            "shell.toml",
            format!(
                "version = 1\nname = 'app'\nbinary.name = 'app'\n\
                 [tui]\ncommand = ['{{bin}}']\nready = 'ready'\n\
                 [release]\ndefault = '1.0.0'\npath = 'package/app'\nnpm.{OS}-{ARCH} = 'app'"
            ),
        );
        harness.write("package/app", "#!/bin/sh\necho ready\nexec cat\n");
        harness.write("npm", NPM);
        let install = "tar czf app.tgz package && install -D npm bin/npm";
        harness.program("sh").args(["-c", install]).finish().exits(0);
        Self(harness)
    }

    /// A run that passes only if the release's binary is whole.
    pub fn run(&self, release: &str) -> Command {
        let mut command = self.0.mischief(&["tui=start"]);
        command.args(["--release", release]).env("PROBEHOST_CACHE", self.0.path("cache"));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.0.path("bin").display()));
        command
    }

    fn fetches(&self) -> usize {
        fs::read_to_string(self.0.path("fetches")).unwrap_or_default().lines().count()
    }

    /// Starts a run, and waits until npm is in the middle of its fetch.
    fn hold_a_fetch(&self) -> Running {
        self.0.write("hold", "");
        let (before, running) = (self.fetches(), Running::start(&mut self.run("1.0.0")));
        eventually("npm to be called", || (self.fetches() > before).then_some(()));
        running
    }

    fn entry(&self, file: &str) -> PathBuf {
        self.0.path("cache/releases/app@1.0.0").join(file)
    }
}

#[test]
fn two_runs_at_once_share_one_fetch_and_later_runs_need_no_npm() {
    let registry = Registry::new();
    let first = registry.hold_a_fetch();
    let log = registry.0.path("second.log");
    let mut second = registry.run("1.0.0");
    second.stderr(fs::File::create(&log).unwrap()).stdout(fs::File::create("/dev/null").unwrap());
    let mut second = second.spawn().unwrap();
    let waits = || registry.0.read(&log).contains("waiting for another probehost").then_some(());
    eventually("the second run to wait", waits);
    fs::remove_file(registry.0.path("hold")).unwrap();
    first.finish().exits(0);
    assert!(second.wait().unwrap().success(), "{}", registry.0.read(&log));
    assert_eq!(registry.fetches(), 1);
    registry.run("1.0.0").env("PATH", "/nowhere").finish().exits(0);
}

#[test]
fn an_interrupted_fetch_ends_npm_and_is_made_again() {
    let registry = Registry::new();
    for (signal, code) in [(Signal::SIGTERM, Some(130)), (Signal::SIGKILL, None)] {
        let running = registry.hold_a_fetch();
        let npm = descendants(running.id());
        running.signal(signal);
        assert_eq!(running.finish().code, code);
        wait_for_end(&npm);
    }
    fs::remove_file(registry.0.path("hold")).unwrap();
    registry.run("1.0.0").finish().exits(0);
    assert_eq!(registry.fetches(), 3);
    assert_eq!(registry.0.list(registry.entry("")).len(), 2, "only the binary and its stamp");
}

#[test]
fn a_corrupt_release_is_fetched_again() {
    let registry = Registry::new();
    registry.run("1.0.0").finish().exits(0);
    let same_size = "x".repeat(registry.0.read("package/app").len());
    let damage = [("app", "cut"), ("app", &same_size), ("stamp.json", "{")];
    for (earlier, (file, contents)) in (1..).zip(damage) {
        fs::write(registry.entry(file), contents).unwrap();
        registry.run("1.0.0").finish().exits(0);
        assert_eq!(registry.fetches(), earlier + 1);
    }
}

#[test]
fn a_corrupt_compiled_probe_is_compiled_again() {
    let harness = Harness::new();
    let run =
        || harness.mischief(&[]).env("PROBEHOST_CACHE", harness.path("cache")).finish().exits(0);
    run();
    let is_native = |path: &PathBuf| path.extension().unwrap() == "cwasm";
    let native = harness.list("cache/compiled").into_iter().find(is_native).unwrap();
    let mut damaged = fs::read(&native).unwrap();
    damaged[4096..8192].fill(0xcc);
    fs::write(&native, &damaged).unwrap();
    run();
    assert!(fs::read(&native).unwrap() != damaged);
}

#[test]
fn a_cache_that_cannot_be_written_is_not_blamed_on_the_probe() {
    let harness = Harness::new();
    harness.write("cache/compiled", "a file in the way");
    let ran = harness.mischief(&[]).env("PROBEHOST_CACHE", harness.path("cache")).finish();
    ran.exits(125).says("cannot be kept in the cache");
}

#[test]
fn a_release_that_cannot_be_had_gives_the_cause_and_the_next_step() {
    let registry = Registry::new();
    for (release, cause, next_step) in [
        ("9.9.9", "app@9.9.9 does not exist", "npm view app versions"),
        ("2.0.0", "ENOTFOUND", "check the network, or pass a binary with --bin"),
        ("3.0.0", "cannot unpack app@3.0.0", "try again"),
        ("^1.0.0", "not an exact release", "such as 1.0.0"),
    ] {
        registry.run(release).finish().exits(125).says(cause).says(next_step);
    }
    let without_npm = registry.run("1.0.0").env("PATH", "/nowhere").finish();
    without_npm.exits(125).says("needs npm").says("install Node.js");
}

#[test]
fn an_unusable_binary_gives_the_cause_and_the_next_step() {
    let harness = Harness::new();
    harness.write("not-executable", "#!/bin/sh\necho 1.18.4\n");
    harness.program("install").args(["not-executable", "v1"]).finish().exits(0);
    for (binary, cause, next_step) in [
        ("missing", "No such file", "pass another with --bin"),
        ("not-executable", "is not executable", "chmod +x"),
        ("tmp", "is a folder", "--dev"),
        ("v1", "gives its version as `1.18.4`", "Pass --release 2.2.5 to fetch V2"),
    ] {
        let ran =
            harness.program(PROBEHOST).args(["run", &probe("smoke"), "--bin", binary]).finish();
        ran.exits(125).says(cause).says(next_step);
    }
}
