// Ties a report's player, lanes, list and conversation together, and keeps them in its address.

import { ConversationView } from "./conversation.js";
import { byId, pageData } from "./dom.js";
import { EventList } from "./events.js";
import { Lanes } from "./lanes.js";
import { Player } from "./player.js";

const runData = /** @type {RunData} */ (pageData());
const mainPlayer = new Player(byId("player"), runData);
const lanes = new Lanes(byId("lanes"), runData, mainPlayer, selectEvent);
const eventList = new EventList(byId("events"), runData, mainPlayer, selectEvent);

const conversationView = runData.conversation?.calls.length
  ? new ConversationView(byId("conversation"), runData.conversation, runData.verdictAt)
  : undefined;

/** A browser refuses to change the address at every frame. */
const ADDRESS_DELAY_MS = 150;
let addressTimer = 0;
/** @type {RunEvent | undefined} */
let selectedEvent;

/** @param {RunEvent | undefined} event */
function highlight(event) {
  selectedEvent = event;
  lanes.highlight(event);
  eventList.highlight(event);
}

/** @param {RunEvent} event */
function selectEvent(event) {
  mainPlayer.seek(event.at);
  if (event.tui) mainPlayer.show(event.tui);
  highlight(event);
  const request = event.lane === "model" && /^request (\d+) /.exec(event.text);
  if (request) conversationView?.show(Number(request[1]));
}

/** The address holds the time, the TUI and the selected event, as in `#t=1000.5&tui=tui-1&event=7`. */
function writeAddress() {
  const moment = new URLSearchParams({ t: String(mainPlayer.time) });
  if (mainPlayer.tui) moment.set("tui", mainPlayer.tui);
  if (selectedEvent) moment.set("event", String(runData.events.indexOf(selectedEvent)));
  history.replaceState(null, "", `#${moment}`);
}

/** Says whether the address has a moment. */
function followAddress() {
  const moment = new URLSearchParams(location.hash.slice(1));
  const time = Number.parseFloat(moment.get("t") ?? "");
  if (Number.isNaN(time)) return false;
  // A link in the page's own text gives only the time of its event.
  const event =
    moment.has("tui") || moment.has("event")
      ? runData.events[Number(moment.get("event") ?? -1)]
      : runData.events.find(({ at }) => at === time);
  if (event) selectEvent(event);
  else mainPlayer.seek(time);
  mainPlayer.show(moment.get("tui") ?? "");
  return true;
}

const verdictEvent = runData.events.find((event) => event.lane === "verdict");
if (!followAddress() && verdictEvent) selectEvent(verdictEvent);

mainPlayer.followers.push((time) => {
  if (selectedEvent && selectedEvent.at !== time) highlight(undefined);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, ADDRESS_DELAY_MS);
});

addEventListener("hashchange", () => {
  if (followAddress()) byId("player").scrollIntoView({ block: "nearest" });
});

/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowLeft: () => mainPlayer.step(-1),
  ArrowRight: () => mainPlayer.step(1),
  ArrowUp: () => eventList.step(-1),
  ArrowDown: () => eventList.step(1),
};

document.addEventListener("keydown", (press) => {
  const { target } = press;
  const needsArrows = target instanceof Element && target.closest("input, pre, #conversation");
  if (needsArrows || press.altKey || press.ctrlKey || press.metaKey || !KEYS[press.key]) return;
  press.preventDefault();
  KEYS[press.key]();
});

byId("copy").addEventListener("click", async () => {
  // If the browser refuses the clipboard, the reader can still copy the selected text.
  getSelection()?.selectAllChildren(byId("again"));
  try {
    await navigator.clipboard.writeText(byId("again").textContent ?? "");
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Selected";
  }
});
