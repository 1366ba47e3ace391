//! On reconnecting, the TUI asks which permissions are pending. An answer of "none" that arrives
//! after a new question must not take that question away.

use std::time::Duration;

use probehost_opencode::{OpenCode, TARGET};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::network::{Pattern, Trigger};
use probehost_sdk::{Description, Hunt, Observation, Parameter, Probe, Result, json};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A permission stays on screen when an older list of permissions arrives late.";
    let fault =
        Parameter::bool("fault", true, "Let the question overtake the list; false is the control.");
    Description::new("stale_permission_snapshot", summary)
        .target(TARGET)
        .hunt(Hunt::cases().needs("server"))
        .parameter(fault)
}

fn run(probe: &Probe) -> Result<()> {
    let setup = OpenCode::setup(probe);
    setup.ask_before("shell")?;
    let app = setup.start()?;
    let call = Script::new().tool_call("shell", json!({"command": "echo hello"}));
    probe.llm().route(Route::new(call).last_message("run it"))?;
    let (tui, root) = app.open_tui_on_new_root("root")?;

    probe.mark("the TUI reconnects, and asks for the pending permissions");
    tui.go_offline()?;
    let list = tui.wire().arm(Trigger::hold_response(Pattern::get(&root.path("/permission"))))?;
    tui.wire().heal()?;
    list.wait_for_hit()?;
    if !probe.parameter("fault")? {
        list.release()?;
        tui.wait_until_connected()?;
    }

    probe.mark("the shell asks for permission");
    root.prompt("run it")?;
    tui.wait_for_text("Permission required")?;

    probe.mark("the empty list has arrived");
    list.release()?;
    let view = tui.wait_until_calm(Duration::from_secs(2))?;
    let waiting = root.pending_permissions()?.len();
    let message = format!("the question has gone, while the server waits for {waiting}");
    probe.check("question-stays").now(Observation::that(view.question.is_some(), message))
}
