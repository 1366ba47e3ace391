// Does each step to the real OpenCode, and waits until all that the step sets off has happened. A
// step therefore has the same effect on every run, which is what lets a trace be shrunk.

import { type Probe, unmet } from "@probehost/sdk";
import { type Child, OpenCode, type OpenCodeTui, type Session } from "@probehost/sdk/opencode";
import { type Model, type Restarts, ROOTS, VIEWED, type Windows, waitingRoots } from "./model.ts";
import type { Move } from "./moves.ts";

const HOLDS = { short: false, held: true, "held-after-output": { after: "Working on it. " } };

export class World {
  readonly #probe: Probe;
  readonly #app: OpenCode;
  readonly #tui: OpenCodeTui;
  readonly #roots: Session[];
  readonly #children = new Map<string, Child>();

  constructor(probe: Probe, restarts: Restarts) {
    this.#probe = probe;
    this.#app = OpenCode.start(probe, { service: restarts === "service" });
    const { tui, root } = this.#app.openTuiOnNewRoot(VIEWED);
    this.#tui = tui;
    this.#roots = ROOTS.map((title) => (title === VIEWED ? root : this.#app.createRoot(title)));
    tui.waitUntilConnected();
  }

  /** Does a step that takes the model from `now` to `next`. */
  perform(move: Move, now: Model, next: Model): void {
    switch (move.action) {
      case "background":
      case "foreground": {
        const [background, held] = [move.action === "background", HOLDS[move.reply]];
        const child = this.#root(move.root).spawn({ name: move.child, background, held });
        this.#children.set(move.child, child);
        if (background && !held) child.waitUntilReported();
        break;
      }
      case "release":
        this.#child(move.child).release();
        this.#waitForReport(move.child, now);
        break;
      case "interrupt-child":
        this.#child(move.child).session.interrupt();
        this.#waitForReport(move.child, now);
        break;
      case "interrupt-root":
        this.#root(move.root).interrupt();
        break;
      case "escape":
        this.#escape(now.windows);
        break;
      case "latency":
      case "blackhole":
      case "close":
        this.#setWire(next.windows);
        break;
      case "kill":
        this.#setWire(next.windows);
        this.#tui.wire.reset();
        break;
      case "restart":
        this.#restart(move.signal, now, next);
        break;
      case "verify":
        this.#verify();
        break;
      default:
        move satisfies never;
    }
  }

  /** Waits until the server's active set is the one that the model predicts. */
  settle(model: Model): void {
    const held = model.children.map(({ name }) => name);
    this.#app.waitForActive([
      ...waitingRoots(model).map((root) => this.#root(root)),
      ...held.map((name) => this.#child(name).session),
    ]);
    for (const [name, child] of this.#children) {
      if (held.includes(name)) continue;
      child.forget();
      this.#children.delete(name);
    }
  }

  /** Between a background child's end and its parent's waking, the active set already looks settled. */
  #waitForReport(name: string, now: Model): void {
    const held = now.children.find((child) => child.name === name && !child.foreground);
    if (!held) return;
    if (waitingRoots(now).includes(held.root)) this.#child(name).waitUntilReportIsQueued();
    else this.#child(name).waitUntilReported();
  }

  #escape(windows: Windows): void {
    if (!windows.kill) {
      this.#tui.interrupt();
      this.#probe.cover("escape-interrupted");
    } else if (this.#tui.tryToInterrupt()) {
      this.#probe.noEffect("the TUI is cut off, so its request to interrupt was lost");
      this.#probe.cover("escape-lost");
    } else {
      this.#probe.noEffect("the TUI is cut off, and does not know that its root is running");
    }
  }

  #setWire({ latency, blackhole, kill }: Windows): void {
    this.#tui.wire.setConditions({ refuse: kill, both: { latency, blackhole } });
  }

  #restart(signal: string, now: Model, next: Model): void {
    this.#app.restart(signal);
    this.#probe.cover(`restart-${signal.toLowerCase()}`);
    if (now.restarts === "service") {
      this.#waitUntilResumed(now, next);
      this.#probe.cover("restart-service");
    }
    // Whether the TUI misses the next steps must depend on the open faults, not on its retry timer.
    if (!now.windows.kill && !now.windows.blackhole) this.#tui.waitUntilConnected();
  }

  /** The service is ready before it resumes anything, so its active set cannot be trusted yet. */
  #waitUntilResumed(now: Model, next: Model): void {
    for (const { name } of next.children) this.#child(name).gate.waitUntilReached();
    for (const root of waitingRoots(now)) {
      const look = (): true =>
        this.#root(root).latestMessages(1)[0]?.endsTurnWell() ||
        unmet(`${root} has not finished the turn it was in`);
      this.#app.api.eventually("service-resumes", look, { expecting: "the root to end its turn" });
    }
  }

  #verify(): void {
    this.#tui.reconnect();
    const picker = this.#tui.openPicker();
    const comparison = picker.compareWithServer(this.#roots);
    comparison.check(this.#probe);
    console.log(`spinners: ${comparison}`);
    for (const spins of comparison.spinners.values()) {
      this.#probe.cover(spins ? "verified-running-root" : "verified-idle-root");
    }
    picker.close();
  }

  #root(title: string): Session {
    const root = this.#roots.find((session) => session.title === title);
    if (!root) throw new Error(`there is no ${title}`);
    return root;
  }

  #child(name: string): Child {
    const child = this.#children.get(name);
    if (!child) throw new Error(`there is no ${name}`);
    return child;
  }
}
