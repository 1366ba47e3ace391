// A seeded gauntlet for the picker's running indicator.
//
// Sessions are driven through the API while the TUI's wire is slow, silent or cut, so the TUI only
// observes. Whatever it missed, its picker must agree with the server once the wire heals.

import { defineProbe } from "@probehost/sdk";
import { after, initialModel, offers, RESTARTS } from "./model.ts";
import { gauntlet } from "./moves.ts";
import { World } from "./world.ts";

export default defineProbe({
  name: "stale_running_ts",
  summary: "A root's spinner is on exactly when it or a descendant is active on the server.",
  target: "opencode",
  parameters: {
    restarts: {
      type: "choice",
      choices: ["seed", ...RESTARTS],
      summary: "Which server is restarted, if any; `seed` lets the seed decide.",
    },
  },
  coverage: [
    "verified-running-root",
    "verified-idle-root",
    "escape-interrupted",
    "escape-lost",
    "restart-term",
    "restart-kill",
    "restart-service",
  ],
  gauntlet,

  run(probe, { restarts: wanted }) {
    const restarts = wanted === "seed" ? probe.draw("restarts", RESTARTS) : wanted;
    probe.fact("restarts", restarts);
    let model = initialModel(restarts);
    const world = new World(probe, restarts);

    for (const move of probe.steps(gauntlet, () => offers(model))) {
      const next = after(model, move);
      world.perform(move, model, next);
      world.settle(next);
      model = next;
    }
  },
});
