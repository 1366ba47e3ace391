//! `probehost sweep`.

use std::time::Instant;

use anyhow::{anyhow, ensure};
use clap::ArgMatches;

use super::args::SweepArgs;
use super::printer::{Detail, Printer};
use super::run::{finish, refuse_keep_alive, summarise, with_engine};
use super::setup::Setup;
use super::{Exit, Result, usage};
use crate::format::trace::Link;
use crate::report::SweepTable;
use crate::run::interrupt;
use crate::search::Scope;
use crate::search::sweep::Sweep;

pub fn sweep(
    SweepArgs { run: args, only, link, time }: &SweepArgs,
    flags: &ArgMatches,
) -> Result<Exit> {
    if args.seeds.is_some() || args.repeat.get() > 1 {
        return Err(usage(anyhow!("sweep takes one --seed, and repeats each failure by itself")));
    }
    refuse_keep_alive(args)?;
    let wanted = args.target.one_build(flags)?;
    let mut setup = Setup::new(args)?;
    setup.plan.trace.faults.clear();
    let job = setup.job(wanted)?;
    let mut links = Vec::from_iter(link.iter().map(|name| Link::from(name.as_str())));
    if links.is_empty() {
        links.push(if job.target.server.is_some() { Link::EveryTui } else { Link::Model });
    }
    let (scope, deadline) =
        (Scope::new(&job, links, only.clone()), time.map(|time| Instant::now() + time));
    let printer = Printer::new(args, Detail::Line)?;
    let _deferral = interrupt::defer();
    let mut phases = Vec::new();
    let swept = with_engine(args, &printer, |engine| {
        let (plan, shard, fail_fast) = (&setup.plan, args.shard, args.fail_fast);
        let sweep = Sweep { engine, job: &job, plan, scope, shard, fail_fast, deadline };
        let candidates = sweep.survey()?;
        phases.extend(candidates.iter().map(|candidate| candidate.fault.phase.clone()));
        sweep.run(&candidates)
    });
    let mut results = printer.close();
    // Faults run in any order, but the grid should follow the probe's phases.
    results.sort_by_cached_key(|result| {
        let phase = &result.faults.last()?.planted.phase;
        Some(phases.iter().take_while(|earlier| *earlier != phase).count())
    });
    let shown = swept.and_then(|left| {
        printer.tell(&format!("\n{}", SweepTable::of(&results)))?;
        summarise(args, &printer, &results, &left)?;
        let fired = results.iter().flat_map(|result| &result.faults).any(|fault| fault.fired);
        ensure!(fired || interrupt::requested(), "no fault fired, so the sweep tested nothing");
        Ok(())
    });
    finish(args, &results, shown, |result| result.failure.is_some() && !result.unconfirmed)
}
