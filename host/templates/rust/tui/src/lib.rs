use probehost_sdk::{Description, Launch, Probe, Result};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    Description::new("{{name}}", "The program starts.").target("{{target}}")
}

fn run(probe: &Probe) -> Result<()> {
    let tui = probe.launch(Launch::new())?;
    tui.wait_ready()?;
    tui.screenshot("ready")?;

    // Tell your bug's story here:
    //   tui.type_text("hello")?;
    //   probe.eventually("typed-text-shows", || Ok(tui.text()?.contains("hello")))?;
    Ok(())
}
