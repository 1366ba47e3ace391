// OpenCode's HTTP API on the clean path. It is the truth against which a TUI is judged.

import type { Events, HttpResponse, Probe, RequestOptions } from "../index.ts";
import { seconds, unmet } from "../index.ts";

/** Starting is the slowest thing that OpenCode does, and suffers most from a loaded machine. */
export const BOOT = { timeout: seconds(120) };
export const EVENTS_PATH = "/api/event";
export const ACTIVE_PATH = "/api/session/active";
export const CONFIG = "home/.config/opencode/opencode.json";

const inLocation = (directory: string) => ({ query: { "location[directory]": directory } });

/** A client for the server. Its first call waits until the server is ready. */
export class Api {
  readonly probe: Probe;
  #events: Events | undefined;

  constructor(probe: Probe) {
    this.probe = probe;
  }

  /**
   * Waits for the server, then follows its events, so that they are on the timeline and wake the
   * probe's checks.
   */
  connect(): void {
    if (this.#events) return;
    this.probe.server.waitReady(BOOT);
    this.#events = this.probe.http.follow(EVENTS_PATH);
  }

  disconnect(): void {
    this.#events?.unfollow();
    this.#events = undefined;
  }

  /** Sends a request. Any status but a success is an error. */
  send(method: string, path: string, options?: RequestOptions): HttpResponse {
    this.connect();
    return this.probe.http.send(method, path, options).success();
  }

  /** Sends a request, and reads the `data` in which OpenCode wraps its answers. */
  data<T>(method: string, path: string, options?: RequestOptions): T {
    const { data } = this.send(method, path, options).json<{ data?: T }>();
    if (data === undefined) throw new Error(`the answer to ${method} ${path} has no data`);
    return data;
  }

  /** The ids of the sessions that are running. */
  active(): Set<string> {
    return new Set(Object.keys(this.data<object>("GET", ACTIVE_PATH)));
  }

  /** Makes the server drop all that it holds for a directory. */
  evictLocation(directory: string): void {
    this.send("DELETE", "/api/debug/location", inLocation(directory));
  }

  /** Makes the server load a directory, and waits until its tool servers are connected. */
  loadLocation(directory: string): void {
    const there = inLocation(directory);
    this.send("GET", "/api/location", there);
    this.send("GET", "/api/agent", there);
    const configured = JSON.parse(this.probe.workspace.readText(CONFIG)).mcp?.servers ?? {};
    const look = (): true => {
      const servers = this.data<{ status: { status: string } }[]>("GET", "/api/mcp", there);
      const connected = servers.filter(({ status }) => status.status === "connected");
      return connected.length >= Object.keys(configured).length || unmet(JSON.stringify(servers));
    };
    this.probe.eventually("tools-connect", look, { expecting: "every tool server to connect" });
  }
}
