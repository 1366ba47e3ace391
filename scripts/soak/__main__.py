"""`make soak`: campaigns that take too long for CI. It exits 1 if a figure misses its goal."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from gauntlet import FIXED, alarms, find, shrink
from harness import HOST, OUT, ROOT, Figure, campaign, probe, probehost, share, with_verdict
from hunts import hunts, sweeps
from install import install
from programs import editors, guidance, programs
from steps import steps
from zoo import zoo


def vim() -> Iterator[Figure]:
    results = campaign(probe("vim_edits"), "--seeds", "1..50")
    yield share("Seeds 1..50 of vim_edits that pass", with_verdict("pass", results), results, 100)


def everyday() -> Iterator[Figure]:
    results = campaign(probe("everyday"), "--release", FIXED, "--repeat", "30")
    yield share("Untouched runs of everyday that pass", with_verdict("pass", results), results, 100)


def findings() -> Iterator[Figure]:
    """The findings that depend on timing. `make test` replays the others."""
    trace = ["--trace", str(ROOT / "docs/traces/stale_transcript.json"), "--repeat", "10"]
    results = campaign(probe("everyday"), "--release", FIXED, *trace, jobs=1)
    signature = "matches-fresh-tui: a finished call shows as running"
    found = [it for it in with_verdict("fail", results) if it["failure"]["signature"] == signature]
    yield share("Replays of stale_transcript that find it", found, results, 90)
    for name in ("gemini_session_not_saved", "gemini_prompts_queued"):
        trace = ["--trace", str(ROOT / f"docs/traces/{name}.json"), "--repeat", "10"]
        results = campaign(probe("agent_disk"), "--target", "gemini", *trace, jobs=1)
        yield share(f"Replays of {name} that fail", with_verdict("fail", results), results, 10)


def agents() -> Iterator[Figure]:
    for target in ("claude", "codex", "gemini", "opencode", "pi"):
        for name in ("agent_tour", "agent_everyday"):
            results = campaign(probe(name), "--target", target, "--repeat", "20")
            passed = with_verdict("pass", results)
            yield share(f"Runs of {name} on {target} that pass", passed, results, 100)


def saved() -> Iterator[Figure]:
    """Probes that `live` has saved."""
    sessions = {
        "vim": [
            ["type", "ihello"],
            ["expect", "hello"],
            ["press", "escape", "u"],
            ["expect", "--gone", "hello"],
        ],
        "pi": [["reply", "--shell", "echo $((6 * 7))00"], ["prompt", "Count"], ["expect", "4200"]],
    }
    for target, commands in sessions.items():
        file, start = (
            OUT / f"{target}.wasm",
            ["start", "--target", target, "--isolation", "required", "--out", str(OUT / "runs")],
        )
        for command in (start, *commands, ["save", str(file)], ["stop"]):
            probehost("live", "--name", "soak", *command)
        results = campaign(file, "--target", target, "--repeat", "20")
        yield share(f"Replays on {target} that pass", with_verdict("pass", results), results, 100)


def kills() -> Iterator[Figure]:
    script = Path(__file__).with_name("kills.py")
    clean = subprocess.run([sys.executable, script, HOST], check=False).returncode == 0
    yield Figure(
        "Left over after random kills", "nothing" if clean else "see above", "nothing", clean
    )


PARTS: dict[str, Callable[[], Iterator[Figure]]] = {
    part.__name__: part
    for part in (
        find,
        alarms,
        shrink,
        everyday,
        findings,
        agents,
        zoo,
        hunts,
        sweeps,
        editors,
        programs,
        guidance,
        steps,
        saved,
        vim,
        kills,
        install,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; the parts are {', '.join(PARTS)}")
    OUT.mkdir(parents=True, exist_ok=True)
    figures = [figure for name in names for figure in PARTS[name]()]
    print("\n| Figure | Measured | Goal |\n|---|---|---|")
    for figure in figures:
        missed = "" if figure.reached else ": MISSED"
        print(f"| {figure.what} | {figure.measured} | {figure.goal}{missed} |")
    return 0 if all(figure.reached for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
