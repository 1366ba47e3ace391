//! A program with pipes in place of a terminal, as a script or CI runs it. `wit/pipes.wit` documents
//! each method.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use parking_lot::Mutex;

use super::monitor::Monitor;
use super::process::{Exit, Io, OutputSink, PipeOutput, Process, Program, Role};
use super::{Context, Error, Result};
use crate::format::timeline::{Lane, Share};

/// No pipe holds more, so no read gives more.
const MAX_READ: u32 = 1 << 20;

pub struct Piped {
    context: Context,
    pub process: Process,
    stdin: Mutex<Option<PipeWriter>>,
    /// Only the probe reads it, so a probe that waits is a slow reader.
    stdout: PipeReader,
    stderr: Arc<PipeOutput>,
}

impl Piped {
    pub fn start(
        context: &Context,
        monitor: &dyn Monitor,
        name: String,
        program: &Program,
    ) -> Result<Self> {
        let failed =
            |error: io::Error| Error::Other(format!("cannot make the pipes of {name}: {error}"));
        let (its_input, stdin) = io::pipe().map_err(failed)?;
        let (stdout, its_output) = io::pipe().map_err(failed)?;
        let (errors, its_errors) = io::pipe().map_err(failed)?;
        for end in [stdin.as_fd(), stdout.as_fd()] {
            fcntl(end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(|it| failed(it.into()))?;
        }
        let log = context.timeline.open_stream(&format!("{name}.stderr.log"), Share::ServerLog);
        let stderr = PipeOutput::follow(context, errors, log.map_err(failed)?, None);
        let io = Io::Pipes([its_input.into(), its_output.into(), its_errors.into()]);
        let observer = monitor.observer(stderr.clone(), None)?;
        let role = Role { name, check: None, may_exit: true };
        let process = Process::spawn(context, role, program, io, stderr.clone(), observer)?;
        process.mark_ready();
        Ok(Self {
            context: context.clone(),
            process,
            stdin: Mutex::new(Some(stdin)),
            stdout,
            stderr,
        })
    }

    pub fn write(&self, mut bytes: &[u8], timeout: Duration) -> Result<()> {
        let (name, stdin) = (&self.process.family.name, self.stdin.lock());
        let gone = || Error::Gone(format!("the input of {name} is closed"));
        let mut stdin = stdin.as_ref().ok_or_else(gone)?;
        self.note(Lane::Input, "gets", bytes);
        while !bytes.is_empty() {
            let written = self.retry("to read its input", timeout, || stdin.write(bytes))?;
            bytes = &bytes[written.map_err(|_| gone())?..];
        }
        Ok(())
    }

    pub fn close_input(&self) {
        self.stdin.lock().take();
    }

    pub fn read(&self, most: u32, timeout: Duration) -> Result<Vec<u8>> {
        let mut bytes = vec![0; most.clamp(1, MAX_READ) as usize];
        let goal = "to write or close its output";
        let read = self.retry(goal, timeout, || (&self.stdout).read(&mut bytes))?;
        let failed = |error| Error::Other(format!("cannot read the output: {error}"));
        bytes.truncate(read.map_err(failed)?);
        self.note(Lane::Process, "wrote", &bytes);
        Ok(bytes)
    }

    pub fn errors(&self) -> String {
        match self.process.has_ended() {
            true => self.stderr.finish(&self.process),
            false => self.stderr.text(),
        }
    }

    pub fn wait_for_exit(&self, timeout: Duration) -> Result<Exit> {
        let what = format_args!("{} to exit", self.process.family.name);
        self.context.wait_for(what, timeout, || self.process.exit())
    }

    fn retry(
        &self,
        goal: &str,
        timeout: Duration,
        mut act: impl FnMut() -> io::Result<usize>,
    ) -> Result<io::Result<usize>> {
        let mut result = None;
        self.context.poll(timeout, || {
            result = Some(act())
                .filter(|it| !it.as_ref().is_err_and(|it| it.kind() == ErrorKind::WouldBlock));
            result.is_some()
        })?;
        result.ok_or_else(|| {
            self.context.timeout(timeout, format_args!("{} {goal}", self.process.family.name))
        })
    }

    fn note(&self, lane: Lane, verb: &str, bytes: &[u8]) {
        if !bytes.is_empty() {
            let (timeline, name) = (&self.context.timeline, &self.process.family.name);
            let start = timeline.short_excerpt(&String::from_utf8_lossy(bytes));
            timeline.note(lane, format!("{name} {verb} {} bytes: {start}", bytes.len()));
        }
    }
}
