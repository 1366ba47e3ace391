// An application changes at its own pace, so most checks watch it for a while. They look again
// whenever anything happens, and never sleep.

import { dequal } from "dequal";
import type { Duration } from "./duration.ts";
import { ProbeError, synchronous } from "./error.ts";

/**
 * One look at the application. The condition holds if the result is truthy. To say what was seen
 * instead, which makes a better failure, call {@link unmet} or {@link expectEqual}.
 */
export type Look<T> = () => T;

export type Truthy<T> = Exclude<T, false | 0 | "" | null | undefined>;

class Unmet extends ProbeError {}

let looksUnderWay = 0;
/** What `expectEqual` saw outside a look, until a check takes it. */
let mismatch: Unmet | undefined;

/**
 * Ends a look, saying what was seen: `row.running || unmet("the row is idle")`. It throws, because
 * a returned value would be truthy, and so pass when joined to another condition.
 */
export function unmet(seen: string): never {
  throw new Unmet("other", seen);
}

/** Ends a look with what was seen. Anywhere else it is false, as the condition of `probe.check`. */
export function unmetOrFalse(seen: string): false {
  return looksUnderWay > 0 ? unmet(seen) : false;
}

/**
 * Ends a look unless the two are deeply equal. Outside a look, its result must go to `probe.check`,
 * or a mismatch ends the run in error.
 */
export function expectEqual<T>(actual: T, expected: NoInfer<T>): boolean {
  if (dequal(actual, expected)) return true;
  const seen = `expected ${show(expected)}, but saw ${show(actual)}`;
  if (looksUnderWay > 0) unmet(seen);
  mismatch ??= new Unmet("other", seen);
  return false;
}

/** A mismatch that no check has taken. Ignoring it would be a false pass. */
export function takeMismatch(): ProbeError | undefined {
  const taken = mismatch;
  mismatch = undefined;
  return taken;
}

function show(value: unknown): string {
  const plain = (_: string, part: unknown): unknown => {
    if (part instanceof Map || part instanceof Set) return [...part];
    return typeof part === "bigint" ? String(part) : part;
  };
  return typeof value === "number" ? String(value) : (JSON.stringify(value, plain) ?? "undefined");
}

export type Observation<T> = { met: true; found: Truthy<T> } | { met: false; seen: string };

export function observe<T>(look: Look<T>): Observation<T> {
  looksUnderWay++;
  try {
    const found: unknown = synchronous(look());
    if (found) return { met: true, found: found as Truthy<T> };
    return { met: false, seen: found === false ? "the condition is false" : "nothing was found" };
  } catch (error) {
    if (error instanceof Unmet) return { met: false, seen: error.message };
    throw error;
  } finally {
    looksUnderWay--;
  }
}

export interface Clock {
  now(): Duration;
  waitForActivity(timeout: Duration): void;
}

/**
 * Looks until `isFinal` or the end of `period`, and gives the last look and when it began.
 *
 * The time is read before each look, so the last one begins after the deadline. A probe that was
 * starved of CPU therefore never judges by what it saw before it was held up.
 */
export function watch<Seen>(
  clock: Clock,
  period: Duration,
  look: () => Seen,
  isFinal: (seen: Seen) => boolean,
): [seen: Seen, elapsed: Duration] {
  const began = clock.now();
  for (;;) {
    const elapsed = clock.now().minus(began);
    const seen = look();
    if (isFinal(seen) || elapsed.milliseconds >= period.milliseconds) return [seen, elapsed];
    clock.waitForActivity(period.minus(elapsed));
  }
}
