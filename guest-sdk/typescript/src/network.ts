// The wire between one TUI and the server, where most of their bugs come from. Faults apply to the
// whole wire, to some connections, or to a single request.

import { type Duration, timeoutOf, toMillis, type Wait } from "./duration.ts";
import { fromHost, parseRecord, parseRecords, toHost, toJson } from "./encode.ts";
import { orFail } from "./error.ts";
import { network } from "./host.ts";

/** The state of a whole wire. */
export interface Conditions {
  /** Resets new connections at once. */
  refuse?: boolean;
  /** Towards the server. */
  up?: Flow;
  /** Towards the TUI. */
  down?: Flow;
  /** Either way, except for what `up` or `down` sets. */
  both?: Flow;
}

/** What happens to the bytes that go one way. Their order is always kept. */
export interface Flow {
  latency?: Duration;
  /** A seeded extra delay of up to this long. */
  jitter?: Duration;
  /** Limits each connection's rate. */
  bytesPerSecond?: number;
  /** Delivers in writes of at most this size. */
  sliceBytes?: number;
  /** Holds all bytes and closes. They arrive once it is lifted. */
  blackhole?: boolean;
  /** Closes a connection once this many more bytes have crossed it. */
  closeAfterBytes?: number;
  /** Passes a close on only after this long. */
  closeDelay?: Duration;
}

/** Selects requests; `{}` selects all. A path must match as a whole, without its query. */
export interface Pattern {
  method?: string;
  /** `*` stands for any characters but `/`. */
  path?: string;
  /** A regular expression in the syntax of Rust's `regex`. */
  pathRegex?: string;
}

/** A fault for the next request that matches. */
export type Trigger = {
  match: Pattern;
  /** Lets this many matching requests pass first. */
  skip?: number;
  /** Hits this many requests instead of one. */
  times?: number;
} & (
  | {
      /** Keeps the request from the server, or the response from the TUI, until it is released. */
      action: "hold-request" | "hold-response";
      /** Ends the hold by itself after this long. */
      hold?: Duration;
    }
  | {
      /** Closes the connection before the server sees the request, or once it begins to answer. */
      action: "drop-request" | "drop-response";
    }
  | {
      /** Answers in the server's place. */
      action: "status";
      status: number;
      body?: string;
    }
);

/** A request that the TUI made, as it was when the probe read it. */
export interface WireRequest {
  /** Counts from 1 for each TUI. */
  id: number;
  /** The id of the connection that carried it. */
  connection: number;
  method: string;
  /** Without its query. */
  path: string;
  /** Without its `?`. */
  query: string | undefined;
  /** When it began, on the clock of `probe.now`. */
  at: Duration;
  /** Set once the head of a response has been passed on to the TUI. */
  status: number | undefined;
  /** A stream is always `responding`. A request has `failed` if its connection ended first. */
  state: "pending" | "responding" | "done" | "failed";
}

export interface Connection {
  id: number;
  muted: boolean;
  /** How many bytes wait in the proxy. */
  heldBytes: number;
  /** The request in progress. */
  request: WireRequest | undefined;
}

/** One TUI's wire. */
export class Wire {
  readonly #tui: number;

  /** Use `tui.wire`. */
  constructor(tui: number) {
    this.#tui = tui;
  }

  /** Replaces the conditions, for open connections and new ones. */
  setConditions({ refuse, up, down, both }: Conditions): void {
    const flows = { up: toHost({ ...both, ...up }), down: toHost({ ...both, ...down }) };
    network.setConditions(this.#tui, toJson({ refuse, ...flows }));
  }

  /** Cuts every connection and refuses new ones until {@link heal}. */
  partition(): void {
    this.setConditions({ refuse: true });
    this.reset();
  }

  /** Clears the conditions and unmutes every connection. Triggers stay armed. */
  heal(): void {
    network.heal(this.#tui);
  }

  /**
   * Closes the connections whose request in progress matches, or all of them, losing the bytes
   * that they hold. Returns how many.
   */
  cut(pattern: Pattern = {}): number {
    return network.cut(this.#tui, toJson(toHost(pattern)), false);
  }

  /** As {@link cut}, but with RST instead of FIN. */
  reset(pattern: Pattern = {}): number {
    return network.cut(this.#tui, toJson(toHost(pattern)), true);
  }

  /** Holds all bytes of the matching connections until {@link heal}. Returns how many. */
  mute(pattern: Pattern = {}): number {
    return network.mute(this.#tui, toJson(toHost(pattern)));
  }

  /**
   * Closes the keep-alive connections that have rested between two requests for at least `idle`. No
   * request is lost. Returns how many.
   */
  closeIdle(idle: Duration): number {
    return network.closeIdle(this.#tui, toMillis(idle));
  }

  /** Arms a fault for requests that have not begun yet. The oldest armed trigger wins. */
  arm(trigger: Trigger): Armed {
    const document = toJson(toHost({ ...trigger, match: toHost(trigger.match) }));
    return new Armed(network.arm(this.#tui, document));
  }

  /** The requests with an id above `after`, oldest first. The host remembers the latest 4096. */
  requests(after = 0): WireRequest[] {
    return parseRecords(network.requests(this.#tui, after));
  }

  /** The open connections. */
  connections(): Connection[] {
    return parseRecords<Connection>(network.connections(this.#tui)).map((connection) => ({
      ...connection,
      request: connection.request && fromHost<WireRequest>(connection.request),
    }));
  }
}

/** An armed trigger. One that never fires is a warning in the run's result. */
export class Armed {
  readonly #id: number;

  /** Use `wire.arm`. */
  constructor(id: number) {
    this.#id = id;
  }

  /**
   * Waits until it has taken effect, and returns the first request that it hit. For a fault on the
   * response, that is once the server has answered. Fails `request-is-sent`.
   */
  waitForHit(wait?: Wait): WireRequest {
    return parseRecord(
      orFail("request-is-sent", () => network.waitForHit(this.#id, timeoutOf(wait))),
    );
  }

  /** Lets what it holds go on, and disarms it. */
  release(): void {
    network.release(this.#id);
  }

  /** Closes the connections that it holds, losing what they held, and disarms it. */
  abort(): void {
    network.abort(this.#id);
  }
}
