// A TUI that is merely slow must not be judged. So time counts against it only while it is calm:
// it follows the server's events, awaits no response, asks nothing new and shows nothing new.

import type { Duration, Probe } from "../index.ts";
import { seconds, unmet } from "../index.ts";
import { EVENTS_PATH } from "./api.ts";
import type { OpenCodeTui } from "./tui.ts";
import type { View } from "./view.ts";

/** Measures how long a TUI has been calm. */
export class Calm {
  readonly #probe: Probe;
  readonly #tui: OpenCodeTui;
  readonly #overdue: Duration;
  #last = "";
  #since = seconds(0);

  /** A request that has gone unanswered for `overdue` no longer counts. */
  constructor(probe: Probe, tui: OpenCodeTui, overdue = seconds(Number.POSITIVE_INFINITY)) {
    this.#probe = probe;
    this.#tui = tui;
    this.#overdue = overdue;
  }

  /** What the TUI shows, and whether it has been calm for a given time. */
  look(): { view: View; calmFor: (period: Duration) => boolean } {
    const now = this.#probe.now();
    const open = this.#tui.wire.connections().flatMap(({ request }) => request ?? []);
    const connected = open.some(({ path, status }) => path === EVENTS_PATH && status === 200);
    const waiting = open.some(
      ({ path, at }) => path !== EVENTS_PATH && now.minus(at).seconds < this.#overdue.seconds,
    );
    const view = this.#tui.view();
    const seen = JSON.stringify([view, this.#tui.lastRequestId()]);
    if (waiting || !connected || seen !== this.#last) this.#since = now;
    this.#last = seen;
    const calm = now.minus(this.#since);
    return { view, calmFor: (period) => calm.seconds >= period.seconds };
  }

  wait(period: Duration): View {
    const look = (): View => {
      const { view, calmFor } = this.look();
      return calmFor(period) ? view : unmet("it is offline, or its requests or screen go on");
    };
    const options = { expecting: "the TUI to be calm", showing: this.#tui };
    return this.#probe.eventually("tui-settles", look, options);
  }
}
