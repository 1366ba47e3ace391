"""What every run costs, beside the start of an interpreter that does nothing."""

import os
from statistics import median

from bench.host import Host, run, timed
from bench.report import Figures, table

ROUNDS = 30
# Settings such as NODE_EXTRA_CA_CERTS can double the time that Node takes to start.
ENV = {name: value for name, value in os.environ.items() if not name.startswith("NODE_")}


def cached_start(host: Host) -> Figures:
    # A version manager's wrapper would add its own time to Node's.
    node = run(["node", "-p", "process.execPath"]).stdout.strip()
    commands = [host.command("fixtures/bench_empty"), [node, "-e", ""]]
    run(commands[0])  # Fills the cache.
    rounds = [[timed(command, ENV) for command in commands] for _ in range(ROUNDS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    rows = [
        ["an empty probe", f"{ours * 1000:.1f} ms"],
        ["`node -e ''`", f"{theirs * 1000:.1f} ms"],
    ]
    return Figures({"cached_start_vs_node": ours / theirs}, table(["Command", "Time"], rows))
