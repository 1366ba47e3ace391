"""Four ways to do one job: start a program at 120 by 40 and wait for `ready`, then type each line
and wait until it shows. Each returns the seconds that every line took."""

import asyncio
import os
import pty
import select
import subprocess
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tui_test import TuiTest

from bench.host import BenchError, Host, run

COLUMNS, ROWS = 120, 40
PATIENCE_S = 60

Driver = Callable[[Host, Sequence[str], Sequence[str]], list[float]]


def probehost(host: Host, program: Sequence[str], lines: Sequence[str]) -> list[float]:
    flags = ["--set", f"lines={' '.join(lines)}", "--expose", str(host.scratch)]
    return list(host.drive(program, *flags)["seconds"])


def tui_test(host: Host, program: Sequence[str], lines: Sequence[str]) -> list[float]:
    async def drive() -> list[float]:
        seconds = []
        async with TuiTest.ephemeral(recording={"directory": str(host.scratch)}) as terminal:
            await terminal.run(program[0], *program[1:], cols=COLUMNS, rows=ROWS)
            await terminal.get_by_text("ready").wait()
            for line in lines:
                began = time.perf_counter()
                await terminal.write(line + "\r")
                await terminal.get_by_text(line).wait(timeout=PATIENCE_S * 1000)
                seconds.append(time.perf_counter() - began)
        return seconds

    return asyncio.run(drive())


def tmux(host: Host, program: Sequence[str], lines: Sequence[str]) -> list[float]:
    def ask(*words: str) -> str:
        return run(["tmux", "-f", os.devnull, "-S", str(host.scratch / "tmux"), *words]).stdout

    def wait_for(text: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while text not in ask("capture-pane", "-p"):
            if time.monotonic() > deadline:
                raise BenchError(f"tmux never showed {text}")

    ask("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), *program)
    try:
        return _time_each(lines, lambda line: ask("send-keys", line, "Enter"), wait_for)
    finally:
        ask("kill-server")


def bare_pty(_host: Host, program: Sequence[str], lines: Sequence[str]) -> list[float]:
    """The lower bound: it looks for the bytes, and neither parses nor records anything."""
    with in_pty(program) as terminal:

        def wait_for(text: str) -> None:
            wanted, seen = text.encode(), b""
            while wanted not in seen:
                seen = seen[-len(wanted) :] + read(terminal)

        return _time_each(lines, lambda line: os.write(terminal, f"{line}\r".encode()), wait_for)


DRIVERS: dict[str, Driver] = {
    "probehost": probehost,
    "tui-test": tui_test,
    "tmux": tmux,
    "bare PTY": bare_pty,
}


@contextmanager
def in_pty(program: Sequence[str], **options: Any) -> Iterator[int]:  # noqa: ANN401
    """Runs a program in a new terminal, and yields the terminal's end."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (ROWS, COLUMNS))
    process = subprocess.Popen(program, preexec_fn=lambda: os.login_tty(theirs), **options)
    os.close(theirs)
    try:
        yield ours
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def read(terminal: int) -> bytes:
    if not select.select([terminal], [], [], PATIENCE_S)[0]:
        raise BenchError(f"the program printed nothing for {PATIENCE_S} s")
    return os.read(terminal, 1 << 16)


def _time_each(
    lines: Sequence[str], send: Callable[[str], object], wait_for: Callable[[str], None]
) -> list[float]:
    wait_for("ready")
    seconds = []
    for line in lines:
        began = time.perf_counter()
        send(line)
        wait_for(line)
        seconds.append(time.perf_counter() - began)
    return seconds
