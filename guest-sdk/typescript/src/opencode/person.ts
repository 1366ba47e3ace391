// A probe that is swept cannot know which request will fail, so it must act as a person does: go by
// the screen, try once more when told of a failure, and give up only when nothing moves.

import { type Cause, milliseconds, seconds, unmet } from "../index.ts";
import type { Api } from "./api.ts";
import type { OpenCode } from "./app.ts";
import { Calm } from "./calm.ts";
import { compareWithFresh } from "./fresh.ts";
import { Session } from "./session.ts";
import type { OpenCodeTui } from "./tui.ts";
import { unspaced, type View, visibleEnd } from "./view.ts";

const TOOK_EFFECT_ONCE = "took-effect-once";
const NO_EFFECT = "had no effect";

/** The gap between two things that a person does. It lets the requests of one end before the next. */
const PAUSE = milliseconds(200);
/** A person does not wait for a request that is this late, which is how later ones overtake it. */
const OVERDUE = milliseconds(750);
/** How long a person reads a notice before acting on it. */
const SETTLED = seconds(1);
/** How long a calm TUI may take to show what it has heard, or to report a request that failed. */
const CALM_TIMEOUT = seconds(4);
/** After this long, an earlier notice that is still showing counts as a report of the latest try. */
const SAME_NOTICE = seconds(15);

interface Outcome {
  /** The TUI's notice, if it gave one and the person can try again. */
  refusal?: string;
}

/** Something that a person does. */
export interface Attempt {
  /** Such as `renaming the session`. */
  what: string;
  /** Presses the keys. */
  act(): void;
  /** Whether the screen lets them be pressed again with nothing lost. */
  canRetry(view: View): boolean;
  /** Asks the server how often it has had the effect. */
  count(): number;
}

/**
 * Somebody at a TUI's keyboard.
 *
 * Each thing that they do must take effect on the server exactly once, or the TUI must say that it
 * failed and keep their text. Anything else fails `took-effect-once`. Told of a failure, they try
 * once more, and a second one fails `second-try-works`.
 */
export class Person {
  readonly #api: Api;
  readonly #tui: OpenCodeTui;
  readonly #done: Attempt[] = [];

  constructor(app: OpenCode, tui: OpenCodeTui) {
    this.#api = app.api;
    this.#tui = tui;
  }

  /** Types a prompt that has not been sent before, sends it, and gives the session that holds it. */
  send(prompt: string): Session {
    const [tui, api] = [this.#tui, this.#api];
    const typed = ({ draft }: View): boolean => draft !== undefined && isDraftOf(prompt, draft);
    tui.type(prompt);
    this.#eventually("typing-shows", "the composer to hold the prompt", () => typed(tui.view()));
    const rootsBefore = Session.roots(api).length;
    const what = `sending ${JSON.stringify(prompt)}`;
    const count = (): number => holders(api, prompt).length;
    this.attempt({ what, act: () => tui.press("enter"), canRetry: typed, count });
    const begun = Session.roots(api).length - rootsBefore;
    api.probe.check(TOOK_EFFECT_ONCE, begun <= 1, `${what} began ${begun} sessions`, {
      because: "sending began more than one session",
    });
    return holders(api, prompt)[0] ?? api.probe.fail(TOOK_EFFECT_ONCE, "the prompt has gone");
  }

  /** Allows, once, the permission that the session waits for. */
  allow(session: Session): void {
    session.waitForPermission();
    const asks = ({ question }: View): boolean => question !== undefined;
    this.see(session, "the question", asks);
    const first = this.#api.permissionReplies().length;
    // Later answers are to later questions.
    let end: number | undefined;
    const count = (): number => {
      const replies = this.#api.permissionReplies().slice(first, end);
      const own = replies.filter(({ sessionID }) => sessionID === session.id);
      const allowed = own.every(({ reply }) => reply !== "reject");
      this.#api.probe.check(
        TOOK_EFFECT_ONCE,
        allowed,
        "allowing the permission refused it instead",
      );
      return own.length;
    };
    this.attempt({
      what: "allowing the permission",
      act: () => this.#tui.press("enter"),
      canRetry: asks,
      count,
    });
    end = this.#api.permissionReplies().length;
  }

  /** Interrupts the session, which must be running. */
  interrupt(session: Session): void {
    const isBusy = ({ busy }: View): boolean => busy;
    this.see(session, "that the session is busy", isBusy);
    const stops = (): number =>
      session
        .messages()
        .filter(({ kind, json }) => kind === "idle" && json.outcome === "interrupted").length;
    const before = stops();
    const act = (): void => this.#tui.interrupt();
    this.attempt({ what: "interrupting", act, canRetry: isBusy, count: () => stops() - before });
  }

  /** Does anything else. */
  attempt(attempt: Attempt): void {
    const first = this.#tryOnce(attempt).refusal;
    if (first) {
      console.log(`trying once more after ${JSON.stringify(first)}`);
      const second = this.#tryOnce(attempt).refusal;
      const message = `${attempt.what} failed twice: ${JSON.stringify(second)}`;
      this.#api.probe.check("second-try-works", !second, message, cause(attempt, "failed twice"));
    }
    this.#done.push(attempt);
    this.checkTookEffectOnce();
  }

  /** Fails `took-effect-once` unless that still holds for all that the person has done. */
  checkTookEffectOnce(): void {
    for (const attempt of this.#done) {
      const count = attempt.count();
      if (count === 1) continue;
      // The last screen should show the damage.
      this.#tui.waitUntilCalm(SETTLED);
      const none = "had no effect, and the TUI did not offer a second try";
      const effect = count === 0 ? none : `took effect ${count} times`;
      const why = cause(attempt, count === 0 ? NO_EFFECT : "took effect more than once");
      this.#api.probe.fail(TOOK_EFFECT_ONCE, `${attempt.what} ${effect}`, why);
    }
  }

  /**
   * Waits until the screen shows what the server already has, then pauses. A TUI that falls calm
   * without it is compared with a fresh one. If that lacks it too, this fails `screen-shows`.
   */
  see(session: Session, what: string, shown: (view: View) => boolean): void {
    const wait = <T>(look: () => T) =>
      this.#eventually("screen-shows", `the TUI to show ${what}`, look);
    const calm = new Calm(this.#api.probe, this.#tui);
    const last = wait(() => {
      const { view, calmFor } = calm.look();
      return (shown(view) || calmFor(CALM_TIMEOUT)) && view;
    });
    if (!shown(last)) {
      compareWithFresh(this.#api, this.#tui, session, shown);
      wait(() => shown(this.#tui.view()));
    }
    this.pause();
  }

  /** Waits a moment, but not for a request that is late. */
  pause(): void {
    new Calm(this.#api.probe, this.#tui, OVERDUE).wait(PAUSE);
  }

  #tryOnce(attempt: Attempt): Outcome {
    const tui = this.#tui;
    const [before, oldNotice, countBefore] = [
      tui.lastRequestId(),
      tui.view().notice,
      attempt.count(),
    ];
    tui.prepareToSend();
    attempt.act();
    const calm = new Calm(this.#api.probe, tui);
    let notice = oldNotice;
    const look = (): Outcome => {
      const { view, calmFor } = calm.look();
      const retry = attempt.canRetry(view);
      // A toast goes by itself, so it is remembered.
      notice = view.notice ?? notice;
      // The effect is read first, so that the request that had it is among those read next.
      const count = attempt.count();
      const writes = tui.wire.requests(before).filter(({ method }) => method !== "GET");
      const allWentWell = writes.every(({ state, status = 0 }) => state === "done" && status < 400);
      // A screen that has not changed proves little: the TUI may not have read the keys yet.
      const hasReacted = notice !== oldNotice || !allWentWell;
      if (notice && retry && calmFor(hasReacted ? SETTLED : SAME_NOTICE)) {
        return { refusal: notice };
      }
      const isOver = calmFor(CALM_TIMEOUT) && (!allWentWell || (count > 0 && !retry));
      if ((allWentWell && count > countBefore) || isOver) return {};
      return unmet("the server has not done it, or not said so");
    };
    const options = { expecting: `${attempt.what} to take effect`, showing: tui };
    return this.#api.eventually(TOOK_EFFECT_ONCE, look, {
      ...options,
      ...cause(attempt, NO_EFFECT),
    });
  }

  #eventually<T>(check: string, expecting: string, look: () => T) {
    return this.#api.probe.eventually(check, look, { expecting, showing: this.#tui });
  }
}

/** The same whichever text was sent. */
function cause({ what }: Attempt, trouble: string): Cause {
  return { because: `${what.split(' "')[0]} ${trouble}` };
}

function isDraftOf(prompt: string, draft: string): boolean {
  const shown = unspaced(draft);
  return unspaced(prompt).endsWith(shown) && shown.endsWith(unspaced(visibleEnd(prompt)));
}

/** The session of each copy of a prompt, whether it is in a transcript or still in an inbox. */
function holders(api: Api, prompt: string): Session[] {
  return Session.roots(api).flatMap((session) => {
    // The inbox comes first, or a prompt that moves on between the two reads would be missed.
    const all = [...session.inbox(), ...session.messages()];
    const copies = all.filter(({ kind, text }) => kind === "user" && text === prompt);
    return [...new Set(copies.map(({ json }) => json.id))].map(() => session);
  });
}
