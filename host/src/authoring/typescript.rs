//! Builds a TypeScript probe with the build script in the project's copy of the SDK.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::language::Compiled;
use super::sources::digest;
use super::tool::{NODE, NPM, run};

const BUILD_SCRIPT: &str = "node_modules/@probehost/sdk/build/main.mjs";
/// Holds the digest of the manifests that `node_modules` was installed from.
const INSTALLED: &str = "node_modules/.probehost-installed";

pub fn compile(root: &Path) -> Result<Compiled> {
    // Several probes may share one package.json in a folder above them.
    let package = root
        .ancestors()
        .find(|folder| folder.join("package.json").is_file())
        .with_context(|| format!("{} has no package.json", root.display()))?;
    install_packages(package)?;

    let scratch = tempfile::tempdir()?;
    let wasm = scratch.path().join("probe.wasm");
    let inputs = run(
        NODE.command(root)?.arg(package.join(BUILD_SCRIPT)).arg(root).arg(&wasm),
        "the probe did not compile",
    )?;
    let inputs = serde_json::from_str(&inputs).context("the SDK's build script listed no files")?;
    Ok(Compiled { component: fs::read(wasm)?, inputs })
}

fn install_packages(package: &Path) -> Result<()> {
    // Projects that share the install may be built at the same time.
    let _lock = File::open(package).and_then(|folder| folder.lock().map(|()| folder))?;
    let manifests = || {
        let files = ["package.json", "package-lock.json", "sdk/package.json"];
        digest(&files.map(|file| fs::read(package.join(file)).unwrap_or_default()).concat())
    };
    let (script, installed) = (package.join(BUILD_SCRIPT), package.join(INSTALLED));
    if script.is_file() && fs::read_to_string(&installed).is_ok_and(|last| last == manifests()) {
        return Ok(());
    }
    // Only pure JavaScript can go into a probe, so no package has a reason to run a script.
    let flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--include=dev"];
    run(
        NPM.command(package)?.arg("install").args(flags).stdout(io::stderr()),
        "npm could not install the probe's packages",
    )?;
    ensure!(
        script.is_file(),
        "{} does not depend on @probehost/sdk, which `probehost new` copies into a project",
        package.join("package.json").display()
    );
    Ok(fs::write(installed, manifests())?)
}
