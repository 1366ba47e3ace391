"""Hunts of real agents, and sweeps whose bugs are known."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from gauntlet import BUGGY, FIXED
from harness import OUT, Figure, Result, probehost, share, with_verdict


def hunt(name: str, *arguments: str | Path) -> list[Result]:
    """Into an empty folder. It prints the bugs against time."""
    folder = OUT / "hunts" / name
    shutil.rmtree(folder, ignore_errors=True)
    found = probehost("hunt", "--isolation", "required", "--findings", folder, *arguments)
    for finding in found:
        print(f"{name}  {finding['found_after_ms'] / 1000:4.0f} s  {finding['signature']}")
    return found


def small_and_steady(found: list[Result], steps: int) -> Figure:
    good = [it for it in found if it["steps"] <= steps and it["reproduced"] >= 9]
    what = f"Findings of at most {steps} steps that fail at least 9 of 10"
    return share(what, good, found, 100)


def hunts() -> Iterator[Figure]:
    agents = ("claude", "codex", "gemini", "opencode", "pi")
    found = {it: hunt(it, "--target", it) for it in agents}
    records = (json.loads((OUT / "hunts" / it / "hunt.json").read_bytes()) for it in agents)
    left = sum(record["cases"]["left"] for record in records)
    yield Figure("Cases of the first passes that are left", str(left), "0", left == 0)
    checks = [it["check"] for it in found["gemini"]]
    reached = "history-is-valid" in checks and len(checks) >= 3
    yield Figure("Bugs in Gemini CLI", str(len(checks)), "history-is-valid and two more", reached)
    together = [finding for findings in found.values() for finding in findings]
    yield Figure("Bugs in the five agents", str(len(together)), "at least 8", len(together) >= 8)
    yield small_and_steady(together, 6)


def _confirmed(*arguments: str) -> set[str]:
    """The signatures that a sweep confirms. One that tested no fault shows nothing either way."""
    flags = ["--jobs", "2", "--isolation", "required", "--out", str(OUT / "runs")]
    runs = probehost("sweep", *arguments, *flags)
    fired = [run for run in runs if any(fault["fired"] for fault in run.get("faults", []))]
    failed = with_verdict("fail", fired)
    if not failed and not with_verdict("pass", fired):
        raise SystemExit(f"the sweep of {arguments[0]} judged no run in which a fault fired")
    return {it["failure"]["signature"] for it in failed if it["faults"][0]["confirmed"]}


def sweeps() -> Iterator[Figure]:
    for release, is_there in ((BUGGY, True), (FIXED, False)):
        flags = ["--release", release, "--set", "offline=false", "--only", "event"]
        found = any("idle" in it for it in _confirmed("reconnect_child_family", *flags))
        what = f"Cutting the events finds the idle root on {release}"
        yield Figure(what, str(found), str(is_there), found == is_there)
    count = len(_confirmed("everyday", "--release", FIXED, "--for", "8m"))
    yield Figure("Bugs that 8 minutes of sweeping everyday find", str(count), "7 or 8", count >= 7)
