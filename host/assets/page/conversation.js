// What was sent to the model and what it replied, one call at a time, with what differs from the call
// before. It follows the player.

import { button, clock, duration, element } from "./dom.js";

/** @import { Player } from "./player.js" */

/** @typedef {{ number: number, state: "same" | "new" | "changed" | "missing", index?: number, was?: number }} Line */

/** A longer message is folded. */
const FOLD_AFTER_CHARACTERS = 600;

export class ConversationView {
  #conversation;
  #player;
  #pane = element("div", "call");
  /** @type {Map<ModelCall, HTMLElement>} */
  #buttons = new Map();
  /** @type {ModelCall | undefined} */
  #shown;

  /**
   * Opens on the first call with a broken history, or else on the last turn before the verdict.
   * @param {HTMLElement} parent
   * @param {Conversation} conversation
   * @param {Player} player at the verdict
   */
  constructor(parent, conversation, player) {
    this.#player = player;
    this.#conversation = conversation;
    const { calls, leftOut } = conversation;
    for (const call of calls) this.#buttons.set(call, this.#button(call));
    const remark = leftOut > 0 ? `The first ${leftOut} calls are only in model.jsonl.` : "";
    const list = element("div", "calls", element("p", "remark", remark), ...this.#buttons.values());
    parent.append(element("h2", "", "Conversation"), list, this.#pane);
    this.show((calls.find((call) => call.broken) ?? this.#callAt(player.time) ?? calls[0]).id);
    let before = player.time;
    player.followers.push((time) => {
      if (time !== before) this.#follow(time);
      before = time;
    });
  }

  /**
   * A side call, such as one for a title, would hide the turn that it runs beside.
   * @param {number} time
   */
  #callAt(time) {
    const { calls } = this.#conversation;
    return calls.findLast(({ at, isSideCall }) => at === time || (at < time && !isSideCall));
  }

  /** @param {number} time */
  #follow(time) {
    const call = this.#callAt(time);
    if (call) return this.show(call.id);
    if (!this.#shown) return;
    this.#press(undefined);
    const words =
      this.#conversation.leftOut > 0 ? "This page has no turn" : "The model has had no turn";
    this.#pane.replaceChildren(element("p", "muted", `${words} up to this moment.`));
  }

  /** @param {ModelCall | undefined} call */
  #press(call) {
    this.#shown = call;
    for (const [other, node] of this.#buttons) node.ariaPressed = String(other === call);
  }

  /** @param {number} id */
  show(id) {
    const call = this.#conversation.calls.find((call) => call.id === id);
    if (!call || call === this.#shown) return;
    this.#press(call);
    const node = this.#buttons.get(call);
    node?.parentElement?.scrollTo({ top: node.offsetTop - node.parentElement.clientHeight / 2 });

    const before = this.#before(call);
    const lines = compare(
      before ? numbersOf(before) : [],
      numbersOf(call),
      this.#conversation.messages,
    );
    const moment = Object.assign(element("a", "", `at ${clock(call.at)} s`), {
      href: `#t=${call.at}`,
    });
    const since = before
      ? `, against call ${before.id}: ${tally(lines)}`
      : ", which continues no earlier call";
    this.#pane.replaceChildren(
      element("h3", "", `Call ${call.id} `, moment, since),
      ...this.#history(call, lines),
      replyOf(call),
    );
    this.#pane.scrollTop = 0;
  }

  /** @param {ModelCall} call */
  #button(call) {
    const last = this.#conversation.messages[this.#lastSpoken(call) ?? -1]?.at(-1);
    const kind = call.broken ? "invalid history" : call.isSideCall ? "side call" : last?.role;
    const node = button(call.broken ? "bad" : "", "", () => {
      this.#player.seek(call.at);
      this.show(call.id);
    });
    node.append(element("b", "", `${call.id} ${kind ?? ""} `), last?.text.slice(0, 80) ?? "");
    return node;
  }

  /**
   * Subagents and side calls take turns with the main conversation, so the call before is the
   * latest of the same kind that has the most messages in common. Instructions do not make two calls
   * one conversation: that takes a reply, or the message that the earlier one ended with.
   * @param {ModelCall} call
   */
  #before(call) {
    const own = new Set(numbersOf(call));
    const { messages } = this.#conversation;
    let [best, most] = [/** @type {ModelCall | undefined} */ (undefined), 0];
    for (const other of this.#conversation.calls) {
      if (other.id >= call.id || other.isSideCall !== call.isSideCall) continue;
      const shared = numbersOf(other).filter((number) => own.has(number));
      const isContinued =
        own.has(this.#lastSpoken(other) ?? -1) ||
        shared.some((number) => roleOf(messages[number]) === "assistant");
      if (isContinued && shared.length >= most) [best, most] = [other, shared.length];
    }
    return best;
  }

  /**
   * The number of a call's last message that is no instruction.
   * @param {ModelCall} call
   */
  #lastSpoken(call) {
    const isSpoken = (/** @type {number} */ number) =>
      !["system", "developer"].includes(roleOf(this.#conversation.messages[number]));
    return numbersOf(call).findLast(isSpoken);
  }

  /**
   * Messages that are as before are folded away, and are drawn only if someone opens them.
   * @param {ModelCall} call
   * @param {Line[]} lines
   */
  #history(call, lines) {
    const [rule, place] = call.broken ?? ["", -1];
    /** @param {Line} line */
    const breaks = ({ index }) => index === place;
    /** @param {Line} line */
    const draw = (line) => messageOf(line, this.#conversation.messages, breaks(line) ? rule : "");
    /** @type {(Line[] | Line)[]} */
    const groups = [];
    for (const line of lines) {
      const last = groups.at(-1);
      if (line.state !== "same" || breaks(line)) groups.push(line);
      else if (Array.isArray(last)) last.push(line);
      else groups.push([line]);
    }
    return groups.map((group) => {
      if (!Array.isArray(group)) return draw(group);
      const title = `${group.length} ${group.length === 1 ? "message" : "messages"} as before`;
      const fold = element("details", "same", element("summary", "", title));
      fold.addEventListener("toggle", () => fold.append(...group.map(draw)), { once: true });
      return fold;
    });
  }
}

/** @param {ModelCall} call */
function numbersOf({ ranges }) {
  const numbers = [];
  for (const [from, until] of ranges) {
    for (let number = from; number < until; number++) numbers.push(number);
  }
  return numbers;
}

/** @param {ChatMessage} parts */
function roleOf(parts) {
  return (parts.find(({ answers }) => answers === null) ?? parts[0]).role;
}

/** @param {MessagePart} part */
function titleOf({ role, answers }) {
  return answers === null ? role : `result of ${answers}`;
}

/**
 * Walks both histories in order. A message that takes the place of one with its role is a change.
 * @param {number[]} before
 * @param {number[]} after
 * @param {ChatMessage[]} messages
 * @returns {Line[]}
 */
function compare(before, after, messages) {
  /** @type {Line[]} */
  const lines = [];
  let [old, index] = [0, 0];
  while (old < before.length || index < after.length) {
    const [was, number] = [before[old], after[index]];
    const isGone = old < before.length && !after.includes(was, index);
    const isNew = index < after.length && !before.includes(number, old);
    if (was === number) {
      lines.push({ number, state: "same", index: index++ });
      old++;
    } else if (isGone && isNew && roleOf(messages[was]) === roleOf(messages[number])) {
      lines.push({ number, state: "changed", index: index++, was });
      old++;
    } else if (isGone || !isNew) {
      lines.push({ number: was, state: "missing" });
      old++;
    } else {
      lines.push({ number, state: "new", index: index++ });
    }
  }
  return lines;
}

/** @param {Line[]} lines */
function tally(lines) {
  const counts = ["new", "changed", "missing"].flatMap((state) => {
    const count = lines.filter((line) => line.state === state).length;
    return count > 0 ? [`${count} ${state}`] : [];
  });
  return counts.join(", ") || "the same messages";
}

/**
 * @param {Line} line
 * @param {ChatMessage[]} messages
 * @param {string} brokenRule
 */
function messageOf({ number, state, was }, messages, brokenRule) {
  const parts = messages[number];
  const title = parts.length === 1 ? titleOf(parts[0]) : roleOf(parts);
  const node = element("div", `message ${state}${brokenRule ? " broken" : ""}`);
  node.append(
    element("p", "who", title, " ", element("span", "state", state === "same" ? "" : state)),
    ...contentOf(parts, brokenRule),
  );
  if (was !== undefined) {
    node.append(
      element("details", "", element("summary", "", "It was"), ...contentOf(messages[was], "")),
    );
  }
  return node;
}

/**
 * A rule about results stands at the first of them, and not at the text beside it.
 * @param {ChatMessage} parts
 * @param {string} brokenRule
 */
function contentOf(parts, brokenRule) {
  const result = parts.find(({ answers }) => answers !== null && brokenRule.startsWith("a result"));
  return parts.flatMap((part) => {
    const called = part.calls.map((call) => `calls ${call.name} ${call.arguments} as ${call.id}`);
    const hasTitle = parts.length > 1 && part.answers !== null;
    const isAtFault = brokenRule && part === (result ?? parts[0]);
    return [
      hasTitle ? element("p", "who", titleOf(part)) : "",
      isAtFault ? element("p", "rule", `The real provider refuses this: ${brokenRule}`) : "",
      ...[part.text, ...called].filter(Boolean).map(folded),
    ];
  });
}

/** @param {string} text */
function folded(text) {
  const whole = element("pre", "", text);
  if (text.length <= FOLD_AFTER_CHARACTERS) return whole;
  return element("details", "", element("summary", "", `${text.slice(0, 140)}…`), whole);
}

/** @param {ModelCall} call */
function replyOf({ at, reply, wire }) {
  const pieces = reply.map(([time, kind, text], index) => {
    const next = reply[index + 1];
    if (kind === "held") {
      return element("p", "turn", `${text}${next ? ` for ${duration(next[0] - time)}` : ""}`);
    }
    if (kind === "end")
      return element("p", "turn", `${text}, ${duration(time - at)} after the request`);
    return folded(kind === "text" ? text : `${kind === "call" ? "calls" : `${kind}:`} ${text}`);
  });
  if (reply.at(-1)?.[1] !== "end")
    pieces.push(element("p", "turn", "still open when the run ended"));
  const sent = element(
    "details",
    "",
    element("summary", "", "As it was sent"),
    element("pre", "", wire),
  );
  return element(
    "div",
    "message reply",
    element("p", "who", "the reply"),
    ...pieces,
    wire ? sent : "",
  );
}
