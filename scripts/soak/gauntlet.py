"""How often the gauntlet finds the known bug, how it shrinks, and whether it cries wolf."""

import random
import time
from collections.abc import Iterator

from harness import OUT, Figure, Result, campaign, probe, probehost, share, with_verdict

BUGGY, FIXED = "2.0.15", "2.2.5"
CHECK = "picker-matches-active"
# A real bug of the fixed release, which docs/findings.md describes.
KNOWN_BUG = "stays-in-session"
GAUNTLET = probe("stale_running")
BUDGET_SECONDS = 300


def failing(check: str, results: list[Result]) -> list[Result]:
    return [run for run in with_verdict("fail", results) if run["failure"]["check"] == check]


def find() -> Iterator[Figure]:
    """The second range is new each time, so that no weight can have been fitted to it."""
    for first in (1, random.randrange(1000, 1_000_000)):
        seeds = f"{first}..{first + 23}"
        results = campaign(GAUNTLET, "--release", BUGGY, "--seeds", seeds)
        found = failing(CHECK, results)
        yield share(f"Seeds {seeds} that fail {CHECK} on {BUGGY}", found, results, 75)
        judged = found + with_verdict("pass", results)
        yield share("  that end in no error and fail no other check", judged, results, 100)


def alarms() -> Iterator[Figure]:
    results = campaign(GAUNTLET, "--release", FIXED, "--seeds", "1..100")
    passed = with_verdict("pass", results)
    known = failing(KNOWN_BUG, results)
    yield share(
        f"Seeds 1..100 with no false alarm or error on {FIXED}", passed + known, results, 100
    )
    yield Figure(f"  that hit the known bug {KNOWN_BUG}", str(len(known)), "counted apart", True)
    running = [result for result in passed if result["coverage"]["verified-running-root"]]
    yield share("Passing seeds that verified a running root", running, passed, 90)
    for point in ("restart-term", "restart-kill", "restart-service"):
        count = sum(result["coverage"][point] for result in results)
        yield Figure(f"  {point}", str(count), "reached", count > 0)


def shrink() -> Iterator[Figure]:
    """Takes the first three seeds that fail, however long their traces are."""
    failures: list[Result] = []
    for first in range(1, 25, 2):
        failures += failing(
            CHECK, campaign(GAUNTLET, "--release", BUGGY, "--seeds", f"{first}..{first + 1}")
        )
        if len(failures) >= 3:
            break
    yield Figure("Failing seeds to shrink", str(len(failures[:3])), "3", len(failures) >= 3)
    for failure in failures[:3]:
        file = OUT / f"repro-{failure['seed']}.wasm"
        began = time.monotonic()
        [shrunk] = probehost("shrink", failure["dir"], "--jobs", "2", "-o", file)
        seconds = time.monotonic() - began
        yield Figure(
            f"Shrinking seed {failure['seed']}",
            f"{shrunk['original_steps']} to {shrunk['steps']} steps in {seconds:.0f} s",
            "at most 6 steps, within the 5 minute budget",
            # The budget stops the runs, and writing the file takes a moment more.
            shrunk["steps"] <= 6 and seconds <= BUDGET_SECONDS + 2,
        )
        results = campaign(file, "--release", BUGGY, "--repeat", "10")
        yield share(f"  fails on {BUGGY}", failing(CHECK, results), results, 90)
        results = campaign(file, "--release", FIXED, "--repeat", "10")
        yield share(f"  passes on {FIXED}", with_verdict("pass", results), results, 100)
