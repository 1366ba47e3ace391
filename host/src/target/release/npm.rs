//! The calls to npm, which knows the operator's registry, proxy and credentials. None of them runs
//! a package's own scripts.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};

use crate::target::child::end_with_this_thread;

#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub package: &'a str,
    pub version: &'a str,
}

impl fmt::Display for Spec<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}@{}", self.package, self.version)
    }
}

/// The version that the package's makers call the latest. Asked to install that without a version,
/// npm would take an older one if this machine's Node were too old.
pub fn latest(package: &str) -> Result<String> {
    view(Spec { package, version: "latest" }, "version")
}

pub fn versions(package: &str) -> Result<Vec<String>> {
    let spec = Spec { package, version: "latest" };
    let listed = run(npm("view").args(["--json", "--", package, "versions"]), spec)?;
    // With only one, npm gives no array.
    let parsed = serde_json::from_str(&listed)
        .or_else(|_| serde_json::from_str(&listed).map(|one| vec![one]));
    parsed.with_context(|| format!("npm did not list the releases of {package}"))
}

/// A field of a release's manifest. It is empty if there is none.
pub fn view(spec: Spec, field: &str) -> Result<String> {
    run(npm("view").args(["--json=false", "--", &spec.to_string(), field]), spec)
}

/// Gives the path of the tarball.
pub fn pack(spec: Spec, folder: &Path) -> Result<PathBuf> {
    run(npm("pack").args(["--", &spec.to_string()]).current_dir(folder), spec)?;
    let files = std::fs::read_dir(folder)?.flatten().map(|file| file.path());
    let mut tarballs = files.filter(|path| path.extension().is_some_and(|end| end == "tgz"));
    tarballs.next().with_context(|| format!("npm wrote no tarball for {spec}"))
}

/// `path` leads to the Node for which npm is to choose the dependencies.
pub fn install(spec: Spec, folder: &Path, path: &OsStr) -> Result<()> {
    let mut command = npm("install");
    command.args(["--global=false", "--no-audit", "--no-fund", "--include=optional", "--prefix"]);
    command.arg(folder).args(["--", &spec.to_string()]);
    run(command.env("PATH", path).current_dir(folder), spec).map(drop)
}

fn npm(verb: &str) -> Command {
    let mut command = Command::new("npm");
    command.args([verb, "--ignore-scripts", "--loglevel=error"]);
    command.args(["--fetch-retries=1", "--fetch-retry-mintimeout=1000"]);
    command
}

fn run(command: &mut Command, spec: Spec) -> Result<String> {
    let output = end_with_this_thread(command).stdin(Stdio::null()).output().map_err(|error| {
        anyhow!("fetching {spec} needs npm ({error}); install Node.js, or pass a binary with --bin")
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let lines = Vec::from_iter(complaint.lines().take(4)).join("\n");
    if complaint.contains("ETARGET") || complaint.contains("E404") {
        bail!(
            "the release {spec} does not exist; `npm view {} versions` lists those that do\n{lines}",
            spec.package
        );
    }
    bail!("npm could not fetch {spec}; check the network, or pass a binary with --bin\n{lines}")
}
