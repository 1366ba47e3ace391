//! The everyday steps in a seeded order, with a disruption for each stage of a turn.

use probehost_sdk::{Description, Hunt};

probehost_sdk::probe!(describe, probehost_agent::run);

fn describe() -> Description {
    let summary =
        "An agent survives an interrupt, a second prompt, a resize, a kill or a fault in any turn.";
    probehost_agent::describe("agent_gauntlet", summary, probehost_agent::gauntlet())
        .hunt(probehost_agent::with_disruptions(Hunt::seeds().needs("agent").batch(12)))
}
