//! Compares a settled screen with its snapshot.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use similar::TextDiff;

use super::terminal::{Settled, Terminal};
use super::{Context, Error, Result};
use crate::format::snapshot::{self, Compared, Options, Snapshots};
use crate::format::timeline::{Event, Outcome};
use crate::util::clock::Stopwatch;
use crate::util::digest::sha256;

const CHECK: &str = "snapshot-matches";
/// A screen that matches must stay so while its program rests for this long. Many programs draw a
/// frame or two after they have read a key.
const QUIET_TO_MATCH: Duration = Duration::from_millis(50);
/// One that does not gets this long for a timer to change it, and so does one that is recorded.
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
    latest: Option<Match>,
}

/// A snapshot that the screen was seen to match.
struct Match {
    name: String,
    options: Options,
    tui: String,
    /// When that screen was first seen, on the timeline's clock.
    since: Duration,
}

struct Look {
    screen: String,
    since: Duration,
    has_settled: bool,
}

impl SnapshotStore {
    pub fn fill(&self, expected: Snapshots, records: bool) {
        *self.0.lock() = State { expected, records, ..State::default() };
    }

    /// Gives the difference in words, if there is one.
    pub fn compare(
        &self,
        terminal: &Terminal,
        name: String,
        options: &Options,
        timeout: Duration,
    ) -> Result<Option<String>> {
        if !snapshot::is_a_name(&name) {
            let rule = "1 to 64 letters, digits, `_` or `-`";
            return Err(Error::Invalid(format!("a snapshot's name is {rule}, not {name:?}")));
        }
        let (context, state) = (&terminal.context, &mut *self.0.lock());
        // An earlier release may have stored what is now masked.
        let redactor = context.timeline.redactor();
        let expected = state.expected.get(&name).map(|it| redactor.text(it).into_owned());
        let records = state.used.insert(name.clone()) && state.records;
        let awaited = expected.as_deref().filter(|_| !records);
        let look = settled(terminal, options, awaited, timeout)?;
        let is_recorded = records && look.has_settled;
        if is_recorded {
            state.expected.insert(name.clone(), look.screen.clone());
        }
        let compared = Compared { name: name.clone(), expected, actual: look.screen, is_recorded };
        let difference = record(context, compared, look.has_settled);
        let (options, tui) = (options.clone(), terminal.name().to_owned());
        state.latest =
            difference.is_none().then_some(Match { name, options, tui, since: look.since });
        Ok(difference)
    }

    /// Fails the run if the screen leaves the latest snapshot before the time `until`, or sooner than
    /// it could have when that snapshot was recorded.
    pub fn hold_latest(&self, terminal: &Terminal, until: Duration) -> Result<()> {
        let (context, state) = (&terminal.context, &*self.0.lock());
        let Some(Match { name, options, since, .. }) =
            state.latest.as_ref().filter(|it| it.tui == terminal.name())
        else {
            return Ok(());
        };
        let expected = &context.timeline.redactor().text(&state.expected[name]).into_owned();
        let until = until.max(*since + QUIET_TO_DIFFER);
        let differs = || (render(terminal, options) != *expected).then_some(());
        // The probe itself has waited for the screen to move on.
        if differs().is_some() {
            return Ok(());
        }
        let left = || until.saturating_sub(context.timeline.elapsed());
        while context.activity.wait_until(left(), differs)?.is_some() && !left().is_zero() {
            // A program that paints the same screen again passes through others.
            let look = settled(terminal, options, Some(expected), 2 * QUIET_TO_DIFFER)?;
            if look.screen != *expected {
                let (name, expected) = (name.clone(), Some(expected.clone()));
                let compared = Compared { name, expected, actual: look.screen, is_recorded: false };
                let difference = record(context, compared, look.has_settled).unwrap_or_default();
                let message = format!("a moment after the last step, {difference}");
                context.activity.halt(Outcome::Fail { check: CHECK.into(), message });
            }
        }
        Ok(())
    }
}

/// Gives the difference in words, if there is one.
fn record(context: &Context, compared: Compared, has_settled: bool) -> Option<String> {
    let difference = compared.differs().then(|| describe(&compared, has_settled));
    if difference.is_some() {
        context.timeline.record(Event::Cause { check: CHECK.into(), cause: cause(&compared) });
    }
    context.timeline.record(Event::Snapshot { compared });
    difference
}

fn render(terminal: &Terminal, options: &Options) -> String {
    let screen = snapshot::render(&terminal.frame(), options);
    terminal.context.timeline.redactor().text(&screen).into_owned()
}

/// Only time at rest counts as quiet, so a busy machine makes no difference.
fn settled(
    terminal: &Terminal,
    options: &Options,
    expected: Option<&str>,
    timeout: Duration,
) -> Result<Look> {
    let (context, began) = (&terminal.context, Stopwatch::start());
    let (mut screen, mut since, mut quiet) =
        (String::new(), context.timeline.elapsed(), Duration::ZERO);
    loop {
        let is_at_rest = !matches!(terminal.settle(LOOK_EVERY)?, Settled::Busy | Settled::Unread);
        let now = render(terminal, options);
        if now != screen {
            (screen, since, quiet) = (now, context.timeline.elapsed(), Duration::ZERO);
        } else if is_at_rest {
            quiet += LOOK_EVERY;
        }
        let has_settled =
            quiet >= if expected == Some(&screen) { QUIET_TO_MATCH } else { QUIET_TO_DIFFER };
        if has_settled || began.elapsed() >= timeout {
            return Ok(Look { screen, since, has_settled });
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
