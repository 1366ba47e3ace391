"""Searching a program with random input: its speed, its evidence, and how it grows."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from bench import bombadil
from bench.host import BINARY, BenchError, Host
from bench.report import MB, Figures, table
from bench.usage import SAMPLE_PERIOD_S, ProcessTree

# Each with the suffix of its result keys.
PROGRAMS = {"nano": "", "vim": "_on_vim"}
SECONDS = 30


def beside_bombadil(host: Host) -> Figures:
    keys, rows = {}, []
    for name, key in PROGRAMS.items():
        program = [name, "notes.txt"]
        # Bombadil has one job, so its figure counts as one core's.
        rate = _hunt(host, program, SECONDS)[0] / SECONDS / len(os.sched_getaffinity(0))
        findings = host.scratch / "findings"
        kept = sum(it.stat().st_size for it in findings.rglob("*") if it.is_file())
        peer = bombadil.search(program, SECONDS, host.scratch / "notes.txt")
        figures = {"probehost": (rate, kept), "Bombadil": (peer.inputs / SECONDS, peer.trace_bytes)}
        rows += [
            [f"{tool} on {name}", f"{inputs:.0f}", f"{size * 60 / SECONDS / MB:.2f} MB"]
            for tool, (inputs, size) in figures.items()
        ]
        keys[f"inputs_vs_bombadil{key}"] = rate * SECONDS / peer.inputs
        keys[f"evidence_vs_bombadil{key}"] = kept / peer.trace_bytes
    head = ["Search", "Inputs a second for a core", "Evidence for a minute"]
    return Figures(keys, table(head, rows))


def growth(host: Host) -> Figures:
    """On a program with no crash to prove, so that all the time is search."""
    (short, short_rss), (long, long_rss) = (
        _hunt(host, ["cat"], seconds, "--jobs", "1") for seconds in (SECONDS, 10 * SECONDS)
    )
    keys = {
        "hunt_memory_growth_10x": long_rss / short_rss,
        "hunt_time_growth_10x": 10 * short / long,
    }
    rows = [
        [f"{SECONDS} s", str(short), f"{short_rss / MB:.1f} MB"],
        [f"{10 * SECONDS} s", str(long), f"{long_rss / MB:.1f} MB"],
    ]
    return Figures(keys, table(["Hunt", "Inputs", "Peak RSS"], rows))


def _hunt(host: Host, program: list[str], seconds: int, *more: str) -> tuple[int, int]:
    """Gives the inputs of its search, and the peak of its memory."""
    shutil.rmtree(host.scratch / "findings", ignore_errors=True)
    (host.scratch / "notes.txt").write_text(bombadil.NOTES)
    flags = f"--for {seconds}s --seed 1 --isolation required --file notes.txt".split()
    flags += ["--probe", "explore", *more]
    command: list[str | Path] = [BINARY, "hunt", *flags, "--", *program]
    with subprocess.Popen(command, cwd=host.scratch, stdout=subprocess.DEVNULL) as process:
        tree, peak = ProcessTree(process.pid), 0
        while process.poll() is None:
            peak = max(peak, tree.sample())
            time.sleep(10 * SAMPLE_PERIOD_S)
    if process.returncode not in (0, 1):
        raise BenchError(f"the hunt exited with {process.returncode}")
    return json.loads((host.scratch / "findings/hunt.json").read_text())["effort"]["steps"], peak
