import assert from "node:assert/strict";
import { test } from "node:test";
import { diffScreen } from "../src/screen/compare.ts";
import { Frame } from "../src/screen/frame.ts";
import { type Locatable, locate } from "../src/screen/locator.ts";

const menu = Frame.fromText("Save  File\nMenu\n  Save  12:30\n  Save as (1)\n");

/** One row: `日`, `e` with an accent, ` ok𝒳`, and a bold `ok` in colour. */
function styled(): Frame {
  const normal = { tag: "normal" } as const;
  const plain = { foreground: normal, background: normal, attributes: 0 };
  const loud = {
    foreground: { tag: "indexed", val: 2 },
    background: { tag: "rgb", val: 0x00ffaa },
    attributes: 1,
  } as const;
  const row = [
    { text: "日", width: 2, cluster: true, style: plain },
    { text: "e\u0301", width: 1, cluster: true, style: plain },
    { text: " ok𝒳", width: 4, cluster: false, style: plain },
    { text: "ok", width: 2, cluster: false, style: loud },
  ];
  return new Frame({ columns: 9, rows: [row], cursor: { row: 0, column: 0, visible: true } });
}

const places = (frame: Frame, what: Locatable): string =>
  frame
    .findAll(what)
    .map(({ row, column }) => `${row}:${column}`)
    .join(" ");

test("wide, combined and astral characters keep their columns", () => {
  const frame = styled();
  assert.equal(places(frame, "ok"), "0:4 0:7");
  assert.equal(frame.find("日e")?.width, 3);
  assert.equal(frame.cell(0, 1)?.text, "日");
  assert.equal(frame.cell(0, 9), undefined);
  assert.equal(frame.cell(1, 0), undefined);
  assert.equal(frame.text({ columns: [2, 6] }), "e\u0301 ok");
});

test("a style must hold for the whole match", () => {
  const frame = styled();
  assert.equal(places(frame, locate("ok").styled({ bold: true, foreground: 2 })), "0:7");
  assert.equal(places(frame, locate("ok").styled({ bold: false })), "0:4");
  assert.equal(places(frame, locate("ok").styled({ background: "#00FFAA" })), "0:7");
  assert.equal(places(frame, locate("ok").styled({ background: 2 })), "");
  assert.equal(places(frame, locate("𝒳ok").styled({ bold: true })), "");
});

test("a locator narrows by region, anchor and index", () => {
  const save = locate("Save");
  assert.equal(places(menu, save.inside({ rows: [0, 3], columns: [1] })), "2:2");
  assert.equal(places(menu, save.below("Menu").nth(1)), "3:2");
  assert.equal(places(menu, save.below("Absent")), "");
  assert.equal(places(menu, save.inside({ columns: [9] }).inside({ columns: [0, 6] })), "");
  assert.equal(places(menu, save), "0:0 2:2 3:2");
});

test("text is taken literally", () => {
  assert.equal(places(menu, "(1)"), "3:10");
  assert.equal(places(menu, "S.ve"), "");
  assert.equal(places(menu, ""), "");
});

test("a regex is anchored to its region, and its own state does not matter", () => {
  assert.equal(places(menu, locate(/^Save$/).inside({ columns: [2, 8] })), "2:2");
  assert.equal(places(menu, /z*/), "");
  const used = /save/giy;
  used.lastIndex = 5;
  assert.equal(places(menu, used), "0:0 2:2 3:2");
});

test("a locator reads as words", () => {
  const locator = locate("a")
    .inside({ rows: [1], columns: [2, 4] })
    .below(/b/);
  assert.equal(`${locator.nth(0)}`, '"a" inside rows 1.., columns 2..4 below (/b/), match 0');
});

test("masks hide only what they name", () => {
  const masks = [/\d+:\d+/, { rows: [3], columns: [7, 9] }] as const;
  const diff = (text: string) => diffScreen(menu, text, { inside: { rows: [1] }, masks });
  assert.equal(diff("Menu\n  Save  9:00\n  Save ░░ (1)\n\n"), undefined);
  assert.equal(diff("Menu  \r\n  Save  ░\r\n  Save ░░ (1)"), undefined);
  assert.equal(
    diff("Menu\n  Load  9:00\n  Save ░░ (1)"),
    "the screen differs (- expected, + actual):\n  Menu\n-   Load  ░\n+   Save  ░\n    Save ░░ (1)",
  );
});

test("rows that are missing or extra are a difference", () => {
  assert.match(diffScreen(menu, "Save  File") ?? "", /^\+ Menu$/m);
  assert.match(diffScreen(Frame.fromText(""), "gone") ?? "", /^- gone$/m);
});
