import { Agent } from "./agent.ts";
import { type CheckOptions, consistently, eventually, hostClock } from "./check.ts";
import { Disk } from "./disk.ts";
import { type Duration, toMillis, type Wait } from "./duration.ts";
import { parseRecords, toJson } from "./encode.ts";
import { type Cause, ProbeError } from "./error.ts";
import type { Gauntlet, Offer, Step } from "./gauntlet.ts";
import { asTimeout, choices, processes, report } from "./host.ts";
import { Http } from "./http.ts";
import { Llm } from "./llm.ts";
import { expectEqual, type Look, observe, type Truthy, takeMismatch } from "./observation.ts";
import { type Command, Piped } from "./pipes.ts";
import type { Process } from "./process.ts";
import { Server } from "./server.ts";
import { type Launch, Tui } from "./terminal.ts";
import { Tools } from "./tools.ts";
import { Workspace } from "./workspace.ts";

/**
 * The one value that a probe is handed, from which it reaches everything else. Every call is
 * synchronous, and the host keeps screens, replies and traffic flowing meanwhile.
 *
 * A check's name is short and stable, such as `draft-survives`. Shrinking keeps it the same.
 */
export class Probe {
  /** The target's server process. */
  readonly server = new Server();
  /** The clean path to the server. */
  readonly http = new Http();
  /** The scripted model. */
  readonly llm = new Llm();
  /** The target, as a coding agent. */
  readonly agent = new Agent();
  /** The tools that the host serves to the target. */
  readonly tools = new Tools();
  /** The link between the target and its files. */
  readonly disk = new Disk();
  /** The run's files. */
  readonly workspace = new Workspace();

  /** Starts a TUI without waiting for it; see {@link Tui.waitReady}. */
  launch(options: Launch = {}): Tui {
    return new Tui(options);
  }

  /** Starts a command of the target with pipes in place of a terminal. */
  spawn(command: Command = {}): Piped {
    return new Piped(command);
  }

  /** The target's processes. The end of a child is seen only under the check `no-crash`. */
  processes(): Process[] {
    return parseRecords(processes.listAll());
  }

  /** The time since the run began, on the timeline's clock. */
  now(): Duration {
    return hostClock.now();
  }

  /**
   * Ends the run: the application broke `check`. `waited` says that the only evidence is a wait in the
   * probe's own loop, which has just run out.
   */
  fail(check: string, message: string, options: Cause & { waited?: Duration } = {}): never {
    const error = new ProbeError("failed", message, check, options);
    if (options.waited === undefined) throw error;
    report.timedOut(toMillis(options.waited), "");
    throw asTimeout(error);
  }

  /** Checks something that holds now or never. */
  check(check: string, condition: boolean, otherwise: string, cause?: Cause): void {
    if (condition === true) return;
    const seen = takeMismatch()?.message;
    this.fail(check, seen === undefined ? otherwise : `${otherwise}\n${seen}`, cause);
  }

  /** Checks that two values are deeply equal. */
  checkEqual<T>(check: string, actual: T, expected: NoInfer<T>, cause?: Cause): void {
    const observation = observe(() => expectEqual(actual, expected));
    if (!observation.met) this.fail(check, observation.seen, cause);
  }

  /** Looks until the result is truthy, and returns it. An error from `look` ends the wait at once. */
  eventually<T>(check: string, look: Look<T>, options?: CheckOptions & Wait): Truthy<T> {
    return eventually(check, look, options);
  }

  /** Looks for the whole of `period`, and fails as soon as the result is not truthy. */
  consistently<T>(check: string, period: Duration, look: Look<T>, options?: CheckOptions): void {
    consistently(check, period, look, options);
  }

  /** Lets the host pick one of `options` during set-up. The trace records it under `name`. */
  draw<const Option extends string>(name: string, options: readonly Option[]): Option {
    return choices.draw(name, options) as Option;
  }

  /**
   * The steps that the host picks, until the run is over. `offers` is asked before each one, and
   * must follow from the probe's model alone, never from timing.
   */
  *steps<G extends Gauntlet>(_gauntlet: G, offers: () => readonly Offer<G>[]): Generator<Step<G>> {
    for (;;) {
      const offered = offers().map(({ action, ...values }) => ({ action, arguments: values }));
      const picked = choices.nextStep(toJson(offered));
      if (picked === null) return;
      const step = JSON.parse(picked);
      yield { ...step.arguments, action: step.action };
    }
  }

  /**
   * For a guided gauntlet: gives back the probe's own step, or in a replay the trace's. It gives nothing
   * when the run is over, which a seeded run is once nothing is proposed.
   */
  propose<G extends Gauntlet>(_gauntlet: G, proposal?: Step<G>): Step<G> | undefined {
    const { action, ...values } = proposal ?? { action: undefined };
    const taken = choices.propose(proposal ? JSON.stringify({ action, arguments: values }) : null);
    if (taken === null) return undefined;
    const step = JSON.parse(taken);
    return { ...step.arguments, action: step.action };
  }

  /** Hands a hunt steps that make a story by themselves, to sweep on the `links` of its `hunt` entry. */
  suggestSweep<G extends Gauntlet>(_gauntlet: G, steps: readonly Step<G>[]): void {
    const story = steps.map(({ action, ...values }) => ({ action, arguments: values }));
    choices.suggestSweep(toJson(story));
  }

  /** Tells the operator of a live run how their step went, and says whether the run is live. */
  answerStep(outcome: {
    problem?: string;
    isInvalid?: boolean;
    isDropped?: boolean;
    value?: unknown;
  }): boolean {
    const { problem, isInvalid, isDropped, value } = outcome;
    return choices.answerStep(
      JSON.stringify({ problem, is_invalid: isInvalid, is_dropped: isDropped, value }),
    );
  }

  /** Lets this much time pass, for a story in which that is the point. Otherwise wait for a condition. */
  pause(time: Duration): void {
    consistently("time-passes", time, () => true);
  }

  /** A number that follows from the run's seed. Prefer {@link draw}, which a trace records. */
  randomSeed(): number {
    // The engine hands over a u32 as if it had a sign.
    return choices.randomSeed() >>> 0;
  }

  /** Notes on the timeline that the current step turned out to do nothing. */
  noEffect(reason: string): void {
    choices.noEffect(reason);
  }

  /**
   * Whether a failure with this check and cause is deliberate or known, so that the probe should go
   * on. A yes is also a warning in the run's result.
   */
  isExcused(check: string, cause: string): boolean {
    return report.isExcused(check, cause);
  }

  /** Says that the run has put this check to the test, so that a hunt can count where it held. */
  checked(check: string): void {
    report.checked(check);
  }

  /**
   * Says that a wait in the probe's own loop has just run out. If the run then fails with a message
   * that holds `words`, the host treats it as a timeout. `eventually` does this itself.
   */
  timedOut(waited: Duration, words: string): void {
    report.timedOut(toMillis(waited), words);
  }

  /** Adds a line to the `warnings` of the run's result. */
  warn(message: string): void {
    report.warn(message);
  }

  /** Begins a phase: a marker in the recordings, a caption in videos, a column for `sweep`. */
  mark(name: string): void {
    report.mark(name);
  }

  /** States a fact for `result.json` and `compare`. A later value replaces an earlier one. */
  fact(name: string, value: unknown): void {
    report.fact(name, toJson(value));
  }

  /** Counts one visit to a coverage point that the definition declares. */
  cover(point: string): void {
    report.cover(point);
  }

  /** Adds a document to `proof.json`. */
  attach(name: string, value: unknown): void {
    report.attach(name, toJson(value));
  }
}
