//! Saves the steps of a live run as a probe: a replay in one file, or a TypeScript project.

use std::fmt;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Client, Endpoint, PROBE, typescript};
use crate::authoring::{self, Language};
use crate::format::document;
use crate::format::folder::RunFolder;
use crate::format::probe::{ProbeFile, Reproduction, TargetSource};
use crate::format::target::Target;
use crate::rig::remote::Request;
use crate::run::replay_command;
use crate::util::text::count;

/// What to do about a `.wasm` file that is there already. A project never replaces anything.
#[derive(Clone, Copy)]
pub enum IfExists {
    Replace,
    Refuse,
}

pub struct Saved {
    pub path: PathBuf,
    pub steps: usize,
    /// The command that runs it.
    pub command: String,
}

impl fmt::Display for Saved {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { path, steps, command } = self;
        write!(out, "saved {} as {}\n  run it  {command}", count(*steps, "step"), path.display())
    }
}

/// The run may be going on, or have ended.
pub fn save(endpoint: &Endpoint, path: &Path, if_exists: IfExists) -> Result<Saved> {
    let going_on = Client::new(endpoint).ask(&Request::Show);
    let mut run = RunFolder::open(&endpoint.run_folder()?)?;
    ensure!(
        run.result.probe == PROBE,
        "this run is {}'s, kept alive, so it has no steps of its own to save",
        run.result.probe
    );
    if let Some(answer) = going_on {
        // The trace also has the step that is under way, which may yet be dropped.
        run.trace.steps.truncate(answer.steps_kept);
    }
    let target = fs::read_to_string(run.dir.join(RunFolder::TARGET))?;
    if path.extension().is_some_and(|extension| extension == "wasm") {
        write_replay(&run, &target, path, if_exists)?;
    } else {
        write_project(&run, &target, path)?;
    }
    let command = replay_command(&run, path)?;
    Ok(Saved { path: path.to_owned(), steps: run.trace.steps.len(), command })
}

fn write_replay(run: &RunFolder, target: &str, path: &Path, if_exists: IfExists) -> Result<()> {
    let replay = Reproduction::new(
        run.result.failure.as_ref(),
        run.result.target.clone(),
        TargetSource::of(run.manifest.has_built_in_target(), target),
        run.trace.clone(),
    );
    let probe = ProbeFile { code: fs::read(run.dir.join(RunFolder::PROBE))?, reproduction: None };
    let bytes = probe.packed_with(&replay);
    match if_exists {
        IfExists::Replace => document::write_whole(path, &bytes),
        IfExists::Refuse => write_new(path, &bytes),
    }
}

fn write_new(path: &Path, bytes: &[u8]) -> Result<()> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already; choose another name", path.display())
        }
        file => file
            .and_then(|mut file| file.write_all(bytes).inspect_err(|_| drop(fs::remove_file(path))))
            .with_context(|| format!("cannot write {}", path.display())),
    }
}

fn write_project(run: &RunFolder, target_source: &str, dir: &Path) -> Result<()> {
    let target = Target::parse(target_source)?;
    let is_built_in = run.manifest.has_built_in_target();
    let body = typescript::body(run, &target)?;
    authoring::new_project(dir, Language::Ts, if is_built_in { &target.name } else { "program" })?;
    let name = authoring::probe_name(&dir.canonicalize()?);
    let module = typescript::module(&name, &target.name, &run.trace, &body);
    document::write_whole(&dir.join("probe.ts"), module.as_bytes())?;
    if !is_built_in {
        document::write_whole(&dir.join(RunFolder::TARGET), target_source.as_bytes())?;
    }
    Ok(())
}
