//! A Node for a release that the machine's own cannot run.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nodejs_semver::{Range, Version};

use super::entry;
use super::npm::Spec;
use crate::target::child::output;
use crate::target::installation::Needs;
use crate::util::cache::Cache;
use crate::util::digest;

const OFFICIAL: &str = "https://nodejs.org/dist";

/// Nothing, if the machine's Node is in `range`. Otherwise one that is, first on the path.
pub fn needs(range: &str, cache: &Cache) -> Result<Needs> {
    // npm, too, lets a range pass that is missing or makes no sense.
    let Ok(wanted) = Range::parse(range) else { return Ok(Needs::default()) };
    let fits = |node: &Path| {
        let Ok(version) = output(Command::new(node).arg("--version")) else { return false };
        Version::parse(version.trim()).is_ok_and(|it| it.satisfies(&wanted))
    };
    let Some(least) = wanted.min_version().filter(|_| !fits(Path::new("node"))) else {
        return Ok(Needs::default());
    };
    let spec = Spec { package: "node", version: &least.to_string() };
    let fetch = || {
        let root = entry::get_or_make(cache, spec, "installed", |folder| {
            let mirror = std::env::var("NODEJS_ORG_MIRROR").ok();
            match which::which("micromamba") {
                Ok(micromamba) if mirror.is_none() => from_conda_forge(&micromamba, &least, folder),
                _ => from_its_makers(mirror.as_deref().unwrap_or(OFFICIAL), &least, folder),
            }
        })?;
        ensure!(
            fits(&root.join("bin/node")),
            "the one in {} is not, or does not start",
            root.display()
        );
        Ok(Needs { path: vec![root.join("bin")], readable: vec![root], links: Vec::new() })
    };
    fetch().with_context(|| {
        format!("this release needs Node {range}; put one on PATH, since none could be fetched")
    })
}

/// The newest of the same major version as `least`.
fn from_conda_forge(micromamba: &Path, least: &Version, folder: &Path) -> Result<PathBuf> {
    let root = folder.join("node");
    let mut command = Command::new(micromamba);
    command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    command.arg("--root-prefix").arg(folder.join("mamba")).arg("--prefix").arg(&root);
    output(command.arg(format!("nodejs>={least},<{}", least.major() + 1)))?;
    Ok(root)
}

/// The newest of the same major version as `least`, checked against the list that names it.
fn from_its_makers(site: &str, least: &Version, folder: &Path) -> Result<PathBuf> {
    let download = |name: &str| {
        let url = format!("{}/latest-v{}.x/{name}", site.trim_end_matches('/'), least.major());
        let (mut curl, file) = (Command::new("curl"), folder.join(name));
        curl.args(["--fail", "--silent", "--show-error", "--location", "--output"]);
        output(curl.arg(&file).arg(url)).map(|_| file)
    };
    let ending = format!(
        "-{}-{}.tar.gz",
        OS.replace("macos", "darwin"),
        ARCH.replace("x86_64", "x64").replace("aarch64", "arm64")
    );
    let list = fs::read_to_string(download("SHASUMS256.txt")?)?;
    let mut builds = list.lines().filter_map(|line| line.split_once("  "));
    let (sha256, name) = builds
        .find(|(_, name)| name.ends_with(&ending) && !name.contains('/'))
        .with_context(|| format!("{site} has no build for {OS}-{ARCH}"))?;
    let tarball = download(name)?;
    ensure!(
        digest::sha256_of_file(&tarball)? == sha256,
        "{name} from {site} does not match its checksum"
    );
    tar::Archive::new(flate2::read::GzDecoder::new(File::open(tarball)?)).unpack(folder)?;
    Ok(folder.join(name.trim_end_matches(".tar.gz")))
}
