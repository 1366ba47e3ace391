// One player for each run. Runs differ in timing, so they are lined up by their marks.

import { button, byId, pageData } from "./dom.js";
import { Player } from "./player.js";

const runs = /** @type {RunData[]} */ (pageData());
const panes = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".recording"));
const players = runs.map((run, index) => new Player(panes[index], run));

/** A run that has ended waits for the others, and all start again together. */
function playAll() {
  const playing = players.some((player) => player.playing);
  const allEnded = players.every((player) => player.hasEnded);
  for (const player of players) {
    if (playing) player.pause();
    else if (allEnded || !player.hasEnded) player.play();
  }
}

/** @param {string | null} name a mark, or none for the verdict */
function seekAll(name) {
  for (const [index, player] of players.entries()) {
    const mark = player.marks.find((mark) => mark.text === name);
    if (name !== null && !mark) player.showInstead(`This run never reached “${name}”.`);
    else player.seek(mark?.at ?? runs[index].verdictAt);
  }
}

const markNames = new Set(players.flatMap((player) => player.marks.map((mark) => mark.text)));
byId("together").append(
  button("play", "Play or pause all", playAll),
  ...[...markNames].map((name) => button("", name, () => seekAll(name))),
  button("", "Verdict", () => seekAll(null)),
);
