//! The general checks, which the host makes on any program. `docs/checks.md` says when each holds.
//!
//! The rig reports what programs do to a [`Monitor`]. This module is that monitor, and passes each
//! event on to the checks that it concerns.

mod busy_stack;
mod ending;
mod file_survives;
mod history_is_valid;
mod idles_quietly;
mod no_crash;
mod no_orphans;
mod stays_responsive;
mod terminal_restored;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;

use self::no_crash::NoCrash;
use self::terminal_restored::TerminalRestored;
use crate::format::target::Target;
use crate::format::trace::{AFTER_HANG_UP, GeneralCheck, Severity};
use crate::rig::llm::InvalidRequest;
use crate::rig::monitor::Monitor;
use crate::rig::process::{Ending, Exit, Observer, OutputSink, Process};
use crate::rig::terminal::Tty;
use crate::rig::{Context, Error, Result};

/// How much a failure of a general check matters, unless its probe says otherwise.
pub fn severity(check: &str, signature: &str) -> Option<Severity> {
    GeneralCheck::from_str(check, false).ok().map(|check| match check {
        GeneralCheck::FileSurvives => Severity::Critical,
        // A file that it damages on its way is another finding.
        GeneralCheck::NoCrash if signature.ends_with(AFTER_HANG_UP) => Severity::Minor,
        GeneralCheck::NoOrphans | GeneralCheck::IdlesQuietly => Severity::Minor,
        GeneralCheck::NoCrash
        | GeneralCheck::TerminalRestored
        | GeneralCheck::StaysResponsive
        | GeneralCheck::HistoryIsValid => Severity::Major,
    })
}

/// The checks of one run.
pub struct GeneralChecks {
    context: Context,
    crashes: Arc<no_crash::Settings>,
}

/// The checks of one start of a program.
struct ProgramChecks {
    context: Context,
    no_crash: NoCrash,
    terminal_restored: Option<TerminalRestored>,
    tty: Option<Tty>,
}

impl GeneralChecks {
    /// If `untraced`, `no-crash` does without its tracer.
    pub fn new(context: &Context, target: &Target, workspace: PathBuf, untraced: bool) -> Self {
        let crashes = no_crash::Settings {
            traces: context.asks_for(GeneralCheck::NoCrash) && !untraced,
            patterns: target.crashes.clone(),
            workspace,
        };
        Self { context: context.clone(), crashes: Arc::new(crashes) }
    }
}

impl Monitor for GeneralChecks {
    fn observer(&self, output: Arc<dyn OutputSink>, tty: Option<Tty>) -> Result<Arc<dyn Observer>> {
        let context = &self.context;
        // A check that cannot be made must not pass.
        if let Some(check) = context.checks.iter().find(|it| **it != GeneralCheck::HistoryIsValid)
            && !Path::new("/proc/thread-self/children").exists()
        {
            let needs = "Linux's /proc, with its lists of children";
            return Err(Error::Other(format!("the check {check} needs {needs}")));
        }
        let restored = tty.clone().filter(|_| context.asks_for(GeneralCheck::TerminalRestored));
        Ok(Arc::new(ProgramChecks {
            context: context.clone(),
            no_crash: NoCrash::new(context, Arc::clone(&self.crashes), output),
            terminal_restored: restored.map(|tty| TerminalRestored::new(context, tty)),
            tty,
        }))
    }

    fn invalid_request(&self, request: &InvalidRequest) {
        history_is_valid::report(&self.context, request);
    }

    fn saves_are_over(&self) {
        file_survives::judge(&self.context);
    }
}

impl Observer for ProgramChecks {
    fn wants_tracer(&self) -> bool {
        self.no_crash.wants_tracer()
    }

    fn started(&self, process: &Process) {
        self.context.made(GeneralCheck::NoCrash);
        if let Some(tty) = &self.tty {
            idles_quietly::watch(&self.context, process, tty);
            stays_responsive::watch(&self.context, process, tty);
            no_orphans::watch_for_hang_up(&self.context, process, tty);
        }
    }

    fn member_ending(&self, process: &Process, ending: Ending) {
        self.no_crash.member_ending(process, ending);
    }

    fn suspended(&self, process: &Process) {
        self.terminal_restored.iter().for_each(|check| check.suspended(process));
    }

    fn resumed(&self, process: &Process) {
        self.terminal_restored.iter().for_each(|check| check.resumed(process));
    }

    fn ended(&self, process: &Process, exit: Exit) {
        // What a crash leaves behind is part of that crash, and no second bug.
        let has_crashed = self.no_crash.ended(process, exit);
        let is_judged = !has_crashed && process.is_exit_expected() && process.is_ready();
        if let Some(how) = ending::orderly(exit, process.signal_sent()).filter(|_| is_judged) {
            self.terminal_restored.iter().for_each(|check| check.ended(process, exit, &how));
            no_orphans::ended(&self.context, process, &how);
        }
    }
}
