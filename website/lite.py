"""JupyterLite, with a learner's copy of the course in it."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from jupyterlite_pyodide_kernel.constants import PYODIDE_KERNEL_PLUGIN_ID

from minitensor.course import folder

PYODIDE = "static/pyodide"
KERNEL = {"display_name": "Python (Pyodide)", "language": "python", "name": "python"}
# Whatever else is installed here, such as nbgrader, would look for a server.
EXTENSIONS = [
    "@jupyter-widgets/jupyterlab-manager",
    "@jupyterlite/pyodide-kernel-extension",
    "anywidget",
]
SETTINGS = {
    "appName": "minitensor",
    "exposeAppInBrowser": True,
    "litePluginSettings": {
        PYODIDE_KERNEL_PLUGIN_ID: {
            "pyodideUrl": f"./{PYODIDE}/pyodide.mjs",
            "loadPyodideOptions": {"packages": ["comm", "ipython", "jedi", "micropip"]},
        }
    },
}
OVERRIDES = {
    # A learner closes the lid of a Chromebook, and does not think of saving.
    "@jupyterlab/docmanager-extension:plugin": {"autosave": True, "autosaveInterval": 2},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
}


def build(target: Path) -> None:
    """Build the application. Its Python goes into `PYODIDE` afterwards."""
    with tempfile.TemporaryDirectory() as scratch:
        _copy_course(Path(scratch, "files"))
        settings = {"jupyter-lite-schema-version": 0, "jupyter-config-data": SETTINGS}
        extensions = Path(sys.prefix, "share/jupyter/labextensions")
        options = {
            "apps": ["lab"],
            "no_sourcemaps": True,
            "ignore_sys_prefix": ["federated_extensions"],
            "federated_extensions": [str(extensions / name) for name in EXTENSIONS],
        }
        for name, content in {
            "jupyter-lite.json": settings,
            "overrides.json": OVERRIDES,
            "jupyter_lite_config.json": {"LiteBuildConfig": options},
        }.items():
            Path(scratch, name).write_text(json.dumps(content), "utf-8")
        command = [sys.executable, "-m", "jupyterlite_core", "build", f"--output-dir={target}"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)


def _copy_course(files: Path) -> None:
    folder.copy_missing(files)
    shutil.rmtree(files / folder.OWN_FILES)  # many hosts serve no name that begins with a dot
    for path in files.rglob("*.ipynb"):
        notebook = nbformat.read(path, as_version=4)  # which joins each text's lines
        notebook.metadata.kernelspec = KERNEL
        path.write_text(json.dumps(notebook, ensure_ascii=False), "utf-8")
