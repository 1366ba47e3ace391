"""Hunts the programs of fixtures/zoo, each with its planted bug and as its sound twin."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from harness import HOST, OUT, ROOT, Figure, Result

ZOO = ROOT / "fixtures/zoo"
# Many of these hunts wait for most of their time.
HUNTS_AT_ONCE = 2 * (os.cpu_count() or 1)
TWIN = "twin"


class Outcome(Enum):
    FOUND = "found"
    CLEAN = "clean"
    MISSED = "MISSED"
    FALSE_ALARM = "FALSE ALARM"
    ERROR = "ERROR"


@dataclass(frozen=True)
class Program:
    """A folder's zoo.toml."""

    name: str
    command: list[str] = field(default_factory=list)
    target: str | None = None
    bug: dict[str, str] = field(default_factory=dict)
    switches: dict[str, dict[str, str]] = field(default_factory=dict)
    build: str = "true"
    flags: list[str] = field(default_factory=list)
    time: str = "3s"
    slow: bool = False

    @property
    def folder(self) -> Path:
        return OUT / "zoo" / self.name

    @property
    def variants(self) -> dict[str, dict[str, str]]:
        """Each planted bug by its switch, and the sound twin, which has none."""
        return (self.switches or {"bug": self.bug}) | {TWIN: {}}

    def time_for(self, variant: str) -> str:
        """A switch may ask for more time, and the twin then gets the most."""
        times = {name: bug.get("time", self.time) for name, bug in self.variants.items()}
        longest = max(times.values(), key=lambda time: int(time.removesuffix("s")))
        return longest if variant == TWIN else times[variant]

    def target_flags(self, variant: str) -> list[str]:
        if self.target:
            return ["--target", f"{variant}.toml"]
        return ["--", *self.command, *["--bug"] * (variant != TWIN)]


def _programs() -> list[Program]:
    files = sorted(ZOO.glob("*/zoo.toml"))
    return [Program(it.parent.name, **tomllib.loads(it.read_text("utf-8"))) for it in files]


def _build(program: Program) -> None:
    shutil.rmtree(program.folder, ignore_errors=True)
    shutil.copytree(ZOO / program.name, program.folder)
    variables = os.environ | {"ZOO": str(ZOO)}
    subprocess.run(["sh", "-ec", program.build], cwd=program.folder, env=variables, check=True)
    if program.target:
        target = (program.folder / program.target).read_text("utf-8")
        for variant in program.variants:
            text = target if variant == TWIN else target.replace("--bug=", f"--bug={variant}")
            (program.folder / f"{variant}.toml").write_text(text, "utf-8")


def _is_planted(finding: Result, bug: dict[str, str]) -> bool:
    return (
        finding["status"] == "new"
        and (finding["check"], finding["severity"]) == (bug.get("check"), bug.get("severity"))
        and bug.get("signature", "") in finding["signature"]
        and ("steps" not in bug or (finding["shrunk"] and str(finding["steps"]) == bug["steps"]))
    )


def _judge(hunt: subprocess.CompletedProcess[str], bug: dict[str, str], errors: int) -> Outcome:
    """`bug` is empty for a sound twin. A second finding of one bug is a false alarm too."""
    findings = [json.loads(line) for line in hunt.stdout.splitlines()]
    planted = any(_is_planted(finding, bug) for finding in findings)
    if len(findings) > int(planted):
        return Outcome.FALSE_ALARM
    if "error" in bug:
        is_told = hunt.returncode == 125 and bug["error"] in hunt.stderr
        return Outcome.FOUND if is_told else Outcome.MISSED
    if errors or hunt.returncode != int(planted):
        return Outcome.ERROR
    if not bug:
        return Outcome.CLEAN
    return Outcome.FOUND if planted else Outcome.MISSED


def _hunt(program: Program, seed: int, variant: str) -> Outcome:
    name = f"{program.name}-{variant}-{seed}"
    findings = OUT / "zoo/findings" / name
    shutil.rmtree(findings, ignore_errors=True)
    # A hunt counts its seeds up from the first, so these share none.
    flags = [
        "--seed",
        str(1000 * seed),
        "--json",
        "--jobs",
        "1",
        "--for",
        program.time_for(variant),
    ]
    flags += ["--isolation", "required", "--findings", str(findings), *program.flags]
    line = [str(HOST), "hunt", *flags, *program.target_flags(variant)]
    hunt = subprocess.run(line, cwd=program.folder, capture_output=True, text=True, check=False)
    record = findings / "hunt.json"
    errors = len(json.loads(record.read_bytes())["effort"]["errors"]) if record.exists() else 0
    outcome = _judge(hunt, program.variants[variant], errors)
    is_right = outcome in (Outcome.FOUND, Outcome.CLEAN)
    print(f"{outcome.value:12}{name}\n{'' if is_right else hunt.stderr}", end="", flush=True)
    return outcome


def _figures(programs: list[Program], seeds: int) -> Iterator[Figure]:
    for program in programs:
        _build(program)
    with ThreadPoolExecutor(HUNTS_AT_ONCE) as pool:
        hunts = [
            pool.submit(_hunt, program, seed, variant)
            for seed in range(1, seeds + 1)
            for program in programs
            for variant in program.variants
        ]
    outcomes = Counter(hunt.result() for hunt in hunts)
    planted = len(hunts) - seeds * len(programs)
    found = outcomes[Outcome.FOUND]
    yield Figure("Planted bugs found", f"{found} of {planted}", "all", 0 < found == planted)
    for what, outcome in (("False alarms", Outcome.FALSE_ALARM), ("Errors", Outcome.ERROR)):
        times = outcomes[outcome]
        yield Figure(f"{what} in {len(hunts)} hunts of the zoo", str(times), "0", times == 0)


def zoo() -> Iterator[Figure]:
    return _figures(_programs(), seeds=20)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, all that are not slow")
    parser.add_argument("--seeds", type=int, default=1)
    arguments, programs = parser.parse_args(), _programs()
    if unknown := set(arguments.names) - {program.name for program in programs}:
        parser.error(f"the zoo has no {', '.join(unknown)}")
    names = arguments.names or [program.name for program in programs if not program.slow]
    figures = list(_figures([it for it in programs if it.name in names], arguments.seeds))
    for figure in figures:
        print(f"{figure.what}: {figure.measured}")
    return 0 if all(figure.reached for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
