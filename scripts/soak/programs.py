"""`explore` on packaged programs: beside Bombadil, and beside itself with no guidance."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import HOST, OUT, ROOT, Figure, Result, campaign, probe, with_verdict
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
    # Much used, and so less likely to crash.
    ["cat"],
    ["less", "notes.txt"],
    ["vim", "notes.txt"],
]
SECONDS = 60


def _enter_project() -> None:
    os.chdir(OUT)
    (OUT / "notes.txt").write_text(bombadil.NOTES)


def _flags(command: list[str], time: str, seed: int, jobs: int) -> list[str]:
    flags = f"--for {time} --seed {seed} --jobs {jobs} --file notes.txt".split()
    return [*flags, "--expose", str(TOOLS), "--", *command]


def _crashes(found: list[Result]) -> list[Result]:
    return [it for it in found if it["check"] == "no-crash"]


def _first_crash(name: str, seed: int) -> float | None:
    """The seconds that a hunt of two minutes takes to a crash that comes back, where it ends."""
    folder = OUT / "hunts" / f"{name}-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    flags = ["--isolation", "required", "--findings", str(folder)]
    command = [str(HOST), "hunt", *flags, *_flags([name, "notes.txt"], "2m", seed, 2)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or []:
            if re.search(r"new +no-crash", line):
                process.terminate()
    crashes = _crashes(json.loads((folder / "hunt.json").read_text())["findings"])
    return min((it["found_after_ms"] / 1000 for it in crashes), default=None)


def editors() -> Iterator[Figure]:
    _enter_project()
    for name in ("nano", "ne"):
        times = [_first_crash(name, seed) for seed in range(1000, 6000, 1000)]
        crashed_after = [f"{seconds:.0f}" for seconds in times if seconds is not None]
        count = len(crashed_after)
        measured = f"{count} of 5, after {', '.join(crashed_after)} s"
        yield Figure(f"Hunts of {name} with a crash", measured, "at least 4", count >= 4)


def _hunt(command: list[str]) -> list[Result]:
    return hunt(os.path.basename(command[0]), *_flags(command, f"{SECONDS}s", 1, 1))


def _ends_badly_under_bombadil(command: list[str]) -> bool:
    """It does not tell crashes apart, or from an exit code. So its last screens are kept."""
    ends = bombadil.search(command, SECONDS, OUT / "notes.txt", [TOOLS]).bad_ends
    (OUT / f"bombadil-{os.path.basename(command[0])}.txt").write_text("\n\f\n".join(ends))
    return bool(ends)


def programs() -> Iterator[Figure]:
    """Both tools search the same programs for the same time, each on one core."""
    _enter_project()
    with ThreadPoolExecutor(2) as cores:
        found_in_each = list(cores.map(_hunt, PROGRAMS))
        theirs = sum(cores.map(_ends_badly_under_bombadil, PROGRAMS))
    found = [finding for findings in found_in_each for finding in findings]
    distinct = len(_crashes(found))
    yield Figure("Distinct crashes", str(distinct), "at least 6", distinct >= 6)
    # Bombadil does not tell crashes apart, so the comparison counts programs on both sides.
    ours = sum(bool(_crashes(findings)) for findings in found_in_each)
    what = f"Of {len(PROGRAMS)} programs, those that we crash, and that end badly under Bombadil"
    yield Figure(what, f"{ours} and {theirs}", "3× Bombadil's", ours >= max(1, 3 * theirs))
    yield small_and_steady(found, 12)


def guidance() -> Iterator[Figure]:
    """On the programs that are known to crash."""
    _enter_project()
    totals = {}
    for guided in ("true", "false"):
        flags = ["--seeds", "1..8", "--set", f"guided={guided}", "--file", "notes.txt", "--"]
        runs = [
            run for command in PROGRAMS[:8] for run in campaign(probe("explore"), *flags, *command)
        ]
        screens = [run["facts"]["screens"] for run in runs if "screens" in run["facts"]]
        crashes = [
            (run["target"]["name"], run["failure"]["signature"])
            for run in with_verdict("fail", runs)
            if run["failure"]["check"] == "no-crash"
        ]
        totals[guided] = (sum(screens) // max(len(screens), 1), len(crashes), len(set(crashes)))
    names = ("Screens in a whole run", "Runs that crash", "Distinct crashes")
    for what, ours, blind in zip(names, *totals.values(), strict=True):
        yield Figure(f"{what}, guided and blind", f"{ours} and {blind}", "more", ours > blind)
