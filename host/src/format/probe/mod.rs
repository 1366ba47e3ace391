//! A probe as data: its file, and what it says about itself. Running it is `wasm`'s job.

mod description;
mod file;
mod hunt;
mod original;
mod pair;
mod rate;
mod reproduction;
pub mod shipped;
mod text;
mod text_files;

pub use description::{Description, Parameter, ParameterType};
pub use file::ProbeFile;
pub use hunt::{HuntMethod, HuntSpec, Need};
pub use original::OriginalRun;
pub use pair::Pair;
pub use rate::Rate;
pub use reproduction::{Reproduction, TargetSource};
pub use text::without_own_folders;
