// Any coding agent, driven by what its target file says of it.

import { noteUse } from "./check.ts";
import { timeoutOf, type Wait } from "./duration.ts";
import { parseRecord, parseRecords, toHost, toJson } from "./encode.ts";
import { orFail } from "./error.ts";
import { agent } from "./host.ts";
import { type Script, toSteps } from "./llm.ts";
import { type Exit, toExit } from "./server.ts";
import { type Launch, Tui } from "./terminal.ts";

/** What an agent may lack. */
export type Ability =
  | AgentTool
  | "approval"
  | "interrupt"
  | "exit"
  | "resume"
  | "mcp"
  | "compact"
  | "headless"
  | "json";

/** The agent's own tools that a target file can describe. */
export type AgentTool = "shell" | "read" | "write" | "edit";

/** What the target file says of one of those. */
export interface ToolInfo {
  /** Its name in the agent's requests. */
  name: string;
  /** Whether the agent asks before a call runs. */
  asks: boolean;
  /** Whether the tool gets a patch, so that its texts must be whole lines. */
  takesLines: boolean;
  /** A text that its result holds only if it succeeded. */
  success: string | undefined;
}

/** A message of the conversation, in the same form for every wire. */
export interface Message {
  /** `system`, `developer`, `user`, `assistant` or `tool`. */
  role: string;
  text: string;
  /** The tools that it calls. The arguments are JSON, unless the model or the agent broke them. */
  calls: { id: string; name: string; arguments: string }[];
  /** The id of the call whose result it is. */
  answers: string | undefined;
}

/** The target, as an agent. */
export class Agent {
  /** Whether it has an ability. A no is also a warning in the run's result. */
  offers(ability: Ability): boolean {
    return agent.offers(ability);
  }

  /** Describes a tool, which the agent must offer. */
  tool(tool: AgentTool): ToolInfo {
    return parseRecord(agent.describeTool(tool));
  }

  /** Starts it, with its server if it has one, and waits until it is idle. Offer tools before this. */
  start(options: Launch = {}, wait?: Wait): Session {
    const launch = toJson(toHost(options));
    return new Session(orFail("agent-starts", () => agent.start(launch, timeoutOf(wait))));
  }

  /** The conversation as the model last saw it. */
  conversation(): Message[] {
    return parseRecords(agent.conversation());
  }
}

/** An agent in its terminal. */
export class Session {
  readonly tui: Tui;
  readonly #id: number;

  /** Use `probe.agent.start`. */
  constructor(id: number) {
    this.#id = id;
    this.tui = new Tui(id);
  }

  #act<T>(check: string, act: (tui: number, timeout: number) => T, wait?: Wait): T {
    noteUse(this.tui);
    return orFail(check, () => act(this.#id, timeoutOf(wait)));
  }

  /**
   * Sends a prompt. The first script answers it, and each later one answers the results of the calls
   * before it. Fails `prompt-is-taken`.
   */
  prompt(text: string, replies: readonly Script[], wait?: Wait): void {
    const scripts = toJson(replies.map(toSteps));
    this.#act("prompt-is-taken", (tui, timeout) => agent.prompt(tui, text, scripts, timeout), wait);
  }

  /** What its screen says now. */
  state(): "idle" | "busy" | "asking" {
    return JSON.parse(agent.readState(this.#id));
  }

  /** Waits until a turn is going on. Fails `agent-is-busy`. */
  waitBusy(wait?: Wait): void {
    this.#act("agent-is-busy", agent.waitBusy, wait);
  }

  /** Waits until the turn is over. Fails `agent-becomes-idle`. */
  waitIdle(wait?: Wait): void {
    this.#act("agent-becomes-idle", agent.waitIdle, wait);
  }

  /** Waits until it asks whether a call may run. Fails `approval-is-asked`. */
  waitForApproval(wait?: Wait): void {
    this.#act("approval-is-asked", agent.waitForApproval, wait);
  }

  /** Waits for that question, and says yes. Fails `approval-is-asked`. */
  approve(wait?: Wait): void {
    this.#act("approval-is-asked", agent.approve, wait);
  }

  /** Waits for that question, and says no. Fails `approval-is-asked`. */
  refuse(wait?: Wait): void {
    this.#act("approval-is-asked", agent.refuse, wait);
  }

  /** Waits until it is busy, and stops the turn. Fails `agent-is-busy`. */
  interrupt(wait?: Wait): void {
    this.#act("agent-is-busy", agent.interrupt, wait);
  }

  /** Starts it again on its latest conversation. Fails `agent-starts`. */
  resume(wait?: Wait): void {
    this.#act("agent-starts", agent.resume, wait);
  }

  /** Presses the keys that make an idle agent compact its history, and does not wait for that. */
  compact(wait?: Wait): void {
    this.#act("agent-compacts", agent.compact, wait);
  }

  /** Leaves it as a user would, and waits for its end. Fails `agent-exits`. */
  exit(wait?: Wait): Exit {
    return toExit(this.#act("agent-exits", agent.exit, wait));
  }
}
