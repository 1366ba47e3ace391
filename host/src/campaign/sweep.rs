//! Fails every request of a probe's TUI in turn, to find bugs without being told where they are.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Campaign;
use crate::folder::RunFolder;
use crate::run::{Job, Plan, interrupt};
use crate::timeline::Event;
use crate::trace::{FaultAction, PlantedFault};

/// Every fault for every route that the untouched run requested in each phase, phase by phase.
pub fn faults(job: &Job, untouched: &RunFolder) -> Result<Vec<PlantedFault>> {
    let (mut phases, mut phase) = (vec![None], 0);
    let (mut swept_tuis, mut routes) = (BTreeSet::new(), BTreeSet::new());
    for entry in untouched.entries()? {
        match entry?.event {
            Event::Launch { tui, sweep: true, .. } => drop(swept_tuis.insert(tui)),
            Event::Mark { name } => {
                let name = Some(name);
                phase = phases.iter().position(|known| *known == name).unwrap_or(phases.len());
                if phase == phases.len() {
                    phases.push(name);
                }
            }
            Event::Request { tui, method, path, .. } if swept_tuis.contains(&tui) => {
                routes.insert((phase, job.target.http.generalise(&path), method));
            }
            _ => {}
        }
    }
    routes.retain(|(phase, ..)| *phase > 0 || job.probe.description.sweep_set_up);
    let plant = |(phase, path, method): (usize, String, String)| {
        let phase = phases[phase].as_deref();
        FaultAction::ALL.map(|action| PlantedFault::new(action, &method, &path, phase))
    };
    Ok(routes.into_iter().flat_map(plant).collect())
}

/// Runs `plan` once with each fault, and once more where that fails.
pub fn run(campaign: &Campaign, plan: &Plan, faults: Vec<PlantedFault>) -> Result<()> {
    let Campaign { job, observer, .. } = *campaign;
    observer.expect(faults.len() as u64);
    campaign.each(faults.into_iter(), |fault| {
        let mut plan = plan.clone();
        plan.trace.faults = vec![fault];
        plan.demands.every_fault = false;
        let first = job.run(&plan, observer)?;
        if finding(&first).is_none() || interrupt::requested() {
            return observer.finished(&first).map(|()| false);
        }
        observer.expect(1);
        let repeat = job.run(&plan, observer)?;
        let confirmed = finding(&repeat) == finding(&first);
        for mut run in [first, repeat] {
            run.result.faults.iter_mut().for_each(|fault| fault.confirmed = confirmed);
            run.save()?;
            observer.finished(&run)?;
        }
        Ok(confirmed)
    })
}

/// The signature of what the fault broke. A failure without the fault says nothing about it.
fn finding(run: &RunFolder) -> Option<&str> {
    run.result.signature().filter(|_| run.result.faults_fired())
}
