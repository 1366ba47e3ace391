// What a step may be. Lines count from 1, as in Vim.

import { defineGauntlet, type Step } from "@probehost/sdk";

/** Plain, long, accented, with a combining mark, and two columns a character. */
export const WORDS = ["ab", "typewriters", "café", "nai\u0308ve", "日本語"] as const;

export const MAX_LINES = 6;
/** With these, a line wraps once at most, so the buffer always fits and Vim never scrolls. */
export const MAX_LINE_WIDTH = 62;
export const SMALLEST = { columns: 32, rows: 16 };

const word = { type: "choice", choices: WORDS } as const;

export const gauntlet = defineGauntlet({
  steps: 40,
  last: "save",
  actions: {
    insert: {
      words: "type {word} after pressing {key}",
      weight: 8,
      arguments: { key: { type: "choice", choices: ["A", "I", "a", "i"] }, word },
    },
    open: {
      words: "type {word} on a new line with {key}",
      weight: 2,
      arguments: { key: { type: "choice", choices: ["o", "O"] }, word },
    },
    go: {
      words: "go to line {line}, then {right} to the right",
      weight: 2,
      arguments: {
        line: { type: "integer", min: 1, max: MAX_LINES },
        right: { type: "integer", min: 0, max: 40 },
      },
    },
    click: { words: "click the first {word}", optional: true, arguments: { word } },
    erase: { words: "erase the character under the cursor", weight: 2, optional: true },
    "delete-line": { words: "delete the line", optional: true },
    "copy-line": { words: "copy the line below itself", optional: true },
    join: { words: "join the line with the next", optional: true },
    undo: { words: "undo", weight: 2, optional: true },
    redo: { words: "redo", weight: 4, optional: true },
    resize: {
      words: "resize to {columns} by {rows}",
      weight: 3,
      arguments: {
        columns: { type: "integer", min: SMALLEST.columns, max: 64 },
        rows: { type: "integer", min: SMALLEST.rows, max: 30 },
      },
    },
    save: { words: "save" },
  },
});

export type Move = Step<typeof gauntlet>;
