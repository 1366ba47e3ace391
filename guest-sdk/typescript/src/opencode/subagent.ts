// Real subagents with scripted replies. The parent's model calls the `subagent` tool, so OpenCode
// creates, runs and reports on the child exactly as it does for a person.

import type { Gate, Llm, RouteId, Script } from "../index.ts";
import { inTime, milliseconds, ProbeError, unmet } from "../index.ts";
import type { Api } from "./api.ts";
import { type Marker, readMarker } from "./marker.ts";
import type { Message } from "./message.ts";
import type { Session } from "./session.ts";

/** A report is followed by the parent's reply and a few other reports at most. */
const RECENT_MESSAGES = 8;
/** How often a wait for a child stops to see whether its start was refused. */
const REFUSAL_POLL_INTERVAL = { timeout: milliseconds(500) };

/** What a child will do. */
export interface Subagent {
  /** Its title, which must be unique in the run. */
  name: string;
  /** It runs by itself while its parent ends the turn. Otherwise the parent waits for it. */
  background?: boolean;
  /** Tools that it calls before it answers, one a step. */
  calls?: readonly string[];
  /** Children that it starts after those calls. OpenCode refuses them without `nestSubagents`. */
  spawns?: readonly Subagent[];
  /** Adds to the arguments of the `subagent` call that starts it, or replaces one such as `agent`. */
  arguments?: Readonly<Record<string, unknown>>;
  /** Holds its answer until {@link Child.release}: with no output, or after streaming some. */
  held?: boolean | { after: string };
  /** Its final answer. */
  answer?: string;
}

/** A subagent whose routes are in place. */
interface Plan {
  name: string;
  /** The parent's reply that starts it. */
  call: Script;
  gate: Gate;
  holdsAtOnce: boolean;
  routes: RouteId[];
  children: Plan[];
}

const callId = (child: string): string => `spawn-${child}`;

function route(llm: Llm, subagent: Subagent): Plan {
  const { name, background = false, calls = [], held, answer = `${name} has finished.` } = subagent;
  const usual = { agent: "general", description: name, prompt: `You are ${name}, go.`, background };
  const task = { ...usual, ...subagent.arguments };
  const gate = llm.gate(name);
  const children = (subagent.spawns ?? []).map((child) => route(llm, child));
  const steps = [
    ...calls.map((name): Script => [{ toolCall: { name, arguments: {} } }]),
    ...children.map(({ call }) => call),
  ];

  // The first message names the child even after a restart, when the last one does not.
  const match = { firstUserMessage: task.prompt, hasTools: true };
  const output: Script = typeof held === "object" ? [{ text: held.after }] : [];
  const opening: Script = held ? [...output, { gate }] : [];
  const routes = [
    llm.route({ match, script: [...opening, { text: answer }] }),
    ...steps.toReversed().map((script) => llm.route({ match, script, times: 1 })),
  ];
  const call: Script = [{ toolCall: { id: callId(name), name: "subagent", arguments: task } }];
  return { name, call, gate, holdsAtOnce: Boolean(held) && steps.length === 0, routes, children };
}

export function spawn(api: Api, parent: Session, subagent: Subagent): Child {
  const { llm } = api.probe;
  if (llm.gate(parent.title).status().waiting > 0) {
    const advice = "release it first, or give it the child in `spawns`";
    throw new ProbeError("other", `${parent.title} is held, so it reads no prompt; ${advice}`);
  }
  const plan = route(llm, subagent);
  const prompt = `Delegate to ${plan.name}, please.`;
  const match = { anyMessage: prompt, hasTools: true };
  plan.routes.push(llm.route({ match, script: plan.call, times: 1 }));
  parent.prompt(prompt);
  return waitForStart(api, parent, plan);
}

function waitForStart(api: Api, parent: Session, plan: Plan): Child {
  const { name, gate } = plan;
  const notRefused = (): undefined => {
    const messages = parent.latestMessages(RECENT_MESSAGES);
    const why = messages.map((message) => message.errorOfCall(callId(name))).find(Boolean);
    if (why) throw new ProbeError("other", `OpenCode refused to start ${name}: ${why}`);
  };
  if (plan.holdsAtOnce) {
    const isHeld = (): boolean => inTime(() => gate.waitUntilReached(REFUSAL_POLL_INTERVAL));
    api.probe.eventually("model-is-asked", () => isHeld() || notRefused(), {
      expecting: `${name} to reach its hold`,
    });
  }
  const session = api.eventually("child-starts", () => parent.findChild(name) ?? notRefused(), {
    expecting: `${name} to be created`,
  });
  return new Child(api, session, parent, plan);
}

/** A subagent that has been started. */
export class Child {
  /** Its own session. */
  readonly session: Session;
  readonly parent: Session;
  /** The gate at which its answer is held. */
  readonly gate: Gate;
  readonly #api: Api;
  readonly #plan: Plan;

  /** Use `session.spawn`. */
  constructor(api: Api, session: Session, parent: Session, plan: Plan) {
    this.session = session;
    this.parent = parent;
    this.gate = plan.gate;
    this.#api = api;
    this.#plan = plan;
  }

  /** Waits for one of the children in its `spawns`, as `spawn` does. */
  waitForChild(name: string): Child {
    const plan = this.#plan.children.find((child) => child.name === name);
    if (!plan) throw new ProbeError("other", `${this.#plan.name} was not told to start ${name}`);
    return waitForStart(this.#api, this.session, plan);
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
    for (const route of this.#plan.routes.splice(0)) this.#api.probe.llm.unroute(route);
  }

  #waitForReport(place: string, read: () => Message[]): void {
    const look = (): true =>
      read().some((message) => message.reportsOn(this.session)) ||
      unmet(`${this.parent.title}'s ${place} has no report on ${this.session.title}`);
    this.#api.eventually("parent-is-notified", look, { expecting: "the report" });
  }
}
