// What should be so after each step. It never looks at OpenCode, so the steps on offer cannot depend
// on timing, and the probe can wait for a predicted state instead of a quiet one.

import { type Duration, milliseconds, type Offer } from "@probehost/sdk";
import { type gauntlet, type Move, WINDOWS } from "./moves.ts";

/** The root that the TUI shows, and so the one that Escape interrupts. */
export const VIEWED = "root-1";
export const ROOTS = [VIEWED, "root-2", "root-3", "root-4", "root-5", "root-6"];

/** Keeps the cost of a step the same however long the run is. */
const MAX_CHILDREN = 8;
/** The service gives up on a turn that is restarted more often. */
const MAX_RESUMES = 10;

/** A plain restart ends all work. The service resumes background children, and ends the others. */
export const RESTARTS = ["off", "plain", "service"] as const;
export type Restarts = (typeof RESTARTS)[number];

export interface Model {
  readonly restarts: Restarts;
  readonly children: readonly HeldChild[];
  readonly windows: Windows;
  /** A second Escape into the same kill window would show nothing new. */
  readonly escapeWasLost?: boolean;
}

interface HeldChild {
  name: string;
  root: string;
  foreground: boolean;
  resumes: number;
}

/** The faults that are open. They overlap freely. */
export interface Windows {
  latency?: Duration;
  blackhole?: true;
  kill?: true;
}

export const initialModel = (restarts: Restarts): Model => ({
  restarts,
  children: [],
  windows: {},
});

/** Between steps, a root runs only while it waits for a foreground child. */
export function waitingRoots({ children }: Model): string[] {
  return ROOTS.filter((root) => children.some((child) => child.foreground && child.root === root));
}

export function offers(model: Model): Offer<typeof gauntlet>[] {
  const { restarts, children, windows } = model;
  const waiting = waitingRoots(model);
  const free = ROOTS.filter((root) => children.length < MAX_CHILDREN && !waiting.includes(root));
  const held = children.map(({ name }) => name).sort();

  const offered: Offer<typeof gauntlet>[] = [
    { action: "background", root: free },
    { action: "foreground", root: free },
    // Escape reaches only the viewed root, so that one gets a second chance to be busy.
    { action: "foreground", root: free.filter((root) => root === VIEWED) },
    { action: "release", child: held },
    { action: "interrupt-child", child: held },
    { action: "interrupt-root", root: waiting },
    { action: "close", window: WINDOWS.filter((name) => windows[name]) },
    { action: "verify" },
    ...WINDOWS.filter((name) => !windows[name]).map((action) => ({ action })),
  ];
  // A silent wire would keep the request, and a later step's turn would be the one it ends.
  const mayEscape = windows.kill ? !model.escapeWasLost : !windows.blackhole;
  if (waiting.includes(VIEWED) && mayEscape) offered.push({ action: "escape" });
  if (restarts !== "off" && children.every(({ resumes }) => resumes < MAX_RESUMES)) {
    offered.push({ action: "restart" });
  }
  return offered;
}

export function after(model: Model, move: Move): Model {
  const { children, windows } = model;
  const without = (ends: (child: HeldChild) => boolean): Model => ({
    ...model,
    children: children.filter((child) => !ends(child)),
  });
  const interrupted = (root: string) => without((child) => child.foreground && child.root === root);

  switch (move.action) {
    case "background":
    case "foreground": {
      const foreground = move.action === "foreground";
      const held = { name: move.child, root: move.root, foreground, resumes: 0 };
      return move.reply === "short" ? model : { ...model, children: [...children, held] };
    }
    case "release":
    case "interrupt-child":
      return without(({ name }) => name === move.child);
    case "interrupt-root":
      return interrupted(move.root);
    case "escape":
      return windows.kill ? { ...model, escapeWasLost: true } : interrupted(VIEWED);
    case "latency":
      return { ...model, windows: { ...windows, latency: milliseconds(move.millis) } };
    case "blackhole":
      return { ...model, windows: { ...windows, blackhole: true } };
    case "kill":
      return { ...model, windows: { ...windows, kill: true }, escapeWasLost: false };
    case "close":
      return { ...model, windows: { ...windows, [move.window]: undefined } };
    case "restart": {
      const resumed = children.filter((child) => model.restarts === "service" && !child.foreground);
      return { ...model, children: resumed.map((it) => ({ ...it, resumes: it.resumes + 1 })) };
    }
    case "verify":
      return { ...model, windows: {} };
  }
}
