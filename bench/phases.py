"""Where the time of a `stale_running` seed went, read from its run folder."""

import json
from bisect import bisect_left
from itertools import pairwise
from pathlib import Path
from typing import Any

Event = dict[str, Any]

BOOT = "Boot"
TARGET = "The target's own work"
RECONNECT = "The TUI's reconnect delay"
WINDOWS = "Fault windows"
WAITING = "Our waiting"
OVERHEAD = "Our set-up and evidence"

WINDOW_ACTIONS = {"latency", "blackhole", "kill", "close"}


def split(folder: Path, wall_s: float) -> dict[str, float]:
    """The seconds of each phase. They add up to `wall_s`."""
    events: list[Event] = _lines(folder / "timeline.jsonl")
    times = [event["at_ms"] / 1000 for event in events]
    drawn = [line[0] for cast in folder.glob("*.cast") for line in _lines(cast)[1:]]
    signs = sorted(times + drawn)
    started = next(at for at, it in zip(times, events, strict=True) if it.get("lane") == "process")
    bounds = [index for index, event in enumerate(events) if event["kind"] in ("step", "end")]

    phases = dict.fromkeys([BOOT, TARGET, RECONNECT, WINDOWS, WAITING, OVERHEAD], 0.0)
    phases[BOOT] = times[bounds[0]] - started
    phases[OVERHEAD] = wall_s - (times[bounds[-1]] - started)
    for first, last in pairwise(bounds):
        took, action = times[last] - times[first], events[first]["step"]["action"]
        if action in WINDOW_ACTIONS or (action == "escape" and _is_faulty(events[:first])):
            phases[WINDOWS] += took
            continue
        inside = range(first + 1, last + 1)
        acts = [times[index] for index in inside if _is_act(events[index])]
        # The silence before each of the probe's acts.
        waiting = sum(at - signs[bisect_left(signs, at) - 1] for at in acts)
        streams = [times[index] for index in inside if events[index].get("path") == "/api/event"]
        reconnected = action == "verify" and streams and streams[0] < acts[0]
        reconnect = streams[0] - times[first] if reconnected else 0
        phases[WAITING] += waiting
        phases[RECONNECT] += reconnect
        phases[TARGET] += took - waiting - reconnect
    return phases


def _lines(path: Path) -> list[Any]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def _is_act(event: Event) -> bool:
    return event["kind"] in ("step", "end", "log") or event.get("lane") == "input"


def _is_faulty(history: list[Event]) -> bool:
    for event in reversed(history):
        text = event["text"] if event.get("lane") == "fault" else ""
        if "wire faults: " in text or "healed the wire" in text:
            return not text.endswith(("wire faults: none", "healed the wire"))
    return False
