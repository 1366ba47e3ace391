import { isBuiltin } from "node:module";

const FILES = "probe.workspace for the run's files, or import a .json or .txt file";
const PROGRAMS = "probe.server and probe.launch, which start the target's programs";
const REQUESTS = "probe.http, which calls the target's server";

/** @type {Record<string, string>} */
const INSTEAD = {
  assert: "probe.check, which names the check that failed",
  buffer: "Uint8Array, TextEncoder and TextDecoder",
  child_process: PROGRAMS,
  crypto: "the global crypto for random values, or a pure-JavaScript package for hashes",
  fs: FILES,
  http: REQUESTS,
  https: REQUESTS,
  net: REQUESTS,
  path: "plain strings: the workspace's paths are relative and use /",
  process: "the probe's parameters, which --set fills in",
  timers: "probe.eventually to wait for a condition, or the global setTimeout",
  url: "the global URL",
};

/**
 * Rewords esbuild's error for an import of one of Node's modules, whose own advice is to bundle for
 * Node. Any other error is returned as it is.
 *
 * @param {import("esbuild").Message} error
 * @returns {import("esbuild").Message}
 */
export function explainNodeImport(error) {
  const name = /^Could not resolve "(.*)"$/.exec(error.text)?.[1];
  if (!name || !isBuiltin(name)) return error;
  const [family = name] = name.replace("node:", "").split("/");
  const instead = error.location?.file.includes("node_modules/")
    ? "a package that also works in a browser"
    : (INSTEAD[family] ?? "a pure-JavaScript package");
  const text = `A probe runs in a sandbox that has no "${name}". Use ${instead}.`;
  return { ...error, text, notes: [] };
}
