"""All of a learner's work as one file, for when it is in a browser or on a borrowed computer."""

from __future__ import annotations

import base64
import contextlib
import io
import json
import os
import time
import zipfile
from pathlib import Path
from typing import Any

from minitensor.course import folder, notebooks, progress
from minitensor.course.words import say
from minitensor.viz.drawing import svg
from minitensor.viz.view import require_packages

MEGABYTES = 200  # the file goes to the browser as a link, and in one message
_LEFT_OUT = {"__pycache__", ".ipynb_checkpoints", ".git", ".venv"}


def pack(course: Path) -> bytes:
    """A zip file that unpacks to a learner's folder, with their progress and their own files."""
    files = []
    for place, inner, names in os.walk(course):
        inner[:] = sorted(set(inner) - _LEFT_OUT)
        files += [file for name in sorted(names) if (file := Path(place, name)).is_file()]
    if sum(file.stat().st_size for file in files) > MEGABYTES * 1e6:
        raise ValueError(
            say("There are over {limit} MB of files. Remove the largest first.", limit=MEGABYTES)
        )
    contents = {file.relative_to(course): _for_any_computer(file) for file in files}
    for file in folder.lesson_files():  # the site has no receipts, and an update needs them
        if file.suffix != ".ipynb" and file in contents:
            text = folder.shipped_text(file)
            if _is_unchanged(contents[file], text):
                contents |= {file: text.encode(), folder.receipt(Path(), text): b""}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, content in contents.items():
            archive.writestr(Path(folder.DEFAULT_NAME, file).as_posix(), content)
    return buffer.getvalue()


def _is_unchanged(content: bytes, original: str) -> bool:
    """JupyterLite lays a JSON file out anew whenever it is read."""
    with contextlib.suppress(ValueError):
        return bool(json.loads(content) == json.loads(original))
    return content == original.encode()


def _for_any_computer(file: Path) -> bytes:
    """A notebook from the browser names a kernel that only the browser has."""
    content = file.read_bytes()
    with contextlib.suppress(ValueError, LookupError, TypeError):  # the rest go as they are
        notebook = json.loads(content) if file.suffix == ".ipynb" else {}
        if notebook["metadata"]["kernelspec"]["name"] == "python":
            notebook["metadata"]["kernelspec"] = notebooks.KERNEL
            return notebooks.as_text(notebook).encode()
    return content


class Packer:
    """A button that packs a course, and then a link to the result. The notebook saves neither."""

    def __init__(self, course: Path) -> None:
        self._course, self._link = course.resolve(), ""

    def _pack(self, *_: Any) -> None:
        self._link = ""
        data, name = pack(self._course), f"{folder.DEFAULT_NAME}.zip"
        facts = {"name": name, "size": len(data) / 1e6, "time": time.strftime("%H:%M:%S")}
        words = say("Download {name} ({size:.1f} MB, packed at {time})", **facts)
        address = f"data:application/zip;base64,{base64.b64encode(data).decode()}"
        self._link = svg.tag("a", svg.escape(words), href=address, download=name)

    def _shown(self) -> dict[str, Any]:
        button = svg.tag("button", say("Pack my work"), type="button", data_set="pack=now")
        return {"markup": svg.tag("div", button + self._link, class_="mt-control"), "controls": []}

    def __repr__(self) -> str:
        return "<a button that packs your work>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        from minitensor.viz.widget import Live  # importing ipywidgets takes a while

        still = svg.tag("p", say("Run this cell to get a button that packs your work."))
        return Live(self._shown, self._pack).output(repr(self), still)


def download(folder: str | os.PathLike[str] = ".") -> Packer:
    """Show a button that packs a course folder, with all your work, into a zip file to download."""
    require_packages()
    return Packer(progress.course_at(folder))
