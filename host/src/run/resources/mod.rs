//! Holds the target to `target-memory`, `target-disk` and `target-processes`.
//!
//! These are measured, and not set as kernel limits. Control groups need privileges. A limit on
//! address space or data stops WASM engines and sanitizers, which reserve terabytes. And a target
//! that is refused memory or a write misbehaves, which would look like its own bug.

mod disk;
#[cfg_attr(not(target_os = "linux"), path = "no_processes.rs")]
mod processes;

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use self::disk::Usage;
use self::processes::Processes;
use crate::format::limits::Limit;
use crate::format::timeline::Outcome;
use crate::rig::Context;

const INTERVAL: Duration = Duration::from_millis(200);
/// After measuring many files, the monitor waits this many times as long as that took.
const DISK_BACKOFF: u32 = 5;

/// Ends the run in an error once the target is over a limit. Each measurement has its own thread,
/// because a workspace with many files is slow to measure.
pub fn monitor(context: &Context, workspace: PathBuf) {
    poll(context, 0, |context, processes| processes.excess(&context.limits));
    poll(context, DISK_BACKOFF, move |context, processes| {
        let mut usage = Usage::below(&workspace);
        processes.add_deleted_files(&mut usage);
        (usage.bytes > context.limits.get(Limit::TargetDisk)).then(|| {
            let writer = processes.writer_of(&workspace.join(&usage.largest));
            (Limit::TargetDisk, usage.describe(writer))
        })
    });
}

fn poll(
    context: &Context,
    backoff: u32,
    measure: impl Fn(&Context, &Processes) -> Option<(Limit, String)> + Send + 'static,
) {
    let context = context.clone();
    thread::spawn(move || {
        let mut pause = INTERVAL;
        loop {
            thread::sleep(pause);
            let (began, processes) = (Instant::now(), Processes::list());
            if let Some((limit, cause)) = measure(&context, &processes) {
                let reached = context.limits.reached(limit);
                // The outcome comes first, so that these deaths are not taken for crashes.
                context.activity.halt(Outcome::error(format_args!("{cause}: {reached}")));
                return processes.kill();
            }
            pause = INTERVAL.max(began.elapsed() * backoff);
        }
    });
}
