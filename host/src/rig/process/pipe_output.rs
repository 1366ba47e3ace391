//! Copies what a program writes to a pipe into a log, and keeps the end of it.

use std::io::{PipeReader, Read};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use regex::Regex;

use super::handle::Process;
use super::observer::OutputSink;
use super::output::{OutputTail, RecentOutput};
use crate::format::timeline::Stream;
use crate::rig::Context;

/// How much of the output a message shows.
const TAIL_BYTES: usize = 2048;
/// How long the last output may take to arrive. A child may hold the pipe open for ever.
const DRAIN: Duration = Duration::from_millis(100);

pub struct PipeOutput {
    /// With whether the awaited pattern has matched.
    tail: Mutex<(OutputTail, bool)>,
    /// It disconnects once all output is copied.
    drained: Mutex<mpsc::Receiver<()>>,
}

impl PipeOutput {
    pub fn follow(
        context: &Context,
        mut pipe: PipeReader,
        mut log: Stream,
        awaited: Option<Regex>,
    ) -> Arc<Self> {
        let (copying, drained) = mpsc::channel();
        let output = Arc::new(Self { tail: Mutex::default(), drained: drained.into() });
        let (mut redactor, shared) = (context.timeline.redactor(), Arc::clone(&output));
        thread::spawn(move || {
            let _copying = copying;
            // The awaited line may hold a secret, such as a URL with a token.
            let (mut buffer, mut unmasked) = (vec![0; 1 << 16], OutputTail::default());
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                let chunk = redactor.chunk(&buffer[..length]);
                log.append(&chunk);
                let (tail, has_matched) = &mut *shared.tail.lock();
                tail.push(&chunk);
                if let Some(awaited) = awaited.as_ref().filter(|_| !*has_matched) {
                    unmasked.push(&buffer[..length]);
                    *has_matched = awaited.is_match(&unmasked.last(TAIL_BYTES + length));
                }
            }
        });
        output
    }

    pub fn text(&self) -> String {
        self.tail.lock().0.last(TAIL_BYTES)
    }

    pub fn has_matched(&self) -> bool {
        self.tail.lock().1
    }

    fn drain(&self) {
        let _ = self.drained.lock().recv_timeout(DRAIN);
    }
}

impl OutputSink for PipeOutput {
    fn recent_output(&self) -> RecentOutput {
        self.drain();
        self.tail.lock().0.split_at(0)
    }

    fn finish(&self, _: &Process) -> String {
        self.drain();
        self.text()
    }
}
