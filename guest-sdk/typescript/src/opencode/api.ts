// OpenCode's HTTP API, reached directly. A TUI is judged against what it says.

import type {
  CheckOptions,
  Duration,
  Events,
  HttpResponse,
  Probe,
  RequestOptions,
  Shape,
  Wait,
} from "../index.ts";
import { milliseconds, seconds, shape, unmet } from "../index.ts";
import { type Look, observe, type Truthy } from "../observation.ts";

/** Starting is the slowest thing that OpenCode does, and suffers most from a loaded machine. */
export const BOOT = { timeout: seconds(120) };
export const EVENTS_PATH = "/api/event";
export const ACTIVE_PATH = "/api/session/active";
export const CONFIG = "home/.config/opencode/opencode.json";

/** How long an answer is trusted while the server reports no event. */
const ANSWER_LIFETIME = milliseconds(100);

const inLocation = (directory: string) => ({ query: { "location[directory]": directory } });

const TOOL_SERVERS = shape.list(shape.object({ status: shape.object({ status: shape.string }) }));
const REPLY_EVENT = shape.object({
  data: shape.object({ sessionID: shape.string, reply: shape.string }),
});

/** The server's word that a permission was answered with `once`, `always` or `reject`. */
interface PermissionReply {
  sessionID: string;
  reply: string;
}

/** Where the SDK's keys differ from a person's, to keep known races out of other probes. */
export interface Workarounds {
  /** Whether an Escape that the TUI forgot is pressed again. */
  repeatEscape: boolean;
  /** Whether resting connections are closed before a prompt or an interrupt. */
  closeOldConnections: boolean;
}

/** A client for the server. Its first call waits until the server is ready. */
export class Api {
  readonly probe: Probe;
  readonly workarounds: Workarounds;
  readonly #replies: PermissionReply[] = [];
  #events: Events | undefined;

  constructor(probe: Probe, workarounds: Workarounds) {
    this.probe = probe;
    this.workarounds = workarounds;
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

  /**
   * Sends a request, and reads the `data` in which OpenCode wraps its answers. Data that lacks the
   * shape that `expect` gives is an error.
   */
  data<T>(method: string, path: string, options: RequestOptions & { expect?: Shape<T> } = {}): T {
    const wrapped = options.expect && shape.object({ data: options.expect });
    const { data } = this.send(method, path, options).json<{ data?: T }>(wrapped);
    if (data === undefined) throw new Error(`the answer to ${method} ${path} has no data`);
    return data;
  }

  /**
   * `probe.eventually` for a look that asks the server. A spinner's every frame wakes a check, and
   * asking that often would slow the server down, so this asks again only after an event or a tenth
   * of a second.
   */
  eventually<T>(check: string, look: Look<T>, options?: CheckOptions & Wait): Truthy<T> {
    let last: { seen: string; at: Duration } | undefined;
    const lookIfStale = (): T => {
      const [hasNews, now] = [this.#takeEvents(), this.probe.now()];
      if (!last || hasNews || now.minus(last.at).seconds >= ANSWER_LIFETIME.seconds) {
        const observation = observe(look);
        if (observation.met) return observation.found;
        last = { seen: observation.seen, at: now };
      }
      return unmet(last.seen);
    };
    return this.probe.eventually(check, lookIfStale, options);
  }

  /** Takes the unread events, and says whether there were any, or may have been. */
  #takeEvents(): boolean {
    for (let any = false; ; any = true) {
      let data: string | undefined;
      try {
        data = this.#events?.next(seconds(0))?.data;
      } catch {
        return true;
      }
      if (data === undefined) return any || !this.#events;
      if (data.includes('"type":"permission.replied"')) {
        const event = JSON.parse(data);
        const misfit = REPLY_EVENT.misfit(event, "event");
        if (misfit) throw new Error(`unexpected JSON, in which ${misfit}`);
        this.#replies.push(event.data);
      }
    }
  }

  /** The answers to permissions so far, oldest first. */
  permissionReplies(): readonly PermissionReply[] {
    this.#takeEvents();
    return this.#replies;
  }

  /** The ids of the sessions that are running. */
  active(): Set<string> {
    return new Set(Object.keys(this.data("GET", ACTIVE_PATH, { expect: shape.object({}) })));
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
      const servers = this.data("GET", "/api/mcp", { ...there, expect: TOOL_SERVERS });
      const connected = servers.filter(({ status }) => status.status === "connected");
      return connected.length >= Object.keys(configured).length || unmet(JSON.stringify(servers));
    };
    this.eventually("tools-connect", look, { expecting: "every tool server to connect" });
  }
}
