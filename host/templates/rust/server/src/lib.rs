use probehost_sdk::{Description, Launch, Probe, Result, Start};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    Description::new("{{name}}", "The server and its client start.").target("{{target}}")
}

fn run(probe: &Probe) -> Result<()> {
    probe.server().start(&Start::new())?;
    probe.server().wait_ready()?;
    let tui = probe.launch(Launch::new())?;
    tui.wait_ready()?;
    tui.screenshot("ready")?;

    // Tell your bug's story here:
    //   tui.wire().partition()?;
    //   tui.type_text("hello\n")?;
    //   probe.eventually("outage-shows", || Ok(tui.text()?.contains("Error")))?;
    Ok(())
}
