//! The faults that are planted inside an exchange: in a model's reply, in an MCP call, or before an
//! event of a stream. The code that carries the exchange calls `pass` at each such point, and
//! injects the fault that it returns.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::format::target::Http;
use crate::format::timeline::{Event, Timeline};
use crate::format::trace::{FaultAction, Link, Message, Phase, PlantedFault};

/// The default has no faults and records nothing.
#[derive(Clone, Default)]
pub struct FaultPoints(Option<Arc<Shared>>);

struct Shared {
    timeline: Timeline,
    http: Http,
    state: Mutex<State>,
}

struct State {
    phase: Phase,
    swept_tuis: BTreeSet<String>,
    /// Each of the trace's faults, and how often its point was passed.
    faults: Vec<(PlantedFault, u32)>,
}

impl FaultPoints {
    /// With `survey`, every point that is passed goes on the timeline even if no fault is planted.
    pub fn new(timeline: &Timeline, http: &Http, faults: &[PlantedFault], survey: bool) -> Self {
        let is_needed = survey || faults.iter().any(|fault| fault.message.at().is_some());
        Self(is_needed.then(|| {
            let faults = faults.iter().map(|fault| (fault.clone(), 0)).collect();
            let state =
                Mutex::new(State { phase: Phase::default(), swept_tuis: BTreeSet::new(), faults });
            Arc::new(Shared { timeline: timeline.clone(), http: http.clone(), state })
        }))
    }

    /// If this is false, callers can skip the work of finding the points.
    pub fn is_enabled(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn enter_phase(&self, phase: &Phase) {
        self.0.iter().for_each(|shared| shared.state.lock().phase = phase.clone());
    }

    pub(super) fn mark_swept(&self, name: &str) {
        self.0.iter().for_each(|shared| shared.state.lock().swept_tuis.extend([name.into()]));
    }

    /// Records that an exchange passed a point, and returns the fault that fires there, if any.
    pub(super) fn pass(
        &self,
        link: &Link,
        method: &str,
        path: &str,
        at: &str,
    ) -> Option<FaultAction> {
        let Shared { timeline, http, state } = &**self.0.as_ref()?;
        let State { phase, swept_tuis, faults } = &mut *state.lock();
        timeline.record(Event::Passed {
            link: link.to_string(),
            method: method.to_owned(),
            path: path.to_owned(),
            at: at.to_owned(),
        });
        let is_swept = matches!(link, Link::Tui(name) if swept_tuis.contains(name));
        let (route, mut fired) = (http.generalise(path), None);
        for (index, (fault, passed)) in faults.iter_mut().enumerate() {
            if (fault.link == *link || (fault.link == Link::EveryTui && is_swept))
                && (fault.applies_in(phase) && fault.message.at() == Some(at))
                && let Message::Request { method: planted, path, .. } = &fault.message
                && (planted.eq_ignore_ascii_case(method) && *path == route)
            {
                *passed += 1;
                if *passed == fault.occurrence.get() && fired.is_none() {
                    timeline.record(Event::FaultFired { index });
                    fired = Some(fault.action);
                }
            }
        }
        fired
    }
}
