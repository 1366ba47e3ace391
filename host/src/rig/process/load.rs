//! How much of the processor a program takes.

use std::time::Duration;

use super::handle::Process;
use crate::util::procfs::{self, Stat};

/// What a program and its children in its process group are doing.
pub struct Load {
    pub wants_cpu: bool,
    pub cpu: Duration,
}

impl Load {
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
