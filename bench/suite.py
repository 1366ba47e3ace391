"""A project's suite of saved tests, as one whole `probehost test`."""

import shutil
from statistics import median

from bench.host import BINARY, Host, run, timed
from bench.report import Figures, table

TESTS = 50
ROUNDS = 3


def saved_tests(host: Host) -> Figures:
    """Each test starts nano, types a word and compares a snapshot."""
    live = [str(BINARY), "live", "--name", host.scratch.name.replace("_", "-")]
    flags = ["--isolation", "required", "--out", str(host.scratch / "runs"), "--", "nano"]
    first = host.scratch / "probes/0"
    run([*live, "start", *flags])
    try:
        for step in (["type", "hello"], ["snapshot", "typed"], ["save", f"{first}/test.wasm"]):
            run([*live, *step])
    finally:
        run([*live, "stop"])
    for number in range(1, TESTS):
        shutil.copytree(first, first.with_name(str(number)))
    seconds = median(timed([str(BINARY), "test", str(first.parent), *flags]) for _ in range(ROUNDS))
    rows = [[str(TESTS), f"{seconds:.2f} s"]]
    return Figures({"fifty_tests_s": seconds}, table(["Saved tests", "Time"], rows))
