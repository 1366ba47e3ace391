//! How busy the whole machine is. Only Linux says.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::time::Duration;

    use procfs::{Current, CurrentSI, KernelStats, Meminfo};

    /// The time for which all cores together have been busy.
    pub fn cpu_time() -> Option<Duration> {
        let cpu = KernelStats::current().ok()?.total;
        let stolen = cpu.steal_ms().unwrap_or(0);
        Some(Duration::from_millis(cpu.user_ms() + cpu.nice_ms() + cpu.system_ms() + stolen))
    }

    /// Whether over a third is available, of the machine's memory and of a container's.
    pub fn has_spare_memory() -> bool {
        let read = |name| -> Option<u64> {
            fs::read_to_string(format!("/sys/fs/cgroup/memory.{name}")).ok()?.trim().parse().ok()
        };
        let container = read("current").zip(read("max"));
        container.is_none_or(|(used, most)| used < most / 3 * 2)
            && Meminfo::current().is_ok_and(|it| it.mem_available > Some(it.mem_total / 3))
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    pub fn cpu_time() -> Option<std::time::Duration> {
        None
    }

    pub fn has_spare_memory() -> bool {
        false
    }
}
