// Gives the author's bundle its globals, runs it, and turns what happened into a verdict.

import "./polyfills.ts";
import type { Entry } from "../src/entry.ts";
import { loop, unhandledRejections } from "./environment.ts";
import { format } from "./format.ts";
import { authorLocations, type LineTable } from "./locations.ts";

export type Verdict =
  | { tag: "pass" }
  | { tag: "fail"; val: { check: string; message: string } }
  | { tag: "error"; val: string };

export function run(load: () => Entry, table: LineTable, parameters: string): Verdict {
  let probe: Entry | undefined;
  try {
    probe = load();
    complete(probe.run(parameters));
    return { tag: "pass" };
  } catch (thrown) {
    const message = explain(thrown, table).toWellFormed();
    const check = probe?.brokenCheck(thrown)?.toWellFormed();
    if (check === undefined) return { tag: "error", val: message };
    return { tag: "fail", val: { check, message } };
  }
}

/** The message of anything thrown, with the author's lines on its first line, as a screen may follow. */
export function explain(thrown: unknown, table: LineTable): string {
  if (!(thrown instanceof Error)) return `the probe threw ${format([thrown])}`;
  const locations = authorLocations(thrown.stack ?? "", table).slice(0, 4);
  const where = locations.length > 0 ? ` (${locations.join(", from ")})` : "";
  const kind = /^(Probe)?Error$/.test(thrown.name) ? "" : `${thrown.name}: `;
  return kind + thrown.message.replace(/$/m, () => where);
}

/** Runs the event loop until `work` is over, and throws whatever went wrong in it. */
function complete(work: unknown): void {
  let finish: (() => void) | undefined;
  Promise.resolve(work).then(
    () => {
      finish = () => {};
    },
    (reason: unknown) => {
      finish = () => {
        throw reason;
      };
    },
  );
  loop.runUntil(() => finish !== undefined);
  finish?.();

  // A check may have failed in a function that nothing awaited. Promises report that from a timer.
  let reported = false;
  setTimeout(() => {
    reported = true;
  });
  loop.runUntil(() => reported);
  for (const reason of unhandledRejections.values()) throw reason;

  if (!finish) throw new Error("the probe awaits a promise that nothing is left to settle");
  if (loop.pendingTimers > 0) {
    console.warn(`the probe returned before ${loop.pendingTimers} of its timers fired`);
  }
}
