//! What the probes for any terminal program share: the inputs, the checks, and a way to restore the
//! workspace. A random search, `probehost live` and a trace all use the same steps.

mod checks;
mod files;
pub mod idle;
pub mod injection;
mod input;
pub mod trouble;

pub use checks::with_terminal_checks;
pub use files::{Files, start_server_or_note_files};
pub use input::InputExt;
pub use probehost_live::{AGENT_SIZE, Input, SIZE};
