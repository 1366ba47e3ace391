//! How busy the whole machine is. Only Linux says.

use std::time::Duration;

#[cfg(target_os = "linux")]
use procfs::{Current, CurrentSI, KernelStats, Meminfo};

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The time for which all cores together have been busy.
#[cfg(target_os = "linux")]
pub fn cpu_time() -> Option<Duration> {
    let cpu = KernelStats::current().ok()?.total;
    let stolen = cpu.steal_ms().unwrap_or(0);
    Some(Duration::from_millis(cpu.user_ms() + cpu.nice_ms() + cpu.system_ms() + stolen))
}

/// Whether over a third is available, of the machine's memory and of a container's.
#[cfg(target_os = "linux")]
pub fn has_spare_memory() -> bool {
    let read = |name| -> Option<u64> {
        let file = format!("/sys/fs/cgroup/memory.{name}");
        std::fs::read_to_string(file).ok()?.trim().parse().ok()
    };
    let container = read("current").zip(read("max"));
    container.is_none_or(|(used, most)| used < most / 3 * 2)
        && Meminfo::current().is_ok_and(|it| it.mem_available > Some(it.mem_total / 3))
}

#[cfg(not(target_os = "linux"))]
pub fn cpu_time() -> Option<Duration> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn has_spare_memory() -> bool {
    false
}
