//! `probehost build`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::output::note;
use crate::authoring;
use crate::format::limits::Limits;
use crate::format::probe::{Pair, ProbeFile};
use crate::format::target::{PROJECT_FILE, Target};
use crate::run::LoadedProbe;
use crate::util::cache::Cache;

/// Returns the file that it wrote.
pub fn build(source: &Path, output: Option<&Path>) -> Result<PathBuf> {
    if Pair::is_text(source) || output.is_some_and(Pair::is_text) {
        convert(source, output)
    } else {
        authoring::build(source, output)
    }
}

/// From a `NAME.probe.json`, or to one.
fn convert(source: &Path, output: Option<&Path>) -> Result<PathBuf> {
    let (shown, limits) = (source.display(), Limits::default());
    let has_no_steps = || {
        format!("{shown} is a probe's code; only a reproduction or a saved live run can be text")
    };
    ensure!(!source.is_dir() && source.extension().is_none_or(|end| end != "ts"), has_no_steps());
    let output = output.map(Path::to_owned).or(Pair::of(source).map(|pair| pair.wasm));
    let output = output.context("name the file to write with -o")?;

    let found = ProbeFile::find(source, &limits)?.with_snapshots_of(source)?;
    let mut reproduction = found.reproduction.clone().with_context(has_no_steps)?;
    let probe = ProbeFile::replaying(reproduction.clone())
        .with_context(|| format!("{shown} cannot be text, which carries no probe of its own"))?;
    let probe = ProbeFile { snapshots: found.snapshots, ..probe };
    // Steps that the probe cannot take are refused now, and not in the file's first run.
    LoadedProbe::load(probe.clone(), source, &limits, &Cache::open()?)?;
    if probe.code != found.code {
        let name = &reproduction.trace.probe;
        note(&format!(
            "{shown} carries another build of {name}, and the text runs with the shipped one; \
             run it once to see that its verdict is the same"
        ));
    }
    if !Pair::is_text(&output)
        && let Some(target) = Target::of_working_folder()?
        && reproduction.add_target_file(&target)?
    {
        note(&format!("the file carries the text of {PROJECT_FILE}, for whoever runs it"));
    }
    probe.save(&reproduction, &output).map(|()| output)
}
