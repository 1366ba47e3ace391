import assert from "node:assert/strict";
import { test } from "node:test";
import { defineProbe, describe } from "../src/description.ts";
import { seconds } from "../src/duration.ts";
import { fromHost, toHost } from "../src/encode.ts";
import { defineGauntlet, type Offer, type Step } from "../src/gauntlet.ts";

const gauntlet = defineGauntlet({
  steps: 40,
  last: "verify",
  actions: {
    open: {
      words: "{user} opens",
      weight: 4,
      arguments: { user: { type: "reference" }, mode: { type: "choice", choices: ["r", "w"] } },
    },
    verify: { words: "verify" },
  },
});

// These lines are tests for the compiler.
({ action: "open", user: "user-1", mode: "r" }) satisfies Step<typeof gauntlet>;
({ action: "open", user: ["user-1"] }) satisfies Offer<typeof gauntlet>;
// @ts-expect-error: a reference needs its values.
({ action: "open" }) satisfies Offer<typeof gauntlet>;
// @ts-expect-error: there is no such choice.
({ action: "open", user: [], mode: ["x"] }) satisfies Offer<typeof gauntlet>;

test("a description has the shape that the WIT gives", () => {
  const definition = defineProbe({
    name: "files",
    summary: "Files open.",
    parameters: { expect: { type: "choice", choices: ["fix", "bug"], summary: "Which." } },
    severity: { "opens: emptied": "critical" },
    hunt: { method: "seeds", needs: ["tui"] },
    sweepSetUp: false,
    gauntlet,
    run: (_, { expect }) => void (expect satisfies "fix" | "bug"),
  });
  const user = { name: "user", type: "reference" };
  const mode = { name: "mode", type: "choice", choices: ["r", "w"] };
  assert.deepEqual(JSON.parse(JSON.stringify(describe(definition))), {
    version: 2,
    name: "files",
    summary: "Files open.",
    parameters: [
      {
        name: "expect",
        type: "choice",
        choices: ["fix", "bug"],
        default: "fix",
        summary: "Which.",
      },
    ],
    severity: { "opens: emptied": "critical" },
    hunt: { method: "seeds", needs: ["tui"] },
    sweep_set_up: false,
    gauntlet: {
      steps: 40,
      last: "verify",
      actions: [
        { name: "open", words: "{user} opens", weight: 4, arguments: [user, mode] },
        { name: "verify", words: "verify", weight: 1, arguments: [] },
      ],
    },
  });
});

test("keys and times are converted for the host, but not the author's own keys", () => {
  const headers = { "X-Id": "1", snake_case: "2" };
  const converted = toHost({ closeDelay: seconds(1), headers, skip: undefined });
  assert.deepEqual(converted, { close_delay_ms: 1000, headers });
  const back = fromHost<Record<string, unknown>>({ ...converted, last_role: null });
  assert.deepEqual(
    { ...back, closeDelay: String(back.closeDelay) },
    { closeDelay: "1 s", headers, lastRole: undefined },
  );
});
