//! probehost runs a sandboxed WASM probe against a real program with a TUI and a server.
//!
//! Imports run one way: `cli → campaign → run → wasm → rig → timeline`. `rig` knows nothing of
//! WASM, `folder` is a run folder's format, and `evidence` renders run folders and nothing else.
//! See `docs/architecture.md`.

pub mod authoring;
pub mod cache;
pub mod campaign;
pub mod cli;
pub mod clock;
pub mod dice;
pub mod digest;
pub mod document;
pub mod evidence;
#[cfg(test)]
mod fixed_cases;
pub mod folder;
pub mod limits;
pub mod probe;
mod procfs;
pub mod rig;
pub mod run;
pub mod screen;
pub mod target;
pub mod text;
pub mod timeline;
pub mod trace;
pub mod wasm;
