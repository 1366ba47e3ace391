// A scripted model at `{llm_url}`, so that the target does the same thing on every run. The host
// plays a script by itself, and gates hold a reply at a known point until the probe lets it go.

import { type Duration, timeoutOf, type Wait } from "./duration.ts";
import { parseRecord, parseRecords, toHost, toJson } from "./encode.ts";
import { orFail } from "./error.ts";
import { llm } from "./host.ts";

/** A reply, step by step. One that just runs out ends normally. */
export type Script = readonly ScriptStep[];

/** The ways in which every provider fails. */
export type Trouble = "rate-limit" | "server" | "overloaded" | "context-overflow";

export type ScriptStep =
  /** One chunk. */
  | { text: string }
  | { reasoning: string }
  /** A call, with a fresh id unless one is given. A string as `arguments` is sent as it is. */
  | { toolCall: { name: string; arguments: object | string; id?: string } }
  /** Has the agent run a command, through the shell tool that its target file names. */
  | { shell: string }
  /** Has the agent read a file. It gets the path as it is, here and in the next two steps. */
  | { read: string }
  /** Has the agent create or replace a file. */
  | { write: { path: string; content: string } }
  /** Has the agent edit a file. Some agents take only whole lines; see `agent.tool`. */
  | { edit: { path: string; old: string; new: string } }
  /** Calls one of the probe's own tools, by the name that the agent gives it. */
  | { mcpCall: { name: string; arguments: object } }
  /** Continues the last call's arguments, so that a gate can stand inside them. */
  | { arguments: string }
  /** Holds the reply until the gate is open. */
  | { gate: Gate }
  /** Plays a gate, a delay or a failure of the stream half way through the next text or call. */
  | { midway: ScriptStep }
  /** Paces the stream. */
  | { delay: Duration }
  /** Reports this as the size of the request, which can bring on a compaction. It goes first. */
  | { inputTokens: number }
  /** Ends with this reason, such as `stop` or `length`. */
  | { finish: string }
  /** Fails the request. Only gates and delays may come before it. */
  | { status: { code: number; headers?: Readonly<Record<string, string>>; body?: string } }
  /** Fails the request as the wire's provider would. Only gates and delays may come before it. */
  | { error: Trouble }
  /** Ends the stream with the provider's error event. */
  | { streamError: Trouble }
  /** Sends this as an event's data, well formed or not. */
  | { raw: string }
  /** Breaks the connection. */
  | "cut"
  /** Ends the body cleanly, with no finish reason. */
  | "end"
  /** Sends nothing more. As the first step, it stalls before the headers. */
  | "stall"
  /** Hands the request to `llm.nextRequest`. */
  | "manual";

/** A request must meet every condition. Texts match if they are contained. */
export interface RouteMatch {
  lastMessage?: string;
  /** Such as `user` or `tool`. */
  lastRole?: string;
  lastUserMessage?: string;
  firstUserMessage?: string;
  anyMessage?: string;
  /** One of the instructions. */
  systemMessage?: string;
  model?: string;
  /** How many replies have called tools since the user's last message. */
  rounds?: number;
  /** Whether the target file knows it as a side call. */
  sideCall?: boolean;
  /** Whether the reply must be a JSON document. */
  wantsJson?: boolean;
  headers?: Readonly<Record<string, string>>;
  /** The request offers a tool of this name. */
  tool?: string;
  /** The request offers some tool, or none. */
  hasTools?: boolean;
}

export interface Route {
  /** Without it, every request matches. */
  match?: RouteMatch;
  script: Script;
  /** Removes the route after this many requests. */
  times?: number;
}

/** Names a route, for `llm.unroute`. */
export type RouteId = number & { readonly brand: "route" };

/** A request that the target made, as it was when the probe read it. */
export interface ModelRequest {
  /** Counts from 1. */
  id: number;
  /** When it arrived, on the clock of `probe.now`. */
  at: Duration;
  dialect: "chat" | "responses" | "messages" | "gemini";
  /** Whether the target file knows it as no part of the conversation. */
  sideCall: boolean;
  /** The route that matched, if any. */
  route: RouteId | undefined;
  model: string;
  stream: boolean;
  headers: Record<string, string>;
  /** The names of the tools that it offered. */
  tools: string[];
  /** How many messages the conversation has. */
  messages: number;
  lastRole: string;
  lastMessage: string;
  state: "playing" | "done" | "hung-up";
  /** What a sweep or a trace did to its reply, such as `cut`. */
  fault: string | undefined;
}

export const toSteps = (script: Script): unknown[] =>
  script.map((step) => {
    if (typeof step === "string") return step;
    if ("midway" in step) return { midway: toSteps([step.midway])[0] };
    return "gate" in step ? { gate: step.gate.name } : toHost(step);
  });

/** The model. A request that no route matches is refused, and is a warning in the run's result. */
export class Llm {
  /** Adds a route. The newest one that matches a request wins. */
  route({ match = {}, script, times }: Route): RouteId {
    return llm.route(toJson({ match: toHost(match), script: toSteps(script), times })) as RouteId;
  }

  /** Removes a route. Replies that are playing go on. */
  unroute(route: RouteId): void {
    llm.unroute(route);
  }

  /** The gate of this name. Gates begin closed. */
  gate(name: string): Gate {
    return new Gate(name);
  }

  /** Takes the oldest request that has reached a `"manual"` step, or fails `model-is-asked`. */
  nextRequest(wait?: Wait): ModelRequest {
    return parseRecord(orFail("model-is-asked", () => llm.nextRequest(timeoutOf(wait))));
  }

  /** Plays more steps of a manual reply. It stays open until a step such as `finish` ends it. */
  answer(request: ModelRequest, script: Script): void {
    llm.answer(request.id, toJson(toSteps(script)));
  }

  /** The requests with an id above `after`, oldest first. The host remembers the latest 1024. */
  requests(after = 0): ModelRequest[] {
    return parseRecords(llm.requests(after));
  }

  /** The same, up to `most` at a time and fewer if they are large. Only the last page is empty. */
  requestPage(after: number, most: number): ModelRequest[] {
    return parseRecords(llm.requestPage(after, most));
  }

  /** A request's whole body, which the host keeps for the latest 16. */
  requestBody<T = unknown>(request: ModelRequest): T {
    return JSON.parse(llm.requestBody(request.id));
  }
}

export interface GateStatus {
  open: boolean;
  /** How many replies ever reached it. */
  reached: number;
  /** How many are held now. */
  waiting: number;
  /** How many lost their client while held. */
  hungUp: number;
}

/** A named point in a script, at which replies wait while it is closed. */
export class Gate {
  readonly name: string;

  /** Use `probe.llm.gate`. */
  constructor(name: string) {
    this.name = name;
  }

  /** Lets replies pass, now and later. */
  open(): void {
    llm.openGate(this.name);
  }

  /** Holds later replies again. */
  close(): void {
    llm.closeGate(this.name);
  }

  status(): GateStatus {
    return parseRecord(llm.gateStatus(this.name));
  }

  /** Waits until a reply is held here or, if it is open, has come by. Fails `model-is-asked`. */
  waitUntilReached(wait?: Wait): void {
    orFail("model-is-asked", () => llm.waitForGate(this.name, timeoutOf(wait)));
  }

  /**
   * Waits until a held reply has lost its client and no other is held here. Fails
   * `model-request-ends`.
   */
  waitForHangUp(wait?: Wait): void {
    orFail("model-request-ends", () => llm.waitForHangUp(this.name, timeoutOf(wait)));
  }
}
