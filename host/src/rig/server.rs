//! The target's server: started, found ready, signalled and restarted on one port.

use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::http::DirectClient;
use super::monitor::Monitor;
use super::process::{Exit, Io, PipeOutput, Process, Program, Role, parse_signal};
use super::proxy::Upstream;
use super::{Context, Error, Result};
use crate::format::target;
use crate::format::timeline::{Lane, Share};

const LOG: &str = "server.log";
const READY_POLL: Duration = Duration::from_millis(15);
/// A booting server may accept a request and never answer it.
const READY_ATTEMPT: Duration = Duration::from_secs(2);

#[derive(Default, Serialize)]
#[serde(rename_all = "lowercase")]
enum Phase {
    #[default]
    Stopped,
    Starting,
    Ready,
    Paused,
}

#[derive(Default, Serialize)]
pub struct Status {
    state: Phase,
    starts: u32,
    exit: Option<Exit>,
}

pub struct Server {
    context: Context,
    monitor: Arc<dyn Monitor>,
    address: SocketAddr,
    section: target::Server,
    pub http: DirectClient,
    /// Whether it has ever been ready.
    booted: watch::Sender<bool>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    latest: Option<(Process, Arc<PipeOutput>)>,
    starts: u32,
    paused: bool,
}

impl Server {
    pub fn new(
        context: &Context,
        monitor: Arc<dyn Monitor>,
        address: SocketAddr,
        section: target::Server,
        http: DirectClient,
    ) -> Self {
        let (context, booted) = (context.clone(), watch::Sender::new(false));
        Self { context, monitor, address, section, http, booted, state: Mutex::default() }
    }

    pub fn upstream(&self) -> Upstream {
        Upstream { address: self.address, booted: self.booted.subscribe() }
    }

    pub fn start(&self, program: &Program) -> Result<()> {
        if self.process().is_ok_and(|process| process.exit().is_none()) {
            return Err(Error::Invalid("the server is already running; stop it first".into()));
        }
        let failed =
            |error: io::Error| Error::Other(format!("cannot keep the server's log: {error}"));
        let log = self.context.timeline.open_stream(LOG, Share::ServerLog).map_err(failed)?;
        let (reader, writer) = io::pipe().map_err(failed)?;
        let awaited = self.section.ready_output.clone().map(|pattern| pattern.0);
        let output = PipeOutput::follow(&self.context, reader, log, awaited);
        let observer = self.monitor.observer(output.clone(), None)?;
        let role =
            Role { name: "the server".into(), check: Some("server-exited"), may_exit: false };
        let io = Io::Output(File::from(OwnedFd::from(writer)));
        let process = Process::spawn(&self.context, role, program, io, output.clone(), observer)?;
        self.watch_for_ready(process.clone(), Arc::clone(&output));
        let mut state = self.state.lock();
        *state = State { latest: Some((process, output)), starts: state.starts + 1, paused: false };
        Ok(())
    }

    /// The server counts as ready once its output has matched, and then its path or port answers.
    fn watch_for_ready(&self, process: Process, output: Arc<PipeOutput>) {
        let (context, http, booted) =
            (self.context.clone(), self.http.clone(), self.booted.clone());
        let (address, section) = (self.address, self.section.clone());
        self.context.runtime.spawn(async move {
            let is_ready = async || {
                (section.ready_output.is_none() || output.has_matched())
                    && match &section.ready_path {
                        Some(path) => http.answers(path).await,
                        None => TcpStream::connect(address).await.is_ok(),
                    }
            };
            while process.exit().is_none() {
                if tokio::time::timeout(READY_ATTEMPT, is_ready()).await == Ok(true) {
                    context.timeline.note(Lane::Process, "the server is ready");
                    booted.send_replace(true);
                    process.mark_ready();
                    context.activity.bump();
                    return;
                }
                tokio::time::sleep(READY_POLL).await;
            }
        });
    }

    pub fn wait_ready(&self, timeout: Duration) -> Result<()> {
        let (process, output) = self.latest()?;
        let look = || match process.exit() {
            Some(exit) => Some(Err(Error::Gone(format!("the server {exit}")))),
            None => process.is_ready().then_some(Ok(())),
        };
        self.context.activity.wait_until(timeout, look)?.unwrap_or_else(|| {
            let what = format!("the server to be ready. Its last output:\n{}", output.text());
            Err(self.before_ready(self.context.timeout(timeout, what.trim_end())))
        })
    }

    /// A server that has never been ready cannot be blamed for a wait that runs out.
    pub fn before_ready(&self, error: Error) -> Error {
        match error {
            Error::Timeout(message) | Error::Gone(message) if !*self.booted.borrow() => {
                Error::NotReady(message)
            }
            error => error,
        }
    }

    pub fn stop(&self, signal: &str, timeout: Duration) -> Result<Exit> {
        let (signal, process) = (parse_signal(signal)?, self.process()?);
        process.expect_exit();
        // Either fails only if the server has exited already, which the wait then finds.
        let _ = process.signal(signal);
        if std::mem::take(&mut self.state.lock().paused) {
            let _ = process.signal(Signal::SIGCONT);
        }
        self.context
            .wait_for(format_args!("the server to exit on {signal}"), timeout, || process.exit())
    }

    pub fn signal(&self, signal: &str) -> Result<()> {
        let signal = parse_signal(signal)?;
        self.process()?.signal(signal)?;
        if matches!(signal, Signal::SIGSTOP | Signal::SIGCONT) {
            self.state.lock().paused = signal == Signal::SIGSTOP;
        }
        Ok(())
    }

    pub fn status(&self) -> Status {
        let state = self.state.lock();
        let process = state.latest.as_ref().map(|(process, _)| process);
        let exit = process.and_then(Process::exit);
        let phase = match process.filter(|_| exit.is_none()) {
            None => Phase::Stopped,
            Some(_) if state.paused => Phase::Paused,
            Some(process) if process.is_ready() => Phase::Ready,
            Some(_) => Phase::Starting,
        };
        Status { state: phase, starts: state.starts, exit }
    }

    /// The latest process, which may have exited.
    pub fn process(&self) -> Result<Process> {
        Ok(self.latest()?.0)
    }

    fn latest(&self) -> Result<(Process, Arc<PipeOutput>)> {
        let latest = self.state.lock().latest.clone();
        latest.ok_or_else(|| Error::Invalid("the server was never started".into()))
    }
}
