//! Blaming the application for the probe's own trouble is a false alarm, so every error knows
//! which verdict it stands for.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::bindings::wit::{clock, report, types};
use crate::encode::millis;

/// The result of anything that a probe does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a probe stopped, and where. A broken check or a wait that ran out ends the run as *fail*,
/// and anything else as *error*.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    check: Option<String>,
    cause: Option<String>,
    message: String,
    /// For a wait that ran out, the time on the host's clock just after.
    timed_out_at: Option<f64>,
    location: &'static Location<'static>,
}

/// What went wrong, for a probe that expects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The application broke a check.
    Failed,
    /// A wait ran out after the application was ready.
    Timeout,
    /// A process exited, or a connection was refused or closed.
    Gone,
    /// The application never became ready.
    NotReady,
    /// The probe asked for something that makes no sense.
    Invalid,
    /// The probe asked for something that probes may not do.
    Denied,
    /// The file does not exist.
    NotFound,
    /// Anything else.
    Other,
}

impl Error {
    /// The application broke `check`, a short and stable name such as `draft-survives`.
    #[track_caller]
    pub fn fail(check: &str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, Some(check), message.into())
    }

    /// Nothing can be judged.
    #[track_caller]
    pub fn unjudged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, None, message.into())
    }

    pub(crate) fn with_cause(self, cause: Option<String>) -> Self {
        Self { cause, ..self }
    }

    #[track_caller]
    pub(crate) fn new(kind: ErrorKind, check: Option<&str>, message: String) -> Self {
        let check = check.map(str::to_owned);
        // Unit tests have no host.
        let timed_out_at =
            (kind == ErrorKind::Timeout && cfg!(target_family = "wasm")).then(clock::now);
        Self { kind, check, cause: None, message, timed_out_at, location: Location::caller() }
    }

    /// Says that the only evidence is a wait in the probe's own loop, which has just run out.
    /// [`Check::eventually`](crate::Check::eventually) and the host's waits do this themselves.
    #[must_use]
    pub fn after_waiting(self, waited: Duration) -> Self {
        report::timed_out(millis(waited), "");
        Self { timed_out_at: Some(clock::now()), ..self }
    }

    /// Gives a failure its cause, in words that leave out ids, times and counts. Failures with the
    /// same check and cause are one bug. Without this, the host takes the cause from the message.
    #[must_use]
    pub fn because(self, cause: &str) -> Self {
        self.with_cause(Some(cause.to_owned()))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The check that the application broke, or `None` if nothing can be judged.
    pub fn check(&self) -> Option<&str> {
        self.check.as_deref()
    }

    /// The message, without the file and line.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn into_verdict(self) -> types::Verdict {
        let message = self.to_string();
        if let (Some(check), Some(cause)) = (&self.check, &self.cause) {
            report::cause(check, cause);
        }
        self.timed_out_at.into_iter().for_each(report::ends_in_timeout);
        match self.check {
            Some(check) => types::Verdict::Fail(types::Failure { check, message }),
            None => types::Verdict::Error(message),
        }
    }
}

/// The place goes on the first line, because a screen may follow.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (first, rest) =
            self.message.split_at(self.message.find('\n').unwrap_or(self.message.len()));
        write!(out, "{first} ({}:{}){rest}", self.location.file(), self.location.line())
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<types::Error> for Error {
    #[track_caller]
    fn from(error: types::Error) -> Self {
        let (kind, message) = match error {
            types::Error::Timeout(message) => (ErrorKind::Timeout, message),
            types::Error::Gone(message) => (ErrorKind::Gone, message),
            types::Error::NotReady(message) => (ErrorKind::NotReady, message),
            types::Error::Invalid(message) => (ErrorKind::Invalid, message),
            types::Error::Denied(message) => (ErrorKind::Denied, message),
            types::Error::NotFound(message) => (ErrorKind::NotFound, message),
            types::Error::Other(message) => (ErrorKind::Other, message),
        };
        Self::new(kind, (kind == ErrorKind::Timeout).then_some("in-time"), message)
    }
}

impl From<serde_json::Error> for Error {
    #[track_caller]
    fn from(cause: serde_json::Error) -> Self {
        Self::unjudged(format!("unexpected JSON: {cause}"))
    }
}

/// Changes how a result is judged.
pub trait Judge<T> {
    /// Names the check that a failure breaks. An error stays an error.
    ///
    /// Without it, a wait fails under its own name, such as `text-appears`.
    fn or_fail(self, check: &str) -> Result<T>;

    /// Makes a failure an error, for a step that only sets the scene. `context` says which.
    fn or_error(self, context: &str) -> Result<T>;

    /// Gives `None` for a wait that ran out, for a probe that states facts before it checks them.
    fn in_time(self) -> Result<Option<T>>;

    /// Gives `None` if the other side has gone, for a probe that expects an exit or a hang-up.
    fn unless_gone(self) -> Result<Option<T>>;
}

impl<T> Judge<T> for Result<T> {
    fn or_fail(self, check: &str) -> Result<T> {
        self.map_err(|error| Error { check: error.check.map(|_| check.to_owned()), ..error })
    }

    fn or_error(self, context: &str) -> Result<T> {
        self.map_err(|error| Error {
            kind: if error.check.is_some() { ErrorKind::Other } else { error.kind },
            check: None,
            message: format!("{context}: {}", error.message),
            ..error
        })
    }

    fn in_time(self) -> Result<Option<T>> {
        match self {
            Err(error) if error.kind == ErrorKind::Timeout => Ok(None),
            other => other.map(Some),
        }
    }

    fn unless_gone(self) -> Result<Option<T>> {
        match self {
            Err(error) if error.kind == ErrorKind::Gone => Ok(None),
            other => other.map(Some),
        }
    }
}

/// The result of a host's wait, which fails `check` if it ran out.
#[track_caller]
pub(crate) fn waited<T>(check: &str, result: Result<T, types::Error>) -> Result<T> {
    match result {
        Ok(value) => Ok(value),
        Err(error) => Err(Error::from(error)).or_fail(check),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timed_out() -> Result<()> {
        waited("text-appears", Err(types::Error::Timeout("no text\nthe screen".into())))
    }

    fn check_of(result: Result<()>) -> Option<String> {
        match result.unwrap_err().into_verdict() {
            types::Verdict::Fail(failure) => Some(failure.check),
            types::Verdict::Error(_) => None,
            types::Verdict::Pass => panic!("an error passed"),
        }
    }

    #[test]
    fn a_timeout_fails_a_check_that_can_be_renamed() {
        assert_eq!(check_of(timed_out()).as_deref(), Some("text-appears"));
        assert_eq!(check_of(timed_out().or_fail("reply-shows")).as_deref(), Some("reply-shows"));
    }

    #[test]
    fn no_other_host_error_ever_becomes_a_failure() {
        use types::Error::*;
        for make in [Gone, NotReady, Invalid, Denied, NotFound, Other] {
            let result = waited::<()>("text-appears", Err(make(String::new())));
            assert!(result.clone().in_time().is_err());
            assert_eq!(check_of(result.or_fail("reply-shows")), None);
        }
    }

    #[test]
    fn a_timeout_in_set_up_stays_an_error() {
        let result = timed_out().or_error("cannot log in");
        assert!(result.clone().in_time().is_err());
        assert_eq!(check_of(result.or_fail("reply-shows")), None);
    }

    #[test]
    fn an_expected_timeout_is_an_answer() {
        assert_eq!(timed_out().in_time().unwrap(), None);
    }

    #[test]
    fn an_expected_exit_is_an_answer_and_a_timeout_is_not_one() {
        let gone = waited::<()>("text-appears", Err(types::Error::Gone(String::new())));
        assert_eq!(gone.unless_gone().unwrap(), None);
        assert!(timed_out().unless_gone().is_err());
    }

    #[test]
    fn the_first_line_names_the_callers_place() {
        let (error, line) = (Error::fail("check", "first\nsecond"), line!());
        assert_eq!(error.to_string(), format!("first ({}:{line})\nsecond", file!()));
    }
}
