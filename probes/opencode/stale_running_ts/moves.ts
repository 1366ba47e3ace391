// The gauntlet's steps. They are those of the Rust probe, so one seed gives both the same run.

import { defineGauntlet, type Step } from "@probehost/sdk";

export const WINDOWS = ["latency", "blackhole", "kill"] as const;

const reference = { type: "reference" } as const;
const spawn = {
  root: reference,
  child: { type: "new" },
  reply: { type: "choice", choices: ["short", "held", "held-after-output"] },
} as const;

/**
 * Work starts more often than it ends, so that there is something to show. A window is on offer only
 * while it is closed, and lost events are the harshest fault, so the wire is mostly cut.
 */
export const gauntlet = defineGauntlet({
  steps: 40,
  last: "verify",
  actions: {
    background: {
      words: "{root} starts {child} in the background (reply: {reply})",
      arguments: spawn,
      weight: 14,
    },
    foreground: {
      words: "{root} starts {child} and waits for it (reply: {reply})",
      arguments: spawn,
      weight: 4,
    },
    release: { words: "{child} finishes", arguments: { child: reference }, weight: 5 },
    "interrupt-child": {
      words: "{child} is interrupted through the API",
      arguments: { child: reference },
      weight: 2,
      optional: true,
    },
    "interrupt-root": {
      words: "{root} is interrupted through the API",
      arguments: { root: reference },
      weight: 3,
      optional: true,
    },
    escape: { words: "Escape is pressed twice in the TUI", weight: 16, optional: true },
    latency: {
      words: "the wire begins to lag by {millis} ms",
      arguments: { millis: { type: "integer", min: 10, max: 150 } },
      weight: 3,
      optional: true,
    },
    blackhole: { words: "the wire goes silent", weight: 4, optional: true },
    kill: { words: "the TUI's connections are cut, and new ones refused", weight: 24 },
    close: {
      words: "the {window} window closes",
      arguments: { window: { type: "choice", choices: WINDOWS } },
      weight: 2,
      optional: true,
    },
    restart: {
      words: "the server gets {signal} and starts again",
      arguments: { signal: { type: "choice", choices: ["TERM", "KILL"] } },
      weight: 2,
      optional: true,
    },
    verify: { words: "the wire heals, and the picker is checked", weight: 3 },
  },
});

export type Move = Step<typeof gauntlet>;
