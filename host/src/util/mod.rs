//! Small helpers that any layer may use. They import nothing else of this crate.

pub mod bounded;
pub mod cache;
pub mod clock;
pub mod digest;
pub mod files;
#[cfg(test)]
pub(crate) mod fixed_cases;
pub mod folders;
pub mod machine;
pub(crate) mod procfs;
pub mod random;
pub mod regular_file;
pub mod state_folder;
pub mod text;
