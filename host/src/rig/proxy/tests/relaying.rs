//! With no fault set.

use super::*;
use crate::rig::node_client::wait_for_tasks_to_end;

#[test]
fn requests_are_listed_and_recorded_without_their_headers() {
    let (fixture, tui, server) = connected();
    tui.pass("GET /a?b=c HTTP/1.1\r\nauthorization: Basic c2VjcmV0\r\n\r\n", &server);
    assert_eq!(fixture.requests(), ["GET /a - Pending"]);
    server.pass(STREAM, &tui);

    let mut listed = serde_json::to_value(fixture.connections()).unwrap();
    assert!(listed[0]["request"]["at_ms"].take().is_f64());
    let request = json!({"id": 1, "connection": 1, "method": "GET", "path": "/a", "query": "b=c",
        "at_ms": null, "status": 200, "state": "responding"});
    assert_eq!(listed, json!([{"id": 1, "muted": false, "held_bytes": 0, "request": request}]));

    server.pass("0\r\n\r\n", &tui);
    assert_eq!(fixture.requests(), ["GET /a 200 Done"]);
    assert_eq!(fixture.connections()[0].request, None);
    let recorded = [
        Event::Request { tui: "main".into(), id: 1, method: "GET".into(), path: "/a".into() },
        Event::Response { tui: "main".into(), id: 1, status: Some(200) },
    ];
    assert_eq!(fixture.test_env.events()[1..], recorded);
}

#[test]
fn pipelined_requests_are_paired_with_their_responses() {
    let (fixture, tui, server) = connected();
    tui.pass(["HEAD /h HTTP/1.1\r\n\r\n", POST, GET, GET].concat(), &server);
    let responses = [
        "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n",
        "HTTP/1.1 304 Not Modified\r\ncontent-length: 99\r\n\r\n",
        OK,
    ];
    server.pass(responses.concat(), &tui);
    let all =
        ["HEAD /h 200 Done", "POST /api/7/prompt 204 Done", "GET /a 304 Done", "GET /a 200 Done"];
    assert_eq!(fixture.requests(), all);
    let newer: Vec<u32> = fixture.proxy.requests(2).unwrap().iter().map(|new| new.id).collect();
    assert_eq!(newer, [3, 4]);
    assert_eq!(fixture.proxy.requests(99), Ok(Vec::new()));
}

#[test]
fn a_close_completes_only_a_body_that_has_no_length() {
    let fixture = Fixture::new();
    for response in ["HTTP/1.1 200 OK\r\n\r\nall of it", STREAM, ""] {
        let (tui, server) = fixture.connect();
        tui.pass(GET, &server);
        server.pass(response, &tui);
        drop(server);
        tui.expect_close();
    }
    assert_eq!(fixture.requests(), ["GET /a 200 Done", "GET /a 200 Failed", "GET /a - Failed"]);
    let failure = Event::Response { tui: "main".into(), id: 3, status: None };
    assert_eq!(fixture.test_env.events().last(), Some(&failure));
    fixture.wait_for("the connections to go", || fixture.connections().is_empty());
}

#[test]
fn an_upgraded_connection_is_no_longer_read_as_http() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(json!({"match": {"path": "/a"}, "action": "drop-request"}));
    let (tui, server) = fixture.connect();
    tui.pass("GET /socket HTTP/1.1\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n", &server);
    server.pass("HTTP/1.1 101 Switching Protocols\r\n\r\nhello", &tui);
    tui.pass(GET, &server);
    server.pass(OK, &tui);
    assert_eq!(fixture.requests(), ["GET /socket 101 Responding"]);
    assert_eq!(trigger.armed.hits(), 0);
}

#[test]
fn other_protocols_pass_unchanged_even_with_a_trigger_armed() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(json!({"action": "drop-request"}));
    let openings: [&[u8]; 6] = [
        b"*1\r\n$4\r\nPING\r\n",
        b"GET key\r\n",
        b"PING",
        b"\r\n",
        b"\x16\x03\x01\x00\xff",
        // This could yet become a request, so it passes only after the detection timeout.
        b"GE",
    ];
    for opening in openings {
        let (tui, server) = fixture.connect();
        tui.pass(opening, &server);
        server.pass("+PONG\r\n", &tui);
        tui.pass(GET, &server);
    }
    let (tui, server) = fixture.connect();
    server.pass("220 ready\r\n", &tui);
    tui.pass(GET, &server);
    assert_eq!((fixture.requests(), trigger.armed.hits()), (Vec::new(), 0));
}

#[test]
fn only_the_usual_start_of_a_request_is_worth_withholding() {
    use crate::rig::proxy::framing::resembles_a_request;
    for start in ["P", "POST", "POST ", "POST /a", "PROPFIND /a", "OPTIONS * HTTP/1.1\r\n"] {
        assert!(resembles_a_request(start.as_bytes()), "{start}");
    }
    for start in ["PING", "SET ", "GET key", "hello", "\r\n"] {
        assert!(!resembles_a_request(start.as_bytes()), "{start}");
    }
}

#[test]
fn a_half_close_leaves_the_other_direction_open() {
    let (_fixture, tui, server) = connected();
    tui.pass(GET, &server);
    tui.finish();
    server.expect_close();
    server.pass(OK, &tui);
}

#[test]
fn a_slow_reader_slows_the_writer_and_nothing_is_held() {
    let fixture = Fixture::with_limits(&["proxy-buffer=1KiB"]);
    let (tui, server) = fixture.connect();
    let block: Vec<u8> = (0..=250).cycle().take(251 * 256).collect();
    server.0.set_write_timeout(Some(Duration::from_millis(200))).unwrap();
    let mut sent = 0;
    while let Ok(length) = (&server.0).write(&block[sent % block.len()..]) {
        sent += length;
        assert!(sent < 256 << 20, "the proxy takes bytes that nobody reads");
    }
    server.finish();
    let mut got = Vec::new();
    (&tui.0).read_to_end(&mut got).unwrap();
    assert_eq!(got.len(), sent);
    assert!(got.chunks(block.len()).all(|chunk| block.starts_with(chunk)));
    assert_eq!(fixture.test_env.context.activity.outcome(), None);
}

#[test]
fn only_the_latest_requests_are_remembered_but_an_old_stream_can_still_be_cut() {
    let (fixture, stream, stream_server) = connected();
    stream.pass("GET /events HTTP/1.1\r\n\r\n", &stream_server);
    let (tui, server) = fixture.connect();
    for _ in 0..41 {
        tui.pass(GET.repeat(100), &server);
        server.pass(OK.repeat(100), &tui);
    }
    let remembered = fixture.proxy.requests(0).unwrap();
    assert_eq!((remembered.len(), remembered[0].id), (4096, 6));
    assert_eq!(fixture.proxy.cut(parsed(json!({"path": "/events"})), false), Ok(1));
}

#[test]
fn connections_wait_for_the_server_to_boot() {
    let fixture = Fixture::new();
    fixture.booted.send_replace(false);
    let tui = fixture.dial();
    tui.send(GET);
    fixture.wait_for("the request", || fixture.requests().len() == 1);
    assert_eq!(fixture.server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    fixture.booted.send_replace(true);
    fixture.accept().expect(GET);
}

#[test]
fn the_tui_is_reset_if_the_server_refuses() {
    let fixture = Fixture::new();
    // Bound, so that nobody else gets the port, but not listening.
    let stopped = tokio::net::TcpSocket::new_v4().unwrap();
    stopped.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let upstream = Upstream { address: stopped.local_addr().unwrap(), ..fixture.upstream.clone() };
    expect_refusal(&Proxy::start(&fixture.test_env.context, "other", upstream).unwrap());
}

#[test]
fn dropping_the_proxy_ends_its_connections_and_tasks() {
    let (fixture, tui, server) = connected();
    tui.pass(GET, &server);
    drop(fixture.proxy);
    tui.expect_close();
    server.expect_close();
    wait_for_tasks_to_end(&fixture.test_env.context);
}
