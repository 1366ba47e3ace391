//! What a person does with any coding agent every day, for `probehost sweep` to disturb.

use probehost_sdk::{Description, Hunt};

probehost_sdk::probe!(describe, probehost_agent::run);

fn describe() -> Description {
    let summary =
        "Prompts, commands, an MCP call, an interrupt and a resume each take effect once.";
    probehost_agent::describe("agent_everyday", summary, probehost_agent::story())
        .hunt(Hunt::sweep(&["model", "mcp"]).needs("agent").batch(24))
}
