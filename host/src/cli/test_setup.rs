//! Makes the job of each test. Tests of one program share its files and its binary, and a probe is
//! in memory only while it is used, so a test that waits for its turn holds nothing.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::args::{TargetArgs, TestArgs};
use super::setup::{known_bugs, load_probe, resolve, target_of};
use crate::format::folder::RunFolder;
use crate::format::probe::TargetSource;
use crate::format::target::{BUILT_IN, Known, Target};
use crate::run::{Job, JobBuilder, LoadedProbe};
use crate::target::{Binary, Wanted};
use crate::util::cache::Cache;

pub struct TestSetup<'a> {
    args: &'a TestArgs,
    wanted: Wanted,
    /// The target of the project in the working folder.
    shared: Option<Target>,
    cache: Cache,
    /// By all that sets one target apart from another.
    programs: Mutex<HashMap<String, Arc<Program>>>,
    /// Those that are resolved already, since that may hash, ask or fetch one.
    binaries: Mutex<HashMap<String, Binary>>,
}

/// What tests run on.
struct Program {
    builder: JobBuilder,
    binary: Binary,
    known: Vec<Known>,
}

impl<'a> TestSetup<'a> {
    pub fn new(args: &'a TestArgs, wanted: Wanted, shared: Option<Target>) -> Result<Self> {
        let (programs, binaries) = Default::default();
        Ok(Self { args, wanted, shared, cache: Cache::open()?, programs, binaries })
    }

    /// Loads the test at `path`, and gives `work` its job and its program's known bugs.
    pub fn with_job<T>(
        &self,
        path: &Path,
        work: impl FnOnce(&Job, &[Known]) -> Result<T>,
    ) -> Result<T> {
        let limits = self.args.confinement.limits.limits();
        let probe = load_probe(path, &limits, &self.cache).map_err(|stop| stop.error)?;
        let program = self.program(path, &probe).map_err(|stop| stop.error)?;
        let job = program.builder.job(&probe, &path.display().to_string(), &program.binary)?;
        work(&job, &program.known)
    }

    fn program(&self, path: &Path, probe: &LoadedProbe) -> super::Result<Arc<Program>> {
        let TestArgs { target: flags, confinement, out, .. } = self.args;
        let flags = flags_for_test(flags, path, probe, self.shared.as_ref());
        let target = target_of(path, probe, &flags)?;
        let key =
            format!("{:?} {} {:?} {}", flags.name, target.built_in, target.binary, target.source);
        let mut programs = self.programs.lock();
        if !programs.contains_key(&key) {
            let settings = confinement.settings(out.clone(), None)?;
            let builder = flags.builder(self.cache.clone(), &target, settings, Some(probe))?;
            let (binary, known) = (self.binary(&builder.target)?, known_bugs(&target)?);
            programs.insert(key.clone(), Arc::new(Program { builder, binary, known }));
        }
        Ok(Arc::clone(&programs[&key]))
    }

    fn binary(&self, target: &Target) -> super::Result<Binary> {
        let key = format!("{} {:?} {:?}", target.name, target.binary, target.command_line);
        let mut binaries = self.binaries.lock();
        if !binaries.contains_key(&key) {
            binaries.insert(key.clone(), resolve(target, self.wanted.clone(), &self.cache)?);
        }
        Ok(binaries[&key].clone())
    }
}

/// `flags`, with the working folder's target, which is `shared`, if they name none and it applies.
pub fn flags_for_test(
    flags: &TargetArgs,
    path: &Path,
    probe: &LoadedProbe,
    shared: Option<&Target>,
) -> TargetArgs {
    let is_shared = shared.is_some_and(|it| !has_own_target(path, probe, it));
    if is_shared { flags.or_working_folders() } else { flags.clone() }
}

/// Whether a test is of another program than its project's: a built-in target, or one in its folder.
fn has_own_target(path: &Path, probe: &LoadedProbe, shared: &Target) -> bool {
    let named = match &probe.file.reproduction {
        Some(it) if matches!(it.target, Some(TargetSource::File(_))) => None,
        Some(it) => Some(&it.found_on.name),
        None => probe.description.target.as_ref(),
    };
    let is_built_in = |name: &String| BUILT_IN.iter().any(|(built_in, _)| built_in == name);
    named.is_some_and(|name| *name != shared.name && is_built_in(name))
        || path.join(RunFolder::TARGET).exists()
}
