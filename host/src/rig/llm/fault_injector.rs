//! Injects planted faults into a reply, by replacing the rest of its script.

use super::script::Step;
use crate::format::dialect::ErrorKind;
use crate::format::trace::{FaultAction, Link, Place};
use crate::rig::fault_points::FaultPoints;

/// Follows one reply, which passes each fault point at most once.
pub struct ReplyFaultInjector {
    fault_points: FaultPoints,
    path: String,
    passed: Vec<Place>,
}

impl ReplyFaultInjector {
    pub fn new(fault_points: FaultPoints, path: &str) -> Self {
        Self { fault_points, path: path.to_owned(), passed: Vec::new() }
    }

    /// If a fault fires in this step, returns it and the steps that replace the rest of the script.
    pub fn inject(&mut self, step: &Step) -> Option<(FaultAction, Vec<Step>)> {
        if !self.fault_points.is_enabled() {
            return None;
        }
        let first_half = || step.halves().map(|[first, _]| first);
        // Each place, with what is sent before it.
        let places = match step {
            Step::Gate(_) | Step::DelayMs(_) | Step::InputTokens(_) | Step::Manual => return None,
            Step::Text(_) => vec![(Place::MidText, first_half())],
            Step::ToolCall(call) if call.is_whole() => {
                vec![(Place::MidArguments, first_half()), (Place::AfterCall, Some(step.clone()))]
            }
            _ => Vec::new(),
        };
        [(Place::Start, None)].into_iter().chain(places).find_map(|(place, sent)| {
            let action = self.pass(place)?;
            Some((action, sent.into_iter().chain([failure(action)]).collect()))
        })
    }

    fn pass(&mut self, place: Place) -> Option<FaultAction> {
        if self.passed.contains(&place) {
            return None;
        }
        self.passed.push(place);
        self.fault_points.pass(&Link::Model, "POST", &self.path, &place.to_string())
    }
}

fn failure(action: FaultAction) -> Step {
    match action {
        FaultAction::Status429 => Step::Error(ErrorKind::RateLimit),
        FaultAction::Status500 => Step::Error(ErrorKind::Server),
        FaultAction::Overloaded => Step::Error(ErrorKind::Overloaded),
        FaultAction::ContextOverflow => Step::Error(ErrorKind::ContextOverflow),
        FaultAction::Stall => Step::Stall,
        FaultAction::EarlyEnd => Step::End,
        FaultAction::StreamError => Step::StreamError(ErrorKind::Server),
        FaultAction::Cut => Step::Cut,
        other => unreachable!("a trace with `{other}` on the model is refused"),
    }
}
