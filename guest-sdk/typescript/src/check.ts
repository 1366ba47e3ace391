// Named claims about the application. A failure gives the last observation, the wait and a screen.

import { DEFAULT_TIMEOUT, type Duration, milliseconds, toMillis, type Wait } from "./duration.ts";
import { type Cause, type ErrorKind, ProbeError } from "./error.ts";
import { asTimeout, clock, report } from "./host.ts";
import { type Clock, type Look, observe, type Truthy, watch } from "./observation.ts";

interface Screen {
  text(): string;
}

export interface CheckOptions extends Cause {
  /** What should be, in words that follow "waited 30 s for": `the reply to show`. */
  expecting?: string;
  /** The TUI whose screen a failure shows. The default is the one that the probe used last. */
  showing?: Screen;
}

let lastUsed: Screen | undefined;

/** Lets a failed check show the screen that it was about without being told which. */
export function noteUse(screen: Screen): void {
  lastUsed = screen;
}

export const hostClock: Clock = {
  now: () => milliseconds(clock.now()),
  waitForActivity: (timeout) => clock.waitForActivity(toMillis(timeout)),
};

export function eventually<T>(check: string, look: Look<T>, options: CheckOptions & Wait = {}) {
  const { timeout = DEFAULT_TIMEOUT, expecting = `\`${check}\` to hold` } = options;
  const [last] = watch(
    hostClock,
    timeout,
    () => observe(look),
    ({ met }) => met,
  );
  if (last.met) return last.found as Truthy<T>;
  const wait = `waited ${timeout} for ${expecting}`;
  report.timedOut(toMillis(timeout), wait);
  throw asTimeout(failure("timeout", check, `${last.seen}\n${wait}`, options));
}

export function consistently<T>(
  check: string,
  period: Duration,
  look: Look<T>,
  options: CheckOptions = {},
): void {
  const { expecting = `\`${check}\` to hold` } = options;
  const [last, lasted] = watch(
    hostClock,
    period,
    () => observe(look),
    ({ met }) => !met,
  );
  if (last.met) return;
  const wait = `expected ${expecting} for ${period}, but that ended after ${lasted}`;
  throw failure("failed", check, `${last.seen}\n${wait}`, options);
}

function failure(
  kind: ErrorKind,
  check: string,
  message: string,
  options: CheckOptions,
): ProbeError {
  return new ProbeError(kind, message + lastScreen(options.showing ?? lastUsed), check, options);
}

function lastScreen(screen: Screen | undefined): string {
  try {
    return screen ? `\nlast screen:\n${screen.text().trimEnd().replace(/^/gm, "│")}` : "";
  } catch {
    // A closed TUI has no screen, which must not hide the failure.
    return "";
  }
}
