//! The files that probehost reads and stores. Whatever a release wrote must open in every later one.

pub mod conversation;
pub mod crash;
pub mod dialect;
pub mod document;
pub mod exit;
pub mod findings;
pub mod folder;
pub mod limits;
pub mod model_log;
pub mod probe;
pub mod secrets;
pub mod snapshot;
pub mod suite;
pub mod target;
pub mod timeline;
pub mod trace;
