"""Runs the tests or the hunt, writes the job's summary, and exits as probehost did."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from runner import append, files, words

# A summary may have 1 MiB, and a character four bytes.
MOST_CHARACTERS = 250_000
EXITS = {
    0: "passed",
    1: "found a bug",
    2: "was misused",
    125: "could not judge",
    130: "was stopped",
}


def probehost(command: str, *arguments: str) -> tuple[int, str]:
    """Gives its exit code and its stdout."""
    usual = ["--isolation", "required", "--shard", os.environ["SHARD"]]
    line = ["probehost", command, *usual, *arguments, *words("ARGS")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, encoding="utf-8") as process:
        # A job that is cancelled keeps what it has found.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: process.terminate())
        said, _ = process.communicate()
    print(said, end="", flush=True)
    return process.returncode if process.returncode in EXITS else 125, said


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="probehost-", dir=os.environ["RUNNER_TEMP"]))
    artifact = f"{os.environ['ARTIFACT']}-{os.environ['SHARD'].partition('/')[0]}"
    append("GITHUB_OUTPUT", f"folder={folder}\nartifact={artifact}")

    if probes := files("PROBES"):
        code, said = probehost("test", *probes, "--out", str(folder))
    else:
        code, said = probehost("hunt", "--seed", os.environ["SEED"], "--findings", str(folder))

    parts = [
        f"## probehost {EXITS[code]}",
        f"The evidence is in the artifact `{artifact}`.",
        textwrap.indent(said.replace(f"{folder}/", ""), "    "),
        *(report.read_text(encoding="utf-8") for report in sorted(folder.glob("*.md"))),
    ]
    append("GITHUB_STEP_SUMMARY", "\n\n".join(parts)[:MOST_CHARACTERS])
    return code


if __name__ == "__main__":
    sys.exit(main())
