import assert from "node:assert/strict";
import { test } from "node:test";
import { type Duration, milliseconds, seconds, toMillis } from "../src/duration.ts";
import { type ErrorKind, inTime, orError, orFail, ProbeError } from "../src/error.ts";
import { expectEqual, observe, unmet, watch } from "../src/observation.ts";

/** Something happens every second. */
class Ticking {
  time = 0;
  now = (): Duration => milliseconds(this.time);
  waitForActivity(timeout: Duration): void {
    this.time += Math.min(timeout.milliseconds, 1000);
  }
}

const raise = (kind: ErrorKind, check?: string) => (): never => {
  throw new ProbeError(kind, "no text", check);
};
const timeOut = raise("timeout", "text-appears");

test("a watch ends with the first final look, or with one at the deadline", () => {
  const lastLook = (isFinal: (time: number) => boolean): number => {
    const clock = new Ticking();
    return watch(clock, seconds(2.5), () => clock.time, isFinal)[0];
  };
  assert.deepEqual([lastLook((time) => time >= 1000), lastLook(() => false)], [1000, 2500]);
});

test("a look that outlasts the deadline is not the last", () => {
  const clock = new Ticking();
  const slowLook = (): number => {
    clock.time += 60_000;
    return clock.time - 60_000;
  };
  assert.ok(watch(clock, seconds(1), slowLook, () => false)[0] > 1000);
});

test("only a truthy result meets a condition", () => {
  for (const result of [false, 0, "", null, undefined, Number.NaN]) {
    assert.equal(observe(() => result).met, false);
  }
  assert.deepEqual(
    observe(() => "row"),
    { met: true, found: "row" },
  );
});

test("an unmet condition is not hidden by one that is joined to it", () => {
  const seen = "expected [[1,3]], but saw [[1,2]]";
  const look = () => expectEqual(new Map([[1, 2]]), new Map([[1, 3]])) && expectEqual([1], [1]);
  assert.deepEqual(observe(look), { met: false, seen });
});

test("outside a check, an unmet condition blames nobody", () => {
  assert.throws(() => unmet("idle"), { check: undefined });
});

test("an async function is refused instead of passing", () => {
  const never = async (): Promise<boolean> => false;
  for (const use of [observe, inTime, orFail.bind(null, "a"), orError.bind(null, "a")]) {
    assert.throws(() => use(never), /cannot be async/);
  }
});

test("a timeout can be renamed, expected, or made an error for good", () => {
  assert.throws(() => orFail("reply-shows", timeOut), { check: "reply-shows" });
  assert.deepEqual([inTime(timeOut), inTime(() => {})], [false, true]);
  const setUp = () => orFail("reply-shows", () => orError("cannot log in", timeOut));
  assert.throws(() => inTime(setUp), { check: undefined, message: "cannot log in: no text" });
});

test("no other error ever becomes a failure", () => {
  for (const kind of ["gone", "not-ready", "invalid", "denied", "not-found", "other"] as const) {
    assert.throws(() => inTime(() => orFail("shows", raise(kind))), { kind, check: undefined });
    assert.throws(() => observe(raise(kind)), { kind });
  }
});

test("durations round up, saturate and refuse nonsense", () => {
  const lengths = [milliseconds(0), milliseconds(0.001), seconds(Infinity)];
  assert.deepEqual(lengths.map(toMillis), [0, 1, 2 ** 32 - 1]);
  assert.throws(() => seconds(-1), RangeError);
  assert.throws(() => seconds(Number.NaN), RangeError);
});
