"""Stand-ins for packages that have no WebAssembly wheel on PyPI. This file runs under Pyodide.

Each call goes to the real package, in the tests' own Python: see `host.py`. Numbers, texts and
arrays are copied. Any other object stays there, and a `Remote` stands for it here.
"""

import base64
import io
import pickle
import sys
import types

import js
import numpy as np


class _Sender(pickle.Pickler):
    def persistent_id(self, value):
        return value._number if type(value) is Remote else None

    def reducer_override(self, value):
        if type(value).__module__.startswith("minitensor") and hasattr(value, "__array__"):
            return np.asarray, (np.asarray(value),)
        if isinstance(value, types.GeneratorType | map):
            return list, (list(value),)
        return NotImplemented


class _Receiver(pickle.Unpickler):
    def persistent_load(self, number):
        return Remote(number)


def _post(text):
    if hasattr(js, "askHost"):  # Node
        return js.askHost(text)
    request = js.XMLHttpRequest.new()
    request.open("POST", "/HOST", False)
    request.send(text)
    return request.responseText


def _ask(*request):
    _Sender(sent := io.BytesIO(), 4).dump(request)
    answer = base64.b64decode(_post(base64.b64encode(sent.getvalue()).decode()))
    error, value = _Receiver(io.BytesIO(answer)).load()
    if error:
        raise error[0](error[1])
    return value


class Remote:
    def __init__(self, number):
        self._number = number

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return _ask("builtins", "getattr", self, name)

    def __call__(self, *args, **kwargs):
        return _ask("functools", "partial", self, *args)._call(kwargs)

    def _call(self, kwargs):
        return _ask("tests.site.host", "call", self, kwargs)

    def __instancecheck__(self, value):
        return type(value) is Remote and _ask("builtins", "isinstance", value, self)

    def __array__(self, dtype=None, copy=None):
        return np.asarray(_ask("numpy", "asarray", self), dtype)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass


def _forward(module, name):
    return lambda *args: _ask(module, name, *args)


for _name in "repr", "str", "len", "iter", "next", "bool":
    setattr(Remote, f"__{_name}__", _forward("builtins", _name))
for _name in "getitem", "setitem", "__or__":
    setattr(Remote, f"__{_name.strip('_')}__", _forward("operator", _name))


def stand_in(name):
    """Make the module of this name pass every attribute on."""
    real = _ask("importlib", "import_module", name)
    sys.modules[name].__getattr__ = lambda attribute: getattr(real, attribute)
