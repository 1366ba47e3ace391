//! Runs the real binary in a folder of the test's own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A file of this repository.
pub fn source(path: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path);
    assert!(path.exists(), "{} is missing; `make test` builds what tests need", path.display());
    path.display().to_string()
}

/// A shipped probe, built.
pub fn probe(name: &str) -> String {
    source(&format!("target/probes/{name}.wasm"))
}

/// A probe from `fixtures/`, built.
pub fn fixture(name: &str) -> String {
    source(&format!("target/fixtures/{name}.wasm"))
}

/// An operator's empty working folder.
pub struct Workdir(TempDir);

impl Workdir {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.path(name);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Writes `toy.toml`: the toy agent, with each of these texts replaced in it.
    pub fn write_toy_agent(&self, changes: &[(&str, &str)]) {
        let change = |target: String, (old, new): &(&str, &str)| {
            assert!(target.contains(old), "{old}");
            target.replace(old, new)
        };
        self.write(
            "toy.toml",
            changes.iter().fold(self.read(source("fixtures/toy_agent.toml")), change),
        );
    }

    /// Builds `fixtures/NAME.c` as `app`.
    pub fn compile(&self, name: &str) {
        let mut cc = Command::new("cc");
        cc.args(["-Wall", "-Werror", &source(&format!("fixtures/{name}.c")), "-o"])
            .arg(self.path("app"));
        Finished::from(cc.output().unwrap()).exits(0);
    }

    /// probehost, not yet started.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_probehost"));
        command.args(args).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn probehost(&self, args: &[&str]) -> Finished {
        self.command(args).output().unwrap().into()
    }

    /// `probehost run PROBE --json`. Isolation is required, so that no test lets a target out.
    pub fn run(&self, probe: &str, args: &[&str]) -> Finished {
        self.probehost(&[&["run", probe, "--json", "--isolation", "required"], args].concat())
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(said.contains(text), "expected `{text}` in:\n{said}");
        self
    }

    /// Every line of stdout, each of which must be JSON.
    #[track_caller]
    pub fn results(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// The only line of stdout.
    #[track_caller]
    pub fn result(&self) -> Value {
        let [result] = self.results().try_into().unwrap_or_else(|_| panic!("{self:#?}"));
        result
    }
}

/// A result's run folder, relative to the working folder.
pub fn folder(result: &Value) -> PathBuf {
    result["dir"].as_str().unwrap().into()
}
