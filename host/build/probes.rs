//! Builds the shipped probes. A crate package has no workspace around it, so this lays one out, in
//! the repository's shape so that a failure names the right file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::guest_toolchain::{self, TARGET};
use crate::{Result, files_below};

const TEMPLATE: &str = "templates/rust/all";
/// The outer build's settings for the host's code, which must not reach the guests'.
const NOT_INHERITED: [&str; 4] =
    ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_TARGET"];

/// Gives each probe's name and file.
pub fn build(out: &Path) -> Result<Vec<(String, PathBuf)>> {
    let (workspace, target_dir) = (out.join("workspace"), out.join("target"));
    lay_out(&workspace)?;
    guest_toolchain::install_target(Command::new(env::var("RUSTC")?), Command::new("rustup"))?;

    // In a shared build folder, cargo would judge these crates by the files of another layout.
    for command in [&["clean", "--quiet", "--workspace"][..], &["build"]] {
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo.current_dir(&workspace).stdout(io::stderr()).args(command);
        cargo.args(["--profile", "probe", "--target", TARGET, "--target-dir"]).arg(&target_dir);
        for variable in NOT_INHERITED {
            cargo.env_remove(variable);
        }
        cargo.args(["--config", &guest_toolchain::private_paths_config()]);
        if !cargo.status()?.success() {
            return Err("the shipped probes did not compile".into());
        }
    }

    let mut probes = Vec::new();
    for folder in fs::read_dir("probes")? {
        let name = folder?.file_name().to_string_lossy().into_owned();
        let file = target_dir.join(format!("{TARGET}/probe/{name}.wasm"));
        probes.push((name, file));
    }
    probes.sort();
    Ok(probes)
}

fn lay_out(workspace: &Path) -> Result<()> {
    if workspace.exists() {
        fs::remove_dir_all(workspace)?;
    }
    for file in [files_below("sdk/rust")?, files_below("probes")?].concat() {
        let copy =
            workspace.join(file.replacen("sdk/rust", "guest-sdk", 1).trim_end_matches(".in"));
        fs::create_dir_all(copy.parent().unwrap_or(workspace))?;
        fs::write(copy, fs::read(file)?)?;
    }
    let template = fs::read_to_string(format!("{TEMPLATE}/Cargo.toml.in"))?;
    let (_, settings) =
        template.split_once("[workspace]").ok_or("the template has no workspace")?;
    let manifest = format!("[workspace]\nmembers = [\"probes/*\"]{settings}");
    fs::write(workspace.join("Cargo.toml"), manifest)?;
    Ok(fs::write(workspace.join("Cargo.lock"), fs::read(format!("{TEMPLATE}/Cargo.lock.in"))?)?)
}
