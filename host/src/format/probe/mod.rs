//! A probe as data: its file, and what it says about itself. Running it is `wasm`'s job.

mod description;
mod file;
mod hunt;
mod original;
mod rate;
pub mod shipped;

pub use description::{Description, Parameter, ParameterType};
pub use file::{ProbeFile, Reproduction, TargetSource};
pub use hunt::{HuntMethod, HuntSpec, Need};
pub use original::OriginalRun;
pub use rate::Rate;
