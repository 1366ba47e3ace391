"""Runs Bombadil, the peer of `explore`, with its defaults. It does not confine a program, and
random keys delete files and signal processes, so it only runs inside bubblewrap."""

import platform
import re
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.host import ROOT, BenchError

ARCH = "x64" if platform.machine() == "x86_64" else "arm64"
BINARY = ROOT / f"target/peers/node_modules/@antithesishq/bombadil/binaries/bombadil-linux-{ARCH}"
NOTES = "The first line of some notes.\n\nA second paragraph.\n\tindented (with brackets)\n"

# Its trace is kept in memory, and a minute of it is about 2 GB.
TRACE_ROOM = 4_000_000_000
SCRIPT = """limit=$1; shift
/bombadil terminal test --time-limit "$limit" --output-path /trace/out -- "$@" 2>&1 | tail -n 80
wc -lc < /trace/out/trace.jsonl"""


@dataclass
class Search:
    inputs: int = 0
    trace_bytes: int = 0
    starts: int = 0
    # Its last output each time that the program ended with a signal, or a code other than 0.
    bad_ends: list[str] = field(default_factory=list)


def search(
    command: Sequence[str], seconds: int, notes: Path, expose: Sequence[Path] = ()
) -> Search:
    """Bombadil stops when the program exits, so it is started again until the time is up."""
    found, ends = Search(), time.monotonic() + seconds
    while (left := round(ends - time.monotonic())) > 0:
        words = [*_jail(expose), "sh", "-c", SCRIPT, "sh", f"{left}s", *command]
        with notes.open() as file:
            ended = subprocess.run(words, stdin=file, capture_output=True, timeout=left + 60)
        *log, count = ended.stdout.decode(errors="replace").splitlines() or [""]
        if not re.fullmatch(r"\s*\d+\s+\d+", count):
            raise BenchError(f"Bombadil did not run: {ended.stderr.decode(errors='replace')}")
        states, size = map(int, count.split())
        found.inputs += max(states - 1, 0)
        found.trace_bytes += size
        found.starts += 1
        if any(re.search(r"terminated with exit code [1-9]|after signal", line) for line in log):
            found.bad_ends.append("\n".join(line.rstrip() for line in log if line.strip()))
    return found


def _jail(expose: Sequence[Path]) -> list[str]:
    folders = ["/usr", "/bin", "/lib", "/lib64", "/etc", *map(str, expose)]
    env = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    return [
        *"bwrap --unshare-all --die-with-parent --new-session --clearenv --cap-drop ALL".split(),
        *"--dev /dev --proc /proc --size 100000000 --tmpfs /tmp --dir /tmp/project".split(),
        *f"--size {TRACE_ROOM} --tmpfs /trace".split(),
        *"--file 0 /tmp/project/notes.txt --chdir /tmp/project".split(),
        *(word for name, value in env.items() for word in ("--setenv", name, value)),
        *(word for folder in folders for word in ("--ro-bind-try", folder, folder)),
        *("--ro-bind", str(BINARY), "/bombadil", "--remount-ro", "/"),
    ]
