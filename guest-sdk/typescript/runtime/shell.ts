// The component's two exports.
//
// A component is a snapshot of the engine after this module has been evaluated, and evaluated code
// takes ten times the room of its text. So the probe is kept as text until a run begins, which also
// lets the top level of the author's modules log and follow the seed.

import * as agent from "probehost:probe/agent@1.3.0";
import * as choices from "probehost:probe/choices@1.3.0";
import * as clock from "probehost:probe/clock@1.3.0";
import * as disk from "probehost:probe/disk@1.3.0";
import * as http from "probehost:probe/http@1.3.0";
import * as llm from "probehost:probe/llm@1.3.0";
import * as network from "probehost:probe/network@1.3.0";
import * as pipes from "probehost:probe/pipes@1.3.0";
import * as processes from "probehost:probe/processes@1.3.0";
import * as report from "probehost:probe/report@1.3.0";
import * as server from "probehost:probe/server@1.3.0";
import * as terminal from "probehost:probe/terminal@1.3.0";
import * as tools from "probehost:probe/tools@1.3.0";
import * as workspace from "probehost:probe/workspace@1.3.0";
import type { Entry } from "../src/entry.ts";
import { mendLongStrings } from "./long-strings.ts";
import type * as Runtime from "./main.ts";

// The build fills these in, as JSON.
declare const SOURCE: string;
declare const TABLE: string;
declare const DESCRIPTION: string;

/** A bundle in CommonJS form. */
type Bundle<T> = (require: (name: string) => unknown, module: { exports: T }) => void;

/** What the source evaluates to. */
interface Script {
  probe: Bundle<Entry>;
  runtime: Bundle<typeof Runtime>;
}

const host = {
  agent,
  choices,
  clock,
  disk,
  http,
  llm,
  network,
  pipes,
  processes,
  report,
  server,
  terminal,
  tools,
  workspace,
};

function hostInterface(name: string): unknown {
  const found = Object.entries(host).find(([key]) => name === `probehost:probe/${key}@1.3.0`);
  if (!found) throw new Error(`Cannot find module '${name}'`);
  return found[1];
}

function load<T>(bundle: Bundle<T>): T {
  const module = { exports: {} as T };
  bundle(hostInterface, module);
  return module.exports;
}

mendLongStrings();

export function describe(): string {
  return DESCRIPTION;
}

export function run(parameters: string): Runtime.Verdict {
  // biome-ignore lint/security/noGlobalEval: the text is the probe's own code.
  const script: Script = globalThis.eval(JSON.parse(SOURCE));
  return load(script.runtime).run(() => load(script.probe), JSON.parse(TABLE), parameters);
}
