// OpenCode's TUI: its keys, its words, and how to tell from its wire that it is connected.

import type { Duration, Launch, WireRequest } from "../index.ts";
import { orFail, ProbeError, seconds, unmet } from "../index.ts";
import { Tui } from "../terminal.ts";
import { ACTIVE_PATH, type Api, EVENTS_PATH } from "./api.ts";
import { Calm } from "./calm.ts";
import { compareWithFresh } from "./fresh.ts";
import { Picker, Sentinel } from "./picker.ts";
import type { Session } from "./session.ts";
import { HOME_PROMPT, View, visibleEnd } from "./view.ts";

const CONNECTION_LOST = "Connection lost…";

/**
 * The TUI forgets a first Escape on a timer that an earlier one may have started. A press that
 * changes nothing for this long is therefore repeated, as a person would.
 */
const PRESS_AGAIN_AFTER = seconds(2);

/** The server closes a connection after 6 s of rest. This leaves a slow TUI 4 s to send a request. */
const OLD_CONNECTION = seconds(2);

/** What the footer says of the session being viewed. Once armed, one more Escape interrupts it. */
export type Footer = "idle" | "busy" | "escape-armed";

const hasEnded = ({ state }: WireRequest): boolean => state === "done" || state === "failed";

/** A running TUI. */
export class OpenCodeTui extends Tui {
  readonly #api: Api;
  readonly #sentinel: Sentinel;
  /** The id of the latest event stream whose resync is known to have ended. */
  #resyncedStream: number | undefined;
  /** The highest request id seen, so that a long run does not reread its history. */
  #lastRequest = 0;

  /** Use `app.openTui`. */
  constructor(api: Api, options: Launch) {
    super(options);
    this.#api = api;
    this.#sentinel = new Sentinel(api);
  }

  /**
   * The TUI reuses a connection for as long as it is open, so a request is lost if it crosses the
   * server's close. Call this before a key whose request must arrive; the functions here do.
   */
  closeOldConnections(): void {
    this.wire.closeIdle(OLD_CONNECTION);
  }

  /** {@link closeOldConnections}, unless the probe has turned that off. */
  prepareToSend(): void {
    if (this.#api.workarounds.closeOldConnections) this.closeOldConnections();
  }

  /** Types a prompt, waits until the composer shows it, and sends it. */
  submit(prompt: string): void {
    this.type(prompt);
    orFail("typing-shows", () => this.waitForWrappedText(visibleEnd(prompt)));
    this.prepareToSend();
    this.press("enter");
  }

  /** Cuts the TUI off from the server until {@link reconnect}. */
  goOffline(): void {
    this.wire.partition();
  }

  /** Heals the wire, and waits until the TUI is connected. */
  reconnect(): void {
    this.wire.heal();
    this.waitUntilConnected();
  }

  /**
   * Waits until the TUI follows the server's events, has asked which sessions are active, and
   * awaits no response. Fails `tui-reconnects`.
   */
  waitUntilConnected(): void {
    this.#eventually("tui-reconnects", "the TUI to connect", () => this.expectConnected());
  }

  /**
   * For use in a look, which it ends unless the TUI is connected and at rest. Returns the id of the
   * event stream's request.
   */
  expectConnected(): number {
    const open = this.wire.connections().flatMap(({ request }) => request ?? []);
    const live = open.filter(({ path, status }) => path === EVENTS_PATH && status === 200);
    if (live.length === 0) unmet("the TUI does not follow the server's events");
    const stream = Math.max(...live.map(({ id }) => id));

    const awaited = open.find(({ path }) => path !== EVENTS_PATH);
    if (awaited) unmet(`the TUI awaits the response to ${awaited.method} ${awaited.path}`);
    if (this.#resyncedStream !== stream) {
      const asked = this.wire.requests(stream).filter(({ path }) => path === ACTIVE_PATH);
      if (!asked.some(hasEnded)) unmet("the TUI has not asked which sessions are active");
      this.#resyncedStream = stream;
    }
    if (this.text().includes(CONNECTION_LOST)) unmet("the TUI says that its connection is lost");
    return stream;
  }

  footer(): Footer {
    const footer = this.text().trimEnd().split("\n").at(-1) ?? "";
    if (footer.includes("esc again to interrupt")) return "escape-armed";
    return footer.includes("esc interrupt") ? "busy" : "idle";
  }

  /**
   * Interrupts the running session that is being viewed by pressing Escape twice, and waits for the
   * server's answer. Fails `escape-interrupts`, or `stays-in-session` on the home screen.
   */
  interrupt(): void {
    this.prepareToSend();
    const before = this.lastRequestId();
    const pressIfDue = this.#escapes();
    this.#eventually("escape-interrupts", "two Escapes to reach the server", () => {
      const requests = this.wire.requests(before);
      const sent = requests.filter(({ path }) => path.endsWith("/interrupt"));
      if (sent.length > 0) return sent.every(hasEnded) || unmet("the request has no answer");
      if (this.text().includes(HOME_PROMPT)) {
        const left = "the TUI has left the running session for its home screen";
        throw new ProbeError("failed", left, "stays-in-session");
      }
      const footer = this.footer();
      pressIfDue(footer);
      return unmet(`no request was sent; the footer is ${footer}`);
    });
  }

  /**
   * Presses Escape twice where the request cannot arrive, and waits until the TUI has taken both
   * keys. A TUI that shows no running session would ignore them, so it gets none, and this gives
   * `false`.
   */
  tryToInterrupt(): boolean {
    const pressIfDue = this.#escapes();
    let armed = false;
    this.#eventually("escape-interrupts", "the TUI to take two Escapes", () => {
      const footer = this.footer();
      armed ||= footer === "escape-armed";
      if (footer === "idle" || (armed && footer === "busy")) return true;
      pressIfDue(footer);
      return unmet(`the footer is ${footer}`);
    });
    return armed;
  }

  /** Opens the session picker, with every root listed. Fails `picker-opens`. */
  openPicker(): Picker {
    return new Picker(this.#api, this, this.#sentinel);
  }

  /** Reads the screen as a session. */
  view(): View {
    return new View(this.text(), this.footer() !== "idle");
  }

  /**
   * Waits until, for `period`, the TUI has been connected, awaited no response and shown nothing new
   * but spinners. Fails `tui-settles`.
   */
  waitUntilCalm(period: Duration): View {
    return new Calm(this.#api.probe, this).wait(period);
  }

  /**
   * Starts a second TUI on the session, and fails `matches-fresh-tui` unless this one comes to show
   * the same transcript, question and busy state. No reply may be streaming, because a fresh TUI
   * does not show the words that it missed.
   */
  checkMatchesFresh(session: Session): void {
    compareWithFresh(this.#api, this, session);
  }

  /** The id of its latest request, or 0. */
  lastRequestId(): number {
    this.#lastRequest = this.wire.requests(this.#lastRequest).at(-1)?.id ?? this.#lastRequest;
    return this.#lastRequest;
  }

  #eventually(check: string, expecting: string, look: () => unknown): void {
    this.#api.probe.eventually(check, look, { expecting, showing: this });
  }

  /**
   * Presses Escape once for each state of the footer. Two presses with no frame between them would
   * be read as one key.
   */
  #escapes(): (footer: Footer) => void {
    let last: { footer: Footer; at: Duration } | undefined;
    return (footer) => {
      const now = this.#api.probe.now();
      const due =
        !last ||
        (last.footer === "busy" && footer === "escape-armed") ||
        (this.#api.workarounds.repeatEscape &&
          now.minus(last.at).seconds >= PRESS_AGAIN_AFTER.seconds);
      if (!due || footer === "idle") return;
      last = { footer, at: now };
      this.press("escape");
    };
  }
}
