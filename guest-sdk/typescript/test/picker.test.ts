import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Frame } from "../src/index.ts";
import { PickerComparison } from "../src/opencode/picker-comparison.ts";
import { PickerView } from "../src/opencode/picker-view.ts";

/** The frames that the Rust parser is tested on, captured from OpenCode. */
const captured = (name: string): string =>
  readFileSync(`guest-sdk/opencode/src/picker/frames/${name}.txt`, "utf8");
const filtered = captured("filtered");

const view = (screen: string) => PickerView.parse(Frame.fromText(screen));
const compare = (screen: string, root: string, active: string[] = []) =>
  new PickerComparison(view(screen), new Map([[root, active]]));
const spinners = (screen: string) =>
  ["root-1", "root-2", "root-3"].map((title) => view(screen)?.isRunning(title));

test("each row has its own spinner", () => {
  assert.equal(view(filtered)?.filter, "root-");
  assert.deepEqual(spinners(filtered), [true, true, false]);
});

test("a spinner in the tab strip is not the picker's", () => {
  const screen = captured("tab-strip-disagrees");
  assert.ok(screen.startsWith(" ⠼ root-1"));
  assert.deepEqual(spinners(screen), [false, false, false]);
});

test("only the rows under Sessions are read, and not the page beside them", () => {
  assert.equal(view(captured("unfiltered"))?.rows.length, 2);
  const beside = filtered.replace("                    root-3", "  ⠋ root-3 Open     root-3");
  assert.notEqual(beside, filtered);
  assert.deepEqual(view(beside), view(filtered));
});

test("a row that is missing, doubled or strangely marked is an error, never idle", () => {
  assert.throws(() => compare(captured("no-picker"), "root-1"), /not on screen/);
  assert.throws(() => compare(captured("unfiltered"), "root-1"), /0 rows for root-1/);
  assert.throws(() => compare(filtered, "root"), /0 rows/);
  assert.throws(() => compare(filtered.replace("root-3", "root-2"), "root-2"), /2 rows/);
  assert.throws(() => compare(filtered.replace("  root-3", "! root-3"), "root-3"), /`!`/);
});

test("a spinner can be wrong in either direction", () => {
  assert.ok(compare(filtered, "root-2", ["child-1"]).agrees());
  assert.ok(compare(filtered, "root-3").agrees());
  assert.deepEqual(compare(filtered, "root-2").disagreements, [
    "root-2 is running in the picker, but idle on the server",
  ]);
  assert.deepEqual(compare(filtered, "root-3", ["child-1"]).disagreements, [
    "root-3 is idle in the picker, but active on the server through child-1",
  ]);
});
