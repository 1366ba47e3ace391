// A run's screens at any moment. The player owns the time, and everything else follows it.

import { button, clock, element, lastAt } from "./dom.js";
import { drawScreen } from "./screen.js";

const SPEEDS = [1, 2, 4, 0.25];

export class Player {
  time = 0;
  playing = false;
  /** @type {((time: number) => void)[]} */
  followers = [];

  #run;
  #sequence;
  #speed = 0;
  #animation = 0;
  /** @type {StoredFrame | undefined | null} */
  #shown = null;
  #screen = element("div", "screen");
  #caption = element("span", "caption");
  #notice = element("p", "remark");
  #clock = element("output", "clock");
  #slider = element("input", "");
  #play = button("play", "Play", () => (this.playing ? this.pause() : this.play()));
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
    const ends = run.sequences.map((sequence) => sequence.frames.at(-1)?.[0] ?? 0);
    this.end = Math.max(1, run.events.at(-1)?.at ?? 0, ...ends);
    this.#tabs = run.sequences.map((sequence) =>
      button("tab", sequence.name, () => this.show(sequence.name)),
    );
    const tabs = element("div", "tabs", ...this.#tabs, this.#caption);
    parent.append(tabs, this.#screen, this.#controls(), this.#notice);
    this.seek(run.verdictAt);
  }

  #controls() {
    Object.assign(this.#slider, { type: "range", max: this.end, step: "any", ariaLabel: "Time" });
    this.#slider.addEventListener("input", () => this.seek(this.#slider.valueAsNumber));
    const speed = button("speed", "1×", () => {
      this.#speed = (this.#speed + 1) % SPEEDS.length;
      speed.textContent = `${SPEEDS[this.#speed]}×`;
    });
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

  /** Plays up to the verdict, and from there starts again. */
  play() {
    const { verdictAt } = this.#run;
    this.seek(this.hasEnded ? 0 : this.time);
    this.playing = true;
    this.#play.textContent = "Pause";
    let before = performance.now();
    const advance = () => {
      const now = performance.now();
      this.#move(Math.min(verdictAt, this.time + (now - before) * SPEEDS[this.#speed]));
      before = now;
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
