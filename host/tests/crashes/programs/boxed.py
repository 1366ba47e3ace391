"""Crashes under the library that its argument names."""

import sys

import rich.traceback
import typer
from textual.app import App


def draw_the_rows() -> None:
    rows: list[str] = []
    print(rows[3])


class Rows(App[None]):
    def on_mount(self) -> None:
        draw_the_rows()


library = sys.argv.pop()
if library == "textual":
    Rows().run()
elif library == "typer":
    typer.run(draw_the_rows)
else:
    rich.traceback.install()
    draw_the_rows()
