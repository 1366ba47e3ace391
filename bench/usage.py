"""Watches one run's processes, and tells probehost's own from the target's by their program."""

import json
import os
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from mmap import PAGESIZE
from pathlib import Path

from bench.host import BenchError

SAMPLE_PERIOD_S = 0.01
# Listing the target's threads takes enough of a core to slow it down, so that is done less often.
CENSUS_PERIOD_S = 0.25


@dataclass
class Usage:
    folder: Path = Path()
    wall_s: float = 0
    target_cpu_s: float = 0
    # Pairs of the time since the start, and the CPU time that probehost had used by then.
    host_cpu: list[tuple[float, float]] = field(default_factory=list)
    # The peak of the sum, in which a page counts once for each process that has it.
    rss_bytes: int = 0

    @property
    def host_cpu_s(self) -> float:
        return self.host_cpu[-1][1]

    def host_cpu_after(self, moment_s: float) -> float:
        before = max((used for at, used in self.host_cpu if at <= moment_s), default=0)
        return self.host_cpu_s - before


class ProcessTree:
    """A command and all that has descended from it."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._next_census = 0.0
        self._is_own = {root: True}
        self._cpu_s: dict[int, float] = {}

    def sample(self) -> int:
        """Notes each process's CPU time so far, and returns the RSS of probehost's own."""
        if all(self._is_own.values()) or time.monotonic() >= self._next_census:
            self._take_census()
        rss = 0
        for pid, is_own in self._is_own.items():
            with suppress(OSError):  # It has ended.
                self._cpu_s[pid] = _cpu_s(pid)
                if is_own:
                    # A fork of ours may have become the target, so this is asked after reading.
                    resident = _rss_bytes(pid)
                    self._classify(pid)
                    rss += resident if self._is_own[pid] else 0
        return rss

    def cpu_s(self, *, own: bool) -> float:
        return sum(used for pid, used in self._cpu_s.items() if self._is_own[pid] == own)

    def _take_census(self) -> None:
        self._next_census = time.monotonic() + CENSUS_PERIOD_S
        for pid in _descendants(self._root):
            with suppress(OSError):
                self._classify(pid)

    def _classify(self, pid: int) -> None:
        self._is_own[pid] = os.path.samefile(f"/proc/{pid}/exe", f"/proc/{self._root}/exe")


def watch(command: Sequence[str]) -> Usage:
    """Runs probehost, whose one run must pass."""
    usage, began = Usage(), time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=out, stderr=errors) as process:
            tree, exit_signal, ended = ProcessTree(process.pid), os.pidfd_open(process.pid), False
            while not ended:
                ended = bool(select.select([exit_signal], [], [], SAMPLE_PERIOD_S)[0])
                usage.wall_s = time.perf_counter() - began
                # Until it is waited for, the command's own clock can still be read.
                usage.rss_bytes = max(usage.rss_bytes, tree.sample())
                usage.host_cpu.append((usage.wall_s, tree.cpu_s(own=True)))
            os.close(exit_signal)
        out.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise BenchError(f"a run did not pass:\n{out.read()}{errors.read()}")
        usage.folder = Path(json.load(out)["dir"])
    usage.target_cpu_s = tree.cpu_s(own=False)
    return usage


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                    yield int(child)
                    yield from _descendants(int(child))


def _cpu_s(pid: int) -> float:
    """User and system time of all its threads, from the clock that `clock_getcpuclockid` names."""
    return time.clock_gettime(~pid << 3 | 2)


def _rss_bytes(pid: int) -> int:
    with open(f"/proc/{pid}/statm", "rb", buffering=0) as statm:
        return int(statm.read().split()[1]) * PAGESIZE
