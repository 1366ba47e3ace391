"""Searching a program with random input: its speed, its evidence, and how it grows."""

import json
import subprocess
import time
from pathlib import Path

from bench import bombadil
from bench.host import BINARY, BenchError, Host
from bench.report import MB, Finding, table
from bench.usage import SAMPLE_PERIOD_S, Family

PROGRAM = ["nano", "notes.txt"]
SECONDS = 30


def beside_bombadil(host: Host) -> Finding:
    began = time.perf_counter()
    inputs, _ = _hunt(host, PROGRAM, SECONDS)
    kept = sum(it.stat().st_size for it in (host.scratch / "findings").rglob("*") if it.is_file())
    print(f"The hunt took {time.perf_counter() - began:.0f} s with proving and shrinking.")
    peer = bombadil.search(PROGRAM, SECONDS, host.scratch / "notes.txt")
    figures = {"probehost": (inputs, kept), "Bombadil": (peer.inputs, peer.trace_bytes)}
    rows = [
        [name, f"{count / SECONDS:.0f}", f"{size * 60 / SECONDS / MB:.1f} MB"]
        for name, (count, size) in figures.items()
    ]
    keys = {
        "inputs_vs_bombadil": inputs / peer.inputs,
        "evidence_vs_bombadil": kept / peer.trace_bytes,
    }
    return Finding(keys, table(["Search", "Inputs a second", "Evidence for a minute"], rows))


def growth(host: Host) -> Finding:
    """On a program with no crash to prove, so that all the time is search."""
    (short, short_rss), (long, long_rss) = (
        _hunt(host, ["less", "notes.txt"], seconds) for seconds in (SECONDS, 10 * SECONDS)
    )
    keys = {
        "hunt_memory_growth_10x": long_rss / short_rss,
        "hunt_time_growth_10x": 10 * short / long,
    }
    rows = [
        [f"{SECONDS} s", str(short), f"{short_rss / MB:.1f} MB"],
        [f"{10 * SECONDS} s", str(long), f"{long_rss / MB:.1f} MB"],
    ]
    return Finding(keys, table(["Hunt", "Inputs", "Peak RSS"], rows))


def _hunt(host: Host, program: list[str], seconds: int) -> tuple[int, int]:
    """Gives the inputs of its search, and the peak of its memory."""
    (host.scratch / "notes.txt").write_text(bombadil.NOTES)
    flags = f"--for {seconds}s --seed 1 --jobs 1 --isolation required --file notes.txt".split()
    command: list[str | Path] = [BINARY, "hunt", *flags, "--", *program]
    with subprocess.Popen(command, cwd=host.scratch, stdout=subprocess.DEVNULL) as process:
        family, peak = Family(process.pid), 0
        while process.poll() is None:
            peak = max(peak, family.sample())
            time.sleep(10 * SAMPLE_PERIOD_S)
    if process.returncode not in (0, 1):
        raise BenchError(f"the hunt exited with {process.returncode}")
    return json.loads((host.scratch / "findings/hunt.json").read_text())["effort"]["steps"], peak
