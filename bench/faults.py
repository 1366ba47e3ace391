"""How many faults of the model a hunt of each agent fires for a minute of CPU."""

import json
import os
import subprocess
from pathlib import Path
from statistics import geometric_mean

from bench.host import BINARY, BenchError, Host, run
from bench.report import Figures, table

AGENTS = ("claude", "codex", "gemini", "opencode", "pi")
SEARCH = "60s"


def model_faults(host: Host) -> Figures:
    keys, rows = {}, []
    for agent in AGENTS:
        flags = ["--target", agent, "--seed", "1", "--isolation", "required"]
        # Fetches the release and compiles the probe.
        run([str(BINARY), "run", "agent_everyday", *flags, "--out", str(host.scratch / "runs")])
        findings, before = host.scratch / agent, _machine_cpu_s()
        flags += ["--probe", "agent_everyday", "--for", SEARCH, "--findings", str(findings)]
        hunt = subprocess.run([BINARY, "hunt", *flags], capture_output=True, text=True)
        cpu_s = _machine_cpu_s() - before
        if hunt.returncode not in (0, 1):
            raise BenchError(f"the hunt of {agent} is incomplete:\n{hunt.stdout}{hunt.stderr}")
        fired = _fired(findings / "hunt.json", agent)
        keys[f"faults_per_cpu_minute_{agent}"] = rate = 60 * fired / cpu_s
        rows.append([agent, str(fired), f"{cpu_s:.0f} s", f"{rate:.1f}"])
    keys["faults_per_cpu_minute"] = geometric_mean(keys.values())
    return Figures(keys, table(["Agent", "Model faults fired", "CPU", "For a minute"], rows))


def _fired(record: Path, agent: str) -> int:
    """A case has a verdict only if its faults fired. One with two faults counts once."""
    cases = json.loads(record.read_bytes())["ledgers"][agent]["probes"]["agent_everyday"]["cases"]
    judged = (name for name, it in cases.items() if it["outcome"] in ("held", "failed"))
    return sum(" on model " in name for name in judged)


def _machine_cpu_s() -> float:
    """Nobody waits for the processes that end with a namespace, so only the machine counts them."""
    fields = Path("/proc/stat").read_text("ascii").split()[1:8]
    user, nice, system, _idle, _waiting, interrupts, soft_interrupts = map(int, fields)
    return (user + nice + system + interrupts + soft_interrupts) / os.sysconf("SC_CLK_TCK")
