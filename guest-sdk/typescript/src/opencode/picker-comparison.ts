// The rule for spinners: a root's is on exactly when it or a descendant is active on the server.

import type { Probe } from "../index.ts";
import type { PickerView } from "./picker-view.ts";

export const CHECK = "picker-matches-active";

/** For each root's title, the titles of the active sessions in its family. */
type Families = ReadonlyMap<string, readonly string[]>;

/** The picker's spinners beside the server's active set. It prints as a map of the spinners. */
export class PickerComparison {
  /** For each root's title, whether its row had a spinner. */
  readonly spinners = new Map<string, boolean>();
  /** A sentence for each spinner that was wrong. */
  readonly disagreements: string[] = [];
  #because = "an idle root is running in the picker";

  /** Use `picker.compareWithServer`. */
  constructor(view: PickerView | undefined, families: Families) {
    if (!view) throw new Error("the picker is not on screen");
    for (const [title, active] of families) {
      const spins = view.isRunning(title);
      this.spinners.set(title, spins);
      if (spins && active.length === 0) {
        this.disagreements.push(`${title} is running in the picker, but idle on the server`);
      } else if (!spins && active.length > 0) {
        this.#because = "an active root is idle in the picker";
        this.disagreements.push(
          `${title} is idle in the picker, but active on the server through ${active.join(", ")}`,
        );
      }
    }
  }

  /** The comparison, if every row can be read and is right. */
  static ifAgreeing(
    view: PickerView | undefined,
    families: Families,
  ): PickerComparison | undefined {
    try {
      const comparison = new PickerComparison(view, families);
      return comparison.agrees() ? comparison : undefined;
    } catch {
      return undefined;
    }
  }

  agrees(): boolean {
    return this.disagreements.length === 0;
  }

  /** Fails `picker-matches-active` unless every spinner was right. */
  check(probe: Probe): void {
    probe.check(CHECK, this.agrees(), this.disagreements.join("; "), { because: this.#because });
  }

  toString(): string {
    const words = [...this.spinners].map(([title, on]) => `${title} ${on ? "running" : "idle"}`);
    return words.join(", ");
  }
}
