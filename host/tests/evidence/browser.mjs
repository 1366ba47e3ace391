// Usage: node browser.mjs SCENARIO PAGE.html MARKUP
// Reads a page of pages.rs in headless Chromium. Whatever the scenario, a console error, a dialog
// or a request for anything but a page fails it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [scenario, file, markup] = process.argv.slice(2);

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = process.env.CHROMIUM ?? folders.map((it) => join(it, "chromium")).find(existsSync);
  assert(found, "this test needs chromium on PATH or in CHROMIUM: apt-get install chromium");
  return found;
}

const browser = await chromium.launch({
  executablePath: findChromium(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
const page = await browser.newPage({ viewport: { width: 1440, height: 1000 } });
page.setDefaultTimeout(120_000);

/** @param {string} selector */
const texts = (selector) => page.locator(selector).allTextContents();
/** @param {string} selector */
const text = async (selector) => (await texts(selector)).join("").trim();
/** @param {string} words */
const clickEvent = (words) => page.locator(".event", { hasText: words }).click();
/** @param {string} name */
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const screen = () => text(".screen");

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
  async story() {
    assert.equal(await text("h1"), "fail lost_order");
    assert.equal(await text(".outcome"), "order-shown the order is missing");
    assert.deepEqual(await texts("#facts tr"), ["orderShownfalse"]);
    assert.equal(await text("#again"), "probehost run lost_order.wasm --seed 5");
    assert.deepEqual([await screen(), await text(".clock")], ["no orders", "3.000 s"]);

    // These screens are a few milliseconds apart.
    await clickEvent("connection cut");
    assert.deepEqual([await screen(), await text(".caption")], ["online", "offline"]);
    await page.locator('.lane-server .tick[title*="order.created"]').click();
    assert.equal(await screen(), "reconnecting");
    assert.match(await text(".event.selected"), /order\.created/);
    await page.keyboard.press("ArrowRight");
    assert.equal(await screen(), "still reconnecting");

    await press("office");
    assert.match(await screen(), /plain.*日本語/);
    await clickEvent("GET /events");
    assert.equal(await screen(), "online");
    assert.match(await text(".detail"), /lost after 1\.5 ms/);

    await page.getByLabel("Filter events").fill("cut | CREATED");
    assert.deepEqual(await texts(".event:visible .delta"), ["", "+3.2 ms"]);
    await press("fault");
    assert.deepEqual(await texts(".event:visible .text"), ["order.created"]);

    const tickX = async () => (await page.locator(".lane-server .tick").boundingBox())?.x;
    const fitted = await tickX();
    await press("Zoom in");
    assert.notEqual(await tickX(), fitted);

    await press("Play");
    await page.locator(".clock", { hasText: "3.000 s" }).waitFor();
    assert.deepEqual([await screen(), await text(".play")], ["no orders", "Play"]);
  },

  async markup() {
    const places = ["h1", ".summary", ".check", ".notice", "#facts th", "#again", ".caption"];
    for (const place of [...places, ".screen", ".event.lane-log", ".stretch", ".detail pre"]) {
      assert((await text(place)).includes(markup), place);
    }
    assert((await page.title()).includes(markup));
  },

  async killed() {
    assert.match(await text(".outcome.error"), /killed/);
    assert.deepEqual([await screen(), await text(".remark")], ["last words", ""]);
    await press("gone");
    assert.match(await text(".remark"), /cannot read .*gone\.cast/);
    await press("damaged");
    assert.equal(await screen(), "before the damage");
    assert.match(await text(".remark"), /damaged\.cast, line 4/);
    await press("outside");
    assert.match(await text(".remark"), /outside the run folder/);
  },

  async unborn() {
    assert.equal(await text(".outcome.error"), "there is no such release");
    assert.equal(await screen(), "This run launched no TUI.");
  },

  async long() {
    assert.match(await text("#player .remark"), /frames were left out/);
    assert.match(await text("#events .remark"), /^\d+ request events .* timeline\.jsonl/);
    assert.equal(await text(".screen text:first-of-type"), "screen 2500");
    await page.locator(".filters input").fill("the one fault | /poll/0 | /poll/9999");
    assert.equal(await page.locator(".event").count(), 3);
    await clickEvent("the one fault");
    assert.equal(await text(".screen text:first-of-type"), "screen 2000");
  },

  async comparison() {
    assert.deepEqual(await texts(".differs td"), ["orderShown", "false", "true"]);
    assert.deepEqual(await texts(".screen"), ["no orders", "one order"]);
    await press("offline");
    assert.deepEqual(await texts(".screen"), ["online", "fixed and offline"]);
    const panes = await page.locator(".recording").all();
    const [left, right] = await Promise.all(panes.map((pane) => pane.boundingBox()));
    assert(left && right && left.x + left.width <= right.x);
  },

  async summary() {
    const cells = ["passed", "once", "never fired", "fresh (unconfirmed)", "error", "passed"];
    assert.deepEqual(await texts("#grid .cell"), cells);
    assert.deepEqual(await texts("#coverage tr"), ["missednever reached", "reached2"]);
    assert((await text("#failures")).includes(markup));
    const finding = page.locator("#grid .cell.fail");
    assert.match((await finding.getAttribute("href")) ?? "", /^\.\.\//);
    await finding.click();
    await page.locator("#player svg").waitFor();
    assert.equal(await screen(), "no orders");
  },
};

/** @type {string[]} */
const problems = [];
page.on("console", (message) => problems.push(`console: ${message.text()}`));
page.on("pageerror", (error) => problems.push(`error: ${error.stack}`));
page.on("dialog", (dialog) => {
  problems.push(`dialog: ${dialog.message()}`);
  return dialog.dismiss();
});
page.on("request", (request) => {
  if (!request.isNavigationRequest()) problems.push(`request: ${request.url()}`);
});

try {
  await page.goto(pathToFileURL(file).href);
  assert.deepEqual(problems, []);
  await scenarios[scenario]();
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(problems, []);
} finally {
  await browser.close();
}
