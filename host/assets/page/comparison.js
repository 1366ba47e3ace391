// One player for each run. Runs differ in timing, so they are lined up by their marks.

import { button, byId, pageData } from "./dom.js";
import { Player } from "./player.js";

const runs = /** @type {RunData[]} */ (pageData());
const panes = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".recording"));
const players = runs.map((run, index) => new Player(panes[index], run));

/**
 * For each player, where it has each mark of the run with the most. They are in one order for all, so
 * no two players can wait for each other.
 */
const meetings = players.map(({ marks }) => {
  const longest = players.reduce((a, b) => (b.marks.length > a.marks.length ? b : a));
  let from = 0;
  return longest.marks.map(({ text }) => {
    const index = marks.findIndex((mark, place) => place >= from && mark.text === text);
    from = Math.max(from, index + 1);
    return index < 0 ? undefined : marks[index];
  });
});

for (const player of players) {
  player.group = players;
  player.limit = () => nextWait(player);
}

/**
 * A player waits at each mark for the others that are still on their way to it.
 * @param {Player} player
 */
function nextWait(player) {
  const others = players.filter((other) => other !== player && other.playing);
  const awaited = (/** @type {RunEvent | undefined} */ mark, /** @type {number} */ index) =>
    mark &&
    mark.at >= player.time &&
    others.some((other) => other.time < (meetings[players.indexOf(other)][index]?.at ?? 0));
  return meetings[players.indexOf(player)].find(awaited)?.at ?? Number.POSITIVE_INFINITY;
}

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
