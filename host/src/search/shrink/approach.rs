//! The conditions under which a failure is looked for while it is shrunk. Whatever they are, the
//! result is measured on the program as it is.

use std::time::Duration;

use clap::ValueEnum;

use super::Subject;
use super::candidates::Editor;
use super::trials::{LONG_TRACE, PROMPT_TRIES};
use crate::format::folder::Failure;
use crate::format::probe::{Description, Rate};
use crate::format::trace::{Aids, GeneralCheck, Step, Trace};
use crate::rig::Patience;
use crate::run::Plan;

const NONE: Aids = Aids { fixed_addresses: false, heap_checks: false };
const ADDRESSES: Aids = Aids { fixed_addresses: true, heap_checks: false };
const HEAP: Aids = Aids { fixed_addresses: false, heap_checks: true };
const BOTH: Aids = Aids { fixed_addresses: true, heap_checks: true };
/// It may take a slow step for a hang.
const SHORTEST: Patience = Patience::percent(5);
/// It leaves a probe the time to press Ctrl+C.
const SHORT: Patience = Patience::percent(25);
/// A replay may be slower than the run that failed, by this factor and this time.
const MARGIN: (f64, Duration) = (1.5, Duration::from_millis(50));

pub struct Approach {
    pub trace: Trace,
    pub conditions: Conditions,
    pub expects: Expectation,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Conditions {
    pub patience: Patience,
    pub aids: Aids,
}

impl Conditions {
    /// Whether such a failure is the program's own under them, if it comes.
    pub fn can_show(self, failure: &Failure) -> bool {
        self.aids.is_none() && (self.patience.is_whole() || !failure.timed_out)
    }

    /// Most candidates pass, so one is watched only for as long as the failure took to come.
    pub fn plan(self, subject: &Subject, probe: &Description, candidate: &Trace) -> Plan {
        let Self { patience, aids } = self;
        let (trace, watches_on) = (candidate.clone(), false);
        let mut plan = Plan { trace, watches_on, patience, aids, ..subject.plan.clone() };
        plan.brief_watch = subject.lateness.map(|it| it.mul_f64(MARGIN.0) + MARGIN.1);
        let parameter = probe.hunt.as_ref().and_then(|it| it.patience.clone());
        plan.patience_parameter = parameter.filter(|_| !patience.is_whole());
        plan
    }
}

/// What the trace must show under the conditions, for the approach to be taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Expectation {
    /// It was seen to fail steadily and nothing has changed, or it is too long to be tried first.
    Nothing,
    /// A failure in the first tries.
    Prompt,
    /// A failure in each of several tries.
    Steady,
    /// A failure in any of many tries.
    Rare,
}

impl Expectation {
    pub fn tries(self) -> u32 {
        match self {
            Self::Nothing => 0,
            Self::Prompt => PROMPT_TRIES,
            Self::Steady => 3,
            Self::Rare => 10,
        }
    }

    pub fn is_settled_by(self, rate: Rate) -> bool {
        if self == Self::Steady { rate.passes() > 0 } else { rate.failures > 0 }
    }

    pub fn is_met_by(self, rate: Rate) -> bool {
        match self {
            Self::Nothing | Self::Steady => rate.failures == self.tries(),
            Self::Prompt | Self::Rare => rate.failures > 0,
        }
    }
}

/// The quickest come first.
pub fn approaches(probe: &Description, subject: &Subject) -> Vec<Approach> {
    use GeneralCheck::{IdlesQuietly, NoCrash, StaysResponsive};
    let Subject { failure, plan, rate, .. } = subject;
    let (whole, plain) = (&plan.trace, Conditions::default());
    let check = GeneralCheck::from_str(&failure.check, false).ok();
    let guided = probe.gauntlet.as_ref().filter(|it| it.guided);
    let is_a_hang = failure.timed_out
        && (matches!(check, Some(StaysResponsive | IdlesQuietly))
            || probe.hunt().patience.is_some());
    let with = |patience, aids| Conditions { patience, aids };
    let quick = with(if is_a_hang || guided.is_some() { SHORT } else { plain.patience }, NONE);
    let mut ladder = Vec::from_iter(is_a_hang.then_some(with(SHORTEST, NONE)));
    ladder.extend([quick, plain]);
    ladder.dedup();
    let is_steady = rate.map(|it| it.failures > 0 && !it.is_flaky());

    // Aids may steady a crash that comes only sometimes, so that is worth knowing first.
    let has_aids = check == Some(NoCrash) && guided.is_some();
    let first_expectation = if has_aids { Expectation::Steady } else { Expectation::Prompt };

    let mut all = Vec::new();
    let mut add = |trace: &Trace, conditions, expects| {
        all.push(Approach { trace: trace.clone(), conditions, expects });
    };
    for conditions in ladder.iter().filter(|_| is_steady != Some(false)) {
        let is_known = rate.is_some_and(|it| it.runs > 2 || !has_aids) && *conditions == plain;
        let is_known = is_known || whole.steps.len() > LONG_TRACE;
        add(whole, *conditions, if is_known { Expectation::Nothing } else { first_expectation });
    }
    let since_reset = |trace: &Trace| guided.map(|it| Editor::new(it, trace).since_reset());
    let latest = since_reset(whole).filter(|it| it != whole);
    if has_aids {
        for aids in [ADDRESSES, HEAP, BOTH] {
            add(latest.as_ref().unwrap_or(whole), with(SHORT, aids), Expectation::Steady);
        }
        latest.iter().for_each(|_| add(whole, with(SHORT, BOTH), Expectation::Steady));
    }
    if let Some(timed) = since_reset(&with_own_timing(subject)) {
        add(&timed, quick, Expectation::Steady);
    }
    let slowest = &ladder[usize::from(is_a_hang)..];
    for conditions in slowest {
        latest.iter().chain([whole]).for_each(|it| add(it, *conditions, Expectation::Rare));
    }
    all
}

/// A run on a busy machine, or one that chose its own steps, is slower than its replay.
fn with_own_timing(Subject { plan, step_times, .. }: &Subject) -> Trace {
    let timed = |(step, time): (&Step, &Duration)| Step {
        wait_ms: step.wait_ms.max(time.as_millis() as u32),
        ..step.clone()
    };
    plan.trace.with_steps(plan.trace.steps.iter().zip(step_times).map(timed).collect())
}
