"""How many steps the findings of short hunts have, in Debian's builds of ten programs."""

import os
from collections.abc import Iterator

from harness import OUT, Figure, Result, share
from hunts import hunt

from bench import bombadil

FILES = {
    "notes.txt": bombadil.NOTES,
    "app.log": "".join(
        f"Mar  3 10:00:{second:02} host app[42]: {level}: request {second} was answered\n"
        for second, level in enumerate(["info", "warning", "info", "error"] * 5)
    ),
    "page.html": "<title>Page</title><h1>Notes</h1><p>See <a href=#end>the end</a>."
    "<table><tr><td>one<td>two</table><form><input name=q></form><p id=end>The end.\n",
}
# Each program with the file that it opens.
SETS: dict[str, dict[str, list[str]]] = {
    "tuned on": {
        "lnav": ["app.log"],
        "w3m": ["page.html"],
        "kak": ["notes.txt"],
        "vis": ["notes.txt"],
        "nano": ["notes.txt"],
    },
    "not tuned on": {
        "vifm": [],
        "zile": ["notes.txt"],
        "jed": ["notes.txt"],
        "elinks": ["page.html"],
        "calcurse": [],
    },
}
FEW = 10


def _came_back(program: str, opened: list[str]) -> list[Result]:
    given = [word for name in opened or FILES for word in ("--file", name)]
    found = hunt(program, "--for", "2m", *given, "--", program, *opened)
    return [it for it in found if it["reproduced"] > 0 and it["status"] != "unconfirmed"]


def steps() -> Iterator[Figure]:
    os.chdir(OUT)
    for name, text in FILES.items():
        (OUT / name).write_text(text)
    for kind, programs in SETS.items():
        found = [it for program in programs.items() for it in _came_back(*program)]
        short = [it for it in found if it["steps"] <= FEW]
        yield share(f"Findings of at most {FEW} steps, in programs {kind}", short, found, 90)
