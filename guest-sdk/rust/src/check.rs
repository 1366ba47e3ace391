//! An application changes at its own pace, so most checks watch it for a while. They look again
//! whenever anything happens, and never sleep.

use std::fmt::Debug;
use std::time::Duration;

use crate::bindings::wit::{clock, report};
use crate::encode::{from_millis, millis};
use crate::{DEFAULT_TIMEOUT, Error, ErrorKind, Result, Tui};

/// What one look at the application found. A `bool` or an `Option` converts to it, but an
/// observation in words makes a better failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation<T = ()> {
    /// The condition holds, and this was found.
    Met(T),
    /// It does not. The text says what was seen instead.
    Unmet(String),
}

impl Observation {
    /// Met if `condition` is true.
    pub fn that(condition: bool, otherwise: impl Into<String>) -> Self {
        if condition { Self::Met(()) } else { Self::Unmet(otherwise.into()) }
    }

    /// Met if the two are equal.
    pub fn equal<A: PartialEq<E> + Debug, E: Debug>(actual: A, expected: E) -> Self {
        if actual == expected {
            Self::Met(())
        } else {
            Self::Unmet(format!("expected {expected:?}, but saw {actual:?}"))
        }
    }
}

impl From<bool> for Observation {
    fn from(condition: bool) -> Self {
        Self::that(condition, "the condition is false")
    }
}

impl<T> From<Option<T>> for Observation<T> {
    fn from(found: Option<T>) -> Self {
        found.map_or_else(|| Self::Unmet("nothing was found".to_owned()), Self::Met)
    }
}

/// A named claim about the application. Its failure gives the author's file and line, the last
/// observation, and the screen of the TUI that the probe used last.
#[derive(Clone, Debug)]
#[must_use = "a check does nothing until it is told what to look at"]
pub struct Check {
    name: String,
    expectation: Option<String>,
    cause: Option<String>,
    timeout: Duration,
    tui: Option<Tui>,
}

impl Check {
    pub(crate) fn new(name: &str) -> Self {
        let name = name.to_owned();
        Self { name, expectation: None, cause: None, timeout: DEFAULT_TIMEOUT, tui: None }
    }

    /// Says in words what should be, to follow "waited 30 s for": `the reply to show`.
    pub fn expecting(self, expectation: impl Into<String>) -> Self {
        Self { expectation: Some(expectation.into()), ..self }
    }

    /// Gives its failure a cause; see [`Error::because`].
    pub fn because(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// Sets how long [`eventually`](Self::eventually) waits.
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Chooses whose screen a failure shows.
    pub fn showing(self, tui: &Tui) -> Self {
        Self { tui: Some(tui.clone()), ..self }
    }

    /// Checks something that holds now or never.
    #[track_caller]
    pub fn that(&self, condition: bool, otherwise: impl Into<String>) -> Result<()> {
        self.now(Observation::that(condition, otherwise))
    }

    /// Checks that two values are equal.
    #[track_caller]
    pub fn equal<A: PartialEq<E> + Debug, E: Debug>(&self, actual: A, expected: E) -> Result<()> {
        self.now(Observation::equal(actual, expected))
    }

    /// Checks one observation.
    #[track_caller]
    pub fn now<T>(&self, observation: Observation<T>) -> Result<T> {
        match observation {
            Observation::Met(found) => Ok(found),
            Observation::Unmet(seen) => {
                Err(Error::fail(&self.name, seen).with_cause(self.cause.clone()))
            }
        }
    }

    /// Looks until the condition holds, and returns what was found. An error from `look` ends the
    /// wait at once.
    #[track_caller]
    pub fn eventually<T, O: Into<Observation<T>>>(
        &self,
        mut look: impl FnMut() -> Result<O>,
    ) -> Result<T> {
        let met = |seen: &Observation<T>| matches!(seen, Observation::Met(_));
        match watch(&HostClock, self.timeout, || look().map(Into::into), met)? {
            (Observation::Met(found), _) => Ok(found),
            (Observation::Unmet(seen), _) => {
                let wait = format!("waited {} for {}", seconds(self.timeout), self.subject());
                report::timed_out(millis(self.timeout), &wait);
                Err(self.failure(ErrorKind::Timeout, &seen, &wait))
            }
        }
    }

    /// Looks for the whole of `period`, and fails as soon as the condition does not hold.
    #[track_caller]
    pub fn consistently<O: Into<Observation>>(
        &self,
        period: Duration,
        mut look: impl FnMut() -> Result<O>,
    ) -> Result<()> {
        let unmet = |seen: &Observation| matches!(seen, Observation::Unmet(_));
        match watch(&HostClock, period, || look().map(Into::into), unmet)? {
            (Observation::Met(()), _) => Ok(()),
            (Observation::Unmet(seen), lasted) => {
                let (subject, period, lasted) = (self.subject(), seconds(period), seconds(lasted));
                let wait =
                    format!("expected {subject} for {period}, but that ended after {lasted}");
                Err(self.failure(ErrorKind::Failed, &seen, &wait))
            }
        }
    }

    fn subject(&self) -> String {
        self.expectation.clone().unwrap_or_else(|| format!("`{}` to hold", self.name))
    }

    #[track_caller]
    fn failure(&self, kind: ErrorKind, seen: &str, wait: &str) -> Error {
        // A closed TUI has no screen, which must not hide the failure.
        let screen = self.tui.clone().or_else(Tui::last_used).and_then(|tui| tui.text().ok());
        Error::new(kind, Some(&self.name), explain(seen, wait, screen.as_deref()))
            .with_cause(self.cause.clone())
    }
}

fn explain(seen: &str, wait: &str, screen: Option<&str>) -> String {
    let mut message = format!("{seen}\n{wait}");
    if let Some(screen) = screen {
        message.push_str("\nlast screen:");
        screen.trim_end().lines().for_each(|row| message.extend(["\n│", row]));
    }
    message
}

fn seconds(duration: Duration) -> String {
    let fraction = format!(".{:03}", duration.subsec_millis());
    format!("{}{} s", duration.as_secs(), fraction.trim_end_matches('0').trim_end_matches('.'))
}

trait Clock {
    fn now(&self) -> Duration;
    fn wait_for_activity(&self, timeout: Duration);
}

struct HostClock;

impl Clock for HostClock {
    fn now(&self) -> Duration {
        from_millis(clock::now())
    }

    fn wait_for_activity(&self, timeout: Duration) {
        clock::wait_for_activity(millis(timeout));
    }
}

/// Looks until `is_final` or the end of `period`, and gives the last look and when it began.
///
/// The time is read before each look, so the last one begins after the deadline. A probe that was
/// starved of CPU therefore never judges by what it saw before it was held up.
fn watch<S>(
    clock: &impl Clock,
    period: Duration,
    mut look: impl FnMut() -> Result<S>,
    is_final: impl Fn(&S) -> bool,
) -> Result<(S, Duration)> {
    let began = clock.now();
    loop {
        let elapsed = clock.now().saturating_sub(began);
        let seen = look()?;
        if is_final(&seen) || elapsed >= period {
            return Ok((seen, elapsed));
        }
        clock.wait_for_activity(period - elapsed);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Something happens every second.
    #[derive(Default)]
    struct Ticking(Cell<Duration>);

    impl Clock for Ticking {
        fn now(&self) -> Duration {
            self.0.get()
        }

        fn wait_for_activity(&self, timeout: Duration) {
            self.0.set(self.now() + timeout.min(SECOND));
        }
    }

    #[test]
    fn a_watch_ends_with_the_first_final_look() {
        let clock = Ticking::default();
        let seen = watch(&clock, 9 * SECOND, || Ok(clock.now().as_secs()), |&second| second >= 2);
        assert_eq!(seen.unwrap(), (2, 2 * SECOND));
    }

    #[test]
    fn a_watch_that_runs_out_looks_at_the_deadline() {
        let (clock, period) = (Ticking::default(), Duration::from_millis(2500));
        assert_eq!(watch(&clock, period, || Ok(clock.now()), |_| false).unwrap().0, period);
    }

    #[test]
    fn a_look_that_outlasts_the_deadline_is_not_the_last() {
        let clock = Ticking::default();
        let slow_look = || Ok(clock.0.replace(clock.now() + 60 * SECOND));
        assert!(watch(&clock, SECOND, slow_look, |_| false).unwrap().0 > SECOND);
    }

    #[test]
    fn an_error_ends_a_watch_at_once() {
        let clock = Ticking::default();
        let seen = watch::<()>(&clock, SECOND, || Err(Error::unjudged("no row")), |_| false);
        assert_eq!((seen.unwrap_err().message(), clock.now()), ("no row", Duration::ZERO));
    }

    #[test]
    fn a_failure_gives_the_observation_the_wait_and_the_screen() {
        let wait =
            format!("waited {} of {}", seconds(Duration::from_millis(1500)), seconds(10 * SECOND));
        let message = explain("it is idle", &wait, Some("top\n\nbottom\n\n"));
        assert_eq!(message, "it is idle\nwaited 1.5 s of 10 s\nlast screen:\n│top\n│\n│bottom");
    }

    #[test]
    fn a_failed_check_names_itself_and_the_authors_line() {
        let (result, line) = (Check::new("stored-once").equal(2, 1), line!());
        let error = result.unwrap_err();
        assert_eq!(error.check(), Some("stored-once"));
        assert_eq!(error.to_string(), format!("expected 1, but saw 2 ({}:{line})", file!()));
    }
}
