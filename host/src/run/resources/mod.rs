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

use bytesize::GIB;

use self::disk::Usage;
use self::processes::Processes;
use crate::format::limits::{Limit, Limits};
use crate::format::timeline::Outcome;
use crate::rig::Context;

const INTERVAL: Duration = Duration::from_millis(200);
/// After measuring many files, the monitor waits this many times as long as that took.
const DISK_BACKOFF: u32 = 5;
/// It also waits until a fast writer could have reached the limit, but no longer than a second.
const FAST_WRITES_PER_SECOND: f64 = (2 * GIB) as f64;

/// The time until the next measurement, or the limit that the target is over and why.
type Measured = Result<Duration, (Limit, String)>;

/// Ends the run in an error once the target is over a limit. Each measurement has its own thread,
/// because a workspace with many files is slow to measure.
pub fn monitor(context: &Context, workspace: PathBuf) {
    poll(context, |limits, processes| processes.excess(limits).map_or(Ok(INTERVAL), Err));
    poll(context, move |limits, processes| {
        let (began, mut usage) = (Instant::now(), Usage::below(&workspace));
        processes.add_deleted_files(&mut usage);
        let Some(room) = limits.get(Limit::TargetDisk).checked_sub(usage.bytes) else {
            let writer = processes.writer_of(&workspace.join(&usage.largest));
            return Err((Limit::TargetDisk, usage.describe(writer)));
        };
        let to_fill = Duration::from_secs_f64((room as f64 / FAST_WRITES_PER_SECOND).min(1.0));
        Ok(INTERVAL.max(to_fill).max(began.elapsed() * DISK_BACKOFF))
    });
}

fn poll(context: &Context, measure: impl Fn(&Limits, &Processes) -> Measured + Send + 'static) {
    let context = context.clone();
    thread::spawn(move || {
        thread::sleep(INTERVAL);
        loop {
            let processes = Processes::list();
            match measure(&context.limits, &processes) {
                Ok(pause) => thread::sleep(pause),
                Err((limit, cause)) => {
                    let reached = context.limits.reached(limit);
                    // The outcome comes first, so that these deaths are not taken for crashes.
                    context.activity.halt(Outcome::error(format_args!("{cause}: {reached}")));
                    return processes.kill();
                }
            }
        }
    });
}
