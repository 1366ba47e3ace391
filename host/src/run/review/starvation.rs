//! Detects a target that was starved of CPU. Linux counts, for each thread, how long it ran and
//! how long it waited on the run queue. Other systems have no such figures.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use nix::unistd::Pid;
use parking_lot::Mutex;

use crate::format::timeline::Timeline;
use crate::rig::Context;
use crate::util::bounded::push_bounded;
use crate::util::procfs;

const SAMPLE_EVERY: Duration = Duration::from_secs(1);
const MOST_SAMPLES: usize = 3600;
/// A target is starved if it was queued for longer than it ran, and for this share of a wait.
const STARVED_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Default)]
struct Times {
    ran: Duration,
    queued: Duration,
}

#[derive(Clone)]
pub struct CpuWatch {
    timeline: Timeline,
    history: Arc<Mutex<History>>,
}

#[derive(Default)]
struct History {
    threads: HashMap<PathBuf, Times>,
    /// For each interval, its end and the times of the thread that was queued longest.
    samples: VecDeque<(Duration, Times)>,
}

impl CpuWatch {
    pub fn start(context: &Context) -> Self {
        let watch = Self { timeline: context.timeline.clone(), history: Arc::default() };
        let sampler = watch.clone();
        context.runtime.spawn(async move {
            loop {
                tokio::time::sleep(SAMPLE_EVERY).await;
                sampler.sample();
            }
        });
        watch
    }

    /// The figures, if the target was starved during a wait that has just ended.
    pub fn describe(&self, wait: &Range<Duration>) -> Option<String> {
        self.sample();
        let (mut total, mut span) = (Times::default(), Duration::ZERO..wait.end);
        for (at, times) in &self.history.lock().samples {
            if *at <= wait.start {
                span.start = *at;
            } else {
                total = Times { ran: total.ran + times.ran, queued: total.queued + times.queued };
            }
        }
        let [span, ran, queued] =
            [span.end - span.start, total.ran, total.queued].map(|time| time.as_secs_f64());
        (queued > ran && queued >= span * STARVED_SHARE).then(|| {
            format!(
                "the target was starved of CPU: in the last {span:.1} s it ran for {ran:.2} s, and was \
                 runnable but kept waiting for {queued:.1} s. Try fewer --jobs, or a less busy machine"
            )
        })
    }

    fn sample(&self) {
        let mut history = self.history.lock();
        let threads: HashMap<_, _> = procfs::descendants(Pid::this())
            .into_iter()
            .flat_map(procfs::threads)
            .filter_map(|thread| times_of(&thread).map(|times| (thread, times)))
            .collect();
        let since_last = threads.iter().map(|(thread, now)| {
            let last = history.threads.get(thread).copied().unwrap_or_default();
            Times {
                ran: now.ran.saturating_sub(last.ran),
                queued: now.queued.saturating_sub(last.queued),
            }
        });
        let worst = since_last.max_by_key(|times| times.queued).unwrap_or_default();
        push_bounded(&mut history.samples, (self.timeline.elapsed(), worst), MOST_SAMPLES);
        history.threads = threads;
    }
}

fn times_of(thread: &Path) -> Option<Times> {
    let figures = fs::read_to_string(thread.join("schedstat")).ok()?;
    let mut times = figures.split(' ').flat_map(str::parse).map(Duration::from_nanos);
    Some(Times { ran: times.next()?, queued: times.next()? })
}
