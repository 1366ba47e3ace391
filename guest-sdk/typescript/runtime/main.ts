// Gives the author's bundle its globals, runs it, and turns what happened into a verdict.

import "./polyfills.ts";
import { cause, endsInTimeout, warn } from "probehost:probe/report@1.3.0";
import type { Entry } from "../src/entry.ts";
import { loop, unhandledRejections } from "./environment.ts";
import { format } from "./format.ts";
import { authorLocations, type LineTable } from "./locations.ts";
import { pendingPromises, watchPromises } from "./unfinished.ts";

const MOST_LINES = 8;

export type Verdict =
  | { tag: "pass" }
  | { tag: "fail"; val: { check: string; message: string } }
  | { tag: "error"; val: string };

export function run(load: () => Entry, table: LineTable, parameters: string): Verdict {
  let probe: Entry | undefined;
  try {
    watchPromises();
    probe = load();
    complete(probe.run(parameters));
    probe.finish();
    warnOfUnfinishedWork(table);
    return { tag: "pass" };
  } catch (thrown) {
    const message = explain(thrown, table).toWellFormed();
    const failure = probe?.failure(thrown);
    if (failure?.timedOutAt !== undefined) endsInTimeout(failure.timedOutAt);
    const check = failure?.check?.toWellFormed();
    if (check === undefined) return { tag: "error", val: message };
    if (failure?.because !== undefined) cause(check, failure.because.toWellFormed());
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
}

function warnOfUnfinishedWork(table: LineTable): void {
  const origins = [...loop.pendingTimers, ...pendingPromises];
  if (origins.length === 0) return;
  const lines = new Set(origins.flatMap(({ stack = "" }) => authorLocations(stack, table)));
  const where = lines.size > 0 ? ` (${[...lines].slice(0, MOST_LINES).join(", ")})` : "";
  warn(`the probe returned while work that it began was pending, so no check in that ran${where}`);
}
