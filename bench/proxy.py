"""What a wire with no fault costs, through probehost's proxy and through socat."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench import wire
from bench.host import BenchError, Host
from bench.report import MB, Figures, table

ROUNDS = 5
TUNED = "socat, 256 KiB buffer"
SCRIPT = [str(Path(sys.executable).resolve()), wire.__file__]


def relay(host: Host) -> Figures:
    relays: dict[str, Callable[[], dict[str, float]]] = {
        "probehost": lambda: _through_probehost(host),
        "socat": _through_socat,
        TUNED: lambda: _through_socat("-b", "262144"),
    }
    rounds = [{name: measure() for name, measure in relays.items()} for _ in range(ROUNDS)]
    rate, added = (
        {name: median(each[name][figure] for each in rounds) for name in relays}
        for figure in ("bytes_per_s", "added_s")
    )
    rows = [[it, f"{rate[it] / MB:.0f} MB/s", f"{added[it] * 1000:.3f} ms"] for it in relays]
    return Figures(
        {
            "proxy_vs_socat": rate["probehost"] / rate["socat"],
            "proxy_vs_tuned_socat": rate["probehost"] / rate[TUNED],
        },
        table(["Relay", "Throughput", "Added to a request"], rows),
    )


def _through_probehost(host: Host) -> dict[str, float]:
    exposed = ["--expose", sys.base_prefix, "--expose", str(Path(wire.__file__).parent)]
    client = [*SCRIPT, "measure", "{port}", "{proxy_port}"]
    facts = host.drive(
        client, "--set", "work=client", *exposed, server=[*SCRIPT, "serve", "{port}"]
    )
    return dict(json.loads(facts["printed"]))


def _through_socat(*flags: str) -> dict[str, float]:
    with _listening(lambda port: [*SCRIPT, "serve", str(port)]) as server:

        def socat(port: int) -> list[str]:
            listen = f"TCP-LISTEN:{port},bind=127.0.0.1,fork,nodelay"
            return ["socat", *flags, listen, f"TCP:127.0.0.1:{server},nodelay"]

        with _listening(socat) as relay:
            return wire.measure(server, relay)


@contextmanager
def _listening(command: Callable[[int], Sequence[str]]) -> Iterator[int]:
    """Starts a server on a free port, and yields the port once it accepts."""
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    with subprocess.Popen(command(port)) as process:
        try:
            while not _accepts(port):
                if process.poll() is not None:
                    raise BenchError(f"{command(port)} exited before it listened")
                time.sleep(0.01)
            yield port
        finally:
            process.kill()


def _accepts(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
