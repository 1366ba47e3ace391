//! Reads from a run's timeline which faults could have been planted in it.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use anyhow::Result;
use regex::Regex;

use crate::format::folder::RunFolder;
use crate::format::timeline::Event;
use crate::format::trace::{Link, PlantedFault};
use crate::run::Job;

/// A TUI that polls makes one request without end, and a stream repeats its kinds of event.
const MOST_OCCURRENCES_OF_A_REQUEST: u32 = 3;
const MOST_OCCURRENCES_OF_AN_EVENT: u32 = 1;

/// Which faults are wanted.
pub struct Scope<'a> {
    pub links: Vec<Link>,
    pub only: Option<&'a Regex>,
}

/// A fault that could have been planted in a run.
pub struct FaultCandidate {
    pub fault: PlantedFault,
    /// How many of the run's steps had begun by then.
    pub step: usize,
    /// Whether a planted fault had fired by then.
    pub follows_a_fault: bool,
}

impl Scope<'_> {
    /// In the order in which the run met them.
    pub fn survey(&self, job: &Job, run: &RunFolder) -> Result<Vec<FaultCandidate>> {
        let (mut phase, mut step, mut follows_a_fault) = (None, 0, false);
        let (mut swept_tuis, mut counts) = (BTreeSet::new(), BTreeMap::new());
        let mut candidates = Vec::new();
        for entry in run.entries()? {
            let (link, method, path, at) = match entry?.event {
                Event::Request { tui, method, path, .. } => (Link::Tui(tui), method, path, None),
                Event::Passed { link, method, path, at } => {
                    (link.as_str().into(), method, path, Some(at))
                }
                other => {
                    match other {
                        Event::Launch { tui, sweep: true, .. } => {
                            swept_tuis.extend([Link::Tui(tui)])
                        }
                        Event::Mark { name } => phase = Some(name),
                        Event::Step { .. } => step += 1,
                        Event::FaultFired { .. } => follows_a_fault = true,
                        _ => {}
                    }
                    continue;
                }
            };
            let is_meant = |wanted: &&Link| {
                **wanted == link || (**wanted == Link::EveryTui && swept_tuis.contains(&link))
            };
            let Some(link) = self.links.iter().find(is_meant) else { continue };
            if phase.is_none() && !job.probe.description.sweep_set_up {
                continue;
            }
            let path = job.target.http.generalise(&path);
            let key = (link, phase.clone(), method.clone(), path.clone(), at.clone());
            let occurrence = *counts
                .entry(key)
                .and_modify(|count: &mut NonZeroU32| *count = count.saturating_add(1))
                .or_insert(NonZeroU32::MIN);
            let most = if at.is_some() {
                MOST_OCCURRENCES_OF_AN_EVENT
            } else {
                MOST_OCCURRENCES_OF_A_REQUEST
            };
            if link.is_a_wire() && occurrence.get() > most {
                continue;
            }
            for &action in link.actions(at.as_deref()) {
                let on_route = PlantedFault::new(action, &method, &path, phase.as_deref());
                let fault =
                    PlantedFault { link: link.clone(), at: at.clone(), occurrence, ..on_route };
                if self.admits(&fault) {
                    candidates.push(FaultCandidate { fault, step, follows_a_fault });
                }
            }
        }
        Ok(candidates)
    }

    /// So that `prompt$` and `^POST` work as well as `^drop-response .* in send$`.
    fn admits(&self, fault: &PlantedFault) -> bool {
        let forms =
            || [fault.to_string(), format!("{} {}", fault.method, fault.path), fault.path.clone()];
        self.only.is_none_or(|only| forms().iter().any(|form| only.is_match(form)))
    }
}
