// QuickJS keeps a long concatenation as a rope, a tree of its parts. Its `==` and its hash tables take
// a rope and a flat string for different types, and so for unequal. Both are mended here.

type Method = (this: unknown, key: unknown, ...rest: unknown[]) => unknown;

const KEYED_METHODS = ["get", "set", "add", "has", "delete", "getOrInsert", "getOrInsertComputed"];

const flat = (value: unknown): unknown => (typeof value === "string" ? String(value) : value);

/** What `==` compares an object by. */
function toPrimitive(value: unknown): unknown {
  if (Object(value) !== value) return value;
  const own = (value as { [Symbol.toPrimitive]?: Method })[Symbol.toPrimitive];
  // A date's method is the only way to reach the language's own conversion.
  return own
    ? own.call(value, "default")
    : Date.prototype[Symbol.toPrimitive].call(value, "number");
}

/** The build turns `a == b` into a call of this. */
function looselyEqual(a: unknown, b: unknown): boolean {
  const hasString = typeof a === "string" || typeof b === "string";
  // biome-ignore lint/suspicious/noDoubleEquals: this stands in for that operator.
  return hasString ? flat(toPrimitive(a)) == flat(toPrimitive(b)) : a == b;
}

function flattenKeys(prototype: object): void {
  for (const name of KEYED_METHODS) {
    const native: Method | undefined = Reflect.get(prototype, name);
    if (!native) continue;
    const mended: Method = function (key, value) {
      return native.call(this, flat(key), value);
    };
    Reflect.set(prototype, name, mended);
  }
}

export function mendLongStrings(): void {
  Object.defineProperty(globalThis, "__looselyEqual", { value: looselyEqual });
  flattenKeys(Map.prototype);
  flattenKeys(Set.prototype);
  const { groupBy } = Map;
  Map.groupBy = <Key, Item>(items: Iterable<Item>, keyOf: (item: Item, index: number) => Key) =>
    groupBy(items, (item, index) => flat(keyOf(item, index)) as Key);
}
