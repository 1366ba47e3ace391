//! The process that holds the rig and the guest, and decides the outcome.

use std::collections::BTreeSet;
use std::future::pending;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};
use nix::sys::resource::{UsageWho, getrusage};

use super::plan::{KeepAliveProbe, Plan};
use super::protocol::{INTERRUPTED, Reply, RunSpec};
use super::review::{self, CpuWatch, PassReview};
use super::{resources, scratch};
use crate::checks::GeneralChecks;
use crate::format::limits::Limit;
use crate::format::target::Target;
use crate::format::timeline::{Event, Lane, Outcome, Redactor, Timeline};
use crate::format::trace::{Chooser, Trace};
use crate::rig::disk::{self, Disk};
use crate::rig::fault_points::FaultPoints;
use crate::rig::final_watch::{FinalWatch, SHORTEST_WATCH};
use crate::rig::process::Sandbox;
use crate::rig::process_table::ProcessTable;
use crate::rig::remote::Remote;
use crate::rig::{self, Activity, Context, Credentials, Environment, Rig};
use crate::util::text::first_line;
use crate::wasm::{Compiled, Ending, GUEST_THREAD_STACK, Runtime, Session};

/// How long a halted guest gets to give its backtrace. One that sleeps in WASI never does.
const BACKTRACE: Duration = Duration::from_secs(3);
/// How long it gets to stop when no backtrace is wanted.
const UNWIND: Duration = Duration::from_millis(200);
const MEMORY_POLL: Duration = Duration::from_millis(50);
/// A dying process breaks its sockets just before its exit is seen, and that exit is the real cause.
const EXIT_LAG: Duration = Duration::from_millis(250);

pub fn work(spec: &RunSpec, sandbox: Arc<dyn Sandbox>) -> Result<()> {
    let RunSpec { manifest, plan, .. } = spec;
    let target = Target::parse(&spec.target)?;
    let credentials = Credentials::fresh(&target);
    let activity = Activity::default();
    let halter = activity.clone();
    let timeline = Timeline::create(
        &spec.folder,
        Redactor::new(credentials.secrets().into_iter().chain(spec.secrets.clone())),
        manifest.limits.clone(),
        move |error| halter.abandon(error),
    )
    .with_context(|| format!("cannot write to {}", spec.folder.display()))?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let workspace = spec.scratch.join(scratch::WORKSPACE);
    let deliberate = target.deliberate.iter().map(|it| (it.signature.clone(), it.reason.clone()));
    let context = Context {
        disk: open_disk(spec, &target, &timeline, &activity)?,
        timeline: timeline.clone(),
        activity: activity.clone(),
        limits: manifest.limits.clone(),
        runtime: runtime.handle().clone(),
        seed: plan.trace.seed,
        patience: plan.patience,
        checks: Arc::new(spec.checks.clone()),
        deliberate: Arc::new(deliberate.collect()),
        known: Arc::new(plan.trace.known.clone().into()),
        checked: Arc::default(),
        fault_points: FaultPoints::new(&timeline, &target.http, &plan.trace.faults, plan.survey),
        process_table: ProcessTable::new(&target),
    };
    if !spec.confined {
        timeline.warn("the target ran without isolation");
    }
    spec.warnings.iter().for_each(|warning| timeline.warn(warning));
    let checks = GeneralChecks::new(&context, &target, workspace.clone(), plan.untraced);
    let environment = Environment {
        workspace_seen_as: if spec.confined {
            PathBuf::from(scratch::CONFINED_WORKSPACE)
        } else {
            workspace.clone()
        },
        workspace,
        private: spec.scratch.join(scratch::PRIVATE),
        own_network: spec.confined,
        has_private_files: spec.has_private_files,
        aids: plan.aids,
        sandbox,
    };
    let rig = Arc::new(Rig::assemble(
        &context,
        target,
        &spec.binary,
        environment,
        credentials,
        &plan.trace.faults,
        Arc::new(checks),
    )?);
    rig.snapshots.fill(spec.snapshots.clone(), plan.records_snapshots);
    if spec.asks_only_for_version {
        Reply::Version(rig.ask_for_version().map(|it| timeline.redactor().text(&it).into_owned()))
            .send();
        return Ok(());
    }

    scratch::link(&spec.scratch, &spec.binary.needs.links)?;

    let listener = context.clone();
    thread::spawn(move || read_control_pipe(&listener));
    resources::monitor(&context, spec.scratch.join(scratch::WORKSPACE));
    runtime.spawn(watch_memory(context));
    let cpu = CpuWatch::start(&rig.context);
    // SAFETY: probehost made the socket for this run, and only this reads its number.
    let remote =
        plan.live.as_ref().map(|live| unsafe { Remote::inherit(live.listener, live.idle) });
    let remote = remote.transpose()?.map(Arc::new);
    let outcome = judge(spec, &rig, remote.as_ref())?;
    let kept_since =
        remote.as_ref().filter(|it| it.kept_at.get().is_some()).and_then(|it| it.opened.get());
    let outcome = review::review(outcome, spec, &rig, &cpu);
    let outcome = outcome.map_message(|message| timeline.redactor().text(message).into_owned());
    if kept_since.is_none() {
        rig.conclude(&outcome);
    }
    timeline.record(Event::End { outcome: outcome.clone() });
    Reply::Finished(activity.abandoned().map_or(outcome, Outcome::error)).send();
    rig.kill_all();
    runtime.shutdown_background();
    // The process exits next, and the kernel takes the rig apart faster than its destructors would.
    std::mem::forget(rig);
    Ok(())
}

fn open_disk(
    spec: &RunSpec,
    target: &Target,
    timeline: &Timeline,
    activity: &Activity,
) -> Result<Disk> {
    let (workspace, plan) = (spec.scratch.join(scratch::WORKSPACE), &spec.plan);
    let mounts = match spec.confined {
        true => {
            vec![(scratch::CONFINED_WORKSPACE.into(), "".into()), ("/tmp".into(), "tmp".into())]
        }
        false => vec![(workspace.clone(), PathBuf::new())],
    };
    let settings = disk::Settings {
        workspace: &workspace,
        mounts,
        ignored: &target.disk.ignore,
        faults: &plan.trace.faults,
        notes_reads: plan.surveys_disk,
        untraced: plan.untraced,
    };
    let disk = Disk::new(timeline, activity, settings)?;
    if plan.surveys_disk || plan.trace.fails_the_disk() {
        disk.watch()?;
    }
    Ok(disk)
}

/// After the run's spec, it carries sets of signatures that have become known. Its end stops the run.
fn read_control_pipe(context: &Context) {
    let sets = serde_json::Deserializer::from_reader(io::stdin()).into_iter::<BTreeSet<String>>();
    for signature in sets.map_while(Result::ok).flatten() {
        context.known.lock().insert(signature.clone());
        context.timeline.note(Lane::Process, format!("another run has found `{signature}`"));
    }
    context.activity.halt(Outcome::error(INTERRUPTED));
}

/// Runs the guest until it returns or something halts the run.
fn judge(spec: &RunSpec, rig: &Arc<Rig>, remote: Option<&Arc<Remote>>) -> Result<Outcome> {
    let activity = &rig.context.activity;
    let RunSpec { manifest, plan, .. } = spec;
    let wasm = Runtime::new()?;
    let probe = wasm.open(&spec.compiled)?;
    let steps = manifest.steps.filter(|_| !plan.replay);
    let chooser = Chooser::new(spec.gauntlet.clone(), &plan.trace, steps);
    let mut parameters = plan.trace.parameters.clone();
    parameters.extend(plan.patience_parameter.clone().zip(Some(plan.patience.as_percent().into())));
    let parameters = serde_json::to_string(&parameters)?;

    let successor = plan.live.as_ref().and_then(|live| live.successor.clone());
    let mut session = Session::new(rig, chooser, remote.filter(|_| successor.is_none()).cloned());
    session.winds_up_after = plan.winds_up_after;
    session.final_watch = final_watch(plan, session.remote.is_some());
    let successor = successor.zip(remote.cloned()).map(|(successor, remote)| {
        wasm.open(&successor.compiled).map(|it| (it, successor, remote))
    });
    let successor = successor.transpose()?;

    let (ended, ending) = mpsc::channel();
    let (guest_rig, pass_review) = (Arc::clone(rig), PassReview::of(spec));
    thread::Builder::new().stack_size(GUEST_THREAD_STACK).spawn(move || {
        let activity = &guest_rig.context.activity;
        let run = AssertUnwindSafe(|| probe.run(session, &parameters));
        let panicked = |_| Ending::Judged(Outcome::error("probehost panicked; please report this"));
        let conclude = |outcome| {
            // It fails only if the run is halted, and that outcome then stands.
            let _ = guest_rig.end_step();
            let is_error = matches!(outcome, Outcome::Error { .. });
            activity.conclude(outcome, if is_error { EXIT_LAG } else { Duration::ZERO });
            String::new()
        };
        let backtrace = match catch_unwind(run).unwrap_or_else(panicked) {
            Ending::Halted { backtrace } => backtrace,
            Ending::Passed(mut session) => {
                session.effects.finish(&guest_rig);
                // A planted fault ends with its step, and must not last through the watch.
                let _ = guest_rig.end_step().and_then(|()| session.watch_on());
                conclude(pass_review.judge(&session))
            }
            Ending::Judged(outcome) => {
                if let Some((probe, successor, remote)) =
                    successor.filter(|_| matches!(outcome, Outcome::Fail { .. }))
                {
                    keep_alive(&guest_rig, &outcome, &probe, successor, remote);
                }
                conclude(outcome)
            }
        };
        let _ = ended.send(backtrace);
    })?;

    let timeout = Duration::from_millis(manifest.timeout_ms);
    let outlasts = |time| {
        rig.context.block_on("the probe", time, pending::<rig::Result<()>>())
            != Err(rig::Error::Halted)
    };
    // Once a run is live, its idle time ends it.
    while outlasts(timeout) && remote.is_some_and(|remote| remote.opened.get().is_some()) {}
    if activity.outcome().is_none() {
        activity.stop_probe(format!(
            "the run's time limit of {} was reached; raise it with --timeout",
            humantime::format_duration(timeout)
        ));
    }
    wasm.interrupt();
    Ok(match activity.outcome().context("the run has no outcome")? {
        Outcome::Error { message } if activity.probe_was_stopped() => Outcome::Error {
            message: message + &ending.recv_timeout(BACKTRACE).unwrap_or_default(),
        },
        outcome => {
            let _ = ending.recv_timeout(UNWIND);
            outcome
        }
    })
}

fn final_watch(plan: &Plan, is_live: bool) -> Option<FinalWatch> {
    let original = plan.original.clone().unwrap_or_default();
    let (after_last_step, least) = match (is_live, plan.watches_on) {
        // So that a recording has seen what its replays will.
        (true, _) => (SHORTEST_WATCH, Duration::ZERO),
        (false, true) => (original.watch(), SHORTEST_WATCH),
        (false, false) => (plan.brief_watch?, Duration::ZERO),
    };
    let (screen_stays, on_begin) = (original.screen_stayed, || Reply::Watching.send());
    Some(FinalWatch { after_last_step, least, screen_stays, on_begin })
}

/// Lets the operator drive what a failed probe has left. Whatever they do, its verdict stands.
fn keep_alive(
    rig: &Arc<Rig>,
    outcome: &Outcome,
    probe: &Compiled,
    mut successor: KeepAliveProbe,
    remote: Arc<Remote>,
) {
    let Outcome::Fail { check, message } = outcome else { return };
    rig.conclude(outcome);
    rig.context.activity.pin_outcome(outcome.clone());
    remote.kept_at.get_or_init(|| format!("{check}: {}", first_line(message)));
    let take_over = rig.latest_tui().map_or(-1, |(id, _)| i64::from(id));
    successor.parameters.insert("take_over".into(), take_over.into());
    let parameters = serde_json::json!(successor.parameters).to_string();
    let chooser = Chooser::new(successor.gauntlet, &Trace::default(), Some(u32::MAX));
    probe.run(Session::new(rig, chooser, Some(remote)), &parameters);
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
