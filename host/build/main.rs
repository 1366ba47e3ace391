//! Embeds the shipped probes and what `probehost new` writes, so that an installed binary needs no
//! checkout.
//!
//! `sdk/` holds links to the SDKs' sources, which `cargo package` follows.

#[path = "../src/authoring/guest_toolchain.rs"]
mod guest_toolchain;
mod probes;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Folders that a probe's project has no use for.
const LEFT_OUT: [&str; 3] = ["node_modules", "target", "test"];

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let texts = [files_below("sdk")?, files_below("templates")?].concat().into_iter().map(|file| {
        format!("({file:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?})))")
    });
    write_table(&out.join("embedded.rs"), texts)?;

    // Linting needs no probes.
    let probes = if cfg!(clippy) { Vec::new() } else { probes::build(&out)? };
    let code = probes.iter().map(|it| format!("({:?}, include_bytes!({:?}))", it.name, it.file));
    write_table(&out.join("probes.rs"), code)?;
    let groups = probes.iter().map(|it| format!("({:?}, {:?})", it.name, it.group));
    Ok(write_table(&out.join("groups.rs"), groups)?)
}

fn write_table(file: &Path, rows: impl Iterator<Item = String>) -> io::Result<()> {
    fs::write(file, format!("&[\n{}]", rows.map(|row| row + ",\n").collect::<String>()))
}

/// Sorted. The build runs again if one of them changes.
fn files_below(folder: &str) -> io::Result<Vec<String>> {
    println!("cargo::rerun-if-changed={folder}");
    let (mut open, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(path) = open.pop() {
        if !fs::metadata(&path)?.is_dir() {
            files.push(path);
            continue;
        }
        for entry in fs::read_dir(&path)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && !LEFT_OUT.contains(&name.as_str()) {
                open.push(format!("{path}/{name}"));
            }
        }
    }
    files.sort();
    Ok(files)
}
