// The session picker, and a sound way to judge its spinners.
//
// A frame that disagrees with the server may only be late, and one that agrees may be about to
// change. So the picker is judged only once it has shown a change that the server made after all the
// others: a new title for a session that exists for this alone, the sentinel.

import { dequal } from "dequal";
import { type Duration, expectEqual, inTime, seconds, unmet } from "../index.ts";
import type { Api } from "./api.ts";
import { CHECK, PickerComparison } from "./picker-comparison.ts";
import { PickerView } from "./picker-view.ts";
import { fetchInfo, Session } from "./session.ts";
import type { OpenCodeTui } from "./tui.ts";

/** The unfiltered picker leaves out open sessions. Every session's id matches this filter. */
const EVERY_SESSION = "ses_";

/** How long a TUI that has caught up may go on disagreeing with the server. */
const CONVERGENCE = seconds(3);

/** The session whose title tells how far a TUI has read. It is made when first needed. */
export class Sentinel {
  readonly #api: Api;
  #session: Session | undefined;

  constructor(api: Api) {
    this.#api = api;
  }

  /** Gives it a title that no session has had, and returns that. */
  rename(): string {
    const title = `(probe's sentinel, ${Math.floor(this.#api.probe.now().milliseconds)} ms)`;
    if (this.#session) this.#session.rename(title);
    else this.#session = Session.create(this.#api, title);
    return title;
  }
}

/** The open picker. */
export class Picker {
  readonly #api: Api;
  readonly #tui: OpenCodeTui;
  readonly #sentinel: Sentinel;

  /** Use `tui.openPicker`. */
  constructor(api: Api, tui: OpenCodeTui, sentinel: Sentinel) {
    this.#api = api;
    this.#tui = tui;
    this.#sentinel = sentinel;

    const opens = (look: () => unknown) => this.#wait("picker-opens", "the picker to open", look);
    tui.press("ctrl+o");
    opens(() => this.view() ?? unmet("it is not on screen"));
    tui.type(EVERY_SESSION);
    opens(() => expectEqual(this.view()?.filter, EVERY_SESSION));
  }

  /** Fails `picker-closes`. */
  close(): void {
    this.#tui.press("escape");
    const look = (): true => !this.view() || unmet("it is still on screen");
    this.#wait("picker-closes", "the picker to close", look);
  }

  /** What it shows now, or `undefined` if it is not on screen. */
  view(): PickerView | undefined {
    return PickerView.parse(this.#tui.frame());
  }

  /** Waits until the TUI has drawn all that the server has done so far. Fails `tui-catches-up`. */
  catchUp(): void {
    let signal: { stream: number; title: string } | undefined;
    this.#wait("tui-catches-up", "the TUI to show the server's latest event", () => {
      // The frame comes first, so that any request behind it is seen on the wire.
      const view = this.view();
      const stream = this.#tui.expectConnected();
      // A signal that was sent on an earlier stream may have been lost with it.
      if (signal?.stream !== stream) signal = { stream, title: this.#sentinel.rename() };
      const { title } = signal;
      const shown = view?.rows.some((row) => row.title === title);
      return shown || unmet(`the picker has no row \`${title}\``);
    });
  }

  /**
   * Compares each root's spinner with the server, giving the TUI a bounded time to agree once it
   * has caught up. The server must be at rest: if its active set changes meanwhile, or a root has
   * no row, that is an error.
   */
  compareWithServer(roots: readonly Session[]): PickerComparison {
    const active = this.#api.active();
    const families = this.#activeFamilies(roots, active);

    this.catchUp();
    let comparison: PickerComparison | undefined;
    const agrees = (): boolean => {
      comparison = PickerComparison.ifAgreeing(this.view(), families);
      return comparison !== undefined;
    };
    inTime(() => this.#wait(CHECK, "the picker to agree", agrees, CONVERGENCE));
    if (!comparison) {
      // A starved TUI may not have run at all in that time. This proves that it has.
      this.catchUp();
      comparison = new PickerComparison(this.view(), families);
    }
    if (!dequal(this.#api.active(), active)) {
      throw new Error("the server's active set changed while the picker was read");
    }
    return comparison;
  }

  /** For each root's title, the titles of the active sessions in its family. */
  #activeFamilies(roots: readonly Session[], active: Set<string>): Map<string, string[]> {
    const members = [...active].map((id) => {
      let ancestor = fetchInfo(this.#api, id);
      const title = ancestor.title ?? id;
      while (ancestor.parentID) ancestor = fetchInfo(this.#api, ancestor.parentID);
      return { title, root: ancestor.id };
    });
    const family = ({ id }: Session): string[] =>
      members.filter(({ root }) => root === id).map(({ title }) => title);
    return new Map(roots.map((root) => [root.title, family(root).sort()]));
  }

  #wait(check: string, expecting: string, look: () => unknown, timeout?: Duration): void {
    this.#api.probe.eventually(check, look, { expecting, showing: this.#tui, timeout });
  }
}
