// The host's functions, wrapped so that their errors become `ProbeError`s.

import * as rawAgent from "probehost:probe/agent@1.3.0";
import * as rawChoices from "probehost:probe/choices@1.3.0";
import * as rawClock from "probehost:probe/clock@1.3.0";
import * as rawDisk from "probehost:probe/disk@1.3.0";
import * as rawHttp from "probehost:probe/http@1.3.0";
import * as rawLlm from "probehost:probe/llm@1.3.0";
import * as rawNetwork from "probehost:probe/network@1.3.0";
import * as rawPipes from "probehost:probe/pipes@1.3.0";
import * as rawProcesses from "probehost:probe/processes@1.3.0";
import * as rawReport from "probehost:probe/report@1.3.0";
import * as rawServer from "probehost:probe/server@1.3.0";
import * as rawTerminal from "probehost:probe/terminal@1.3.0";
import * as rawTools from "probehost:probe/tools@1.3.0";
import * as rawWorkspace from "probehost:probe/workspace@1.3.0";
import { type ErrorKind, ProbeError } from "./error.ts";

export const agent = guard(rawAgent);
export const choices = guard(rawChoices);
export const clock = guard(rawClock);
export const disk = guard(rawDisk);
export const http = guard(rawHttp);
export const llm = guard(rawLlm);
export const network = guard(rawNetwork);
export const pipes = guard(rawPipes);
export const processes = guard(rawProcesses);
export const report = guard(rawReport);
export const server = guard(rawServer);
export const terminal = guard(rawTerminal);
export const tools = guard(rawTools);
export const workspace = guard(rawWorkspace);

type HostFunction = (...values: unknown[]) => unknown;

function guard<Interface extends object>(functions: Interface): Interface {
  const guarded = Object.entries(functions).map(([name, call]) => [name, translate(call)]);
  return Object.fromEntries(guarded);
}

function translate(call: HostFunction): HostFunction {
  return (...values) => {
    try {
      // Half a surrogate pair, as `slice` may leave, would crash the engine.
      return call(...values.map((one) => (typeof one === "string" ? one.toWellFormed() : one)));
    } catch (error) {
      const { payload } = error as { payload?: { tag: ErrorKind; val: string } };
      if (!payload) throw error;
      if (payload.tag !== "timeout") throw new ProbeError(payload.tag, payload.val);
      throw asTimeout(new ProbeError(payload.tag, payload.val, "in-time"));
    }
  };
}

/** Ties an error to the wait that has just run out. */
export function asTimeout(error: ProbeError): ProbeError {
  error.timedOutAt = rawClock.now();
  return error;
}
