"""Runs the built probehost as users do: confined, recording, and with its evidence saved."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("PROBEHOST_UNDER_TEST", ROOT / "target/release/probehost")).absolute()


class BenchError(Exception):
    """Something did not do its work, so its time would mean nothing."""


@dataclass(frozen=True)
class Host:
    scratch: Path

    def command(self, probe: str, *flags: str) -> list[str]:
        """`probe` is a built one, such as `probes/smoke`."""
        usual = ["--json", "--isolation", "required", "--out", str(self.scratch / "runs")]
        return [str(BINARY), "run", str(ROOT / f"target/{probe}.wasm"), *usual, *flags]

    def drive(self, tui: Sequence[str], *flags: str, server: Sequence[str] = ()) -> Any:  # noqa: ANN401
        """Runs the driver probe on a target made of these commands, and returns its facts."""
        lines = ["version = 1", "name = 'bench'", "tui.ready = '^ready'"]
        for section, words in {"tui": tui, "server": server}.items():
            if words:
                lines.append(f"{section}.command = {json.dumps(words, ensure_ascii=False)}")
        target = self.scratch / "target.toml"
        target.write_text("\n".join(lines), encoding="utf-8")
        command = self.command("fixtures/bench_driver", "--target", str(target), *flags)
        return json.loads(run(command).stdout)["facts"]


def run(
    command: Sequence[str], env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    ended = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=env)
    if ended.returncode != 0:
        raise BenchError(
            f"{command[0]} exited with {ended.returncode}:\n{ended.stdout}{ended.stderr}"
        )
    return ended


def timed(command: Sequence[str], env: dict[str, str] | None = None) -> float:
    began = time.perf_counter()
    run(command, env)
    return time.perf_counter() - began
