//! The server's settings, in the run's home.

use probehost_sdk::{Probe, Result, Value};

pub(crate) const CONFIG: &str = "home/.config/opencode/opencode.json";

/// How many tool servers `opencode.json` names.
pub(crate) fn tool_servers(probe: &Probe) -> Result<usize> {
    let config: Value = probe.workspace().read_text(CONFIG)?.parse()?;
    Ok(config["mcp"]["servers"].as_object().map_or(0, |servers| servers.len()))
}
