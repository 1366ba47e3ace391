// A command of the target with no terminal, as a script or CI runs it.

import { timeoutOf, type Wait } from "./duration.ts";
import { toBytes, toJson } from "./encode.ts";
import { orFail } from "./error.ts";
import { pipes } from "./host.ts";
import { type Exit, type Signal, toExit } from "./server.ts";

/** What to start with pipes. The default is the TUI's command. */
export interface Command {
  /** Starts the agent's headless command instead, with this prompt. */
  prompt?: string;
  /** Asks the headless command for JSON. */
  json?: boolean;
  /** A variant that the target declares for its TUI. */
  variant?: string;
  args?: readonly string[];
  env?: Readonly<Record<string, string>>;
}

/** A program whose stdin, stdout and stderr are pipes. It may exit at any time. */
export class Piped {
  readonly #id: number;

  /** Use `probe.spawn`. */
  constructor(command: Command) {
    this.#id = pipes.start(toJson(command), timeoutOf(undefined));
  }

  /** Writes to its stdin. Fails `input-is-read`. */
  write(contents: string | Uint8Array, wait?: Wait): void {
    orFail("input-is-read", () => pipes.write(this.#id, toBytes(contents), timeoutOf(wait)));
  }

  /** Ends its stdin. */
  closeInput(): void {
    pipes.closeInput(this.#id);
  }

  /**
   * Gives up to `most` bytes of its stdout, or none at the end. Nothing else reads that pipe. Fails
   * `output-comes`.
   */
  read(most: number, wait?: Wait): Uint8Array {
    return orFail("output-comes", () => pipes.read(this.#id, most, timeoutOf(wait)));
  }

  /** The end of its stderr. */
  errors(): string {
    return pipes.readErrors(this.#id);
  }

  /** Signals its process group. */
  signal(signal: Signal): void {
    pipes.signal(this.#id, signal);
  }

  /** Waits for its end. Fails `program-exits`. */
  waitForExit(wait?: Wait): Exit {
    return toExit(orFail("program-exits", () => pipes.waitForExit(this.#id, timeoutOf(wait))));
  }
}
