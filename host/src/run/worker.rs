//! The process that holds the rig and the guest, and decides the outcome.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::order::{Order, Reply};
use super::{INTERRUPTED, confine, scratch};
use crate::rig::process::Sandbox;
use crate::rig::{Activity, Context, Credentials, Rig, Site};
use crate::target::Target;
use crate::timeline::{Event, Outcome, Redactor, Timeline};
use crate::trace::Chooser;
use crate::wasm::{Ending, GUEST_THREAD_STACK, Runtime};

/// How long a halted guest gets to unwind and give its backtrace. One that sleeps in WASI never does.
const UNWIND: Duration = Duration::from_millis(400);
/// A dying process breaks its sockets just before its exit is seen, and that exit is the real cause.
const EXIT_LAG: Duration = Duration::from_millis(250);

pub fn work(order: &Order, sandbox: Arc<dyn Sandbox>) -> Result<()> {
    let manifest = &order.manifest;
    let target = Target::parse(&order.target)?;
    let credentials = Credentials::fresh(&target);
    let activity = Activity::default();
    let halter = activity.clone();
    let timeline = Timeline::create(
        &order.folder,
        Redactor::new(credentials.secrets()),
        manifest.limits.clone(),
        move |error| halter.abandon(error),
    )
    .with_context(|| format!("cannot write to {}", order.folder.display()))?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let context = Context {
        timeline: timeline.clone(),
        activity: activity.clone(),
        limits: manifest.limits.clone(),
        runtime: runtime.handle().clone(),
        seed: manifest.plan.seed,
    };
    if !order.confined {
        timeline.warn("the target ran without isolation");
    }
    let workspace = order.scratch.join(scratch::WORKSPACE);
    let site = Site {
        workspace_seen_as: if order.confined {
            PathBuf::from(confine::WORKSPACE)
        } else {
            workspace.clone()
        },
        workspace,
        private: order.scratch.join(scratch::PRIVATE),
        own_network: order.confined,
        sandbox,
    };
    let rig = Arc::new(Rig::assemble(
        &context,
        target,
        &order.binary,
        site,
        credentials,
        manifest.plan.fault.clone(),
    )?);

    let halter = activity.clone();
    thread::spawn(move || {
        let _ = io::stdin().read(&mut [0]);
        halter.halt(Outcome::error(INTERRUPTED));
    });
    let outcome = judge(order, &rig)?;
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
fn judge(order: &Order, rig: &Arc<Rig>) -> Result<Outcome> {
    let Context { activity, runtime, .. } = &rig.context;
    let manifest = &order.manifest;
    let wasm = Runtime::new()?;
    let probe = wasm.open(&order.compiled)?;
    let chooser = Chooser::new(
        order.gauntlet.clone(),
        &manifest.plan,
        manifest.steps.filter(|_| !manifest.replay),
    );
    let parameters = serde_json::to_string(&manifest.plan.parameters)?;

    let (ended, ending) = mpsc::channel();
    let guest_rig = Arc::clone(rig);
    thread::Builder::new().stack_size(GUEST_THREAD_STACK).spawn(move || {
        let activity = &guest_rig.context.activity;
        let backtrace = match probe.run(Arc::clone(&guest_rig), chooser, parameters) {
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
    let backtrace = ending.recv_timeout(UNWIND).unwrap_or_default();
    Ok(match activity.outcome().context("the run has no outcome")? {
        Outcome::Error { message } if message != INTERRUPTED => {
            Outcome::Error { message: message + &backtrace }
        }
        outcome => outcome,
    })
}
