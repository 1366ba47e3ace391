//! A plain server does not resume its sessions, so a call that a crash cut short must stop spinning.

use std::time::Duration;

use probehost_opencode::{OpenCode, TARGET, View};
use probehost_sdk::llm::{Route, Script};
use probehost_sdk::{Description, Hunt, Parameter, Probe, Result, Signal, json};

const COMMAND: &str = "touch started; sleep 600";

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A shell call stops spinning once its server has crashed and restarted.";
    let fault =
        Parameter::bool("fault", true, "Kill the server during the call; false is the control.");
    Description::new("tool_after_crash", summary)
        .target(TARGET)
        .hunt(Hunt::cases().needs("server"))
        .parameter(fault)
}

fn run(probe: &Probe) -> Result<()> {
    let app = OpenCode::start(probe)?;
    let call = Script::new().tool_call("shell", json!({"command": COMMAND}));
    probe.llm().route(Route::new(call).last_message("run it"))?;
    let (tui, root) = app.open_tui_on_new_root("root")?;
    let spins = |view: View| view.shows(&format!("{} {COMMAND}", View::SPINNER));

    probe.mark("the shell runs");
    root.prompt("run it")?;
    let started = || Ok(probe.workspace().list_folder("project")?.iter().any(|it| it == "started"));
    probe.eventually("shell-starts", started)?;
    probe.eventually("call-spins", || tui.view().map(spins))?;

    if !probe.parameter("fault")? {
        probe.mark("the call is interrupted first");
        root.interrupt()?;
        app.wait_for_active([])?;
    }

    probe.mark("the server is killed, and restarts");
    app.restart(Signal::Kill)?;
    tui.wait_until_connected()?;
    app.wait_for_active([])?;
    let view = tui.wait_until_calm(Duration::from_secs(2))?;
    probe
        .check("call-stops-spinning")
        .that(!spins(view), "the call spins, but no session is active")
}
