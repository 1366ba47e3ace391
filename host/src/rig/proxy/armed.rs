//! Armed triggers, and how a request is assigned to one of them.
//!
//! A wire is always locked before a trigger, never after.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::traffic::{SharedRequest, Traffic};
use super::{Action, Request, Trigger};
use crate::format::timeline::Event;
use crate::rig::Context;

/// A trigger and its hits. Dropping the handle leaves the trigger armed.
#[derive(Clone)]
pub struct ArmedTrigger(Arc<Shared>);

struct Shared {
    context: Context,
    trigger: Trigger,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    skipped: u32,
    /// Requests chosen to be hit. For a response action, the hit comes later or never.
    claimed: u32,
    hits: u32,
    first_hit: Option<SharedRequest>,
    disarmed: bool,
}

impl ArmedTrigger {
    /// A trigger that is on no wire until [`super::Proxy::arm_shared`] puts it there.
    pub fn new(context: &Context, trigger: Trigger) -> Self {
        Self(Arc::new(Shared { context: context.clone(), trigger, state: Mutex::default() }))
    }

    /// Allows no new hits. What it holds stays held until its time is up, or it is released.
    pub fn disarm(&self) {
        self.0.state.lock().disarmed = true;
    }

    /// How many times it has taken effect.
    pub fn hits(&self) -> u32 {
        self.0.state.lock().hits
    }

    /// How many matching requests it has let pass.
    pub fn skipped(&self) -> u32 {
        self.0.state.lock().skipped
    }

    pub(super) fn action(&self) -> &Action {
        &self.0.trigger.action
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn first_hit(&self) -> Option<SharedRequest> {
        self.0.state.lock().first_hit.clone()
    }

    /// Counts and records a hit on a request that it claimed, unless it was disarmed since.
    pub(super) fn fire(&self, request: &SharedRequest, traffic: &Traffic) -> bool {
        let mut state = self.0.state.lock();
        if state.disarmed {
            return false;
        }
        state.hits += 1;
        state.first_hit.get_or_insert_with(|| Arc::clone(request));
        traffic.note(format_args!("trigger hit: {}", self.action().describe(request.lock())));
        if let Some(index) = self.0.trigger.planted.filter(|_| state.hits == 1) {
            self.0.context.timeline.record(Event::FaultFired { index });
        }
        self.0.context.activity.bump();
        true
    }

    fn claim(&self, request: &Request) -> bool {
        let (trigger, mut state) = (&self.0.trigger, self.0.state.lock());
        if self.is_exhausted(&state) || !trigger.pattern.matches(request) {
            return false;
        }
        let skips = state.skipped < trigger.skip;
        *(if skips { &mut state.skipped } else { &mut state.claimed }) += 1;
        !skips
    }

    fn is_exhausted(&self, state: &State) -> bool {
        state.disarmed || state.claimed >= self.0.trigger.times
    }
}

impl fmt::Display for ArmedTrigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.trigger.fmt(f)
    }
}

/// The triggers on one wire, oldest first, each with how many were armed before it.
#[derive(Default)]
pub(super) struct Triggers {
    live: Vec<(usize, ArmedTrigger)>,
    ever_armed: usize,
}

impl Triggers {
    pub fn add(&mut self, armed: &ArmedTrigger) {
        self.live.push((self.ever_armed, armed.clone()));
        self.ever_armed += 1;
    }

    pub fn ever_armed(&self) -> usize {
        self.ever_armed
    }

    /// Whether a request that begins now might have to be kept from the server.
    pub fn may_stop_a_request(&mut self) -> bool {
        self.live.retain(|(_, armed)| !armed.is_exhausted(&armed.0.state.lock()));
        self.live.iter().any(|(_, armed)| !armed.action().is_on_response())
    }

    /// The oldest trigger that matches `request`. Only the first `armed_before` triggers count,
    /// since the others were armed after the request began. If part of the request has already been
    /// forwarded, it is not `stoppable`, and only a trigger on its response can claim it.
    pub fn claim(
        &self,
        request: &Request,
        armed_before: usize,
        stoppable: bool,
    ) -> Option<ArmedTrigger> {
        let older = self.live.iter().take_while(|(position, _)| *position < armed_before);
        older
            .map(|(_, armed)| armed)
            .filter(|armed| stoppable || armed.action().is_on_response())
            .find(|armed| armed.claim(request))
            .cloned()
    }
}
