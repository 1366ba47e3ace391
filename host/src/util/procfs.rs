//! What Linux's `/proc` says of processes. Elsewhere there are none to be found.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::Pid;

fn folder(process: Pid) -> PathBuf {
    Path::new("/proc").join(process.to_string())
}

/// Unlike the `procfs` crate, this keeps a command that is not UTF-8.
pub fn command(process: Pid) -> Vec<String> {
    let words = fs::read(folder(process).join("cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect()
}

/// The name of the file that a process runs. One that is not dumpable shows only its command.
pub fn executable(process: Pid) -> String {
    let path = fs::read_link(folder(process).join("exe"))
        .unwrap_or_else(|_| command(process).first().map(PathBuf::from).unwrap_or_default());
    path.file_name().unwrap_or_default().display().to_string()
}

/// What one of a process's descriptors stands for, such as `/dev/pts/0` or `pipe:[42]`.
pub fn open_file(process: Pid, descriptor: u32) -> Option<PathBuf> {
    fs::read_link(folder(process).join(format!("fd/{descriptor}"))).ok()
}

/// The folders of a process's threads.
pub fn threads(process: Pid) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder(process).join("task"));
    entries.into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Parents come before their children.
pub fn descendants(process: Pid) -> Vec<Pid> {
    let (mut found, mut next) = (Vec::from_iter(children(process)), 0);
    while let Some(&parent) = found.get(next) {
        found.extend(children(parent));
        next += 1;
    }
    found
}

pub struct Stat {
    /// `R` runs or wants to, `T` and `t` are stopped, `Z` has ended, and the rest sleep.
    pub state: char,
    pub parent: Pid,
    pub group: Pid,
    pub cpu: Duration,
    /// That of the children which it has reaped.
    pub children_cpu: Duration,
    pub memory_bytes: u64,
}

impl Stat {
    pub fn of(process: Pid) -> Option<Self> {
        Self::in_folder(&folder(process))
    }

    #[cfg(target_os = "linux")]
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let stat: procfs::process::Stat = procfs::FromRead::from_file(folder.join("stat")).ok()?;
        let time = |ticks: u64| Duration::from_millis(ticks * 1000 / procfs::ticks_per_second());
        Some(Self {
            state: stat.state,
            parent: Pid::from_raw(stat.ppid),
            group: Pid::from_raw(stat.pgrp),
            cpu: time(stat.utime + stat.stime),
            children_cpu: time((stat.cutime + stat.cstime).unsigned_abs()),
            memory_bytes: stat.rss * procfs::page_size(),
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn in_folder(_: &Path) -> Option<Self> {
        None
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.state, 'T' | 't')
    }
}

pub fn children(process: Pid) -> impl Iterator<Item = Pid> {
    let lists = threads(process).flat_map(|thread| fs::read_to_string(thread.join("children")));
    let ids = |list: String| Vec::from_iter(list.split_whitespace().flat_map(str::parse::<i32>));
    lists.flat_map(ids).map(Pid::from_raw)
}

/// To the nanosecond, where `stat` has it in ticks.
#[cfg(target_os = "linux")]
pub fn cpu_time(process: Pid) -> Option<Duration> {
    nix::time::clock_getcpuclockid(process).and_then(|clock| clock.now()).ok().map(Duration::from)
}

#[cfg(not(target_os = "linux"))]
pub fn cpu_time(_: Pid) -> Option<Duration> {
    None
}
