"""Records how real programs crash, for the tests of the patterns in `src/checks/no_crash`.

It builds `programs/` in /tmp/app and runs each case in a PTY. A recording's first line is the exit
code, and the rest is the output. Besides Rust, Node and a C compiler, it needs these Debian
packages: default-jdk-headless golang-go golang-github-charmbracelet-bubbletea-dev ruby.
"""

import contextlib
import os
import pty
import shutil
import subprocess
import termios
from pathlib import Path

HERE = Path(__file__).parent
APP = Path("/tmp/app")

BUILD = """
pip install --quiet --target site-packages textual==8.2.8 typer==0.31.1 rich==15.0.0
npm install --silent --prefix . ink@5.2.1 react@18.3.1 bun@1.5.0
GO111MODULE=off GOPATH=/usr/share/gocode go build -o plain-go plain.go
cc -g -w -fsanitize=address plain.c -o asan
cc -g -w -fsanitize=undefined plain.c -o ubsan
javac Plain.java
cd rust
cp Cargo.toml.in Cargo.toml
crates=$(echo "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*)
RUSTFLAGS="--remap-path-prefix $crates=/home/me/.cargo/registry/src/index" \
    CARGO_BUILD_BUILD_DIR=target cargo build --quiet
"""

PYTHON = "PYTHONPATH=site-packages /usr/bin/python3"
RUST = "rust/target/debug/app"
CASES = {
    **{
        f"python-{way}": f"{PYTHON} plain.py {way}"
        for way in ["library", "lines", "recursion", "chained", "group", "handled"]
    },
    **{way: f"{PYTHON} boxed.py {way}" for way in ["textual", "typer", "rich"]},
    "textual-narrow": f"stty cols 20; {PYTHON} boxed.py textual",
    **{
        f"node-{way}": f"node plain.mjs {way}"
        for way in ["type", "lines", "string", "rejection", "handled"]
    },
    **{
        f"bun-{way}": f"node_modules/.bin/bun plain.mjs {way}"
        for way in ["type", "lines", "handled"]
    },
    "ink": "node ink.mjs",
    "ink-narrow": "stty cols 20; node ink.mjs",
    **{f"ruby-{way}": f"ruby plain.rb {way}" for way in ["method", "key"]},
    **{f"java-{way}": f"java Plain {way}" for way in ["index", "lines"]},
    **{f"go-{way}": f"./plain-go {way}" for way in ["nil", "lines", "recursion", "tea"]},
    **{f"asan-{way}": f"./asan {way}" for way in ["null", "heap"]},
    "ubsan": "UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 ./ubsan sum",
    **{
        f"rust-{way}": f"RUST_BACKTRACE=1 {RUST} {way}"
        for way in ["index", "lines", "better-panic", "color-eyre"]
    },
    **{
        f"rust-{way}-short": f"{RUST} {way}"
        for way in ["lines", "better-panic", "color-eyre", "human-panic"]
    },
}


def record(command: str) -> bytes:
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    process, terminal = pty.fork()
    if process == 0:
        termios.tcsetwinsize(0, (24, 80))
        os.chdir(APP)
        os.execvpe("sh", ["sh", "-c", command], environment)
    output = b""
    # Reading fails once the program has closed the terminal.
    with contextlib.suppress(OSError):
        while chunk := os.read(terminal, 1 << 16):
            output += chunk
    os.close(terminal)
    return b"%d\n%s" % (os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]), output)


if __name__ == "__main__":
    shutil.copytree(HERE / "programs", APP, dirs_exist_ok=True)
    subprocess.run(["sh", "-ec", BUILD], cwd=APP, check=True)
    for name, command in CASES.items():
        (HERE / "recordings" / f"{name}.out").write_bytes(record(command))
