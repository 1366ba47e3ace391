//! What a long session does to an agent's history: reasoning, parallel and malformed calls, awkward
//! output, compaction, and a failure that lasts.

use probehost_sdk::{Description, Hunt};

probehost_sdk::probe!(describe, probehost_agent::run_long_session);

fn describe() -> Description {
    let summary = "An agent keeps its history whole and its cache warm, whatever the model sends.";
    probehost_agent::describe("agent_history", summary, probehost_agent::history_cases())
        .hunt(Hunt::cases().needs("agent").batch(12))
}
