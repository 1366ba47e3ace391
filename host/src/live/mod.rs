//! Live runs: a program that a person or a coding agent drives one step at a time.
//!
//! A [`StepCommand`] comes from the command line or from a tool call of [`mcp`], and becomes one or
//! more [`probehost_live::LiveStep`]s. A [`Client`] sends each to the run's socket, which `rig::remote` serves,
//! and the shipped probe `live` carries it out.

mod client;
mod command;
pub mod daemon;
mod endpoint;
pub mod mcp;
mod save;
mod serve;
mod typescript;

pub use client::{Client, Response};
pub use command::StepCommand;
pub use endpoint::Endpoint;
pub use save::{IfExists, Saved, save};
pub use serve::{Options, serve, serve_after_failure};

/// The shipped probe that carries out the steps.
pub const PROBE: &str = "live";
