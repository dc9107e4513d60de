"""The real matplotlib, Pillow, pandas, regex and safetensors, for `stand_ins/remote.py` to call."""

import base64
import importlib
import io
import pickle
import secrets
import socket
import subprocess
import warnings
import zipfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

PATH = f"/{secrets.token_hex()}"  # where a browser may ask
STAND_INS = Path(__file__).with_name("stand_ins")
MODULES = {
    "matplotlib": ["matplotlib/__init__", "matplotlib/pyplot", "matplotlib/cbook"],
    "pillow": ["PIL/__init__", "PIL/Image", "PIL/ImageOps"],
    "pandas": ["pandas/__init__"],
    "regex": ["regex/__init__"],
    "safetensors": ["safetensors/numpy"],
}
COPIED = (type(None), bool, int, float, str, bytes, slice)


def write_wheels(folder):
    """One wheel for each package, so that a package which the lock file forgets is missed."""
    remote = (STAND_INS / "remote.py").read_text("utf-8").replace("/HOST", PATH)
    _write_wheel(folder, "remote", {"remote": remote}, "numpy")
    for name, modules in MODULES.items():
        files = dict.fromkeys(modules, "import remote\nremote.stand_in(__name__)\n")
        if name == "safetensors":
            files["safetensors/__init__"] = (STAND_INS / "safetensors.py").read_text("utf-8")
        _write_wheel(folder, name, files, "remote")


def _write_wheel(folder, name, files, needs):
    with zipfile.ZipFile(folder / f"{name}-0-py3-none-any.whl", "w") as wheel:
        for module, text in files.items():
            wheel.writestr(f"{module}.py", text)
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\nRequires-Dist: {needs}\n"
        wheel.writestr(f"{name}-0.dist-info/METADATA", about)


def call(function, kwargs):
    if function.func is plt.show:  # nothing is drawn
        return plt.close("all")
    return function(**kwargs)


class Host:
    def __init__(self):
        plt.switch_backend("agg")
        self._objects = []

    def answer(self, text):
        receiver = pickle.Unpickler(io.BytesIO(base64.b64decode(text)))
        receiver.persistent_load = self._objects.__getitem__
        module, name, *args = receiver.load()
        try:
            with warnings.catch_warnings(action="ignore"):
                reply = None, self._sendable(getattr(importlib.import_module(module), name)(*args))
        except Exception as error:
            kind = next(x for x in type(error).__mro__ if x.__module__ == "builtins")
            reply = (kind, str(error)), None  # Dask changes how an exception itself is pickled
        sender = pickle.Pickler(sent := io.BytesIO(), 4)
        sender.persistent_id = lambda value: value.number if type(value) is _Kept else None
        sender.dump(reply)
        return base64.b64encode(sent.getvalue())

    def _sendable(self, value):
        if type(value) in (tuple, list):
            return type(value)(map(self._sendable, value))
        if type(value) is dict:
            return {key: self._sendable(item) for key, item in value.items()}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return np.frompyfunc(self._sendable, 1, 1)(value)
        if type(value) in COPIED or isinstance(value, np.ndarray | np.generic | np.dtype):
            return value
        self._objects.append(value)
        return _Kept(len(self._objects) - 1)


def run_under_node(*arguments):
    """Run `run_lessons.mjs`, and answer it until it ends."""
    ours, theirs = socket.socketpair()
    command = ["node", STAND_INS.with_name("run_lessons.mjs"), str(theirs.fileno()), *arguments]
    with ours, subprocess.Popen(command, pass_fds=[theirs.fileno()]) as node:
        theirs.close()
        host = Host()
        for question in ours.makefile("rb"):
            ours.sendall(host.answer(question) + b"\n")
    assert node.returncode == 0


class _Kept:
    def __init__(self, number):
        self.number = number
