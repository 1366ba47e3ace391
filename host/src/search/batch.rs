//! Packs cases into one run, and reads from that run what became of each.

use std::collections::BTreeSet;

use anyhow::Result;
use clap::ValueEnum;

use super::case::{Case, Kind};
use crate::format::findings::CaseOutcome;
use crate::format::folder::{RunFolder, Verdict};
use crate::format::timeline::Event;
use crate::format::trace::{Gauntlet, GeneralCheck, Link, PlantedFault, Step};
use crate::run::{PassRequirements, Plan};
use crate::util::text::first_line;

/// `template` gives the seed and the parameters, and the steps of a case that has none.
pub fn pack(template: &Plan, cases: &[Case]) -> Plan {
    let (mut plan, first) = (template.clone(), &cases[0]);
    let number = |index: usize| (cases.len() > 1).then_some(index as u32 + 1);
    let mut steps = first.prelude.clone();
    plan.trace.faults.clear();
    for (index, Case { steps: own, faults, .. }) in cases.iter().enumerate() {
        let case = number(index);
        steps.extend(own.iter().flatten().map(|it| Step { case, ..it.clone() }));
        plan.trace.faults.extend(faults.iter().map(|it| PlantedFault { case, ..it.clone() }));
    }
    let last = cases.last().and_then(|it| it.steps.as_ref()?.last());
    steps.extend(first.ending.clone().filter(|it| Some(it) != last));
    if first.steps.is_some() {
        (plan.trace.steps, plan.replay) = (steps, true);
    }
    if let Kind::Seed(seed) = first.kind {
        plan.trace.seed = seed;
    }
    plan.survey = matches!(first.kind, Kind::Survey | Kind::Fault);
    // What falls short is counted case by case, and is no error of the run's.
    plan.requirements = PassRequirements {
        some_step: false,
        every_fault: false,
        effect: false,
        ..plan.requirements
    };
    plan
}

/// The index of the case in which the run ended.
pub fn last_begun(run: &RunFolder) -> usize {
    run.trace.steps.iter().rev().find_map(|step| step.case).map_or(0, |it| it as usize - 1)
}

/// The first known bug that a run went on past.
pub fn excused_bug(run: &RunFolder) -> Result<Option<String>> {
    Ok(read(&[Case::default()], run)?.remove(0).signature)
}

/// What a run's timeline says of one case.
#[derive(Clone, Default)]
struct Log {
    steps: usize,
    was_skipped: bool,
    /// The reason for each of its steps that had no effect.
    no_effect: Vec<String>,
    checks: BTreeSet<String>,
    /// The checks whose failure was excused.
    excused: BTreeSet<String>,
    /// The first of those failures that is a bug.
    signature: Option<String>,
}

/// The outcome of each case. One has none if the run did not get to it, or to its final check.
pub fn judge(
    cases: &[Case],
    run: &RunFolder,
    gauntlet: Option<&Gauntlet>,
) -> Result<Vec<Option<CaseOutcome>>> {
    let (logs, last, result) = (read(cases, run)?, last_begun(run), &run.result);
    let is_independent = gauntlet.is_some_and(|it| it.independent);
    let has_ending = gauntlet.is_some_and(|it| it.last.is_some());
    let is_general = |check: &&String| GeneralCheck::from_str(check, false).is_ok();
    let general = Vec::from_iter(logs.iter().flat_map(|it| &it.checks).filter(is_general));
    let outcome = |(index, (case, log)): (usize, (&Case, &Log))| {
        let reason = || first_line(result.message().unwrap_or_default()).to_owned();
        let is_own = |fault: &PlantedFault| fault.case.is_none_or(|it| it as usize == index + 1);
        let unfired = result.faults.iter().find(|it| !it.fired && is_own(&it.planted));
        // A fault may rightly keep a step from its effect, and a long run may have some without one.
        let needs = if case.kind == Kind::Listed {
            1
        } else {
            log.steps - usize::from(has_ending && log.steps > 1)
        };
        let no_effect = log
            .no_effect
            .first()
            .filter(|_| case.faults.is_empty() && log.no_effect.len() >= needs);
        Some(match (result.signature(), &log.signature) {
            _ if index == last && !result.is_judged() => CaseOutcome::Error { reason: reason() },
            (Some(signature), _) if index == last => {
                CaseOutcome::Failed { signature: signature.into() }
            }
            (_, Some(signature)) => CaseOutcome::Failed { signature: signature.clone() },
            _ if log.was_skipped => {
                CaseOutcome::Inapplicable { reason: "the target lacks what it needs".into() }
            }
            _ if index > last || !result.is_judged() => return None,
            _ if result.verdict == Verdict::Fail && !is_independent => return None,
            _ if let Some(fault) = unfired => {
                let what = if fault.planted.link == Link::Disk { "call" } else { "message" };
                CaseOutcome::NotExercised { reason: format!("the {what} for its fault never came") }
            }
            _ if let Some(reason) = no_effect => {
                CaseOutcome::NotExercised { reason: reason.clone() }
            }
            _ => {
                // A failure may show only some cases after the one that caused it.
                let blamed = if is_independent { &logs[index..=index] } else { &logs[..] };
                let has_held =
                    |check: &&String| blamed.iter().all(|it| !it.excused.contains(*check));
                let checks = log.checks.iter().chain(general.iter().copied()).filter(has_held);
                CaseOutcome::Held { checks: checks.cloned().collect() }
            }
        })
    };
    Ok(cases.iter().zip(&logs).enumerate().map(outcome).collect())
}

/// What happens outside all cases, such as the final check, goes to the nearest.
fn read(cases: &[Case], run: &RunFolder) -> Result<Vec<Log>> {
    let (mut logs, mut current, mut owners) = (vec![Log::default(); cases.len()], 0, Vec::new());
    let owner = |step: &Step| match step.case {
        Some(case) => Some(case as usize - 1).filter(|index| *index < cases.len()),
        None => (cases.len() == 1).then_some(0),
    };
    for entry in run.entries()? {
        match entry?.event {
            Event::Step { step, .. } => {
                owners.push(owner(&step));
                current = owner(&step).unwrap_or(current);
                logs[current].steps += 1;
            }
            Event::Skipped { step } if let Some(index) = owner(&step) => {
                let mut own = cases[index].steps.iter().flatten();
                logs[index].was_skipped |=
                    own.any(|it| it.action == step.action && it.arguments == step.arguments);
            }
            Event::NoEffect { number, reason, .. } => {
                let owner = owners.get(number as usize - 1).copied().flatten();
                owner.into_iter().for_each(|index| logs[index].no_effect.push(reason.clone()));
            }
            Event::Checked { check } => drop(logs[current].checks.insert(check)),
            Event::Excused { check, signature, known } => {
                logs[current].excused.insert(check);
                logs[current].signature =
                    logs[current].signature.take().or(known.then_some(signature));
            }
            _ => {}
        }
    }
    Ok(logs)
}
