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

/**
 * Ends a look, saying what was seen: `row.running || unmet("the row is idle")`. It throws, because
 * a returned value would be truthy, and so pass when joined to another condition.
 */
export function unmet(seen: string): never {
  throw new Unmet("other", seen);
}

/** Ends a look unless the two are deeply equal. */
export function expectEqual<T>(actual: T, expected: NoInfer<T>): true {
  return dequal(actual, expected) || unmet(`expected ${show(expected)}, but saw ${show(actual)}`);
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
  try {
    const found: unknown = synchronous(look());
    if (found) return { met: true, found: found as Truthy<T> };
    return { met: false, seen: found === false ? "the condition is false" : "nothing was found" };
  } catch (error) {
    if (error instanceof Unmet) return { met: false, seen: error.message };
    throw error;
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
