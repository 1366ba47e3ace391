//! A TUI that was offline when a child was created must still learn whose child it is.

use probehost_opencode::{OpenCode, Subagent, TARGET};
use probehost_sdk::{Description, Hunt, Parameter, Probe, Result};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A background child started while the TUI is offline marks its root as running.";
    let offline = Parameter::bool("offline", true, "Cut the TUI off; false is the control.");
    Description::new("reconnect_child_family", summary)
        .target(TARGET)
        .hunt(Hunt::cases().needs("server"))
        .parameter(offline)
}

fn run(probe: &Probe) -> Result<()> {
    let app = OpenCode::start(probe)?;
    let tui = app.open_tui()?;
    let root = app.create_root("root")?;

    if probe.parameter("offline")? {
        probe.mark("the TUI goes offline");
        tui.go_offline()?;
    }

    probe.mark("the root starts a background child");
    let child = root.spawn(Subagent::background("child").held())?;
    app.wait_for_active([child.session()])?;

    probe.mark("the TUI is online");
    tui.reconnect()?;

    probe.mark("the picker should show the root as running");
    let comparison = tui.open_picker()?.compare_with_server(&[root])?;
    tui.screenshot("picker")?;
    probe.fact("rootRowRunning", comparison.spinners()["root"])?;
    comparison.check(probe)
}
