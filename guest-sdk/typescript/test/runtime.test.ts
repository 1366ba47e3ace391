import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { encode } from "@jridgewell/sourcemap-codec";
import { lineTable } from "../build/line-table.mjs";
import { replaceLooseEquality } from "../build/loose-equality.mjs";
import { EventLoop } from "../runtime/event-loop.ts";
import { authorLocations } from "../runtime/locations.ts";
import { mendLongStrings } from "../runtime/long-strings.ts";
import { seededRandom } from "../runtime/random.ts";

test("a stack keeps the author's lines and drops everyone else's", () => {
  // Line 1 is the SDK's. Line 2 holds the author's lines 7 and 8, and then the SDK's code again.
  const mappings = encode([
    [[0, 0, 40, 0]],
    [
      [2, 1, 6, 0],
      [5, 1, 6, 9],
      [10, 1, 7, 0],
      [20, 0, 41, 0],
    ],
  ]);
  const table = lineTable({ sources: ["sdk.ts", "probe.ts"], mappings }, (s) => s === "probe.ts");
  const frames = ["1:1", "2:11", "2:12", "2:10", "2:21", "9:1"].map((at) => `<input>:${at}`);
  const stack = [...frames, "shell.js:2:11", "native"].map((at) => `    at f (${at})`).join("\n");
  assert.deepEqual(authorLocations(stack, table), ["probe.ts:8", "probe.ts:7"]);
});

test("loose equality means the same once it is a call", () => {
  mendLongStrings();
  const values = `[0, 1, "", "1", "1.0", true, null, undefined, NaN, 1n, [1], new Date(0),
    String(new Date(0)), { valueOf: () => 1 }, Symbol.iterator]`;
  const script = `const all = ${values};
    all.flatMap((a) => all.map((b) => {
      return(a)==b?[a!=b==a, (0,a)==(b!=a), !a!=b, "1"==a]:\`\${a==b!=(a!=b)}\`
    })).join()`;
  const { code } = replaceLooseEquality(script);
  assert.deepEqual(
    code.match(/.{3}[!=]=(?!=)./g)?.filter((it) => !it.includes("===")),
    ['"1"==a'],
  );
  const __looselyEqual: unknown = Reflect.get(globalThis, "__looselyEqual");
  assert.equal(runInNewContext(code, { __looselyEqual }), runInNewContext(script));
});

test("a place after a replaced operator keeps its line", () => {
  const { code, shifts } = replaceLooseEquality("\nf(a == b, g(), h());");
  const mappings = encode([
    [],
    [
      [0, 0, 0, 0],
      [10, 0, 1, 0],
      [15, 0, 2, 0],
    ],
  ]);
  const table = lineTable({ sources: ["probe.ts"], mappings }, () => true, shifts);
  const stack = ["a", "g(", "h("].map((it) => `    at f (<input>:2:${code.lastIndexOf(it)})`);
  assert.deepEqual(authorLocations(stack.join("\n"), table), [
    "probe.ts:1",
    "probe.ts:2",
    "probe.ts:3",
  ]);
});

test("jobs run before timers, and timers when they are due", () => {
  let time = 0;
  const seen: string[] = [];
  const note = (name: string) => () => seen.push(`${name}@${time}`);
  const loop = new EventLoop({ now: () => time, pause: () => time++ });
  loop.schedule(note("late"), 5, false);
  const tick = loop.schedule(note("tick"), 2, true);
  loop.schedule(() => loop.cancel(tick), 5, false);
  loop.queue(() => loop.queue(note("job")));
  assert.equal(
    loop.runUntil(() => false),
    false,
  );
  assert.deepEqual(seen, ["job@0", "tick@2", "tick@4", "late@5"]);
});

test("a seed's numbers never change", () => {
  const random = seededRandom(5);
  assert.deepEqual([random(), random()], [0.8227063258569264, 0.17694509543608528]);
});

test("the declarations name every function of the WIT, and no other", () => {
  const read = (path: string): string => readFileSync(`guest-sdk/typescript/${path}`, "utf8");
  const names = (text: string, pattern: RegExp): string[] =>
    [...text.matchAll(pattern)].map(([, name = ""]) => name.replaceAll("-", "").toLowerCase());
  const modules = read("src/wit.d.ts").split("declare module").slice(1);
  const interfaces = names(read("wit/world.wit"), /^ +import (\w+);/gm);
  assert.equal(modules.length, interfaces.length);
  for (const name of interfaces) {
    const module = modules.find((text) => text.startsWith(` "probehost:probe/${name}@`)) ?? "";
    const functions = names(read(`wit/${name}.wit`), /^ +([\w-]+): func/gm);
    assert.deepEqual(names(module, /export function (\w+)/g).sort(), functions.sort());
  }
});
