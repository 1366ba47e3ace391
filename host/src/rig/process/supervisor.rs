//! Starts a program and follows it to its end. An exit that the probe did not announce ends the run
//! at once.

use std::sync::{Arc, OnceLock, mpsc};
use std::{io, thread};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::handle::{Process, Stop};
use super::leader::{Connection, Report};
use super::observer::{Observer, OutputSink};
use super::program::{Io, Program};
use super::tracer::{self, Sampler};
use crate::format::exit::Exit;
use crate::format::timeline::{Lane, Outcome};
use crate::rig::disk::Caller;
use crate::rig::process_table::{Family, Member};
use crate::rig::{Context, Error, Result};

/// How a process is called in messages, and the check that its sudden exit breaks.
pub struct Role {
    pub name: String,
    /// With none, it may exit at any time.
    pub check: Option<&'static str>,
    /// Whether its exit is announced from its start.
    pub may_exit: bool,
}

struct Supervisor {
    process: Process,
    check: Option<&'static str>,
    output: Arc<dyn OutputSink>,
    observer: Arc<dyn Observer>,
}

impl Process {
    pub fn spawn(
        context: &Context,
        Role { name, check, may_exit }: Role,
        program: &Program,
        io: Io,
        output: Arc<dyn OutputSink>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let cannot_start = |error: io::Error| {
            let command = program.argv.first().map_or("", String::as_str);
            Error::NotReady(format!("cannot start {name} with {command}: {error}"))
        };
        let (connection, leaders_end, sockets) = Connection::open().map_err(cannot_start)?;
        let connection = Arc::new(connection);
        let ((admitted, admission), (started, start)) = (mpsc::channel(), mpsc::channel());
        let (filter, caller) = (context.disk.filter_for_start(), Arc::new(OnceLock::<Self>::new()));
        let (is_traced, sampler) =
            (observer.wants_tracer() || context.disk.wants_tracer(), Sampler::default());
        thread::spawn({
            let (sampler, patience) = (sampler.clone(), context.patience);
            let (connection, observer) = (Arc::clone(&connection), Arc::clone(&observer));
            let (disk, caller) = (context.disk.clone(), Arc::clone(&caller));
            move || {
                let attach = |job, listener: Option<_>| {
                    listener.map(|listener| disk.serve(job, listener, caller)).transpose()?;
                    if is_traced { tracer::seize(job) } else { Ok(()) }
                };
                let _ = admitted.send(connection.admit_job(attach));
                drop(connection);
                tracer::follow(start, &*observer, &sampler, patience);
            }
        });
        let leader =
            program.start_below(Some((sockets, filter)), io).inspect_err(|_| connection.close());
        drop(leaders_end);
        let (mut leader, pid) = match (leader, admission.recv().expect("the thread answers")) {
            (Ok(leader), Ok(job)) => (leader, job),
            (Err(error), Err(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                return Err(cannot_start(error));
            }
            (_, Err(error)) | (Err(error), _) => return Err(cannot_start(error)),
        };

        context.timeline.note(Lane::Process, format!("{name} started"));
        let family = Family { name, leader: Pid::from_raw(leader.id() as i32) };
        context.process_table.add(&family);
        let command = program.argv.as_slice().into();
        let (sampler, state) = (is_traced.then_some(sampler), Arc::default());
        let process = Self { context: context.clone(), family, pid, command, sampler, state };
        // A call that waits for this holds the disk's lock, so it comes first.
        caller.get_or_init(|| process.clone());
        // Whether a program starts again after a disk fault is for the probe to judge.
        if may_exit || context.disk.has_failed() {
            process.expect_exit();
        }
        if check.is_none() {
            process.mark_told_to_leave(None);
        }
        let _ = started.send(process.clone());
        observer.started(&process);
        let supervisor = Supervisor { process: process.clone(), check, output, observer };
        thread::spawn(move || {
            supervisor.ended(supervisor.wait_for_exit(&connection));
            let Process { context, family, .. } = supervisor.into_process();
            while connection.next_report().is_some() {}
            context.process_table.forget(&family);
            let _ = leader.wait();
        });
        Ok(process)
    }
}

/// A program's first call on the disk can come before its start has returned.
impl Caller for OnceLock<Process> {
    fn allow_exit(&self) {
        self.wait().expect_exit();
    }

    fn kill_now(&self) {
        self.wait().kill();
    }
}

impl Supervisor {
    fn wait_for_exit(&self, connection: &Connection) -> Exit {
        let process = &self.process;
        loop {
            match connection.next_report() {
                Some(Report::Stopped(signal)) => self.stopped(signal),
                Some(Report::Continued) => process.state.lock().stop = Stop::Running,
                Some(Report::Ended(exit)) => return exit,
                None => {
                    // Something has killed the leader, so nobody would report the program's end.
                    let _ = killpg(process.pid, Signal::SIGKILL);
                    return Exit::Signal(Signal::SIGKILL as i32);
                }
            }
            process.context.activity.bump();
        }
    }

    fn stopped(&self, signal: Signal) {
        let Process { context, family, state, .. } = &self.process;
        context.timeline.note(Lane::Process, format!("{} was stopped by {signal}", family.name));
        state.lock().stop = Stop::Stopping;
        context.activity.bump();
        self.observer.suspended(&self.process);
        let stop = &mut state.lock().stop;
        if *stop == Stop::Stopping {
            *stop = Stop::Suspended;
        }
    }

    fn ended(&self, exit: Exit) {
        let process @ Process { context, family, state, .. } = &self.process;
        let name = &family.name;
        let _deferral = context.activity.defer_verdict();
        let is_expected = process.is_exit_expected();
        state.lock().has_ended = true;
        if !is_expected {
            context.activity.announce_halt();
        }
        context.timeline.note(Lane::Process, format!("{name} {exit}"));
        let member = Member {
            id: process.pid.as_raw(),
            parent: None,
            owner: name.clone(),
            command: process.command.join(" "),
            state: "",
            cpu_ms: 0,
            memory_bytes: 0,
            exit: None,
        };
        context.process_table.record_end(member, exit);
        self.observer.ended(process, exit);
        let output = self.output.finish(process);
        if let Some(check) = self.check.filter(|_| !is_expected) {
            // Asked only now, because the last output may be what made it ready.
            let ready = process.is_ready();
            let when = if ready { "" } else { " before it was ready" };
            let message = match output.trim_end() {
                "" => format!("{name} {exit}{when}, with no output"),
                output => format!("{name} {exit}{when}. Its last output:\n{output}"),
            };
            context.activity.halt(if ready {
                Outcome::Fail { check: check.to_owned(), message }
            } else {
                Outcome::Error { message }
            });
        }
        state.lock().exit = Some(exit);
        context.activity.bump();
    }

    /// Lets go of the output, which orphans should not keep alive.
    fn into_process(self) -> Process {
        self.process
    }
}
