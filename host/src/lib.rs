//! probehost runs a sandboxed WASM probe against a real program with a TUI and a server.
//!
//! Imports run one way: `cli → live → campaign → run → wasm → checks → rig → format`. `rig` knows
//! nothing of WASM, and `evidence` turns stored files into pictures and pages. See
//! `docs/architecture.md`.

pub mod authoring;
pub mod campaign;
pub mod checks;
pub mod cli;
pub mod evidence;
pub mod format;
pub mod live;
pub mod rig;
pub mod run;
pub mod screen;
pub mod util;
pub mod wasm;
