//! How much of the processor a program takes.

use std::time::Duration;

use nix::unistd::Pid;

use super::handle::Process;
use crate::util::procfs::{self, Stat};

/// A runtime's threads may all sleep for a moment, even in an endless loop.
const FLAT_OUT: f64 = 0.8;

/// What a program and its children in its process group are doing.
pub struct Load {
    pub cpu: Duration,
    /// As [`Process::runs_user_command`] says. Listing the processes again would cost as much again.
    pub runs_user_command: bool,
    group: Vec<Pid>,
}

impl Load {
    pub fn of(process: &Process) -> Self {
        let mut members = Vec::from_iter(process.family.living());
        let runs_user_command = members.iter().any(|(id, _)| process.is_user_command(*id));
        members.retain(|(_, stat)| stat.group == process.pid);
        let cpu = members.iter().map(|(_, stat)| stat.cpu + stat.children_cpu).sum();
        Self { cpu, runs_user_command, group: members.into_iter().map(|(id, _)| id).collect() }
    }

    /// Whether it has had nearly a whole core for `time`, at whose start it had used `cpu`, or has had
    /// some and wants more.
    pub fn is_flat_out(&self, cpu: Duration, time: Duration) -> bool {
        let used = self.cpu.saturating_sub(cpu);
        used >= time.mul_f64(FLAT_OUT) || (!used.is_zero() && self.wants_cpu())
    }

    /// This reads a file for each thread, and an agent has dozens.
    pub fn wants_cpu(&self) -> bool {
        let mut threads = self.group.iter().flat_map(|id| procfs::threads(*id));
        threads.any(|thread| Stat::in_folder(&thread).is_some_and(|it| it.state == 'R'))
    }
}
