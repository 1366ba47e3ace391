//! The built binary, run as users run it. `make test` builds the probes that these tests need.

mod campaigns;
mod commands;
mod compatibility;
#[cfg(target_os = "linux")]
mod guards;
mod known_bugs;
mod opencode;
mod other_programs;
mod replay;
#[cfg(target_os = "linux")]
mod scene;
mod shrinking;
mod support;
mod sweep;
mod tally;
mod typed_files;
#[cfg(target_os = "linux")]
mod verdicts;
