// Turns DIR/probe.ts into one component: node build/main.mjs DIR OUTPUT.wasm
//
// Messages go to stderr. Stdout gets a JSON array of the files that the probe was made from.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, realpath, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { runInNewContext } from "node:vm";
import { componentize } from "componentize-qjs";
import { BuildError, bundleScript, bundleShell, SDK } from "./bundle.mjs";

/** @typedef {Awaited<ReturnType<typeof bundleScript>>} Bundled */

/** @param {string} dir */
async function checkTypes(dir) {
  const tsc = join(createRequire(import.meta.url).resolve("typescript/package.json"), "../bin/tsc");
  const child = spawn(process.execPath, [tsc, "--project", "."], {
    cwd: dir,
    stdio: ["ignore", process.stderr, process.stderr],
  });
  const [code] = await once(child, "exit");
  if (code !== 0) throw new BuildError("The probe has type errors.");
}

/**
 * Loads the probe here, to take its description and to report now what would fail every run.
 *
 * @param {Bundled} bundled
 * @returns {string}
 */
function describe({ source, table }) {
  // biome-ignore lint/suspicious/noDoubleEquals: it stands for that operator, which Node gets right.
  const __looselyEqual = (/** @type {unknown} */ a, /** @type {unknown} */ b) => a == b;
  const globals = { atob, btoa, performance, __looselyEqual };
  const script = runInNewContext(source, globals, { filename: "<input>" });
  const idleHost = { randomSeed: () => 0, now: () => 0, log: () => {} };
  /** @param {Function} define */
  const load = (define) => {
    const module = { exports: /** @type {Record<string, Function>} */ ({}) };
    define(() => idleHost, module);
    return module.exports;
  };
  const runtime = load(script.runtime);
  try {
    return load(script.probe).describe?.();
  } catch (thrown) {
    throw new BuildError(`The probe failed as it was loaded: ${runtime.explain?.(thrown, table)}`);
  }
}

/**
 * One wide character, such as a spinner in a regular expression, would make the engine keep the
 * whole text at two bytes a character, in each of the copies that end up in the component.
 *
 * @param {unknown} value
 */
function asciiJson(value) {
  /** @param {string} unit */
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u0080-\uffff]/g, escaped);
}

/** @param {Bundled} bundled */
async function makeComponent(bundled) {
  const jsSource = await bundleShell({
    SOURCE: asciiJson(bundled.source),
    TABLE: asciiJson(bundled.table),
    DESCRIPTION: describe(bundled),
  });
  return (await componentize({ witPath: join(SDK, "wit"), jsSource, sync: true })).component;
}

/**
 * @param {string} dir
 * @param {string} output
 */
async function build(dir, output) {
  // Bundling comes first because its message for a module of Node's says what to use instead.
  const bundled = await bundleScript(dir);
  const [types, made] = await Promise.allSettled([checkTypes(dir), makeComponent(bundled)]);
  if (types.status === "rejected") throw types.reason;
  if (made.status === "rejected") throw made.reason;
  await mkdir(dirname(output), { recursive: true });
  await writeFile(output, made.value);
  return bundled.inputs;
}

try {
  const [dir, output] = process.argv.slice(2);
  if (!dir || !output) throw new BuildError("Usage: node main.mjs DIR OUTPUT.wasm");
  console.log(JSON.stringify(await build(await realpath(dir), output)));
} catch (error) {
  console.error(error instanceof BuildError ? error.message : error);
  process.exitCode = 1;
}
