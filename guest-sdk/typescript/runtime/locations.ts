// The engine's stack traces name lines of the bundle. People need the lines that they wrote.

/** A frame in code that went through `eval`, as the bundle does. */
const FRAME = /^ +at .*<input>:(\d+):(\d+)\)?$/gm;

/** A lowered `async` function shows twice: the second time at its header, under esbuild's helper. */
const ASYNC_WRAPPER = /^ +at __async .*\n.*/gm;

/** From this column of a bundle's line on, the code is from `line` of `files[file]`, or foreign. */
export type Stretch = [column: number, file: number, line: number] | [column: number];

/** A source map cut down to the author's own lines. Lines and columns count from 1. */
export interface LineTable {
  files: string[];
  lines: Record<number, Stretch[]>;
}

/** The author's `file:line` for each frame of `stack` that has one, innermost first. */
export function authorLocations(stack: string, table: LineTable): string[] {
  const locations: string[] = [];
  for (const [, line, column] of stack.replace(ASYNC_WRAPPER, "").matchAll(FRAME)) {
    const stretch = table.lines[Number(line)]?.findLast(([start]) => start <= Number(column));
    if (stretch?.length !== 3) continue;
    const location = `${table.files[stretch[1]]}:${stretch[2]}`;
    if (location !== locations.at(-1)) locations.push(location);
  }
  return locations;
}
