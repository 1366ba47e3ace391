//! The shortest probe that uses the whole rig: keys, the wire, the server, the model, the screen.

use probehost_opencode::{OpenCode, TARGET};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::{Description, Judge, Probe, Result};

probehost_sdk::probe!(describe, run);

const PROMPT: &str = "Is anybody there?";
const REPLY: &str = "Hello from the scripted model.";

fn describe() -> Description {
    Description::new("smoke", "A prompt typed in the TUI gets the model's reply.").target(TARGET)
}

fn run(probe: &Probe) -> Result<()> {
    let app = OpenCode::start(probe)?;
    let reply = Route::new(Script::new().text(REPLY));
    probe.llm().route(reply.last_user_message(PROMPT).has_tools(true))?;
    let tui = app.open_tui()?;

    probe.mark("prompt");
    tui.submit(PROMPT)?;
    tui.wait_for_text(REPLY).or_fail("reply-shows")?;
    tui.screenshot("reply")
}
