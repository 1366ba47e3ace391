import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { differences, View } from "../src/opencode/view.ts";

/** The frames that the Rust parser is tested on, captured from OpenCode. */
const frame = (name: string): string =>
  readFileSync(`guest-sdk/opencode/src/view/frames/${name}.txt`, "utf8");
const [question, toast] = [frame("question"), frame("toast")];
const apart = (own: string, fresh: string): string[] =>
  differences(new View(own, false), new View(fresh, false));

test("a question is no part of the transcript", () => {
  const view = new View(question, false);
  const rows = ["hi", "Hello.", "Build · Fake Model", "list", "Let me look.", "⠿ echo notes.txt"];
  assert.deepEqual(view.transcript, rows);
  assert.match(view.question ?? "", /^△ Permission required\n\$ echo notes.txt\n/);
  assert.deepEqual([view.draft, view.notice], [undefined, undefined]);
});

test("a toast is lifted off the rows that it shares", () => {
  const view = new View(toast, false);
  assert.deepEqual(view.transcript, ["Switched agent to Build", "Switched model to Fake Model"]);
  assert.match(view.notice ?? "", /^Failed to send prompt\nTransport: /);
  assert.deepEqual([view.draft, view.question], ["and another", undefined]);
});

test("timings, spinners and tabs make no difference", () => {
  const other = question.replace("440ms", "1.2s").replace("⋯", "⠹").replace("Scripted", "Other");
  assert.deepEqual(apart(question, other), []);
});

test("each difference is named", () => {
  const lost = ["it lacks the question that a fresh TUI asks"];
  assert.deepEqual(apart(frame("question-lost"), question), lost);
  const lacking = ['its transcript lacks ["Hello."]'];
  assert.deepEqual(apart(question.replace("Hello.", ""), question), lacking);
  const stopped = question.replace("8.8 tok/s", "interrupted");
  assert.match(apart(stopped, question).join(), /Build · Fake Model · interrupted/);
  const busy = differences(new View(toast, true), new View(toast, false));
  assert.deepEqual(busy, ["it is busy, but a fresh TUI is idle"]);
});
