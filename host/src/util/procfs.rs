//! What Linux's `/proc` says of processes. Elsewhere there are none to be found.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::{Pid, SysconfVar, sysconf};

/// A file about a process or a thread. It is empty once that has gone.
pub fn read(id: Pid, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).unwrap_or_default())
        .into_owned()
}

/// The last word of a line in a `status` file.
#[cfg(target_os = "linux")]
pub fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?
        .split_whitespace()
        .next_back()
}

pub fn command(process: Pid) -> Vec<String> {
    read(process, "cmdline").split_terminator('\0').map(str::to_owned).collect()
}

/// The name of the file that a process runs.
pub fn executable(process: Pid) -> String {
    let path = fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default();
    path.file_name().unwrap_or_default().display().to_string()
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

/// The folders of a process's threads.
pub fn threads(process: Pid) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// Parents come before their children.
pub fn descendants(process: Pid) -> Vec<Pid> {
    let children = |parent| {
        let lists = threads(parent).flat_map(|thread| fs::read_to_string(thread.join("children")));
        Vec::from_iter(
            Vec::from_iter(lists)
                .join(" ")
                .split_whitespace()
                .flat_map(str::parse)
                .map(Pid::from_raw),
        )
    };
    let (mut found, mut next) = (children(process), 0);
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
        Self::in_folder(Path::new(&format!("/proc/{process}")))
    }

    pub fn in_folder(folder: &Path) -> Option<Self> {
        let bytes = fs::read(folder.join("stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        // The name before this may hold anything.
        let fields = Vec::from_iter(text.rsplit_once(") ")?.1.split(' '));
        let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
        let unit = |name| sysconf(name).ok().flatten().map(|it| it as u64);
        let time = |at: usize| {
            Some(Duration::from_millis(
                (number(at)? + number(at + 1)?) * 1000 / unit(SysconfVar::CLK_TCK)?,
            ))
        };
        Some(Self {
            state: fields[0].chars().next()?,
            parent: Pid::from_raw(number(1)? as i32),
            group: Pid::from_raw(number(2)? as i32),
            cpu: time(11)?,
            children_cpu: time(13)?,
            memory_bytes: number(21)? * unit(SysconfVar::PAGE_SIZE)?,
        })
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.state, 'T' | 't')
    }
}
