/**
 * Write a probe in TypeScript, for any target.
 *
 * ```ts
 * export default defineProbe({
 *   name: "typing",
 *   summary: "What is typed shows on the screen.",
 *   target: "vim",
 *   run(probe) {
 *     const tui = probe.launch();
 *     tui.waitReady();
 *     tui.type("ihello");
 *     probe.eventually("typed-text-shows", () => tui.text().includes("hello"));
 *   },
 * });
 * ```
 *
 * @module
 */

export type { Ability, Agent, AgentTool, Message, Session, ToolInfo } from "./agent.ts";
export type { CheckOptions } from "./check.ts";
export type { Definition, GeneralCheck, Hunt, Need, Parameter, Severity } from "./description.ts";
export { defineProbe } from "./description.ts";
export type { Disk, DiskCall, DiskFault, DiskTrigger, FiredDiskFault } from "./disk.ts";
export type { Duration, Wait } from "./duration.ts";
export { DEFAULT_TIMEOUT, milliseconds, minutes, seconds } from "./duration.ts";
export type { Cause, ErrorKind } from "./error.ts";
export { inTime, orError, orFail, ProbeError, unlessGone } from "./error.ts";
export type { Action, Argument, Gauntlet, Offer, Step } from "./gauntlet.ts";
export { defineGauntlet } from "./gauntlet.ts";
export type { Events, Http, HttpResponse, RequestOptions, ServerEvent } from "./http.ts";
export type {
  Gate,
  GateStatus,
  Llm,
  ModelRequest,
  Route,
  RouteId,
  RouteMatch,
  Script,
  ScriptStep,
  Trouble,
} from "./llm.ts";
export type {
  Armed,
  Conditions,
  Connection,
  Flow,
  Pattern,
  Trigger,
  Wire,
  WireRequest,
} from "./network.ts";
export { expectEqual, type Look, unmet } from "./observation.ts";
export type { Command, Piped } from "./pipes.ts";
export type { Probe } from "./probe.ts";
export type { Modes, Process } from "./process.ts";
export { type Comparison, diffScreen } from "./screen/compare.ts";
export { type Cell, Frame, type Line } from "./screen/frame.ts";
export { type Locatable, type Locator, locate, type Match } from "./screen/locator.ts";
export type { Range, Region } from "./screen/region.ts";
export type { Color, Style } from "./screen/style.ts";
export type { Exit, Server, ServerStatus, Signal, Start } from "./server.ts";
export { type Shape, shape } from "./shape.ts";
export type { Button, Launch, Position, SnapshotOptions, TerminalState, Tui } from "./terminal.ts";
export type { Tool, ToolCall, ToolDefinition, ToolFault, Tools } from "./tools.ts";
export type { Stat, Workspace } from "./workspace.ts";
