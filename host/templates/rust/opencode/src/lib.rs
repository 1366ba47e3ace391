use probehost_opencode::{OpenCode, TARGET};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::{Description, Probe, Result};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A prompt typed in the TUI gets the model's reply.";
    Description::new("{{name}}", summary).target(TARGET)
}

fn run(probe: &Probe) -> Result<()> {
    let app = OpenCode::start(probe)?;
    let tui = app.open_tui()?;
    let reply = Script::new().text("Pong, says the script.");
    probe.llm().route(Route::new(reply).last_user_message("ping").has_tools(true))?;

    probe.mark("prompt");
    tui.submit("ping")?;
    probe.eventually("reply-shows", || Ok(tui.text()?.contains("Pong, says the script.")))?;
    tui.screenshot("reply")
}
