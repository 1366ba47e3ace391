"""The bare script: starts OpenCode's server and then its TUI as the built-in target does, and
prints the seconds until the TUI is ready. Run it in a network namespace of its own."""

import base64
import fcntl
import http.client
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from bench.drivers import PATIENCE_S, in_pty, read
from bench.host import ROOT, BenchError

PORT, PASSWORD = 7100, "bench"
CONTROL_SEQUENCE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
# Left unanswered, these would make the TUI wait, and the bare script look slower than it need be.
ANSWERS = {
    b"\x1b]10;?": b"\x1b]10;rgb:e5e5/e5e5/e5e5\x07",
    b"\x1b]11;?": b"\x1b]11;rgb:0a0a/0a0a/0a0a\x07",
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?1;2c",
}


def boot(binary: str, workspace: Path) -> float:
    target = tomllib.loads((ROOT / "host/targets/opencode.toml").read_text(encoding="utf-8"))
    home, project, tmp = (workspace / name for name in ("home", "project", "tmp"))
    values = {
        "bin": binary,
        "home": home,
        "port": PORT,
        "password": PASSWORD,
        "proxy_url": f"http://127.0.0.1:{PORT}",
        "llm_url": f"http://127.0.0.1:{PORT + 1}/v1",
    }

    def expand(text: str) -> str:
        return re.sub(r"\{([a-z_]+)\}", lambda found: str(values[found[1]]), text)

    for folder in (home, project, tmp):
        folder.mkdir()
    for name, text in target["files"].items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(expand(text), encoding="utf-8")
    env = {name: expand(value) for name, value in target["env"].items()}
    env |= {"HOME": str(home), "TMPDIR": str(tmp), "PATH": os.defpath}
    env |= {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
    server, tui = ([expand(word) for word in target[it]["command"]] for it in ("server", "tui"))

    began = time.perf_counter()
    with subprocess.Popen(server, env=env, cwd=project, stdout=sys.stderr) as process:
        try:
            _wait_for_server(target["server"]["ready_path"], target["http"]["basic_auth_user"])
            with in_pty(tui, env=env, cwd=project) as terminal:
                _wait_for_tui(terminal, target["tui"]["ready"])
                return time.perf_counter() - began
        finally:
            process.kill()


def _wait_for_server(path: str, user: str) -> None:
    headers = {"Authorization": "Basic " + base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()}
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        client = http.client.HTTPConnection("127.0.0.1", PORT, timeout=2)
        try:
            client.request("GET", path, headers=headers)
            if client.getresponse().status == 200:
                return
        except OSError:
            pass  # It is not listening yet.
        finally:
            client.close()
        time.sleep(0.01)
    raise BenchError("the server did not become ready")


def _wait_for_tui(terminal: int, ready: str) -> None:
    seen, deadline = b"", time.monotonic() + PATIENCE_S
    while not re.search(ready.encode(), CONTROL_SEQUENCE.sub(b"", seen)):
        if time.monotonic() > deadline:
            raise BenchError("the TUI did not become ready")
        chunk = read(terminal)
        seen = seen[-4096:] + chunk
        for query in re.findall(b"|".join(map(re.escape, ANSWERS)), chunk):
            os.write(terminal, ANSWERS[query])


def _raise_loopback() -> None:
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


if __name__ == "__main__":
    _raise_loopback()
    print(boot(sys.argv[1], Path(tempfile.mkdtemp(dir=sys.argv[2]))))
