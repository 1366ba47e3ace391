"""Crashes in the way that its argument names."""

import asyncio
import json
import sys
import traceback


def draw(way: str) -> None:
    if way == "lines":
        raise ValueError("the first line\n\n  an indented one\nand the last")
    if way == "recursion":
        draw(way)
    if way == "chained":
        try:
            print({"a": 1}["b"])
        except KeyError as error:
            raise RuntimeError("no such row") from error
    json.loads("{")


async def load() -> None:
    raise KeyError("row")


async def load_all() -> None:
    async with asyncio.TaskGroup() as group:
        group.create_task(load())


def handle() -> None:
    try:
        draw("library")
    except ValueError:
        traceback.print_exc()
        sys.exit(1)


if sys.argv[1] == "group":
    asyncio.run(load_all())
elif sys.argv[1] == "handled":
    handle()
else:
    draw(sys.argv[1])
