// The globals that the engine lacks, or has in a form that cannot work inside a synchronous call.

import { randomSeed } from "probehost:probe/choices@1.3.0";
import { now, waitForActivity } from "probehost:probe/clock@1.3.0";
import { log } from "probehost:probe/report@1.3.0";
import { EventLoop } from "./event-loop.ts";
import { format } from "./format.ts";
import { seededCrypto, seededRandom } from "./random.ts";

export const loop = new EventLoop({
  now,
  pause: (milliseconds) => waitForActivity(Math.ceil(Math.min(milliseconds, 100))),
});

/** Why each promise that nothing has awaited or caught was rejected. */
export const unhandledRejections = new Map<object, unknown>();

const print = (...values: unknown[]): void => log(format(values).toWellFormed());

const timer =
  (repeat: boolean) =>
  (task: (...values: unknown[]) => void, milliseconds = 0, ...values: unknown[]): number =>
    loop.schedule(() => task(...values), Number(milliseconds), repeat);

const cancel = (id: number): void => loop.cancel(id);

Math.random = seededRandom(randomSeed());
Object.assign(Error, { stackTraceLimit: 50 });
Object.assign(globalThis, {
  self: globalThis,
  console: { log: print, info: print, debug: print, warn: print, error: print },
  crypto: seededCrypto(Math.random),
  queueMicrotask: (task: () => void) => loop.queue(task),
  setTimeout: timer(false),
  setInterval: timer(true),
  clearTimeout: cancel,
  clearInterval: cancel,
  onunhandledrejection: (event: { promise: object; reason: unknown }) =>
    unhandledRejections.set(event.promise, event.reason),
  onrejectionhandled: (event: { promise: object }) => unhandledRejections.delete(event.promise),
});
// core-js supplies a `Promise` only where there is none, and builds it on `queueMicrotask`.
Reflect.deleteProperty(globalThis, "Promise");
