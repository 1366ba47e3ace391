// Reads the picker from a frame. It is drawn over a page that has titles and spinners of its own, in
// the tab strip under another rule, so only the dialog's cells below its filter are read.

import type { Frame } from "../index.ts";

/** Rows from the dialog's title down to its filter. */
const FILTER_BELOW_TITLE = 2;
/** Columns from a row's marker to its title, which lines up with the dialog's. */
const MARKER_BEFORE_TITLE = 2;

/** One session in the picker. */
export interface PickerRow {
  title: string;
  /** The character before the title, if any. */
  marker: string | undefined;
}

/** What the picker shows. */
export class PickerView {
  /** What has been typed, or the input's placeholder. */
  readonly filter: string;
  /** The rows under `Sessions`, from the top. */
  readonly rows: readonly PickerRow[];

  private constructor(filter: string, rows: PickerRow[]) {
    this.filter = filter;
    this.rows = rows;
  }

  /** Gives `undefined` if the frame has no picker. */
  static parse(frame: Frame): PickerView | undefined {
    const title = frame.find(/Open {2,}esc/);
    if (!title) return undefined;
    const [left, right] = [title.column, title.column + title.width];
    const text = (row: number, from = left, to = right): string =>
      frame.text({ rows: [row, row + 1], columns: [from, to] });

    const filterRow = title.row + FILTER_BELOW_TITLE;
    let heading = filterRow + 1;
    while (heading < frame.rows && text(heading) === "") heading++;
    const rows: PickerRow[] = [];
    if (text(heading) === "Sessions") {
      for (let row = heading + 1; text(row) !== ""; row++) {
        const [marker] = text(row, left - MARKER_BEFORE_TITLE, left);
        const withoutFooter = /^(.*) {2}/.exec(text(row))?.[1] ?? text(row);
        rows.push({ title: withoutFooter.trimEnd(), marker });
      }
    }
    return new PickerView(text(filterRow), rows);
  }

  /**
   * Whether the row with this title has a spinner. A row that is missing, ambiguous or marked in an
   * unknown way is an error, never "idle".
   */
  isRunning(title: string): boolean {
    const rows = this.rows.filter((row) => row.title === title);
    if (rows.length !== 1) {
      const titles = JSON.stringify(this.rows.map((row) => row.title));
      throw new Error(`the picker has ${rows.length} rows for ${title}: ${titles}`);
    }
    const marker = rows[0]?.marker;
    // An open tab, and the current item.
    if (marker === undefined || marker === "▪" || marker === "●") return false;
    if (marker >= "\u2801" && marker <= "\u28ff") return true;
    throw new Error(`${title} has \`${marker}\` in its spinner's place`);
  }
}
