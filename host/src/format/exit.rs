//! How a process ended.

use std::fmt;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

/// The check that a TUI fails by an exit that was not announced.
pub const TUI_EXITED: &str = "tui-exited";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

/// Exits that the run did not ask for, and that were not recognised as crashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnaskedExit {
    pub exit: Exit,
    /// The last line that the program printed after it had stopped drawing. It may be empty.
    pub last_words: String,
    pub count: u32,
}

impl Exit {
    /// From the status that `waitpid` gives.
    pub fn of(status: i32) -> Self {
        if libc::WIFSIGNALED(status) {
            Self::Signal(libc::WTERMSIG(status))
        } else {
            Self::Code(libc::WEXITSTATUS(status))
        }
    }

    pub fn signal(self) -> Option<Signal> {
        let Self::Signal(number) = self else { return None };
        Signal::try_from(number).ok()
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self, self.signal()) {
            (Self::Code(code), _) => write!(out, "exited with code {code}"),
            (_, Some(signal)) => write!(out, "was killed by {signal}"),
            (Self::Signal(number), None) => write!(out, "was killed by signal {number}"),
        }
    }
}

impl UnaskedExit {
    /// Adds one exit to a list, in which equal ones are counted together.
    pub fn count_in(list: &mut Vec<Self>, exit: Exit, last_words: String) {
        match list.iter_mut().find(|it| it.exit == exit && it.last_words == last_words) {
            Some(same) => same.count += 1,
            None => list.push(Self { exit, last_words, count: 1 }),
        }
    }
}
