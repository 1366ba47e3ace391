// Reading a screen by its columns and styles. Plain text is not enough where a dialog is drawn over
// a page, where only a colour marks the selected row, or where a character is two columns wide.

import type * as host from "probehost:probe/terminal@1.3.0";
import { type Locatable, locate, type Match } from "./locator.ts";
import { covers, type Region } from "./region.ts";
import { type Style, toStyle } from "./style.ts";

/** One character on the screen, with its combining marks. */
export interface Cell {
  /** A space if it is blank. */
  text: string;
  /** Its first column. */
  column: number;
  /** 2 for a wide character, else 1. */
  width: number;
  style: Style;
}

/** The cells of one row that begin in a region. */
export interface Line {
  row: number;
  cells(): Cell[];
  /** The cells' text, with trailing blanks. */
  text: string;
}

/** A copy of the screen. Rows and columns count from 0. */
export class Frame {
  readonly columns: number;
  readonly rows: number;
  readonly cursor: { row: number; column: number; visible: boolean };
  readonly #spans: host.Span[][];
  /** Filled in row by row, because most reads need few of them. */
  readonly #cells: Cell[][] = [];

  /** Use `tui.frame` or {@link Frame.fromText}. */
  constructor({ columns, rows, cursor }: host.Frame) {
    this.columns = columns;
    this.rows = rows.length;
    this.cursor = cursor;
    this.#spans = rows;
  }

  /** A frame with no styles, in which each character is one column, for testing a parser. */
  static fromText(text: string): Frame {
    const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
    const width = Math.max(...lines.map((line) => [...line].length));
    const normal = { tag: "normal" } as const;
    const style = { foreground: normal, background: normal, attributes: 0 };
    const rows = lines.map((line) => [
      { text: line + " ".repeat(width - [...line].length), width, cluster: false, style },
    ]);
    return new Frame({ columns: width, rows, cursor: { row: 0, column: 0, visible: false } });
  }

  /** The character that covers a position. */
  cell(row: number, column: number): Cell | undefined {
    return this.#row(row).find((cell) => covers([cell.column, cell.column + cell.width], column));
  }

  lines({ rows, columns }: Region = {}): Line[] {
    const isWhole = covers(columns, 0) && covers(columns, this.columns - 1);
    return this.#spans.flatMap((spans, row) => {
      if (!covers(rows, row)) return [];
      const cells = () => this.#row(row).filter((cell) => covers(columns, cell.column));
      const pieces: { text: string }[] = isWhole ? spans : cells();
      return { row, cells, text: pieces.map(({ text }) => text).join("") };
    });
  }

  /** The rows of a region or of the whole screen, each without trailing blanks. */
  text(region?: Region): string {
    return this.lines(region)
      .map((line) => line.text.trimEnd())
      .join("\n");
  }

  /** The first match, reading from the top left. */
  find(what: Locatable): Match | undefined {
    return this.findAll(what)[0];
  }

  /** Every match, in reading order. */
  findAll(what: Locatable): Match[] {
    return locate(what).search(this);
  }

  #row(row: number): Cell[] {
    this.#cells[row] ??= toCells(this.#spans[row] ?? []);
    return this.#cells[row];
  }
}

function toCells(spans: host.Span[]): Cell[] {
  const cells: Cell[] = [];
  let column = 0;
  for (const span of spans) {
    const style = toStyle(span.style);
    const width = span.cluster ? span.width : 1;
    for (const text of span.cluster ? [span.text] : span.text) {
      cells.push({ text, column, width, style });
      column += width;
    }
  }
  return cells;
}
