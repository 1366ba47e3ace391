// Real subagents with scripted replies. The parent's model calls the `subagent` tool, so OpenCode
// creates, runs and reports on the child exactly as it does for a person.

import { type Gate, type RouteId, type Script, unmet } from "../index.ts";
import type { Api } from "./api.ts";
import { type Marker, readMarker } from "./marker.ts";
import type { Message } from "./message.ts";
import type { Session } from "./session.ts";

/** A report is followed by the parent's reply and a few other reports at most. */
const RECENT_MESSAGES = 8;

/** What a child will do. */
export interface Subagent {
  /** Its title, which must be unique in the run. */
  name: string;
  /** It runs by itself while its parent ends the turn. Otherwise the parent waits for it. */
  background?: boolean;
  /** Tools that it calls before it answers, one a step. */
  calls?: readonly string[];
  /** Holds its answer until {@link Child.release}: with no output, or after streaming some. */
  held?: boolean | { after: string };
  /** Its final answer. */
  answer?: string;
}

export function spawn(api: Api, parent: Session, subagent: Subagent): Child {
  const { name, background = false, calls = [], held, answer = `${name} has finished.` } = subagent;
  const { llm } = api.probe;
  const [prompt, brief] = [`Delegate to ${name}, please.`, `You are ${name}, go.`];
  const gate = llm.gate(name);

  // The first message names the child even after a restart, when the last one does not.
  const match = { firstUserMessage: brief, hasTools: true };
  const output: Script = typeof held === "object" ? [{ text: held.after }] : [];
  const opening: Script = held ? [...output, { gate }] : [];
  const task = { agent: "general", description: name, prompt: brief, background };
  const routes = [
    llm.route({ match, script: [...opening, { text: answer }] }),
    ...calls
      .toReversed()
      .map((name) =>
        llm.route({ match, script: [{ toolCall: { name, arguments: {} } }], times: 1 }),
      ),
    llm.route({
      match: { anyMessage: prompt, hasTools: true },
      script: [{ toolCall: { name: "subagent", arguments: task } }],
      times: 1,
    }),
  ];

  parent.prompt(prompt);
  if (held && calls.length === 0) gate.waitUntilReached();
  const session = api.eventually("child-starts", () => parent.findChild(name), {
    expecting: `${name} to be created`,
  });
  return new Child(api, session, parent, gate, routes);
}

/** A subagent that has been started. */
export class Child {
  /** Its own session. */
  readonly session: Session;
  readonly parent: Session;
  /** The gate at which its answer is held. */
  readonly gate: Gate;
  readonly #api: Api;
  readonly #routes: RouteId[];

  /** Use `session.spawn`. */
  constructor(api: Api, session: Session, parent: Session, gate: Gate, routes: RouteId[]) {
    this.session = session;
    this.parent = parent;
    this.gate = gate;
    this.#api = api;
    this.#routes = routes;
  }

  /** Lets a held answer go on. */
  release(): void {
    this.gate.open();
  }

  /** How many reports on this background child are in its parent's transcript and inbox. */
  reports(): number {
    // A report moves from the inbox to the transcript, so this order can see it twice but never
    // miss it. It keeps its id on the way.
    const all = [...this.parent.inbox(), ...this.parent.messages()];
    const reports = all.filter((message) => message.reportsOn(this.session));
    return new Set(reports.map(({ json }) => json.id)).size;
  }

  /**
   * Waits until the parent has taken up the report on this background child, which has just ended.
   * Fails `parent-is-notified`.
   */
  waitUntilReported(): void {
    this.#waitForReport("transcript", () => this.parent.latestMessages(RECENT_MESSAGES));
  }

  /** The same for a parent that is busy, so that the report waits in its inbox. */
  waitUntilReportIsQueued(): void {
    this.#waitForReport("inbox", () => this.parent.inbox());
  }

  /** Reads this background child's marker from the run's own database. */
  marker(): Marker {
    return readMarker(this.#api.probe.workspace, this.session.id);
  }

  /** Removes the scripts of a child that has ended, so that a long run does not slow down. */
  forget(): void {
    for (const route of this.#routes.splice(0)) this.#api.probe.llm.unroute(route);
  }

  #waitForReport(place: string, read: () => Message[]): void {
    const look = (): true =>
      read().some((message) => message.reportsOn(this.session)) ||
      unmet(`${this.parent.title}'s ${place} has no report on ${this.session.title}`);
    this.#api.eventually("parent-is-notified", look, { expecting: "the report" });
  }
}
