//! The proxy, tested through real sockets. Each test plays both the TUI and the server by hand.

mod conditions;
mod framing;
mod relaying;
mod triggers;

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::*;
use crate::format::timeline::{Event, Lane, Outcome};
use crate::rig::parse_options;
use crate::rig::testing::{TEST_TIMEOUT, TestEnv, listener};

const GET: &str = "GET /a HTTP/1.1\r\nhost: x\r\n\r\n";
const POST: &str = "POST /api/7/prompt?fast=1 HTTP/1.1\r\ncontent-length: 5\r\n\r\nhello";
const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
const STREAM: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n";

fn parsed<T: DeserializeOwned>(json: Value) -> T {
    parse_options("options", &json.to_string()).unwrap()
}

fn rejection<T: DeserializeOwned>(json: Value) -> String {
    parse_options::<T>("options", &json.to_string()).err().unwrap().to_string()
}

/// A proxy, and the port of the server behind it.
struct Fixture {
    proxy: Proxy,
    server: TcpListener,
    upstream: Upstream,
    booted: watch::Sender<bool>,
    test_env: TestEnv,
}

impl Fixture {
    fn new() -> Self {
        Self::on(TestEnv::new())
    }

    fn with_limits(limits: &[&str]) -> Self {
        Self::on(TestEnv::with_limits(limits))
    }

    fn on(test_env: TestEnv) -> Self {
        let (server, booted) = (listener(), watch::Sender::new(true));
        let upstream =
            Upstream { address: server.local_addr().unwrap(), booted: booted.subscribe() };
        let proxy = Proxy::start(&test_env.context, "main", upstream.clone()).unwrap();
        Self { proxy, server, upstream, booted, test_env }
    }

    fn dial(&self) -> End {
        End::dial(&self.proxy)
    }

    fn accept(&self) -> End {
        End::new(self.test_env.accept(&self.server))
    }

    /// The TUI's end and the server's end of a new connection.
    fn connect(&self) -> (End, End) {
        (self.dial(), self.accept())
    }

    fn set(&self, conditions: Value) {
        self.proxy.set_conditions(parsed(conditions)).unwrap();
    }

    fn arm(&self, trigger: Value) -> TriggerHandle {
        self.proxy.arm(parsed(trigger)).unwrap()
    }

    fn wait_for(&self, what: &str, is_so: impl Fn() -> bool) {
        self.test_env.context.wait_for(what, TEST_TIMEOUT, || is_so().then_some(())).unwrap();
    }

    fn wait_until_holding(&self, bytes: usize) {
        let held = || self.connections().iter().map(|open| open.held_bytes).sum::<usize>();
        self.wait_for("bytes to be held", || held() == bytes);
    }

    fn connections(&self) -> Vec<OpenConnection> {
        self.proxy.connections().unwrap()
    }

    /// Each request, as in `GET /a 200 Done`.
    fn requests(&self) -> Vec<String> {
        let line = |request: &Request| {
            let status = request.status.map_or("-".to_owned(), |status| status.to_string());
            format!("{request} {status} {:?}", request.state)
        };
        self.proxy.requests(0).unwrap().iter().map(line).collect()
    }

    /// Waits for the run to end in error, and returns the message.
    fn halt_message(&self) -> String {
        let activity = &self.test_env.context.activity;
        assert_eq!(activity.wait_until(TEST_TIMEOUT, || None::<()>), Err(Error::Halted));
        let Some(Outcome::Error { message }) = activity.outcome() else { panic!("no error") };
        message
    }
}

/// A proxy, with the TUI's end and the server's end of one connection.
fn connected() -> (Fixture, End, End) {
    let fixture = Fixture::new();
    let (tui, server) = fixture.connect();
    (fixture, tui, server)
}

/// One end of a connection.
struct End(TcpStream);

impl End {
    fn new(socket: TcpStream) -> Self {
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(TEST_TIMEOUT)).unwrap();
        Self(socket)
    }

    fn dial(proxy: &Proxy) -> Self {
        Self::new(TcpStream::connect(("127.0.0.1", proxy.port())).unwrap())
    }

    fn send(&self, bytes: impl AsRef<[u8]>) {
        (&self.0).write_all(bytes.as_ref()).unwrap();
    }

    fn finish(&self) {
        self.0.shutdown(Shutdown::Write).unwrap();
    }

    #[track_caller]
    fn expect(&self, bytes: impl AsRef<[u8]>) {
        let mut got = vec![0; bytes.as_ref().len()];
        (&self.0).read_exact(&mut got).unwrap();
        assert_eq!(got.escape_ascii().to_string(), bytes.as_ref().escape_ascii().to_string());
    }

    /// Sends bytes, and sees them come out of the other end unchanged.
    #[track_caller]
    fn pass(&self, bytes: impl AsRef<[u8]>, other: &Self) {
        self.send(&bytes);
        other.expect(&bytes);
    }

    /// Neither bytes nor a close have come so far.
    #[track_caller]
    fn expect_silence(&self) {
        self.0.set_nonblocking(true).unwrap();
        assert_eq!(self.read_one(), Err(ErrorKind::WouldBlock));
        self.0.set_nonblocking(false).unwrap();
    }

    #[track_caller]
    fn expect_close(&self) {
        assert_eq!(self.read_one(), Ok(0));
    }

    #[track_caller]
    fn expect_reset(&self) {
        assert_eq!(self.read_one(), Err(ErrorKind::ConnectionReset));
    }

    fn read_one(&self) -> std::result::Result<usize, ErrorKind> {
        (&self.0).read(&mut [0]).map_err(|error| error.kind())
    }
}

/// A reset can be so quick that `connect` itself reports it.
#[track_caller]
fn expect_refusal(proxy: &Proxy) {
    match TcpStream::connect(("127.0.0.1", proxy.port())) {
        Ok(socket) => End::new(socket).expect_reset(),
        Err(error) => assert_eq!(error.kind(), ErrorKind::ConnectionReset),
    }
}

#[track_caller]
fn assert_takes_at_least(ms: u64, work: impl FnOnce()) {
    let began = Instant::now();
    work();
    assert!(began.elapsed() >= Duration::from_millis(ms), "took only {:?}", began.elapsed());
}
