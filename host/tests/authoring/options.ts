// The probe that typescript.rs runs against the toy agent. It gives the host every option that the
// SDK's types allow. `Required` makes a new option a type error until it is added here.

import {
  type Command,
  type Conditions,
  type DiskTrigger,
  defineProbe,
  type Flow,
  type Launch,
  milliseconds,
  type Pattern,
  type ProbeError,
  type Route,
  type RouteMatch,
  type Script,
  type SnapshotOptions,
  type Start,
  seconds,
  type ToolDefinition,
} from "@probehost/sdk";

const time = milliseconds(1);
const more = { args: [], env: { SOME_NAME: "1" } };
const start: Required<Start> = { ...more, variant: "plain" };
const launch = (name: string): Required<Launch> => ({
  ...start,
  name,
  columns: 80,
  rows: 24,
  sweep: false,
  runsCommands: true,
  mayExit: true,
  keyboard: "kitty",
});
const command: Required<Omit<Command, "prompt">> = { ...start, json: false };
const flow: Required<Flow> = {
  latency: time,
  jitter: time,
  bytesPerSecond: 1,
  sliceBytes: 1,
  blackhole: true,
  closeAfterBytes: 1,
  closeDelay: time,
};
const conditions: Required<Conditions> = { refuse: true, up: flow, down: flow, both: flow };
const pattern: Required<Pattern> = { method: "GET", path: "/", pathRegex: "/" };
const match: Required<RouteMatch> = {
  lastMessage: "a",
  lastRole: "user",
  lastUserMessage: "a",
  firstUserMessage: "a",
  anyMessage: "a",
  systemMessage: "a",
  model: "a",
  rounds: 1,
  sideCall: false,
  wantsJson: false,
  headers: { "x-Some": "a" },
  tool: "a",
  hasTools: true,
};
const tool: Required<ToolDefinition> = { name: "a", description: "A.", inputSchema: {} };
const fault: Required<DiskTrigger> = { action: "io-error", call: "sync", path: "tmp", skip: 1 };
const snapshot: Required<SnapshotOptions> = {
  styles: true,
  cursor: true,
  masks: [/\d/],
  timeout: seconds(30),
};

export default defineProbe({
  name: "options",
  summary: "The host takes every option of the SDK.",

  run(probe) {
    probe.disk.watch();
    probe.disk.arm(fault);
    probe.tools.offer(tool);
    probe.server.start(start);
    probe.spawn(command).closeInput();
    probe.spawn({ prompt: "a", json: true }).closeInput();

    const scripts: Script[] = [
      [{ inputTokens: 1 }, { gate: probe.llm.gate("a") }, { delay: time }, { reasoning: "a" }],
      [{ midway: { delay: time } }, { text: "a" }, { raw: "a" }, { finish: "stop" }],
      [{ toolCall: { name: "a", arguments: "{", id: "a" } }, { arguments: "}" }, "end"],
      [{ shell: "a" }, { read: "a" }, { write: { path: "a", content: "a" } }, "cut"],
      [{ edit: { path: "a", old: "a", new: "b" } }, { mcpCall: { name: "a", arguments: {} } }],
      [{ status: { code: 500, headers: { "x-Some": "a" }, body: "a" } }],
      [{ error: "context-overflow" }],
      [{ streamError: "rate-limit" }],
      ["stall"],
      ["manual"],
    ];
    for (const script of scripts) {
      probe.llm.route({ match, script, times: 1 } satisfies Required<Route>);
    }

    const tui = probe.launch(launch("plain"));
    tui.relaunchWith(more);
    tui.waitReady();
    try {
      tui.snapshot("absent", snapshot);
    } catch (error) {
      // The host compares only once it has taken the options.
      if ((error as ProbeError).check !== "snapshot-matches") throw error;
    }
    tui.wire.setConditions(conditions);
    const trigger = { match: pattern, skip: 1, times: 1 };
    tui.wire.arm({ ...trigger, action: "hold-response", hold: time });
    tui.wire.arm({ ...trigger, action: "status", status: 500, body: "a" });

    // Nothing but `mayExit` announces this exit.
    const session = probe.agent.start(launch("agent"));
    session.tui.type("/quit\n");
    probe.fact("exit", session.tui.waitForExit());
  },
});
