//! Faults on single requests.

use super::*;
use crate::format::target::Http;
use crate::rig::fault_points::FaultPoints;

const BUSY: &str = "HTTP/1.1 503 Service Unavailable\r\n\
    content-type: text/plain; charset=utf-8\r\ncontent-length: 4\r\n\r\nbusy";

fn on_prompt(action: &str) -> Value {
    json!({"match": {"method": "POST", "path": "/api/*/prompt"}, "action": action})
}

fn busy() -> Value {
    json!({"match": {"method": "POST"}, "action": "status", "status": 503, "body": "busy"})
}

#[test]
fn a_held_request_reaches_the_server_on_release() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(on_prompt("hold-request"));
    let (tui, server) = fixture.connect();
    tui.pass(GET, &server);
    server.pass(OK, &tui);
    tui.send(POST);
    let hit = trigger.wait_for_hit(TEST_TIMEOUT).unwrap();
    assert_eq!((hit.id, hit.query.as_str(), hit.state), (2, "fast=1", RequestState::Pending));
    fixture.proxy.heal().unwrap();
    fixture.wait_until_holding(POST.len());
    server.expect_silence();

    trigger.release().unwrap();
    server.expect(POST);
    let told = [
        "main: trigger armed: hold POST /api/*/prompt",
        "main: trigger hit: hold POST /api/7/prompt",
        "main: healed the wire",
        "main: released 1 connection held by \"hold POST /api/*/prompt\"",
    ];
    assert_eq!(fixture.test_env.notes(Lane::Fault), told);
}

#[test]
fn an_aborted_request_never_reaches_the_server() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(json!({"action": "hold-request", "times": 9}));
    let ((tui, server), (other_tui, other_server)) = (fixture.connect(), fixture.connect());
    tui.send(POST);
    trigger.wait_for_hit(TEST_TIMEOUT).unwrap();
    trigger.abort().unwrap();
    tui.expect_close();
    server.expect_close();
    assert_eq!(fixture.requests(), ["POST /api/7/prompt - Failed"]);
    other_tui.pass(POST, &other_server);
}

#[test]
fn a_response_is_held_once_the_server_has_really_answered() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(on_prompt("hold-response"));
    let (tui, server) = fixture.connect();
    tui.pass([GET, POST].concat(), &server);
    server.pass([OK, "HTTP/1.1 100 Continue\r\n\r\n"].concat(), &tui);
    assert!(matches!(trigger.wait_for_hit(Duration::ZERO), Err(Error::Timeout(_))));

    OK.bytes().for_each(|byte| server.send([byte]));
    assert_eq!(trigger.wait_for_hit(TEST_TIMEOUT).unwrap().status, None);
    fixture.wait_until_holding(OK.len());
    tui.expect_silence();
    trigger.release().unwrap();
    tui.expect(OK);
}

#[test]
fn a_timed_hold_ends_by_itself_even_when_disarmed() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(json!({"action": "hold-request", "hold_ms": 150, "times": 9}));
    let (tui, server) = fixture.connect();
    assert_takes_at_least(150, || {
        tui.send(GET);
        trigger.wait_for_hit(TEST_TIMEOUT).unwrap();
        trigger.armed.disarm();
        server.expect(GET);
    });
    tui.pass(GET, &server);
    assert_eq!(trigger.armed.hits(), 1);
}

#[test]
fn no_byte_of_a_dropped_request_reaches_the_server_however_it_is_split() {
    let (fixture, tui, server) = connected();
    tui.pass(GET, &server);
    server.pass(OK, &tui);
    fixture.arm(on_prompt("drop-request"));
    let (witness, witness_server) = fixture.connect();
    for byte in POST.strip_suffix("hello").unwrap().bytes() {
        tui.send([byte]);
        // A trip through the proxy, so that it reads each byte on its own.
        witness.pass([0], &witness_server);
    }
    tui.expect_close();
    server.expect_close();
    assert_eq!(fixture.requests(), ["GET /a 200 Done", "POST /api/7/prompt - Failed"]);
}

#[test]
fn a_drop_waits_for_the_responses_to_earlier_requests() {
    let fixture = Fixture::new();
    fixture.arm(on_prompt("drop-request"));
    let (tui, server) = fixture.connect();
    tui.send([GET, POST, GET].concat());
    server.expect(GET);
    server.pass(OK, &tui);
    tui.expect_close();
    server.expect_close();
}

#[test]
fn a_response_is_dropped_after_the_server_has_acted() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(on_prompt("drop-response"));
    let (tui, server) = fixture.connect();
    tui.pass(POST, &server);
    assert_eq!(trigger.armed.hits(), 0);
    server.send(OK);
    tui.expect_close();
    assert_eq!(trigger.wait_for_hit(TEST_TIMEOUT).unwrap().state, RequestState::Failed);
}

#[test]
fn a_release_before_the_answer_spares_the_response() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(on_prompt("hold-response"));
    let (tui, server) = fixture.connect();
    tui.pass(POST, &server);
    trigger.release().unwrap();
    server.pass(OK, &tui);
    assert_eq!(trigger.armed.hits(), 0);
}

#[test]
fn a_status_is_answered_in_turn_and_the_connection_lives_on() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(busy());
    let (tui, server) = fixture.connect();
    let chunked = "POST /b HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n";
    tui.send([GET, chunked, POST].concat());
    server.expect([GET, POST].concat());
    server.send([OK, OK].concat());
    tui.expect([OK, BUSY, OK].concat());
    assert_eq!(trigger.wait_for_hit(TEST_TIMEOUT).unwrap().status, Some(503));
    let all = ["GET /a 200 Done", "POST /b 503 Done", "POST /api/7/prompt 200 Done"];
    assert_eq!(fixture.requests(), all);
}

#[test]
fn a_body_that_comes_after_its_head_is_kept_from_the_server_too() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(busy());
    let (tui, server) = fixture.connect();
    tui.send(POST.strip_suffix("llo").unwrap());
    trigger.wait_for_hit(TEST_TIMEOUT).unwrap();
    tui.send("llo");
    tui.expect(BUSY);
    tui.pass(GET, &server);
}

#[test]
fn a_status_closes_the_connection_where_http_says_so() {
    let fixture = Fixture::new();
    fixture.arm(json!({"action": "status", "status": 429, "body": "{}", "times": 3}));
    let with_body =
        "content-type: application/json\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}";
    for (request, rest) in [
        ("GET / HTTP/1.0\r\n\r\n", with_body),
        ("PUT / HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: 9\r\n\r\n", with_body),
        ("HEAD / HTTP/1.1\r\nConnection: Close\r\n\r\n", "connection: close\r\n\r\n"),
    ] {
        let (tui, server) = fixture.connect();
        tui.send(request);
        tui.expect(["HTTP/1.1 429 Too Many Requests\r\n", rest].concat());
        tui.expect_close();
        server.expect_close();
    }
}

#[test]
fn triggers_skip_then_hit_and_the_oldest_wins() {
    let fixture = Fixture::new();
    fixture.arm(json!({"action": "status", "status": 204, "skip": 1, "times": 2}));
    fixture.arm(json!({"action": "status", "status": 304, "skip": 1}));
    let (tui, server) = fixture.connect();
    tui.send(GET.repeat(5));
    server.expect(GET.repeat(2));
    server.send(OK.repeat(2));
    let statuses = || fixture.proxy.requests(0).unwrap().into_iter().filter_map(|r| r.status);
    fixture.wait_for("all the responses", || statuses().count() == 5);
    assert_eq!(statuses().collect::<Vec<_>>(), [200, 204, 204, 304, 200]);
}

#[test]
fn a_request_that_has_begun_is_not_hit() {
    let (fixture, tui, server) = connected();
    let (start, rest) = GET.split_at(8);
    tui.pass(start, &server);
    let triggers =
        ["drop-response", "drop-request"].map(|name| fixture.arm(json!({"action": name})));
    tui.pass(rest, &server);
    server.pass(OK, &tui);
    assert_eq!(triggers.map(|trigger| trigger.armed.hits()), [0, 0]);
}

#[test]
fn a_planted_trigger_counts_across_proxies_and_is_recorded() {
    let fixture = Fixture::new();
    let context = &fixture.test_env.context;
    let hold = Trigger::new(Pattern::default(), Action::HoldRequest(None));
    let trigger = ArmedTrigger::new(context, Trigger { skip: 1, planted: Some(3), ..hold });
    let second = Proxy::start(context, "second", fixture.upstream.clone()).unwrap();
    fixture.proxy.arm_shared(&trigger).unwrap();
    second.arm_shared(&trigger).unwrap();
    let (tui, server) = fixture.connect();
    let (second_tui, second_server) = (End::dial(&second), fixture.accept());
    let event = Event::FaultFired { index: 3 };
    let fired = || fixture.test_env.events().iter().filter(|it| **it == event).count();

    tui.pass(GET, &server);
    assert_eq!(fired(), 0);
    second_tui.send(POST);
    let wire = Arc::clone(&second.wire);
    let trigger = TriggerHandle { context: context.clone(), wire, armed: trigger };
    assert_eq!(trigger.wait_for_hit(TEST_TIMEOUT).unwrap().method, "POST");
    tui.pass(GET, &server);
    trigger.release().unwrap();
    second_server.expect(POST);
    assert_eq!((trigger.armed.hits(), fired()), (1, 1));
}

#[test]
fn too_many_triggers_end_the_run() {
    let fixture = Fixture::with_limits(&["handles=1"]);
    fixture.arm(busy());
    assert_eq!(fixture.proxy.arm(parsed(busy())).err(), Some(Error::Halted));
    assert!(fixture.halt_message().contains("handles"));
}

#[test]
fn a_wait_that_runs_out_tells_the_trigger_in_words() {
    let fixture = Fixture::new();
    let trigger = fixture.arm(json!({"match": {"method": "GET"}, "action": "hold-response",
        "hold_ms": 3000, "skip": 1, "times": 2}));
    let words = "waited 1ms for a request to hit the trigger \
        \"hold the response to any GET for 3s, 2 times, after letting 1 pass\"";
    assert_eq!(trigger.wait_for_hit(Duration::from_millis(1)), Err(Error::Timeout(words.into())));
}

#[test]
fn patterns_match_the_whole_path_without_its_query() {
    let (fixture, tui, server) = connected();
    tui.pass(POST, &server);
    for (pattern, selected) in [
        (json!({"path": "/api/*/prompt"}), 1),
        (json!({"path": "/api/*"}), 0),
        (json!({"path": "/api/./prompt"}), 0),
        (json!({"path_regex": "/api/\\d+/.*t"}), 1),
        (json!({"path_regex": "/api|prompt"}), 0),
        (json!({"path": "/*/*/*", "path_regex": "/other"}), 0),
        (json!({"method": "GET", "path": "/api/7/prompt"}), 0),
    ] {
        assert_eq!(fixture.proxy.mute(parsed(pattern.clone())), Ok(selected), "{pattern}");
    }
}

#[test]
fn a_trigger_that_makes_no_sense_is_refused_with_its_cause() {
    for (trigger, cause) in [
        (json!({}), "action"),
        (json!({"action": "explode"}), "explode"),
        (json!({"action": "drop-request", "planted": true}), "planted"),
        (json!({"action": "drop-request", "times": 0}), "times"),
        (json!({"action": "drop-request", "hold_ms": 5}), "hold_ms"),
        (json!({"action": "hold-request", "body": ""}), "body"),
        (json!({"action": "status", "status": 99}), "200 to 599"),
        (json!({"action": "status", "match": {"url": "/"}}), "url"),
        (json!({"action": "status", "match": {"method": "GET /"}}), "not an HTTP method"),
        (json!({"action": "status", "match": {"path": "/a?b"}}), "no query"),
        (json!({"action": "status", "match": {"path": "api"}}), "begin with `/`"),
        (json!({"action": "status", "match": {"path_regex": "a)(b"}}), "not a regex"),
    ] {
        let message = rejection::<Trigger>(trigger);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_real_client_and_server_understand_the_faults() {
    let fixture = Fixture::new();
    let context = &fixture.test_env.context;
    let (server, served) = (fixture.server.try_clone().unwrap(), watch::Sender::new(0));
    let count = served.subscribe();
    let echo = async move |body: String| {
        served.send_modify(|count| *count += 1);
        body
    };
    context.runtime.spawn(async {
        let listener = tokio::net::TcpListener::from_std(server).unwrap();
        axum::serve(listener, axum::Router::new().fallback(echo)).await
    });
    fixture.arm(busy());
    fixture.arm(json!({"action": "drop-response", "skip": 1}));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let text = "word ".repeat(100_000);
    let post = || {
        let request = client.post(format!("http://127.0.0.1:{}/", fixture.proxy.port()));
        let answer = async { request.body(text.clone()).send().await?.text().await };
        context.block_on("an answer", TEST_TIMEOUT, async { Ok(answer.await.ok()) }).unwrap()
    };
    assert_eq!((post(), *count.borrow()), (Some("busy".into()), 0));
    assert!(post() == Some(text.clone()));
    assert_eq!((post(), *count.borrow()), (None, 2));
}

#[test]
fn a_planted_cut_passes_what_comes_before_its_event_and_fires_once() {
    let mut test_env = TestEnv::new();
    let fault = json!({"link": "main", "phase": null, "method": "GET", "path": "/a", "at": "b", "action": "cut"});
    let http = Http::default();
    test_env.context.fault_points =
        FaultPoints::new(&test_env.context.timeline, &http, &[parsed(fault)], false);
    let fixture = Fixture::on(test_env);
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
    let [first, second] = ["a", "b"].map(|name| format!("event: {name}\ndata: 1\n\n"));

    let (tui, server) = fixture.connect();
    tui.pass(GET, &server);
    server.pass(head, &tui);
    server.send(format!("{first}{second}"));
    tui.expect(&first);
    tui.expect_close();

    let (tui, server) = fixture.connect();
    tui.pass(GET, &server);
    server.pass(format!("{head}{second}"), &tui);
}
