import { decode } from "@jridgewell/sourcemap-codec";

/** @import { LineTable, Stretch } from "../runtime/locations.ts" */
/** @import { Shift } from "./loose-equality.mjs" */

/**
 * Keeps only the author's lines of a source map, so that a probe need not carry or
 * decode the map of the SDK and of every package.
 *
 * @param {{ sources: string[], mappings: string }} map
 * @param {(source: string) => boolean} isAuthors
 * @param {Shift[]} shifts What has changed in the script since its map was made.
 * @returns {LineTable}
 */
export function lineTable(map, isAuthors, shifts = []) {
  const files = map.sources.filter(isAuthors);
  const fileOf = map.sources.map((source) => files.indexOf(source));
  /** @type {LineTable["lines"]} */
  const lines = {};
  for (const [index, segments] of decode(map.mappings).entries()) {
    /** @type {Stretch[]} */
    const stretches = [];
    const inLine = shifts.filter(({ line }) => line === index + 1);
    for (const [original, source = -1, line = 0] of segments) {
      const before = inLine.filter(({ column }) => column < original);
      const column = before.reduce((sum, { growth }) => sum + growth, original);
      const file = fileOf[source] ?? -1;
      /** @type {Stretch} */
      const stretch = file < 0 ? [column + 1] : [column + 1, file, line + 1];
      const last = stretches.at(-1);
      if (stretch[1] !== last?.[1] || stretch[2] !== last?.[2]) stretches.push(stretch);
    }
    if (stretches.length > 0) lines[index + 1] = stretches;
  }
  return { files, lines };
}
