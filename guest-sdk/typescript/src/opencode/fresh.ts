// What a TUI should show is hard to say in general, but a TUI that has just started shows it. So a
// second one is the oracle, and no probe has to spell out a screen.

import { type CheckOptions, orError, seconds, unmet } from "../index.ts";
import { type Api, BOOT } from "./api.ts";
import { Calm } from "./calm.ts";
import type { Session } from "./session.ts";
import { OpenCodeTui } from "./tui.ts";
import { differences, kindOfDifference, type View } from "./view.ts";

const MATCHES_FRESH_TUI = "matches-fresh-tui";

/**
 * How long both TUIs must be calm and still differ. The old one has by then had the whole of the fresh
 * one's start as well, which grows with the machine's load.
 */
const MUST_DIFFER_FOR = seconds(2);

let started = 0;

/** Fails unless `tui` comes to match a fresh TUI, or has `caughtUp`. */
export function compareWithFresh(
  api: Api,
  tui: OpenCodeTui,
  session: Session,
  caughtUp: (view: View) => boolean = () => false,
): void {
  const words = lastWords(session);
  const fresh = orError("cannot start a fresh TUI", () => openFresh(api, tui, session, words[0]));
  const [ownCalm, freshCalm] = [new Calm(api.probe, tui), new Calm(api.probe, fresh)];
  const options: CheckOptions = { expecting: "the TUI to match a fresh one", showing: tui };
  const look = (): true => {
    const [other, own] = [freshCalm.look(), ownCalm.look()];
    const apart = differences(own.view, other.view).join("; ");
    if (apart === "" || caughtUp(own.view)) return true;
    options.because = kindOfDifference(own.view, other.view);
    // A toast may be all that hides the rows that differ, and a fresh TUI that lacks a real message
    // may still be drawing it.
    const unfinished = words.some((word) => own.view.shows(word) && !other.view.shows(word));
    const certain =
      own.calmFor(MUST_DIFFER_FOR) &&
      other.calmFor(MUST_DIFFER_FOR) &&
      !own.view.notice &&
      !unfinished;
    return certain ? api.probe.fail(MATCHES_FRESH_TUI, apart, options) : unmet(apart);
  };
  api.probe.eventually(MATCHES_FRESH_TUI, look, options);
  fresh.close();
}

function openFresh(api: Api, like: OpenCodeTui, session: Session, word?: string): OpenCodeTui {
  const { columns, rows } = like.frame();
  const [name, args] = [`fresh-${++started}`, ["--session", session.id]];
  const fresh = new OpenCodeTui(api, { name, columns, rows, args, sweep: false });
  // Replies are drawn a while after the rest, and until then it would agree with a TUI that has
  // lost them.
  const look = (): true => {
    fresh.expectConnected();
    return word === undefined || fresh.view().shows(word) || unmet(`it lacks "${word}"`);
  };
  const options = { ...BOOT, expecting: "it to show the session", showing: fresh };
  api.probe.eventually("tui-starts", look, options);
  return fresh;
}

/** The last word of each of the latest prompts and replies, newest first. */
function lastWords(session: Session): string[] {
  const spoken = session.latestMessages(30).filter(({ kind }) => /^(user|assistant)$/.test(kind));
  return spoken.flatMap(({ text }) => text.match(/[\p{L}\p{N}]+/gu)?.at(-1) ?? []);
}
