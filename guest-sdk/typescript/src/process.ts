// The state of a running program: its terminal's modes, and its processes.

import type { Duration } from "./duration.ts";
import type { Exit } from "./server.ts";

export interface Modes {
  /** Whether the alternate screen is showing. */
  alternateScreen: boolean;
  /** Whether the cursor is. */
  cursorVisible: boolean;
  /** Whether the mouse is reported. */
  mouse: boolean;
  /** Whether pastes are marked. */
  bracketedPaste: boolean;
  /** Whether the focus is reported. */
  focusEvents: boolean;
  /** Those of Kitty's keyboard protocol. */
  keyboardFlags: number;
  /** The level of xterm's `modifyOtherKeys`. */
  modifyOtherKeys: number;
  /** Whether arrows are sent in application form. */
  applicationCursor: boolean;
  /** Whether text wraps at the last column. */
  autowrap: boolean;
  /** Whether text pushes other text aside. */
  insert: boolean;
  /** Whether only a part of the screen scrolls. */
  margins: boolean;
  /** The line settings, by their names in `stty`, such as `echo`. */
  termios: Record<string, boolean>;
}

/** One of the target's processes, as `probe.processes` saw it. */
export interface Process {
  /** Not the id that a confined target sees. */
  id: number;
  /** Missing for a TUI, the server and an orphan. */
  parent: number | undefined;
  /** The name of the TUI that it descends from, or `the server`. */
  owner: string;
  command: string;
  state: "running" | "sleeping" | "stopped" | "ended";
  cpu: Duration;
  memoryBytes: number;
  exit: Exit | undefined;
}
