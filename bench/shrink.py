"""One whole `probehost shrink` of a crash that needs four keys of many."""

import json
import random
import string
import subprocess
from statistics import median

from bench.host import BINARY, ROOT, BenchError, Host, run, timed
from bench.report import Figures, table

KEYS = 4000
NEEDED = "WXYZ"
SEEDS = range(1, 6)
# For each figure, how many keys a start of the program gets.
SHAPES = {"shrink_last_start_s": 400, "shrink_one_start_s": KEYS}


def _steps(seed: int, keys_in_a_start: int) -> list[dict[str, object]]:
    """The needed keys are anywhere in the last start, which ends with the last of them."""
    chance = random.Random(seed)
    keys = chance.choices(string.ascii_lowercase, k=KEYS)
    places = sorted(chance.sample(range(KEYS - keys_in_a_start, KEYS - 1), len(NEEDED) - 1))
    for place, key in zip([*places, KEYS - 1], NEEDED, strict=True):
        keys[place] = key
    steps: list[dict[str, object]] = []
    for place, key in enumerate(keys):
        if place and place % keys_in_a_start == 0:
            steps.append({"action": "restart"})
        steps.append({"action": "press", "arguments": {"key": key}})
    return steps


def _seconds(host: Host, seed: int, keys_in_a_start: int) -> float:
    trace, shrunk = host.scratch / "trace.json", host.scratch / "shrunk.probe.json"
    steps = _steps(seed, keys_in_a_start)
    trace.write_text(json.dumps({"version": 4, "probe": "explore", "seed": 1, "steps": steps}))
    command = host.command("probes/explore", "--trace", str(trace), "--", str(host.scratch / "app"))
    failed = subprocess.run(command, capture_output=True, text=True, check=False)
    if failed.returncode != 1:
        raise BenchError(f"the keys did not crash the program:\n{failed.stderr}")
    shrunk.unlink(missing_ok=True)
    seconds = timed([str(BINARY), "shrink", json.loads(failed.stdout)["dir"], "-o", str(shrunk)])
    left = len(json.loads(shrunk.read_bytes())["trace"]["steps"])
    if left != len(NEEDED):
        raise BenchError(f"shrinking left {left} steps")
    return seconds


def four_keys(host: Host) -> Figures:
    run(["cc", str(ROOT / "fixtures/four_keys.c"), "-o", str(host.scratch / "app")])
    times = {key: [_seconds(host, seed, keys) for seed in SEEDS] for key, keys in SHAPES.items()}
    rows = [[str(SHAPES[key]), ", ".join(f"{it:.1f} s" for it in times[key])] for key in SHAPES]
    medians = {key: median(seconds) for key, seconds in times.items()}
    return Figures(medians, table(["Keys in a start", "Time to shrink"], rows))
