// Comparing a whole screen catches what no one thought to check, once masks hide what always changes.

import { diffArrays } from "diff";
import type { Frame, Line } from "./frame.ts";
import { everywhere } from "./locator.ts";
import { covers, type Region } from "./region.ts";

const MASK = "░";

export interface Comparison {
  /** Compares only this part of the screen. */
  inside?: Region;
  /**
   * Each match of a regular expression within a row reads as one `░`, on the screen and in the
   * expected text, which may therefore hold either a sample or the `░`. Each column of a region of
   * the screen reads as `░`, and the expected text has `░` there too.
   */
  masks?: readonly (RegExp | Region)[];
}

/**
 * A diff of `expected`, which begins with the top row, against the frame, or `undefined` if they
 * agree. Trailing blanks, and blank rows at the bottom, do not count.
 */
export function diffScreen(
  frame: Frame,
  expected: string,
  { inside, masks = [] }: Comparison = {},
): string | undefined {
  const patterns = masks.filter((mask) => mask instanceof RegExp);
  const regions = masks.filter((mask): mask is Region => !(mask instanceof RegExp));
  const actual = frame.lines(inside).map((line) => hideRegions(line, regions));
  const changes = diffArrays(
    normalize(expected.split("\n"), patterns),
    normalize(actual, patterns),
  );
  if (!changes.some(({ added, removed }) => added || removed)) return undefined;

  const rows = changes.flatMap(({ added, removed, value }) =>
    value.map((row) => `${added ? "+" : removed ? "-" : " "} ${row}`),
  );
  return ["the screen differs (- expected, + actual):", ...rows].join("\n");
}

function hideRegions({ row, cells }: Line, regions: Region[]): string {
  const onRow = regions.filter((region) => covers(region.rows, row));
  const isHidden = (column: number): boolean =>
    onRow.some(({ columns }) => covers(columns, column));
  return cells()
    .map((cell) => (isHidden(cell.column) ? MASK.repeat(cell.width) : cell.text))
    .join("");
}

function normalize(rows: string[], patterns: RegExp[]): string[] {
  const hide = (row: string, pattern: RegExp): string => row.replace(everywhere(pattern), MASK);
  const masked = rows.map((row) => patterns.reduce(hide, row.trimEnd()));
  return masked.slice(0, masked.findLastIndex((row) => row !== "") + 1);
}
