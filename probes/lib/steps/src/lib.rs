//! One vocabulary for what a person does at a terminal, whoever chooses the steps: dice, somebody at
//! `probehost live`, or a trace.

mod files;
mod input;

pub use files::{Files, start_server_or_note_files};
pub use input::{Input, SIZE};
