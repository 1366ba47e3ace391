//! Embeds what `probehost new` writes, so that an installed binary needs no checkout.
//!
//! `sdk/` holds links to the SDKs' folders, which `cargo package` follows.

use std::fmt::Write as _;
use std::path::Path;
use std::{env, fs, io};

/// Folders that a probe's project has no use for.
const LEFT_OUT: [&str; 2] = ["node_modules", "test"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut files = Vec::new();
    for folder in ["sdk", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
        collect(folder, &mut files)?;
    }
    files.sort();

    let mut table = String::from("&[\n");
    for file in files {
        let source = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?})");
        writeln!(table, "    ({file:?}, include_str!({source})),")?;
    }
    table.push(']');
    fs::write(Path::new(&env::var("OUT_DIR")?).join("embedded.rs"), table)?;
    Ok(())
}

fn collect(path: &str, files: &mut Vec<String>) -> io::Result<()> {
    if !fs::metadata(path)?.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !LEFT_OUT.contains(&name.as_str()) {
            collect(&format!("{path}/{name}"), files)?;
        }
    }
    Ok(())
}
