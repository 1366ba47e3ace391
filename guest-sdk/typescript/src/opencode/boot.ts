// Starts a TUI, side by side with the server if that is still booting.

import type { Launch } from "../index.ts";
import { inTime, orError, seconds } from "../index.ts";
import { type Api, BOOT } from "./api.ts";
import { Session } from "./session.ts";
import { OpenCodeTui } from "./tui.ts";

/**
 * The TUI exits unless its first request is answered within 5 s. So one that has waited this long
 * for the server is frozen, and started again afterwards.
 */
const EARLY_TUI_TIMEOUT = { timeout: seconds(2) };

/**
 * A TUI that starts before the server must name a session that does not exist yet. OpenCode's ids
 * count down, so this one is the oldest.
 */
const FIRST_ROOT = "ses_ffffffffffff0000FirstRoot0";

export function openTui(api: Api, options: Launch): OpenCodeTui {
  if (!isBooting(api)) api.connect();
  const tui = new OpenCodeTui(api, options);
  return finishStarting(tui, waitForServer(api, tui));
}

export function openTuiOnNewRoot(api: Api, title: string): { tui: OpenCodeTui; root: Session } {
  const showing = (id: string): Launch => ({ args: ["--session", id] });
  const create = (id?: string): Session =>
    orError("cannot create a root", () => Session.create(api, title, id));
  if (!isBooting(api)) {
    const root = create();
    return { tui: openTui(api, showing(root.id)), root };
  }
  const tui = new OpenCodeTui(api, showing(FIRST_ROOT));
  // It must not ask for its session before that is there.
  tui.wire.setConditions({ both: { blackhole: true } });
  const frozen = waitForServer(api, tui);
  const root = create(FIRST_ROOT);
  tui.wire.heal();
  return { tui: finishStarting(tui, frozen), root };
}

/** Only during the first start does the host keep a TUI's connections waiting. */
function isBooting(api: Api): boolean {
  const { starts, state } = api.probe.server.status();
  return starts === 1 && state === "starting";
}

/** Says whether the TUI had to be frozen. */
function waitForServer(api: Api, tui: OpenCodeTui): boolean {
  const boot = (): unknown =>
    api.probe.eventually("server-starts", () => !isBooting(api), EARLY_TUI_TIMEOUT);
  const isLate = !inTime(boot);
  if (isLate) tui.pause();
  api.connect();
  return isLate;
}

function finishStarting(tui: OpenCodeTui, frozen: boolean): OpenCodeTui {
  if (frozen) tui.relaunch();
  tui.waitReady(BOOT);
  orError("the TUI did not finish starting", () => tui.waitUntilConnected());
  return tui;
}
