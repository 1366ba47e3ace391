// One player for each run. Runs keep different time, so their marks are what lines them up.

import { button, byId, pageData } from "./dom.js";
import { Player } from "./player.js";

const runs = /** @type {RunData[]} */ (pageData());
const panes = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".recording"));
const players = runs.map((run, index) => new Player(panes[index], run));

function playAll() {
  const playing = players.some((player) => player.playing);
  for (const player of players) {
    if (playing) player.pause();
    else player.play();
  }
}

/**
 * A run that never reached the mark shows where it ended.
 * @param {string | null} name a mark, or none for the verdict
 */
function seekAll(name) {
  for (const [index, player] of players.entries()) {
    player.seek(player.marks.find((mark) => mark.text === name)?.at ?? runs[index].verdictAt);
  }
}

const markNames = new Set(players.flatMap((player) => player.marks.map((mark) => mark.text)));
byId("together").append(
  button("play", "Play or pause all", playAll),
  ...[...markNames].map((name) => button("", name, () => seekAll(name))),
  button("", "Verdict", () => seekAll(null)),
);
