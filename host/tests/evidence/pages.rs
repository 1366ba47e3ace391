//! Each test writes a page, and `browser.mjs` reads it as a person would.

use std::fs;
use std::path::Path;
use std::process::Command;

use probehost::format::folder::RunFolder;
use probehost::format::timeline::{Event, Lane, Outcome};
use probehost::format::trace::{FaultAction, PlantedFault, Step};
use probehost::report::{Summary, compare, render, views};
use serde_json::json;

use crate::campaigns::{result, sweep};
use crate::fixture::{MARKUP, Run, SAMPLER, append, fail, folder, frame};

pub fn browse(scenario: &str, page: &Path) {
    let output = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/evidence/browser.mjs"))
        .args([scenario, page.to_str().unwrap(), MARKUP])
        .output()
        .expect("this test needs Node.js 20 or later, and `npm ci`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn browse_report(scenario: &str, run: &RunFolder) {
    render(run).unwrap();
    browse(scenario, &run.dir.join(RunFolder::REPORT));
}

fn request(id: u32, path: &str) -> Event {
    Event::Request { tui: "till".into(), id, method: "GET".into(), path: path.into() }
}

/// The connection is cut 3.2 ms before an order is created, and the TUI never shows the order.
pub fn lost_order(name: &str, outcome: Outcome) -> RunFolder {
    let mut run = Run::new(name);
    run.manifest.plan.faults =
        vec![PlantedFault::new(FaultAction::DropResponse, "GET", "/events", Some("offline"))];
    let step = Step::new("order", [].into());
    let response =
        |id: u32, status: Option<u16>| Event::Response { tui: "till".into(), id, status };
    run.at(100.0).launch("office").launch("till").show("office", SAMPLER);
    run.at(200.0).mark("start").show("till", "connecting").event(request(1, "/orders"));
    run.at(230.0).event(response(1, Some(200)));
    run.at(999.0).show("till", "online").event(request(2, "/events"));
    run.at(1000.0).mark("offline").event(Event::Step { number: 1, step, words: "order".into() });
    run.at(1000.5).note(Lane::Fault, "connection cut").event(response(2, None));
    run.event(Event::FaultFired { index: 0 });
    run.at(1002.0).show("till", "reconnecting").note(Lane::Model, "reply begins");
    run.at(1003.7).note(Lane::Server, "order.created").note(Lane::Tool, "charge called");
    run.at(1004.0).show("till", "still reconnecting");
    run.at(2000.0).note(Lane::Input, "press enter").show("till", "no orders");
    let (lane, text) = (Lane::Input, "office: resize".into());
    run.at(2500.0).event(Event::Note { lane, text, detail: json!("only in the details") });
    run.at(2600.0).event(request(3, &"/long".repeat(60))).event(response(3, Some(404)));
    run.at(2900.0).fact("orderShown", json!(outcome == Outcome::Pass));
    run.at(3000.0).screenshot("till", "failure", frame(80, 24, "no orders"));
    run.at(3100.0).show("till", "goodbye");
    run.end(outcome)
}

#[test]
fn a_report_opens_at_the_failure_and_a_click_moves_the_player() {
    browse_report("story", &lost_order("story", fail("order-shown", "the order is missing")));
}

#[test]
fn any_moment_can_be_measured_from_and_linked_to() {
    browse_report("moments", &lost_order("moments", fail("order-shown", "the order is missing")));
}

#[test]
fn a_conversation_of_200_calls_opens_on_the_history_that_is_broken() {
    let mut run = Run::new("conversation");
    run.launch("agent").show("agent", "working");
    let mut lines = Vec::new();
    let mut part = |value| {
        lines.push(json!({"kind": "part", "part": lines.len(), "value": value}));
        lines.len() - 1
    };
    let said = |role, text: &str| json!({"role": role, "content": text});
    let turn = |n| [said("user", &format!("prompt {n}")), said("assistant", &format!("reply {n}"))];
    let history = Vec::from_iter((1..200).flat_map(turn).map(&mut part));
    // The last call has lost the first reply, changed a prompt, and gained a result with no call.
    let stray = json!({"role": "tool", "tool_call_id": "lost", "content": "42"});
    let broken = [
        &history[..1],
        &history[2..4],
        &[part(said("user", MARKUP))],
        &history[5..397],
        &[part(stray)],
    ]
    .concat();
    for request in 1..=200 {
        let messages = if request < 200 { &history[..2 * request - 1] } else { &broken };
        let (body, at_ms) = (json!({"messages": messages}), request * 10);
        lines.push(json!({"kind": "request", "request": request, "at_ms": at_ms, "dialect": "chat", "body": body}));
    }
    for (what, text) in [("text", "never "), ("text", "shown"), ("held", "held at a gate")] {
        lines.push(
            json!({"kind": "said", "request": 200, "at_ms": 2010, "what": what, "text": text}),
        );
    }
    lines.push(json!({"kind": "end", "request": 200, "at_ms": 2050, "how": "cut"}));
    lines.iter().for_each(|line| append(&run.dir.join("model.jsonl"), &format!("{line}\n")));
    browse_report(
        "conversation",
        &run.at(2100.0).end(fail("history-is-valid", "a result has no call")),
    );
}

#[test]
fn a_new_conversation_has_lost_nothing_and_a_message_stays_whole() {
    let mut run = Run::new("sessions");
    run.launch("agent").show("agent", "working");
    let said = |role, parts| json!({"role": role, "parts": parts});
    let result = json!({"functionResponse": {"name": "ls", "id": "lost", "response": {}}});
    let parts = [
        said("user", json!([{"text": "first session"}])),
        said("model", json!([{"text": "a reply"}])),
        said("user", json!([{"text": "more"}])),
        said("user", json!([{"text": "second session"}])),
        said("user", json!([{"text": "harmless"}, result])),
    ];
    let parts = parts.iter().enumerate();
    let parts = parts.map(|(part, value)| json!({"kind": "part", "part": part, "value": value}));
    let calls = [(1, &[0, 1, 2][..]), (2, &[3]), (3, &[3, 1, 4])].map(|(request, contents)| {
        json!({"kind": "request", "request": request, "at_ms": request * 10, "dialect": "gemini",
            "body": {"contents": contents}})
    });
    parts.chain(calls).for_each(|line| append(&run.dir.join("model.jsonl"), &format!("{line}\n")));
    browse_report("sessions", &run.at(100.0).end(fail("history-is-valid", "a result has no call")));
}

#[test]
fn quick_steps_can_be_watched_and_the_keys_work() {
    let mut run = Run::new("steps");
    run.launch("tui").show("tui", "a   b \x1b[1mc");
    for (number, key) in (1..).zip(["x", "y", "z"]) {
        let (step, words) = (Step::new("press", [].into()), format!("press {key}"));
        run.at(f64::from(number)).event(Event::Step { number, step, words });
        run.at(f64::from(number) + 0.5).show("tui", &format!("after {key}"));
    }
    browse_report("steps", &run.at(5.0).end(fail("no-crash", "it crashes")));
}

#[test]
fn long_captions_and_a_wide_terminal_can_be_read_in_a_narrow_window() {
    let mut run = Run::new("narrow");
    let step = Step::new("paste", [].into());
    let words = format!("send a prompt, {}and press Escape", "and wait for the reply, ".repeat(9));
    run.launch("agent").cue("agent", "r", "120x40");
    run.show("agent", &format!("left{}right", " ".repeat(111))).mark(&"a long phase ".repeat(9));
    run.at(1.0).event(Event::Step { number: 1, step, words });
    browse_report("narrow", &run.at(5.0).end(fail("no-crash", "it crashes")));
}

#[test]
fn markup_from_the_target_or_the_probe_stays_text() {
    let mut run = Run::new("markup");
    let manifest = &mut run.manifest;
    manifest.label = Some(MARKUP.into());
    let texts = [&mut manifest.plan.probe, &mut manifest.summary, &mut manifest.again];
    texts.into_iter().for_each(|text| *text = MARKUP.into());
    run.launch("tui").show("tui", MARKUP).mark(MARKUP).fact(MARKUP, json!(MARKUP));
    run.event(Event::Log { text: MARKUP.into() }).event(Event::Warning { text: MARKUP.into() });
    run.event(Event::Attachment { name: MARKUP.into(), value: json!(MARKUP) });
    let run = run.end(fail(MARKUP, &format!("{MARKUP}\n{MARKUP}")));
    browse_report("markup", &run);
}

#[test]
fn a_killed_run_shows_what_is_left_of_it() {
    let mut run = Run::new("killed");
    run.launch("cut").launch("gone").launch("damaged");
    let outside = "../story/till.cast".into();
    run.event(Event::Launch { tui: "outside".into(), recording: outside, sweep: false });
    run.at(50.0).show("cut", "last words").show("damaged", "before the damage").mark("waiting");
    append(&run.cast("cut"), "[0.06,\"o\",\"half a li");
    append(&run.cast("damaged"), "nonsense\n");
    fs::remove_file(run.cast("gone")).unwrap();
    browse_report("killed", &run.killed());
}

#[test]
fn a_run_that_never_began_has_a_report() {
    let outcome = Outcome::error("there is no such release");
    let run = RunFolder::without_timeline(&folder("unborn"), crate::fixture::manifest(), outcome);
    browse_report("unborn", &run);
}

#[test]
fn a_long_run_is_thinned_and_says_so() {
    let mut run = Run::new("long");
    run.launch("till");
    for second in 1..=2500 {
        // Unthinned, these differently coloured cells would make a page of over 10 MB.
        let cells = (0..70).map(|x| format!("\x1b[38;2;{};{};{x}m{x}", second / 256, second % 256));
        let screen = format!("screen {second}\r\n{}", cells.collect::<String>());
        run.at(f64::from(second) * 1000.0).show("till", &screen);
        if second == 2000 {
            run.note(Lane::Fault, "the one fault");
            for id in 0..10_000 {
                run.event(request(id, &format!("/poll/{id}")));
            }
        }
    }
    browse_report("long", &run.end(Outcome::Pass));
    let bytes = run.dir.join(RunFolder::REPORT).metadata().unwrap().len();
    assert!(bytes < 5 << 20, "{bytes} bytes");
}

#[test]
fn a_comparison_lines_its_players_up_by_marks() {
    let mut after = Run::new("compared-after");
    after.manifest.label = Some(MARKUP.into());
    after.at(10.0).launch("till").show("till", "fixed and offline");
    after.at(50.0).mark("offline");
    after.at(90.0).show("till", "one order").fact("orderShown", json!(true));
    let runs =
        [lost_order("compared-before", fail("order-shown", MARKUP)), after.end(Outcome::Pass)];
    let page = folder("comparison").join("compare.html");
    compare::write_page(&runs, &page).unwrap();
    browse("comparison", &page);
}

#[test]
fn a_summarys_grid_links_to_the_reports() {
    let run = lost_order("linked #1 100%?", fail("once", "stored twice"));
    render(&run).unwrap();
    let mut results = sweep();
    (results[2].dir, results[3].dir) = (run.dir.clone(), run.dir);
    results[0].coverage = [("reached".into(), 2), ("missed".into(), 0)].into();
    results.push(result(2, fail(MARKUP, MARKUP)));
    let untried = vec![vec![PlantedFault::new(FaultAction::Status503, "GET", "/left", None)]; 381];
    let page = folder("summary").join("summary.html");
    views::html::write(&[&Summary::of_runs(&results, &untried)], &page).unwrap();
    browse("summary", &page);
}
