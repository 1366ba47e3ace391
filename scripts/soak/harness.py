"""What the parts of the soak share: running probehost, and judging a figure against its goal."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import host

ROOT, HOST = host.ROOT, host.BINARY
OUT = ROOT / "target/soak"

Result = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    goal: str
    reached: bool


def probe(name: str) -> Path:
    return ROOT / f"target/probes/{name}.wasm"


def probehost(command: str, *arguments: str | Path) -> list[Result]:
    """Runs a command with --json. Whatever its verdicts, it must have got as far as giving one."""
    words = [HOST, command, "--json", *arguments]
    finished = subprocess.run(words, stdout=subprocess.PIPE, check=False)
    if finished.returncode != 0 and not (finished.returncode in (1, 125) and finished.stdout):
        raise SystemExit(f"probehost {command} exited with {finished.returncode}")
    return [json.loads(line) for line in finished.stdout.splitlines()]


def campaign(file: Path, *arguments: str, jobs: int = 2) -> list[Result]:
    flags = ["--jobs", str(jobs), "--isolation", "required", "--out", str(OUT / "runs")]
    return probehost("run", file, *flags, *arguments)


def with_verdict(verdict: str, results: list[Result]) -> list[Result]:
    return [result for result in results if result["verdict"] == verdict]


def share(what: str, part: list[Result], whole: list[Result], percent: int) -> Figure:
    """A figure whose goal is at least `percent` of the runs."""
    goal = "all" if percent == 100 else f"at least {percent}%"
    reached = bool(whole) and 100 * len(part) >= percent * len(whole)
    return Figure(what, f"{len(part)} of {len(whole)}", goal, reached)
