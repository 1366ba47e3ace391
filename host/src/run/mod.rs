//! One run, from building its job to its saved evidence.

mod builder;
mod command;
mod confine;
mod execute;
mod folder;
pub mod interrupt;
mod isolation;
mod job;
mod launcher;
mod plan;
mod probe;
mod protocol;
mod resources;
mod review;
mod scratch;
mod settings;
mod stored_plan;
mod supervisor;
mod worker;

pub use builder::JobBuilder;
pub use command::replay_command;
pub use confine::launch;
pub use folder::is_in_progress;
pub use job::Job;
pub use launcher::LAUNCHER_ARGUMENT;
pub use plan::{KeepAliveProbe, Live, PassRequirements, Plan};
pub use probe::LoadedProbe;
pub use protocol::INTERRUPTED;
pub use scratch::Scratch;
pub use settings::{DEFAULT_TIMEOUT, Isolation, Names, Settings};
pub use supervisor::Supervisor;
