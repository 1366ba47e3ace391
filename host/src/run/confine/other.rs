//! Systems without namespaces. There the worker ends the target's process groups itself.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::rig::process::Sandbox;
use crate::run::protocol::RunSpec;

pub fn name_process() {}

pub fn bound_sockets() -> Vec<PathBuf> {
    Vec::new()
}

pub fn enter_namespaces() -> Result<()> {
    bail!("only Linux has namespaces")
}

pub fn jail(_: &RunSpec) -> Result<Arc<dyn Sandbox>> {
    bail!("only Linux has namespaces")
}

pub fn adopt_orphans() -> Result<()> {
    Ok(())
}

pub fn end_descendants() {}
