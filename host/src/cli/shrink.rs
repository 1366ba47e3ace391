//! `probehost shrink`.

use std::fs;
use std::sync::OnceLock;
use std::thread::available_parallelism;
use std::time::Duration;

use anyhow::{Context, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::args::ShrinkArgs;
use super::inspect::steps_in_words;
use super::output::{plain, print, say};
use super::setup::{load_probe, resolve};
use super::{Result, usage};
use crate::cache::Cache;
use crate::campaign::shrink::{Best, Progress, Shrink};
use crate::document;
use crate::folder::RunFolder;
use crate::probe::Reproduction;
use crate::run::{Isolation, Job, Names, Scratch, Settings, Supervisor, interrupt};
use crate::target::Target;
use crate::text::count;

const MOST_DEFAULT_JOBS: usize = 8;

pub fn shrink(args: &ShrinkArgs) -> Result<()> {
    let run = RunFolder::open(&args.run_dir).map_err(usage)?;
    let (manifest, verdict) = (&run.manifest, run.result.verdict);
    let check = run.result.check().ok_or_else(|| {
        usage(anyhow!("only a failure can be shrunk, and this run's verdict is {verdict}"))
    })?;
    let cache = Cache::open()?;
    let probe = load_probe(&run.dir.join(RunFolder::PROBE), &manifest.limits, &cache)?;
    let target = Target::load(&run.dir.join(RunFolder::TARGET)).map_err(usage)?;
    let binary = resolve(&target, Some(manifest.origin.clone()), &cache)?;

    let write = |steps: &[_]| -> anyhow::Result<Reproduction> {
        let mut trace = run.trace.clone();
        trace.steps = steps.to_vec();
        let reproduction = Reproduction::new(check.to_owned(), manifest.target.clone(), trace);
        document::write_whole(&args.output, &probe.file.packed_with(&reproduction))?;
        Ok(reproduction)
    };
    // Find out now, and not after minutes of work, that there is nowhere to put the result.
    let folder = args
        .output
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(".".as_ref());
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .with_context(|| format!("cannot write {}", args.output.display()))?;

    let isolation = if manifest.isolation == "none" {
        say("warning: shrinking without isolation, as the run itself was made");
        Isolation::Off
    } else {
        Isolation::Auto
    };
    let _deferral = interrupt::defer();
    let out = Scratch::fresh_path()?;
    let _throw_away_runs = Scratch::create(&out)?;
    let settings = Settings {
        isolation,
        expose: manifest.expose.clone(),
        limits: manifest.limits.clone(),
        timeout: Duration::from_millis(manifest.timeout_ms),
        label: None,
        out,
    };
    let built_in = Target::named_by_probe(probe.description.target.as_deref());
    let is_built_in = built_in.is_ok_and(|built_in| built_in.source == target.source);
    let names = Names {
        probe: args.output.display().to_string(),
        target: (!is_built_in).then(|| run.dir.join(RunFolder::TARGET).display().to_string()),
    };
    let job = Job {
        probe: &probe,
        target: &target,
        binary,
        settings,
        cache: &cache,
        names,
        unconfinable: OnceLock::new(),
    };
    let jobs = args.jobs.map_or_else(
        || available_parallelism().map_or(1, usize::from).min(MOST_DEFAULT_JOBS),
        usize::from,
    );
    say(plain(&format!("shrinking {} that fail {check}", count(run.trace.steps.len(), "step"))));
    let bar = Bar::new(run.trace.steps.len())?;
    let (best, searched) =
        Shrink { job: &job, trace: &run.trace, check, jobs, budget: args.budget, progress: &bar }
            .run();
    bar.0.finish_and_clear();
    let reproduction = write(&best.steps)?;
    if let Err(error) = searched {
        say(format_args!("warning: the search ended early: {error:#}"));
    }

    let words = steps_in_words(&probe.description, &reproduction.trace);
    let Best { runs, reproduced, exhausted, .. } = best;
    if args.json {
        let summary = json!({
            "schema": 1, "probe": run.result.probe, "check": check, "file": args.output,
            "original_steps": run.trace.steps.len(), "steps": best.steps.len(), "words": words,
            "runs": runs, "reproduced": reproduced, "exhausted": exhausted,
        });
        return Ok(print(summary)?);
    }
    let mut lines = vec![format!(
        "{} of {} still fail {check}:",
        count(best.steps.len(), "step"),
        run.trace.steps.len()
    )];
    lines.extend(words.iter().map(|line| format!("  {line}")));
    lines.push(match runs {
        0 => "there was no time to replay them".to_owned(),
        _ => format!("reproduced in {reproduced} of {}", count(runs as usize, "run")),
    });
    lines.extend(
        (!exhausted)
            .then(|| "stopped early: shrinking a run of this file may get further".to_owned()),
    );
    lines.push(format!("  again   {}", job.command()));
    Ok(print(plain(&lines.join("\n")))?)
}

/// A spinner on a terminal, and a line for each improvement elsewhere.
struct Bar(ProgressBar);

impl Bar {
    fn new(steps: usize) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{spinner} {msg} after {pos} runs  {elapsed}")?;
        let bar = ProgressBar::new_spinner().with_style(style).with_message(count(steps, "step"));
        bar.enable_steady_tick(Duration::from_millis(200));
        Ok(Self(bar))
    }
}

impl Supervisor for Bar {
    fn warn(&self, message: &str) {
        self.0.suspend(|| say(format_args!("warning: {message}")));
    }
}

impl Progress for Bar {
    fn ran(&self, runs: usize) {
        self.0.set_position(runs as u64);
    }

    fn improved(&self, steps: usize) {
        self.0.set_message(count(steps, "step"));
        if self.0.is_hidden() {
            say(format_args!(
                "  {} after {} runs, {} s",
                count(steps, "step"),
                self.0.position(),
                self.0.elapsed().as_secs()
            ));
        }
    }
}
