//! Exit codes, and the errors that carry one.

use crate::format::folder::Verdict;
use crate::run::interrupt;

/// How a command ends. Scripts depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    Usage = 2,
    /// `git bisect run` skips a commit on this code.
    Errored = 125,
    Interrupted = interrupt::EXIT_CODE as isize,
}

impl Exit {
    pub const ALL: [Self; 5] =
        [Self::Passed, Self::Failed, Self::Usage, Self::Errored, Self::Interrupted];

    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Fail => Self::Failed,
            Verdict::Error => Self::Errored,
        }
    }

    /// How a command ends that has made runs. A failure that was found outranks an error.
    pub fn after(has_failed: bool, has_errors: bool, outcome: anyhow::Result<()>) -> Result<Self> {
        let exit = match has_errors || outcome.is_err() {
            _ if interrupt::requested() => Self::Interrupted,
            _ if has_failed => Self::Failed,
            true => Self::Errored,
            false => Self::Passed,
        };
        outcome.map(|()| exit).map_err(|error| Stop { exit, error })
    }
}

/// An error that ends a command. With `?` it means that nothing could be judged.
pub struct Stop {
    pub exit: Exit,
    pub error: anyhow::Error,
}

pub type Result<T> = std::result::Result<T, Stop>;

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self { exit: Exit::Errored, error: error.into() }
    }
}

/// Marks an error as the fault of the command line, or of a file that it names.
pub fn usage(error: anyhow::Error) -> Stop {
    Stop { exit: Exit::Usage, error }
}
