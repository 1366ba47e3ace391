// What Vim should hold after each move. It never looks at Vim.

import type { Offer } from "@probehost/sdk";
import { type Line, layOut, middleOf, type Place, toLine, widthOf } from "./layout.ts";
import { type gauntlet, MAX_LINE_WIDTH, MAX_LINES, type Move, WORDS } from "./moves.ts";

type Buffer = readonly Line[];

export interface Model {
  lines: Buffer;
  cursor: Place;
  size: { columns: number; rows: number };
  /** What undo and redo bring back, the nearest last. */
  past: readonly Buffer[];
  future: readonly Buffer[];
}

const TOP: Place = { line: 0, index: 0 };

export const START: Model = {
  lines: ["first", "", "a-line-that-wraps-when-the-window-narrows"].map(toLine),
  cursor: TOP,
  size: { columns: 60, rows: 20 },
  past: [],
  future: [],
};

export function fileOf({ lines }: Model): string {
  return lines.map((line) => `${line.join("")}\n`).join("");
}

export function offers(model: Model): Offer<typeof gauntlet>[] {
  const { lines, cursor, size, past, future } = model;
  const [current = [], next] = lines.slice(cursor.line);
  const fits = (more: Line): boolean => widthOf(current) + widthOf(more) <= MAX_LINE_WIDTH;
  const layout = layOut(lines, size.columns);
  const allowed = {
    go: true,
    resize: true,
    save: true,
    open: lines.length < MAX_LINES,
    "copy-line": lines.length < MAX_LINES,
    "delete-line": lines.length > 1,
    erase: current.length > 0,
    join: next !== undefined && fits(next),
    undo: past.length > 0,
    redo: future.length > 0,
  };
  const plain = Object.keys(allowed) as (keyof typeof allowed)[];
  return [
    { action: "insert", word: WORDS.filter((word) => fits(toLine(word))) },
    { action: "click", word: WORDS.filter((word) => middleOf(layout, word)) },
    ...plain.filter((action) => allowed[action]).map((action) => ({ action })),
  ];
}

export function after(model: Model, move: Move): Model {
  const { lines, past, future } = model;
  const { line, index } = model.cursor;
  const [current = [], next = []] = lines.slice(line);
  const edit = (edited: Buffer, cursor: Place): Model => ({
    ...model,
    lines: edited,
    cursor: within(edited, cursor),
    past: [...past, lines],
    future: [],
  });

  switch (move.action) {
    case "insert": {
      const word = toLine(move.word);
      const end = current.length;
      const at = { I: 0, i: index, a: Math.min(index + 1, end), A: end }[move.key];
      const edited = lines.with(line, current.toSpliced(at, 0, ...word));
      return edit(edited, { line, index: at + word.length - 1 });
    }
    case "open": {
      const at = move.key === "o" ? line + 1 : line;
      return edit(lines.toSpliced(at, 0, toLine(move.word)), { line: at, index: Infinity });
    }
    case "erase":
      return edit(lines.with(line, current.toSpliced(index, 1)), { line, index });
    case "delete-line":
      return edit(lines.toSpliced(line, 1), { line, index: 0 });
    case "copy-line":
      return edit(lines.toSpliced(line, 0, current), { line: line + 1, index: 0 });
    case "join":
      return edit(lines.toSpliced(line, 2, [...current, ...next]), { line, index: current.length });
    case "undo": {
      const history = { past: past.slice(0, -1), future: [...future, lines] };
      return { ...model, ...history, lines: past.at(-1) ?? lines, cursor: TOP };
    }
    case "redo": {
      const history = { past: [...past, lines], future: future.slice(0, -1) };
      return { ...model, ...history, lines: future.at(-1) ?? lines, cursor: TOP };
    }
    case "go":
      return { ...model, cursor: within(lines, { line: move.line - 1, index: move.right }) };
    case "click":
      return { ...model, cursor: middleOf(layOut(lines, model.size.columns), move.word) ?? TOP };
    case "resize":
      return { ...model, size: { columns: move.columns, rows: move.rows } };
    case "save":
      return model;
  }
}

/** In Normal mode, the cursor is always on a character. */
function within(lines: Buffer, place: Place): Place {
  const line = Math.min(place.line, lines.length - 1);
  return { line, index: Math.max(0, Math.min(place.index, (lines[line]?.length ?? 0) - 1)) };
}
