//! How the general checks hear of a run's programs. The rig itself judges none of this.

use std::sync::Arc;

use super::Result;
use super::llm::InvalidRequest;
use super::process::{Observer, OutputSink};
use super::terminal::Tty;

/// It gives an observer for each start of a program. An error keeps the program from starting.
pub trait Monitor: Send + Sync {
    /// `tty` is `None` for a program that has no terminal.
    fn observer(&self, output: Arc<dyn OutputSink>, tty: Option<Tty>) -> Result<Arc<dyn Observer>>;

    fn invalid_request(&self, _: &InvalidRequest) {}

    /// A step or the probe has ended, or the probe has healed the disk.
    fn saves_are_over(&self) {}
}

/// For the rig's own tests.
#[cfg(test)]
pub struct Unmonitored;

#[cfg(test)]
impl Observer for Unmonitored {}

#[cfg(test)]
impl Monitor for Unmonitored {
    fn observer(&self, _: Arc<dyn OutputSink>, _: Option<Tty>) -> Result<Arc<dyn Observer>> {
        Ok(Arc::new(Self))
    }
}
