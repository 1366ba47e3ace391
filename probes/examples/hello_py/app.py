"""A probe with no SDK: it calls the bindings that componentize-py makes from wit/."""

import json

import wit_world
from componentize_py_types import Err
from wit_world.imports import report, terminal, types, workspace

TIMEOUT_MS = 30_000

DESCRIPTION = {
    "version": 1,
    "name": "hello_py",
    "summary": "Vim saves what was typed.",
    "target": "vim",
    "parameters": [
        {"name": "text", "type": "string", "default": "hello", "summary": "What to type."},
    ],
}


def type_and_save(text: str) -> str:
    """Return what Vim stored."""
    tui = terminal.launch(json.dumps({"args": ["note.txt"]}))
    terminal.wait_ready(tui, TIMEOUT_MS)
    terminal.type_text(tui, f"i{text}")
    terminal.press(tui, "escape")
    terminal.type_text(tui, ":write\n")
    terminal.wait_for_text(tui, "written", TIMEOUT_MS)
    report.screenshot(tui, "saved")
    return workspace.read("project/note.txt").decode().removesuffix("\n")


def fail(check: str, message: str) -> types.Verdict:
    return types.Verdict_Fail(types.Failure(check, message))


class WitWorld(wit_world.WitWorld):
    def describe(self) -> str:
        return json.dumps(DESCRIPTION)

    def run(self, parameters: str) -> types.Verdict:
        text: str = json.loads(parameters)["text"]
        try:
            saved = type_and_save(text)
        except Err as raised:
            error: types.Error = raised.value
            # Only a wait that ran out is the application's fault.
            if isinstance(error, types.Error_Timeout):
                return fail("file-is-written", error.value)
            return types.Verdict_Error(error.value)

        report.fact("saved", json.dumps(saved))
        if saved != text:
            return fail("text-is-saved", f"typed {text!r}, but the file holds {saved!r}")
        return types.Verdict_Pass()
