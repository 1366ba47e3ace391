/** From `start` up to but not including `end`, or to the screen's edge. */
export type Range = readonly [start: number, end?: number];

/**
 * A rectangle of cells, so that text which shares a row with something else can be read alone:
 * `{ rows: [2], columns: [10, 20] }`. It may reach past the screen's edges, and `{}` is all of it.
 */
export interface Region {
  rows?: Range;
  columns?: Range;
}

const bounds = ([start, end = Infinity]: Range = [0]): [number, number] => [start, end];

export function covers(range: Range | undefined, index: number): boolean {
  return !range || (index >= range[0] && index < (range[1] ?? Infinity));
}

export function intersect(a: Region, b: Region): Region {
  const common = (first: Range | undefined, second: Range | undefined): Range => {
    const [one, other] = [bounds(first), bounds(second)];
    return [Math.max(one[0], other[0]), Math.min(one[1], other[1])];
  };
  return { rows: common(a.rows, b.rows), columns: common(a.columns, b.columns) };
}

export function inWords({ rows, columns }: Region): string {
  const words = (range: Range | undefined): string =>
    bounds(range).join("..").replace("Infinity", "");
  return `rows ${words(rows)}, columns ${words(columns)}`;
}
