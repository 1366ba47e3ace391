// What a probe says about itself, so that the host can check `--set`, list coverage that no run
// reached, and pick, replay and shrink steps without running any of the probe's logic.

import type { Ability } from "./agent.ts";
import type { Gauntlet } from "./gauntlet.ts";
import type { Probe } from "./probe.ts";

/** Something that `--set` can change. A choice's default is its first, unless one is given. */
export type Parameter = { summary: string } & (
  | { type: "bool"; default: boolean }
  | { type: "integer"; default: number }
  | { type: "string"; default: string }
  | { type: "choice"; choices: readonly [string, ...string[]]; default?: string }
);

export type GeneralCheck =
  | "no-crash"
  | "terminal-restored"
  | "no-orphans"
  | "stays-responsive"
  | "idles-quietly"
  | "history-is-valid"
  | "file-survives";

/**
 * `critical`: data is lost or damaged, something runs that was not allowed, or text acts on the
 * terminal. `major`: a crash, a hang, a broken session or a wrong outcome. `minor`: anything else.
 */
export type Severity = "critical" | "major" | "minor";

/** Something that a target file may or may not describe. */
export type Need = "tui" | "server" | "agent" | Ability;

/** A step of a listed case. */
export interface ListedStep {
  action: string;
  arguments?: Readonly<Record<string, string | number>>;
}

/** Where a hunt gets a probe's cases, and which targets the probe suits. */
export interface Hunt {
  /** A case for each fault, for each step of the gauntlet's story, or for each seed. */
  method: "sweep" | "cases" | "seeds";
  /** The steps of each case that is listed for the first pass. */
  cases?: readonly (readonly ListedStep[])[];
  /** The step that ends a run of listed cases, such as a final check. */
  ending?: ListedStep;
  /** How many cases may share one run. The probe must leave the program fit for more after each. */
  batch?: number;
  /** Whether all its cases wait until the first pass of the other probes is over. */
  late?: boolean;
  /** The parameters of the hunt's seeded runs, where they are not the defaults. */
  settings?: Readonly<Record<string, string | number | boolean>>;
  /** What the target must have. */
  needs?: readonly Need[];
  /** On a target that has one of these, the probe runs only if the user names it with `--probe`. */
  unless?: readonly Need[];
  /** The links that a sweep plants faults on, such as `model`. The default is all but `disk`. */
  links?: readonly string[];
  /** The parameter that says for how many seconds a seeded run goes on. */
  duration?: string;
  /** The parameter that says for how many seconds the probe waits before its first input. */
  delay?: string;
  /**
   * The parameter that says which percentage of its usual time a program gets before the probe takes
   * it to hang. A shrink lowers it for its candidates, and proves its result with the default.
   */
  patience?: string;
}

type Parameters = Readonly<Record<string, Parameter>>;

type ValueOf<P> = P extends { choices: readonly (infer Choice)[] }
  ? Choice
  : P extends { type: "bool" }
    ? boolean
    : P extends { type: "integer" }
      ? number
      : string;

export interface Definition<P extends Parameters = Parameters> {
  name: string;
  /** One sentence that states the right behaviour. */
  summary: string;
  /**
   * A built-in target, or one that the operator passes with `--target`. Without one, the probe can
   * start nothing.
   */
  target?: string;
  parameters?: P;
  /** The points that `probe.cover` may count. */
  coverage?: readonly string[];
  /** The host's general checks that fail this probe's runs. */
  checks?: readonly GeneralCheck[];
  /** For each of the probe's own checks, a sentence that a bug report quotes. Its keys are like those of `severity`. */
  expects?: Readonly<Record<string, string>>;
  /**
   * How much each check's failures matter; the default is `major`. The key `CHECK: TEXT` is for the
   * failures whose cause holds that text, and the longest text wins.
   */
  severity?: Readonly<Record<string, Severity>>;
  /**
   * The checks that compare bytes with a known answer, so that one failure is a finding even if no
   * replay shows it. A failure of any other check must come back.
   */
  hardEvidence?: readonly string[];
  /** How `probehost hunt` uses the probe. */
  hunt?: Hunt;
  /** Refuses a run that is not confined, for a probe whose keys could run any command. */
  needsIsolation?: boolean;
  /** Whether `probehost sweep` may plant faults before the first mark. */
  sweepSetUp?: boolean;
  gauntlet?: Gauntlet;
  /** Tells the story of a bug. The run passes if this returns. */
  run(probe: Probe, parameters: { [Name in keyof P]: ValueOf<P[Name]> }): void | Promise<void>;
}

/** Declares a probe. `probe.ts` exports the result as its default. */
export function defineProbe<const P extends Parameters = Record<never, never>>(
  definition: Definition<P>,
): Definition<P> {
  return definition;
}

/** The document that `wit/world.wit` asks of `describe`. */
export function describe(definition: Definition): object {
  const {
    name,
    summary,
    target,
    parameters = {},
    coverage,
    checks,
    expects,
    severity,
    hardEvidence,
    hunt,
    needsIsolation,
    sweepSetUp,
    gauntlet,
  } = definition;
  return {
    version: 2,
    name,
    summary,
    target,
    parameters: named(parameters, (parameter) =>
      parameter.type === "choice" ? { default: parameter.choices[0], ...parameter } : parameter,
    ),
    coverage,
    checks,
    expects,
    severity,
    hard_evidence: hardEvidence,
    hunt,
    needs_isolation: needsIsolation,
    sweep_set_up: sweepSetUp,
    gauntlet: gauntlet && {
      ...gauntlet,
      actions: named(gauntlet.actions, (action) => ({
        weight: 1,
        ...action,
        arguments: named(action.arguments ?? {}, (argument) => argument),
      })),
    },
  };
}

function named<T>(byName: Readonly<Record<string, T>>, convert: (item: T) => object): object[] {
  return Object.entries(byName).map(([name, item]) => ({ name, ...convert(item) }));
}
