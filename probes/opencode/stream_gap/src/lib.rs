//! A reply streams on while the TUI is offline. After reconnecting, it must show the whole of it.

use std::time::Duration;

use probehost_opencode::{OpenCode, TARGET};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::{Description, Hunt, Parameter, Probe, Result};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A reply that streams across a reconnect shows all of its words.";
    let fault = Parameter::bool(
        "fault",
        true,
        "Cut the TUI off for the second word; false is the control.",
    );
    Description::new("stream_gap", summary)
        .target(TARGET)
        .hunt(Hunt::cases().needs("server"))
        .parameter(fault)
}

fn run(probe: &Probe) -> Result<()> {
    let app = OpenCode::start(probe)?;
    probe.llm().route(Route::new(Script::new().manual()).last_message("say three words"))?;
    let (tui, root) = app.open_tui_on_new_root("root")?;
    root.prompt("say three words")?;
    let reply = probe.llm().next_request()?;

    probe.mark("the first word");
    reply.answer(Script::new().text("alpha "))?;
    tui.wait_for_text("alpha")?;

    probe.mark("the second word");
    if probe.parameter("fault")? {
        tui.go_offline()?;
    }
    reply.answer(Script::new().text("bravo "))?;
    tui.reconnect()?;

    probe.mark("the third word, and the reply stays open");
    reply.answer(Script::new().text("charlie"))?;
    tui.wait_for_text("charlie")?;
    let view = tui.wait_until_calm(Duration::from_secs(2))?;
    let shown = ["alpha", "bravo", "charlie"].into_iter().filter(|word| view.shows(word));
    probe.check("whole-reply-shows").equal(shown.collect::<Vec<_>>(), ["alpha", "bravo", "charlie"])
}
