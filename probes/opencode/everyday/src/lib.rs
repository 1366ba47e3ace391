//! What a person does at the keyboard every day, for `probehost sweep` to disturb. It names no
//! request and expects no bug: the two general checks do the judging.

use std::time::Duration;

use probehost_opencode::{OpenCode, Person, Session, TARGET};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::{Description, Hunt, Launch, Parameter, Probe, Result, json};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "Prompts, a reconnect, a permission and an interrupt each take effect once, and \
                   leave the TUI as a fresh one would be.";
    let frugal = "Saves time by turning off animations and the optimising compiler.";
    Person::declare(Description::new("everyday", summary))
        .target(TARGET)
        .hunt(Hunt::sweep(&["tui"]).needs("server").late())
        .parameter(Parameter::bool("frugal", true, frugal))
        .sweep_set_up(false)
}

fn run(probe: &Probe) -> Result<()> {
    let (mid_reply, never) = (probe.llm().gate("mid-reply"), probe.llm().gate("never"));
    let setup = OpenCode::setup(probe);
    let setup = if probe.parameter("frugal")? { setup.frugal()? } else { setup };
    setup.ask_before("shell")?;
    let app = setup.start()?;
    let look = Script::new().text("Let me ").gate(&mid_reply).text("look.");
    for (prompt, reply) in [
        ("hi", Script::new().text("Hello.")),
        ("list", look.tool_call("shell", json!({"command": "echo notes.txt"}))),
        ("count", Script::new().text("One, two").gate(&never)),
    ] {
        let route = Route::new(reply).last_role("user").last_message(prompt).has_tools(true);
        probe.llm().route(route)?;
    }
    // Tall enough for the whole transcript.
    let tui = app.open_tui_with(Launch::new().size(100, 44))?;
    let mut person = Person::at(&tui);
    person.pause()?;

    probe.mark("first prompt");
    let session = person.send("hi")?;
    read_reply(&app, &person, &session, "Hello.")?;

    probe.mark("second prompt");
    person.send("list")?;
    mid_reply.wait_until_reached()?;
    person.see(&session, "that the session is busy", |view| view.busy)?;

    probe.mark("reconnect");
    tui.go_offline()?;
    mid_reply.open()?;
    session.wait_for_permission()?;
    tui.wire().heal()?;
    person.see(&session, "the question", |view| view.question.is_some())?;

    probe.mark("permission");
    person.allow(&session)?;
    app.wait_for_active([])?;
    // The next turn would hide what a late response does to this one.
    tui.wait_until_calm(Duration::from_secs(1))?;
    read_reply(&app, &person, &session, "Done.")?;

    probe.mark("interrupt");
    person.send("count")?;
    never.wait_until_reached()?;
    person.interrupt(&session)?;
    app.wait_for_active([])?;

    tui.check_matches_fresh(&session)?;
    person.check_took_effect_once()
}

#[track_caller]
fn read_reply(app: &OpenCode, person: &Person, session: &Session, reply: &str) -> Result<()> {
    app.wait_for_active([])?;
    person.see(session, "the whole reply", |view| view.shows(reply) && !view.busy)
}
