// Starting and restarting OpenCode, with default replies for the requests that a probe does not script.

import type { Launch, Probe, RouteMatch, Signal, Start, Tool, ToolDefinition } from "../index.ts";
import { expectEqual } from "../index.ts";
import { Api, CONFIG, type Workarounds } from "./api.ts";
import { openTui, openTuiOnNewRoot } from "./boot.ts";
import { Session } from "./session.ts";
import type { OpenCodeTui } from "./tui.ts";

const TUI_CONFIG = "home/.config/opencode/cli.json";

const STOCK_REPLIES: [RouteMatch, string][] = [
  [{ lastRole: "tool" }, "Done."],
  [{ lastUserMessage: "<subagent " }, "The subagent has reported back."],
  [{ lastUserMessage: "The server restarted" }, "Carrying on."],
  [{ hasTools: false }, "Scripted title"],
];

/** Merges a patch into `opencode.json`. Call it before {@link OpenCode.start}. */
export function configure(probe: Probe, patch: object): void {
  probe.workspace.mergeJson(CONFIG, patch);
}

/**
 * Makes one action, such as `shell`, ask for permission. All others stay allowed. Call it before
 * {@link OpenCode.start}.
 */
export function askBefore(probe: Probe, action: string): void {
  const allowAll = { action: "*", resource: "*", effect: "allow" };
  configure(probe, { permissions: [allowAll, { action, resource: "*", effect: "ask" }] });
}

/**
 * Offers a tool that the probe answers. The model knows it as `fixture_NAME`. Call it before
 * {@link OpenCode.start}.
 */
export function offerTool(probe: Probe, tool: ToolDefinition): Tool {
  const url = probe.workspace.expand("{mcp_url}");
  const fixture = { type: "remote", url, codemode: false, oauth: false };
  configure(probe, { mcp: { servers: { fixture } } });
  return probe.tools.offer(tool);
}

/**
 * Lets subagents start their own, down to `depth` levels below a root. Call it before
 * {@link OpenCode.start}.
 */
export function nestSubagents(probe: Probe, depth: number): void {
  const permissions = [{ action: "subagent", resource: "*", effect: "allow" }];
  configure(probe, {
    experimental: { subagent_depth: depth },
    agents: { general: { permissions } },
  });
}

/** How to start OpenCode. The {@link Workarounds} are on unless they are turned off here. */
export interface StartOptions extends Partial<Workarounds> {
  /** Runs the managed service, which resumes its sessions after a restart. */
  service?: boolean;
  /** Saves a sweep time: no animations, and no optimising compiler in the server's runtime. */
  frugal?: boolean;
  /** Turns on the snapshots that undo needs, which the target file turns off. */
  snapshots?: boolean;
}

/**
 * A running OpenCode server.
 *
 * Its model gives a short reply to a tool's result, a subagent's report, the notice of a restart
 * and a request for a title. A probe's own routes are newer, so they win.
 */
export class OpenCode {
  readonly api: Api;
  readonly #start: Start;

  private constructor(probe: Probe, start: Start, workarounds: Workarounds) {
    this.api = new Api(probe, workarounds);
    this.#start = start;
  }

  /** Starts the server without waiting for it. */
  static start(probe: Probe, options: StartOptions = {}): OpenCode {
    const { service, frugal, snapshots, repeatEscape = true, closeOldConnections = true } = options;
    if (snapshots) configure(probe, { snapshots });
    for (const [match, text] of STOCK_REPLIES) probe.llm.route({ match, script: [{ text }] });
    const start: Start = service ? { variant: "service" } : {};
    if (frugal) {
      probe.workspace.mergeJson(TUI_CONFIG, { animations: false });
      start.env = { BUN_JSC_useDFGJIT: "0" };
    }
    probe.server.start(start);
    return new OpenCode(probe, start, { repeatEscape, closeOldConnections });
  }

  /** Ends the server with a signal, starts it again on the same data, and waits until it is ready. */
  restart(signal: Signal): void {
    this.api.disconnect();
    this.api.probe.server.stop(signal);
    this.api.probe.server.start(this.#start);
    this.api.connect();
  }

  /** Creates a session with no parent, in the project folder. */
  createRoot(title: string): Session {
    return Session.create(this.api, title);
  }

  /** The latest sessions with no parent, newest first. */
  roots(): Session[] {
    return Session.roots(this.api);
  }

  /** Starts a TUI, on its home screen unless `args` say otherwise, and waits until it is connected. */
  openTui(options: Launch = {}): OpenCodeTui {
    return openTui(this.api, options);
  }

  /** Starts a TUI that shows a new root. */
  openTuiOnNewRoot(title: string): { tui: OpenCodeTui; root: Session } {
    return openTuiOnNewRoot(this.api, title);
  }

  /** Waits until exactly these sessions are running, or fails `server-settles`. */
  waitForActive(sessions: readonly Session[]): void {
    const expected = new Set(sessions.map(({ id }) => id));
    const titles = JSON.stringify(sessions.map(({ title }) => title));
    this.api.eventually("server-settles", () => expectEqual(this.api.active(), expected), {
      expecting: `the active sessions to be ${titles}`,
    });
  }
}
