//! `probehost sweep`.

use std::time::Instant;

use anyhow::{anyhow, ensure};
use clap::ArgMatches;
use parking_lot::Mutex;

use super::args::SweepArgs;
use super::printer::{Detail, Printer};
use super::run::{campaign, finish, refuse_keep_alive, summarise};
use super::setup::Setup;
use super::{Exit, Result, usage};
use crate::format::folder::{RunFolder, Verdict};
use crate::format::trace::Link;
use crate::report::{SweepTable, Untried};
use crate::run::{Job, Plan, interrupt};
use crate::search::Observer;
use crate::search::sweep::{FaultCandidate, FaultQueue, Scope, Sweep};
use crate::util::text::count;

const UNTRIED_ROUTES_SHOWN: usize = 10;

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
        (Scope { links, only: only.as_ref() }, time.map(|time| Instant::now() + time));
    let printer = Printer::new(args, Detail::Line)?;
    let _deferral = interrupt::defer();
    let mut phases = Vec::new();
    let swept = survey(&job, &scope.untouched(setup.plan.clone()), &scope, &printer).and_then(
        |candidates| {
            let queue = Mutex::new(FaultQueue::new(&candidates, args.shard));
            phases.extend(candidates.into_iter().map(|candidate| candidate.fault.phase));
            printer.tell(&format!("planting {}", count(queue.lock().untried().len(), "fault")))?;
            let campaign = &campaign(args, &job, &printer);
            Sweep { campaign, plan: &setup.plan, scope: &scope, deadline }.run(&queue)?;
            Ok(queue.into_inner())
        },
    );
    let mut results = printer.close();
    // Faults run in any order, but the grid should follow the probe's phases.
    results.sort_by_cached_key(|result| {
        let phase = &result.faults.last()?.planted.phase;
        Some(phases.iter().take_while(|earlier| *earlier != phase).count())
    });
    let shown = swept.and_then(|queue| {
        printer.tell(&format!("\n{}", SweepTable::of(&results)))?;
        let untried = Untried::of(queue.untried());
        summarise(args, &printer, &results, &untried)?;
        untried_lines(&untried).try_for_each(|line| printer.result(&line))?;
        let fired = results.iter().flat_map(|result| &result.faults).any(|fault| fault.fired);
        ensure!(fired || interrupt::requested(), "no fault fired, so the sweep tested nothing");
        Ok(())
    });
    finish(args, &results, shown, |result| result.failure.is_some() && !result.unconfirmed)
}

/// Makes the untouched run, and gives what could have struck it.
fn survey(
    job: &Job,
    plan: &Plan,
    scope: &Scope,
    printer: &Printer,
) -> anyhow::Result<Vec<FaultCandidate>> {
    printer.expect(1);
    let untouched = job.run(plan, printer)?;
    printer.finished(&untouched)?;
    let report = untouched.dir.join(RunFolder::REPORT);
    let report = report.display();
    ensure!(
        untouched.result.verdict == Verdict::Pass,
        "the untouched run must pass before a sweep; see {report}"
    );
    for link in &scope.links {
        ensure!(
            !Scope { links: vec![link.clone()], only: None }.survey(job, &untouched)?.is_empty(),
            "there is nothing to sweep: the run had no {} on the link `{link}`. The links are tui, \
             model, mcp, disk and the names of the TUIs",
            if *link == Link::Disk { "change of a file" } else { "HTTP request" }
        );
    }
    let candidates = scope.survey(job, &untouched)?;
    ensure!(!candidates.is_empty(), "--only matches none of the requests in {report}");
    Ok(candidates)
}

fn untried_lines(untried: &Untried) -> impl Iterator<Item = String> {
    let heading = (untried.faults() > 0).then(|| format!("  untried {}", untried.in_words()));
    let shown = untried.routes.iter().take(UNTRIED_ROUTES_SHOWN);
    heading.into_iter().chain(shown.map(|(route, faults)| format!("  {faults:7} {route}")))
}
