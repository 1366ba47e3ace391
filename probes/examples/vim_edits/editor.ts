// The real Vim: the keys for each move, and the checks against the model.

import { diffScreen, expectEqual, locate, type Probe, type Tui } from "@probehost/sdk";
import { layOut } from "./layout.ts";
import { fileOf, type Model } from "./model.ts";
import type { Move } from "./moves.ts";

const FILE = "notes.txt";
const INSERTING = "-- INSERT --";
/** The status line tells the size that Vim believes in. No two clicks make a double click. */
const SETTINGS =
  "set laststatus=2 statusline=%{&columns}x%{&lines} mouse=a ttymouse=sgr mousetime=0";

export class Editor {
  readonly #probe: Probe;
  readonly #tui: Tui;
  #receipts = 0;

  constructor(probe: Probe, model: Model) {
    probe.workspace.write(`project/${FILE}`, fileOf(model));
    this.#probe = probe;
    this.#tui = probe.launch({ ...model.size, args: ["--cmd", SETTINGS, FILE] });
    this.#tui.waitReady();
    this.#waitForSize(model.size);
  }

  perform(move: Move): void {
    const tui = this.#tui;
    switch (move.action) {
      case "insert":
      case "open":
        tui.type(move.key + move.word);
        tui.waitForText(INSERTING);
        tui.press("escape");
        // Until Vim has given up waiting for more, the next key could be read as part of this one.
        tui.waitForAbsence(INSERTING);
        break;
      case "go":
        tui.type(`${move.line}G0${"l".repeat(move.right)}`);
        break;
      case "click":
        tui.click(locate(move.word).nth(0));
        break;
      case "resize":
        tui.resize(move);
        this.#waitForSize(move);
        break;
      case "redo":
        tui.press("ctrl+r");
        tui.type("gg0");
        break;
      default:
        tui.type(KEYS[move.action]);
    }
  }

  verify(model: Model): void {
    const { columns, rows } = model.size;
    const layout = layOut(model.lines, columns);
    const filler = Array<string>(rows - 2 - layout.rows.length).fill("~");
    const receipt = this.#catchUp(rows);
    const expected = [...layout.rows, ...filler, `${columns}x${rows}`, receipt].join("\n");
    const diff = diffScreen(this.#tui.frame(), expected);
    if (diff) this.#probe.fail("screen-matches-buffer", diff);

    // Vim puts the cursor back after it has printed the receipt.
    const { line, index } = model.cursor;
    const cell = layout.cells.find((cell) => cell.line === line && cell.index === index);
    this.#probe.eventually("cursor-matches-model", () => {
      const { row, column } = this.#tui.frame().cursor;
      return expectEqual<object>({ row, column }, { row: cell?.row, column: cell?.column });
    });

    if (layout.rows.length > model.lines.length) this.#probe.cover("wrapped-line");
    if (layout.rows.some((row) => row.endsWith(">"))) this.#probe.cover("wide-at-the-edge");
  }

  verifyFile(model: Model): void {
    const saved = this.#probe.workspace.readText(`project/${FILE}`);
    this.#probe.checkEqual("file-matches-buffer", saved, fileOf(model));
  }

  /**
   * Has Vim print a receipt, which it does only after every earlier key. So a screen that is right
   * halfway through a move cannot pass, and a wrong one fails at once.
   */
  #catchUp(rows: number): string {
    const receipt = `done ${++this.#receipts}`;
    this.#tui.type(`:redraw|echo '${receipt}'\n`);
    this.#tui.waitFor(locate(new RegExp(`^${receipt}$`)).inside({ rows: [rows - 1] }));
    return receipt;
  }

  /** A resize is a signal, which keys can overtake. */
  #waitForSize({ columns, rows }: Model["size"]): void {
    const status = locate(`${columns}x${rows}`).styled({ inverse: true });
    this.#tui.waitFor(status.inside({ rows: [rows - 2, rows - 1] }));
  }
}

/** Where undo leaves the cursor is not modelled, so it is sent to the top. */
const KEYS = {
  erase: "x",
  "delete-line": "dd",
  "copy-line": "yyp",
  join: "gJ",
  undo: "ugg0",
  save: ":silent write\n",
};
