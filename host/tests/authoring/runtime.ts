// The probe that typescript.rs runs: one case for each promise of the runtime.

import { defineProbe, milliseconds, type Probe, unmet } from "@probehost/sdk";
import { nanoid } from "nanoid";

const drawnOnLoad = Math.random();
const pause = () => new Promise<void>((resume) => setTimeout(resume, 1));

async function* count() {
  yield 1;
  await pause();
  yield 2;
}

async function failLater(probe: Probe) {
  await Promise.resolve();
  probe.check("late", false, "failed after an await");
}

async function awaitForever(probe: Probe) {
  await new Promise(() => "never");
  probe.check("abandoned", false, "never reached");
}

function throwDeep() {
  throw new RangeError("too deep");
}

const cases: Record<string, (probe: Probe) => unknown> = {
  async globals(probe) {
    console.log("%s has", "cut 😀".slice(0, -1), { sizes: new Set([1]) });
    probe.fact("url", new URL("../b?q=é", "http://example.test/x/y/z").href);
    probe.workspace.write("note", new TextEncoder().encode("é😀"));
    probe.fact("text", new TextDecoder().decode(probe.workspace.read("note")));
    probe.fact("clone", structuredClone(new Map([[1, 2]])).get(1));
    const counted: number[] = [];
    for await (const number of count()) counted.push(number);
    probe.fact("counted", counted);

    const promise = Promise.resolve();
    probe.check("same", Promise.resolve(promise) === promise, "a promise was wrapped");

    const caughtLate = failLater(probe);
    await pause();
    probe.fact("caught", await caughtLate.catch((error: Error) => error.message));
  },
  random: (probe) => probe.fact("drawn", [drawnOnLoad, Math.random(), nanoid()]),
  throws: () => throwDeep(),
  awaited: failLater,
  forgotten: (probe) => void failLater(probe),
  timed: (probe) => void setTimeout(() => probe.check("timed", false, "too late"), 3_600_000),
  abandoned: (probe) => void awaitForever(probe),
  stuck: () => new Promise(() => {}),
  asyncLook: (probe) => probe.eventually("never", async () => false),
  waits: (probe) => probe.eventually("soon", () => unmet("not yet"), { timeout: milliseconds(5) }),
  denied: (probe) => probe.workspace.read("../outside"),
};

export default defineProbe({
  name: "runtime",
  summary: "The runtime keeps its promises.",
  parameters: { name: { type: "string", default: "globals", summary: "Which case." } },
  async run(probe, { name }) {
    await cases[name]?.(probe);
  },
});
