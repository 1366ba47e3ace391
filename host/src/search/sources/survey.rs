//! Reads from a run's timeline which faults could have been planted in it.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use anyhow::Result;
use regex::Regex;

use crate::format::folder::RunFolder;
use crate::format::target::Http;
use crate::format::timeline::Event;
use crate::format::trace::{FaultAction, Link, Message, PlantedFault};
use crate::run::Job;

/// A TUI that polls makes one request without end, and a stream repeats its kinds of event.
const MOST_OCCURRENCES_OF_A_REQUEST: u32 = 3;
const MOST_OCCURRENCES_OF_AN_EVENT: u32 = 1;

/// Which faults are wanted.
#[derive(Clone, Default)]
pub struct Scope {
    pub links: Vec<Link>,
    pub only: Option<Regex>,
    pub http: Http,
    /// Whether those before the first mark are.
    pub has_set_up: bool,
}

/// A fault that could have been planted in a run.
pub struct FaultCandidate {
    /// Its `case` is that of the run in which its message came.
    pub fault: PlantedFault,
    /// How many of the run's steps had begun by then.
    pub step: usize,
    /// Whether a planted fault of that case had fired by then.
    pub follows_a_fault: bool,
    /// Whether it hits a file that a later start of the program reads.
    pub is_read_later: bool,
}

impl Scope {
    pub fn new(job: &Job, links: Vec<Link>, only: Option<Regex>) -> Self {
        let has_set_up = job.probe.description.sweep_set_up;
        Self { links, only, http: job.target.http.clone(), has_set_up }
    }

    /// In the order in which the run met them.
    pub fn survey(&self, run: &RunFolder) -> Result<Vec<FaultCandidate>> {
        let (mut phase, mut case, mut step, mut follows_a_fault) = (None, None, 0, false);
        let (mut swept_tuis, mut counts) = (BTreeSet::new(), BTreeMap::new());
        let (mut candidates, mut read_later) = (Vec::new(), BTreeSet::new());
        let request = |method, path: String, at| Message::Request {
            method,
            path: self.http.generalise(&path),
            at,
        };
        for entry in run.entries()? {
            let (link, message) = match entry?.event {
                Event::Request { tui, method, path, .. } => {
                    (Link::Tui(tui), request(method, path, None))
                }
                Event::Passed { link, method, path, at } => {
                    (Link::from(&*link).for_requests(), request(method, path, Some(at)))
                }
                // A disk that fails once is rare enough.
                Event::DiskCall { call, path } if !follows_a_fault => {
                    (Link::Disk, Message::Disk { call, path })
                }
                other => {
                    match other {
                        Event::Launch { tui, sweep: true, .. } => {
                            swept_tuis.extend([Link::Tui(tui)])
                        }
                        Event::Mark { name } => phase = Some(name),
                        Event::Step { step: next, .. } => {
                            step += 1;
                            follows_a_fault &= std::mem::replace(&mut case, next.case) == case;
                        }
                        Event::FaultFired { .. } => follows_a_fault = true,
                        Event::DiskRead { path } => read_later.extend([path]),
                        _ => {}
                    }
                    continue;
                }
            };
            let is_meant = |wanted: &&Link| {
                **wanted == link || (**wanted == Link::EveryTui && swept_tuis.contains(&link))
            };
            let Some(link) = self.links.iter().find(is_meant) else { continue };
            if phase.is_none() && !self.has_set_up {
                continue;
            }
            let occurrence = *counts
                .entry((link, phase.clone(), case, message.clone()))
                .and_modify(|count: &mut NonZeroU32| *count = count.saturating_add(1))
                .or_insert(NonZeroU32::MIN);
            let most = if message.at().is_some() {
                MOST_OCCURRENCES_OF_AN_EVENT
            } else {
                MOST_OCCURRENCES_OF_A_REQUEST
            };
            if link.is_a_wire() && occurrence.get() > most {
                continue;
            }
            for &action in FaultAction::possible(link, &message) {
                let (link, phase, message) = (link.clone(), phase.clone(), message.clone());
                let fault = PlantedFault { link, phase, message, occurrence, action, case };
                if self.admits(&fault) {
                    candidates.push(FaultCandidate {
                        fault,
                        step,
                        follows_a_fault,
                        is_read_later: false,
                    });
                }
            }
        }
        for candidate in &mut candidates {
            candidate.is_read_later = read_later.contains(candidate.fault.message.path());
        }
        Ok(candidates)
    }

    /// So that `prompt$` and `^POST` work as well as `^drop-response .* in send$`.
    fn admits(&self, fault: &PlantedFault) -> bool {
        let forms = || [fault.to_string(), fault.message.route(), fault.message.path().to_owned()];
        self.only.as_ref().is_none_or(|only| forms().iter().any(|form| only.is_match(form)))
    }
}
