//! Write a probe in Rust, for any target.
//!
//! A probe is a `cdylib`, built for `wasm32-wasip2`, with two functions: one describes it, and one
//! tells the story of a bug. Everything that the host offers is reached from [`Probe`].
//!
//! ```no_run
//! use probehost_sdk::{Description, Launch, Probe, Result};
//!
//! probehost_sdk::probe!(describe, run);
//!
//! fn describe() -> Description {
//!     Description::new("typing", "What is typed shows on the screen.").target("vim")
//! }
//!
//! fn run(probe: &Probe) -> Result<()> {
//!     let tui = probe.launch(Launch::new())?;
//!     tui.wait_ready()?;
//!     tui.type_text("ihello")?;
//!     probe.eventually("typed-text-shows", || Ok(tui.text()?.contains("hello")))
//! }
//! # fn main() {}
//! ```
//!
//! Returning `Ok` passes. An [`Error`] knows whether the application broke a check or nothing could
//! be judged, so `?` gives the right verdict. Every wait lasts up to [`DEFAULT_TIMEOUT`] unless its
//! handle was given another with `within`.

#![deny(missing_docs)]

pub mod agent;
mod bindings;
mod check;
mod choices;
mod description;
pub mod disk;
mod encode;
mod error;
pub mod http;
mod hunt;
pub mod llm;
pub mod network;
pub mod pipes;
mod probe;
mod process;
pub mod screen;
mod script;
mod server;
mod snapshot;
mod terminal;
mod timeout;
pub mod tools;
mod workspace;

pub use check::{Check, Observation};
pub use choices::{Offer, Step};
pub use description::{Action, Description, Gauntlet, Parameter, Severity};
pub use error::{Error, ErrorKind, Judge, Result};
pub use hunt::Hunt;
pub use probe::Probe;
pub use process::{Modes, Process, Settled};
pub use serde_json::{Value, json};
pub use server::{Exit, Server, ServerState, ServerStatus, Signal, Start};
pub use snapshot::Snapshot;
pub use terminal::{Button, Launch, Link, TerminalState, Tui};
pub use timeout::DEFAULT_TIMEOUT;
pub use workspace::{FileKind, Stat, Workspace};

/// Registers a probe's two functions: `fn() -> Description` and `fn(&Probe) -> Result<()>`.
#[macro_export]
macro_rules! probe {
    ($describe:path, $run:path) => {
        const _: () = {
            struct Registered;

            impl $crate::__private::Guest for Registered {
                fn describe() -> ::std::string::String {
                    $crate::__private::describe($describe())
                }

                fn run(parameters: ::std::string::String) -> $crate::__private::Verdict {
                    $crate::__private::run(&parameters, $run)
                }
            }

    $crate::__private::export!(Registered with_types_in $crate::__private);
        };
    };
}

/// What `probe!` expands to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::*;

    pub fn describe(description: crate::Description) -> String {
        crate::encode::to_json(&description)
    }

    pub fn run(parameters: &str, story: fn(&crate::Probe) -> crate::Result<()>) -> Verdict {
        match crate::Probe::new(parameters).and_then(|probe| story(&probe)) {
            Ok(()) => Verdict::Pass,
            Err(error) => error.into_verdict(),
        }
    }
}
