//! probehost runs a sandboxed WASM probe against a real program with a TUI and a server.
//!
//! Imports run one way: `cli → live → search → run → wasm → checks → rig → target → format`.
//! `rig` knows nothing of WASM, and `report` turns stored files into pictures and pages. See
//! `docs/architecture.md`.

pub mod authoring;
pub mod checks;
pub mod cli;
pub mod format;
pub mod live;
pub mod report;
pub mod rig;
pub mod run;
pub mod screen;
pub mod search;
pub mod target;
pub mod util;
pub mod wasm;
