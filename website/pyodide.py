"""The browser's Python: Pyodide's core, our wheels, and a lock file that says what needs what.

A cell's imports make Pyodide fetch what the lock file lists for them, so no lesson installs any.
"""

import hashlib
import json
import subprocess
import sys
import zipfile
from email.parser import BytesParser
from pathlib import Path
from typing import Any

from jupyterlite_pyodide_kernel import constants
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from website import CHECKOUT, HERE, npm

LOCK = "pyodide-lock.json"
CORE = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", LOCK]
# The library and the exercises import these themselves, where no cell shows it.
ALSO_NEEDED = ["anywidget", "contourpy", "h5py", "pillow", "pygments", "regex"]


def build(folder: Path, *, offline: bool) -> None:
    """Unless it is offline, every compiled package comes from Pyodide's own distribution."""
    npm.copy(f"pyodide@{constants.PYODIDE_VERSION}", CORE, folder)
    lock = json.loads((folder / LOCK).read_text("utf-8"))
    _download_wheels(folder, lock["info"])
    subprocess.run(["uv", "build", "--quiet", "--wheel", "-o", folder, CHECKOUT], check=True)
    (folder / ".gitignore").unlink(missing_ok=True)
    if not offline:
        for wheel in folder.glob("*_wasm32.whl"):
            wheel.unlink()
    write_lock(folder, {} if offline else distribution(lock))


def _download_wheels(folder: Path, about: dict[str, str]) -> None:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    command += ["--no-deps", "--only-binary=:all:", f"--python-version={about['python']}"]
    command += [f"--platform=pyemscripten_{about['abi_version']}_wasm32"]
    subprocess.run([*command, "-r", HERE / "wheels.txt", "-d", folder], check=True)


def distribution(lock: dict[str, Any]) -> dict[str, Any]:
    """The packages of Pyodide's own lock file, each with its full address."""
    return {
        name: entry | {"file_name": f"{constants.PYODIDE_CDN_URL}/{entry['file_name']}"}
        for name, entry in lock["packages"].items()
    }


def write_lock(folder: Path, others: dict[str, Any]) -> None:
    """List the wheels in the folder, and then any others."""
    lock = json.loads((folder / LOCK).read_text("utf-8"))
    ours = [_entry(wheel, lock["info"]["python"]) for wheel in sorted(folder.glob("*.whl"))]
    packages = others | {entry["name"]: entry for entry in ours}
    packages["minitensor-edu"]["depends"] += ALSO_NEEDED
    for entry in ours:  # ipywidgets, say, also asks for parts that only a server uses
        entry["depends"] = [name for name in entry["depends"] if name in packages]
    (folder / LOCK).write_text(json.dumps(lock | {"packages": packages}, indent=1), "utf-8")


def _entry(wheel: Path, python: str) -> dict[str, Any]:
    with zipfile.ZipFile(wheel) as archive:
        files = archive.namelist()
        described = next(
            x for x in files if x.endswith(".dist-info/METADATA") and x.count("/") == 1
        )
        metadata = BytesParser().parsebytes(archive.read(described))
    there = {"sys_platform": "emscripten", "platform_system": "Emscripten", "os_name": "posix"}
    there |= {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    needs = map(Requirement, metadata.get_all("Requires-Dist", []))
    tops = {file.partition("/")[0].removesuffix(".py") for file in files}
    return {
        "name": canonicalize_name(metadata["Name"]),
        "version": metadata["Version"],
        "file_name": wheel.name,
        "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
        "install_dir": "site",
        "package_type": "package",
        "unvendored_tests": False,
        "imports": sorted(filter(str.isidentifier, tops)),
        "depends": [
            canonicalize_name(x.name) for x in needs if not x.marker or x.marker.evaluate(there)
        ],
    }
