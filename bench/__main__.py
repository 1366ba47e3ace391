"""Runs the chosen parts, prints their tables, and writes the keys to target/bench.json."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import explore, faults, gauntlet, live, proxy, shrink, start, suite, terminal
from bench.host import ROOT, BenchError, Host
from bench.report import Figures, keys_table

RESULTS = ROOT / "target/bench.json"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parts: dict[str, Callable[[Host], Figures]] = {
        "round-trip": terminal.round_trip,
        "flood": terminal.flood,
        "proxy": proxy.relay,
        "start": start.cached_start,
        "gauntlet": lambda host: gauntlet.seeds(host, args.seeds),
        "growth": gauntlet.growth,
        "live": live.step,
        "suite": suite.saved_tests,
        "explore": explore.beside_bombadil,
        "hunt-growth": explore.growth,
        "faults": faults.model_faults,
        "shrink": shrink.four_keys,
    }
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="the parts")
    parser.add_argument("--seeds", type=int, default=11, help="how many gauntlet seeds to run")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")
    if sys.platform != "linux":
        parser.error("the benchmarks need Linux's namespaces and /proc")

    # A run that breaks off must not leave an older one's figures to be taken for its own.
    RESULTS.unlink(missing_ok=True)
    load = os.getloadavg()[0]
    keys: dict[str, float] = {}
    for name in args.only:
        with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
            try:
                figures = parts[name](Host(Path(scratch)))
            except BenchError as error:
                sys.exit(f"{name}: {error}")
        print(figures.tables, end="\n\n", flush=True)
        keys |= figures.keys
    print(keys_table(keys))
    print(f"\n{os.cpu_count()} cores, with a load average of {load:.1f} at the start")
    rounded = {key: round(value, 4) for key, value in keys.items()}
    RESULTS.write_text(json.dumps(rounded, indent=2) + "\n")


if __name__ == "__main__":
    main()
