"""A real JupyterLab, with settings of its own, and a browser page that shows one notebook."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat

CHECKOUT = Path(__file__).parents[1]
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
NOTEBOOK = "jupyterapp.shell.currentWidget"
PLAIN_LAB = (sys.executable, "-m", "jupyterlab", "--allow-root")
CLASSIC_NOTEBOOK = (sys.executable, "-m", "notebook", "--allow-root")


def private_environment(home):
    """The environment of a user who has never run Jupyter or minitensor."""
    places = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    return os.environ | places | {"HOME": str(home), "XDG_STATE_HOME": str(home / "state")}


@contextlib.contextmanager
def serve(command, folder, environment):
    """Start JupyterLab in a folder. Give a function from a page's path to its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--log-level=ERROR"]
    if command is CLASSIC_NOTEBOOK:
        options += [f"--NotebookApp.token={token}"]
    else:
        options += [f"--IdentityProvider.token={token}", "--expose-app-in-browser"]
        options += ["--LabApp.extension_manager=readonly"]
    place = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([*command, *options], **place) as server:
        try:
            _wait_for(port)
            yield lambda path="": f"http://127.0.0.1:{port}/{path}?token={token}"
        finally:
            server.terminate()


def _wait_for(port):
    for _ in range(600):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.2)
    raise TimeoutError("JupyterLab did not start.")


def write_notebook(path, cells):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def open_notebook(browser, address, width=1280, height=1100):
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(120_000)
    page.goto(address)
    wait_until_idle(page)
    page.wait_for_selector("#jupyterlab-splash", state="detached")
    return page


def wait_until_idle(page):
    page.wait_for_function(
        f"window.{NOTEBOOK.replace('.', '?.')}?.sessionContext?.session?.kernel?.status == 'idle'"
    )


def execute(page, command, **arguments):
    page.evaluate(
        "async ([c, a]) => { await jupyterapp.commands.execute(c, a) }", [command, arguments]
    )


def go_to(page, words):
    """Select the first code cell that has these words."""
    page.evaluate(
        f"""async words => {{
            const notebook = {NOTEBOOK}.content;
            notebook.activeCellIndex = notebook.widgets.findIndex(
                ({{ model }}) => model.type == "code" && model.sharedModel.source.includes(words));
            await notebook.scrollToCell(notebook.activeCell, "start");
        }}""",
        words,
    )
    panel = page.evaluate(f"{NOTEBOOK}.id")
    return page.locator(f'[id="{panel}"] .jp-Cell.jp-mod-active')


def save(page):
    page.evaluate(f"{NOTEBOOK}.context.save()")
