// The host's interfaces as the engine presents them; `wit/` documents each function. They are
// written out because generated types say `undefined` where the engine gives `null`. A function
// whose WIT result is an error throws it. Only the SDK imports these modules.

declare module "probehost:probe/agent@1.3.0" {
  export function readState(tui: number): string;

  import type { Exit } from "probehost:probe/server@1.3.0";
  export function offers(ability: string): boolean;
  export function describeTool(ability: string): string;
  export function start(options: string, timeout: number): number;
  export function prompt(tui: number, text: string, replies: string, timeout: number): void;
  export function waitBusy(tui: number, timeout: number): void;
  export function waitIdle(tui: number, timeout: number): void;
  export function waitForApproval(tui: number, timeout: number): void;
  export function approve(tui: number, timeout: number): void;
  export function refuse(tui: number, timeout: number): void;
  export function interrupt(tui: number, timeout: number): void;
  export function resume(tui: number, timeout: number): void;
  export function exit(tui: number, timeout: number): Exit;
  export function compact(tui: number, timeout: number): void;
  export function conversation(): string;
}

declare module "probehost:probe/choices@1.3.0" {
  export function draw(name: string, options: readonly string[]): string;
  export function nextStep(offers: string): string | null;
  export function propose(step: string | null): string | null;
  export function suggestSweep(steps: string): void;
  export function answerStep(outcome: string): boolean;
  export function noEffect(reason: string): void;
  export function randomSeed(): number;
}

declare module "probehost:probe/clock@1.3.0" {
  export function now(): number;
  export function waitForActivity(timeout: number): void;
}

declare module "probehost:probe/disk@1.3.0" {
  export function watch(): void;
  export function arm(trigger: string): void;
  export function faults(): string;
  export function heal(): void;
  export function holds(bytes: Uint8Array): boolean;
}

declare module "probehost:probe/http@1.3.0" {
  export interface Request {
    method: string;
    path: string;
    headers: [string, string][];
    body: Uint8Array;
  }
  export interface Response {
    status: number;
    headers: [string, string][];
    body: Uint8Array;
  }
  export interface Event {
    name: string;
    id: string;
    data: string;
  }
  export function send(request: Request, timeout: number): Response;
  export function follow(request: Request, timeout: number): number;
  export function nextEvent(events: number, timeout: number): Event | null;
  export function unfollow(events: number): void;
}

declare module "probehost:probe/llm@1.3.0" {
  export function route(rule: string): number;
  export function unroute(route: number): void;
  export function openGate(gate: string): void;
  export function closeGate(gate: string): void;
  export function gateStatus(gate: string): string;
  export function waitForGate(gate: string, timeout: number): void;
  export function waitForHangUp(gate: string, timeout: number): void;
  export function nextRequest(timeout: number): string;
  export function answer(request: number, script: string): void;
  export function requests(after: number): string;
  export function requestPage(after: number, most: number): string;
  export function requestBody(request: number): string;
}

declare module "probehost:probe/network@1.3.0" {
  export function setConditions(tui: number, conditions: string): void;
  export function heal(tui: number): void;
  export function cut(tui: number, pattern: string, reset: boolean): number;
  export function mute(tui: number, pattern: string): number;
  export function closeIdle(tui: number, idle: number): number;
  export function arm(tui: number, trigger: string): number;
  export function waitForHit(trigger: number, timeout: number): string;
  export function release(trigger: number): void;
  export function abort(trigger: number): void;
  export function requests(tui: number, after: number): string;
  export function connections(tui: number): string;
}

declare module "probehost:probe/pipes@1.3.0" {
  export function start(options: string, timeout: number): number;
  export function write(program: number, bytes: Uint8Array, timeout: number): void;
  export function closeInput(program: number): void;
  export function read(program: number, most: number, timeout: number): Uint8Array;
  export function readErrors(program: number): string;
  export function signal(program: number, signal: string): void;
  export function waitForExit(program: number, timeout: number): HostExit;
}

declare module "probehost:probe/processes@1.3.0" {
  export function listAll(): string;
}

declare module "probehost:probe/report@1.3.0" {
  export function log(message: string): void;
  export function warn(message: string): void;
  export function isExcused(check: string, cause: string): boolean;
  export function checked(check: string): void;
  export function timedOut(waited: number, words: string): void;
  export function endsInTimeout(at: number): void;
  export function cause(check: string, cause: string): void;
  export function mark(name: string): void;
  export function fact(name: string, value: string): void;
  export function cover(point: string): void;
  export function screenshot(tui: number, name: string): void;
  export function attach(name: string, value: string): void;
}

declare module "probehost:probe/server@1.3.0" {
  export interface Exit {
    tag: "code" | "signal";
    val: number;
  }
  export function start(options: string): void;
  export function waitReady(timeout: number): void;
  export function stop(signal: string, timeout: number): Exit;
  export function signal(signal: string): void;
  export function expectExit(): void;
  export function status(): string;
}

declare module "probehost:probe/terminal@1.3.0" {
  import type { Exit } from "probehost:probe/server@1.3.0";

  export type Color = { tag: "normal" } | { tag: "indexed" | "rgb"; val: number };
  export interface Style {
    foreground: Color;
    background: Color;
    attributes: number;
  }
  export interface Span {
    text: string;
    width: number;
    cluster: boolean;
    style: Style;
  }
  export interface Frame {
    columns: number;
    rows: Span[][];
    cursor: { row: number; column: number; visible: boolean };
  }
  export function launch(options: string): number;
  export function waitReady(tui: number, timeout: number): void;
  export function typeText(tui: number, text: string): void;
  export function press(tui: number, key: string): void;
  export function paste(tui: number, text: string): void;
  export function click(tui: number, row: number, column: number, button: string): void;
  export function scroll(tui: number, row: number, column: number, notches: number): void;
  export function focus(tui: number, focused: boolean): void;
  export function resize(tui: number, columns: number, rows: number): void;
  export function signal(tui: number, signal: string): void;
  export function expectExit(tui: number): void;
  export function waitForSuspension(tui: number, timeout: number): void;
  export function foreground(tui: number): void;
  export function hangUp(tui: number): void;
  export function compareSnapshot(
    tui: number,
    name: string,
    options: string,
    timeout: number,
  ): string | null;
  export function disconnect(tui: number): void;
  export function splitNextInput(tui: number): void;
  export function relaunchWith(tui: number, options: string): void;
  export function leave(tui: number, timeout: number): Exit | undefined;
  export function settle(tui: number, timeout: number): string;
  export function waitForRest(tui: number, timeout: number): void;
  export function readModes(tui: number): string;
  export function relaunch(tui: number): void;
  export function close(tui: number): void;
  export function readText(tui: number): string;
  export function readFrame(tui: number): Frame;
  export function readScrollback(tui: number): string;
  export function readState(tui: number): string;
  export function waitForText(tui: number, text: string, timeout: number): void;
  export function showsWrappedText(tui: number, text: string): boolean;
  export function waitForWrappedText(tui: number, text: string, timeout: number): void;
  export function waitForRegex(tui: number, pattern: string, timeout: number): string;
  export function waitForAbsence(tui: number, text: string, timeout: number): void;
  export function waitForStillness(tui: number, quiet: number, timeout: number): void;
  export function waitForExit(tui: number, timeout: number): Exit;
}

declare module "probehost:probe/tools@1.3.0" {
  export function offer(tool: string): void;
  export function inject(fault: string): void;
  export function plantedFaults(): number;
  export function nextCall(tool: string, timeout: number): string;
  export function progress(call: number, done: number, total: number | null, message: string): void;
  export function finish(call: number, text: string): void;
  export function fail(call: number, message: string): void;
  export function isCancelled(call: number): boolean;
  export function waitForCancel(call: number, timeout: number): void;
}

declare module "probehost:probe/workspace@1.3.0" {
  export function expand(template: string): string;
  export function write(path: string, contents: Uint8Array): void;
  export function read(path: string): Uint8Array;
  export function setMode(path: string, mode: number): void;
  export function stat(path: string): string;
  export function createSymlink(path: string, target: string): void;
  export function createPipe(path: string): void;
  export function createHardLink(path: string, existing: string): void;
  export function createFolder(path: string): void;
  export function listFolder(path: string): string[];
  export function remove(path: string): void;
  export function mergeJson(path: string, patch: string): void;
  export function initGit(path: string): void;
  export function query(path: string, sql: string, parameters: string): string;
}
