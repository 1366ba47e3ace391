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
/// Many keys take less time than this, and so than the shortest sleep.
const EAGER: Duration = Duration::from_micros(80);
/// A slow program should not be starved by sampling.
const PAUSES: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(5)];

impl Terminal {
    /// The screen then holds all that the program has written.
    pub fn settle(&self, timeout: Duration) -> Result<Settled> {
        let (process, watch) = (self.process(), Stopwatch::start());
        let (mut pause, mut work_began) = (PAUSES[0], None);
        let mut members = vec![process.pid];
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
                // Answers to its queries are input too, and taking its output may let a write go on.
                let drain = || {
                    let mut bridge = self.bridge.lock();
                    (!bridge.drain()).then(|| bridge.printed())
                };
                let (printed, is_serving) = (drain(), || self.context.disk.is_serving());
                let was_served = is_serving();
                let is_at_rest = all_sleep(&process, &mut members) && !was_served && !is_serving();
                if is_at_rest && printed.is_some() && drain() == printed {
                    return Ok(Settled::Waiting);
                }
                let cpu = cpu_time(&members);
                if is_late || cpu.saturating_sub(*work_began.get_or_insert(cpu)) >= MOST_WORK {
                    self.bridge.lock().drain();
                    return Ok(Settled::Busy);
                }
            }
            if watch.elapsed() < EAGER {
                thread::yield_now();
                continue;
            }
            thread::sleep(pause);
            pause = (pause + pause / 2).min(PAUSES[1]);
        }
    }
}

/// Whether a program's processes were all asleep together. One may wake another between two reads, so
/// none may use CPU time while they are read.
fn all_sleep(process: &Process, members: &mut Vec<Pid>) -> bool {
    // A program that has stopped or ended is not waiting, and its leader is about to say so.
    let sleeps = |member: &Pid| {
        let resting: &[char] = if *member == process.pid { &['S'] } else { &['S', 'Z', 'T'] };
        procfs::threads(*member)
            .all(|it| Stat::in_folder(&it).is_some_and(|it| resting.contains(&it.state)))
    };
    let (before, listed) = (cpu_time(members), procfs::descendants(process.family.leader));
    let are_the_same = std::mem::replace(members, listed) == *members;
    are_the_same
        && members.contains(&process.pid)
        && members.iter().all(sleeps)
        && cpu_time(members) == before
}

fn cpu_time(members: &[Pid]) -> Duration {
    members.iter().flat_map(|it| procfs::cpu_time(*it)).sum()
}
