// Ties a report's player, lanes, list and conversation together, and keeps them in its address.

import { ConversationView } from "./conversation.js";
import { byId, pageData } from "./dom.js";
import { EventList } from "./events.js";
import { Lanes } from "./lanes.js";
import { Player } from "./player.js";
import { leastSize } from "./screen.js";

const runData = /** @type {RunData} */ (pageData());
const mainPlayer = new Player(byId("player"), runData);
const lanes = new Lanes(byId("lanes"), runData, mainPlayer, selectEvent);
const eventList = new EventList(byId("events"), runData, mainPlayer, selectEvent);

// The layout makes room for each TUI at the size that it started with.
const firstSizes = runData.sequences.flatMap(({ frames }) => frames.slice(0, 1).map(leastSize));
for (const [axis, name] of ["--screen-width", "--screen-height"].entries()) {
  const largest = Math.max(0, ...firstSizes.map((size) => size[axis]));
  document.body.style.setProperty(name, `${largest}px`);
}

const conversationView = runData.conversation?.calls.length
  ? new ConversationView(byId("conversation"), runData.conversation, mainPlayer)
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

/**
 * A mark or a step belongs to the TUI that is first used in it, or else to the one used last.
 * @param {RunEvent} event
 */
function tuiOf(event) {
  if (event.tui || !["mark", "step", "fault"].includes(event.lane)) return event.tui;
  const index = runData.events.indexOf(event);
  const later = runData.events.slice(index + 1);
  const end = event.lane === "fault" ? 0 : later.findIndex(({ lane }) => lane === event.lane);
  const within = end < 0 ? later : later.slice(0, end);
  // Requests say least, since every TUI makes them in the background.
  const isUse = (/** @type {RunEvent} */ { tui, lane }) => tui && lane !== "request";
  return (within.find(isUse) ?? runData.events.slice(0, index).findLast(isUse))?.tui;
}

/** @param {RunEvent} event */
function selectEvent(event) {
  mainPlayer.seek(event.at);
  mainPlayer.show(tuiOf(event) ?? "");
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
      : runData.events.find(({ at, lane }) => at === time && (moment.get("lane") ?? lane) === lane);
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
  " ": () => mainPlayer.toggle(),
  "+": () => lanes.zoomIn(),
  "=": () => lanes.zoomIn(),
  "-": () => lanes.zoomOut(),
};

/** Whether the focus was last moved by Tab. Only then is Space for the control that has it. */
let usesTab = false;
document.addEventListener("pointerdown", () => {
  usesTab = false;
});

document.addEventListener("keydown", (press) => {
  const { target, key } = press;
  usesTab ||= key === "Tab";
  const owners = ["input[type=search]"];
  if (key.startsWith("Arrow")) owners.push("input", "pre", "#conversation");
  if (key === " " && usesTab) owners.push("button", "summary");
  const isTaken = target instanceof Element && target.closest(owners.join());
  if (isTaken || press.altKey || press.ctrlKey || press.metaKey || !KEYS[key]) return;
  press.preventDefault();
  KEYS[key]();
});
