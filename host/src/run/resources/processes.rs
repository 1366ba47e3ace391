//! Measures the target's processes, through Linux's `/proc`.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bytesize::{ByteSize, KIB};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid, getppid};
use procfs::process::Process;

use super::disk::Usage;
use crate::format::limits::{Limit, Limits};
use crate::util::procfs::descendants;
use crate::util::text::clip;

const COMMAND_BYTES: usize = 100;

/// The target's processes at one moment. Any of them may have ended since.
pub struct Processes(Vec<Member>);

struct Member {
    id: Pid,
    parent: Pid,
    /// Memory that no file backs. Pages that it shares with other processes count in full.
    memory: u64,
}

impl Processes {
    /// All that descends from the run's init, other than the worker and its own helpers.
    pub fn list() -> Self {
        let worker = getpid();
        let members = descendants(getppid()).into_iter().filter_map(|id| {
            let status = Process::new(id.as_raw()).and_then(|it| it.status()).ok()?;
            let kib: u64 = [status.rssanon, status.rssshmem, status.vmswap].iter().flatten().sum();
            Some(Member { id, parent: Pid::from_raw(status.ppid), memory: kib * KIB })
        });
        Self(members.filter(|it| it.id != worker && it.parent != worker).collect())
    }

    /// The limit that they are over, and which process is the cause.
    pub fn excess(&self, limits: &Limits) -> Option<(Limit, String)> {
        if self.0.len() as u64 > limits.get(Limit::TargetProcesses) {
            return Some((Limit::TargetProcesses, self.describe_count()));
        }
        let most = limits.get(Limit::TargetMemory);
        if self.0.iter().map(|it| it.memory).sum::<u64>() <= most {
            return None;
        }
        // The exact figure is slow to get, so it only confirms the estimate.
        let shares = Vec::from_iter(self.0.iter().map(|it| (it.proportional_memory(), it.id)));
        let (total, (own, id)) = (shares.iter().map(|it| it.0).sum(), *shares.iter().max()?);
        (total > most).then(|| {
            let (name, own, total) = (name(id), ByteSize(own), ByteSize(total));
            (Limit::TargetMemory, format!("{name} holds {own} of the target's {total} of memory"))
        })
    }

    fn describe_count(&self) -> String {
        let mut counts = HashMap::<_, usize>::new();
        self.0.iter().for_each(|it| *counts.entry(name(it.id)).or_default() += 1);
        let (name, count) = counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default();
        format!("the target has {} processes, and {count} of them run {name}", self.0.len())
    }

    /// A file that is deleted while it is open still takes its space.
    pub fn add_deleted_files(&self, usage: &mut Usage) {
        for (link, file) in self.0.iter().flat_map(Member::open_files) {
            if file.is_file() && file.nlink() == 0 {
                usage.add(&fs::read_link(link).unwrap_or_default(), &file);
            }
        }
    }

    /// The process that has this file open or, failing that, the one that has written the most.
    pub fn writer_of(&self, path: &Path) -> Option<String> {
        let identity = |file: Metadata| (file.dev(), file.ino());
        let wanted = fs::symlink_metadata(path).ok().map(identity);
        let writer = self.0.iter().max_by_key(|member| {
            let io = Process::new(member.id.as_raw()).and_then(|it| it.io());
            let has_it_open = member.open_files().any(|(_, file)| Some(identity(file)) == wanted);
            (has_it_open, io.map_or(0, |io| io.wchar))
        });
        writer.map(|it| name(it.id))
    }

    /// Ends them now, so that they take no more while the evidence is saved.
    pub fn kill(&self) {
        for member in &self.0 {
            let _ = kill(member.id, Signal::SIGKILL);
        }
    }
}

impl Member {
    /// Its memory, with each shared page divided among the processes that have it.
    fn proportional_memory(&self) -> u64 {
        match Process::new(self.id.as_raw()).and_then(|it| it.smaps_rollup()) {
            Ok(rollup) => {
                let sizes = rollup.memory_map_rollup.0.into_iter().flat_map(|it| it.extension.map);
                let counts = |name: &str| matches!(name, "Pss_Anon" | "Pss_Shmem" | "SwapPss");
                sizes.filter(|(name, _)| counts(name)).map(|(_, bytes)| bytes).sum()
            }
            Err(procfs::ProcError::PermissionDenied(_)) => self.memory,
            Err(_) => 0,
        }
    }

    fn open_files(&self) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
        let links = fs::read_dir(format!("/proc/{}/fd", self.id)).into_iter().flatten().flatten();
        links.filter_map(|link| Some((link.path(), fs::metadata(link.path()).ok()?)))
    }
}

/// A zombie has no command line, only a name.
fn name(id: Pid) -> String {
    let command = Process::new(id.as_raw()).and_then(|process| match process.cmdline()? {
        words if words.is_empty() => Ok(process.stat()?.comm),
        words => Ok(words.join(" ")),
    });
    match command {
        Ok(command) => format!("`{}`", clip(&command.replace('\n', " "), COMMAND_BYTES)),
        Err(_) => "a process that has ended".to_owned(),
    }
}
