// A run's screens at any moment. The player owns the time, and everything else follows it.

import { button, clock, element, lastAt } from "./dom.js";
import { drawScreen } from "./screen.js";

const SPEEDS = [1, 2, 4, 0.25];
/** A replay takes a step in a millisecond, so Play holds each of the last ones for this long. */
const STEP_MS = 800;
const STEPS_HELD = 40;
/** The timeline's resolution. */
const INSTANT_MS = 0.001;

export class Player {
  time = 0;
  playing = false;
  /** @type {((time: number) => void)[]} */
  followers = [];
  /** Play waits at this time, for as long as this gives it. */
  limit = () => Number.POSITIVE_INFINITY;
  /** The players whose speed its button changes. @type {Player[]} */
  group = [this];

  #run;
  #sequence;
  #steps;
  #speed = 0;
  #speedButton = button("speed", "1×", () => {
    const speed = (this.#speed + 1) % SPEEDS.length;
    for (const player of this.group) {
      player.#speed = speed;
      player.#speedButton.textContent = `${SPEEDS[speed]}×`;
    }
  });
  #stepCaption = element("p", "step");
  #animation = 0;
  /** @type {StoredFrame | undefined | null} */
  #shown = null;
  #screen = element("div", "screen");
  #caption = element("span", "caption");
  #notice = element("p", "remark");
  #clock = element("output", "clock");
  #slider = element("input", "");
  #play = button("play", "Play", () => this.toggle());
  #tabs;

  /**
   * Opens at the verdict.
   * @param {HTMLElement} parent
   * @param {RunData} run
   */
  constructor(parent, run) {
    this.#run = run;
    this.#sequence = run.opensOn;
    this.marks = run.events.filter((event) => event.lane === "mark");
    this.#steps = run.events.filter((event) => event.lane === "step");
    this.#stepCaption.hidden = this.#steps.length === 0;
    const ends = run.sequences.map((sequence) => sequence.frames.at(-1)?.[0] ?? 0);
    this.end = Math.max(1, run.events.at(-1)?.at ?? 0, ...ends);
    this.#tabs = run.sequences.map((sequence) =>
      button("tab", sequence.name, () => this.show(sequence.name)),
    );
    const tabs = element("div", "tabs", ...this.#tabs, this.#caption);
    parent.append(tabs, this.#screen, this.#stepCaption, this.#controls(), this.#notice);
    this.seek(run.verdictAt);
  }

  #controls() {
    Object.assign(this.#slider, { type: "range", max: this.end, step: "any", ariaLabel: "Time" });
    this.#slider.addEventListener("input", () => this.seek(this.#slider.valueAsNumber));
    const speed = this.#speedButton;
    const back = button("", "‹", () => this.step(-1));
    const forward = button("", "›", () => this.step(1));
    back.title = back.ariaLabel = "Previous frame";
    forward.title = forward.ariaLabel = "Next frame";
    speed.title = "Speed";
    return element("div", "controls", this.#play, back, forward, this.#slider, this.#clock, speed);
  }

  /** The name of the TUI that is showing. */
  get tui() {
    return this.#run.sequences[this.#sequence]?.name;
  }

  get hasEnded() {
    return this.time >= this.#run.verdictAt;
  }

  /**
   * Goes to the verdict, and shows these words in place of a screen until the next move.
   * @param {string} words
   */
  showInstead(words) {
    this.seek(this.#run.verdictAt);
    this.#shown = null;
    this.#caption.textContent = "";
    this.#stepCaption.textContent = "";
    this.#screen.replaceChildren(element("p", "", words));
  }

  /** @param {string} name the TUI to show */
  show(name) {
    const index = this.#run.sequences.findIndex((sequence) => sequence.name === name);
    if (index >= 0) this.#sequence = index;
    this.#move(this.time);
  }

  /** @param {number} time */
  seek(time) {
    this.pause();
    this.#move(time);
  }

  /** @param {number} count how many frames to go forward */
  step(count) {
    const frames = this.#run.sequences[this.#sequence]?.frames ?? [];
    const frame = frames[lastAt(frames, ([at]) => at, this.time) + count];
    if (frame) this.seek(frame[0]);
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  /** Plays up to the verdict, and from there starts again. */
  play() {
    const { verdictAt } = this.#run;
    this.seek(this.hasEnded ? 0 : this.time);
    this.playing = true;
    this.#play.textContent = "Pause";
    const held = this.#steps.slice(-STEPS_HELD);
    let [before, step, shownFor] = [performance.now(), lastAt(held, ({ at }) => at, this.time), 0];
    const advance = () => {
      const now = performance.now();
      const passed = (now - before) * SPEEDS[this.#speed];
      [before, shownFor] = [now, shownFor + passed];
      const next = held[step + 1]?.at ?? Number.POSITIVE_INFINITY;
      const hold = shownFor < STEP_MS ? Math.max(this.time, next - INSTANT_MS) : next;
      this.#move(Math.min(verdictAt, hold, this.limit(), this.time + passed));
      if (shownFor >= STEP_MS && this.time >= next) [step, shownFor] = [step + 1, 0];
      if (this.hasEnded) this.pause();
      else this.#animation = requestAnimationFrame(advance);
    };
    this.#animation = requestAnimationFrame(advance);
  }

  pause() {
    cancelAnimationFrame(this.#animation);
    const wasPlaying = this.playing;
    this.playing = false;
    this.#play.textContent = "Play";
    if (wasPlaying) this.#move(this.time);
  }

  /** @param {number} time */
  #move(time) {
    this.time = Math.min(Math.max(time, 0), this.end);
    this.#slider.valueAsNumber = this.time;
    this.#clock.value = `${clock(this.time)} s`;
    const mark = this.marks[lastAt(this.marks, ({ at }) => at, this.time)];
    this.#caption.textContent = mark?.text ?? "";
    this.#stepCaption.textContent =
      this.#steps[lastAt(this.#steps, ({ at }) => at, this.time)]?.text ?? "";
    for (const [index, tab] of this.#tabs.entries())
      tab.ariaPressed = String(index === this.#sequence);
    this.#draw(this.#run.sequences[this.#sequence]);
    for (const follow of this.followers) follow(this.time);
  }

  /** @param {FrameSequence | undefined} sequence */
  #draw(sequence) {
    const frame = sequence?.frames[lastAt(sequence.frames, ([at]) => at, this.time)];
    this.#notice.textContent = sequence ? remark(sequence, this.time) : "";
    if (frame === this.#shown) return;
    this.#shown = frame;
    const nothing = sequence
      ? "Nothing was recorded up to this moment."
      : "This run launched no TUI.";
    this.#screen.replaceChildren(
      sequence && frame ? drawScreen(sequence, frame) : element("p", "", nothing),
    );
  }
}

/**
 * What the reader should know before trusting the screen.
 * @param {FrameSequence} sequence
 * @param {number} time
 */
function remark(sequence, time) {
  const remarks = [];
  if (sequence.problem) remarks.push(`The recording is incomplete: ${sequence.problem}.`);
  if (sequence.thinned.length > 0) {
    remarks.push("This recording is long, so frames were left out. Its .cast file has them all.");
  }
  const gap = sequence.thinned[lastAt(sequence.thinned, ([from]) => from, time)];
  if (gap && time < gap[1]) remarks.push(`This screen is from before ${clock(gap[0])} s.`);
  return remarks.join(" ");
}
