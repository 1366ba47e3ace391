//! The built binary against real, unmodified agents, whose releases it fetches.

#[cfg(target_os = "linux")]
mod bisecting;
#[cfg(target_os = "linux")]
mod confinement;
mod edits;
#[cfg(target_os = "linux")]
#[allow(dead_code, reason = "the other tests of the binary use the rest")]
#[path = "../e2e/harness.rs"]
mod harness;
mod known_bugs;
#[cfg(target_os = "linux")]
mod manners;
mod opencode;
mod other_languages;
mod sessions;
#[allow(dead_code, reason = "the other tests of the binary use the rest")]
#[path = "../e2e/support.rs"]
mod support;
mod sweep;
mod tour;
