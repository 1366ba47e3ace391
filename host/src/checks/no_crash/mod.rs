//! `no-crash`: no process of a program dies of a fault, a panic or an uncaught exception.
//!
//! A crash shows in a signal, which the tracer reports with its stack, or in what a runtime prints.
//! Where there are both, the runtime knows better.

mod output;
mod printed;
mod signature;
#[cfg(test)]
mod tests;
mod viewed;

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nix::sys::signal::Signal;
use parking_lot::Mutex;

use self::output::Output;
use self::printed::Suspect;
use crate::format::crash::{Crash, StackFrame};
use crate::format::target::CrashPattern;
use crate::format::timeline::Event;
use crate::format::trace::{AFTER_HANG_UP, GeneralCheck};
use crate::rig::Context;
use crate::rig::process::{Ending, Exit, FAULTS, Fault, OutputSink, Process};
use crate::util::clock::Stopwatch;
use crate::util::procfs;
use crate::util::text::clip;

const CHECK: GeneralCheck = GeneralCheck::NoCrash;
/// A wrapper that ends this soon after its child has crashed ends because of that.
const WRAPPER_LAG: Duration = Duration::from_secs(2);
const COMMAND_BYTES: usize = 200;

/// What is the same for all programs of a run.
pub struct Settings {
    pub traces: bool,
    /// The target's own.
    pub patterns: Vec<CrashPattern>,
    pub workspace: PathBuf,
}

pub struct NoCrash {
    context: Context,
    settings: Arc<Settings>,
    sink: Arc<dyn OutputSink>,
    started: SystemTime,
    latest: Mutex<Option<(Report, Stopwatch)>>,
}

#[derive(Clone)]
struct Report {
    crash: Crash,
    cause: String,
    message: String,
}

impl NoCrash {
    pub fn new(context: &Context, settings: Arc<Settings>, sink: Arc<dyn OutputSink>) -> Self {
        let started = SystemTime::now();
        Self { context: context.clone(), settings, sink, started, latest: Mutex::default() }
    }

    pub fn wants_tracer(&self) -> bool {
        self.settings.traces
    }

    /// The program's own end without a fault is left to [`Self::ended`], which needs no tracer.
    pub fn member_ending(&self, process: &Process, Ending { id, exit, fault }: Ending) {
        let in_child = id != process.pid;
        // The files of a process that is not dumpable are hidden, and most children inherit theirs.
        let outputs = || procfs::open_file(id, 2).zip(procfs::open_file(process.pid, 2));
        let shares_output = || outputs().is_none_or(|(own, programs)| own == programs);
        if process.is_user_command(id) || (fault.is_none() && !(in_child && shares_output())) {
            return;
        }
        let child = in_child.then(|| procfs::executable(id));
        if let Some(report) = self.examine(process, &procfs::command(id), child, exit, fault) {
            self.report(process, report);
        }
    }

    /// Says whether the program ended of a crash.
    pub fn ended(&self, process: &Process, exit: Exit) -> bool {
        let ends_it = |(report, since): &(Report, Stopwatch)| {
            !report.crash.in_child || since.elapsed() < WRAPPER_LAG
        };
        let traced = self.latest.lock().take().filter(ends_it).map(|(report, _)| report);
        let Some(report) = traced.or_else(|| self.examine_exit(process, exit)) else {
            self.note_exit(process, exit);
            return false;
        };
        let must_fail = if self.context.asks_for(CHECK) {
            // It has been reported. If it was excused, the probe still cannot go on without the program.
            !process.is_exit_expected()
        } else {
            let is_fault = exit.signal().is_some_and(|signal| FAULTS.contains(&signal));
            is_fault && !(process.is_exit_expected() && self.is_excused(&report))
        };
        if must_fail && process.is_ready() {
            self.fail(&report);
        }
        true
    }

    fn examine_exit(&self, process: &Process, exit: Exit) -> Option<Report> {
        // With a tracer, a fault that it has not reported was sent by another process.
        let signal = exit.signal().filter(|it| FAULTS.contains(it) && !self.settings.traces);
        let fault = signal.map(|signal| Fault { signal, frames: Vec::new(), awaits_input: false });
        let report = self.examine(process, &process.command, None, exit, fault)?;
        if self.context.asks_for(CHECK) || signal.is_none() {
            self.report(process, report.clone());
        }
        Some(report)
    }

    /// `child` is the executable's name, unless the process is the program itself.
    fn examine(
        &self,
        process: &Process,
        command: &[String],
        child: Option<String>,
        exit: Exit,
        fault: Option<Fault>,
    ) -> Option<Report> {
        let sent = process.signal_sent();
        if sent.is_some_and(|it| it == Signal::SIGQUIT || FAULTS.contains(&it)) {
            return None;
        }
        let output = LazyCell::new(|| Output::from(self.sink.recent_output()));
        let suspect =
            Suspect { exit, has_faulted: fault.is_some(), was_signalled: sent.is_some(), child };
        let printed = printed::find(&self.settings.patterns, &suspect, || &output)
            .filter(|it| !self.was_only_shown(process, command, &it.text));
        let awaits_input = fault.as_ref().is_some_and(|it| it.awaits_input);
        let (kind, frames) = match (printed, fault) {
            (Some(it), Some(fault))
                if !names_a_function(&it.frames) && names_a_function(&fault.frames) =>
            {
                (it.kind, fault.frames)
            }
            (Some(it), _) => (it.kind, it.frames),
            (None, Some(fault)) => (signature::kind_of(fault.signal, &output), fault.frames),
            (None, None) => return None,
        };
        let (mut cause, frames) =
            (signature::cause(&kind, &frames), signature::top(&frames).to_vec());
        // It matters less then, and must not stand for the same crash in the middle of a person's work.
        if process.has_lost_its_terminal() {
            cause += AFTER_HANG_UP;
        }
        let crash = Crash { kind, exit, in_child: suspect.child.is_some(), awaits_input, frames };
        let message = self.describe(&process.family.name, command, &cause, &crash, &output);
        Some(Report { crash, cause, message })
    }

    fn was_only_shown(&self, process: &Process, command: &[String], text: &str) -> bool {
        let file = viewed::source_of(text, &self.settings.workspace, command, self.started);
        file.inspect(|file| {
            let (name, file) = (&process.family.name, file.display());
            self.context.timeline.warn(format!("{name} showed a crash report from {file}"));
        })
        .is_some()
    }

    fn describe(
        &self,
        name: &str,
        command: &[String],
        cause: &str,
        crash: &Crash,
        output: &Output,
    ) -> String {
        let command = command.join(" ");
        let command = clip(&command, COMMAND_BYTES);
        let ending = match crash.awaits_input {
            true => "its handler of the signal waits for input".to_owned(),
            false => crash.exit.to_string(),
        };
        let mut lines = vec![
            format!("{name} crashes with {cause}"),
            format!("`{command}` of {name} crashed, and {ending}."),
        ];
        if !crash.frames.is_empty() {
            lines.push("Stack:".to_owned());
            lines.extend(crash.frames.iter().map(|frame| format!("  {frame}")));
        } else if !self.context.asks_for(CHECK) {
            lines.push(format!("With --check {CHECK}, this message has its stack."));
        }
        lines.push(format!("Its last output:\n{}", output.excerpt()));
        lines.join("\n")
    }

    fn report(&self, process: &Process, report: Report) {
        let Self { context, .. } = self;
        // Asked only now, because the latest output may be what made it ready.
        if !process.is_ready() {
            context.timeline.warn(format!("before it was ready, {}", report.message));
        } else if !context.asks_for(CHECK) {
            context.fail_check(CHECK, &report.cause, &report.message);
        } else if !self.is_excused(&report) {
            self.fail(&report);
        }
        *self.latest.lock() = Some((report, Stopwatch::start()));
    }

    fn is_excused(&self, Report { crash, cause, .. }: &Report) -> bool {
        let findings = self.context.known.lock().clone();
        let known = || findings.iter().chain(self.context.deliberate.keys());
        // A replay that is to confirm a crash without the tracer has no stack, and must not pass for that.
        let is_confirming = self.context.asks_for(CHECK) && !self.settings.traces;
        let same_kind = known()
            .filter(|signature| {
                !signature.ends_with(AFTER_HANG_UP) || cause.ends_with(AFTER_HANG_UP)
            })
            .filter_map(|signature| signature.strip_prefix("no-crash: "))
            .find(|known| !is_confirming && signature::may_be_same(known, crash));
        let alias = signature::stored_form(known(), crash).or(same_kind);
        [cause.as_str(), cause.trim_end_matches(AFTER_HANG_UP)]
            .into_iter()
            .chain(alias)
            .any(|it| self.context.excuses(&CHECK.to_string(), it))
    }

    fn fail(&self, Report { crash, cause, message }: &Report) {
        if self.context.activity.outcome().is_none() {
            self.context.timeline.record(Event::Crash { crash: crash.clone() });
            self.context.fail(CHECK, cause, message);
        }
    }

    /// No list of patterns is complete, so a person should see the other exits too.
    fn note_exit(&self, process: &Process, exit: Exit) {
        if !process.was_told_to_end() {
            let last_words = Output::from(self.sink.recent_output()).last_words();
            self.context.timeline.record(Event::UnaskedExit { exit, last_words });
        }
    }
}

fn names_a_function(frames: &[StackFrame]) -> bool {
    signature::culprit(frames).is_some_and(|it| frames[it].function.is_some())
}
