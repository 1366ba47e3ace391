// Joins an author's definition to the runtime. The build imports this; a probe never does.

import { type Definition, describe } from "./description.ts";
import { ProbeError } from "./error.ts";
import { takeMismatch } from "./observation.ts";
import { Probe } from "./probe.ts";

export interface Entry {
  describe(): string;
  run(parameters: string): unknown;
  /** Throws if the probe, which has returned, must not pass. */
  finish(): void;
  /** What was thrown, if it may be a broken check. */
  failure(thrown: unknown): Pick<ProbeError, "check" | "because" | "timedOutAt"> | undefined;
}

export function entry(definition: Definition): Entry {
  if (typeof definition?.run !== "function") {
    throw new Error("probe.ts must `export default defineProbe({ … })`");
  }
  return {
    describe: () => JSON.stringify(describe(definition)),
    run: (parameters) => definition.run(new Probe(), JSON.parse(parameters)),
    finish() {
      const mismatch = takeMismatch();
      if (mismatch) throw mismatch;
    },
    failure: (thrown) => (thrown instanceof ProbeError ? thrown : undefined),
  };
}
