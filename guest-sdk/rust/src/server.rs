//! The target's server process. It keeps its port and its files across restarts.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bindings::wit::{server, types};
use crate::encode::{Object, millis, parse, to_json};
use crate::error::waited;
use crate::{DEFAULT_TIMEOUT, Result};

/// The server. An exit that the probe neither caused with `stop` nor announced ends the run.
#[derive(Clone, Debug)]
pub struct Server {
    timeout: Duration,
}

impl Server {
    pub(crate) fn new() -> Self {
        Self { timeout: DEFAULT_TIMEOUT }
    }

    /// The same server, with another limit on waits.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout }
    }

    /// Starts it without waiting, so that a TUI can start beside it.
    #[track_caller]
    pub fn start(&self, options: &Start) -> Result<()> {
        Ok(server::start(&to_json(options))?)
    }

    /// Waits for the target's readiness check. Running out is an error on the first start, and
    /// fails `server-restarts` on a later one.
    #[track_caller]
    pub fn wait_ready(&self) -> Result<()> {
        waited("server-restarts", server::wait_ready(millis(self.timeout)))
    }

    /// Sends a signal and waits for the exit, or fails `server-stops`.
    #[track_caller]
    pub fn stop(&self, signal: Signal) -> Result<Exit> {
        waited("server-stops", server::stop(signal.name(), millis(self.timeout))).map(Exit::new)
    }

    /// Freezes it until [`resume`](Self::resume).
    #[track_caller]
    pub fn pause(&self) -> Result<()> {
        self.signal(Signal::Stop)
    }

    /// Lets a paused server go on.
    #[track_caller]
    pub fn resume(&self) -> Result<()> {
        self.signal(Signal::Cont)
    }

    /// Sends a signal to its process group.
    #[track_caller]
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(server::signal(signal.name())?)
    }

    /// Announces that it may exit.
    #[track_caller]
    pub fn expect_exit(&self) -> Result<()> {
        Ok(server::expect_exit()?)
    }

    /// What it is doing now.
    #[track_caller]
    pub fn status(&self) -> Result<ServerStatus> {
        parse(&server::status())
    }
}

/// Additions to the target's server command. Arguments and values may hold its placeholders.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Start(Object);

impl Start {
    /// The target's command as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Picks a variant that the target file names.
    pub fn variant(self, name: &str) -> Self {
        Self(self.0.with("variant", name))
    }

    /// Adds an argument.
    pub fn arg(self, argument: &str) -> Self {
        Self(self.0.with_item("args", argument))
    }

    /// Sets an environment variable.
    pub fn env(self, name: &str, value: &str) -> Self {
        Self(self.0.with_entry("env", name, value))
    }
}

/// What [`Server::status`] gives.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct ServerStatus {
    /// Where it is in its life.
    pub state: ServerState,
    /// How often it has been started.
    pub starts: u32,
    /// How it ended, if it has.
    pub exit: Option<Exit>,
}

/// Where the server is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ServerState {
    /// Not started yet, or exited.
    Stopped,
    /// Running, but not ready.
    Starting,
    /// Its readiness check has passed.
    Ready,
    /// Frozen by a signal.
    Paused,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// The signal with this number ended it.
    Signal(i32),
}

impl Exit {
    pub(crate) fn new(exit: types::Exit) -> Self {
        match exit {
            types::Exit::Code(code) => Self::Code(code),
            types::Exit::Signal(signal) => Self::Signal(signal),
        }
    }
}

/// A signal for the server or a TUI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signal {
    /// Asks it to end.
    Term,
    /// Ends it with no chance to clean up.
    Kill,
    /// Interrupts it.
    Int,
    /// Says that its terminal has gone.
    Hup,
    /// Freezes it.
    Stop,
    /// Lets it go on.
    Cont,
    /// Any other, by name: `USR1`.
    Named(&'static str),
}

impl Signal {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Term => "TERM",
            Self::Kill => "KILL",
            Self::Int => "INT",
            Self::Hup => "HUP",
            Self::Stop => "STOP",
            Self::Cont => "CONT",
            Self::Named(name) => name,
        }
    }
}
