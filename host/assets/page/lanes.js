// The whole run at a glance: a lane for each kind of event, which can be zoomed to milliseconds.

import { button, clock, element } from "./dom.js";
/** @import { Player } from "./player.js" */

/** @type {[Lane, string][]} */
export const LANES = [
  ["mark", "Marks"],
  ["step", "Steps"],
  ["input", "Input"],
  ["fault", "Faults"],
  ["request", "TUI requests"],
  ["server", "Server events"],
  ["model", "Model calls"],
  ["tool", "Tool calls"],
  ["disk", "Disk"],
  ["process", "Processes"],
  ["log", "Logs"],
];

/** Browsers cannot lay out an element much wider than this many windows. */
const MAX_ZOOM = 4096;
const TICK_PIXELS = 90;

export class Lanes {
  #player;
  #zoom = 1;
  #axis = element("div", "axis");
  #playhead = element("div", "playhead");
  #sheet = element("div", "sheet", this.#axis);
  #window = element("div", "window", this.#sheet);
  /** @type {Map<RunEvent, HTMLElement>} */
  #ticks = new Map();
  /** @type {HTMLElement | undefined} */
  #selected;

  /**
   * @param {HTMLElement} parent
   * @param {RunData} run
   * @param {Player} player
   * @param {(event: RunEvent) => void} select
   */
  constructor(parent, run, player, select) {
    this.#player = player;
    const names = element("div", "names", this.#zoomButtons());
    for (const [lane, name] of LANES) {
      const events = run.events.filter((event) => event.lane === lane);
      if (events.length === 0) continue;
      names.append(
        element("div", `name lane-${lane}`, name, element("small", "", `${events.length}`)),
      );
      this.#sheet.append(this.#lane(lane, events, run.verdictAt, select));
    }
    const failed = run.events.some((event) => event.lane === "verdict" && event.bad);
    const verdict = element("div", failed ? "verdict bad" : "verdict");
    verdict.style.left = this.#share(run.verdictAt);
    this.#sheet.append(verdict, this.#playhead);
    parent.append(names, this.#window);

    this.#sheet.addEventListener("click", (click) => {
      if (!(click.target instanceof HTMLButtonElement)) player.seek(this.#timeAt(click.clientX));
    });
    this.#window.addEventListener("wheel", (wheel) => {
      if (!wheel.ctrlKey && !wheel.metaKey) return;
      wheel.preventDefault();
      const offset = wheel.clientX - this.#window.getBoundingClientRect().left;
      this.#zoomTo(this.#zoom * 1.005 ** -wheel.deltaY, this.#timeAt(wheel.clientX), offset);
    });
    this.#window.addEventListener("scroll", () => this.#drawAxis());
    new ResizeObserver(() => this.#drawAxis()).observe(this.#window);
    player.followers.push((time) => this.#follow(time));
  }

  /** @param {RunEvent | undefined} event */
  highlight(event) {
    this.#selected?.classList.remove("selected");
    this.#selected = event && this.#ticks.get(event);
    this.#selected?.classList.add("selected");
  }

  zoomIn() {
    this.#zoomBy(4);
  }

  zoomOut() {
    this.#zoomBy(1 / 4);
  }

  /** @param {number} factor */
  #zoomBy(factor) {
    this.#zoomTo(this.#zoom * factor, this.#player.time, this.#window.clientWidth / 2);
  }

  #zoomButtons() {
    /** @type {[string, string, () => void][]} */
    const choices = [
      ["−", "Zoom out", () => this.zoomOut()],
      ["+", "Zoom in", () => this.zoomIn()],
      ["Fit", "Show the whole run", () => this.#zoomBy(0)],
    ];
    const buttons = choices.map(([text, title, zoom]) =>
      Object.assign(button("", text, zoom), { title, ariaLabel: title }),
    );
    return element("div", "zoom", ...buttons);
  }

  /**
   * @param {Lane} lane
   * @param {RunEvent[]} events
   * @param {number} verdictAt
   * @param {(event: RunEvent) => void} select
   */
  #lane(lane, events, verdictAt, select) {
    const row = element("div", `lane lane-${lane}`);
    // A mark or a step lasts until the next one.
    const lasts = lane === "mark" || lane === "step";
    for (const [index, event] of events.entries()) {
      const tick = button(lasts ? "stretch" : "tick", lasts ? event.text : "", () => select(event));
      const until = lasts ? (events[index + 1]?.at ?? verdictAt) : event.until;
      tick.classList.toggle("bad", event.bad === true);
      tick.title = `${clock(event.at)} s  ${event.text}`;
      // Keyboard users reach events through the list.
      tick.tabIndex = -1;
      tick.style.left = this.#share(event.at);
      tick.style.width = this.#share(Math.max(0, (until ?? 0) - event.at));
      this.#ticks.set(event, tick);
      row.append(tick);
    }
    return row;
  }

  /** @param {number} time */
  #share(time) {
    return `${(100 * time) / this.#player.end}%`;
  }

  /** @param {number} time */
  #pixels(time) {
    return this.#sheet.offsetLeft + (this.#sheet.offsetWidth * time) / this.#player.end;
  }

  /** @param {number} clientX */
  #timeAt(clientX) {
    const { left, width } = this.#sheet.getBoundingClientRect();
    return ((clientX - left) / width) * this.#player.end;
  }

  /**
   * @param {number} zoom
   * @param {number} time the moment to keep in view
   * @param {number} offset where in the window to keep it
   */
  #zoomTo(zoom, time, offset) {
    this.#zoom = Math.min(Math.max(zoom, 1), MAX_ZOOM);
    this.#sheet.style.width = `${100 * this.#zoom}%`;
    this.#window.scrollLeft = this.#pixels(time) - offset;
    this.#drawAxis();
  }

  /** @param {number} time */
  #follow(time) {
    this.#playhead.style.left = this.#share(time);
    const { scrollLeft, clientWidth } = this.#window;
    const x = this.#pixels(time);
    if (x < scrollLeft || x > scrollLeft + clientWidth)
      this.#window.scrollLeft = x - clientWidth / 2;
  }

  /** Labels only the part that is in view, at round times. */
  #drawAxis() {
    const least = (TICK_PIXELS * this.#player.end) / Math.max(1, this.#sheet.offsetWidth);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
    const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
    const { left, right } = this.#window.getBoundingClientRect();
    const last = Math.min(this.#timeAt(right), this.#player.end - least / 2);
    const labels = [];
    for (let n = Math.max(0, Math.floor(this.#timeAt(left) / step)); n * step <= last; n++) {
      const label = element("span", "", `${((n * step) / 1000).toFixed(digits)} s`);
      label.style.left = this.#share(n * step);
      labels.push(label);
    }
    this.#axis.replaceChildren(...labels);
  }
}
