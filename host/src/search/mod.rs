//! Every command that makes many runs. They differ in where their cases come from, and share one
//! engine, one way to replay a failure, and one rule for what is a finding.

mod agenda;
mod batch;
pub mod bisect;
mod case;
mod engine;
pub mod hunt;
mod jobs;
mod queue;
mod replay;
mod rule;
pub mod shrink;
mod sources;
pub mod suite;
pub mod sweep;
#[cfg(test)]
mod tests;

pub use engine::{Engine, Event, Pool};
pub use replay::{Goal, decide, discard, replay_until};
pub use rule::{FIRST_REPLAYS, Replay};
pub use sources::{Discovery, Scope, Seeds, Shard};
