"""The goals, and tables in Markdown, ready for docs/performance.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

AT_MOST, AT_LEAST = "≤", "≥"
GOALS = {
    "round_trip_vs_tui_test": (AT_MOST, 0.2),
    "flood_vs_tui_test": (AT_LEAST, 2),
    "proxy_vs_socat": (AT_LEAST, 1),
    "cached_start_vs_node": (AT_MOST, 1),
    "gauntlet_vs_boot": (AT_MOST, 5),
    "host_cpu_share": (AT_MOST, 0.05),
    "host_rss_mb": (AT_MOST, 60),
    "memory_growth_10x": (AT_MOST, 1.25),
    "time_growth_10x": (AT_MOST, 1.25),
}
MB = 1_000_000


@dataclass(frozen=True)
class Finding:
    """What one part measured: its keys, and the figures behind them."""

    keys: dict[str, float]
    tables: str


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def goals_table(keys: dict[str, float]) -> str:
    def row(key: str, value: float) -> list[str]:
        sign, goal = GOALS[key]
        met = value <= goal if sign == AT_MOST else value >= goal
        return [f"`{key}`", f"{value:.3g}", f"{sign} {goal}", "yes" if met else "NO"]

    return table(["Key", "Measured", "Goal", "Met"], map(row, keys, keys.values()))
