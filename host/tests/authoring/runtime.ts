// The probe that typescript.rs runs: one case for each promise of the runtime.

import { defineProbe, expectEqual, milliseconds, type Probe, unmet } from "@probehost/sdk";
import equal from "loose";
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

/** Each way to compare a long concatenation, which the engine keeps in parts, with the same text. */
function compareLongStrings(): Record<string, boolean> {
  const [left, right] = ["a".repeat(600), "b".repeat(600)];
  const [whole, joined] = [[left, right].join(""), () => left + right];
  // A table with one bucket would find any key.
  const keys = [...Array(100).keys()].map(String).concat(whole);
  const matchesCase = (text: string) => {
    switch (text) {
      case whole:
        return true;
      default:
        return false;
    }
  };
  return {
    // biome-ignore-start lint/suspicious/noDoubleEquals: these operators are under test.
    equal: joined() == whole && whole == joined() && !(joined() == `${whole}c`),
    unequal: !(joined() != whole) && joined() != `${whole}c`,
    object: ({ toString: joined } as unknown) == whole,
    // biome-ignore-end lint/suspicious/noDoubleEquals: as above.
    inPackage: equal(joined(), whole),
    strict: joined() === whole && Object.is(joined(), whole) && matchesCase(joined()),
    order: joined() <= whole && joined() >= whole && joined() < `${whole}c`,
    list: keys.includes(joined()) && keys.indexOf(joined()) === 100,
    text: whole.includes(joined()) && joined().endsWith(right) && /ab/.test(joined()),
    property: joined() in { [whole]: 1 },
    set: new Set(keys).has(joined()) && new Set([...keys, joined()]).size === keys.length,
    deleted: new Set(keys).delete(joined()),
    map: new Map(keys.map((key) => [key, 1])).get(joined()) === 1,
    stored: new Map(keys.map((key) => [key, 1])).set(joined(), 2).get(whole) === 2,
    grouped: Map.groupBy([...keys, joined()], (key) => key).get(whole)?.length === 2,
  };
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
  strings(probe) {
    const wrong = Object.entries(compareLongStrings()).filter(([, isRight]) => !isRight);
    probe.fact("wrong", Object.fromEntries(wrong));
    const long = "a".repeat(600) + "b".repeat(600);
    probe.fact("drawn", probe.draw("long", [long]).length);
  },
  fileGone: (probe) => probe.check("kept", probe.workspace.holds("gone", "text"), "it is lost"),
  fileNeverComes: (probe) =>
    probe.eventually("saved", () => probe.workspace.holds("late", ""), {
      timeout: milliseconds(5),
    }),
  mismatch: (probe) => probe.check("counted", expectEqual(1, 2), "the count is off"),
  unchecked: () => void expectEqual(3, 4),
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
