//! Makes a run that takes requests at an endpoint, in this process.

use std::collections::BTreeSet;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use serde_json::json;

use super::{Client, Endpoint, PROBE};
use crate::format::folder::RunFolder;
use crate::format::trace::{GeneralCheck, Trace};
use crate::rig::remote::{Answer, Request};
use crate::run::{Job, KeepAliveProbe, Live, LoadedProbe, Plan, Supervisor, interrupt};
use probehost_live::{AGENT_SIZE, SIZE};

const START_POLL: Duration = Duration::from_millis(10);

pub struct Options {
    pub columns: Option<u16>,
    pub rows: Option<u16>,
    /// The name of an MCP tool to offer the program.
    pub tool: Option<String>,
    pub watches_disk: bool,
    pub checks: BTreeSet<GeneralCheck>,
    /// The run ends after this long with no request.
    pub idle: Duration,
}

/// Runs a job of the probe `live`, and returns when the run has ended.
pub fn serve(
    endpoint: &Endpoint,
    job: &Job,
    options: Options,
    warn: fn(&str),
) -> Result<RunFolder> {
    let Options { columns, rows, tool, watches_disk, checks, idle } = options;
    let usual = if job.target.agent.is_some() { AGENT_SIZE } else { SIZE };
    let (columns, rows) = (columns.unwrap_or(usual.0), rows.unwrap_or(usual.1));
    let mut trace = Trace::new(PROBE, 0, job.probe.description.defaults());
    trace.parameters.extend([
        ("columns".to_owned(), json!(columns)),
        ("rows".to_owned(), json!(rows)),
        ("tool".to_owned(), json!(tool.unwrap_or_default())),
        ("disk".to_owned(), json!(watches_disk)),
    ]);
    trace.checks = checks;
    let plan = Plan { records_snapshots: true, ..Plan::seeded(trace) };
    LiveSupervisor { endpoint, warn }.run(job, plan, idle, None)
}

/// Runs a job of any probe. If that fails, `live` takes over the program as it was left.
pub fn serve_after_failure(
    endpoint: &Endpoint,
    job: &Job,
    plan: Plan,
    live: LoadedProbe,
    idle: Duration,
    warn: fn(&str),
) -> Result<RunFolder> {
    let successor = KeepAliveProbe {
        compiled: live.compiled.path().to_owned(),
        parameters: live.description.defaults(),
        gauntlet: live.description.gauntlet.clone(),
    };
    LiveSupervisor { endpoint, warn }.run(job, plan, idle, Some(successor))
}

/// Gives the first screen of a run that is starting, or `None` if it ends before it has one.
pub(super) fn wait_until_ready(
    endpoint: &Endpoint,
    mut has_ended: impl FnMut() -> Result<bool>,
) -> Result<Option<Answer>> {
    loop {
        let answer = Client::new(endpoint).ask(&Request::Show);
        if has_ended()? || answer.is_some() {
            return Ok(answer);
        }
        thread::sleep(START_POLL);
    }
}

struct LiveSupervisor<'a> {
    endpoint: &'a Endpoint,
    warn: fn(&str),
}

impl LiveSupervisor<'_> {
    fn run(
        &self,
        job: &Job,
        mut plan: Plan,
        idle: Duration,
        successor: Option<KeepAliveProbe>,
    ) -> Result<RunFolder> {
        let listener = self.endpoint.listen()?;
        // The run's worker inherits it.
        fcntl(&listener, FcntlArg::F_SETFD(FdFlag::empty()))?;
        plan.live = Some(Live { listener: listener.as_raw_fd(), idle, successor });
        let _deferral = interrupt::defer();
        job.run(&plan, self)
    }
}

impl Supervisor for LiveSupervisor<'_> {
    fn begins(&self, folder: &Path) {
        if let Err(error) = self.endpoint.set_run_folder(folder) {
            self.warn(&format!("cannot note the run's folder: {error}"));
        }
    }

    fn warn(&self, message: &str) {
        (self.warn)(message);
    }
}
