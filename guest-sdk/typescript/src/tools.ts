// Tools that the host serves over MCP at `{mcp_url}`. A call stays open until the probe ends it,
// which holds the target at a known point for as long as a story needs.

import { timeoutOf, type Wait } from "./duration.ts";
import { toHost, toJson } from "./encode.ts";
import { orFail } from "./error.ts";
import { tools } from "./host.ts";

export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON Schema for its arguments. Without one, it takes any object. */
  inputSchema?: object;
}

/** `wit/tools.wit` says what each does. */
export type ToolFault = "refuse" | "stall" | "heal" | "cut" | "forget-sessions" | "restart";

/** The host's tool server. */
export class Tools {
  /** Makes the server fail, or stop failing. */
  inject(fault: ToolFault): void {
    tools.inject(fault);
  }

  /** How many faults a sweep or a trace has planted in calls so far. */
  plantedFaults(): number {
    return tools.plantedFaults();
  }

  /** Offers a tool, best before the target connects. */
  offer(tool: ToolDefinition): Tool {
    tools.offer(toJson(toHost(tool)));
    return new Tool(tool.name);
  }
}

/** A tool on offer. */
export class Tool {
  readonly name: string;

  /** Use `probe.tools.offer`. */
  constructor(name: string) {
    this.name = name;
  }

  /** Takes the oldest call that was not taken yet, or fails `tool-is-called`. */
  nextCall(wait?: Wait): ToolCall {
    const call = orFail("tool-is-called", () => tools.nextCall(this.name, timeoutOf(wait)));
    const { id, arguments: values } = JSON.parse(call);
    return new ToolCall(id, values);
  }
}

/** An open call. Acting on one that has ended or was cancelled throws an error of kind `gone`. */
export class ToolCall {
  /** What the caller passed. */
  readonly arguments: Record<string, unknown>;
  readonly #id: number;

  /** Use `tool.nextCall`. */
  constructor(id: number, values: Record<string, unknown>) {
    this.#id = id;
    this.arguments = values;
  }

  /** Reports progress. The caller hears of it only if it asked to. */
  progress({ done, total, message }: { done: number; total?: number; message?: string }): void {
    tools.progress(this.#id, done, total ?? null, message ?? "");
  }

  /** Ends the call with a result. */
  finish(text: string): void {
    tools.finish(this.#id, text);
  }

  /** Ends the call with a tool error. */
  fail(message: string): void {
    tools.fail(this.#id, message);
  }

  /** Whether the caller has given up on it. */
  isCancelled(): boolean {
    return tools.isCancelled(this.#id);
  }

  /** Waits until the caller gives up on it, or fails `tool-is-cancelled`. */
  waitForCancel(wait?: Wait): void {
    orFail("tool-is-cancelled", () => tools.waitForCancel(this.#id, timeoutOf(wait)));
  }
}
