//! One direction of a connection: the bytes on their way, and the faults that keep them waiting.
//!
//! Delays are worked out when bytes leave, not when they arrive, so a change of conditions also
//! applies to what is already waiting. Positions count bytes since the connection opened.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::traffic::SharedRequest;
use super::{ArmedTrigger, Flow};
use crate::util::random::Random;

/// With no fault, reading stops at this many unsent bytes, so that a slow reader slows the writer.
const WINDOW: usize = 64 * 1024;
/// The same under latency, where a small window would limit the rate too.
const DELAYED_WINDOW: usize = 4 * 1024 * 1024;
/// A limited rate is spread over this many writes a second.
const WRITES_PER_SECOND: u64 = 50;
/// How far a limited rate may catch up after a late timer.
const CATCH_UP: Duration = Duration::from_millis(20);

/// How the stream ends, after its last byte.
#[derive(Clone, Copy, PartialEq)]
pub enum Close {
    /// The sender has finished. The other direction goes on.
    Half,
    /// The whole connection closes.
    Full,
    Reset,
}

/// A point in a response. `Traffic` is updated once the bytes up to it have been sent to the TUI.
pub enum Marker {
    Head(SharedRequest, u16),
    End(SharedRequest),
}

/// What a pipe wants done now.
pub enum Next<'a> {
    Write(&'a [u8]),
    Close(Close),
    /// It has carried all that `close_after_bytes` allows.
    Exhausted,
    WaitUntil(Instant),
    Nothing,
}

/// A trigger's hold on everything from `position` on.
struct Hold {
    position: u64,
    trigger: ArmedTrigger,
    until: Option<Instant>,
}

/// Bytes that came together, and share their delay.
struct Arrival {
    end: u64,
    at: Instant,
    jitter: Option<Duration>,
}

pub struct Pipe {
    flow: Flow,
    pub muted: bool,
    random: Random,
    bytes: VecDeque<u8>,
    sent: u64,
    arrivals: VecDeque<Arrival>,
    holds: VecDeque<Hold>,
    markers: VecDeque<(u64, Marker)>,
    close: Option<(Close, Instant)>,
    finished: bool,
    /// What is left of `close_after_bytes`.
    allowance: Option<u64>,
    /// When a line of the limited rate would have carried all that was sent.
    line_free_at: Instant,
}

impl Pipe {
    pub fn new(flow: Flow, random: Random) -> Self {
        Self {
            flow,
            muted: false,
            random,
            bytes: VecDeque::new(),
            sent: 0,
            arrivals: VecDeque::new(),
            holds: VecDeque::new(),
            markers: VecDeque::new(),
            close: None,
            finished: false,
            allowance: flow.close_after_bytes,
            line_free_at: Instant::now(),
        }
    }

    pub fn set_flow(&mut self, flow: Flow) {
        self.flow = flow;
        self.allowance = flow.close_after_bytes;
        self.line_free_at = Instant::now();
        if let Some(arrival) = self.arrivals.front_mut() {
            arrival.jitter = None;
        }
    }

    pub fn is_blackholed(&self) -> bool {
        self.flow.blackhole || self.muted
    }

    pub fn is_finished(&self) -> bool {
        self.finished
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes that wait because of a fault, rather than for a slow reader.
    pub fn held_bytes(&self) -> usize {
        let slowed = self.flow.is_delayed() || self.flow.bytes_per_second.is_some();
        if self.is_stopped() || slowed { self.bytes.len() } else { 0 }
    }

    pub fn wants_input(&self) -> bool {
        let window = if self.flow.is_delayed() { DELAYED_WINDOW } else { WINDOW };
        !self.is_closed() && (self.bytes.len() < window || self.is_stopped())
    }

    pub fn push(&mut self, bytes: &[u8], now: Instant) {
        if bytes.is_empty() || self.is_closed() {
            return;
        }
        self.bytes.extend(bytes);
        let end = self.end();
        match self.arrivals.back_mut() {
            Some(last) if last.at == now || !self.flow.is_delayed() => last.end = end,
            _ => self.arrivals.push_back(Arrival { end, at: now, jitter: None }),
        }
    }

    pub fn push_marker(&mut self, marker: Marker) {
        if !self.is_closed() {
            self.markers.push_back((self.end(), marker));
        }
    }

    /// Holds whatever is pushed from now on.
    pub fn push_hold(&mut self, trigger: &ArmedTrigger, until: Option<Instant>) {
        self.holds.push_back(Hold { position: self.end(), trigger: trigger.clone(), until });
    }

    pub fn push_close(&mut self, close: Close, now: Instant) {
        self.close.get_or_insert((close, now));
    }

    /// Removes this trigger's holds, and says whether one of them was still in force.
    pub fn remove_holds(&mut self, trigger: &ArmedTrigger) -> bool {
        self.expire_holds(Instant::now());
        let before = self.holds.len();
        self.holds.retain(|hold| !hold.trigger.is(trigger));
        self.holds.len() < before
    }

    pub fn next(&mut self, now: Instant) -> Next<'_> {
        if self.finished || self.is_blackholed() {
            return Next::Nothing;
        }
        if self.allowance == Some(0) {
            return Next::Exhausted;
        }
        self.expire_holds(now);
        if let Some(hold) = self.holds.front().filter(|hold| hold.position == self.sent) {
            return hold.until.map_or(Next::Nothing, Next::WaitUntil);
        }
        let (due, next) = match (self.next_write(), self.close) {
            (Some((due, length)), _) => (due, Next::Write(&self.bytes.as_slices().0[..length])),
            (None, Some((close, at))) => {
                let delay = millis(self.flow.latency_ms) + millis(self.flow.close_delay_ms);
                (at + delay, Next::Close(close))
            }
            (None, None) => return Next::Nothing,
        };
        if due > now { Next::WaitUntil(due) } else { next }
    }

    /// The receiver took this many bytes of a [`Next::Write`].
    pub fn wrote(&mut self, length: usize, now: Instant) {
        let behind = now.checked_sub(CATCH_UP).unwrap_or(now);
        self.line_free_at = behind.max(self.line_free_at + self.time_on_line(length));
        self.allowance = self.allowance.map(|left| left - length as u64);
        self.sent += length as u64;
        self.bytes.drain(..length);
        self.arrivals.pop_front_if(|arrival| arrival.end == self.sent);
        if self.bytes.is_empty() {
            // Clearing makes the next bytes contiguous, and a long hold's memory is given back.
            self.bytes.clear();
            self.bytes.shrink_to(8 * WINDOW);
        }
    }

    pub fn pop_sent_marker(&mut self) -> Option<Marker> {
        let passed = self.markers.pop_front_if(|(position, _)| *position <= self.sent);
        passed.map(|(_, marker)| marker)
    }

    /// Nothing more can be delivered: the close was passed on, or the receiver has gone.
    pub fn finish(&mut self) {
        self.finished = true;
        self.bytes = VecDeque::new();
        self.arrivals.clear();
        self.holds.clear();
        self.markers.clear();
    }

    /// When the next write is due, and its length.
    fn next_write(&mut self) -> Option<(Instant, usize)> {
        let arrival = self.arrivals.front_mut()?;
        let jitter = *arrival.jitter.get_or_insert_with(|| match self.flow.jitter_ms {
            0 => Duration::ZERO,
            most => Duration::from_millis(self.random.below(u64::from(most) + 1)),
        });
        let arrived = arrival.at + millis(self.flow.latency_ms) + jitter;
        let bounds = [
            Some(arrival.end - self.sent),
            self.holds.front().map(|hold| hold.position - self.sent),
            self.allowance,
            self.flow.slice_bytes.map(|size| size.get() as u64),
            self.flow.bytes_per_second.map(|rate| rate.get().div_ceil(WRITES_PER_SECOND)),
        ];
        let contiguous = self.bytes.as_slices().0.len() as u64;
        let length = bounds.into_iter().flatten().fold(contiguous, u64::min) as usize;
        self.line_free_at = self.line_free_at.max(arrived);
        Some((self.line_free_at + self.time_on_line(length), length))
    }

    fn time_on_line(&self, length: usize) -> Duration {
        let seconds = self.flow.bytes_per_second.map(|rate| length as f64 / rate.get() as f64);
        seconds.map_or(Duration::ZERO, Duration::from_secs_f64)
    }

    fn expire_holds(&mut self, now: Instant) {
        self.holds.retain(|hold| hold.until.is_none_or(|until| until > now));
    }

    fn is_stopped(&self) -> bool {
        self.is_blackholed() || !self.holds.is_empty()
    }

    fn is_closed(&self) -> bool {
        self.close.is_some() || self.finished
    }

    fn end(&self) -> u64 {
        self.sent + self.bytes.len() as u64
    }
}

fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}
