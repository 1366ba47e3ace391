//! How much of the processor a program takes.

use std::time::Duration;

use super::handle::Process;
use crate::util::procfs::{self, Stat};

/// A runtime's threads may all sleep for a moment, even in an endless loop.
const FLAT_OUT: f64 = 0.8;

/// What a program and its children in its process group are doing.
pub struct Load {
    pub wants_cpu: bool,
    pub cpu: Duration,
}

impl Load {
    /// Whether it wants the processor, or has had nearly a whole core for `time`, at whose start it
    /// had used `cpu`.
    pub fn is_flat_out(&self, cpu: Duration, time: Duration) -> bool {
        self.wants_cpu || self.cpu.saturating_sub(cpu) >= time.mul_f64(FLAT_OUT)
    }

    pub fn of(process: &Process) -> Self {
        let group = Vec::from_iter(process.group());
        let mut threads = group.iter().flat_map(|(id, _)| procfs::threads(*id));
        Self {
            wants_cpu: threads
                .any(|thread| Stat::in_folder(&thread).is_some_and(|it| it.state == 'R')),
            cpu: group.iter().map(|(_, stat)| stat.cpu + stat.children_cpu).sum(),
        }
    }
}
