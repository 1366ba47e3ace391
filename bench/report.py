"""Tables in Markdown, ready for docs/performance.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True)
class Figures:
    """What one part measured: its keys, and the figures behind them."""

    keys: dict[str, float]
    tables: str


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def keys_table(keys: dict[str, float]) -> str:
    return table(["Key", "Measured"], ([f"`{key}`", f"{value:.3g}"] for key, value in keys.items()))
