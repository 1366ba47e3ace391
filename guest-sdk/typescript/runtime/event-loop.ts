// A probe's export is synchronous, and the engine runs its own promise jobs only outside a call.
// So the build lowers `async` onto a replacement `Promise`, whose jobs and timers run here.

export interface Clock {
  now(): number;
  /** May return early. */
  pause(milliseconds: number): void;
}

interface Timer {
  due: number;
  period: number | undefined;
  task: () => void;
  /** Where it was set. */
  origin: Error;
}

export class EventLoop {
  readonly #clock: Clock;
  readonly #timers = new Map<number, Timer>();
  readonly #microtasks: (() => void)[] = [];
  #lastTimer = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Where each timer was set that has not fired yet. */
  get pendingTimers(): Error[] {
    return [...this.#timers.values()].map(({ origin }) => origin);
  }

  queue(task: () => void): void {
    this.#microtasks.push(task);
  }

  schedule(task: () => void, milliseconds: number, repeat: boolean): number {
    const delay = Math.max(milliseconds || 0, 0);
    const period = repeat ? Math.max(delay, 1) : undefined;
    this.#timers.set(++this.#lastTimer, {
      due: this.#clock.now() + delay,
      period,
      task,
      origin: new Error(),
    });
    return this.#lastTimer;
  }

  cancel(timer: number): void {
    this.#timers.delete(timer);
  }

  /** Runs jobs and timers until `done`, or until there are none. Returns whether it is done. */
  runUntil(done: () => boolean): boolean {
    for (this.#drain(); !done(); this.#drain()) {
      if (!this.#fireEarliest()) return false;
    }
    return true;
  }

  #drain(): void {
    while (this.#microtasks.length > 0) {
      for (const task of this.#microtasks.splice(0)) task();
    }
  }

  #fireEarliest(): boolean {
    const [earliest] = [...this.#timers].sort(([, a], [, b]) => a.due - b.due);
    if (!earliest) return false;
    const [id, timer] = earliest;
    while (this.#clock.now() < timer.due) this.#clock.pause(timer.due - this.#clock.now());
    if (timer.period === undefined) this.#timers.delete(id);
    else timer.due = this.#clock.now() + timer.period;
    timer.task();
    return true;
  }
}
