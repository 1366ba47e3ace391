//! What every build of a Rust probe needs. The build script uses this too, so it imports only `std`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

pub const TARGET: &str = "wasm32-wasip2";

/// Has rustup add the target, unless `rustc` has it.
pub fn install_target(mut rustc: Command, mut rustup: Command) -> io::Result<()> {
    let libraries = rustc.args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if !libraries.status.success() {
        return Err(io::Error::other(
            "this rustc is too old to build a probe; run `rustup update`",
        ));
    }
    let is_there = Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).is_dir();
    let add = rustup.args(["target", "add", TARGET]).stdout(io::stderr());
    if is_there || add.status().is_ok_and(|status| status.success()) {
        return Ok(());
    }
    Err(io::Error::other(format!("Rust's {TARGET} target is missing, and rustup could not add it")))
}

/// The flags that keep the builder's own folders out of a probe's messages, since people attach
/// probes to public reports. A later one wins.
pub fn private_paths_flags() -> Vec<String> {
    let home = env::home_dir().filter(|home| home.parent().is_some());
    let tool = |variable, usual| {
        env::var_os(variable).map(PathBuf::from).or(home.as_ref().map(|it| it.join(usual)))
    };
    let folders = [
        (home.clone(), "~"),
        (tool("RUSTUP_HOME", ".rustup"), "/rustup"),
        (tool("CARGO_HOME", ".cargo"), "/cargo"),
    ];
    let flag = |(folder, name): (Option<PathBuf>, &str)| {
        Some(format!("--remap-path-prefix={}={name}", folder?.display()))
    };
    folders.into_iter().filter_map(flag).collect()
}

/// The same, as a value for cargo's `--config`.
pub fn private_paths_config() -> String {
    format!("target.{TARGET}.rustflags={:?}", private_paths_flags())
}
