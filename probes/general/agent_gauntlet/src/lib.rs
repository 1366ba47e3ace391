//! The everyday acts in a seeded order, with something to upset each stage of a turn.

use probehost_sdk::Description;

probehost_sdk::probe!(describe, probehost_agent::run);

fn describe() -> Description {
    let summary =
        "An agent stays whole when a turn is interrupted, crowded, resized, killed or failed.";
    probehost_agent::describe("agent_gauntlet", summary, probehost_agent::gauntlet())
}
