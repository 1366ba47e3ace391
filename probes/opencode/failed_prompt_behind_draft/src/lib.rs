//! A prompt fails while the person is already typing the next. Its text must not be lost.

use std::time::Duration;

use probehost_opencode::{OpenCode, TARGET};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::network::{Pattern, Trigger};
use probehost_sdk::{Description, Hunt, Parameter, Probe, Result};

const FIRST: &str = "a long and careful prompt";

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A prompt that fails behind a new draft is on the screen or on the server.";
    let fault = Parameter::bool("fault", true, "Cut the request; false is the control.");
    Description::new("failed_prompt_behind_draft", summary)
        .target(TARGET)
        .hunt(Hunt::cases().needs("server"))
        .parameter(fault)
}

fn run(probe: &Probe) -> Result<()> {
    let app = OpenCode::start(probe)?;
    probe.llm().route(Route::new(Script::new().text("Got it.")).last_message(FIRST))?;
    let (tui, root) = app.open_tui_on_new_root("root")?;

    probe.mark("the prompt is slow, and the person types on");
    let held = tui.wire().arm(Trigger::hold_request(Pattern::post(&root.path("/prompt"))))?;
    tui.submit(FIRST)?;
    held.wait_for_hit()?;
    tui.type_text("and another")?;
    tui.wait_for_text("and another")?;

    probe.mark("the request ends");
    if probe.parameter("fault")? {
        held.abort()?;
    } else {
        held.release()?;
    }

    // The TUI shows a prompt before the server has it, so the screen counts only once it has reacted.
    let on_server = || root.messages().map(|all| all.iter().any(|message| message.text() == FIRST));
    probe.eventually("tui-reacts", || Ok(on_server()? || tui.view()?.notice.is_some()))?;
    tui.wait_until_calm(Duration::from_secs(2))?;
    let kept = on_server()? || tui.text()?.contains(FIRST);
    probe
        .check("prompt-is-kept")
        .that(kept, "the first prompt is neither on screen nor on the server")
}
