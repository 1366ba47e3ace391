// Bundles the three pieces of a probe: the author's code, the runtime, and the component's shell.

import { join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import { lineTable } from "./line-table.mjs";
import { replaceLooseEquality } from "./loose-equality.mjs";
import { explainNodeImport } from "./node-modules.mjs";

export const SDK = fileURLToPath(new URL("..", import.meta.url));

/** A fault in the probe, which needs no stack trace of the build script. */
export class BuildError extends Error {}

/**
 * @param {esbuild.BuildOptions} options
 * @returns {Promise<{ code: string, map: string, inputs: string[] }>}
 */
async function bundle(options) {
  try {
    const { outputFiles, metafile } = await esbuild.build({
      ...options,
      bundle: true,
      target: "es2023",
      // The engine's own promises never advance inside a synchronous export.
      supported: { "async-await": false, "async-generator": false, "for-await": false },
      external: ["probehost:*"],
      outfile: "bundle.js",
      write: false,
      metafile: true,
      logLevel: "silent",
    });
    /** @param {string} ending */
    const output = (ending) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
    const inputs = Object.keys(metafile.inputs)
      .filter((input) => !input.includes("node_modules/") && !input.includes("<"))
      .map((input) => resolve(options.absWorkingDir ?? "", input));
    return { code: output(".js"), map: output(".map"), inputs };
  } catch (failure) {
    const errors = /** @type {Partial<esbuild.BuildFailure>} */ (failure).errors;
    if (!errors) throw failure;
    const messages = await esbuild.formatMessages(errors.map(explainNodeImport), { kind: "error" });
    throw new BuildError(messages.join("").trimEnd());
  }
}

/**
 * A script whose value is a `Script` of runtime/shell.ts: the author's modules with the SDK, and
 * the runtime. The author's come first, so that their source map holds for the whole script.
 *
 * @param {string} dir
 */
export async function bundleScript(dir) {
  const opening = "function (require, module) {";
  const [probe, runtime] = await Promise.all([
    bundle({
      absWorkingDir: dir,
      stdin: {
        contents: `import probe from "./probe.ts";
          import { entry } from ${JSON.stringify(join(SDK, "src/entry.ts"))};
          module.exports = entry(probe);`,
        resolveDir: dir,
      },
      platform: "browser",
      format: "cjs",
      banner: { js: `({ probe: ${opening}` },
      sourcemap: "external",
      sourcesContent: false,
    }),
    bundle({
      absWorkingDir: SDK,
      entryPoints: ["runtime/main.ts"],
      // A polyfill's build for browsers would rely on the very thing that it supplies.
      platform: "neutral",
      mainFields: ["main"],
      alias: { util: "./runtime/no-util.ts" },
      format: "cjs",
      minify: true,
    }),
  ]);
  /** @param {string} source */
  const isAuthors = (source) =>
    !/^<stdin>$|(^|\/)node_modules\//.test(source) && !(resolve(dir, source) + sep).startsWith(SDK);
  const script = `${probe.code}}, runtime: ${opening}\n${runtime.code}} })`;
  const { code, shifts } = replaceLooseEquality(script);
  return {
    source: code,
    table: lineTable(JSON.parse(probe.map), isAuthors, shifts),
    inputs: [...probe.inputs, ...runtime.inputs],
  };
}

/** @param {Record<"SOURCE" | "TABLE" | "DESCRIPTION", string>} constants */
export async function bundleShell(constants) {
  const define = Object.entries(constants).map(([name, text]) => [name, JSON.stringify(text)]);
  const shell = await bundle({
    absWorkingDir: SDK,
    entryPoints: ["runtime/shell.ts"],
    format: "esm",
    define: Object.fromEntries(define),
  });
  return shell.code;
}
