//! The languages that a probe's project can be in.

use std::path::PathBuf;

use clap::ValueEnum;

/// A language that probehost has an SDK for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "typescript")]
    Ts,
}

/// What a language's tools made.
pub struct Compiled {
    pub component: Vec<u8>,
    /// The files that they read, some perhaps outside the project.
    pub inputs: Vec<PathBuf>,
}
