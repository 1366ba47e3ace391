#!/usr/bin/env python3
"""Records the sessions that the differential test plays to our terminal and to tmux.

    record.py OPENCODE_BINARY [NAME...]

Each recording is an asciicast file with a marker wherever the screens are to be compared.
It all runs in fresh Linux namespaces, so nothing of the machine gets in and no traffic gets out.
"""

import codecs
import fcntl
import json
import os
import pty
import select
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RECORDINGS = Path(__file__).resolve().parent / "recordings"
HOME = Path("/mnt")
COLUMNS, ROWS = 90, 24
MODEL_PORT, SERVER_PORT = 4001, 4002
ENV = {
    "HOME": str(HOME),
    "TMPDIR": str(HOME),
    "PATH": "/usr/bin:/bin",
    "TERM": "xterm-256color",
    "LANG": "C.UTF-8",
}
LINES = ["plain words", "\tafter\ttabs", "日本語 and 한글", "cafe\u0301 🙂 naïve", "long " * 25]
REPLY = "# Plan\n\n- **bold** and `code`\n- 日本語 🙂\n\n```rust\nfn main() {}\n```\n\nFinished"


class Session:
    """A program in a PTY, whose output goes to a recording."""

    def __init__(self, name: str, argv: list[str], env: dict[str, str] | None = None) -> None:
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            set_size(0, COLUMNS, ROWS)
            os.execvpe(argv[0], argv, ENV | (env or {}))
        self.began = time.monotonic()
        self.decoder = codecs.getincrementaldecoder("utf-8")()
        self.file = (RECORDINGS / f"{name}.cast").open("w", encoding="utf-8")
        print(json.dumps({"version": 2, "width": COLUMNS, "height": ROWS}), file=self.file)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        self.file.close()

    def event(self, code: str, data: str) -> None:
        at = round(time.monotonic() - self.began, 3)
        print(json.dumps([at, code, data], ensure_ascii=False), file=self.file)

    def step(self, label: str, keys: str = "", until: str = "") -> None:
        """Sends keys, records until `until` has been printed and output pauses, and marks that."""
        os.write(self.master, keys.encode())
        output, deadline = "", time.monotonic() + 60
        while time.monotonic() < deadline:
            if select.select([self.master], [], [], 0.7)[0]:
                output += self.decoder.decode(os.read(self.master, 65536))
            elif output and until in output:
                self.event("o", output)
                self.event("m", label)
                return
        sys.exit(f"the step `{label}` did not settle; its output ends {output[-500:]!r}")

    def resize(self, columns: int, rows: int) -> None:
        self.event("r", f"{columns}x{rows}")
        set_size(self.master, columns, rows)
        self.step("resized")


def set_size(terminal: int, columns: int, rows: int) -> None:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


def then_wait(command: str) -> list[str]:
    """Keeps the terminal open, so that the screen after the program's exit is recorded too."""
    return ["sh", "-c", f"echo before; {command}; echo after; read end"]


def vim() -> None:
    with Session("vim", then_wait("vim -u DEFAULTS -n -i NONE notes.txt")) as session:
        session.step("opened", until="notes.txt")
        session.step("edited", "3jA 追加\x1bggdd")
        session.step("scrolled", "\x06\x05\x05\x19")
        session.step("split", ":set number cursorline\r:vsplit\r\x04/words\r")
        session.resize(70, 18)
        session.step("left", ":qa!\r", until="after")


def less() -> None:
    with Session("less", then_wait("less notes.txt")) as session:
        session.step("opened", until="notes.txt")
        session.step("paged", " jj")
        session.step("scrolled back", "kkkk")
        session.step("searched", "/한글\r")
        session.step("chopped", "-S\r\x1bOC")
        session.step("left", "q", until="after")


def htop() -> None:
    settings = "fields=0 48 2 1\ndelay=100\nleft_meters=Hostname\nleft_meter_modes=2\n"
    (HOME / "htoprc").write_text(settings + "right_meters=Tasks\nright_meter_modes=1\n")
    alone = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    argv = [*alone, "sh", "-c", "sleep 600 & sleep 601 & htop"]
    with Session("htop", argv, {"HTOPRC": "htoprc"}) as session:
        session.step("opened", until="Quit")
        session.step("tree", "t\x1bOB")
        session.step("signals", "k")
        session.step("setup", "qS")
        session.resize(70, 18)


def nano() -> None:
    with Session("nano", then_wait("nano --ignorercfiles --linenumbers notes.txt")) as session:
        session.step("opened", until="Exit")
        session.step("edited", "typed 文字 \x0b\x0e\x0e\x15")
        session.step("scrolled", "\x16" + "\x0e" * 22 + "\x05")
        session.step("searched", "\x17naïve\r")
        session.step("left", "\x18n", until="after")


def dialog() -> None:
    items = " ".join(f"item{n} 'Choice {n}' off" for n in range(12))
    script = f"dialog --checklist Pick 14 44 6 {items}; dialog --inputbox Name 8 30"
    # Without UTF-8 it draws its boxes with the line-drawing character set.
    with Session("dialog", then_wait(script), {"LANG": "C"}) as session:
        session.step("checklist", until="Cancel")
        session.step("scrolled", " " + "\x1bOB" * 8 + " ")
        session.step("input box", "\r", until="Name")
        session.step("typed", "a name that is longer than its box")
        session.step("left", "\r", until="after")


class Model(BaseHTTPRequestHandler):
    """Gives every chat request the same reply."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for choice in ({"delta": {"content": REPLY}}, {"delta": {}, "finish_reason": "stop"}):
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: object) -> None:
        pass


def opencode(binary: str) -> None:
    provider = {
        "package": "@opencode/ai/providers/openai/chat",
        "settings": {"apiKey": "none", "baseURL": f"http://127.0.0.1:{MODEL_PORT}/v1"},
        "models": {"m": {"name": "Scripted"}},
    }
    (HOME / "opencode.json").write_text(json.dumps({"model": "p/m", "providers": {"p": provider}}))
    env = {"OPENCODE_CONFIG_DIR": str(HOME), "OPENCODE_PASSWORD": "recording"}
    env |= {f"OPENCODE_DISABLE_{x}": "1" for x in ("AUTOUPDATE", "MODELS_FETCH", "FREE_MODELS")}
    model = ThreadingHTTPServer(("127.0.0.1", MODEL_PORT), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    serve = [binary, "serve", "--hostname", "127.0.0.1", "--port", str(SERVER_PORT)]
    server = subprocess.Popen(serve, env=ENV | env, stdout=subprocess.PIPE)
    assert server.stdout and server.stdout.readline(), "the server did not start"
    argv = [binary, "--server", f"http://127.0.0.1:{SERVER_PORT}"]
    with Session("opencode", argv, env) as session:
        session.step("home", until="Scripted")
        session.step("typed", "plan the 作業")
        session.step("replied", "\r", until="Finished")
        session.step("picker", "\x0f")
        session.resize(70, 18)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if os.getpid() != 1:
        fresh = ["--map-root-user", "--net", "--uts", "--pid", "--fork", "--mount-proc"]
        os.execvp("unshare", ["unshare", *fresh, sys.executable, *sys.argv])
    binary = os.path.abspath(sys.argv[1])
    socket.sethostname("recorder")
    with socket.socket() as any_socket:
        set_flags, up = 0x8914, 1
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", HOME], check=True)
    os.chdir(HOME)
    notes = "".join(f"{n} {LINES[n % len(LINES)]}\n" for n in range(80))
    (HOME / "notes.txt").write_text(notes, encoding="utf-8")

    sessions = {record.__name__: record for record in (vim, less, htop, nano, dialog)}
    sessions["opencode"] = lambda: opencode(binary)
    for name in sys.argv[2:] or sessions:
        sessions[name]()


if __name__ == "__main__":
    main()
