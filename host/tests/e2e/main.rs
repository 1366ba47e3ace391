//! The built binary, run as users run it, with no real agent. `make build` builds the probes that these tests need.

mod agent_alarms;
mod agent_checks;
mod agent_edits;
#[cfg(target_os = "linux")]
mod agent_history;
#[cfg(target_os = "linux")]
mod agent_steps;
mod agent_traces;
mod any_agent;
#[cfg(target_os = "linux")]
mod bug_reports;
mod campaigns;
mod commands;
mod compatibility;
#[cfg(target_os = "linux")]
mod crashes;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod findings;
#[cfg(target_os = "linux")]
mod guards;
#[cfg(target_os = "linux")]
mod harness;
#[cfg(target_os = "linux")]
mod hunting;
#[cfg(target_os = "linux")]
mod live;
#[cfg(target_os = "linux")]
mod manners;
#[cfg(target_os = "linux")]
mod mcp;
#[cfg(target_os = "linux")]
mod moving_crashes;
mod other_programs;
mod parity;
mod replay;
#[cfg(target_os = "linux")]
mod saved_as_text;
mod shipped;
mod shrinking;
#[cfg(target_os = "linux")]
mod suite;
mod support;
mod tally;
mod typed_files;
#[cfg(target_os = "linux")]
mod verdicts;
