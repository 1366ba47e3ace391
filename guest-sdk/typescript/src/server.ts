import type { Exit as HostExit } from "probehost:probe/server@1.3.0";
import { timeoutOf, type Wait } from "./duration.ts";
import { parseRecord, toJson } from "./encode.ts";
import { orFail } from "./error.ts";
import { server } from "./host.ts";

/** A signal's name, without `SIG`. */
export type Signal = "TERM" | "KILL" | "INT" | "HUP" | "STOP" | "CONT" | (string & {});

/** How a process ended: with a code, or by the signal of this number. */
export type Exit = { code: number; signal?: never } | { signal: number; code?: never };

export const toExit = ({ tag, val }: HostExit): Exit =>
  tag === "code" ? { code: val } : { signal: val };

/** Additions to one of the target's commands. Arguments and values may hold its placeholders. */
export interface Start {
  /** A variant of the command that the target file names. */
  variant?: string;
  args?: readonly string[];
  env?: Readonly<Record<string, string>>;
}

export interface ServerStatus {
  state: "stopped" | "starting" | "ready" | "paused";
  /** How often it has been started. */
  starts: number;
  /** How it ended, if it has. */
  exit: Exit | undefined;
}

/**
 * The target's server process. It keeps its port and its files across restarts. An exit that the
 * probe neither caused with `stop` nor announced ends the run.
 */
export class Server {
  /** Starts it without waiting, so that a TUI can start beside it. */
  start(options: Start = {}): void {
    server.start(toJson(options));
  }

  /**
   * Waits for the target's readiness check. Running out is an error on the first start, and fails
   * `server-restarts` on a later one.
   */
  waitReady(wait?: Wait): void {
    orFail("server-restarts", () => server.waitReady(timeoutOf(wait)));
  }

  /** Sends a signal and waits for the exit, or fails `server-stops`. */
  stop(signal: Signal, wait?: Wait): Exit {
    return toExit(orFail("server-stops", () => server.stop(signal, timeoutOf(wait))));
  }

  /** Freezes it until {@link resume}. */
  pause(): void {
    this.signal("STOP");
  }

  resume(): void {
    this.signal("CONT");
  }

  /** Sends a signal to its process group. */
  signal(signal: Signal): void {
    server.signal(signal);
  }

  /** Announces that it may exit. */
  expectExit(): void {
    server.expectExit();
  }

  status(): ServerStatus {
    return parseRecord(server.status());
  }
}
