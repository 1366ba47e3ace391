"""Watches one run's processes, and tells probehost's own from the target's by their program."""

import json
import os
import re
import select
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from mmap import PAGESIZE
from pathlib import Path

from bench.host import BenchError

# Before the target starts and after it ends, probehost works in short bursts.
PERIOD_S, PERIOD_ALONE_S = 0.05, 0.002
TOP_BIT = bytes(byte >> 7 for byte in range(256))


@dataclass
class Usage:
    folder: Path = Path()
    wall_s: float = 0
    target_cpu_s: float = 0
    # Pairs of the time since the start, and the CPU time that probehost had used by then.
    host_cpu: list[tuple[float, float]] = field(default_factory=list)
    # Peaks of resident memory: with each page of a file counted once, and once in every process.
    rss_bytes: int = 0
    summed_rss_bytes: int = 0

    @property
    def host_cpu_s(self) -> float:
        return self.host_cpu[-1][1]

    def host_cpu_after(self, moment_s: float) -> float:
        before = max((used for at, used in self.host_cpu if at <= moment_s), default=0)
        return self.host_cpu_s - before


def watch(command: Sequence[str]) -> Usage:
    """Runs probehost, whose one run must pass."""
    usage, began = Usage(), time.perf_counter()
    cpu: dict[int, tuple[bool, float]] = {}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=out, stderr=errors) as process:
            exit_signal, ended = os.pidfd_open(process.pid), False
            while not ended:
                period = PERIOD_S if _sample(process.pid, usage, cpu) else PERIOD_ALONE_S
                ended = bool(select.select([exit_signal], [], [], period)[0])
                # Until it is waited for, the command's own clock can still be read.
                cpu[process.pid] = (True, _cpu_s(process.pid))
                usage.wall_s = time.perf_counter() - began
                usage.host_cpu.append((usage.wall_s, sum(s for own, s in cpu.values() if own)))
            os.close(exit_signal)
        out.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise BenchError(f"a run did not pass:\n{out.read()}{errors.read()}")
        usage.folder = Path(json.load(out)["dir"])
    usage.target_cpu_s = sum(seconds for own, seconds in cpu.values() if not own)
    return usage


def _sample(root: int, usage: Usage, cpu: dict[int, tuple[bool, float]]) -> bool:
    """Notes each process's use so far, and tells whether any of them is the target's."""
    private = summed = 0
    files: defaultdict[str, int] = defaultdict(int)
    has_target = False
    program = Path(f"/proc/{root}/exe")
    for pid in _family(root):
        with suppress(OSError):  # It has just ended.
            own = Path(f"/proc/{pid}/exe").samefile(program)
            cpu[pid] = (own, _cpu_s(pid))
            has_target |= not own
            if own:
                status = Path(f"/proc/{pid}/status").read_text()
                private += _bytes(status, "RssAnon") + _bytes(status, "RssShmem")
                summed += _bytes(status, "VmRSS")
                for file, pages in _resident_pages(pid):
                    files[file] |= pages
    shared = sum(pages.bit_count() for pages in files.values()) * PAGESIZE
    usage.rss_bytes = max(usage.rss_bytes, private + shared)
    usage.summed_rss_bytes = max(usage.summed_rss_bytes, summed)
    return has_target


def _resident_pages(pid: int) -> Iterator[tuple[str, int]]:
    """For each mapping of a file: the file, and a number with one bit for each resident page."""
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, _, offset, device, inode, *_ = line.split()
            if inode != "0":
                start, end = (int(address, 16) // PAGESIZE for address in span.split("-"))
                # A page has eight bytes, and the top bit of the last says that it is resident.
                flags = os.pread(pagemap.fileno(), (end - start) * 8, start * 8)[7::8]
                pages = int.from_bytes(flags.translate(TOP_BIT), "little")
                yield f"{device} {inode}", pages << int(offset, 16) // PAGESIZE * 8


def _family(pid: int) -> Iterator[int]:
    yield pid
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                    yield from _family(int(child))


def _cpu_s(pid: int) -> float:
    """User and system time of all its threads, from the clock that `clock_getcpuclockid` names."""
    return time.clock_gettime(~pid << 3 | 2)


def _bytes(status: str, key: str) -> int:
    found = re.search(rf"^{key}:\s+(\d+) kB", status, re.MULTILINE)
    return int(found[1]) * 1024 if found else 0
