//! A planted fault that never fired, as when its route was renamed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::format::target::Http;
use crate::format::timeline::{self, Event};
use crate::format::trace::{Link, PlantedFault, phase_name};
use crate::util::text::count;

const NEAREST_SHOWN: usize = 5;

/// Names the first such fault, and the requests that came closest to it.
pub fn describe(faults: &[PlantedFault], http: &Http, folder: &Path) -> Result<Option<String>> {
    if faults.is_empty() {
        return Ok(None);
    }
    let mut unfired: BTreeMap<_, _> = faults.iter().enumerate().collect();
    let (mut phase, mut seen) = (None, BTreeMap::<_, usize>::new());
    for entry in timeline::read(folder)? {
        match entry?.event {
            Event::FaultFired { index } => drop(unfired.remove(&index)),
            Event::Mark { name } => phase = Some(name),
            Event::Request { tui, method, path, .. } => {
                let route = format!("{method} {}", http.generalise(&path));
                *seen.entry((route, tui, phase.clone())).or_default() += 1;
            }
            Event::Passed { link, method, path, at } => {
                let route = format!("{method} {} {at}", http.generalise(&path));
                *seen.entry((route, link, phase.clone())).or_default() += 1;
            }
            Event::DiskCall { call, path } => {
                let (route, link) = (format!("{call} {path}"), Link::Disk.to_string());
                *seen.entry((route, link, phase.clone())).or_default() += 1;
            }
            _ => {}
        }
    }
    let Some(fault) = unfired.into_values().next() else { return Ok(None) };
    let wanted = format!("{} {}", fault.message.route(), fault.message.at().unwrap_or_default());
    let mut seen = Vec::from_iter(seen);
    seen.sort_by_cached_key(|((route, _, phase), _)| {
        (strsim::levenshtein(route, wanted.trim_end()), *phase != fault.phase)
    });
    let nearest = seen.iter().take(NEAREST_SHOWN).map(|((route, link, phase), times)| {
        let (phase, times) = (phase_name(phase.as_deref()), count(*times, "time"));
        format!("\n  {route} on {link} in {phase}, {times}")
    });
    let noun = if fault.link == Link::Disk { "call" } else { "request" };
    let nearest = match nearest.collect::<String>() {
        none if none.is_empty() => format!("No {noun} was seen."),
        some => format!("The nearest {noun}s that were seen:{some}"),
    };
    Ok(Some(format!("the planted fault never fired, so it was not tested: {fault}\n{nearest}")))
}
