//! A connection from the TUI, paired with one to the server. This is the only code that moves
//! bytes.

use std::io;
use std::net::{Shutdown, SocketAddr};
use std::pin::Pin;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::armed::Triggers;
use super::http_tracker::{ConnectionParts, HttpTracker};
use super::pipe::{Close, Marker, Next, Pipe};
use super::traffic::Traffic;
use super::{ArmedTrigger, Conditions, Request, RequestState};
use crate::util::random::Random;

const READ_SIZE: usize = 256 * 1024;

/// The server behind a proxy.
#[derive(Clone)]
pub struct Upstream {
    pub address: SocketAddr,
    /// New connections wait until this is true, so that a TUI can start beside a booting server.
    pub booted: watch::Receiver<bool>,
}

impl Upstream {
    /// A server that is already listening.
    pub fn listening(address: SocketAddr) -> Self {
        Self { address, booted: watch::channel(true).1 }
    }
}

/// An open connection, as the probe sees it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OpenConnection {
    pub id: u32,
    pub muted: bool,
    pub held_bytes: usize,
    /// The oldest request whose response is not complete.
    pub request: Option<Request>,
}

/// The result of polling both directions once.
#[derive(Default)]
pub(super) struct PollResult {
    /// Something moved, so more may be able to.
    pub progressed: bool,
    /// When a fault will let something go on.
    pub wake_at: Option<Instant>,
    /// The connection is over, and this is how to close it.
    pub end: Option<Close>,
}

impl PollResult {
    fn wake_by(&mut self, time: Instant) {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Up,
    Down,
}

enum Server {
    /// Gives the address once the server has booted.
    Booting(BoxFuture<'static, Option<SocketAddr>>),
    Connecting(BoxFuture<'static, io::Result<TcpStream>>),
    Open(TcpStream),
    Refused,
}

pub(super) struct Connection {
    id: u32,
    tui: TcpStream,
    server: Server,
    up: Pipe,
    down: Pipe,
    tracker: HttpTracker,
    /// Only its spare capacity is used, so an idle connection touches little of it.
    scratch: Vec<u8>,
    waker: Waker,
    last_moved: Instant,
}

impl Connection {
    pub fn new(
        id: u32,
        tui: TcpStream,
        upstream: Upstream,
        conditions: &Conditions,
        random: impl Fn(&str) -> Random,
    ) -> Self {
        Self {
            id,
            tui,
            server: Server::Booting(booted(upstream).boxed()),
            up: Pipe::new(conditions.up, random("up")),
            down: Pipe::new(conditions.down, random("down")),
            tracker: HttpTracker::new(id),
            scratch: Vec::with_capacity(READ_SIZE),
            waker: Waker::noop().clone(),
            last_moved: Instant::now(),
        }
    }

    pub fn set_conditions(&mut self, conditions: &Conditions) {
        self.up.set_flow(conditions.up);
        self.down.set_flow(conditions.down);
        self.waker.wake_by_ref();
    }

    pub fn set_muted(&mut self, muted: bool) {
        (self.up.muted, self.down.muted) = (muted, muted);
        self.waker.wake_by_ref();
    }

    /// Ends the trigger's holds, and says whether it had any.
    pub fn release_holds(&mut self, trigger: &ArmedTrigger) -> bool {
        self.waker.wake_by_ref();
        self.up.remove_holds(trigger) | self.down.remove_holds(trigger)
    }

    pub fn held_bytes(&self) -> usize {
        self.up.held_bytes() + self.down.held_bytes()
    }

    /// Whether it is between two requests, and has been for `period`.
    pub fn is_idle_for(&self, period: Duration) -> bool {
        self.tracker.is_between_exchanges()
            && self.up.is_empty()
            && self.down.is_empty()
            && self.last_moved.elapsed() >= period
    }

    pub fn describe(&self, traffic: &Traffic) -> OpenConnection {
        OpenConnection {
            id: self.id,
            muted: self.up.muted,
            held_bytes: self.held_bytes(),
            request: traffic.in_progress(self.id).next().map(|request| request.lock().clone()),
        }
    }

    /// Closes both sockets, and loses what the pipes hold.
    pub fn close(self, close: Close) {
        hang_up(self.tui, close);
        if let Server::Open(server) = self.server {
            hang_up(server, close);
        }
        self.waker.wake();
    }

    /// Moves what can move without blocking, up to one read and one write in each direction.
    pub fn poll_io(
        &mut self,
        cx: &mut task::Context<'_>,
        traffic: &mut Traffic,
        triggers: &mut Triggers,
    ) -> PollResult {
        self.waker.clone_from(cx.waker());
        let (mut polled, now) = (PollResult::default(), Instant::now());
        self.poll_connect(cx, now);
        for direction in [Direction::Up, Direction::Down] {
            self.read(direction, cx, traffic, triggers, now, &mut polled);
            self.write(direction, cx, traffic, now, &mut polled);
            if polled.end.is_some() {
                return polled;
            }
        }
        if polled.progressed {
            self.last_moved = now;
        }
        polled.end = (self.up.is_finished() && self.down.is_finished()).then_some(Close::Full);
        polled
    }

    fn poll_connect(&mut self, cx: &mut task::Context<'_>, now: Instant) {
        // A blackholed wire does not connect yet, so it still reaches a server that restarts
        // meanwhile.
        if let Server::Booting(booted) = &mut self.server
            && !(self.up.is_blackholed() && self.down.is_blackholed())
            && let Poll::Ready(address) = booted.poll_unpin(cx)
        {
            self.server =
                address.map_or(Server::Refused, |to| Server::Connecting(connect(to).boxed()));
        }
        if let Server::Connecting(connect) = &mut self.server
            && let Poll::Ready(connected) = connect.poll_unpin(cx)
        {
            self.server = connected.map_or(Server::Refused, Server::Open);
        }
        if matches!(self.server, Server::Refused) {
            self.down.push_close(Close::Reset, now);
        }
    }

    fn read(
        &mut self,
        direction: Direction,
        cx: &mut task::Context<'_>,
        traffic: &mut Traffic,
        triggers: &mut Triggers,
        now: Instant,
        polled: &mut PollResult,
    ) {
        let Self { up, down, tracker, .. } = self;
        let source = match (direction, &mut self.server) {
            (Direction::Up, _) if up.wants_input() && tracker.wants_requests() => &mut self.tui,
            (Direction::Down, Server::Open(server)) if down.wants_input() => server,
            _ => return,
        };
        let parts = &mut ConnectionParts { up, down, traffic, triggers, now };
        let mut buffer = ReadBuf::uninit(self.scratch.spare_capacity_mut());
        let Poll::Ready(result) = Pin::new(source).poll_read(cx, &mut buffer) else {
            match tracker.detection_deadline().filter(|_| direction == Direction::Up) {
                Some(time) if time <= now => tracker.stop_withholding_request(parts),
                Some(time) => polled.wake_by(time),
                None => {}
            }
            return;
        };
        polled.progressed = true;
        let close = if result.is_ok() { Close::Half } else { Close::Reset };
        match (direction, buffer.filled()) {
            (Direction::Up, []) => tracker.tui_closed(close, parts),
            (Direction::Up, bytes) => tracker.tui_sent(bytes, parts),
            (Direction::Down, []) => tracker.server_closed(close, parts),
            (Direction::Down, bytes) => tracker.server_sent(bytes, parts),
        }
    }

    fn write(
        &mut self,
        direction: Direction,
        cx: &mut task::Context<'_>,
        traffic: &mut Traffic,
        now: Instant,
        polled: &mut PollResult,
    ) {
        let (pipe, sink) = match (direction, &mut self.server) {
            (Direction::Up, Server::Open(server)) => (&mut self.up, Pin::new(server)),
            (Direction::Up, _) => return,
            (Direction::Down, _) => (&mut self.down, Pin::new(&mut self.tui)),
        };
        match pipe.next(now) {
            Next::Nothing => return,
            Next::WaitUntil(time) => return polled.wake_by(time),
            Next::Write(bytes) => match sink.poll_write(cx, bytes) {
                Poll::Pending => return,
                Poll::Ready(Ok(length)) => pipe.wrote(length, now),
                // The other direction sees this error too when it reads, and passes it on to the
                // sender.
                Poll::Ready(Err(_)) => pipe.finish(),
            },
            Next::Close(Close::Half) => {
                // This never blocks, and fails only if the receiver has gone already.
                let _ = sink.poll_shutdown(cx);
                pipe.finish();
                if direction == Direction::Down
                    && let Some(request) = self.tracker.completed_by_close()
                {
                    traffic.end(request, RequestState::Done);
                }
            }
            Next::Close(close) => polled.end = Some(close),
            Next::Exhausted => {
                traffic.note(format_args!("closed connection {}: its bytes ran out", self.id));
                polled.end = Some(Close::Full);
            }
        }
        polled.progressed = true;
        while let Some(marker) = pipe.pop_sent_marker() {
            match marker {
                Marker::Head(request, status) => traffic.respond(&request, status),
                Marker::End(request) => traffic.end(&request, RequestState::Done),
            }
        }
        if direction == Direction::Down && pipe.is_finished() {
            traffic.fail_all(self.id);
        }
    }
}

async fn booted(mut upstream: Upstream) -> Option<SocketAddr> {
    upstream.booted.wait_for(|booted| *booted).await.is_ok().then_some(upstream.address)
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let server = TcpStream::connect(address).await?;
    server.set_nodelay(true)?;
    Ok(server)
}

/// Closes a socket with RST or FIN. An error only means that the peer got there first.
pub(super) fn hang_up(socket: TcpStream, close: Close) {
    let _ = match close {
        Close::Reset => socket.set_zero_linger(),
        // A plain close would send RST instead if the peer's last bytes were still unread.
        Close::Half | Close::Full => {
            socket.into_std().and_then(|std| std.shutdown(Shutdown::Write))
        }
    };
}
