// The target's TUIs, driven as a person would: by keys, the mouse and what is on the screen.

import { eventually, noteUse } from "./check.ts";
import { type Duration, timeoutOf, toMillis, type Wait } from "./duration.ts";
import { parseRecord, toHost, toJson } from "./encode.ts";
import { orFail, ProbeError } from "./error.ts";
import { report, terminal } from "./host.ts";
import { Wire } from "./network.ts";
import { unmet } from "./observation.ts";
import type { Modes } from "./process.ts";
import { type Comparison, diffScreen } from "./screen/compare.ts";
import { Frame } from "./screen/frame.ts";
import { type Locatable, locate, type Match } from "./screen/locator.ts";
import { type Exit, type Signal, type Start, toExit } from "./server.ts";

/** How to start a TUI. */
export interface Launch extends Start {
  /** Labels its evidence. */
  name?: string;
  columns?: number;
  rows?: number;
  /** Whether `probehost sweep` may plant faults on its wire. */
  sweep?: boolean;
  /** Its input may ask for any command, so the general checks leave later processes alone. */
  runsCommands?: boolean;
  /** Announces the exit of every start, however soon that comes. */
  mayExit?: boolean;
  /** With `kitty`, its terminal has Kitty's keyboard protocol. */
  keyboard?: "xterm" | "kitty";
}

/** What a snapshot holds besides the screen's text. */
export interface SnapshotOptions extends Wait {
  /** Adds the colours and attributes. */
  styles?: boolean;
  /** Adds the cursor's place. */
  cursor?: boolean;
  /** Each match in a row is hidden, such as a clock or a path. */
  masks?: readonly RegExp[];
}

export type Button = "left" | "middle" | "right";

/** A cell's place. Rows and columns count from 0. */
export interface Position {
  row: number;
  column: number;
}

/** What a program told the terminal besides its text. */
export interface TerminalState {
  title: string;
  alternateScreen: boolean;
  /** How often the bell has rung. */
  bells: number;
  /** What it wrote to the clipboard, oldest first. */
  clipboard: string[];
  links: { uri: string; text: string }[];
}

/**
 * A program in a terminal. Reads and waits see whole frames. An exit that the probe did not
 * announce ends the run.
 */
export class Tui {
  /** The wire between this TUI and the server. */
  readonly wire: Wire;
  readonly #id: number;

  /** Use `probe.launch`. */
  constructor(options: Launch | number) {
    this.#id = typeof options === "number" ? options : terminal.launch(toJson(toHost(options)));
    this.wire = new Wire(this.#id);
  }

  #used(): number {
    noteUse(this);
    return this.#id;
  }

  /**
   * Waits until the screen shows what the target calls ready. Until then, a wait that runs out is
   * an error and not a failure.
   */
  waitReady(wait?: Wait): void {
    orFail("tui-starts", () => terminal.waitReady(this.#used(), timeoutOf(wait)));
  }

  /** Types text. A newline is Enter. */
  type(text: string): void {
    terminal.typeText(this.#used(), text);
  }

  /** Presses one key, such as `enter`, `ctrl+o` or `Shift-Tab`. */
  press(key: string): void {
    terminal.press(this.#used(), key);
  }

  /** Pastes text, bracketed if the program asked for that. */
  paste(text: string): void {
    terminal.paste(this.#used(), text);
  }

  /**
   * Waits for `what` and clicks its middle. Several matches are an error, since a guess could hit
   * the wrong one: narrow the locator, or pick one with `nth`.
   */
  click(what: Locatable, options: Wait & { button?: Button } = {}): void {
    const [match, ...others] = this.#waitForAll(what, options);
    if (others.length > 0) {
      throw new ProbeError("other", `cannot click ${locate(what)}: ${others.length + 1} match`);
    }
    const column = match.column + Math.floor(match.width / 2);
    this.clickAt({ row: match.row, column }, options.button);
  }

  /** Presses and releases a mouse button over a cell. */
  clickAt({ row, column }: Position, button: Button = "left"): void {
    terminal.click(this.#used(), cells(row), cells(column), button);
  }

  /** Turns the wheel over a cell: down for a positive count, up for a negative one. */
  scroll({ row, column }: Position, notches: number): void {
    terminal.scroll(this.#used(), cells(row), cells(column), notches);
  }

  /** Makes the next input arrive in two halves, as over a slow link. */
  splitNextInput(): void {
    terminal.splitNextInput(this.#used());
  }

  /** Gives the terminal the focus. */
  focus(): void {
    terminal.focus(this.#used(), true);
  }

  /** Takes the focus away. */
  blur(): void {
    terminal.focus(this.#used(), false);
  }

  resize({ columns, rows }: { columns: number; rows: number }): void {
    terminal.resize(this.#used(), cells(columns), cells(rows));
  }

  /** Freezes the program until {@link resume}. */
  pause(): void {
    this.signal("STOP");
  }

  resume(): void {
    this.signal("CONT");
  }

  /** Sends a signal to the program's process group. `TERM` goes to the program alone. */
  signal(signal: Signal): void {
    terminal.signal(this.#used(), signal);
  }

  /** Announces that the program may exit. Call it before causing the exit. */
  expectExit(): void {
    terminal.expectExit(this.#used());
  }

  /** Waits until the program has stopped, as after `ctrl+z`, or fails `tui-suspends`. */
  waitForSuspension(wait?: Wait): void {
    orFail("tui-suspends", () => terminal.waitForSuspension(this.#used(), timeoutOf(wait)));
  }

  /** Lets a suspended program go on, as a shell's `fg` does. */
  foreground(): void {
    terminal.foreground(this.#used());
  }

  /** Closes the terminal under the program, which announces its exit. */
  hangUp(): void {
    terminal.hangUp(this.#used());
  }

  /** The same, but the program gets no `HUP`, as when it was disowned. */
  disconnect(): void {
    terminal.disconnect(this.#used());
  }

  /** Leaves the program by the target's own keys, if it gives any, or fails `tui-exits`. */
  leave(wait?: Wait): Exit | undefined {
    const exit = orFail("tui-exits", () => terminal.leave(this.#used(), timeoutOf(wait)));
    return exit && toExit(exit);
  }

  /** Waits until the program has read its input and gone back to waiting, or fails `tui-rests`. */
  waitForRest(wait?: Wait): void {
    orFail("tui-rests", () => terminal.waitForRest(this.#used(), timeoutOf(wait)));
  }

  /** Waits until the program has taken its input and gone back to waiting, with no quiet period. */
  settle(wait?: Wait): "waiting" | "busy" | "unread" | "suspended" | "exited" {
    return JSON.parse(terminal.settle(this.#used(), timeoutOf(wait)));
  }

  /** The terminal's modes and line settings, also after the program's exit. */
  modes(): Modes {
    return parseRecord(terminal.readModes(this.#used()));
  }

  /**
   * Kills the program if it is running, and starts it again on a blank screen. It keeps its size,
   * its wire and its recording.
   */
  relaunch(): void {
    terminal.relaunch(this.#used());
  }

  /** The same, with more arguments and variables for this one start. */
  relaunchWith(more: Omit<Start, "variant">): void {
    terminal.relaunchWith(this.#used(), toJson(more));
  }

  /** Kills the program and frees its terminal. */
  close(): void {
    terminal.close(this.#id);
  }

  /** The rows, each without trailing blanks, joined by newlines. Cheaper than a frame. */
  text(): string {
    return terminal.readText(this.#used());
  }

  /** The screen with its columns, styles and cursor. */
  frame(): Frame {
    return new Frame(terminal.readFrame(this.#used()));
  }

  /** The rows that scrolled off the top, oldest first. */
  scrollback(): string {
    return terminal.readScrollback(this.#used());
  }

  state(): TerminalState {
    return parseRecord(terminal.readState(this.#used()));
  }

  /** Saves the screen as a PNG in the run's folder. */
  screenshot(name: string): void {
    report.screenshot(this.#id, name);
  }

  /** Waits until the screen holds `text`, or fails `text-appears`. */
  waitForText(text: string, wait?: Wait): void {
    orFail("text-appears", () => terminal.waitForText(this.#used(), text, timeoutOf(wait)));
  }

  /** Whether the screen shows `text`, even if it wraps at the screen's edge or inside a border. */
  showsWrappedText(text: string): boolean {
    return terminal.showsWrappedText(this.#used(), text);
  }

  /** Waits until {@link showsWrappedText}, or fails `text-appears`. */
  waitForWrappedText(text: string, wait?: Wait): void {
    orFail("text-appears", () => terminal.waitForWrappedText(this.#used(), text, timeoutOf(wait)));
  }

  /**
   * Waits until `pattern` matches, and returns the match, or fails `text-appears`. It may span
   * rows, and `^` and `$` match at each. The host does the matching, and has no look-around or
   * back-references; {@link waitFor} has.
   */
  waitForRegex(pattern: RegExp, wait?: Wait): string {
    return orFail("text-appears", () =>
      terminal.waitForRegex(this.#used(), forHost(pattern), timeoutOf(wait)),
    );
  }

  /** Waits until the screen does not hold `text`, or fails `text-disappears`. */
  waitForAbsence(text: string, wait?: Wait): void {
    orFail("text-disappears", () => terminal.waitForAbsence(this.#used(), text, timeoutOf(wait)));
  }

  /** Waits until the text has stayed the same for `quiet`, or fails `screen-settles`. */
  waitForStillness(quiet: Duration, wait?: Wait): void {
    orFail("screen-settles", () =>
      terminal.waitForStillness(this.#used(), toMillis(quiet), timeoutOf(wait)),
    );
  }

  /** Waits until the program has exited, or fails `tui-exits`. */
  waitForExit(wait?: Wait): Exit {
    return toExit(orFail("tui-exits", () => terminal.waitForExit(this.#used(), timeoutOf(wait))));
  }

  /** Waits until `what` matches, and returns its first match, or fails `text-appears`. */
  waitFor(what: Locatable, wait?: Wait): Match {
    return this.#waitForAll(what, wait)[0];
  }

  /** Waits until the screen shows `expected`, or fails `screen-matches` with a diff. */
  waitForScreen(expected: string, options: Comparison & Wait = {}): void {
    const look = (): true => {
      const diff = diffScreen(this.frame(), expected, options);
      return diff === undefined || unmet(diff);
    };
    eventually("screen-matches", look, { ...options, expecting: "the expected screen" });
  }

  /** Compares the whole settled screen with the snapshot of this name, or fails `snapshot-matches`. */
  snapshot(name: string, options: SnapshotOptions = {}): void {
    const { styles, cursor, masks } = options;
    const wanted = toJson({ styles, cursor, masks: masks?.map(forHost) });
    const difference = terminal.compareSnapshot(this.#used(), name, wanted, timeoutOf(options));
    if (difference) throw new ProbeError("failed", difference, "snapshot-matches");
  }

  #waitForAll(what: Locatable, wait: Wait | undefined): [Match, ...Match[]] {
    const look = (): [Match, ...Match[]] => {
      const [first, ...others] = this.frame().findAll(what);
      return first ? [first, ...others] : unmet(`nothing matches ${locate(what)}`);
    };
    return eventually("text-appears", look, { ...wait, expecting: "it to show" });
  }
}

function forHost(pattern: RegExp): string {
  return `(?m${pattern.flags.replace(/[^is]/g, "")})${pattern.source}`;
}

/** The engine would wrap any other number around to some other cell. */
function cells(count: number): number {
  if (Number.isInteger(count) && count >= 0 && count <= 0xffff) return count;
  throw new ProbeError("invalid", `${count} is not a row, a column or a number of them`);
}
