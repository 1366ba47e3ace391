//! The commands that make runs: `run`, `compare` and `sweep`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::ArgMatches;
use regex::Regex;

use super::args::RunArgs;
use super::printer::{Detail, Printer};
use super::setup::{Setup, builds};
use super::{Exit, Result, report, usage};
use crate::campaign::{Campaign, Observer, sweep};
use crate::digest::random_hex;
use crate::evidence::{self, SweepTable};
use crate::folder::{RunFolder, RunResult, Verdict};
use crate::run::{Job, Supervisor, interrupt};
use crate::target::Wanted;
use crate::text::count;

pub fn run(args: &RunArgs, flags: &ArgMatches) -> Result<Exit> {
    let wanted = one_build(args, flags)?;
    let setup = Setup::new(args)?;
    let job = setup.job(wanted)?;
    let many = setup.seeds.count() > 1 || args.repeat.get() > 1;
    let printer = Printer::new(args, if many { Detail::Line } else { Detail::Full })?;
    let _deferral = interrupt::defer();
    if setup.runs() == 0 {
        printer.warn("no seed falls to this shard, so nothing runs");
    }
    printer.expect(setup.runs());
    let ran = campaign(args, &job, &printer).run(setup.plans());
    let results = printer.close();
    let summarised = if many { summarise(args, &printer, &results) } else { Ok(()) };
    finish(args, &results, ran.and(summarised), |result| result.verdict == Verdict::Fail)
}

pub fn compare(args: &RunArgs, flags: &ArgMatches) -> Result<Exit> {
    let builds = builds(args, flags);
    if builds.len() < 2 {
        return Err(usage(anyhow!("compare needs at least two of --release, --bin and --dev")));
    }
    let setup = Setup::new(args)?;
    let jobs =
        builds.into_iter().map(|build| setup.job(Some(build))).collect::<Result<Vec<_>>>()?;
    // Stdout holds the table alone, so that it can be piped into a pull request.
    let printer = Printer::new(args, Detail::Aside)?;
    let _deferral = interrupt::defer();
    printer.expect(setup.runs().saturating_mul(jobs.len() as u64));
    // A failure is what a comparison is there to show, so it never ends one.
    let ran = jobs.iter().try_for_each(|job| {
        Campaign { fail_fast: false, ..campaign(args, job, &printer) }.run(setup.plans())
    });
    let results = printer.close();
    let compared = ran.and_then(|()| {
        let mut runs = results
            .iter()
            .map(|result| RunFolder::open(&result.dir))
            .collect::<anyhow::Result<Vec<_>>>()?;
        runs.sort_by_key(|run| run.result.seed);
        for runs in runs.chunk_by(|a, b| a.result.seed == b.result.seed) {
            let page = fresh_page(args, "compare")?;
            evidence::compare::write_page(runs, &page)?;
            printer.result(&evidence::compare::markdown(runs))?;
            printer.tell(&format!("side by side  {}", page.display()))?;
        }
        Ok(())
    });
    finish(args, &results, compared, |_| false)
}

pub fn sweep(args: &RunArgs, only: Option<&Regex>, flags: &ArgMatches) -> Result<Exit> {
    if args.seeds.is_some() || args.repeat.get() > 1 {
        return Err(usage(anyhow!("sweep takes one --seed, and repeats each failure by itself")));
    }
    let wanted = one_build(args, flags)?;
    let mut setup = Setup::new(args)?;
    setup.plan.trace.faults.clear();
    let job = setup.job(wanted)?;
    let printer = Printer::new(args, Detail::Line)?;
    let _deferral = interrupt::defer();
    let mut planned = Vec::new();
    let swept = (|| {
        printer.expect(1);
        let untouched = job.run(&setup.plan, &printer)?;
        printer.finished(&untouched)?;
        let report = untouched.dir.join(RunFolder::REPORT);
        anyhow::ensure!(
            untouched.result.verdict == Verdict::Pass,
            "the untouched run must pass before a sweep; see {}",
            report.display()
        );
        let mut faults = sweep::faults(&job, &untouched)?;
        anyhow::ensure!(
            !faults.is_empty(),
            "there is nothing to sweep: no TUI made an HTTP request"
        );
        faults.retain(|fault| only.is_none_or(|only| matches_either_form(only, fault)));
        anyhow::ensure!(
            !faults.is_empty(),
            "--only matches none of the requests in {}",
            report.display()
        );
        planned.extend(args.shard.take(faults.into_iter()));
        printer.tell(&format!("planting {}", count(planned.len(), "fault")))?;
        sweep::run(&campaign(args, &job, &printer), &setup.plan, planned.clone())
    })();
    let mut results = printer.close();
    // Parallel runs end in any order, but the grid should follow the probe's phases.
    results.sort_by_cached_key(|result| {
        let fault = &result.faults.first()?.planted;
        planned.iter().position(|it| it == fault)
    });
    let shown = swept.and_then(|()| {
        printer.tell(&format!("\n{}", SweepTable::of(&results)))?;
        summarise(args, &printer, &results)?;
        let fired = results.iter().flat_map(|result| &result.faults).any(|fault| fault.fired);
        anyhow::ensure!(
            fired || interrupt::requested(),
            "no fault fired, so the sweep tested nothing"
        );
        Ok(())
    });
    finish(args, &results, shown, |result| result.faults.iter().any(|fault| fault.confirmed))
}

/// So that `prompt$` and `^POST` work as well as `^drop-response .* in send$`.
fn matches_either_form(only: &Regex, fault: &crate::trace::PlantedFault) -> bool {
    [fault.to_string(), format!("{} {}", fault.method, fault.path), fault.path.clone()]
        .iter()
        .any(|form| only.is_match(form))
}

fn one_build(args: &RunArgs, flags: &ArgMatches) -> Result<Wanted> {
    let mut builds = builds(args, flags);
    if builds.len() > 1 {
        return Err(usage(anyhow!(
            "give only one of --release, --bin and --dev; `probehost compare` takes several"
        )));
    }
    Ok(builds.pop())
}

fn campaign<'a>(args: &RunArgs, job: &'a Job, printer: &'a Printer) -> Campaign<'a> {
    Campaign { job, jobs: args.jobs.get(), fail_fast: args.fail_fast, observer: printer }
}

fn summarise(args: &RunArgs, printer: &Printer, results: &[RunResult]) -> anyhow::Result<()> {
    let page = fresh_page(args, "summary")?;
    evidence::write_summary_page(results, &page)?;
    printer.tell(&format!("\n{}", report::summary(results, &page)))
}

/// A page beside the run folders that replaces no earlier one.
fn fresh_page(args: &RunArgs, kind: &str) -> anyhow::Result<PathBuf> {
    fs::create_dir_all(&args.out)
        .with_context(|| format!("cannot create {}", args.out.display()))?;
    Ok(args.out.join(format!("{kind}-{}.html", random_hex(8))))
}

/// Writes JUnit and picks the exit code. A failure that was found outranks a later error.
fn finish(
    args: &RunArgs,
    results: &[RunResult],
    ran: anyhow::Result<()>,
    counts_as_failure: fn(&RunResult) -> bool,
) -> Result<Exit> {
    let junit = args.junit.iter().try_for_each(|file| report::write_junit(results, file));
    let exit = if interrupt::requested() {
        Exit::Interrupted
    } else if results.iter().any(counts_as_failure) {
        Exit::Failed
    } else if ran.is_err()
        || junit.is_err()
        || results.iter().any(|result| result.verdict == Verdict::Error)
    {
        Exit::Errored
    } else {
        Exit::Passed
    };
    ran.and(junit).map(|()| exit).map_err(|error| super::Stop { exit, error })
}
