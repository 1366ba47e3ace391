use probehost_sdk::llm::Script;
use probehost_sdk::{Description, Launch, Probe, Result};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    Description::new("{{name}}", "The agent shows the model's reply.").target("{{target}}")
}

fn run(probe: &Probe) -> Result<()> {
    let agent = probe.agent().start(Launch::new())?;

    // Tell your bug's story here. Each script is one reply of the model.
    agent.prompt("Name a bird", &[Script::new().text("A kestrel hovers.")])?;
    agent.wait_idle()?;
    probe.eventually("reply-shows", || Ok(agent.tui().text()?.contains("kestrel")))
}
