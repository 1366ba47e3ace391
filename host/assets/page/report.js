// Ties a report's player, lanes and list together.

import { byId, pageData } from "./dom.js";
import { EventList } from "./events.js";
import { Lanes } from "./lanes.js";
import { Player } from "./player.js";

const runData = /** @type {RunData} */ (pageData());
const mainPlayer = new Player(byId("player"), runData);
const lanes = new Lanes(byId("lanes"), runData, mainPlayer, selectEvent);
const eventList = new EventList(byId("events"), runData, mainPlayer, selectEvent);

/** @param {RunEvent} event */
function selectEvent(event) {
  mainPlayer.seek(event.at);
  if (event.tui) mainPlayer.show(event.tui);
  lanes.highlight(event);
  eventList.highlight(event);
}

const verdictEvent = runData.events.find((event) => event.lane === "verdict");
if (verdictEvent) selectEvent(verdictEvent);

/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowLeft: () => mainPlayer.step(-1),
  ArrowRight: () => mainPlayer.step(1),
  ArrowUp: () => eventList.step(-1),
  ArrowDown: () => eventList.step(1),
};

document.addEventListener("keydown", (press) => {
  const { target } = press;
  const onStage = target instanceof Element && target.closest(".stage") && !target.matches("input");
  if (!onStage || press.altKey || press.ctrlKey || press.metaKey || !KEYS[press.key]) return;
  press.preventDefault();
  KEYS[press.key]();
});

byId("copy").addEventListener("click", async () => {
  // Where the clipboard is refused, the selection is one key from being copied.
  getSelection()?.selectAllChildren(byId("again"));
  try {
    await navigator.clipboard.writeText(byId("again").textContent ?? "");
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Selected";
  }
});
