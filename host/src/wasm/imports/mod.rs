//! One file for each WIT interface. They translate, and hold no logic of their own.

mod agent;
mod choices;
mod clock;
mod disk;
mod http;
mod llm;
mod network;
mod pipes;
mod processes;
mod report;
mod server;
mod terminal;
mod tools;
mod workspace;

use std::time::Duration;

use serde::Serialize;

use super::bindings::wit::types;
use super::store::State;
use crate::rig::Error;
use crate::rig::process::Exit;

impl types::Host for State {
    /// Sorts errors into those that a guest can handle, and traps.
    fn convert_error(&mut self, error: Error) -> wasmtime::Result<types::Error> {
        // While the run is halting, any error may occur. The guest must trap, and not handle it.
        self.session()?;
        Ok(match error {
            Error::Timeout(message) => types::Error::Timeout(message),
            Error::Gone(message) => types::Error::Gone(message),
            Error::NotReady(message) => types::Error::NotReady(message),
            Error::Invalid(message) => types::Error::Invalid(message),
            Error::Denied(message) => types::Error::Denied(message),
            Error::NotFound(message) => types::Error::NotFound(message),
            Error::Other(message) => types::Error::Other(message),
            Error::Halted => return Err(error.into()),
        })
    }
}

impl From<Exit> for types::Exit {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Code(code) => Self::Code(code),
            Exit::Signal(number) => Self::Signal(number),
        }
    }
}

fn duration(millis: u32) -> Duration {
    Duration::from_millis(millis.into())
}

fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("the rig's answers are plain data")
}
