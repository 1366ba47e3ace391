//! `probehost shrink`.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::args::ShrinkArgs;
use super::output::{plain, print, say};
use super::setup::{job_builder_for_run, load_probe};
use super::shrink_setup::run_to_shrink;
use super::{Result, usage};
use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::{OriginalRun, Pair, Rate};
use crate::format::trace::GeneralCheck;
use crate::run::{Plan, Scratch, interrupt};
use crate::search::shrink::files::FileShrink;
use crate::search::shrink::{Best, NeverCameBack, Shrink, Shrunk, Subject};
use crate::search::{Event, Pool, discard};
use crate::util::text::count;

/// The part of the budget that is kept for measuring the result.
const MEASURING_SHARE: f64 = 0.2;

pub fn shrink(args: &ShrinkArgs) -> Result<()> {
    let run = run_to_shrink(args)?;
    let (manifest, verdict) = (&run.manifest, run.result.verdict);
    let failure = run.result.failure.as_ref().ok_or_else(|| {
        usage(anyhow!("only a failure can be shrunk, and this run's verdict is {verdict}"))
    })?;
    let check = &failure.check;
    ensure_writable(args.output())?;
    let (builder, binary) = job_builder_for_run(&run, args)?;
    let probe = load_probe(&run.dir.join(RunFolder::PROBE), &manifest.limits, &builder.cache)?;
    let job = builder.job(&probe, &args.output().display().to_string(), &binary).map_err(usage)?;

    let (_deferral, began) = (interrupt::defer(), Instant::now());
    let _throw_away_runs = Scratch::create(&builder.settings.out)?;
    say(plain(&format!("shrinking {} that fail {check}", count(run.trace.steps.len(), "step"))));
    let bar = Bar::new(run.trace.steps.len())?;
    let (pool, listener) = (Pool::new(args.jobs), |event: Event| bar.hear(event));
    let engine = pool.engine(&listener);
    let engine = engine.until(began + args.budget);
    let reducing_ends = began + args.budget.mul_f64(1.0 - MEASURING_SHARE);
    let subject = Subject::of(&run, run.trace.clone(), None)?;
    let shrink = |failure: &Failure| {
        let subject = &Subject { failure: failure.clone(), ..subject.clone() };
        let (is_in_the_way, other) = (&|| false, &discard);
        let shrink = Shrink { job: &job, subject, engine, reducing_ends, is_in_the_way, other };
        shrink.run().map(|shrunk| (failure.clone(), shrunk))
    };
    let shrunk = shrink(failure).or_else(|error| match moved_crash(failure, &error) {
        Some(moved) => {
            engine.tell(Event::Warning(&plain(&format!("the crash is now {}", moved.signature))));
            shrink(moved)
        }
        None => Err(error),
    });
    bar.0.finish_and_clear();
    let (failure, Shrunk { best, aids, run: replay }) = shrunk.context("no file was written")?;
    let failure = replay.as_ref().and_then(|it| it.result.failure.clone()).unwrap_or(failure);
    let (signature, original) = (&failure.signature, replay.as_ref().map(OriginalRun::of));
    let Best { rate: Rate { failures: reproduced, runs }, is_finished: exhausted, .. } = best;
    let (plan, tries) =
        (Plan { trace: best.trace, ..subject.plan }, runs.div_ceil(reproduced.max(1)));
    let steps = plan.trace.steps.len();
    let files = FileShrink { job: &job, plan: &plan, signature, tries, engine };
    let job = files.run()?.saved_as(args.output());

    let mut reproduction = job.reproduction(&failure, plan.trace, original);
    reproduction.rate = Some(best.rate);
    probe.file.save(&reproduction, args.output())?;
    if !job.target.built_in && !Pair::is_text(args.output()) {
        say("note: the file carries the text of your target file, for whoever runs it");
    }

    let words = probe.description.in_words(&reproduction.trace);
    if args.json {
        let summary = json!({
            "schema": 1, "probe": run.result.probe, "check": check, "signature": signature, "file": args.output(),
            "original_steps": run.trace.steps.len(), "steps": steps, "words": words,
            "runs": runs, "reproduced": reproduced, "exhausted": exhausted,
        });
        return Ok(print(summary)?);
    }
    let mut lines =
        vec![format!("{} of {} still fail {check}:", count(steps, "step"), run.trace.steps.len())];
    lines.extend(words.iter().map(|line| format!("  {line}")));
    lines.push(match runs {
        0 => "there was no time to replay them".to_owned(),
        _ => format!("reproduced in {reproduced} of {}", count(runs as usize, "run")),
    });
    if !aids.is_none() {
        lines.push(format!("it comes more surely with: {}", aids.in_a_shell()));
    }
    lines.extend(
        (!exhausted)
            .then(|| "stopped early: shrinking a run of this file may get further".to_owned()),
    );
    lines.push(format!("  again   {}", job.command()));
    Ok(print(plain(&lines.join("\n")))?)
}

/// The signature of a crash names a place in the program, which a rebuild can change.
fn moved_crash<'a>(stored: &Failure, error: &'a anyhow::Error) -> Option<&'a Failure> {
    let other = error.downcast_ref::<NeverCameBack>()?.other.as_ref()?;
    let is_a_crash = |it: &Failure| it.check == GeneralCheck::NoCrash.to_string();
    (is_a_crash(stored) && is_a_crash(other)).then_some(other)
}

/// Finds out now, and not after minutes of work, that there is nowhere to put the result.
fn ensure_writable(file: &Path) -> Result<()> {
    let shown = file.display();
    if file.is_dir() || file.file_name().is_none() || shown.to_string().ends_with('/') {
        return Err(usage(anyhow!(
            "cannot write {shown}: it is a folder; give -o a file such as repro.wasm"
        )));
    }
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref());
    // Asking for the file itself shows a name that the file system refuses.
    fs::create_dir_all(folder)
        .and_then(|()| fs::exists(file))
        .and_then(|_| tempfile::tempfile_in(folder))
        .with_context(|| format!("cannot write {shown}"))?;
    Ok(())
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

    fn hear(&self, event: Event) -> anyhow::Result<()> {
        match event {
            Event::Tried => self.0.inc(1),
            Event::Shrunk(steps) => self.improved(steps),
            Event::Warning(message) => self.0.suspend(|| say(format_args!("warning: {message}"))),
            _ => {}
        }
        Ok(())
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
