// Usage: node browser.mjs SCENARIO PAGE.html MARKUP
// Reads a page of this folder's tests in headless Chromium. Whatever the scenario, a console error, a dialog
// a request for anything but a page, or text with too little contrast fails it. With SCREENSHOTS
// set, it leaves a light and a dark one beside the page.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { faintTexts } from "./contrast.mjs";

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
const page = await browser.newPage({
  viewport: { width: 1440, height: 1000 },
  permissions: ["clipboard-read", "clipboard-write"],
});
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
/** Whether all of an element is inside its parent. @param {string} selector */
const isUncut = (selector) =>
  page.locator(selector).evaluate((node) => {
    const [inner, outer] = [node, node.parentElement].map((it) => it.getBoundingClientRect());
    return inner.width > 0 && inner.right <= outer.right + 1 && node.scrollWidth <= inner.width + 1;
  });

/** @param {string} title */
const topic = (title) => texts(`.topic[aria-label="${title}"] tr`);
/** Whether none of an element's text is hidden. @param {string} selector */
const showsAll = (selector) =>
  page
    .locator(selector)
    .evaluate((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight);

/** At 700 px, the page must not scroll sideways, and no terminal's text may be under 11 px. */
async function lookNarrow() {
  await page.setViewportSize({ width: 700, height: 1000 });
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  const sizes = await page.locator(".screen svg, img.screen, pre").evaluateAll((nodes) =>
    nodes
      .filter((node) => node.checkVisibility())
      .map((node) => {
        if (node.localName === "pre") return Number.parseFloat(getComputedStyle(node).fontSize);
        const { width } = node.getBoundingClientRect();
        return 16.6 * (node.getScreenCTM?.().a ?? width / node.naturalWidth);
      }),
  );
  assert(Math.min(...sizes) >= 11, `${sizes}`);
  await look("narrow");
}

/** @param {string} name */
async function look(name) {
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const path = `${file}.${name}.${colorScheme}.png`;
    if (process.env.SCREENSHOTS) await page.screenshot({ path, fullPage: true });
    assert.deepEqual(await page.evaluate(faintTexts), [], colorScheme);
  }
}

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
  async story() {
    assert.equal(await text("h1"), "fail lost_order");
    assert.deepEqual(await texts(".outcome"), [
      "order-shown the order is missing",
      "It failed in step 1: order",
    ]);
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
    await clickEvent("requestGET /events");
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

  async moments() {
    await page.keyboard.press("ArrowLeft");
    assert.equal(await screen(), "still reconnecting");

    await page.locator("#failing-step a").click();
    await page.locator(".clock", { hasText: "1.000 s" }).waitFor();
    await press("office");
    await clickEvent("markoffline");
    assert.equal(await screen(), "online");
    await press("office");
    await page.locator(".notice a", { hasText: "It fired" }).click();
    await page.locator(".event.selected", { hasText: "connection cut" }).waitFor();
    assert.equal(await screen(), "online");

    await press("Measure from here");
    await clickEvent("press enter");
    assert.match(await text(".gap"), /^1000 ms after “connection cut”/);
    await page.getByLabel("Time", { exact: true }).fill("1003.8");
    assert.deepEqual(await texts(".event.selected"), []);
    assert.match(await text(".detail"), /order\.created|charge called/);

    await clickEvent("office: resize");
    assert.match(await screen(), /^plain/);
    await page.waitForURL(/#t=2500&tui=office&event=\d+$/);
    await page.reload();
    assert.match(await text(".event.selected"), /office: resize/);
    assert.deepEqual([await text(".clock"), (await screen()).slice(0, 5)], ["2.500 s", "plain"]);

    await page.getByLabel("Filter events").fill("only in the details");
    assert.deepEqual(await texts(".event .text"), ["office: resize"]);
    await page.getByLabel("Filter events").fill("nowhere");
    assert.equal(await text("#events .none"), "No event matches.");
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.getByLabel("Filter events").fill("/orders");
    assert(await isUncut(".event .text"));
    await page.getByLabel("Filter events").fill("/long");
    assert.match(await text(".event small"), /→ 404/);
    assert(await isUncut(".event small"));
  },

  async conversation() {
    assert.equal(await page.locator(".calls button").count(), 200);
    assert.match(
      await text(".call h3"),
      /^Call 200 .* against call 199: 1 new, 1 changed, 1 missing$/,
    );
    assert.deepEqual(await texts(".message.missing pre"), ["reply 1"]);
    assert.deepEqual(await texts(".message.changed > pre"), [markup]);
    assert.match(await text(".message.broken"), /^result of lost new.*real provider refuses/);
    assert.match(await text(".message.reply"), /never shown.*held at a gate for 40.*cut/);
    await page.locator(".calls button", { hasText: /^7 user/ }).click();
    assert.deepEqual(await texts(".message.new pre"), ["reply 6", "prompt 7"]);
    await page.getByText("11 messages as before").click();
    await page.locator(".message.same", { hasText: "prompt 6" }).waitFor();
    assert.equal(await text(".clock"), "0.070 s");

    await page.getByLabel("Time", { exact: true }).fill("5");
    assert.equal(await text(".call"), "The model has had no turn up to this moment.");
    await page.getByLabel("Time", { exact: true }).fill("1234");
    assert.match(await text(".call h3"), /^Call 123 /);
    await press("Play");
    await page.locator(".call h3", { hasText: /^Call 200 / }).waitFor();
  },

  async sessions() {
    assert.deepEqual(await texts(".message.broken pre"), ["harmless", "{}"]);
    assert.match(await text(".message.broken"), /harmlessresult of lost.*real provider refuses/);
    await page.locator(".calls button", { hasText: /^2 user/ }).click();
    assert.match(await text(".call h3"), /continues no earlier call$/);
    assert.deepEqual(await texts(".message.missing"), []);
  },

  async steps() {
    await page.getByLabel("Time", { exact: true }).fill("0");
    const copied = await page.locator(".screen").evaluate((node) => {
      getSelection().selectAllChildren(node);
      return getSelection().toString();
    });
    assert.equal(copied.trim(), "a   b c");

    // The page's clock is the test's, so that no step can slip by on a busy machine.
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 3_600_000);
    await page.locator("h1").click();
    await page.keyboard.press("Space");
    await page.clock.runFor(400);
    for (const [key, caption] of [
      ["x", "1. press x"],
      ["y", "2. press y"],
    ]) {
      await page.clock.runFor(800);
      assert.deepEqual([await screen(), await text("p.step")], [`after ${key}`, caption]);
    }
    await page.keyboard.press("Space");
    assert.equal(await text(".play"), "Play");
    await page.clock.resume();

    const tickX = async () => (await page.locator(".lane-step > *").last().boundingBox())?.x;
    const fitted = await tickX();
    await page.keyboard.press("+");
    assert.notEqual(await tickX(), fitted);
    await page.keyboard.press("-");
    assert.equal(await tickX(), fitted);
  },

  async narrow() {
    for (const width of [700, 1280]) {
      await page.setViewportSize({ width, height: 720 });
      assert.match(await text("p.step"), /and press Escape$/);
      assert(await showsAll("p.step"));
      assert(await showsAll(".caption"));
      const isTall = (node) => node.scrollHeight <= node.clientHeight;
      assert(await page.locator(".screen").evaluate(isTall), "the last rows are not hidden");
    }
    assert(await showsAll(".screen"), "120 columns fit a laptop's window");
  },

  async emptyHunt() {
    assert.deepEqual(await texts(".counts p > *"), ["0 findings", "32 runs"]);
    const [searched, cases, firstPass] = await topic("The search");
    assert.match(
      searched,
      /for 2m, in 32 runs with 90 steps; with earlier hunts, for 5m.*no proof/,
    );
    assert.match(cases, /32 held, 0 failed, 0 not exercised, 0 in errorA case is/);
    assert.match(firstPass, /1 case left/);
    assert.match((await topic("Its cases"))[0], /explore: 32 held.*It presses random keys/);
    await page.getByText("List them").click();
    await page.getByText("seed 31: held").waitFor();
    await page.getByText("left: not tried yet").waitFor();
    const [untested, ...held] = await topic("Checks");
    assert.match(
      untested,
      /^not testedfile-survives: .* no case of explore; it needs a disk fault/,
    );
    assert.deepEqual(held, [
      "heldno-crash, in 31 casesThe program does not crash.",
      "heldorder-shown, in 2 casesAn order shows.",
    ]);
    assert.equal(await text(".sample pre"), "Main menu");
  },

  async fullHunt() {
    assert.deepEqual(await texts(".contents li"), [
      "critical shop loses order d order-shown new",
      "major shop loses order b order-shown new",
      "minor shop loses order a (not shrunk) order-shown still there",
      "major shop loses order e (never came back) order-shown unconfirmed",
      "major shop loses order f order-shown unchecked",
      "major shop loses order c order-shown gone",
    ]);
    assert.match(await text(".counts"), /^3 findings2 new1 still there.*64 runs/);
    assert.match(await text(".notice"), /^incomplete: f could not be checked/);
    assert.equal(await page.locator(".problem img.screen").count(), 6);
    assert.equal(await text("#b .facts"), "new, flaky, 2 steps, failed 4 of 10 replays");
    assert((await text("#d ol")).includes(markup));
    assert.match(await text("#d .got"), /Its last output:\nno orders$/);

    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 3_600_000);
    const labels = ["Copy the command", "Copy the bug report"];
    const report = "# Report d\n\n    1.  a step";
    for (const [index, copied] of ["probehost run d.wasm", report].entries()) {
      const copier = page.locator("#d .copy").nth(index);
      await copier.click();
      await copier.getByText("Copied").waitFor();
      assert.deepEqual(await texts("#d .copy"), labels.with(index, "Copied"));
      assert.equal(await page.evaluate(() => navigator.clipboard.readText()), copied);
    }
    await page.clock.runFor(2000);
    assert.deepEqual(await texts("#d .copy"), labels);
    await page.clock.resume();

    // As on a page that is served over plain HTTP.
    await page.evaluate(() => Object.defineProperty(navigator, "clipboard", { value: undefined }));
    await page.locator("#d .copy").last().click();
    await page.locator("#d .copied code").waitFor();
    assert.equal(await page.evaluate(() => getSelection().toString()), report);
  },

  async longFinding() {
    assert.match(await text("h3"), /\(not shrunk\)/);
    for (const width of [700, 1440]) {
      await page.setViewportSize({ width, height: 1000 });
      const { y, height } = await page.locator(".copy").last().boundingBox();
      assert(y + height < 1000, `${y}`);
    }
    assert.equal(await page.locator(".problem li:visible").count(), 10);
    assert.equal(await page.locator(".problem ol").last().getAttribute("start"), "2854");
    await page.getByText("The first 2853 steps").click();
    await page.getByText("press key 1", { exact: true }).waitFor();

    await page.getByRole("link", { name: "Report", exact: true }).click();
    await page.getByRole("link", { name: "Back to the hunt" }).click();
    await page.locator(".problem:target").waitFor();
  },

  async tolerated() {
    const counts = ["1 finding", "1 below --fail-on", "1 known", "1 gone", "32 runs"];
    assert.deepEqual(await texts(".counts p > *"), counts);
    assert.deepEqual(await texts(".problem .remark"), [
      "known: It waits for a release.",
      "it is below --fail-on, so it does not fail the hunt",
      "it has gone, so take it off the known bugs",
    ]);
    assert.deepEqual(await texts("h3 .caveat"), ["(not shrunk)", "(never came back)"]);
    assert.deepEqual(await texts(".fail"), []);
  },

  async matrix() {
    assert.match((await texts(".matrix th"))[2], /^till 1.0 \(partial: only explore/);
    assert.deepEqual(await texts(".matrix .cell"), [
      "major: shop loses order a (not shrunk)",
      "held in 1 case",
      "held in 31 cases",
      "not tested",
    ]);
    assert.match(await text(".matrix"), /The program does not crash.*in no case of explore/);
    assert.match(await text(".notice"), /^partial: till 1.0: /);
    assert.equal((await texts("h3"))[1], "error till 1.0: it never became ready");
    await page.locator(".matrix a").click();
    assert.match(await text(".problem:target h3"), /shop loses order a/);
  },

  async suite() {
    assert.deepEqual(await texts(".counts p > *"), [
      "4 tests",
      "1 passed",
      "2 failed",
      "1 known to fail",
    ]);
    assert.match(await text(".notice"), /^gone: no-crash: fixed: .* take it off the known bugs/);
    assert.deepEqual(await texts(".problem h3"), [
      "failed dialog.wasm snapshot-matches",
      "failed crash.wasm no-crash",
      "known known.wasm no-crash",
    ]);
    assert.deepEqual(await texts(".snapshot mark"), ["saved ", `${markup} `]);
    const update = "probehost test dialog.wasm --update";
    assert.deepEqual(await texts(".command code"), [update, "probehost test crash.wasm"]);
    await page.locator(".copy").first().click();
    await page.getByText("Copied").waitFor();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), update);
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
    await press("start");
    assert.deepEqual(await texts(".screen"), ["connecting", "This run never reached “start”."]);

    // The longer run is put in its middle, and the shorter at its end.
    await page.locator(".speed").first().click();
    assert.deepEqual(await texts(".speed"), ["2×", "2×"]);
    await press("Verdict");
    await page.getByLabel("Time", { exact: true }).first().fill("1500");
    await press("Play or pause all");
    assert.equal(await page.locator(".recording .play").last().textContent(), "Play");
    await page.locator(".clock", { hasText: "3.000 s" }).waitFor();
    assert.deepEqual(await texts(".screen"), ["no orders", "one order"]);

    const panes = await page.locator(".recording").all();
    const [left, right] = await Promise.all(panes.map((pane) => pane.boundingBox()));
    assert(left && right && left.x + left.width <= right.x);
  },

  async summary() {
    const cells = ["passed", "once", "never fired", "fresh (unconfirmed)", "error", "passed"];
    assert.deepEqual(await texts(".grid .cell"), cells);
    assert.match(await text(".notice"), /^untried: 381 faults, on 1 route/);
    assert.deepEqual(await topic("Coverage"), ["coveredreached 2", "never reachedmissed"]);
    assert((await texts(".got")).includes(markup));
    assert.equal(await page.locator(".problem img.screen").count(), 1);
    await page.setViewportSize({ width: 700, height: 1000 });
    assert(await isUncut(".grid table"));
    await look("grid");
    await page.setViewportSize({ width: 1440, height: 1000 });
    const finding = page.locator(".grid .cell.fail");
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
  const isInline = request.url().startsWith("data:");
  if (!request.isNavigationRequest() && !isInline) problems.push(`request: ${request.url()}`);
});

try {
  await page.goto(pathToFileURL(file).href);
  assert.deepEqual(problems, []);
  await scenarios[scenario]();
  await look("end");
  await lookNarrow();
  assert.equal(await page.locator("img:not(.screen)").count(), 0);
  assert.deepEqual(problems, []);
} finally {
  await browser.close();
}
