//! A command of the target with no terminal, as a script or CI runs it.

use std::time::Duration;

use serde::Serialize;

use crate::bindings::wit::pipes;
use crate::encode::{Object, millis, to_json};
use crate::error::waited;
use crate::{DEFAULT_TIMEOUT, Exit, Result, Signal};

/// What to start with pipes.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Command(Object);

impl Command {
    /// The TUI's command.
    pub fn new() -> Self {
        Self::default()
    }

    /// The agent's headless command, with this prompt.
    pub fn headless(prompt: &str) -> Self {
        Self(Object::default().with("prompt", prompt))
    }

    /// Whether to ask the headless command for JSON.
    pub fn json(self, json: bool) -> Self {
        Self(self.0.with("json", json))
    }

    /// A variant that the target declares for its TUI.
    pub fn variant(self, name: &str) -> Self {
        Self(self.0.with("variant", name))
    }

    /// Appends an argument.
    pub fn arg(self, argument: &str) -> Self {
        Self(self.0.with_item("args", argument))
    }

    /// Sets an environment variable.
    pub fn env(self, name: &str, value: &str) -> Self {
        Self(self.0.with_entry("env", name, value))
    }
}

/// A program whose stdin, stdout and stderr are pipes. It may exit at any time.
#[derive(Clone, Debug)]
pub struct Piped {
    id: u32,
    timeout: Duration,
}

impl Piped {
    #[track_caller]
    pub(crate) fn start(command: &Command) -> Result<Self> {
        let id = pipes::start(&to_json(command), millis(DEFAULT_TIMEOUT))?;
        Ok(Self { id, timeout: DEFAULT_TIMEOUT })
    }

    /// The same program, with another limit on waits.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..*self }
    }

    /// Writes to its stdin. Fails `input-is-read`.
    #[track_caller]
    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        waited("input-is-read", pipes::write(self.id, bytes.as_ref(), millis(self.timeout)))
    }

    /// Ends its stdin.
    #[track_caller]
    pub fn close_input(&self) -> Result<()> {
        Ok(pipes::close_input(self.id)?)
    }

    /// Gives up to `most` bytes of its stdout, or none at the end. Nothing else reads that pipe. Fails
    /// `output-comes`.
    #[track_caller]
    pub fn read(&self, most: u32) -> Result<Vec<u8>> {
        waited("output-comes", pipes::read(self.id, most, millis(self.timeout)))
    }

    /// The end of its stderr.
    #[track_caller]
    pub fn errors(&self) -> Result<String> {
        Ok(pipes::read_errors(self.id)?)
    }

    /// Signals its process group.
    #[track_caller]
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(pipes::signal(self.id, signal.name())?)
    }

    /// Waits for its end. Fails `program-exits`.
    #[track_caller]
    pub fn wait_for_exit(&self) -> Result<Exit> {
        waited("program-exits", pipes::wait_for_exit(self.id, millis(self.timeout))).map(Exit::new)
    }
}
