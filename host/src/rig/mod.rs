//! The equipment around the program under test. Each part works, and is tested, without WASM.
//!
//! Calls come from the probe's thread and block it only in [`Activity`] waits. The parts do their
//! own work on other threads, and bump the activity when something happens.

mod activity;
pub mod agent;
mod assembly;
mod context;
pub mod disk;
mod endpoint;
mod error;
pub mod fault_points;
pub mod final_watch;
pub mod http;
mod links;
pub mod llm;
pub mod monitor;
#[cfg(test)]
mod node_client;
mod patience;
pub mod pipes;
pub mod process;
pub mod process_table;
mod program_version;
mod programs;
pub mod proxy;
pub mod remote;
pub mod server;
pub mod snapshots;
pub mod step_effects;
pub mod terminal;
#[cfg(test)]
pub(crate) mod testing;
mod timeouts;
pub mod tools;
pub mod workspace;

pub use activity::Activity;
pub use assembly::{Rig, Tui};
pub use context::Context;
pub use error::{Error, Result, parse_options};
pub use patience::Patience;
pub use programs::{Credentials, Environment};
