import inspect from "object-inspect";

const show = (value: unknown): string => (typeof value === "string" ? value : inspect(value));

const SPECIFIERS: Record<string, (value: unknown) => string> = {
  "%d": (value) => String(Number(value)),
  "%f": (value) => String(Number(value)),
  "%i": (value) => String(Math.trunc(Number(value))),
  "%j": (value) => JSON.stringify(value),
};

/** The line that `console.log(...values)` prints. */
export function format(values: readonly unknown[]): string {
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values.map(show).join(" ");
  const filled = first.replace(/%[%dfijoOs]/g, (specifier) => {
    if (specifier === "%%") return "%";
    return rest.length === 0 ? specifier : (SPECIFIERS[specifier] ?? show)(rest.shift());
  });
  return [filled, ...rest.map(show)].join(" ");
}
