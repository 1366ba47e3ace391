#!/usr/bin/env python3
"""Kills probehost at random moments, then floods it, and fails if anything is left behind.

It needs Linux, perl, and the fixture that `make build` leaves in target/fixtures.
"""

import argparse
import ctypes
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PROBE = REPOSITORY / "target/fixtures/mischief.wasm"
TARGET = REPOSITORY / "fixtures/mischief/target.toml"

JOBS = 4
ENDLESS = 1_000_000
PROMISED_SECONDS = 2.0
PATIENCE_SECONDS = 60.0
FLAT_MIB = 16
PR_SET_CHILD_SUBREAPER = 36

SERVER = "server=exec perl serve.pl"
# It ignores polite signals, and leaves a daemon in a session of its own.
STUBBORN_TUI = "tui=trap '' HUP INT TERM; (setsid sleep 600 &); echo ready; sleep 600"
FLOOD = "yes $(printf %0150d 0)"


def read(path: str) -> str:
    """A file of /proc, which is empty once its process has gone."""
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def descendants(pid: int) -> list[int]:
    threads = names(f"/proc/{pid}/task")
    listed = " ".join(read(f"/proc/{pid}/task/{it}/children") for it in threads)
    children = [int(child) for child in listed.split()]
    return [it for child in children for it in [child, *descendants(child)]]


def survivors() -> list[int]:
    """This script adopts orphans, so whatever probehost left running descends from it."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return descendants(os.getpid())


def listening_sockets() -> set[str]:
    rows = [row.split() for row in read("/proc/net/tcp").splitlines()[1:]]
    return {f"socket:[{row[9]}]" for row in rows if row[3] == "0A"}


def sockets_of(processes: list[int]) -> set[str]:
    opened: set[str] = set()
    for pid in processes:
        for name in names(f"/proc/{pid}/fd"):
            with suppress(OSError):
                opened.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    return opened


def peak_memory_mib(pid: int) -> float:
    """The sum for probehost's own processes, without the target's."""
    total = 0
    for process in [pid, *descendants(pid)]:
        rows = [row.split() for row in read(f"/proc/{process}/status").splitlines()]
        if process == pid or ["Name:", "probehost"] in rows:
            total += sum(int(row[1]) for row in rows if row[0] == "VmHWM:")
    return total / 1024


@dataclass
class Soak:
    binary: Path
    desk: Path
    problems: list[str] = field(default_factory=list)
    endings: Counter[str] = field(default_factory=Counter)
    slowest: dict[str, float] = field(default_factory=dict)
    ports: set[str] = field(default_factory=set)

    def start(self, *arguments: str | Path) -> subprocess.Popen[bytes]:
        folders = {"TMPDIR": "tmp", "PROBEHOST_CACHE": "cache"}
        environment = {name: str(self.desk / it) for name, it in folders.items()}
        with (self.desk / "log").open("w") as log:
            return subprocess.Popen(
                [self.binary, *arguments],
                cwd=self.desk,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def run(self, settings: list[str], *flags: str) -> subprocess.Popen[bytes]:
        sets = [word for setting in settings for word in ["--set", setting]]
        return self.start("run", PROBE, "--target", TARGET, *sets, *flags)

    def campaign(self, isolation: str, runs: int) -> subprocess.Popen[bytes]:
        flags = f"--out runs --seeds 1..{runs} --jobs {JOBS} --isolation {isolation}"
        return self.run([SERVER, STUBBORN_TUI], *flags.split())

    def expect(self, host: subprocess.Popen[bytes], *codes: int) -> None:
        if host.wait(PATIENCE_SECONDS) not in codes:
            log = (self.desk / "log").read_text()
            self.problems.append(f"exit {host.returncode}, not one of {codes}:\n{log}")

    def end(self, host: subprocess.Popen[bytes], how: signal.Signals) -> None:
        """Signals the host, and times how long it and all that it started take to end."""
        self.ports |= sockets_of(descendants(host.pid)) & listening_sockets()
        began = time.monotonic()
        host.send_signal(how)
        # A host that has only just begun has no handler yet.
        self.expect(host, 130, -how)
        while survivors() and time.monotonic() - began < PATIENCE_SECONDS:
            time.sleep(0.005)
        took = time.monotonic() - began
        self.endings[how.name] += 1
        self.slowest[how.name] = max(took, self.slowest.get(how.name, 0))
        if took > PROMISED_SECONDS:
            self.problems.append(f"processes lived for {took:.2f} s after {how.name}")

    def kill_campaigns(self, runs: int, dice: random.Random) -> None:
        self.expect(self.campaign("required", JOBS), 0)
        began = time.monotonic()
        self.expect(self.campaign("required", JOBS), 0)
        one_round = time.monotonic() - began
        while len(list(self.desk.glob("runs/*/run.json"))) < runs:
            host = self.campaign(dice.choice(["required", "off"]), ENDLESS)
            time.sleep(dice.uniform(0, 2 * one_round))
            how = dice.choice([signal.SIGKILL] * 2 + [signal.SIGTERM, signal.SIGINT])
            self.end(host, how)
            if self.problems:
                return
        self.expect(self.campaign("required", JOBS), 0)
        self.expect(self.start("report", "runs"), 0)
        results = [json.loads(it.read_text()) for it in self.desk.glob("runs/*/result.json")]
        verdicts = Counter(result["verdict"] for result in results)
        if verdicts["fail"]:
            self.problems.append(f"{verdicts['fail']} runs blamed the target for a kill")
        print(f"{len(results)} runs: {dict(verdicts)}; signals: {dict(self.endings)}")
        for name, seconds in sorted(self.slowest.items()):
            print(f"  everything had ended at most {seconds:.2f} s after {name}")

    def flood(self, seconds: float) -> None:
        # The log begins late, or it would use up the evidence limit and spare the recording.
        server = f"server=(sleep {seconds / 10}; {FLOOD}) & exec perl serve.pl"
        tui = f"tui=echo ready; sleep 1; exec {FLOOD}"
        flags = f"--out runs --isolation required --timeout {int(seconds) + 60}s"
        host = self.run([server, tui, "act=wait"], *flags.split())
        time.sleep(seconds / 6)
        early = peak_memory_mib(host.pid)
        time.sleep(seconds * 5 / 6)
        late = peak_memory_mib(host.pid)
        if host.poll() is not None or late - early > FLAT_MIB:
            self.problems.append("the host did not last the flood with flat memory")
        self.slowest.clear()
        self.end(host, signal.SIGINT)
        print(
            f"flood: peak memory {early:.0f} MiB after {seconds / 6:.0f} s"
            f" and {late:.0f} MiB after {seconds:.0f} s;"
            f" Ctrl-C then took {self.slowest['SIGINT']:.2f} s"
        )

    def look_for_leaks(self) -> None:
        mounts = read("/proc/self/mountinfo").splitlines()
        leaks: dict[str, list[str]] = {
            "processes": [f"{pid} {read(f'/proc/{pid}/comm')}" for pid in survivors()],
            "ports": sorted(self.ports & listening_sockets()),
            "mounts": [mount for mount in mounts if str(self.desk) in mount],
            "temporary folders": names(f"{self.desk}/tmp"),
        }
        print("left:", ", ".join(f"{len(it)} {kind}" for kind, it in leaks.items()))
        self.problems += [f"{kind} left: {it}" for kind, it in leaks.items() if it]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the probehost to test")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--flood", type=float, default=60, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    arguments = parser.parse_args()
    for needed in [arguments.binary, PROBE]:
        if not needed.exists():
            parser.error(f"{needed} is missing; run `make build`")
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        parser.error("cannot adopt orphans, so a leaked process would go unseen")

    print(f"seed {arguments.seed}")
    desk = Path(tempfile.mkdtemp(prefix="soak-kills-"))
    (desk / "tmp").mkdir()
    soak = Soak(arguments.binary.resolve(), desk)
    try:
        soak.kill_campaigns(arguments.runs, random.Random(arguments.seed))
        soak.flood(arguments.flood)
        soak.look_for_leaks()
    finally:
        for pid in survivors():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    if soak.problems:
        print(*soak.problems, f"the runs are kept in {desk}", sep="\n", file=sys.stderr)
        return 1
    shutil.rmtree(desk)
    return 0


if __name__ == "__main__":
    sys.exit(main())
