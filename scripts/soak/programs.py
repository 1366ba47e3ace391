"""`explore` on packaged programs: beside Bombadil, and beside itself with no guidance."""

import os
from collections.abc import Iterator

from harness import OUT, ROOT, Figure, Result, campaign, probe
from hunts import hunt, small_and_steady

from bench import bombadil

TOOLS = ROOT / "target/peers/programs"
IN_C = ["nano", "ne", "joe", "mg", "hexcurse", "tweak"]
PROGRAMS = [
    *([name, "notes.txt"] for name in IN_C),
    # Go, Python and Rust.
    ["micro", "notes.txt"],
    ["lf"],
    ["ranger"],
    [str(TOOLS / "bin/xplr")],
]
SOUND = [["cat"], ["less", "notes.txt"], ["vim", "notes.txt"]]
SECONDS = 60


def _enter_project() -> None:
    os.chdir(OUT)
    (OUT / "notes.txt").write_text(bombadil.NOTES)


def _hunt(command: list[str], time: str, seed: int = 1, jobs: int = 1) -> list[Result]:
    flags = f"--for {time} --seed {seed} --jobs {jobs} --file notes.txt".split()
    name = os.path.basename(command[0])
    return hunt(name, *flags, "--expose", TOOLS, "--", *command)


def _crashes(found: list[Result]) -> int:
    return sum(it["check"] == "no-crash" for it in found)


def editors() -> Iterator[Figure]:
    _enter_project()
    for name in ("nano", "ne"):
        hunts = [_hunt([name, "notes.txt"], "2m", seed, 2) for seed in range(1000, 6000, 1000)]
        lucky = sum(_crashes(found) > 0 for found in hunts)
        yield Figure(f"Hunts of {name} with a crash", f"{lucky} of 5", "at least 4", lucky >= 4)


def programs() -> Iterator[Figure]:
    _enter_project()
    found = [it for command in PROGRAMS + SOUND for it in _hunt(command, f"{SECONDS}s")]
    # Bombadil does not tell crashes apart, or from an exit code. So its last screens are kept.
    theirs = 0
    for command in PROGRAMS:
        ends = bombadil.search(command, SECONDS, OUT / "notes.txt", [TOOLS]).bad_ends
        (OUT / f"bombadil-{os.path.basename(command[0])}.txt").write_text("\n\f\n".join(ends))
        theirs += bool(ends)
    ours = _crashes(found)
    measured = f"{ours}; Bombadil saw {theirs} of the programs end badly"
    yield Figure("Distinct crashes", measured, "6, and 3× Bombadil's", ours >= max(6, 3 * theirs))
    yield small_and_steady(found, 12)


def guidance() -> Iterator[Figure]:
    _enter_project()
    totals = {}
    for guided in ("true", "false"):
        flags = ["--seeds", "1..8", "--set", f"guided={guided}", "--file", "notes.txt", "--"]
        runs = [
            run for command in PROGRAMS[:4] for run in campaign(probe("explore"), *flags, *command)
        ]
        screens = [run["facts"]["screens"] for run in runs if "screens" in run["facts"]]
        crashes = sum(
            run["verdict"] == "fail" and run["failure"]["check"] == "no-crash" for run in runs
        )
        totals[guided] = (sum(screens) // len(screens), crashes)
    for what, ours, blind in zip(
        ("Screens in a run", "Runs that crash"), *totals.values(), strict=True
    ):
        yield Figure(f"{what}, guided and blind", f"{ours} and {blind}", "more", ours > blind)
