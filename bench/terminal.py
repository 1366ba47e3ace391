"""How fast each driver gets a key to a program and its output onto a screen."""

from collections.abc import Sequence
from statistics import median

from bench.drivers import DRIVERS
from bench.host import Host
from bench.report import MB, Figures, table

TRIPS = 200
FLOOD_BYTES = 20 * MB
ROUNDS = 3
# Without the kernel's echo, a line shows only once the program has printed it.
PRELUDE = "stty -echo; echo ready"


def round_trip(host: Host) -> Figures:
    tokens = [f"token{number:04}" for number in range(TRIPS)]
    seconds = _median_times(host, ["sh", "-c", f"{PRELUDE}; exec cat"], tokens)
    rows = [[name, f"{took * 1000:.3f} ms"] for name, took in seconds.items()]
    ratio = seconds["probehost"] / seconds["tui-test"]
    return Figures({"round_trip_vs_tui_test": ratio}, table(["Driver", "Round trip"], rows))


def flood(host: Host) -> Figures:
    log, moving = _rates(host, _styled_text()), _rates(host, _repaints())
    rows = [[name, f"{log[name]:.1f} MB/s", f"{moving[name]:.1f} MB/s"] for name in DRIVERS]
    keys = {
        "flood_vs_tui_test": log["probehost"] / log["tui-test"],
        "flood_vs_bare_pty": log["probehost"] / log["bare PTY"],
        "moving_flood_vs_tui_test": moving["probehost"] / moving["tui-test"],
    }
    return Figures(keys, table(["Driver", "Flood", "Flood that moves the cursor"], rows))


def _rates(host: Host, output: bytes) -> dict[str, float]:
    """Each driver's MB a second."""
    file = host.scratch / "flood.txt"
    file.write_bytes(output)
    # The typed line comes back after the file, as the last line.
    script = f'{PRELUDE}; read -r last; cat "$0"; echo "$last"; exec cat'
    seconds = _median_times(host, ["sh", "-c", script, str(file)], ["THE-END"])
    return {name: len(output) / MB / took for name, took in seconds.items()}


def _median_times(host: Host, program: Sequence[str], lines: Sequence[str]) -> dict[str, float]:
    """Each driver's median time. They take turns, so that a change of load hits all alike."""
    medians: dict[str, list[float]] = {name: [] for name in DRIVERS}
    for _ in range(ROUNDS):
        for name, drive in DRIVERS.items():
            medians[name].append(median(drive(host, program, lines)))
    return {name: median(rounds) for name, rounds in medians.items()}


def _styled_text() -> bytes:
    """A coloured log, with four changes of style on each line of about 100 columns."""

    def line(number: int) -> bytes:
        return (
            f"\x1b[1;3{number % 8}m{number:08}\x1b[0m "
            f"\x1b[38;5;{100 + number % 100}mthe worker finished a unit of work\x1b[0m "
            "and wrote what it had found to a file in the usual place\n"
        ).encode()

    return b"".join(map(line, range(FLOOD_BYTES // len(line(0)) + 1)))


def _repaints() -> bytes:
    """Frames as a TUI draws them: go to each row, write it in two styles, and clear the rest."""

    def row(number: int) -> bytes:
        return (
            f"\x1b[{10 + number % 30};1H\x1b[1;3{number % 8}m│ {number:08}\x1b[0m "
            "the worker finished a unit of work and wrote what it had found to a file\x1b[K"
        ).encode()

    return b"".join(map(row, range(FLOOD_BYTES // len(row(0)) + 1))) + b"\r\n"
