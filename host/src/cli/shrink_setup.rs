//! Gets the failed run that `probehost shrink` begins with.

use std::path::Path;

use anyhow::{Context, anyhow};

use super::args::{ConfinementArgs, DEFAULT_OUT, LimitArgs, ShrinkArgs, TargetArgs};
use super::output::{plain, say};
use super::setup::{load_probe, resolve, target_of};
use super::test_setup::flags_for_test;
use super::{Result, usage};
use crate::format::folder::{RunFolder, Verdict};
use crate::format::probe::ProbeFile;
use crate::format::target::Target;
use crate::run::{DEFAULT_TIMEOUT, Isolation, Plan};
use crate::search::{Pool, decide};
use crate::util::cache::Cache;
use crate::util::text::count;

const NAME_THE_OUTPUT: &str = "name the file to write with -o";

impl ShrinkArgs {
    /// Without `-o`, a reproduction is shrunk in place.
    pub fn output(&self) -> &Path {
        self.output.as_deref().unwrap_or(&self.run_dir)
    }
}

/// Opens a run folder, or replays a reproduction until it fails.
pub fn run_to_shrink(args: &ShrinkArgs) -> Result<RunFolder> {
    if args.run_dir.is_file() {
        return replay(args);
    }
    let run = RunFolder::open(&args.run_dir).map_err(usage)?;
    let output = args.output.as_deref().context(NAME_THE_OUTPUT).map_err(usage)?;
    ProbeFile::find(&run.dir.join(RunFolder::PROBE), &run.manifest.limits)
        .and_then(|probe| probe.ensure_fits(output))
        .map_err(usage)?;
    Ok(run)
}

fn replay(args: &ShrinkArgs) -> Result<RunFolder> {
    let (path, shown, cache) = (&args.run_dir, args.run_dir.display(), Cache::open()?);
    let confinement = ConfinementArgs {
        timeout: humantime::parse_duration(DEFAULT_TIMEOUT)?,
        isolation: args.isolation.unwrap_or(Isolation::Auto),
        expose: args.expose.clone(),
        limits: LimitArgs { limit: Vec::new() },
    };
    let settings = confinement.settings(DEFAULT_OUT.into(), None)?;
    let probe = load_probe(path, &settings.limits, &cache)?;
    let reproduction = probe.file.reproduction.as_ref().ok_or_else(|| {
        usage(anyhow!("{shown} has no steps of its own; give the folder of a run that failed"))
    })?;
    probe.file.ensure_fits(args.output()).map_err(usage)?;

    let shared = Target::of_working_folder().map_err(usage)?;
    let flags = flags_for_test(&target_flags(args), path, &probe, shared.as_ref());
    let target = target_of(path, &probe, &flags).map_err(usage)?;
    let builder = flags.builder(cache, &target, settings, Some(&probe))?;
    let binary = resolve(&builder.target, args.build(), &builder.cache)?;
    let job = builder.job(&probe, &shown.to_string(), &binary).map_err(usage)?;

    say(plain(&format!("replaying {shown}")));
    let (pool, plan) = (Pool::new(args.jobs), Plan::reproduction(reproduction));
    let (run, runs) = decide(pool.engine(&|_| Ok(())), &job, &plan, probe.file.passes_needed())?;
    let failure = run.result.failure.as_ref().with_context(|| match run.result.verdict {
        Verdict::Pass => format!("no file was written: it passed {}", count(runs as usize, "run")),
        _ => format!("no file was written: {}", run.result.message().unwrap_or_default()),
    })?;
    // In place, the result would take the place of a test of something else.
    if args.output.is_none() && failure.check != reproduction.check {
        let check = &failure.check;
        return Err(usage(anyhow!("{shown} was not made to fail {check}; {NAME_THE_OUTPUT}")));
    }
    Ok(run)
}

fn target_flags(args: &ShrinkArgs) -> TargetArgs {
    TargetArgs {
        name: args.target.as_ref().map(|file| file.display().to_string()),
        bin: Vec::from_iter(args.bin.clone()),
        release: Vec::from_iter(args.release.clone()),
        dev: Vec::from_iter(args.dev.clone()),
        file: args.file.clone(),
        program: args.program.clone(),
    }
}
