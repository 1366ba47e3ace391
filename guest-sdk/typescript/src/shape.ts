// A server's JSON is checked where it comes in. Cast unchecked, a changed API would turn into
// `undefined`, and then into a verdict on the program.

/** What a JSON value must look like to be a `T`. */
export interface Shape<T> {
  /** What is wrong with the value at `place`, if anything. */
  misfit(value: unknown, place: string): string | undefined;
  /** Only carries the type. */
  readonly type?: T;
}

type Fields<T> = { [Key in keyof T]: Shape<T[Key]> };

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const not = (kind: string, value: unknown, place: string): string =>
  `\`${place}\` is ${value === undefined ? "missing" : `not ${kind}`}`;

const primitive = <T>(type: string): Shape<T> => ({
  misfit: (value, place) => (typeof value === type ? undefined : not(`a ${type}`, value, place)),
});

/** The parts from which a {@link Shape} is made. */
export const shape = {
  string: primitive<string>("string"),
  number: primitive<number>("number"),
  boolean: primitive<boolean>("boolean"),

  /** It may be missing or `null`. */
  optional: <T>(present: Shape<T>): Shape<T | null | undefined> => ({
    misfit: (value, place) =>
      value === undefined || value === null ? undefined : present.misfit(value, place),
  }),

  list: <T>(item: Shape<T>): Shape<T[]> => ({
    misfit: (value, place) =>
      Array.isArray(value)
        ? value.map((one, index) => item.misfit(one, `${place}[${index}]`)).find(Boolean)
        : not("a list", value, place),
  }),

  /** It may have other keys too. */
  object: <T extends object>(fields: Fields<T>): Shape<T> => ({
    misfit: (value, place) =>
      isObject(value)
        ? Object.entries<Shape<unknown>>(fields)
            .map(([key, field]) => field.misfit(value[key], `${place}.${key}`))
            .find(Boolean)
        : not("an object", value, place),
  }),
};
