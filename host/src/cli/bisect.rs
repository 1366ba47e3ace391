//! `probehost bisect`.

use std::collections::BTreeMap;
use std::iter;

use anyhow::{Context, anyhow, bail, ensure};
use clap::ArgMatches;
use clap::parser::ValueSource;
use nodejs_semver::Version;
use serde_json::json;

use super::args::{BisectArgs, RunArgs};
use super::output::{plain, print};
use super::printer::{Detail, Printer};
use super::run::{fresh_page, with_engine};
use super::setup::Setup;
use super::{Exit, Result, usage};
use crate::format::folder::{Failure, RunFolder, RunResult, Verdict};
use crate::format::probe::Rate;
use crate::format::target::Origin;
use crate::report;
use crate::run::interrupt;
use crate::search::bisect::{Side, search};
use crate::search::{Event, FIRST_REPLAYS};
use crate::util::text::{count, first_line};

/// How often the bad end is run, if it passes in any of its first runs.
const RUNS_IF_FLAKY: u32 = 20;

pub fn bisect(
    BisectArgs { good, bad, run: args }: &BisectArgs,
    flags: &ArgMatches,
) -> Result<Exit> {
    let setup = Setup::new(args)?;
    let name = &setup.target.name;
    let source = setup
        .target
        .release
        .as_ref()
        .with_context(|| format!("the target `{name}` has no [release] to bisect"));
    let source = source.map_err(usage)?;
    if good == bad {
        return Err(usage(anyhow!("--good and --bad are the same release")));
    }
    let (oldest, newest) = (good.min(bad), good.max(bad));
    let is_between =
        |version: &Version| oldest < version && version < newest && !version.is_prerelease();
    let between = source.versions()?.into_iter().filter(is_between);
    let releases =
        Vec::from_iter(iter::once(oldest.clone()).chain(between).chain([newest.clone()]));

    let repeat = (flags.value_source("repeat") == Some(ValueSource::CommandLine))
        .then_some(args.repeat.get() as u32);
    let printer = Printer::new(args, Detail::Means)?;
    let _deferral = interrupt::defer();
    let (evidence, skipped) = Default::default();
    let mut bisection = Bisection { args, setup: &setup, printer: &printer, evidence, skipped };
    let found = bisection.run(&releases, bad, good, repeat);
    printer.close();
    Exit::after(false, false, found)
}

struct Bisection<'a> {
    args: &'a RunArgs,
    setup: &'a Setup<'a>,
    printer: &'a Printer,
    /// For each release that was judged, the run that shows it.
    evidence: BTreeMap<Version, RunResult>,
    skipped: BTreeMap<Version, String>,
}

impl Bisection<'_> {
    fn run(
        &mut self,
        releases: &[Version],
        bad: &Version,
        good: &Version,
        repeat: Option<u32>,
    ) -> anyhow::Result<()> {
        let (failure, rate) = self.measure(bad, repeat)?;
        let Failure { check, signature, .. } = &failure;
        let passes = repeat.unwrap_or(rate.passes_needed());
        let fails = self
            .fails(good, signature, passes)
            .with_context(|| format!("--good {good} cannot be judged"))?;
        ensure!(!fails, "the probe fails {check} on --good {good} too");

        let change = search(releases.len(), |index| {
            let release = &releases[index];
            match self.fails(release, signature, passes) {
                Ok(fails) => Ok(if fails == (bad < good) { Side::First } else { Side::Last }),
                Err(error) if interrupt::requested() => Err(error),
                Err(error) => {
                    self.skipped
                        .insert(release.clone(), first_line(&format!("{error:#}")).to_owned());
                    Ok(Side::Skipped)
                }
            }
        })?;
        let neighbours = [&releases[change.start], &releases[change.end]];
        let runs = neighbours.map(|release| RunFolder::open(&self.evidence[release].dir));
        let page = fresh_page(&self.args.out, "compare")?;
        report::compare::write_page(&runs.into_iter().collect::<anyhow::Result<Vec<_>>>()?, &page)?;

        let called_good = self
            .evidence
            .iter()
            .filter(|(it, run)| *it != good && run.verdict == Verdict::Pass)
            .count();
        let confidence = (1.0 - rate.chance_of_passing(passes)).powi(called_good.max(1) as i32);
        let keys = if bad < good { ["last_bad", "first_good"] } else { ["last_good", "first_bad"] };
        let mut lines = Vec::from_iter(
            keys.iter()
                .zip(neighbours)
                .map(|(key, it)| format!("{:12}{it}", key.replace('_', " "))),
        );
        if change.len() > 1 {
            lines.push(format!(
                "the change may be in any of the {} between these two",
                count(change.len() - 1, "skipped release")
            ));
        }
        lines.extend(
            self.skipped.iter().map(|(release, why)| format!("skipped     {release}: {why}")),
        );
        lines.push(format!(
            "confidence  {:.1}%: {check} failed in {} of {} on {bad}, and each good release passed {passes} in a row",
            100.0 * confidence,
            rate.failures,
            count(rate.runs as usize, "run")
        ));
        lines.push(format!("side by side  {}", page.display()));
        if !self.args.json {
            return print(plain(&lines.join("\n")));
        }
        self.printer.tell(&plain(&lines.join("\n")))?;
        let skipped = Vec::from_iter(self.skipped.keys().map(ToString::to_string));
        print(json!({keys[0]: neighbours[0].to_string(), keys[1]: neighbours[1].to_string(),
            "skipped": skipped, "confidence": confidence, "page": page}))
    }

    /// How the bad end fails most often, and how often that is.
    fn measure(&mut self, bad: &Version, repeat: Option<u32>) -> anyhow::Result<(Failure, Rate)> {
        let mut results = self.run_on(bad, repeat.unwrap_or(FIRST_REPLAYS), false)?;
        if repeat.is_none() && results.iter().any(|result| result.verdict == Verdict::Pass) {
            results.extend(self.run_on(bad, RUNS_IF_FLAKY - FIRST_REPLAYS, false)?);
        }
        results.retain(RunResult::is_judged);
        let alike =
            |run: &RunResult| results.iter().filter(|it| it.signature() == run.signature()).count();
        let failed = results.iter().filter_map(|run| Some((run, run.failure.clone()?)));
        let (run, failure) = failed.max_by_key(|(run, _)| alike(run)).with_context(|| {
            format!(
                "the probe did not fail on --bad {bad} in {}",
                count(results.len(), "judged run")
            )
        })?;
        self.evidence.insert(bad.clone(), run.clone());
        Ok((failure, Rate { runs: results.len() as u32, failures: alike(run) as u32 }))
    }

    /// A failure with another signature says nothing about this one, and so is an error.
    fn fails(&mut self, release: &Version, signature: &str, passes: u32) -> anyhow::Result<bool> {
        let results = self.run_on(release, passes, true)?;
        let shows_it = |run: &RunResult| run.signature() == Some(signature);
        let decisive = results.iter().min_by_key(|it| (!shows_it(it), it.verdict == Verdict::Pass));
        let decisive = decisive.context("no run was made")?;
        match decisive.signature() {
            Some(other) if other != signature => bail!("it fails in another way, {other}"),
            None if let Some(error) = &decisive.error => bail!("error: {}", error.message),
            Some(_) if !decisive.is_judged() => bail!("it was starved of CPU"),
            _ => {}
        }
        self.evidence.insert(release.clone(), decisive.clone());
        Ok(shows_it(decisive))
    }

    fn run_on(
        &self,
        release: &Version,
        runs: u32,
        fail_fast: bool,
    ) -> anyhow::Result<Vec<RunResult>> {
        let job = self
            .setup
            .job(Some(Origin::Release(release.to_string())))
            .map_err(|stop| stop.error)?;
        let earlier = self.printer.results().len();
        let plans = iter::repeat_n(self.setup.plan.clone(), runs as usize);
        with_engine(self.args, self.printer, |engine| {
            engine.emit(Event::Planned(runs.into()))?;
            engine.run_all(&job, plans, fail_fast)
        })?;
        ensure!(!interrupt::requested(), "the bisection was interrupted");
        Ok(self.printer.results().split_off(earlier))
    }
}
