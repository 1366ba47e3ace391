// Whatever may grow crosses the WIT as JSON, with snake_case keys and times in milliseconds.

import { Duration, toMillis } from "./duration.ts";

/** `undefined` has no JSON form, and `null` is the nearest. */
export const toJson = (value: unknown): string => JSON.stringify(value) ?? "null";

/**
 * Renames an option's keys for the host: `holdFor` to `hold_for`, and `latency`, a duration, to
 * `latency_ms`. Values are left alone, because their keys may be the author's, as in headers.
 */
export function toHost(options: object): Record<string, unknown> {
  const entries = Object.entries(options).map(([key, value]) => {
    const name = key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return value instanceof Duration ? [`${name}_ms`, toMillis(value)] : [name, value];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The reverse of {@link toHost}. `null` becomes `undefined`. */
export function fromHost<T>(record: object): T {
  const entries = Object.entries(record).map(([key, value]) => {
    const timed = key.endsWith("_ms");
    const name = key.replace(/_ms$/, "").replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    return [name, timed && value !== null ? new Duration(value) : (value ?? undefined)];
  });
  return Object.fromEntries(entries);
}

export const parseRecord = <T>(json: string): T => fromHost(JSON.parse(json));

export const parseRecords = <T>(json: string): T[] => JSON.parse(json).map(fromHost);

export const toBytes = (contents: string | Uint8Array): Uint8Array =>
  typeof contents === "string" ? new TextEncoder().encode(contents) : contents;
