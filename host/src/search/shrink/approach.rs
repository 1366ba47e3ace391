//! The conditions under which a failure is looked for while it is shrunk. Whatever they are, the
//! result is measured on the program as it is.

use std::time::Duration;

use clap::ValueEnum;

use super::Subject;
use super::candidates::Editor;
use crate::format::probe::Description;
use crate::format::trace::{Aids, GeneralCheck, Step, Trace};
use crate::rig::Patience;

const ADDRESSES: Aids = Aids { fixed_addresses: true, heap_checks: false };
const HEAP: Aids = Aids { fixed_addresses: false, heap_checks: true };
const BOTH: Aids = Aids { fixed_addresses: true, heap_checks: true };
/// The first takes a slow step for a hang. The second leaves a probe the time to press Ctrl+C.
const SHORT_WAITS: [Patience; 2] = [Patience::percent(5), Patience::percent(25)];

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

/// What the trace must show under the conditions, for the approach to be taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Expectation {
    /// It was seen to fail steadily, and nothing has changed.
    Nothing,
    /// A failure in the first tries.
    Prompt,
    /// A failure in each of several tries, where it came only sometimes.
    Steady,
    /// A failure in any of many tries.
    Rare,
}

/// The quickest come first.
pub fn approaches(probe: &Description, subject: &Subject) -> Vec<Approach> {
    use GeneralCheck::{IdlesQuietly, NoCrash, StaysResponsive};
    let Subject { failure, plan, rate, .. } = subject;
    let (whole, plain) = (&plan.trace, Conditions::default());
    let check = GeneralCheck::from_str(&failure.check, false).ok();
    let can_hurry = failure.timed_out
        && (matches!(check, Some(StaysResponsive | IdlesQuietly))
            || probe.hunt().patience.is_some());
    let hurried = SHORT_WAITS.map(|patience| Conditions { patience, ..plain });
    let hurried = if can_hurry { &hurried[..] } else { &[] };
    let is_steady = rate.map(|it| it.failures > 0 && !it.is_flaky());

    let mut all = Vec::new();
    let mut add = |trace: &Trace, conditions, expects| {
        all.push(Approach { trace: trace.clone(), conditions, expects });
    };
    if is_steady != Some(false) {
        hurried.iter().for_each(|it| add(whole, *it, Expectation::Prompt));
        let expects = if is_steady.is_some() { Expectation::Nothing } else { Expectation::Prompt };
        add(whole, plain, expects);
    }
    let gauntlet = probe.gauntlet.as_ref().filter(|it| it.guided);
    let since_reset = |trace: &Trace| gauntlet.map(|it| Editor::new(it, trace).since_reset());
    let latest = since_reset(whole).filter(|it| it != whole);
    if check == Some(NoCrash) && gauntlet.is_some() {
        for aids in [ADDRESSES, HEAP, BOTH] {
            add(
                latest.as_ref().unwrap_or(whole),
                Conditions { aids, ..plain },
                Expectation::Steady,
            );
        }
        if latest.is_some() {
            add(whole, Conditions { aids: BOTH, ..plain }, Expectation::Steady);
        }
    }
    if let Some(timed) = since_reset(&with_own_timing(subject)).filter(|_| !can_hurry) {
        add(&timed, plain, Expectation::Steady);
    }
    for conditions in hurried.last().into_iter().chain([&plain]) {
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
