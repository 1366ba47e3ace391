//! Faults on bytes and on whole connections.

use super::*;
use crate::rig::proxy::pipe::{Next, Pipe};
use crate::util::random::Random;

#[test]
fn held_bytes_arrive_in_order_after_heal() {
    let (fixture, tui, server) = connected();
    fixture.set(json!({"up": {"blackhole": true}, "down": {"blackhole": true}}));
    tui.send("one ");
    fixture.wait_until_holding(4);
    tui.send("two");
    tui.finish();
    server.send("back");
    let late_tui = fixture.dial();
    late_tui.send("late");
    fixture.wait_until_holding(15);
    server.expect_silence();
    tui.expect_silence();

    fixture.proxy.heal().unwrap();
    server.expect("one two");
    server.expect_close();
    tui.expect("back");
    fixture.accept().expect("late");
    let told = ["main: wire faults: blackhole in both directions", "main: healed the wire"];
    assert_eq!(fixture.test_env.notes(Lane::Fault), told);
}

#[test]
fn a_response_has_no_status_until_it_is_passed_on() {
    let fixture = Fixture::new();
    fixture.set(json!({"down": {"blackhole": true}}));
    let (tui, server) = fixture.connect();
    tui.pass(GET, &server);
    server.send(OK);
    fixture.wait_until_holding(OK.len());
    assert_eq!(fixture.requests(), ["GET /a - Pending"]);
    fixture.set(json!({}));
    tui.expect(OK);
    assert_eq!(fixture.requests(), ["GET /a 200 Done"]);
}

#[test]
fn holding_too_much_ends_the_run_and_names_the_limit() {
    let fixture = Fixture::with_limits(&["proxy-buffer=1KiB"]);
    let (first, second) = (fixture.connect(), fixture.connect());
    fixture.proxy.mute(Pattern::default()).unwrap();
    first.0.send([0; 1024]);
    fixture.wait_until_holding(1024);
    second.1.send([0]);
    assert!(fixture.halt_message().contains("proxy-buffer"));
}

#[test]
fn latency_delays_bytes_until_it_is_healed() {
    let (fixture, tui, server) = connected();
    fixture.set(json!({"up": {"latency_ms": 60}, "down": {"latency_ms": 3_600_000}}));
    assert_takes_at_least(60, || tui.pass("ping", &server));
    server.send("pong");
    fixture.wait_until_holding(4);
    tui.expect_silence();
    fixture.proxy.heal().unwrap();
    tui.expect("pong");
}

/// Each write that a pipe makes of `chunks`, and when, on a clock of the test's own.
fn writes(flow: Value, seed: u64, chunks: &[&str]) -> Vec<(u128, String)> {
    let mut pipe = Pipe::new(parsed(flow), Random::new(seed, "test"));
    let began = Instant::now();
    for (chunk, ms) in chunks.iter().zip(0..) {
        pipe.push(chunk.as_bytes(), began + Duration::from_millis(ms));
    }
    let (mut now, mut writes) = (began, Vec::new());
    loop {
        match pipe.next(now) {
            Next::WaitUntil(time) => now = time,
            Next::Write(bytes) => {
                let text = String::from_utf8(bytes.to_vec()).unwrap();
                pipe.wrote(text.len(), now);
                writes.push(((now - began).as_millis(), text));
            }
            _ => return writes,
        }
    }
}

#[test]
fn jitter_follows_the_seed_and_keeps_order() {
    let chunks = ["a", "b", "c", "d", "e", "f"];
    let jittered = |seed| writes(json!({"latency_ms": 100, "jitter_ms": 500}), seed, &chunks);
    assert_eq!(jittered(1), jittered(1));
    assert_ne!(jittered(1), jittered(2));
    for (((at, text), chunk), sent_at) in jittered(1).into_iter().zip(chunks).zip(0..) {
        assert_eq!(text, chunk);
        assert!((100..=600).contains(&(at - sent_at)), "{at}");
    }
}

#[test]
fn slices_and_a_limited_rate_shape_the_writes() {
    let sliced = writes(json!({"slice_bytes": 2}), 1, &["abcde"]);
    assert_eq!(sliced, [(0, "ab".into()), (0, "cd".into()), (0, "e".into())]);
    let paced = writes(json!({"bytes_per_second": 2}), 1, &["abc"]);
    assert_eq!(paced, [(500, "a".into()), (1000, "b".into()), (1500, "c".into())]);
}

#[test]
fn a_slow_sliced_wire_delivers_everything() {
    let fixture = Fixture::new();
    fixture.set(json!({"down": {"bytes_per_second": 10_000, "slice_bytes": 7}}));
    let (tui, server) = fixture.connect();
    assert_takes_at_least(100, || server.pass("0123456789".repeat(100), &tui));
}

#[test]
fn a_connection_closes_after_exactly_so_many_more_bytes() {
    let (fixture, tui, server) = connected();
    server.pass("these do not count", &tui);
    fixture.set(json!({"down": {"close_after_bytes": 5}}));
    tui.pass("nor do these", &server);
    server.pass("123", &tui);
    server.send("456");
    tui.expect("45");
    tui.expect_close();
    server.expect_close();
}

#[test]
fn a_close_can_come_late() {
    let fixture = Fixture::new();
    fixture.set(json!({"down": {"close_delay_ms": 80}}));
    let (tui, server) = fixture.connect();
    assert_takes_at_least(80, || {
        drop(server);
        tui.expect_close();
    });
}

#[test]
fn refusal_resets_new_connections_and_spares_open_ones() {
    let (fixture, tui, server) = connected();
    fixture.set(json!({"refuse": true}));
    expect_refusal(&fixture.proxy);
    tui.pass(GET, &server);
    fixture.proxy.heal().unwrap();
    let (tui, server) = fixture.connect();
    tui.pass(GET, &server);
}

#[test]
fn a_cut_ends_only_the_connections_that_match() {
    let (fixture, stream, stream_server) = connected();
    stream.pass(GET, &stream_server);
    stream_server.pass(STREAM, &stream);
    let (idle, idle_server) = fixture.connect();
    idle.pass(GET, &idle_server);
    idle_server.pass(OK, &idle);

    assert_eq!(fixture.proxy.cut(parsed(json!({"method": "get", "path": "/a"})), false), Ok(1));
    stream.expect_close();
    stream_server.expect_close();
    assert_eq!(fixture.requests(), ["GET /a 200 Failed", "GET /a 200 Done"]);

    assert_eq!(fixture.proxy.cut(Pattern::default(), true), Ok(1));
    idle.expect_reset();
    idle_server.expect_reset();
    let told = ["main: cut 1 connection carrying GET /a", "main: reset 1 connection"];
    assert_eq!(fixture.test_env.notes(Lane::Fault), told);
}

#[test]
fn a_cut_loses_what_was_held() {
    let (fixture, tui, server) = connected();
    fixture.set(json!({"up": {"blackhole": true}}));
    tui.send(GET);
    fixture.wait_until_holding(GET.len());
    fixture.proxy.cut(Pattern::default(), false).unwrap();
    fixture.proxy.heal().unwrap();
    server.expect_close();
}

#[test]
fn one_connection_is_mute_until_heal_while_others_work() {
    let (fixture, stream, stream_server) = connected();
    stream.pass(GET, &stream_server);
    let (tui, server) = fixture.connect();
    assert_eq!(fixture.proxy.mute(parsed(json!({"path_regex": "/[a-z]"}))), Ok(1));
    fixture.set(json!({}));
    stream_server.send(STREAM);
    fixture.wait_until_holding(STREAM.len());
    tui.pass(GET, &server);
    server.pass(OK, &tui);
    stream.expect_silence();
    assert_eq!(fixture.connections().iter().map(|c| c.muted).collect::<Vec<_>>(), [true, false]);

    fixture.proxy.heal().unwrap();
    stream.expect(STREAM);
}

#[test]
fn only_a_connection_that_rests_between_two_requests_is_closed_as_idle() {
    let fixture = Fixture::new();
    let answered = || {
        let (tui, server) = fixture.connect();
        tui.pass(GET, &server);
        server.pass(OK, &tui);
        (tui, server)
    };
    let (resting, half_asked, held, _unused) =
        (answered(), answered(), answered(), fixture.connect());
    half_asked.0.pass("GET /", &half_asked.1);
    let (stream, foreign) = (fixture.connect(), fixture.connect());
    stream.0.pass(GET, &stream.1);
    stream.1.pass(STREAM, &stream.0);
    foreign.0.pass(b"\x00\x01", &foreign.1);
    fixture.arm(json!({"match": {}, "action": "hold-response"}));
    held.0.pass(GET, &held.1);
    held.1.send(OK);
    fixture.wait_until_holding(OK.len());

    assert_eq!(fixture.proxy.close_idle(Duration::from_secs(3600)), Ok(0));
    assert_eq!(fixture.proxy.close_idle(Duration::ZERO), Ok(1));
    resting.0.expect_close();
    resting.1.expect_close();
    assert_eq!(fixture.connections().iter().map(|it| it.id).collect::<Vec<_>>(), [2, 3, 4, 5, 6]);
}

#[test]
fn bad_conditions_name_their_key() {
    assert!(rejection::<Conditions>(json!({"up": {"latency": 5}})).contains("latency"));
    assert!(rejection::<Conditions>(json!({"up": {"slice_bytes": 0}})).contains("slice_bytes"));
    let no_rate = json!({"down": {"bytes_per_second": 0}});
    assert!(rejection::<Conditions>(no_rate).contains("bytes_per_second"));
}
