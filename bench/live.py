"""One step of a live run as a whole command, beside the same step through tmux's command line."""

import os
from statistics import median

from bench.host import BINARY, BenchError, Host, run, timed
from bench.report import Figures, table

ROUNDS = 100


def step(host: Host) -> Figures:
    live = [str(BINARY), "live", "--name", host.scratch.name.replace("_", "-")]
    tmux = ["tmux", "-f", os.devnull, "-S", str(host.scratch / "tmux")]
    run([*live, "start", "--isolation", "required", "--out", str(host.scratch), "--", "cat"])
    try:
        run([*tmux, "new-session", "-d", "-x", "120", "-y", "40", "cat"])
        commands = [[*live, "type", "x"], [*tmux, "send-keys", "x", ";", "capture-pane", "-p"]]
        rounds = [[timed(command) for command in commands] for _ in range(ROUNDS)]
        if run([*live, "show"]).stdout.count("x") != ROUNDS:
            raise BenchError("the screen does not show every step")
    finally:
        run([*live, "stop"])
        run([*tmux, "kill-server"])
    ours, theirs = (1000 * median(times) for times in zip(*rounds, strict=True))
    rows = [["`probehost live`", f"{ours:.1f} ms"], ["tmux", f"{theirs:.1f} ms"]]
    return Figures({"live_step_ms": ours}, table(["Command line", "A step"], rows))
