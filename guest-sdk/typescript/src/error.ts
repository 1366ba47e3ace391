// Blaming the application for the probe's own trouble is a false alarm, so every error knows which
// verdict it stands for.

/** What went wrong. `failed` is a broken check; `wit/types.wit` explains the others. */
export type ErrorKind =
  "failed" | "timeout" | "gone" | "not-ready" | "invalid" | "denied" | "not-found" | "other";

export interface Cause {
  /**
   * A failure's cause, in words that leave out ids, times and counts. Failures with the same check
   * and cause are one bug. Without it, the host takes the cause from the message.
   */
  because?: string | undefined;
}

/**
 * What the SDK throws. One with a `check` ends the run as *fail*. Any other, like anything else
 * that a probe throws, ends it as *error*.
 */
export class ProbeError extends Error {
  override readonly name = "ProbeError";
  kind: ErrorKind;
  /** The check that the application broke, or `undefined` if nothing can be judged. */
  check: string | undefined;
  /** See {@link Cause}. */
  because: string | undefined;
  /** For a wait that ran out, the time on the host's clock just after. */
  timedOutAt: number | undefined;

  constructor(kind: ErrorKind, message: string, check?: string, { because }: Cause = {}) {
    super(message);
    this.because = because;
    this.kind = kind;
    this.check = check;
  }
}

/**
 * Names the check that a failure of `work` breaks. An error stays an error. Without this, a wait
 * fails under its own name, such as `text-appears`.
 */
export function orFail<T>(check: string, work: () => T): T {
  try {
    return synchronous(work());
  } catch (error) {
    if (error instanceof ProbeError && error.check !== undefined) error.check = check;
    throw error;
  }
}

/** Makes a failure an error, for a step that only sets the scene. `context` says which. */
export function orError<T>(context: string, work: () => T): T {
  try {
    return synchronous(work());
  } catch (error) {
    if (error instanceof ProbeError) {
      if (error.check !== undefined) error.kind = "other";
      error.check = undefined;
      error.message = `${context}: ${error.message}`;
    }
    throw error;
  }
}

/** Whether `work` ends with no wait running out, for a probe that states facts before it checks. */
export function inTime(work: () => unknown): boolean {
  return endsWithout("timeout", work);
}

/** Whether `work` ends with the other side still there, for a probe that expects an exit. */
export function unlessGone(work: () => unknown): boolean {
  return endsWithout("gone", work);
}

function endsWithout(kind: ErrorKind, work: () => unknown): boolean {
  try {
    synchronous(work());
    return true;
  } catch (error) {
    if (error instanceof ProbeError && error.kind === kind) return false;
    throw error;
  }
}

/** A promise is truthy and throws nothing yet, so taking one for a result would be a false pass. */
export function synchronous<T>(result: T): T {
  if (typeof (result as { then?: unknown } | undefined)?.then === "function") {
    throw new TypeError("this function cannot be async; no call of the SDK needs `await`");
  }
  return result;
}
