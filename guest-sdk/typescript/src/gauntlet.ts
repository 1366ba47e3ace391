// A gauntlet offers what its model allows and the host picks, so the host can replay and shrink.

/** Shrinking moves an argument towards its first choice or its lowest number. */
export type Argument =
  | {
      type: "choice";
      choices: readonly string[];
      /** A phrase for each choice. Reports show it, while traces hold the choice itself. */
      words?: Readonly<Record<string, string>>;
      /** For each value that the traces of earlier builds hold, the choice that it is now. */
      renamed?: Readonly<Record<string, string>>;
    }
  | { type: "integer"; min: number; max: number; simplest?: number }
  /** Any text. Only a proposed step can have one. */
  | { type: "text" }
  /** Names what the step creates: an argument `file` gets `file-1`, `file-2` and so on. */
  | { type: "new" }
  /** Names something created earlier. Each offer lists its allowed values. */
  | { type: "reference" };

/** One kind of step. */
export interface Action {
  /** Tells a step to a person, with arguments in braces: `{user} opens {file}`. */
  words: string;
  /** Tells a step in a finding's title, as a clause that follows "when": `{file} is opened`. */
  trigger?: string;
  /** How often it is picked, against the others on offer. Each seed scales it. The default is 1. */
  weight?: number;
  /** Lets some seeds leave the action out altogether. */
  optional?: boolean;
  /** Keeps shrinking from changing its arguments. It may still delete the step. */
  fixed?: boolean;
  /** Says that its step comes before the program's start, where a bug report then puts it. */
  prepares?: boolean;
  /**
   * The plainer action that a step amounts to after `probe.noEffect`. It gets the arguments of the
   * same names. Without one, reports leave such a step out.
   */
  fallback?: string;
  arguments?: Readonly<Record<string, Argument>> & { action?: never };
}

type Actions = Readonly<Record<string, Action>>;

/** The actions of a seeded state machine. */
export interface Gauntlet<A extends Actions = Actions, Last extends string = string> {
  /** How many steps a run has, unless `--steps` says otherwise. */
  steps: number;
  actions: A;
  /** The action that is always the final step. */
  last?: Last;
  /** The action after which nothing that came before matters. */
  reset?: Last;
  /** Whether no step relies on an earlier one, so that a failing step is first tried alone. */
  independent?: boolean;
  /** Whether the probe chooses its steps from what it sees, with `probe.propose`. */
  guided?: boolean;
  /** The steps that a run takes in place of rolled ones, as far as they are on offer. */
  story?: readonly { action: Last; arguments?: Readonly<Record<string, string | number>> }[];
}

/** Declares a gauntlet, from which {@link Offer} and {@link Step} take their types. */
export function defineGauntlet<const A extends Actions>(
  gauntlet: Gauntlet<A, NoInfer<keyof A & string>>,
): Gauntlet<A> {
  return gauntlet;
}

type ArgumentsOf<A> = A extends { arguments: infer Declared } ? Declared : Record<never, never>;

type ValueOf<A> = A extends { choices: readonly (infer Choice)[] }
  ? Choice
  : A extends { type: "integer" }
    ? number
    : string;

type Values<Declared> = { [Name in keyof Declared]: ValueOf<Declared[Name]> };

type Lists<Declared, Type> = {
  [Name in keyof Declared as Declared[Name] extends { type: Type }
    ? Name
    : never]: readonly ValueOf<Declared[Name]>[];
};

/** A step that the host picked: `{ action: "open", user: "user-1", file: "file-2" }`. */
export type Step<G extends Gauntlet> = {
  [Name in keyof G["actions"]]: { action: Name } & Values<ArgumentsOf<G["actions"][Name]>>;
}[keyof G["actions"]];

/**
 * An action that the model allows now: `{ action: "open", user: ["user-1", "user-2"] }`. Every
 * reference needs its allowed values, and a choice may be narrowed. An empty list offers nothing.
 */
export type Offer<G extends Gauntlet> = {
  [Name in keyof G["actions"]]: { action: Name } & Lists<
    ArgumentsOf<G["actions"][Name]>,
    "reference"
  > &
    Partial<Lists<ArgumentsOf<G["actions"][Name]>, "choice">>;
}[keyof G["actions"]];
