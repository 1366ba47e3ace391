//! One program of the target while it runs. An exit that the probe did not announce ends the run at
//! once.

mod checks;
#[cfg(target_os = "linux")]
mod crash;
#[cfg(target_os = "linux")]
mod crash_watch;
mod leader;
mod program;
#[cfg(target_os = "linux")]
mod site;
#[cfg(target_os = "linux")]
mod tracer;

use std::sync::{Arc, mpsc};
use std::{io, thread};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;

pub use program::{Io, Program, Sandbox, Unconfined};

use self::leader::{Line, Report};
pub use super::process_table::Exit;
use super::process_table::{Family, Member};
use super::{Context, Error, Result};
use crate::format::timeline::{Lane, Outcome};
use crate::format::trace::GeneralCheck;
use crate::util::procfs::{self, Stat};

/// Accepts `TERM`, `term` and `SIGTERM`.
pub fn parse_signal(name: &str) -> Result<Signal> {
    format!("SIG{}", name.to_uppercase().trim_start_matches("SIG")).parse().map_err(|_| {
        Error::Invalid(format!("`{name}` is not a signal such as TERM, KILL, INT, STOP or CONT"))
    })
}

/// How a process is called in messages, and the check that its sudden exit breaks.
pub struct Role {
    pub name: String,
    pub check: &'static str,
}

/// Whoever takes a program's output. Each method may wait briefly for what is still on its way.
pub trait OutputSink: Send + Sync {
    /// The end of the output so far, as it was written.
    fn latest_output(&self) -> String;

    /// The program has stopped or ended, in a way that let it tidy up. `when` says how.
    fn given_back(&self, _process: &Process, _when: &str) {}

    /// What to show of a program that has ended. It is asked once, before anyone hears of that.
    fn last_output(&self, process: &Process) -> String;
}

#[derive(Clone)]
pub struct Process {
    context: Context,
    /// The check that its sudden exit breaks.
    check: &'static str,
    pub family: Family,
    /// Also the id of its process group.
    pub pid: Pid,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    ready: bool,
    exit_expected: bool,
    /// The latest signal from the host, unless a `CONT` has undone it.
    sent: Option<Signal>,
    stop: Stop,
    /// It has ended, though its exit may not be told yet.
    has_ended: bool,
    exit: Option<Exit>,
    /// If set, these processes are the program's own, and any other is a guest that its input asked for.
    founders: Option<Vec<Pid>>,
    has_had_guests: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stop {
    #[default]
    Running,
    /// Stopped, and still being checked.
    Stopping,
    Suspended,
}

impl Process {
    /// Starts and watches a program.
    pub fn spawn(
        context: &Context,
        role: Role,
        program: &Program,
        io: Io,
        sink: Arc<dyn OutputSink>,
    ) -> Result<Self> {
        checks::ensure_possible(context)?;
        let cannot_start = |error: io::Error| {
            let command = program.argv.first().map_or("", String::as_str);
            Error::NotReady(format!("cannot start {} with {command}: {error}", role.name))
        };
        let (line, leaders_end, sockets) = Line::open().map_err(cannot_start)?;
        let (line, is_traced) = (Arc::new(line), context.asks_for(GeneralCheck::NoCrash));
        let ((admitted, admission), (started, start)) = (mpsc::channel(), mpsc::channel());
        let (tracers_line, tracers_attendant) = (Arc::clone(&line), Arc::clone(&sink));
        thread::spawn(move || {
            let _ = admitted.send(tracers_line.admit_job(|job| checks::trace(job, is_traced)));
            drop(tracers_line);
            checks::watch_for_crashes(&start, &*tracers_attendant);
        });
        let leader = program.start_below(Some(sockets), io).inspect_err(|_| line.close());
        drop(leaders_end);
        let (mut leader, pid) = match (leader, admission.recv().expect("the thread answers")) {
            (Ok(leader), Ok(job)) => (leader, job),
            (Err(error), Err(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                return Err(cannot_start(error));
            }
            (_, Err(error)) | (Err(error), _) => return Err(cannot_start(error)),
        };

        context.timeline.note(Lane::Process, format!("{} started", role.name));
        let family = Family { name: role.name.clone(), leader: Pid::from_raw(leader.id() as i32) };
        context.process_table.enrol(&family);
        let process = Self {
            context: context.clone(),
            check: role.check,
            family,
            pid,
            state: Arc::default(),
        };
        let _ = started.send(process.clone());
        let (watched, command) = (process.clone(), program.argv.join(" "));
        thread::spawn(move || {
            let exit = watched.follow(&line, &*sink);
            watched.exited(exit, command, sink);
            while line.next_report().is_some() {}
            watched.context.process_table.forget(&watched.family);
            let _ = leader.wait();
        });
        Ok(process)
    }

    /// Takes the leader's reports until the program has ended.
    fn follow(&self, line: &Line, sink: &dyn OutputSink) -> Exit {
        loop {
            match line.next_report() {
                Some(Report::Stopped(signal)) => self.stopped(signal, sink),
                Some(Report::Continued) => self.state.lock().stop = Stop::Running,
                Some(Report::Ended(exit)) => return exit,
                None => {
                    // Something has killed the leader, and nobody could tell of the program any more.
                    let _ = killpg(self.pid, Signal::SIGKILL);
                    return Exit::Signal(Signal::SIGKILL as i32);
                }
            }
            self.context.activity.bump();
        }
    }

    fn stopped(&self, signal: Signal, sink: &dyn OutputSink) {
        self.context
            .timeline
            .note(Lane::Process, format!("{} was stopped by {signal}", self.family.name));
        let sent = {
            let mut state = self.state.lock();
            state.stop = Stop::Stopping;
            state.sent
        };
        self.context.activity.bump();
        match sent {
            Some(Signal::SIGSTOP) => {}
            Some(signal) => sink.given_back(self, &format!("suspended by {signal}")),
            None => sink.given_back(self, "suspended"),
        }
        let stop = &mut self.state.lock().stop;
        if *stop == Stop::Stopping {
            *stop = Stop::Suspended;
        }
    }

    fn exited(&self, exit: Exit, command: String, sink: Arc<dyn OutputSink>) {
        let name = &self.family.name;
        let (expected, sent) = {
            let mut state = self.state.lock();
            state.has_ended = true;
            (state.exit_expected, state.sent)
        };
        if !expected {
            self.context.activity.announce_halt();
        }
        self.context.timeline.note(Lane::Process, format!("{name} {exit}"));
        let (id, owner) = (self.pid.as_raw(), name.clone());
        let member = Member {
            id,
            parent: None,
            owner,
            command,
            state: "",
            cpu_ms: 0,
            memory_bytes: 0,
            exit: None,
        };
        self.context.process_table.record_end(member, exit);
        if let Some(when) = checks::orderly_end(exit, sent).filter(|_| expected && self.is_ready())
        {
            sink.given_back(self, &when);
            self.check_for_orphans(&when);
        }
        let output = sink.last_output(self);
        if !expected {
            // Asked only now, because the last output may be what made it ready.
            let ready = self.is_ready();
            let when = if ready { "" } else { " before it was ready" };
            let message = match output.trim_end() {
                "" => format!("{name} {exit}{when}, with no output"),
                output => format!("{name} {exit}{when}. Its last output:\n{output}"),
            };
            self.context.activity.halt(if ready {
                Outcome::Fail { check: self.check.to_owned(), message }
            } else {
                Outcome::Error { message }
            });
        }
        self.state.lock().exit = Some(exit);
        self.context.activity.bump();
    }

    /// From now on, a sudden exit is the application's failure and not an error.
    pub fn mark_ready(&self) {
        self.state.lock().ready = true;
    }

    pub fn is_ready(&self) -> bool {
        self.state.lock().ready
    }

    /// No check judges a process that starts from now on.
    pub fn expect_guests(&self) {
        self.state.lock().founders.get_or_insert_with(|| procfs::descendants(self.family.leader));
    }

    fn is_a_guest(&self, member: Pid) -> bool {
        let state = &mut *self.state.lock();
        let is_a_guest =
            state.founders.as_ref().is_some_and(|founders| !founders.contains(&member));
        state.has_had_guests |= is_a_guest;
        is_a_guest
    }

    pub fn has_guests(&self) -> bool {
        self.family.living().any(|(member, _)| self.is_a_guest(member))
    }

    /// A guest may have left the terminal in any state.
    pub fn has_had_guests(&self) -> bool {
        self.has_guests() || self.state.lock().has_had_guests
    }

    pub fn expect_exit(&self) {
        self.state.lock().exit_expected = true;
    }

    /// `None` until it has ended, and what it left has been checked.
    pub fn exit(&self) -> Option<Exit> {
        self.state.lock().exit
    }

    pub fn has_ended(&self) -> bool {
        self.state.lock().has_ended
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().stop != Stop::Running
    }

    pub fn is_being_checked(&self) -> bool {
        self.state.lock().stop == Stop::Stopping
    }

    /// The living members of its process group.
    pub fn group(&self) -> impl Iterator<Item = (Pid, Stat)> {
        self.family.living().filter(|(_, stat)| stat.group == self.pid)
    }

    /// Signals the process's whole group, and notes that on the timeline.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let name = &self.family.name;
        if let Some(exit) = self.exit() {
            return Err(Error::Gone(format!("{name} {exit}")));
        }
        self.context.timeline.note(Lane::Fault, format!("{signal} to {name}"));
        self.send(signal).map_err(|error| Error::Gone(format!("{name} is gone: {error}")))
    }

    /// Ends the process and its group as part of tidying up.
    pub fn kill(&self) {
        self.expect_exit();
        if self.exit().is_none() {
            // It fails only if the group has just ended by itself.
            let _ = self.send(Signal::SIGKILL);
        }
    }

    /// What a shell does for its job when their terminal has gone.
    pub fn hang_up(&self) {
        if !self.has_ended() || self.group().next().is_some() {
            let _ = self.send(Signal::SIGHUP).and_then(|()| self.send(Signal::SIGCONT));
        }
    }

    fn send(&self, signal: Signal) -> nix::Result<()> {
        let mut state = self.state.lock();
        if signal == Signal::SIGCONT {
            state.stop = Stop::Running;
            state.sent.take_if(|it| {
                matches!(it, Signal::SIGSTOP | Signal::SIGTSTP | Signal::SIGTTIN | Signal::SIGTTOU)
            });
        } else {
            state.sent = Some(signal);
        }
        killpg(self.pid, signal)
    }
}
