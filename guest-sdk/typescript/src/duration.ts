/** A length of time. A bare number could be read as seconds or milliseconds, so no API takes one. */
export class Duration {
  readonly #milliseconds: number;

  /** Use {@link milliseconds}, {@link seconds} or {@link minutes}. */
  constructor(milliseconds: number) {
    if (!(milliseconds >= 0)) throw new RangeError(`${milliseconds} ms is not a length of time`);
    this.#milliseconds = milliseconds;
  }

  get milliseconds(): number {
    return this.#milliseconds;
  }

  get seconds(): number {
    return this.#milliseconds / 1000;
  }

  /** The difference, or zero if `other` is longer. */
  minus(other: Duration): Duration {
    return new Duration(Math.max(this.#milliseconds - other.#milliseconds, 0));
  }

  toString(): string {
    return `${Math.floor(this.#milliseconds) / 1000} s`;
  }

  toJSON(): string {
    return this.toString();
  }
}

export const milliseconds = (count: number): Duration => new Duration(count);
export const seconds = (count: number): Duration => new Duration(count * 1000);
export const minutes = (count: number): Duration => new Duration(count * 60_000);

/**
 * How long a wait lasts unless told otherwise. It is generous because only a failing run waits that
 * long, while a tight one would raise false alarms on a loaded machine.
 */
export const DEFAULT_TIMEOUT = seconds(30);

/** The last argument of everything that waits. */
export interface Wait {
  /** The default is {@link DEFAULT_TIMEOUT}. */
  timeout?: Duration;
}

/** The host's `millis`. It rounds up, so that a short wait never becomes no wait. */
export function toMillis(duration: Duration): number {
  return Math.min(Math.ceil(duration.milliseconds), 2 ** 32 - 1);
}

export const timeoutOf = (wait: Wait | undefined): number =>
  toMillis(wait?.timeout ?? DEFAULT_TIMEOUT);
