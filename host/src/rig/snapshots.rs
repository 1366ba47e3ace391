//! Compares a settled screen with its snapshot.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use similar::TextDiff;

use super::terminal::{Settled, Terminal};
use super::{Context, Error, Result};
use crate::format::snapshot::{self, Compared, Options, Snapshots};
use crate::format::timeline::Event;
use crate::util::clock::Stopwatch;
use crate::util::digest::sha256;

const CHECK: &str = "snapshot-matches";
/// A screen that matches must stay so while its program rests for this long. Many programs draw a
/// frame or two after they have read a key.
const QUIET_TO_MATCH: Duration = Duration::from_millis(50);
/// One that does not gets this long for a timer to change it.
const QUIET_TO_DIFFER: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct SnapshotStore(Mutex<State>);

#[derive(Default)]
struct State {
    expected: Snapshots,
    /// Whether the first screen under each name becomes its snapshot.
    records: bool,
    used: BTreeSet<String>,
}

impl SnapshotStore {
    pub fn fill(&self, expected: Snapshots, records: bool) {
        *self.0.lock() = State { expected, records, used: BTreeSet::new() };
    }

    /// Gives the difference in words, if there is one.
    pub fn compare(
        &self,
        context: &Context,
        terminal: &Terminal,
        name: String,
        options: &Options,
        timeout: Duration,
    ) -> Result<Option<String>> {
        if !snapshot::is_a_name(&name) {
            let rule = "1 to 64 letters, digits, `_` or `-`";
            return Err(Error::Invalid(format!("a snapshot's name is {rule}, not {name:?}")));
        }
        let state = &mut *self.0.lock();
        let expected = state.expected.get(&name).cloned();
        let (actual, has_settled) =
            settled(context, terminal, options, expected.as_deref(), timeout)?;
        let is_recorded = state.used.insert(name.clone()) && state.records && has_settled;
        if is_recorded {
            state.expected.insert(name.clone(), actual.clone());
        }
        let compared = Compared { name, expected, actual, is_recorded };
        let difference = compared.differs().then(|| describe(&compared, has_settled));
        if difference.is_some() {
            context.timeline.record(Event::Cause { check: CHECK.into(), cause: cause(&compared) });
        }
        context.timeline.record(Event::Snapshot { compared });
        Ok(difference)
    }
}

/// The screen's text, and whether it settled in time. Only time at rest counts as quiet, so a busy
/// machine makes no difference.
fn settled(
    context: &Context,
    terminal: &Terminal,
    options: &Options,
    expected: Option<&str>,
    timeout: Duration,
) -> Result<(String, bool)> {
    let (began, redactor) = (Stopwatch::start(), context.timeline.redactor());
    let (mut screen, mut quiet) = (String::new(), Duration::ZERO);
    loop {
        let is_at_rest = !matches!(terminal.settle(LOOK_EVERY)?, Settled::Busy | Settled::Unread);
        let now = redactor.text(&snapshot::render(&terminal.frame(), options)).into_owned();
        if now != screen {
            (screen, quiet) = (now, Duration::ZERO);
        } else if is_at_rest {
            quiet += LOOK_EVERY;
        }
        let has_settled =
            quiet >= if expected == Some(&screen) { QUIET_TO_MATCH } else { QUIET_TO_DIFFER };
        if has_settled || began.elapsed() >= timeout {
            return Ok((screen, has_settled));
        }
        context.pause(LOOK_EVERY)?;
    }
}

/// It names the wrong screen too. Otherwise shrinking would drop the steps that lead to the right one,
/// and leave a reproduction that fails on a sound program.
fn cause(Compared { name, actual, .. }: &Compared) -> String {
    format!("`{name}` shows the screen {}", &sha256(actual.as_bytes())[..8])
}

fn describe(Compared { name, expected, actual, .. }: &Compared, has_settled: bool) -> String {
    let unsettled =
        if has_settled { "" } else { "\nThe screen never settled. Mask what keeps changing." };
    match expected {
        Some(expected) => {
            let diff = TextDiff::from_lines(expected, actual);
            let diff = diff.unified_diff().header("snapshot", "screen").to_string();
            format!("the screen differs from the snapshot `{name}`{unsettled}\n{diff}")
        }
        None => format!(
            "there is no snapshot `{name}`; `probehost test --update` writes it{unsettled}\n{actual}"
        ),
    }
}
