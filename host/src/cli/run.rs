//! The commands that make runs: `run` and `compare`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use clap::ArgMatches;
use clap::parser::ValueSource::CommandLine;

use super::args::RunArgs;
use super::printer::{Detail, Printer};
use super::setup::Setup;
use super::{Exit, Result, usage};
use crate::format::folder::{RunFolder, RunResult, Verdict};
use crate::format::probe::Rate;
use crate::format::trace::PlantedFault;
use crate::report::{self, Summary, views};
use crate::run::{Job, interrupt};
use crate::search::{Engine, Event, Goal, Pool, Replay, decide, replay_until};
use crate::util::digest::random_hex;
use crate::util::state_folder;

pub fn run(args: &RunArgs, flags: &ArgMatches) -> Result<Exit> {
    let wanted = args.target.one_build(flags)?;
    let setup = Setup::new(args)?;
    let job = setup.job(wanted)?;
    let is_plain = args.trace.is_none() && flags.value_source("repeat") != Some(CommandLine);
    let known = job.probe.file.reproduction.as_ref().and_then(|it| it.rate);
    match known.filter(|_| is_plain && setup.runs() == 1) {
        Some(known) if known.passes() > 0 => return repeat_flaky(args, &setup, &job, known),
        Some(known) => return repeat_steady(args, &setup, &job, known),
        None => {}
    }
    let many = setup.seeds.count() > 1 || args.repeat.get() > 1;
    let printer = Printer::new(args, if many { Detail::Line } else { Detail::Full })?;
    let _deferral = interrupt::defer();
    if setup.runs() == 0 {
        printer.warn("no seed falls to this shard, so nothing runs");
    }
    let ran = with_engine(args, &printer, |engine| {
        engine.emit(Event::Planned(setup.runs()))?;
        engine.run_all(&job, setup.plans(), args.fail_fast)
    });
    let results = printer.close();
    let summarised = if many { summarise(args, &printer, &results, &[]) } else { Ok(()) };
    finish(args, &results, ran.and(summarised), |result| result.verdict == Verdict::Fail)
}

/// Shows only the run that decides.
fn repeat_steady(args: &RunArgs, setup: &Setup, job: &Job, known: Rate) -> Result<Exit> {
    let printer = Printer::new(args, Detail::Full)?;
    let _deferral = interrupt::defer();
    let ran = with_engine(args, &printer, |engine| {
        let (run, _) = decide(engine, job, &setup.plan, known.passes_needed())?;
        report::render(&run)?;
        engine.emit(Event::Finished(&run))
    });
    finish(args, &printer.close(), ran, |result| result.verdict == Verdict::Fail)
}

/// One pass says little of a reproduction that has passed before while its bug was there.
fn repeat_flaky(args: &RunArgs, setup: &Setup, job: &Job, known: Rate) -> Result<Exit> {
    let printer = Printer::new(args, Detail::Line)?;
    let _deferral = interrupt::defer();
    let needed = known.passes_needed();
    printer
        .tell(&format!("this reproduction failed in {known}, so it gets up to {needed} runs"))?;
    let ran = with_engine(args, &printer, |engine| {
        replay_until(engine, Goal::FailureOr(needed), || {
            engine.emit(Event::Planned(1))?;
            let run = engine.run(job, &setup.plan)?;
            engine.emit(Event::Finished(&run)).map(|()| Some(Replay::of(&run.result, true)))
        })
    });
    let results = printer.close();
    let mut judged = (1..).zip(&results).filter(|(_, it)| it.is_judged());
    let told = ran.and_then(|Rate { runs, .. }| {
        if let Some((run, signature)) = judged.find_map(|(run, it)| Some((run, it.signature()?))) {
            return printer.result(&format!("the bug is there: run {run} failed {signature}"));
        }
        ensure!(runs >= needed, "only {runs} of {needed} runs passed, which is too few to tell");
        printer.result(&format!(
            "the bug is unlikely to be there: {needed} runs passed, which it would allow with a chance of {:.1}%",
            100.0 * known.chance_of_passing(needed)
        ))
    });
    finish(args, &results, told, |result| result.verdict == Verdict::Fail)
}

pub fn compare(args: &RunArgs, flags: &ArgMatches) -> Result<Exit> {
    let builds = args.target.builds(flags);
    refuse_keep_alive(args)?;
    if builds.len() < 2 {
        return Err(usage(anyhow!("compare needs at least two of --release, --bin and --dev")));
    }
    let setup = Setup::new(args)?;
    let jobs =
        builds.into_iter().map(|build| setup.job(Some(build))).collect::<Result<Vec<_>>>()?;
    // Stdout holds the table alone, so that it can be piped into a pull request.
    let printer = Printer::new(args, Detail::Aside)?;
    let _deferral = interrupt::defer();
    let ran = with_engine(args, &printer, |engine| {
        engine.emit(Event::Planned(setup.runs().saturating_mul(jobs.len() as u64)))?;
        // A failure is what a comparison is there to show, so it never ends one.
        jobs.iter().try_for_each(|job| engine.run_all(job, setup.plans(), false))
    });
    let results = printer.close();
    let compared = ran.and_then(|()| {
        let mut runs = results
            .iter()
            .map(|result| RunFolder::open(&result.dir))
            .collect::<anyhow::Result<Vec<_>>>()?;
        runs.sort_by_key(|run| run.result.seed);
        for runs in runs.chunk_by(|a, b| a.result.seed == b.result.seed) {
            let page = fresh_page(&args.out, "compare")?;
            report::compare::write_page(runs, &page)?;
            printer.result(&report::compare::markdown(runs))?;
            printer.tell(&format!("side by side  {}", page.display()))?;
        }
        Ok(())
    });
    finish(args, &results, compared, |_| false)
}

pub fn refuse_keep_alive(args: &RunArgs) -> Result<()> {
    args.keep_alive
        .as_ref()
        .map_or(Ok(()), |_| Err(usage(anyhow!("--keep-alive is for `probehost run`"))))
}

pub fn with_engine<T>(args: &RunArgs, printer: &Printer, work: impl FnOnce(Engine) -> T) -> T {
    work(Pool::new(Some(args.jobs)).engine(&|event| printer.hear(event)))
}

/// `untried` is for a sweep.
pub fn summarise(
    args: &RunArgs,
    printer: &Printer,
    results: &[RunResult],
    untried: &[Vec<PlantedFault>],
) -> anyhow::Result<()> {
    let (summary, page) = (Summary::of_runs(results, untried), fresh_page(&args.out, "summary")?);
    views::html::write(&[&summary], &page)?;
    printer.tell(&format!("\n{}", views::text::of(&summary, &page)))
}

/// A page beside the run folders that replaces no earlier one.
pub fn fresh_page(out: &Path, kind: &str) -> anyhow::Result<PathBuf> {
    state_folder::create_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    Ok(out.join(format!("{kind}-{}.html", random_hex(8))))
}

/// Writes JUnit and picks the exit code.
pub fn finish(
    args: &RunArgs,
    results: &[RunResult],
    ran: anyhow::Result<()>,
    counts_as_failure: fn(&RunResult) -> bool,
) -> Result<Exit> {
    let junit = args
        .junit
        .iter()
        .try_for_each(|file| views::junit::write(&[&Summary::of_runs(results, &[])], file));
    let has_errors = results.iter().any(|result| result.verdict == Verdict::Error);
    Exit::after(results.iter().any(counts_as_failure), has_errors, ran.and(junit))
}
