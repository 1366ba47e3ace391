// Turns `==` and `!=` into calls, because the engine's own are wrong for long strings. See
// runtime/long-strings.ts.

import { parse } from "acorn";
import { simple as walk } from "acorn-walk";

/**
 * How much longer a line has become before one of its columns. Lines count from 1, columns from 0.
 *
 * @typedef {{ line: number, column: number, growth: number }} Shift
 */

/** No string as short as this is affected. */
const SHORT = 256;

/** @param {import("acorn").AnyNode} node */
const isShortLiteral = (node) => node.type === "Literal" && node.end - node.start < SHORT;

/**
 * Every line keeps its number.
 *
 * @param {string} script As esbuild prints it, with no comment before an operator.
 * @returns {{ code: string, shifts: Shift[] }}
 */
export function replaceLooseEquality(script) {
  /** @type {{ at: number, old: string, text: string }[]} */
  const edits = [];
  walk(parse(script, { ecmaVersion: "latest", preserveParens: true }), {
    BinaryExpression({ operator, left, right, start, end }) {
      if (!["==", "!="].includes(operator) || [left, right].some(isShortLiteral)) return;
      edits.push(
        { at: start, old: "", text: " __looselyEqual(" },
        { at: script.indexOf(operator, left.end), old: operator, text: "," },
        { at: end, old: "", text: operator === "==" ? ")" : ")===false" },
      );
    },
  });

  /** @type {Shift[]} */
  const shifts = [];
  let [code, copied, line] = ["", 0, 1];
  for (const { at, old, text } of edits.sort((a, b) => a.at - b.at)) {
    const kept = script.slice(copied, at);
    line += kept.split("\n").length - 1;
    const column = at - (script.lastIndexOf("\n", at - 1) + 1);
    shifts.push({ line, column, growth: text.length - old.length });
    code += kept + text;
    copied = at + old.length;
  }
  return { code: code + script.slice(copied), shifts };
}
