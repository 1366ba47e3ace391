//! An empty folder with a copy of the binary.

use std::env;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{self, Finished};

pub struct Workdir(support::Workdir);

impl Deref for Workdir {
    type Target = support::Workdir;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Workdir {
    /// `PROBEHOST_UNDER_TEST` may name an installed binary to test instead of the one just built.
    pub fn new() -> Self {
        let workdir = Self(support::Workdir::new());
        let binary = env::var_os("PROBEHOST_UNDER_TEST");
        // Were this process to write the copy, a child that another test forks meanwhile would
        // hold it open, and it could not be run.
        let mut copy = Command::new("cp");
        copy.arg(binary.unwrap_or(env!("CARGO_BIN_EXE_probehost").into()));
        assert!(copy.arg(workdir.path("probehost")).status().unwrap().success());
        workdir
    }

    pub fn command(&self, words: &str) -> Command {
        // In the workspace's target folder, the Rust SDK's dependencies are already compiled.
        let target_folder = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        let mut command = Command::new(self.path("probehost"));
        command.args(words.split_whitespace()).current_dir(self.path(""));
        command.env("CARGO_TARGET_DIR", target_folder);
        command
    }

    #[track_caller]
    pub fn succeed(&self, words: &str) {
        finish(&mut self.command(words)).exits(0);
    }

    /// Checks that a command is refused as bad usage, with a message that has all of `needles`.
    #[track_caller]
    pub fn refuse(&self, words: &str, needles: &[&str]) {
        needles.iter().copied().fold(finish(&mut self.command(words)).exits(2), Finished::says);
    }

    /// The result of `probehost run`, whose stdout must hold nothing else, even when it builds.
    #[track_caller]
    pub fn run(&self, words: &str, code: i32) -> Value {
        let words = format!("run {words} --json --isolation required");
        finish(&mut self.command(&words)).exits(code).result()
    }
}

pub fn finish(command: &mut Command) -> Finished {
    command.output().unwrap().into()
}

/// `FILE:LINE` for the line of `source` that holds `needle`.
pub fn place(file: &str, source: &str, needle: &str) -> String {
    format!("{file}:{}", source.lines().position(|line| line.contains(needle)).unwrap() + 1)
}
