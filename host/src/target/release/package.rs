//! A release that is a whole npm package, with its dependencies.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::npm::{self, Spec};
use super::{entry, node};
use crate::target::installation::Needs;
use crate::target::npm_package::Manifest;
use crate::util::cache::Cache;

/// Gives the program and what it needs. `bin` picks one of the package's commands.
pub fn fetch(spec: Spec, bin: Option<&str>, cache: &Cache) -> Result<(PathBuf, Needs)> {
    let root = entry::get_or_make(cache, spec, "installed", |folder| {
        let (root, node) =
            (folder.join("installed"), node::needs(&npm::view(spec, "engines.node")?, cache)?);
        fs::create_dir(&root)?;
        npm::install(spec, &root, &node.search_path())?;
        Ok(root)
    })?;
    let modules = root.join("node_modules");
    let manifest = Manifest::read(&modules.join(spec.package));
    let commands = Vec::from_iter(manifest.commands().into_keys());
    let command = match (bin, &commands[..]) {
        (None, [only]) => only,
        (Some(bin), _) if commands.contains(&bin) => bin,
        _ => bail!(
            "{spec} has the commands [{}]; name one of them as `bin` in [release]",
            commands.join(", ")
        ),
    };
    let (program, mut needs) =
        (modules.join(".bin").join(command), node::needs(manifest.node_range(), cache)?);
    needs.readable.push(root);
    needs.add_program(&program);
    Ok((program, needs))
}
