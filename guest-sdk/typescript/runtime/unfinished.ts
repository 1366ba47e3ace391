// Work that a probe began and nothing waited for. A check in it never ran, so a pass says less than
// its author thinks.

type Settle = (value: unknown) => void;
type Executor = (resolve: Settle, reject: Settle) => void;

/** For each promise that is not settled, where it was made. An `async` call makes one too. */
export const pendingPromises = new Set<Error>();

/** Makes `new Promise` keep {@link pendingPromises}. The promises are as they would have been. */
export function watchPromises(): void {
  const plain = Promise;
  const watched: PromiseConstructor = new Proxy(plain, {
    // `Promise.resolve` hands back a promise as it is only if its own class made that.
    get: (_, key, receiver) =>
      key === "resolve" && receiver === watched
        ? plain.resolve.bind(plain)
        : Reflect.get(plain, key, receiver),
    construct(_, [executor]: [Executor], subclass) {
      const origin = new Error();
      const settling =
        (settle: Settle): Settle =>
        (value) => {
          pendingPromises.delete(origin);
          settle(value);
        };
      const start: Executor = (resolve, reject) => {
        pendingPromises.add(origin);
        try {
          executor(settling(resolve), settling(reject));
        } catch (error) {
          settling(reject)(error);
        }
      };
      return Reflect.construct(plain, [start], subclass === watched ? plain : subclass);
    },
  });
  globalThis.Promise = watched;
}
