//! A probe that is ready to run.

use std::mem;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Isolation;
use crate::format::limits::Limits;
use crate::format::probe::{Description, ProbeFile, Reproduction, shipped};
use crate::util::cache::{self, Cache};
use crate::util::digest;
use crate::wasm::{Artifact, Runtime};

/// A probe that is compiled, and has described itself.
pub struct LoadedProbe {
    pub file: ProbeFile,
    pub sha256: String,
    pub description: Description,
    /// Only a run's worker needs the machine code, so none of it stays in memory here.
    pub compiled: Artifact,
    /// Whether it is shipped, or was built from the operator's sources. Any other file may be a
    /// stranger's, and so may the steps in any reproduction.
    pub is_trusted: bool,
}

impl LoadedProbe {
    /// Unlike a name on the command line, this is never a file in the working folder.
    pub fn shipped(name: &str, limits: &Limits, cache: &Cache) -> Result<Self> {
        let code = shipped::find(name).with_context(|| format!("{name} is not shipped"))?.to_vec();
        Self::load(ProbeFile::plain(code), Path::new(name), limits, cache)
    }

    /// `path` names the file in errors.
    pub fn load(mut file: ProbeFile, path: &Path, limits: &Limits, cache: &Cache) -> Result<Self> {
        let sha256 = digest::sha256(&file.code);
        let named = |problem: anyhow::Error| {
            let sentence = format!("{} {problem:#}", path.display());
            if problem.is::<cache::Unwritable>() {
                problem.context(path.display().to_string())
            } else {
                anyhow::anyhow!(sentence)
            }
        };
        let compiled = Runtime::new()?.compile(&file.code, &sha256, cache).map_err(named)?;
        let description = compiled
            .describe(limits)
            .and_then(|json| Description::parse(&json))
            .context("cannot describe itself")
            .map_err(named)?;
        if let Some(Reproduction { trace, .. }) = &mut file.reproduction {
            // Text is replayed by today's probe, which may have new parameters and renamed choices.
            trace.parameters = description
                .defaults()
                .into_iter()
                .chain(mem::take(&mut trace.parameters))
                .collect();
            if let Some(gauntlet) = &description.gauntlet {
                trace.steps.iter_mut().for_each(|step| gauntlet.respell(step));
            }
            description
                .check_trace(trace)
                .context("holds a reproduction that it cannot replay")
                .map_err(named)?;
        }
        let is_trusted = file.reproduction.is_none() && file.is_shipped();
        Ok(Self { file, sha256, description, compiled: compiled.unload(), is_trusted })
    }

    pub fn accepts(&self, isolation: Isolation) -> Result<()> {
        let Description { name, needs_isolation, .. } = &self.description;
        ensure!(
            !needs_isolation || isolation != Isolation::Off,
            "the keys that {name} presses can run any command, so it does not run with --isolation off"
        );
        Ok(())
    }
}
