//! The clean path, tested against real servers.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use super::sse::Decoder;
use super::*;
use crate::format::timeline::{Event, Outcome};
use crate::rig::testing::{PASSWORD, TEST_TIMEOUT, TestEnv, listener};

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
const STREAM: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";

/// A clean path, and the port of a server that the test plays by hand.
struct Fixture {
    http: DirectClient,
    server: TcpListener,
    test_env: TestEnv,
}

/// The server's side of one request.
struct Served {
    request: String,
    socket: TcpStream,
}

impl Fixture {
    fn new(limits: &[&str]) -> Self {
        let (test_env, server) = (TestEnv::with_limits(limits), listener());
        let headers = pairs(&[("authorization", PASSWORD), ("x-who", "target")]);
        let http =
            DirectClient::new(&test_env.context, server.local_addr().unwrap(), headers).unwrap();
        Self { http, server, test_env }
    }

    /// Makes a call while the server gives this response to the next new connection.
    fn serving<T>(&self, response: &str, call: impl FnOnce(&DirectClient) -> T) -> (T, Served) {
        thread::scope(|scope| {
            let served = scope.spawn(|| self.serve(response));
            (call(&self.http), served.join().unwrap())
        })
    }

    fn serve(&self, response: &str) -> Served {
        let mut socket = self.test_env.accept(&self.server);
        let (mut reader, mut request) = (BufReader::new(&socket), String::new());
        while !request.ends_with("\r\n\r\n") {
            assert_ne!(reader.read_line(&mut request).unwrap(), 0);
        }
        let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
        let length = length.map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut request).unwrap();
        socket.write_all(response.as_bytes()).unwrap();
        Served { request, socket }
    }

    fn send(&self, request: Request, response: &str) -> (Result<Response>, Served) {
        self.serving(response, |http| http.send(request, TEST_TIMEOUT))
    }

    fn follow(&self, events: &str) -> (u32, Served) {
        let follow =
            |http: &DirectClient| http.follow(Request::get("/events"), TEST_TIMEOUT).unwrap();
        let (id, mut served) = self.serving(STREAM, follow);
        served.socket.write_all(events.as_bytes()).unwrap();
        (id, served)
    }

    fn next_data(&self, id: u32) -> Result<String> {
        Ok(self.http.next_event(id, TEST_TIMEOUT)?.unwrap().data)
    }

    fn wait_for_events(&self, count: u64) {
        let context = &self.test_env.context;
        let arrived = || (context.activity.count() >= count).then_some(());
        context.wait_for("the events", TEST_TIMEOUT, arrived).unwrap();
    }

    fn notes(&self) -> Vec<(Lane, String, Value)> {
        let note = |event| match event {
            Event::Note { lane, text, detail } => Some((lane, text, detail)),
            _ => None,
        };
        self.test_env.events().into_iter().filter_map(note).collect()
    }

    #[track_caller]
    fn assert_reached(&self, limit: Limit) {
        let context = &self.test_env.context;
        assert_eq!(context.activity.outcome(), Some(Outcome::error(context.limits.reached(limit))));
    }
}

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn a_request_carries_the_targets_headers_unless_it_replaces_them() {
    let fixture = Fixture::new(&[]);
    let headers = pairs(&[("X-Who", "probe"), ("x-who", "again")]);
    let request =
        Request { method: "POST".into(), path: "/a?b=c".into(), headers, body: b"hi".into() };
    let (response, served) =
        fixture.send(request, "HTTP/1.1 418 Tea\r\ncontent-length: 2\r\n\r\nno");
    let headers = pairs(&[("content-length", "2")]);
    assert_eq!(response, Ok(Response { status: 418, headers, body: b"no".into() }));

    let lines: Vec<&str> = served.request.lines().collect();
    assert_eq!((lines[0], lines[lines.len() - 1]), ("POST /a?b=c HTTP/1.1", "hi"));
    assert!(lines.contains(&format!("authorization: {PASSWORD}").as_str()));
    let who: Vec<&str> = lines.iter().filter_map(|line| line.strip_prefix("x-who: ")).collect();
    assert_eq!(who, ["probe", "again"]);
    assert_eq!(fixture.notes(), [(Lane::Input, "POST /a?b=c".into(), "hi".into())]);
}

#[test]
fn a_read_leaves_no_note_and_wakes_nobody() {
    let fixture = Fixture::new(&[]);
    assert_eq!(fixture.send(Request::get("/"), OK).0.unwrap().body, b"ok");
    let answers =
        |http: &DirectClient| fixture.test_env.context.runtime.block_on(http.answers("/ready"));
    assert!(fixture.serving(OK, answers).0);
    assert!(!fixture.serving("HTTP/1.1 503 Wait\r\ncontent-length: 0\r\n\r\n", answers).0);
    assert_eq!((fixture.notes(), fixture.test_env.context.activity.count()), (Vec::new(), 0));
}

#[test]
fn no_path_redirect_or_header_reaches_another_listener() {
    let (fixture, other) = (Fixture::new(&[]), listener());
    let host = other.local_addr().unwrap().to_string();
    for prefix in ["//", "@", ":x@", "http://", "/\\", "\\\\", " //", ""] {
        let request = Request::get(&format!("{prefix}{host}/"));
        assert!(matches!(fixture.http.send(request.clone(), TEST_TIMEOUT), Err(Error::Denied(_))));
        assert!(matches!(fixture.http.follow(request, TEST_TIMEOUT), Err(Error::Denied(_))));
    }
    let redirect =
        format!("HTTP/1.1 302 Go\r\nlocation: http://{host}/\r\ncontent-length: 0\r\n\r\n");
    let request =
        Request { headers: pairs(&[("host", &host)]), ..Request::get(&format!("/..//{host}/")) };
    assert_eq!(fixture.send(request, &redirect).0.unwrap().status, 302);
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_malformed_request_is_invalid() {
    let fixture = Fixture::new(&[]);
    for request in [
        Request::get("/a\r\nb"),
        Request::get("/a#b"),
        Request { method: "GET /".into(), ..Request::get("/") },
        Request { headers: pairs(&[("a b", "c")]), ..Request::get("/") },
        Request { headers: pairs(&[("a", "b\r\nc: d")]), ..Request::get("/") },
    ] {
        let refused = fixture.http.send(request, TEST_TIMEOUT);
        assert!(matches!(refused, Err(Error::Invalid(_))), "{refused:?}");
    }
}

#[test]
fn no_request_depends_on_an_earlier_connection() {
    let fixture = Fixture::new(&[]);
    // It stays open and never answers again, as if its server had gone unnoticed.
    let (_, _stale) = fixture.send(Request::get("/"), OK);
    let post = Request { method: "POST".into(), ..Request::get("/") };
    let (response, served) = fixture.send(post, OK);
    assert_eq!(response.unwrap().status, 200);
    assert!(served.request.contains("content-length: 0\r\n"));
}

#[test]
fn a_silent_server_is_a_timeout_and_a_closed_connection_is_gone() {
    let fixture = Fixture::new(&[]);
    let cut_short = thread::scope(|scope| {
        scope.spawn(|| drop(fixture.serve("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf")));
        fixture.http.send(Request::get("/"), TEST_TIMEOUT)
    });
    assert!(matches!(cut_short, Err(Error::Gone(_))), "{cut_short:?}");
    let waited = fixture.http.send(Request::get("/slow"), Duration::from_millis(20));
    assert_eq!(waited, Err(Error::Timeout("waited 20ms for the response to GET /slow".into())));
}

#[test]
fn a_body_above_the_limit_ends_the_run() {
    let fixture = Fixture::new(&["http-body=2"]);
    assert!(fixture.send(Request::get("/"), OK).0.is_ok());
    let (response, _served) = fixture.send(Request::get("/"), "HTTP/1.1 200 OK\r\n\r\nbig");
    assert_eq!(response, Err(Error::Halted));
    fixture.assert_reached(Limit::HttpBody);
}

#[test]
fn events_reach_the_timeline_unread_and_are_then_read_to_the_end() {
    let fixture = Fixture::new(&[]);
    let long = format!("{}{PASSWORD}", "é".repeat(508));
    let typed = r#"{"inner": {"type": "no"}, "type": "saved"}"#;
    let (id, served) = fixture.follow(&format!("data: {typed}\n\nevent: tick\ndata: {long}\n\n"));
    assert!(served.request.contains("accept: text/event-stream\r\n"));
    fixture.wait_for_events(2);
    let cut = format!("{}********…", "é".repeat(508));
    let notes =
        [(Lane::Server, "saved".into(), typed.into()), (Lane::Server, "tick".into(), cut.into())];
    assert_eq!(fixture.notes(), notes);

    assert_eq!(fixture.next_data(id), Ok(typed.into()));
    drop(served);
    assert_eq!(fixture.next_data(id), Ok(long));
    assert!(matches!(fixture.next_data(id), Err(Error::Gone(_))));
}

#[test]
fn unfollowing_closes_the_stream_and_frees_its_handle() {
    let fixture = Fixture::new(&["handles=1"]);
    let (id, mut served) = fixture.follow("");
    assert_eq!(fixture.http.next_event(id, Duration::from_millis(1)), Ok(None));
    fixture.http.unfollow(id).unwrap();
    assert_eq!(served.socket.read(&mut [0]).unwrap(), 0);
    assert!(matches!(fixture.http.unfollow(id), Err(Error::Invalid(_))));

    let _second = fixture.follow("");
    assert!(matches!(fixture.next_data(id), Err(Error::Invalid(_))));
    assert_eq!(fixture.http.follow(Request::get("/"), TEST_TIMEOUT), Err(Error::Halted));
    fixture.assert_reached(Limit::Handles);
}

#[test]
fn a_stream_that_is_refused_names_the_status() {
    let fixture = Fixture::new(&[]);
    let refusal = "HTTP/1.1 401 No\r\ncontent-length: 0\r\n\r\n";
    let (followed, _) =
        fixture.serving(refusal, |http| http.follow(Request::get("/e"), TEST_TIMEOUT));
    let words = "cannot follow GET /e: the server said 401 Unauthorized";
    assert_eq!(followed, Err(Error::Other(words.into())));
}

#[test]
fn a_reply_that_is_no_event_stream_cannot_be_followed() {
    let fixture = Fixture::new(&[]);
    let page = "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 0\r\n\r\n";
    let (followed, _) = fixture.serving(page, |http| http.follow(Request::get("/e"), TEST_TIMEOUT));
    let words = "cannot follow GET /e: the reply is text/html, not an event stream";
    assert_eq!(followed, Err(Error::Other(words.into())));
}

#[test]
fn losing_unread_events_is_reported_once() {
    // Each event is 11 bytes, with its name.
    for (limit, oldest_kept) in [("http-body=1MiB", "0006"), ("http-body=33", "1027")] {
        let fixture = Fixture::new(&[limit]);
        let events: String = (0..1030).map(|number| format!("data:{number:04}\n\n")).collect();
        let (id, _served) = fixture.follow(&events);
        fixture.wait_for_events(1030);
        assert!(matches!(fixture.next_data(id), Err(Error::Other(_))));
        assert_eq!(fixture.next_data(id), Ok(oldest_kept.into()));
    }
}

#[test]
fn an_endless_event_ends_the_run_but_endless_heartbeats_do_not() {
    let fixture = Fixture::new(&["http-body=100"]);
    let (id, mut served) = fixture.follow(&(": ping\n".repeat(100) + "data: alive\n\n"));
    assert_eq!(fixture.next_data(id), Ok("alive".into()));
    served.socket.write_all("data: more\n".repeat(30).as_bytes()).unwrap();
    assert_eq!(fixture.next_data(id), Err(Error::Halted));
    fixture.assert_reached(Limit::HttpBody);
}

#[test]
fn events_decode_the_same_in_reads_of_any_size() {
    let stream = b"\xef\xbb\xbfdata: a\r\ndata:  \xc3\xa9\r\n\r\n: note\n\nevent: unsent\n\n\
        id: 7\rretry: 1\rdata\r\revent:named\ndata: \xff\n\ndata: unfinished\n";
    let expected =
        [("message", "", "a\n é"), ("message", "7", ""), ("named", "7", "\u{fffd}")].map(
            |(name, id, data)| ServerEvent { name: name.into(), id: id.into(), data: data.into() },
        );
    for size in 1..=stream.len() {
        let (mut decoder, mut events) = (Decoder::default(), Vec::new());
        for mut read in stream.chunks(size) {
            events.extend(std::iter::from_fn(|| decoder.next(&mut read)));
        }
        assert_eq!(events, expected, "in reads of {size}");
    }
}
