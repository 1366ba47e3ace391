//! A seeded gauntlet for the picker's running indicator.
//!
//! Sessions are driven through the API while the TUI's wire is slow, silent or cut, so the TUI
//! only observes. Whatever it missed, its picker must agree with the server once the wire heals.

mod model;
mod moves;
#[cfg(test)]
mod tests;
mod world;

use model::{Model, Restarts};
use probehost_opencode::TARGET;
use probehost_sdk::{Description, Hunt, Parameter, Probe, Result};
use world::World;

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A root's spinner is on exactly when it or a descendant is active on the server.";
    let restarts = "Which server is restarted, if any; `seed` lets the seed decide.";
    Description::new("stale_running", summary)
        .target(TARGET)
        .hunt(Hunt::seeds().needs("server"))
        .parameter(Parameter::choice("restarts", &["seed", "off", "plain", "service"], restarts))
        .coverage(&["verified-running-root", "verified-idle-root"])
        .coverage(&["escape-interrupted", "escape-lost"])
        .coverage(&["restart-term", "restart-kill", "restart-service"])
        .gauntlet(moves::gauntlet())
}

fn run(probe: &Probe) -> Result<()> {
    let restarts = restarts(probe)?;
    let mut model = Model::new(restarts);
    let mut world = World::start(probe, restarts)?;

    while let Some(step) = probe.next_step(&model.offers())? {
        let step = step.parse()?;
        let next = model.after(&step);
        world.perform(&step, &model, &next)?;
        world.settle(&next)?;
        model = next;
    }
    Ok(())
}

fn restarts(probe: &Probe) -> Result<Restarts> {
    let mut kind: String = probe.parameter("restarts")?;
    if kind == "seed" {
        kind = probe.draw("restarts", &["off", "plain", "service"])?;
    }
    probe.fact("restarts", &kind)?;
    Ok(match kind.as_str() {
        "plain" => Restarts::Plain,
        "service" => Restarts::Service,
        _ => Restarts::Off,
    })
}
