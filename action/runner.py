"""Reads the action's inputs, and writes the files through which a step speaks to its runner."""

import glob
import os
import shlex
import sys


def words(name: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(name, ""))
    except ValueError as error:
        sys.exit(f"::error::cannot read the input `{name.lower()}`: {error}")


def files(name: str) -> list[str]:
    """A word that matches no file stays, since it may be the name of a shipped probe."""
    return [
        it for word in words(name) for it in sorted(map(os.path.abspath, glob.glob(word))) or [word]
    ]


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        print(text, file=file)
