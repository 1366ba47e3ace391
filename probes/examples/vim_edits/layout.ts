// Where Vim should draw each character of a buffer.

/** A line's characters, each with its combining marks. */
export type Line = readonly string[];

/** A character of the buffer. Both count from 0. */
export interface Place {
  line: number;
  index: number;
}

interface Cell extends Place {
  text: string;
  row: number;
  column: number;
}

export interface Layout {
  rows: string[];
  cells: Cell[];
}

export function toLine(text: string): Line {
  return text.match(/\P{M}\p{M}*/gu) ?? [];
}

export function widthOf(line: Line): number {
  return line.reduce((sum, character) => sum + (/\p{Script=Han}/u.test(character) ? 2 : 1), 0);
}

/** Wraps the lines. An empty one has a blank cell for the cursor. */
export function layOut(lines: readonly Line[], columns: number): Layout {
  const { rows, cells }: Layout = { rows: [], cells: [] };
  for (const [line, characters] of lines.entries()) {
    let [drawn, column] = ["", 0];
    for (const [index, text] of (characters.length > 0 ? characters : [" "]).entries()) {
      const width = widthOf([text]);
      if (column + width > columns) {
        // Vim marks the column that a wide character could not use.
        rows.push(drawn + ">".repeat(columns - column));
        [drawn, column] = ["", 0];
      }
      cells.push({ text, line, index, row: rows.length, column });
      drawn += text;
      column += width;
    }
    rows.push(drawn);
  }
  return { rows, cells };
}

/** The character in the middle of the first `word` that is whole on one row. */
export function middleOf({ rows, cells }: Layout, word: string): Place | undefined {
  const row = rows.findIndex((text) => text.includes(word));
  const before = rows[row]?.split(word)[0] ?? "";
  const middle = widthOf(toLine(before)) + Math.floor(widthOf(toLine(word)) / 2);
  return cells.findLast((cell) => cell.row === row && cell.column <= middle);
}
