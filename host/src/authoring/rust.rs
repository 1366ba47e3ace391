//! Builds a Rust probe with cargo.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::guest_toolchain::{self, TARGET};
use super::language::Compiled;
use super::tool::{CARGO, RUSTC, run};

/// The part of one of cargo's JSON messages that names what it built.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub fn compile(root: &Path) -> Result<Compiled> {
    let package = run(cargo(root)?.args(["metadata", "--no-deps", "--format-version=1"]), BROKEN)
        .and_then(|metadata| package_name(&metadata, root))?;
    let mut rustup = Command::new("rustup");
    rustup.current_dir(root);
    guest_toolchain::install_target(RUSTC.command(root)?, rustup)?;

    // Cargo goes by times, and in a shared target folder takes two projects of one name for the
    // same. Neither may leave us with a stale probe, so its own crate is always compiled afresh.
    let selection = ["--package", &package, "--profile", "probe", "--target", TARGET];
    run(cargo(root)?.args(["clean", "--quiet"]).args(selection), BROKEN)?;
    let messages = run(
        cargo(root)?.args(["build", "--message-format=json-render-diagnostics"]).args(selection),
        "the probe did not compile",
    )?;

    let wasm = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .filter(|artifact| artifact.manifest_path == root.join("Cargo.toml"))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("cargo built no .wasm file; Cargo.toml needs [lib] crate-type = [\"cdylib\"]")?;
    let read = || -> io::Result<Compiled> {
        let inputs = prerequisites(&fs::read_to_string(wasm.with_extension("d"))?);
        Ok(Compiled { component: fs::read(&wasm)?, inputs })
    };
    read().with_context(|| format!("cannot read what cargo built at {}", wasm.display()))
}

const BROKEN: &str = "cargo cannot use the probe's Cargo.toml";

fn cargo(root: &Path) -> Result<Command> {
    let mut command = CARGO.command(root)?;
    hide_private_paths(&mut command);
    // A relative folder was meant from where the user stands, and cargo runs in the project.
    if let Some(folder) = env::var_os("CARGO_TARGET_DIR").filter(|folder| !folder.is_empty()) {
        command.env("CARGO_TARGET_DIR", std::path::absolute(folder)?);
    }
    Ok(command)
}

fn package_name(metadata: &str, root: &Path) -> Result<String> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        manifest_path: PathBuf,
    }

    let manifest = root.join("Cargo.toml");
    let Metadata { packages } = serde_json::from_str(metadata)?;
    let package = packages.into_iter().find(|package| package.manifest_path == manifest);
    package.map(|package| package.name).with_context(|| {
        format!("{} has no [package]; name the folder of one probe", manifest.display())
    })
}

/// Cargo ignores the flags in its configuration once a variable gives some, so add to that instead.
fn hide_private_paths(cargo: &mut Command) {
    let encoded =
        env::var("CARGO_ENCODED_RUSTFLAGS").map(|it| it.split('\x1f').map(str::to_owned).collect());
    let spaced =
        || env::var("RUSTFLAGS").map(|it| it.split_whitespace().map(str::to_owned).collect());
    match encoded.or_else(|_| spaced()) {
        Ok::<Vec<String>, _>(mut flags) => {
            flags.retain(|flag| !flag.is_empty());
            flags.extend(guest_toolchain::private_paths_flags());
            cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        }
        Err(_) => cargo.args(["--config", &guest_toolchain::private_paths_config()]),
    };
}

/// The files in cargo's dep-info, a rule of make's in which a path's spaces are escaped.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.replace("\\ ", "\0");
    rule.split_whitespace().skip(1).map(|path| path.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_in_dep_info_keep_their_spaces() {
        let files = prerequisites("/my\\ probe/p.wasm: /my\\ probe/src/lib.rs /shared.rs\n");
        assert_eq!(files, [Path::new("/my probe/src/lib.rs"), Path::new("/shared.rs")]);
    }
}
