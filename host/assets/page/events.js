// Every event in order, each with the time since the one above it. Any one can be pinned, to measure
// from it to any other.

import { button, clock, duration, element, lastAt } from "./dom.js";
import { LANES } from "./lanes.js";

/** @import { Player } from "./player.js" */

/** @typedef {{ event: RunEvent, node: HTMLElement, delta: HTMLElement, words: string }} Row */

/** The height of a row in timeline.css. */
const ROW_PIXELS = 22;
/** Rows come in blocks, so that a browser can skip the many that are out of view. */
const BLOCK_ROWS = 200;

export class EventList {
  /** @type {Set<Lane>} */
  #hidden = new Set();
  #search = element("input", "");
  #list = element("div", "list");
  #detail = element("div", "detail");
  /** @type {Row[]} */
  #rows;
  /** @type {Row[]} */
  #visible = [];
  /** @type {Row | undefined} */
  #selected;
  /** @type {Row | undefined} */
  #latest;
  /** @type {RunEvent | undefined} */
  #pinned;
  /** @type {RunEvent | undefined} */
  #described;
  #player;
  #select;

  /**
   * @param {HTMLElement} parent
   * @param {RunData} run
   * @param {Player} player
   * @param {(event: RunEvent) => void} select
   */
  constructor(parent, run, player, select) {
    this.#player = player;
    this.#select = select;
    this.#rows = run.events.map((event) => eventRow(event, run.sequences.length > 1, select));
    this.#list.tabIndex = 0;
    // Drawing only what is in view is faster, but leaves a screenshot of the whole page blank here.
    this.#list.classList.toggle("long", this.#rows.length > 2000);
    Object.assign(this.#search, { type: "search", placeholder: "Filter, as in: reset | created" });
    this.#search.ariaLabel = "Filter events";
    this.#search.addEventListener("input", () => this.#filter());
    const used = LANES.filter(([lane]) => run.events.some((event) => event.lane === lane));
    const chips = element("div", "chips", ...used.map(([lane]) => this.#chip(lane)));
    parent.append(element("div", "filters", this.#search, chips), this.#list, this.#detail);
    for (const [lane, count] of Object.entries(run.leftOut)) {
      const text = `${count} ${lane} events from the middle of the run are only in timeline.jsonl.`;
      parent.append(element("p", "remark", text));
    }
    player.followers.push((time) => this.#follow(time));
    this.#filter();
  }

  /** @param {RunEvent | undefined} event with none, the details follow the player */
  highlight(event) {
    this.#selected?.node.classList.remove("selected");
    this.#selected = this.#rows.find((row) => row.event === event);
    this.#selected?.node.classList.add("selected");
    this.#follow(this.#player.time);
  }

  /** @param {RunEvent | undefined} event */
  #describe(event) {
    this.#described = event;
    if (!event) return this.#detail.replaceChildren();
    const pinned = this.#pinned;
    const pin = button("pin", event === pinned ? "Stop measuring" : "Measure from here", () => {
      this.#pinned = event === pinned ? undefined : event;
      this.#describe(event);
    });
    const gap = element("p", "gap");
    if (pinned && event !== pinned) {
      const side = event.at < pinned.at ? "before" : "after";
      gap.append(
        element("b", "", duration(Math.abs(event.at - pinned.at))),
        ` ${side} “${pinned.text}”`,
      );
    }
    const title = element("b", "", `${event.at.toFixed(3)} ms `);
    const tui = event.tui && !event.text.includes(event.tui) ? `${event.tui} ` : "";
    const text = element("p", "", title, tui, event.text, answer(event));
    this.#detail.replaceChildren(pin, gap, text, element("pre", "", event.detail ?? ""));
  }

  /** @param {number} count how many visible events to go down */
  step(count) {
    const row = this.#visible[(this.#latest ? this.#visible.indexOf(this.#latest) : -1) + count];
    if (row) this.#select(row.event);
  }

  /** @param {Lane} lane */
  #chip(lane) {
    const chip = button(`chip lane-${lane}`, lane, () => {
      if (!this.#hidden.delete(lane)) this.#hidden.add(lane);
      chip.ariaPressed = String(!this.#hidden.has(lane));
      this.#filter();
    });
    chip.ariaPressed = "true";
    return chip;
  }

  #filter() {
    const choices = this.#search.value.toLowerCase().split("|");
    const wanted = choices.map((choice) => choice.trim()).filter(Boolean);
    this.#visible = [];
    for (const row of this.#rows) {
      const matches = wanted.length === 0 || wanted.some((words) => row.words.includes(words));
      if (!matches || this.#hidden.has(row.event.lane)) continue;
      const above = this.#visible.at(-1);
      row.delta.textContent = above ? `+${duration(row.event.at - above.event.at)}` : "";
      this.#visible.push(row);
    }
    this.#list.replaceChildren(
      this.#visible.length > 0 ? "" : element("p", "none", "No event matches."),
    );
    for (let start = 0; start < this.#visible.length; start += BLOCK_ROWS) {
      const nodes = this.#visible.slice(start, start + BLOCK_ROWS).map((row) => row.node);
      const block = element("div", "block", ...nodes);
      block.style.height = `${nodes.length * ROW_PIXELS}px`;
      this.#list.append(block);
    }
    this.#follow(this.#player.time);
  }

  /**
   * Underlines the latest event, and scrolls the list, but never the page, to it.
   * @param {number} time
   */
  #follow(time) {
    const selected = this.#selected;
    const onSelected = selected?.event.at === time && selected.node.isConnected;
    const passed = this.#visible[lastAt(this.#visible, (row) => row.event.at, time)];
    this.#latest?.node.classList.remove("latest");
    this.#latest = onSelected ? selected : passed;
    this.#latest?.node.classList.add("latest");
    const current = (selected ?? this.#latest)?.event;
    if (current !== this.#described) this.#describe(current);
    const top = this.#latest ? this.#visible.indexOf(this.#latest) * ROW_PIXELS : 0;
    const { scrollTop, clientHeight } = this.#list;
    if (top < scrollTop || top + ROW_PIXELS > scrollTop + clientHeight) {
      this.#list.scrollTop = top - clientHeight * 0.7;
    }
  }
}

/**
 * What became of a request.
 * @param {RunEvent} event
 */
function answer({ lane, at, until, status }) {
  if (lane !== "request") return "";
  if (until === undefined) return " → unanswered";
  return ` → ${status ?? "lost"} after ${duration(until - at)}`;
}

/**
 * @param {RunEvent} event
 * @param {boolean} nameTui
 * @param {(event: RunEvent) => void} select
 * @returns {Row}
 */
function eventRow(event, nameTui, select) {
  const delta = element("span", "delta");
  const aside = element(
    "small",
    "",
    answer(event).split(" after ")[0],
    nameTui && event.tui && !event.text.includes(event.tui) ? ` · ${event.tui}` : "",
  );
  const node = element(
    "div",
    `event lane-${event.lane}${event.bad ? " bad" : ""}`,
    element("time", "", clock(event.at)),
    delta,
    element("span", "kind", event.lane),
    element("span", "text", event.text),
    aside,
  );
  node.title = event.text + answer(event);
  node.addEventListener("click", () => select(event));
  const words = [event.lane, event.text, aside.textContent, event.detail].join(" ").toLowerCase();
  return { event, node, delta, words };
}
