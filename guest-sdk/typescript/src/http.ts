// A direct connection to the server. No fault applies to it, so it shows the server's true state.

import type * as host from "probehost:probe/http@1.3.0";
import { type Duration, timeoutOf, toMillis, type Wait } from "./duration.ts";
import { toBytes, toJson } from "./encode.ts";
import { orFail, ProbeError } from "./error.ts";
import { http } from "./host.ts";
import type { Shape } from "./shape.ts";

export interface RequestOptions extends Wait {
  /** Added to the path's query, with percent-encoding. */
  query?: Readonly<Record<string, string>>;
  /** Added to the target's own headers, replacing those of the same name. */
  headers?: Readonly<Record<string, string>>;
  body?: string | Uint8Array;
  /** A body to send as JSON, with its content type. */
  json?: unknown;
}

/**
 * A client for the target's server, and no other. A path begins with `/`. Any status is a response.
 * A request that gets no answer in time fails `server-answers`.
 */
export class Http {
  send(method: string, path: string, options: RequestOptions = {}): HttpResponse {
    const request = toRequest(method, path, options);
    const response = orFail("server-answers", () => http.send(request, timeoutOf(options)));
    return new HttpResponse(`${method} ${request.path}`, response);
  }

  get(path: string, options?: RequestOptions): HttpResponse {
    return this.send("GET", path, options);
  }

  post(path: string, options?: RequestOptions): HttpResponse {
    return this.send("POST", path, options);
  }

  delete(path: string, options?: RequestOptions): HttpResponse {
    return this.send("DELETE", path, options);
  }

  /**
   * Opens a stream of server-sent events. Each goes on the timeline and wakes the probe's checks,
   * whether or not it is read.
   */
  follow(path: string, options: RequestOptions & { method?: string } = {}): Events {
    const request = toRequest(options.method ?? "GET", path, options);
    return new Events(orFail("server-answers", () => http.follow(request, timeoutOf(options))));
  }
}

function toRequest(method: string, path: string, options: RequestOptions): host.Request {
  const query = Object.entries(options.query ?? {})
    .map((pair) => pair.map(encodeURIComponent).join("="))
    .join("&");
  const headers = Object.entries(options.headers ?? {});
  const isJson = options.json !== undefined;
  if (isJson && !headers.some(([name]) => name.toLowerCase() === "content-type")) {
    headers.push(["content-type", "application/json"]);
  }
  return {
    method,
    path: query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path,
    headers,
    body: toBytes(isJson ? toJson(options.json) : (options.body ?? "")),
  };
}

/** The server's answer. */
export class HttpResponse {
  readonly status: number;
  readonly bytes: Uint8Array;
  readonly #request: string;
  readonly #headers: [string, string][];

  /** Use `probe.http`. */
  constructor(request: string, { status, headers, body }: host.Response) {
    this.status = status;
    this.bytes = body;
    this.#request = request;
    this.#headers = headers;
  }

  /** Whether the status is 2xx. */
  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** The first header of this name, in any case. */
  header(name: string): string | undefined {
    return this.#headers.find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
  }

  text(): string {
    return new TextDecoder().decode(this.bytes);
  }

  /** The body as JSON. One that lacks `shape` is an error; without that, nothing checks the type. */
  json<T = unknown>(shape?: Shape<T>): T {
    let body: unknown;
    try {
      body = JSON.parse(this.text());
    } catch {
      throw this.#unexpected(" with a body that is not JSON");
    }
    const misfit = shape?.misfit(body, "body");
    if (misfit) throw this.#unexpected(` with unexpected JSON, in which ${misfit}`);
    return body as T;
  }

  /** Makes any status but 2xx an error. It is not a failure, since the request may be at fault. */
  success(): this {
    if (!this.ok) throw this.#unexpected("");
    return this;
  }

  #unexpected(how: string): Error {
    const excerpt = this.text().slice(0, 500);
    return new ProbeError("other", `${this.#request} answered ${this.status}${how}: ${excerpt}`);
  }
}

export interface ServerEvent {
  /** Its `event` field. */
  name: string;
  id: string;
  data: string;
}

/** An open stream of server-sent events. */
export class Events {
  readonly #id: number;

  /** Use `probe.http.follow`. */
  constructor(id: number) {
    this.#id = id;
  }

  /**
   * Takes the oldest unread event, or `undefined` if none arrives within `timeout`. Once the stream
   * has ended and is read to its end, it throws an error of kind `gone`.
   */
  next(timeout: Duration): ServerEvent | undefined {
    return http.nextEvent(this.#id, toMillis(timeout)) ?? undefined;
  }

  /** Closes the stream. */
  unfollow(): void {
    http.unfollow(this.#id);
  }
}
