//! Which ends of a program leave it the chance to tidy up.

use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};

use crate::rig::process::{Exit, FAULTS};

/// Words such as `ended by SIGTERM`, if the program could have tidied up. `sent` is the host's signal.
pub fn orderly(exit: Exit, sent: Option<Signal>) -> Option<String> {
    let is_request = |signal: &Signal| matches!(signal, SIGHUP | SIGINT | SIGTERM);
    let was_forced = sent.is_some_and(|it| matches!(it, SIGKILL | SIGQUIT) || FAULTS.contains(&it));
    let is_own_choice =
        matches!(exit, Exit::Code(_)) || exit.signal().as_ref().is_some_and(is_request);
    let how = sent.filter(is_request).map_or("ended".to_owned(), |it| format!("ended by {it}"));
    (is_own_choice && !was_forced).then_some(how)
}
