"""An HTTP server and client that cost as little as Python allows, so that what lies between them
shows. It runs as a script, also inside probehost's confinement, and so imports only the library.

    wire.py serve PORT
    wire.py measure PORT RELAY_PORT
"""

import json
import signal
import socket
import sys
import threading
import time
from statistics import median

BLOCK = bytes(1 << 20)
BODY_BYTES = 500 * len(BLOCK)
REQUESTS = 1000


def serve(port: int) -> None:
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            threading.Thread(target=_answer, args=[listener.accept()[0]], daemon=True).start()


def _answer(peer: socket.socket) -> None:
    """Answers `GET /N` with N bytes, a multiple of the block."""
    with peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while head := _read_head(peer)[0]:
            size = int(head.split()[1][1:])
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size)
            for _ in range(size // len(BLOCK)):
                peer.sendall(BLOCK)


def _read_head(peer: socket.socket) -> tuple[bytes, bytes]:
    """A message's head, and what came with it of the body."""
    seen = b""
    while b"\r\n\r\n" not in seen and (more := peer.recv(4096)):
        seen += more
    head, _, rest = seen.partition(b"\r\n\r\n")
    return head, rest


def _get(peer: socket.socket, size: int, buffer: bytearray) -> float:
    began = time.perf_counter()
    peer.sendall(b"GET /%d HTTP/1.1\r\nHost: bench\r\n\r\n" % size)
    head, rest = _read_head(peer)
    left = size - len(rest)
    while left > 0 and (count := peer.recv_into(buffer)):
        left -= count
    if left != 0 or not head.startswith(b"HTTP/1.1 200"):
        raise ConnectionError(f"a bad answer, {left} bytes short: {head!r}")
    return time.perf_counter() - began


def measure(port: int, relay_port: int) -> dict[str, float]:
    buffer = bytearray(len(BLOCK))
    direct, relayed = (socket.create_connection(("127.0.0.1", it)) for it in (port, relay_port))
    with direct, relayed:
        pairs = [(_get(direct, 0, buffer), _get(relayed, 0, buffer)) for _ in range(REQUESTS)]
        return {
            "added_s": median(slow for _, slow in pairs) - median(fast for fast, _ in pairs),
            "bytes_per_s": BODY_BYTES / _get(relayed, BODY_BYTES, buffer),
        }


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(int(sys.argv[2]))
    else:
        print(json.dumps(measure(int(sys.argv[2]), int(sys.argv[3]))), flush=True)
        signal.pause()
