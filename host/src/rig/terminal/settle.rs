//! Tells when a program has taken its input and gone back to waiting, from the PTY's queue and from
//! its processes, and not from a quiet period.

use std::thread;
use std::time::Duration;

use nix::unistd::Pid;

use super::{GRACE, Settled, Terminal};
use crate::rig::Result;
use crate::rig::process::Process;
use crate::util::clock::Stopwatch;
use crate::util::procfs::{self, Stat};

/// A program that has taken its input and then works this much animates, or has a long task.
const MOST_WORK: Duration = Duration::from_millis(100);
/// Most programs are done within the first pause, and a slow one should not be starved by sampling.
const PAUSES: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(5)];

impl Terminal {
    /// The screen then holds all that the program has written.
    pub fn settle(&self, timeout: Duration) -> Result<Settled> {
        let (process, watch) = (self.process(), Stopwatch::start());
        let (mut pause, mut work_began) = (PAUSES[0], None);
        loop {
            self.context.activity.ensure_running()?;
            if process.has_ended() {
                return self.wait_for_exit(GRACE * 3).map(|_| Settled::Exited);
            } else if process.is_stopped() {
                return self.wait_for_suspension(GRACE).map(|()| Settled::Suspended);
            }
            let (is_late, has_input) = (watch.elapsed() >= timeout, self.bridge.lock().has_input());
            if has_input && is_late {
                return Ok(Settled::Unread);
            } else if !has_input {
                let sample = Sample::at(&process);
                // Answers to its queries are input too, and taking its output may let a write go on.
                let is_drained = || !self.bridge.lock().drain();
                let is_at_rest = sample.all_sleep && !self.context.disk.is_serving();
                if is_at_rest && is_drained() && sample.is_same_as(&Sample::at(&process)) {
                    return Ok(Settled::Waiting);
                } else if is_late
                    || sample.cpu.saturating_sub(*work_began.get_or_insert(sample.cpu)) >= MOST_WORK
                {
                    self.bridge.lock().drain();
                    return Ok(Settled::Busy);
                }
            }
            thread::sleep(pause);
            pause = (pause + pause / 2).min(PAUSES[1]);
        }
    }
}

/// A program's processes at about one moment. One may wake another between two reads, so only two
/// samples with no CPU time between them show that all were asleep together.
struct Sample {
    members: Vec<Pid>,
    all_sleep: bool,
    cpu: Duration,
}

impl Sample {
    fn at(process: &Process) -> Self {
        let members = procfs::descendants(process.family.leader);
        // A program that has stopped or ended is not waiting, and its leader is about to say so.
        let sleeps = |member: &Pid| {
            let resting: &[char] = if *member == process.pid { &['S'] } else { &['S', 'Z', 'T'] };
            procfs::threads(*member)
                .all(|it| Stat::in_folder(&it).is_some_and(|it| resting.contains(&it.state)))
        };
        let all_sleep = members.contains(&process.pid) && members.iter().all(sleeps);
        Self { all_sleep, cpu: members.iter().flat_map(|it| procfs::cpu_time(*it)).sum(), members }
    }

    fn is_same_as(&self, later: &Self) -> bool {
        later.all_sleep && (&self.members, self.cpu) == (&later.members, later.cpu)
    }
}
