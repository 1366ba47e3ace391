//! A short conversation and a resume, for a sweep to fail each change of the agent's own files.

use probehost_sdk::{Description, Hunt};

probehost_sdk::probe!(describe, probehost_agent::run);

fn describe() -> Description {
    let summary = "Once its disk works again, an agent goes on, and has all that it had saved.";
    probehost_agent::describe("agent_disk", summary, probehost_agent::short_story())
        .hunt(Hunt::sweep(&["disk"]).needs("agent").batch(24))
}
