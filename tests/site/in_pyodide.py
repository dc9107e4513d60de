"""Run some lessons, as JupyterLite's kernel would. This runs under Pyodide."""

import contextlib
import io
import json
import os
import re
import time
from pathlib import Path

import pyodide_js
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
shell.displayhook.write_output_prompt = lambda: None


async def run_cell(source):
    await pyodide_js.loadPackagesFromImports(source, messageCallback=lambda _: None)
    printed, red = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(red):
        done = await shell.run_cell_async(source, True, transformed_cell=source)
    error = done.error_before_exec or done.error_in_exec
    warnings = re.findall(r"\w*Warning: .*", red.getvalue())
    return {
        "text": printed.getvalue(),
        "warnings": warnings,
        "error": error and type(error).__name__,
    }


async def run_all(names):
    found = {}
    for name in names:
        os.chdir((path := Path("/course", name)).parent)
        cells = json.loads(path.read_text("utf-8"))["cells"]
        start = time.monotonic()
        ran = [await run_cell("".join(x["source"])) for x in cells if x["cell_type"] == "code"]
        found[name] = {"cells": ran, "seconds": time.monotonic() - start}
        found[name]["verdicts"] = verdicts("".join("".join(x["source"]) for x in cells))
        shell.reset(new_session=True)
    return json.dumps(found)


def verdicts(text):
    """What the checker says here of each solution, and of each exercise's first mistake."""
    from minitensor.course.progress import CHECK

    found = {}
    for name in CHECK.findall(text) if "exercises" in shell.user_ns else []:  # or a cell failed
        exercise = getattr(shell.user_ns["exercises"], name)
        message, wrong = exercise._mistakes[0]
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            right = exercise._judge(exercise._solution)
            found[name] = "" if right.passed else repr(right)
            found[name] += "" if message in (said := repr(exercise._judge(wrong))) else said
    return found
