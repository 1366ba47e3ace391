// Finding things by what they say and how they look, so that a probe survives a change of layout.

import type { Cell, Frame, Line } from "./frame.ts";
import { intersect, inWords, type Region } from "./region.ts";
import { fits, type Style } from "./style.ts";

/**
 * Exact text, a regular expression, or a locator that narrows either. `^` and `$` match at the
 * region's left edge and after a row's last character that is not blank.
 */
export type Locatable = string | RegExp | Locator;

/** Where a locator matched. */
export interface Match {
  text: string;
  row: number;
  /** Its first column. */
  column: number;
  /** How many columns it covers. */
  width: number;
  /** The style of its first cell. */
  style: Style;
}

interface Query {
  needle: string | RegExp;
  region?: Region;
  anchors: readonly Locator[];
  styles: readonly Partial<Style>[];
  nth?: number;
}

/** Begins a locator: `locate("Save").below("Menu").styled({ bold: true })`. */
export function locate(what: Locatable): Locator {
  return what instanceof Locator ? what : new Locator({ needle: what, anchors: [], styles: [] });
}

/** A description of some text on one row. It holds no position, so it can be used on any frame. */
export class Locator {
  readonly #query: Query;

  /** Use {@link locate}. */
  constructor(query: Query) {
    this.#query = query;
  }

  /** Looks only inside a region. */
  inside(region: Region): Locator {
    return new Locator({ ...this.#query, region: intersect(this.#query.region ?? {}, region) });
  }

  /** Looks only below the first match of `anchor`, and finds nothing without one. */
  below(anchor: Locatable): Locator {
    return new Locator({ ...this.#query, anchors: [...this.#query.anchors, locate(anchor)] });
  }

  /** Keeps the matches whose every cell has all that `style` sets, be it `true` or `false`. */
  styled(style: Partial<Style>): Locator {
    return new Locator({ ...this.#query, styles: [...this.#query.styles, style] });
  }

  /** Keeps one of the matches that remain, counting from 0 in reading order. */
  nth(index: number): Locator {
    return new Locator({ ...this.#query, nth: index });
  }

  /** The same as `frame.findAll(this)`. */
  search(frame: Frame): Match[] {
    let { region = {} } = this.#query;
    for (const anchor of this.#query.anchors) {
      const found = frame.find(anchor);
      if (!found) return [];
      region = intersect(region, { rows: [found.row + 1] });
    }
    const matches = frame.lines(region).flatMap((line) => this.#searchLine(line));
    const { nth } = this.#query;
    return nth === undefined ? matches : matches.filter((_, index) => index === nth);
  }

  #searchLine(line: Line): Match[] {
    const { needle, styles } = this.#query;
    const hits =
      typeof needle === "string"
        ? line.text.matchAll(new RegExp(needle.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "g"))
        : line.text.trimEnd().matchAll(everywhere(needle));
    return [...hits].flatMap(({ 0: text, index }) => {
      const cells = text ? cellsOf(line, index, index + text.length) : [];
      const [first, last] = [cells[0], cells.at(-1)];
      const styled = cells.every((cell) => styles.every((style) => fits(cell.style, style)));
      if (!first || !last || !styled) return [];
      const width = last.column + last.width - first.column;
      return { text, row: line.row, column: first.column, width, style: first.style };
    });
  }

  toString(): string {
    const { needle, region, anchors, styles, nth } = this.#query;
    return [
      typeof needle === "string" ? `"${needle}"` : String(needle),
      ...styles.map((style) => ` styled ${JSON.stringify(style)}`),
      region ? ` inside ${inWords(region)}` : "",
      ...anchors.map((anchor) => ` below (${anchor})`),
      nth === undefined ? "" : `, match ${nth}`,
    ].join("");
  }
}

/** A copy of `pattern` that finds every match, whatever flags and state the author's has. */
export function everywhere(pattern: RegExp): RegExp {
  return new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, "")}g`);
}

/** The cells that hold some of the line's text from `start` to `end`. */
function cellsOf(line: Line, start: number, end: number): Cell[] {
  let offset = 0;
  return line.cells().filter((cell) => {
    const begins = offset;
    offset += cell.text.length;
    return begins < end && offset > start;
  });
}
