//! The process that holds the rig and the guest, and decides the outcome.

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::statvfs::statvfs;
use nix::unistd::geteuid;

use super::protocol::{INTERRUPTED, Reply, RunSpec};
use super::{confine, scratch};
use crate::limits::Limit;
use crate::rig::process::Sandbox;
use crate::rig::{Activity, Context, Credentials, Environment, Rig};
use crate::target::Target;
use crate::timeline::{Event, Outcome, Redactor, Timeline};
use crate::trace::Chooser;
use crate::wasm::{Ending, GUEST_THREAD_STACK, Runtime};

/// How long a halted guest gets to give its backtrace. One that sleeps in WASI never does.
const BACKTRACE: Duration = Duration::from_secs(3);
/// How long it gets to stop when no backtrace is wanted.
const UNWIND: Duration = Duration::from_millis(200);
const MEMORY_POLL: Duration = Duration::from_millis(50);
/// With less room than this on a disk, a write may just have failed.
const NEARLY_FULL_BYTES: u64 = 64 << 10;
/// A dying process breaks its sockets just before its exit is seen, and that exit is the real cause.
const EXIT_LAG: Duration = Duration::from_millis(250);

pub fn work(spec: &RunSpec, sandbox: Arc<dyn Sandbox>) -> Result<()> {
    let manifest = &spec.manifest;
    let target = Target::parse(&spec.target)?;
    let credentials = Credentials::fresh(&target);
    let activity = Activity::default();
    let halter = activity.clone();
    let timeline = Timeline::create(
        &spec.folder,
        Redactor::new(credentials.secrets()),
        manifest.limits.clone(),
        move |error| halter.abandon(error),
    )
    .with_context(|| format!("cannot write to {}", spec.folder.display()))?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let context = Context {
        timeline: timeline.clone(),
        activity: activity.clone(),
        limits: manifest.limits.clone(),
        runtime: runtime.handle().clone(),
        seed: manifest.plan.seed,
    };
    if !spec.confined {
        timeline.warn("the target ran without isolation");
    }
    let workspace = spec.scratch.join(scratch::WORKSPACE);
    let environment = Environment {
        workspace_seen_as: if spec.confined {
            PathBuf::from(confine::WORKSPACE)
        } else {
            workspace.clone()
        },
        workspace,
        private: spec.scratch.join(scratch::PRIVATE),
        own_network: spec.confined,
        sandbox,
    };
    let rig = Arc::new(Rig::assemble(
        &context,
        target,
        &spec.binary,
        environment,
        credentials,
        &manifest.plan.faults,
    )?);

    let halter = activity.clone();
    thread::spawn(move || {
        let _ = io::stdin().read(&mut [0]);
        halter.halt(Outcome::error(INTERRUPTED));
    });
    runtime.spawn(watch_memory(context));
    let outcome = blame_full_disk(judge(spec, &rig)?, &spec.scratch);
    let outcome = outcome.map_message(|message| timeline.redactor().text(message).into_owned());
    rig.conclude(&outcome);
    timeline.record(Event::End { outcome: outcome.clone() });
    Reply::Finished(activity.abandoned().map_or(outcome, Outcome::error)).send();
    rig.kill_all();
    runtime.shutdown_background();
    // The process exits next, and the kernel takes the rig apart faster than its destructors would.
    std::mem::forget(rig);
    Ok(())
}

/// Runs the guest until it returns or something halts the run.
fn judge(spec: &RunSpec, rig: &Arc<Rig>) -> Result<Outcome> {
    let Context { activity, runtime, .. } = &rig.context;
    let manifest = &spec.manifest;
    let wasm = Runtime::new()?;
    let probe = wasm.open(&spec.compiled)?;
    let chooser = Chooser::new(
        spec.gauntlet.clone(),
        &manifest.plan,
        manifest.steps.filter(|_| !manifest.replay),
    );
    let parameters = serde_json::to_string(&manifest.plan.parameters)?;

    let (ended, ending) = mpsc::channel();
    let guest_rig = Arc::clone(rig);
    thread::Builder::new().stack_size(GUEST_THREAD_STACK).spawn(move || {
        let activity = &guest_rig.context.activity;
        let run = AssertUnwindSafe(|| probe.run(Arc::clone(&guest_rig), chooser, parameters));
        let panicked = |_| Ending::Judged(Outcome::error("probehost panicked; please report this"));
        let backtrace = match catch_unwind(run).unwrap_or_else(panicked) {
            Ending::Halted { backtrace } => backtrace,
            Ending::Judged(outcome) => {
                let lag = if matches!(outcome, Outcome::Error { .. }) {
                    EXIT_LAG
                } else {
                    Duration::ZERO
                };
                activity.conclude(outcome, lag);
                String::new()
            }
        };
        let _ = ended.send(backtrace);
    })?;

    let timeout = Duration::from_millis(manifest.timeout_ms);
    if runtime.block_on(async { tokio::time::timeout(timeout, activity.halted()).await }).is_err() {
        activity.halt(Outcome::error(format_args!(
            "the run's time limit of {} was reached; raise it with --timeout",
            humantime::format_duration(timeout)
        )));
    }
    wasm.interrupt();
    Ok(match activity.outcome().context("the run has no outcome")? {
        Outcome::Error { message } if message != INTERRUPTED => Outcome::Error {
            message: message + &ending.recv_timeout(BACKTRACE).unwrap_or_default(),
        },
        outcome => {
            let _ = ending.recv_timeout(UNWIND);
            outcome
        }
    })
}

/// The other limits count bytes as they are given, but a small regex or JSON document can be large
/// once parsed, and the target can open connections without end.
async fn watch_memory(context: Context) {
    const UNIT: usize = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let guest = context.limits.get(Limit::Memory) as usize;
    while let Ok(usage) = getrusage(UsageWho::RUSAGE_SELF) {
        let peak = usage.max_rss() as usize * UNIT;
        if context.within(Limit::HostMemory, peak.saturating_sub(guest)).is_err() {
            return;
        }
        tokio::time::sleep(MEMORY_POLL).await;
    }
}

/// A target that cannot write its files misbehaves, and that is no bug of its own.
fn blame_full_disk(outcome: Outcome, scratch: &Path) -> Outcome {
    let is_full = statvfs(scratch).is_ok_and(|disk| {
        let free = if geteuid().is_root() { disk.blocks_free() } else { disk.blocks_available() };
        // Some file systems have no size, and give zero for both.
        disk.blocks() > 0
            && u128::from(free) * u128::from(disk.fragment_size()) < NEARLY_FULL_BYTES.into()
    });
    let symptom = match outcome {
        Outcome::Fail { check, message } if is_full => format!("{check}: {message}"),
        Outcome::Error { message } if is_full && message != INTERRUPTED => message,
        outcome => return outcome,
    };
    Outcome::error(format_args!(
        "the disk that holds {} is full; make room, or set TMPDIR. The run ended with: {symptom}",
        scratch.parent().unwrap_or(scratch).display()
    ))
}
