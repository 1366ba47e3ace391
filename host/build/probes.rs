//! Builds the shipped probes. A crate package has no workspace around it, so this lays one out, in
//! the repository's shape so that a failure names the right file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::guest_toolchain::{self, TARGET};
use crate::{Result, files_below};

const TEMPLATE: &str = "templates/rust/all";
/// The crate that the host shares is no member, or its optional dependencies would be looked up.
const MEMBERS: &str = "members = [\"probes/*/*\"]\nexclude = [\"probes/lib/live\"]";
/// The outer build's settings for the host's code, which must not reach the guests'.
const NOT_INHERITED: [&str; 4] =
    ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_TARGET"];

pub struct Probe {
    pub name: String,
    /// The folder under `probes/` that it is in.
    pub group: String,
    pub file: PathBuf,
}

/// Returns the probes in the order of their names.
pub fn build(out: &Path) -> Result<Vec<Probe>> {
    let (workspace, target_dir) = (out.join("workspace"), out.join("target"));
    let crates = lay_out(&workspace)?;
    guest_toolchain::install_target(Command::new(env::var("RUSTC")?), Command::new("rustup"))?;

    // In a shared build folder, cargo would judge these crates by the files of another layout.
    let clean = |what| vec!["clean", "--quiet", what];
    for command in [clean("--workspace"), clean("--package=probehost-live"), vec!["build"]] {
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

    let probe = |folder: &String| {
        let (group, name) = folder.split_once('/').filter(|(group, _)| *group != "lib")?;
        let file = target_dir.join(format!("{TARGET}/probe/{name}.wasm"));
        Some(Probe { name: name.to_owned(), group: group.to_owned(), file })
    };
    let mut probes = Vec::from_iter(crates.iter().filter_map(probe));
    probes.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(probes)
}

/// Returns the folder of each crate under `probes/`, such as `general/explore`.
fn lay_out(workspace: &Path) -> Result<Vec<String>> {
    if workspace.exists() {
        fs::remove_dir_all(workspace)?;
    }
    copy_folder("sdk/rust", &workspace.join("guest-sdk"))?;

    // A checkout has the probes themselves. A package has what `scripts/link-probes.sh` linked.
    let source = if Path::new("../probes/general").is_dir() { "../probes" } else { "probes" };
    let mut crates = Vec::new();
    for group in subfolders(source)? {
        for name in subfolders(&format!("{source}/{group}"))? {
            let folder = format!("{group}/{name}");
            if Path::new(source).join(&folder).join("src/lib.rs").exists() {
                copy_folder(
                    &format!("{source}/{folder}"),
                    &workspace.join("probes").join(&folder),
                )?;
                crates.push(folder);
            }
        }
    }
    println!("cargo::rerun-if-changed={source}");

    let template = fs::read_to_string(format!("{TEMPLATE}/Cargo.toml.in"))?;
    let (_, settings) =
        template.split_once("[workspace]").ok_or("the template has no workspace")?;
    let manifest = format!("[workspace]\n{MEMBERS}{settings}");
    fs::write(workspace.join("Cargo.toml"), manifest)?;
    fs::write(workspace.join("Cargo.lock"), fs::read(format!("{TEMPLATE}/Cargo.lock.in"))?)?;
    Ok(crates)
}

/// Follows links, and copies `NAME.in` to `NAME`.
fn copy_folder(from: &str, to: &Path) -> io::Result<()> {
    for file in files_below(from)? {
        let copy = to.join(file[from.len() + 1..].trim_end_matches(".in"));
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        fs::write(copy, fs::read(file)?)?;
    }
    Ok(())
}

fn subfolders(folder: &str) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    let folders = entries.iter().filter(|entry| entry.path().is_dir());
    Ok(folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}
